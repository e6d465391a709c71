//! From what tests used to their fingerprints.
//!
//! A fingerprint is compared before any test runs, so it must hold the answers of that moment. A
//! path that a test made is therefore written down as absent, for whichever test used it. Whoever
//! compares must then see to the tests that wrote it.

use super::{
    inputs::ObservedInputs,
    mentions::Mentions,
    noise,
    observation::{Observation, SeenCommand},
    probe::{Answer, Answers, Probe},
    prober::Prober,
    scope::Scope,
};
use crate::{files, model::Method};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::SystemTime,
};

#[derive(Default)]
pub struct SeenTest {
    pub inputs: ObservedInputs,
    /// It made, changed or removed these. Links on the way to them are resolved.
    pub written: BTreeSet<Utf8PathBuf>,
    pub flaw: Option<Flaw>,
}

/// Why a test's fingerprint doesn't vouch for its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    /// Some of its work was done out of sight.
    PartlySeen,
    ReachedServer,
    /// It used this path, which changed while the tests ran.
    UnsteadyInput(Utf8PathBuf),
}

/// What one test did, by absolute path.
#[derive(Default)]
struct Uses<'a> {
    read: BTreeSet<&'a str>,
    probed: BTreeSet<&'a str>,
    listed: BTreeSet<&'a str>,
    written: BTreeSet<&'a str>,
    flaw: Option<Flaw>,
}

/// What all the tests did with one path.
#[derive(Default)]
struct PathFacts {
    existed: bool,
    is_written: bool,
    users: usize,
}

/// The tests began at `started`. `also_probed` has what CTest looks for on behalf of each.
pub fn capture_tests<'a>(
    observations: &'a [Observation],
    also_probed: &'a BTreeMap<usize, Vec<Utf8PathBuf>>,
    scope: &Scope,
    started: SystemTime,
    prober: &mut Prober,
) -> BTreeMap<usize, SeenTest> {
    let mut tests: BTreeMap<usize, Uses> = BTreeMap::new();
    let mut facts: HashMap<&str, PathFacts> = HashMap::new();
    for observation in observations {
        for seen in &observation.paths {
            let first = PathFacts { existed: seen.existed, ..PathFacts::default() };
            facts.entry(seen.path.as_str()).or_insert(first);
        }
        for command in &observation.commands {
            if let Some(number) = command.test {
                tests.entry(number).or_default().add(command, observation);
            }
        }
    }
    for (number, uses) in &mut tests {
        uses.probed.extend(also_probed.get(number).into_iter().flatten().map(|path| path.as_str()));
        let all = uses.read.iter().chain(&uses.probed).chain(&uses.listed).chain(&uses.written);
        for path in BTreeSet::from_iter(all) {
            if let Some(facts) = facts.get_mut(path) {
                facts.users += 1;
                facts.is_written |= uses.written.contains(path);
            }
        }
    }
    let mut before = BeforeTests { facts, scope, started, prober, answers: HashMap::new() };
    tests.into_iter().map(|(number, uses)| (number, before.capture(uses))).collect()
}

impl<'a> Uses<'a> {
    fn add(&mut self, command: &SeenCommand, observation: &'a Observation) {
        let path = |id: u32| observation.paths[id as usize].path.as_str();
        self.read.extend(command.read.iter().chain(command.measured.iter()).map(path));
        self.probed.extend(command.probed.iter().chain(command.measured.iter()).map(path));
        self.listed.extend(command.listed.iter().map(path));
        self.written.extend(command.written.keys().copied().map(path));
        // A file can be made only in a folder that is there.
        for file in &self.written {
            let folder = Utf8Path::new(*file).parent().map(Utf8Path::as_str);
            self.probed.extend(folder.filter(|folder| !self.written.contains(folder)));
        }
        if command.is_partial {
            self.flaw = Some(Flaw::PartlySeen);
        } else if command.has_reached_a_server {
            self.flaw.get_or_insert(Flaw::ReachedServer);
        }
    }
}

/// This answers probes as they would have been answered before the tests.
struct BeforeTests<'a, 'p> {
    facts: HashMap<&'a str, PathFacts>,
    scope: &'a Scope<'a>,
    started: SystemTime,
    prober: &'a mut Prober<'p>,
    answers: HashMap<Probe, Answer>,
}

impl BeforeTests<'_, '_> {
    fn capture(&mut self, uses: Uses) -> SeenTest {
        let mut probes = BTreeSet::new();
        for path in uses.probed.iter().filter(|path| self.counts(path)) {
            probes.insert(Probe::Presence(self.name(path)));
        }
        for path in uses.read.iter().filter(|path| self.counts(path)) {
            let was_a_file = !self.is_made_by_tests(path) && Utf8Path::new(path).is_file();
            let name = self.name(path);
            probes.insert(if was_a_file { Probe::Contents(name) } else { Probe::Presence(name) });
        }
        for path in uses.listed.iter().filter(|path| self.counts(path)) {
            probes.insert(Probe::Listing(self.name(path)));
        }

        let mut seen = SeenTest { flaw: uses.flaw, ..SeenTest::default() };
        seen.inputs = ObservedInputs::new(Method::Observed);
        for probe in probes {
            let answer = self.answer(&probe);
            if let (Answer::Unknown, Some(path)) = (&answer, probe.path()) {
                seen.flaw.get_or_insert_with(|| Flaw::UnsteadyInput(path.into()));
            }
            seen.inputs.insert(probe, answer);
        }
        for path in uses.written {
            let is_gone = !files::is_there(path.into());
            if !self.scope.holds(path.into()) || (is_gone && self.is_scratch(path)) {
                continue;
            }
            let [place, target] = files::real_paths(path.into());
            seen.written.insert(place);
            // To make a link is not to write what it leads to.
            if !self.is_made_by_tests(path) {
                seen.written.insert(target);
            }
        }
        seen
    }

    fn name(&self, path: &str) -> Utf8PathBuf {
        let path = Utf8Path::new(path);
        path.strip_prefix(self.prober.root).unwrap_or(path).to_owned()
    }

    fn counts(&self, path: &str) -> bool {
        self.scope.holds(path.into())
            && !noise::is_noise_to_all(path.into())
            && Utf8Path::new(path) != self.scope.temporary_folder()
            && !self.is_scratch(path)
    }

    fn is_written(&self, path: &str) -> bool {
        self.facts.get(path).is_some_and(|facts| facts.is_written)
    }

    fn is_made_by_tests(&self, path: &str) -> bool {
        self.facts.get(path).is_some_and(|facts| facts.is_written && !facts.existed)
    }

    /// Says whether one test made this for itself alone, among the machine's temporary files. Such
    /// a path has another name in every run.
    fn is_scratch(&self, path: &str) -> bool {
        let folders = [self.scope.temporary_folder(), "/tmp".into(), "/dev/shm".into()];
        self.is_made_by_tests(path)
            && self.facts.get(path).is_some_and(|facts| facts.users == 1)
            && folders.iter().any(|folder| files::is_below(path.into(), folder))
            && !self.scope.is_users(path.into())
    }

    fn answer(&mut self, probe: &Probe) -> Answer {
        if let Some(answer) = self.answers.get(probe) {
            return answer.clone();
        }
        let path = files::normalize(&self.prober.root.join(probe.path().unwrap_or("".into())));
        let now = self.prober.answer(probe, &Mentions::default());
        let existed = self.facts.get(path.as_str()).map(|facts| facts.existed);
        let answer = match now {
            Answer::Names(names) => self.listing_before(&path, names),
            _ if self.is_made_by_tests(path.as_str()) => Answer::Nothing,
            _ if existed.is_some_and(|existed| existed == (now == Answer::Nothing)) => {
                Answer::Unknown
            }
            Answer::Digest(_) if self.is_written(path.as_str()) || self.is_newer(&path) => {
                Answer::Unknown
            }
            now => now,
        };
        self.answers.insert(probe.clone(), answer.clone());
        answer
    }

    fn is_newer(&self, path: &Utf8Path) -> bool {
        files::has_changed_since(path, self.started)
    }

    fn listing_before(&self, folder: &Utf8Path, mut names: BTreeSet<String>) -> Answer {
        names.retain(|name| !self.is_made_by_tests(folder.join(name).as_str()));
        let may_have_come_later = |name: &String| {
            let path = folder.join(name);
            let existed = self.facts.get(path.as_str()).is_some_and(|facts| facts.existed);
            !existed && path.is_file() && self.is_newer(&path)
        };
        if self.is_newer(folder) && names.iter().any(may_have_come_later) {
            return Answer::Unknown;
        }
        Answer::Names(names)
    }
}

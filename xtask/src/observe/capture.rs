//! From what a piece of work used to its fingerprint.

use super::{
    accesses::Accesses,
    inputs::ObservedInputs,
    mentions::{Scan, is_cmake_code},
    noise,
    observation::Write,
    probe::{Answer, Answers, Probe},
    prober::{Audience, Prober},
    scope::Scope,
    search_paths,
};
use crate::files;
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeSet, time::SystemTime};

/// The work began at `started`. An edit made since then isn't taken for what it read.
pub fn capture(
    accesses: &Accesses,
    scope: &Scope,
    started: SystemTime,
    prober: &mut Prober,
) -> ObservedInputs {
    let scan = scan_code(accesses);
    let mut probes = Probes { accesses, scope, prober, found: BTreeSet::new() };
    probes.add_paths(scan.measures_files);
    probes.add_listings();
    probes.add_lookups();
    probes.add_queries();
    let mut found = probes.found;

    let named = named_variables(&scan, prober.audience);
    let has_searched = found.iter().any(|probe| matches!(probe, Probe::Glob(_) | Probe::Search(_)));
    let mentions = scan.finish(&scope.ignored_variables, has_searched);
    let computed = prober.variables.keys().filter(|name| mentions.could_compute(name)).cloned();
    for name in named.into_iter().chain(computed) {
        if !mentions.is_ignored_variable(&name) {
            found.insert(Probe::Variable(name));
        }
    }

    let mut inputs = ObservedInputs::new(accesses.method);
    for probe in found {
        let mut answer = prober.answer(&probe, &mentions);
        if has_changed_meanwhile(&probe, &answer, accesses, prober.root, started) {
            answer = Answer::Unknown;
        }
        inputs.insert(probe, answer);
    }
    inputs.mentions = mentions;
    inputs
}

fn scan_code(accesses: &Accesses) -> Scan {
    let mut scan = Scan::default();
    for file in &accesses.read {
        // What CMake writes down of the compilers holds no question of the package's.
        if is_cmake_code(file) && !file.as_str().contains("/CMakeFiles/") {
            scan.add_file(file);
        }
    }
    scan.packages.extend(accesses.packages.keys().cloned());
    for value in &accesses.option_values {
        scan.add_words(value);
    }
    scan
}

fn named_variables(scan: &Scan, audience: Audience) -> Vec<String> {
    let mut names = Vec::new();
    for name in &scan.variables {
        let is_noise = match audience {
            Audience::ThisFolder => noise::is_shell_variable(name),
            Audience::Anyone => noise::is_personal_variable(name),
        };
        if !is_noise {
            names.push(name.clone());
        }
    }
    let of_cmake = scan.variables_of_cmake.iter();
    names.extend(of_cmake.filter(|name| !noise::is_personal_variable(name)).cloned());
    // `find_package` reads these by itself.
    for package in &scan.packages {
        names.push(format!("{package}_ROOT"));
        names.push(format!("{}_ROOT", package.to_uppercase()));
        names.push(format!("{package}_DIR"));
    }
    names
}

struct Probes<'a, 'p> {
    accesses: &'a Accesses,
    scope: &'a Scope<'a>,
    prober: &'a mut Prober<'p>,
    found: BTreeSet<Probe>,
}

impl Probes<'_, '_> {
    fn name(&self, path: &Utf8Path) -> Utf8PathBuf {
        path.strip_prefix(self.prober.root).unwrap_or(path).to_owned()
    }

    fn is_input(&self, path: &Utf8Path) -> bool {
        if !self.scope.watches(path) {
            return false;
        }
        match self.accesses.written.get(path) {
            // A database is opened for writing even by a command that only reads it.
            Some(Write::Amended) => self.accesses.read.contains(path) && self.scope.is_users(path),
            written => written.is_none(),
        }
    }

    fn add_paths(&mut self, measures_files: bool) {
        let accesses = self.accesses;
        for path in &accesses.read {
            self.add_path(path, true);
        }
        for path in &accesses.probed {
            self.add_path(path, false);
            if measures_files {
                self.add_path(path, true);
            }
        }
    }

    fn add_path(&mut self, path: &Utf8Path, was_read: bool) {
        let is_ignored_program =
            self.scope.ignored_programs.iter().any(|name| path.file_name() == Some(name));
        if is_ignored_program || !self.is_input(path) {
            return;
        }
        let existed = self.accesses.existed.get(path) == Some(&true);
        let presence = Probe::Presence(self.name(path));
        let is_worth_asking = match self.prober.answer(&presence, &Default::default()) {
            Answer::File { .. } if was_read => {
                self.found.insert(Probe::Contents(self.name(path)));
                false
            }
            // That a folder is there shows in what is found in it. Other hosts have other folders
            // on their search paths, and must not be asked for ours.
            Answer::Folder { target } => match self.prober.audience {
                Audience::ThisFolder => !self.scope.is_incidental(path),
                Audience::Anyone => target.is_some_and(|target| self.has_read_below(&target)),
            },
            _ => existed || !self.scope.is_incidental(path),
        };
        if is_worth_asking {
            self.found.insert(presence);
        }
    }

    /// A compiler resolves the links in an include folder, and then opens headers by the result.
    fn has_read_below(&self, folder: &Utf8Path) -> bool {
        let mut later = self.accesses.read.range(folder.to_owned()..);
        later
            .find(|path| *path != folder)
            .is_some_and(|path| path.starts_with(folder) && path.is_file())
    }

    fn add_listings(&mut self) {
        let prefixes = search_paths::prefixes(self.prober.variables);
        for folder in &self.accesses.listed {
            if self.is_input(folder) && !self.scope.is_temporary(folder) {
                self.found.insert(Probe::Listing(self.name(folder)));
            }
        }
        for folder in &self.accesses.searched {
            if !self.is_input(folder) {
                continue;
            }
            // A project's own globs may look in a folder of the checkout that is on PATH too.
            let may_be_globbed =
                self.prober.audience == Audience::ThisFolder && self.scope.is_users(folder);
            let is_shared =
                !may_be_globbed && search_paths::is_shared_by_packages(folder, &prefixes);
            let name = self.name(folder);
            self.found.insert(if is_shared { Probe::Search(name) } else { Probe::Glob(name) });
        }
    }

    /// PATH may change freely, so long as each name that was looked up leads to the same program.
    fn add_lookups(&mut self) {
        if !self.scope.has_our_search_paths {
            return;
        }
        let accesses = self.accesses;
        let folders = search_paths::programs(self.prober.variables);
        let mut programs = accesses.programs.clone();
        for path in accesses.probed.iter().chain(&accesses.read) {
            programs.extend(search_paths::looked_up(path, &folders).map(String::from));
        }
        for name in programs {
            if !self.scope.ignored_programs.contains(&name) {
                self.found.insert(Probe::Program(name));
            }
        }
        for (package, is_ours) in &accesses.packages {
            if !is_ours {
                self.found.insert(Probe::Package(package.clone()));
            }
        }
    }

    fn add_queries(&mut self) {
        let accesses = self.accesses;
        let mut queries = accesses.queries.iter().filter(|query| self.scope.watches(&query.folder));
        match self.prober.audience {
            Audience::ThisFolder => self.found.extend(queries.cloned().map(Probe::Query)),
            // A record may come from a remote, and so must hold no command for us to run.
            Audience::Anyone if queries.next().is_some() => {
                for path in &accesses.read_by_queries {
                    self.add_path(path, true);
                }
            }
            Audience::Anyone => {}
        }
    }
}

fn has_changed_meanwhile(
    probe: &Probe,
    answer: &Answer,
    accesses: &Accesses,
    root: &Utf8Path,
    started: SystemTime,
) -> bool {
    let is_newer = |path: &Utf8Path| {
        files::has_changed_since(path, started)
            && accesses.written.get(path) != Some(&Write::Replaced)
    };
    let path = probe.path().map(|path| root.join(path)).unwrap_or_default();
    match (probe, answer) {
        (Probe::Contents(_), _) => is_newer(&path) && !accesses.written.contains_key(&path),
        (Probe::Presence(_), _) => {
            accesses.existed.get(&path).is_some_and(|was| *was != (*answer != Answer::Nothing))
        }
        (_, Answer::Names(names)) if is_newer(&path) => names.iter().any(|name| {
            let path = path.join(name);
            accesses.existed.get(&path) != Some(&true) && path.is_file() && is_newer(&path)
        }),
        (Probe::Query(_), _) => {
            accesses.read_by_queries.iter().any(|path| path.is_file() && is_newer(path))
        }
        _ => false,
    }
}

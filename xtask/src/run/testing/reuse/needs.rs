//! Which tests depend on which: on their fixtures, on their DEPENDS, and on those that write a path
//! that they use.

use super::{
    definitions::Definitions,
    records::{Record, Records},
};
use crate::{
    files,
    model::Digest,
    observe::{Flaw, ObservedInputs, Probe},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeSet, HashMap};

pub struct Needs<'a> {
    definitions: &'a Definitions,
    records: &'a Records,
    /// The digest of each set of inputs maps to the tests that write any of them.
    writers_of_inputs: HashMap<&'a Digest, BTreeSet<&'a str>>,
    all_writers: BTreeSet<&'a str>,
    fingerprints: HashMap<&'a str, Digest>,
}

/// Each path maps to the tests that write it, or that write in it.
#[derive(Default)]
struct Writers<'a> {
    of_path: HashMap<&'a Utf8Path, Vec<&'a str>>,
    in_folder: HashMap<&'a Utf8Path, Vec<&'a str>>,
    real_paths: HashMap<Utf8PathBuf, [Utf8PathBuf; 2]>,
}

impl<'a> Needs<'a> {
    /// Only the tests in `definitions` count, since a run from scratch would run no others.
    pub fn new(definitions: &'a Definitions, records: &'a Records, root: &Utf8Path) -> Self {
        let mut known: Vec<(&str, &Record)> = Vec::new();
        for (name, record) in &records.tests {
            if definitions.contains_key(name) {
                known.push((name, record));
            }
        }
        let mut writers = Writers::default();
        let mut all_writers = BTreeSet::new();
        for (name, record) in &known {
            for path in &record.written {
                writers.of_path.entry(path).or_default().push(name);
                writers.in_folder.entry(path.parent().unwrap_or(path)).or_default().push(name);
                all_writers.insert(*name);
            }
        }
        let mut writers_of_inputs = HashMap::new();
        for (_, record) in known.iter().filter(|_| !all_writers.is_empty()) {
            let find = || writers.of(&records.inputs[&record.inputs], root);
            writers_of_inputs.entry(&record.inputs).or_insert_with(find);
        }
        let fingerprints = known.iter().map(|(name, it)| (*name, it.fingerprint())).collect();
        Self { definitions, records, writers_of_inputs, all_writers, fingerprints }
    }

    /// A test that wasn't seen whole may depend on any that writes.
    pub fn of(&self, test: &str) -> Vec<&'a str> {
        let writers = match self.records.tests.get(test) {
            Some(record) if record.flaw == Some(Flaw::PartlySeen) => Some(&self.all_writers),
            Some(record) => self.writers_of_inputs.get(&record.inputs),
            None => None,
        };
        let mut all: Vec<&str> = writers.into_iter().flatten().copied().collect();
        if let Some(definition) = self.definitions.get(test) {
            all.extend(definition.fixtures.iter().chain(&definition.depends).map(String::as_str));
        }
        all.retain(|other| *other != test && self.definitions.contains_key(*other));
        all
    }

    /// Returns a digest of the tests that it depends on: their fingerprints, and their order.
    pub fn digest(&self, test: &str) -> Digest {
        let mut names = self.of(test);
        names.push(test);
        names.sort_by_cached_key(|name| self.definitions.get(*name).map(|it| it.place));
        let fingerprint = |name| self.fingerprints.get(name).map_or("", Digest::as_str);
        Digest::of_parts(names.into_iter().flat_map(|name| [name, fingerprint(name)]))
    }
}

impl<'a> Writers<'a> {
    fn of(&mut self, inputs: &ObservedInputs, root: &Utf8Path) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        for probe in inputs.probes() {
            let Some(path) = probe.path() else { continue };
            let resolve = || files::real_paths(&root.join(path));
            for real in self.real_paths.entry(path.into()).or_insert_with(resolve) {
                found.extend(self.of_path.get(real.as_path()).into_iter().flatten());
                if matches!(probe, Probe::Listing(_)) {
                    found.extend(self.in_folder.get(real.as_path()).into_iter().flatten());
                }
            }
        }
        found
    }
}

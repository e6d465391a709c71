//! What is saved of a project's tests: the fingerprint and the verdict of each one's last run.

use crate::{
    model::{Digest, InputValues, Result, Verdict},
    observe::{Flaw, ObservedInputs, Probe},
    run::{
        context::Run,
        job::Job,
        reuse::{self, Candidate},
    },
    store::SavedKey,
};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// This is the only file of a saved record of tests, whose format covers it.
const FILE: &str = "tests.json";

/// The cases of one test program mostly read the same files, so each table holds such a set once.
#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    pub tests: BTreeMap<String, Record>,
    pub inputs: BTreeMap<Digest, ObservedInputs>,
    pub surroundings: BTreeMap<Digest, InputValues>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Record {
    pub definition: InputValues,
    pub surroundings: Digest,
    pub inputs: Digest,
    /// This is a digest of the fingerprints of the tests that it depended on.
    pub needs: Digest,
    pub written: BTreeSet<Utf8PathBuf>,
    pub verdict: Verdict,
    pub flaw: Option<Flaw>,
    pub seconds: f64,
    /// This says why it ran that time.
    pub cause: String,
}

impl Record {
    /// Two runs of a test with the same fingerprint write the same.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_json(&(&self.definition, &self.surroundings, &self.inputs))
    }
}

impl Records {
    pub fn load(run: Run, candidate: &Candidate) -> Result<Option<Self>> {
        Ok(reuse::load_document(run, candidate, FILE)?.filter(Self::is_well_formed))
    }

    /// Records may come from a remote, and must hold no command for us to run.
    fn is_well_formed(&self) -> bool {
        let is_about_files = |inputs: &ObservedInputs| {
            inputs.probes().iter().all(|probe: &Probe| probe.path().is_some())
        };
        let is_whole = |test: &Record| {
            self.inputs.contains_key(&test.inputs)
                && self.surroundings.contains_key(&test.surroundings)
        };
        self.inputs.values().all(is_about_files) && self.tests.values().all(is_whole)
    }

    /// Takes one test's record over from other records.
    pub fn copy(&mut self, name: &str, from: &Self) {
        let Some(test) = from.tests.get(name) else { return };
        self.tests.insert(name.into(), test.clone());
        self.inputs.entry(test.inputs.clone()).or_insert_with(|| from.inputs[&test.inputs].clone());
        self.surroundings
            .entry(test.surroundings.clone())
            .or_insert_with(|| from.surroundings[&test.surroundings].clone());
    }

    pub fn save(&self, job: &Job, key: SavedKey, branch: String) -> Result<()> {
        let mut used = Self::default();
        for name in self.tests.keys() {
            used.copy(name, self);
        }
        reuse::save_document(job, key, branch, FILE, &used)
    }
}

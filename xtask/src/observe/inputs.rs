//! The half of a fingerprint that is known only afterwards: what the work took from the machine.

use super::{
    mentions::Mentions,
    probe::{Answer, Answers, Probe},
};
use crate::model::{Change, Digest, Fetched, FileChange, Method, Reason};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// This is part of the store's records. The first release's have only the first three fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObservedInputs {
    /// A file that changed while the work ran has no digest. The paths here are kept as text, which
    /// is many times quicker to sort.
    pub files: BTreeMap<String, Option<Digest>>,
    /// These variables were consulted, and had these values or none.
    pub env: BTreeMap<String, Option<String>>,
    /// The CPU is recorded if the build chose `-march=native` by itself.
    pub cpu: Option<String>,
    #[serde(default)]
    pub method: Method,
    /// Each folder maps to the names that it lacked.
    #[serde(default)]
    absent: BTreeMap<String, Vec<String>>,
    /// These are all the other probes, with their answers.
    #[serde(default)]
    probes: Vec<(Probe, Answer)>,
    #[serde(default)]
    pub mentions: Mentions,
    /// FetchContent was given these. Whoever knows the pins compares them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fetched: Vec<Fetched>,
}

impl ObservedInputs {
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    pub fn insert(&mut self, probe: Probe, answer: Answer) {
        match (probe, answer) {
            (Probe::Contents(path), Answer::Digest(digest)) => {
                self.files.insert(path.into(), Some(digest));
            }
            (Probe::Contents(path), Answer::Unknown) => {
                self.files.insert(path.into(), None);
            }
            (Probe::Presence(path), Answer::Nothing) => {
                let folder = path.parent().unwrap_or(&path).to_string();
                let name = path.file_name().unwrap_or_default();
                self.absent.entry(folder).or_default().push(name.into());
            }
            (Probe::Variable(name), answer) => {
                self.env.insert(name, answer.text());
            }
            (probe, answer) => self.probes.push((probe, answer)),
        }
    }

    /// The order is that in which a difference best explains a rebuild.
    fn entries(&self) -> impl Iterator<Item = (Probe, Answer)> {
        let files = self.files.iter().map(|(path, digest)| {
            (Probe::Contents(path.into()), digest.clone().map_or(Answer::Unknown, Answer::Digest))
        });
        let variables = self.env.iter().map(|(name, value)| {
            (Probe::Variable(name.clone()), value.clone().map_or(Answer::Nothing, Answer::Text))
        });
        files.chain(variables).chain(self.probes.iter().cloned())
    }

    pub fn answers(&self) -> Vec<(Probe, Answer)> {
        let mut answers = Vec::from_iter(self.entries());
        for (folder, names) in &self.absent {
            let paths = names.iter().map(|name| Utf8Path::new(folder).join(name));
            answers.extend(paths.map(|path| (Probe::Presence(path), Answer::Nothing)));
        }
        answers
    }

    pub fn probes(&self) -> Vec<Probe> {
        self.answers().into_iter().map(|(probe, _)| probe).collect()
    }

    /// Returns the first way in which the machine now differs from what the work saw.
    pub fn difference(
        &self,
        root: &Utf8Path,
        variables: &BTreeMap<String, String>,
        answers: &mut dyn Answers,
    ) -> Option<Reason> {
        let unrecorded = variables.keys().filter(|name| !self.env.contains_key(*name));
        let newly_set = unrecorded
            .filter(|name| self.mentions.could_compute(name))
            .map(|name| (Probe::Variable(name.clone()), Answer::Nothing));
        for (probe, old) in self.entries().chain(newly_set) {
            if !answers.still_gives(&probe, &old, &self.mentions) {
                return Some(probe.explain(&old, &answers.answer(&probe, &self.mentions), root));
            }
        }
        for (folder, names) in &self.absent {
            if let Some(name) = answers.first_present(folder.as_str().into(), names) {
                let name = Utf8Path::new(folder).join(name);
                return Some(Reason::FileChanged { name, change: FileChange::Added });
            }
        }
        None
    }

    pub fn cpu_difference(&self, native_cpu: &dyn Fn() -> String) -> Option<Reason> {
        let old = self.cpu.clone()?;
        let new = native_cpu();
        if old == new {
            return None;
        }
        let name = "the native CPU".into();
        Some(Reason::MachineChanged(Change { name, old: Some(old), new: Some(new) }))
    }
}

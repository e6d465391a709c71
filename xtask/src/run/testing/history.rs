//! How each of a project's tests did when it last ran.

use crate::{
    files,
    model::{TestCase, Verdict},
    plan::ProjectTree,
};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, io};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LastRun {
    pub verdict: Verdict,
    pub seconds: f64,
    /// It took this long when it last passed.
    pub usual_seconds: Option<f64>,
}

#[derive(Clone)]
pub struct History {
    file: Utf8PathBuf,
    tests: BTreeMap<String, LastRun>,
}

impl History {
    pub fn read(tree: &ProjectTree) -> Self {
        let file = tree.state.join("test-history.json");
        Self { tests: files::read_json(&file).unwrap_or_default(), file }
    }

    pub fn of(&self, test: &str) -> Option<LastRun> {
        self.tests.get(test).copied()
    }

    pub fn has_failed(&self, test: &str) -> bool {
        self.of(test).is_some_and(|last| last.verdict == Verdict::Failed)
    }

    pub fn save_with(&self, cases: &[TestCase]) -> io::Result<()> {
        let mut tests = self.tests.clone();
        // Several tests may share a name, and the failures come last so that they count.
        let (failed, others): (Vec<_>, Vec<_>) =
            cases.iter().partition(|case| case.verdict == Verdict::Failed);
        for TestCase { name, verdict, seconds, .. } in others.into_iter().chain(failed) {
            // A test that is skipped keeps its place among those to run again.
            if *verdict == Verdict::Skipped && self.has_failed(name) {
                continue;
            }
            let usual_seconds = match verdict {
                Verdict::Passed => Some(*seconds),
                _ => self.of(name).and_then(|last| last.usual_seconds),
            };
            let last = LastRun { verdict: *verdict, seconds: *seconds, usual_seconds };
            tests.insert(name.clone(), last);
        }
        files::write_json(&self.file, &tests)
    }
}

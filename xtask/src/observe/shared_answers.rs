//! Checking only once what many fingerprints have in common.
//!
//! Most of a dependency's observed inputs are those of every other: the compiler, CMake, the
//! system's headers and the programs on PATH.

use super::{
    mentions::Mentions,
    probe::{Answer, Answers, Probe},
    prober::Prober,
    search_paths,
};
use crate::process;
use camino::Utf8Path;
use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// A search gives the same answer only along the same paths.
type Question = (Probe, Option<search_paths::Key>);

/// The answers that this run has confirmed. They count only until its first command starts, since
/// that may change anything.
#[derive(Default)]
pub struct SharedAnswers(Mutex<HashMap<Question, Answer>>);

impl SharedAnswers {
    /// All probers that come here must have the same root and audience.
    pub fn in_front_of<'a>(&'a self, prober: Prober<'a>) -> impl Answers + 'a {
        SharingProber { shared: self, paths: search_paths::key(prober.variables), prober }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Question, Answer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct SharingProber<'a> {
    shared: &'a SharedAnswers,
    paths: search_paths::Key,
    prober: Prober<'a>,
}

impl Answers for SharingProber<'_> {
    fn answer(&mut self, probe: &Probe, mentions: &Mentions) -> Answer {
        self.prober.answer(probe, mentions)
    }

    fn still_gives(&mut self, probe: &Probe, old: &Answer, mentions: &Mentions) -> bool {
        if process::has_run_a_command() {
            return self.prober.still_gives(probe, old, mentions);
        }
        let paths = match probe {
            Probe::Contents(_) | Probe::Presence(_) => None,
            Probe::Program(_) | Probe::Package(_) => Some(self.paths.clone()),
            _ => return self.prober.still_gives(probe, old, mentions),
        };
        let question = (probe.clone(), paths);
        if self.shared.lock().get(&question) == Some(old) {
            return true;
        }
        let holds = self.prober.still_gives(probe, old, mentions);
        if holds {
            self.shared.lock().insert(question, old.clone());
        }
        holds
    }

    fn first_present<'n>(&mut self, folder: &Utf8Path, names: &'n [String]) -> Option<&'n String> {
        self.prober.first_present(folder, names)
    }
}

//! What a run asks of the store.

use super::{EntryRef, Record};
use crate::{
    files::FileHashes,
    model::{Digest, Fetched, InputValues, Reason},
    observe::{Audience, Prober, SharedAnswers},
};
use camino::Utf8Path;
use std::collections::BTreeMap;

/// An entry must match all of this.
pub struct EntryQuery<'a> {
    pub package: &'a str,
    pub key: &'a Digest,
    pub inputs: &'a InputValues,
    pub transitive_deps: BTreeMap<String, EntryRef>,
    pub root: &'a Utf8Path,
    pub variables: &'a BTreeMap<String, String>,
    pub shared_answers: &'a SharedAnswers,
    pub cpu: &'a dyn Fn() -> String,
    pub moved_pin: &'a dyn Fn(&[Fetched]) -> Option<Reason>,
}

impl EntryQuery<'_> {
    /// Returns the first way in which the variant or this machine differs from what a build had.
    pub fn difference_from(&self, record: &Record, hashes: &mut FileHashes) -> Option<Reason> {
        let changes = record.changes_in(self.inputs);
        if !changes.is_empty() {
            return Some(Reason::InputsChanged(changes));
        }
        let seen = &record.observed;
        let prober = Prober::new(self.root, self.variables, Audience::Anyone, hashes);
        let mut answers = self.shared_answers.in_front_of(prober);
        let difference = seen.difference(self.root, self.variables, &mut answers);
        let difference = difference.or_else(|| seen.cpu_difference(self.cpu));
        difference.or_else(|| (self.moved_pin)(&seen.fetched))
    }
}

//! Running the short commands by which the machine is asked.

use super::answer_cache::AnswerCache;
use crate::{
    model::{Cancel, Environment},
    process::{self, Exit},
    store::Store,
};

pub struct Prober {
    /// The store remembers the digests of compilers and images.
    pub store: Store,
    pub cancel: Cancel,
    pub answers: AnswerCache,
}

impl Prober {
    pub fn new(store: &Store, cancel: &Cancel) -> Self {
        let answers = AnswerCache::open(store.host_cache_file("probes"));
        Self { store: store.clone(), cancel: cancel.clone(), answers }
    }

    /// Returns the command's standard output, untranslated, if it succeeds.
    pub fn output(&self, environment: &Environment, argv: &[impl AsRef<str>]) -> Option<String> {
        let command = environment.command(argv.iter().map(AsRef::as_ref)).env("LC_ALL", "C");
        let captured = process::capture(&command, &self.cancel).ok()?;
        if captured.exit == Exit::SUCCESS { Some(captured.stdout) } else { None }
    }
}

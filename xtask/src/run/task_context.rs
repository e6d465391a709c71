//! All that one running task has to work with.

use super::{
    background::BackgroundWork,
    budget::Budget,
    context::Run,
    output::{Received, SavedNames},
};
use crate::{
    model::{Digest, UnitId},
    plan::{Task, Unit},
};
use camino::Utf8PathBuf;
use std::{
    collections::BTreeMap,
    sync::{Mutex, atomic::AtomicBool},
};

pub struct TaskContext<'a> {
    pub run: Run<'a>,
    pub task: &'a Task,
    pub unit: &'a Unit,
    pub received: Received,
    /// This is set if every variant that needs the task runs out of time.
    pub is_out_of_time: &'a AtomicBool,
    pub budget: &'a Budget,
    pub background: &'a BackgroundWork,
    pub source_tree_writes: &'a SourceTreeWrites,
    /// A suite that fails has no output, and yet saves the tests that passed.
    pub saved_names: &'a Mutex<SavedNames>,
}

/// The files that the run's projects write outside their build folders, where they can collide.
pub type SourceTreeWrites = Mutex<BTreeMap<Utf8PathBuf, FirstWrite>>;

pub struct FirstWrite {
    pub unit: UnitId,
    /// What a build is yet to write has no digest.
    pub digest: Option<Digest>,
}

//! Carrying out a plan.

mod background;
mod bindings;
mod budget;
mod clocks;
mod configure;
mod coordinator;
mod dependency;
mod exported_project;
mod fetch;
mod forecast;
mod job;
mod observed;
mod project;
mod scheduler;
mod sharing;
mod slurm;
mod testing;

pub use exported_project::ExportedProject;
pub use forecast::{ExpectedWork, Forecast, PlannedCommand};
pub use project::clean;
pub use slurm::{JobRequest, Message};
pub use testing::{Shard, TestChoice};

use crate::{
    files,
    model::{Cancel, Digest, Error, Events, Facts, Failure, Outcome, Phase, Result, UnitId},
    plan::{Folders, Plan},
    remote::Remote,
    source::{Sources, Tree},
    store::{Entry, EntryRef, Store},
};
use budget::Budget;
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::PermissionsExt,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize},
    },
};

/// A failure is a value to report, where an `Error` would end the run.
type TaskResult<T = ()> = std::result::Result<T, Box<Failure>>;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Options {
    pub jobs: Option<usize>,
    pub until: Phase,
    pub keep_going: bool,
    pub offline: bool,
    pub fresh: bool,
    /// Writes the run's dependencies to the remote.
    pub push: bool,
    pub verbose: bool,
    /// Whether anybody is watching progress.
    pub live: bool,
    pub tests: TestChoice,
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub remote: Option<&'a Remote>,
    pub facts: &'a dyn Facts,
    pub root: &'a Utf8Path,
    pub options: &'a Options,
    pub events: Events<'a>,
    pub cancel: &'a Cancel,
}

/// A unit that others can now build against.
struct Installed {
    folders: Folders,
    reference: EntryRef,
    /// The CMake packages that it offers, in lower case.
    packages: BTreeSet<String>,
    /// Of a dependency, with how it got into the store. Holding these keeps them there.
    entry: Option<(Entry, Outcome)>,
    _source: Option<Tree>,
}

/// What the coordinator and its workers share.
struct Shared<'a> {
    run: Run<'a>,
    budget: Budget,
    /// How many tasks are running or ready to.
    competing: AtomicUsize,
    units: Vec<UnitStatus>,
    /// Files that projects write outside their build folders, each with its first writer and what
    /// that wrote.
    in_tree: Mutex<BTreeMap<Utf8PathBuf, (UnitId, Option<Digest>)>>,
    /// Whether anything was added to the store.
    has_stored: AtomicBool,
    background: background::BackgroundWork,
}

#[derive(Default)]
struct UnitStatus {
    installed: OnceLock<Installed>,
    /// Every variant that needs it has run out of time, or lacks a prerequisite.
    is_given_up: AtomicBool,
    tests: OnceLock<testing::SuiteOutcome>,
    /// The user's options that CMake never read.
    unused_options: OnceLock<Vec<String>>,
}

impl<'a> Run<'a> {
    /// Failures are events. `tidy` is called if the store grew, while the run's entries are still
    /// in use.
    pub fn execute(self, tidy: &dyn Fn()) -> Result<()> {
        let _turns = project::claim_variant_folders(self)?;
        self.write_support_files()?;
        let shared = Shared {
            run: self,
            budget: Budget::open(self)?,
            competing: AtomicUsize::new(0),
            units: self.plan.units.iter().map(|_| UnitStatus::default()).collect(),
            in_tree: Mutex::default(),
            has_stored: AtomicBool::new(false),
            background: background::BackgroundWork::default(),
        };
        coordinator::coordinate(&shared)?;
        shared.background.finish();
        // An editor that lacks it is no reason to fail a build.
        let _ = project::link_compile_commands(self);
        self.cancel.check()?;
        configure::warn_of_unused_options(&shared);
        testing::require_some_test(&shared);
        sharing::push_after_run(&shared)?;
        if shared.has_stored.load(std::sync::atomic::Ordering::Relaxed) {
            tidy();
        }
        Ok(())
    }

    pub fn write_support_files(self) -> Result<()> {
        for (file, text) in &self.plan.support_files {
            if std::fs::read(file).is_ok_and(|present| present == text.as_bytes()) {
                continue;
            }
            let draft = files::draft_beside(file)?;
            fs_err::write(draft.path(), text)?;
            if text.starts_with("#!") {
                let mode = draft.as_file().metadata()?.permissions().mode();
                fs_err::set_permissions(
                    draft.path(),
                    PermissionsExt::from_mode(mode | (mode & 0o444) >> 2),
                )?;
            }
            draft.persist(file).map_err(|failure| Error::from(failure.error))?;
        }
        Ok(())
    }

    pub fn sources(self) -> Sources<'a> {
        Sources {
            store: self.store,
            root: self.root,
            offline: self.options.offline,
            events: self.events,
            cancel: self.cancel,
        }
    }
}

impl Shared<'_> {
    /// The scheduler starts a unit only after all that it needs.
    fn needed(&self, unit: UnitId) -> impl Iterator<Item = (&String, &Installed)> {
        self.run.plan.units[unit]
            .needs
            .iter()
            .filter_map(|(name, id)| Some((name, self.units[*id].installed.get()?)))
    }
}

impl Options {
    pub fn until(until: Phase) -> Self {
        Self {
            jobs: None,
            until,
            keep_going: false,
            offline: false,
            fresh: false,
            push: false,
            verbose: false,
            live: false,
            tests: TestChoice::default(),
        }
    }
}

//! What tasks return, and what later tasks are given of it.

use super::{context::Run, inspection::Inspection, project_state::ProjectState};
use crate::{
    model::{Fetched, Outcome, UnitId},
    plan::{Folders, Unit},
    source::Tree,
    store::{Entry, EntryRef},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub enum TaskOutput {
    Fetched {
        has_stored: bool,
    },
    Dependency(Box<ProvidedDependency>),
    /// A dependency was configured only to learn that it fetches these.
    Discovered(Vec<Fetched>),
    /// A project's task is over, and another will carry on from this state.
    ProjectAdvanced(Arc<ProjectState>),
    /// The last task that builds a project is over.
    ProjectBuilt(Arc<ProjectState>, Arc<BuiltUnit>),
    Tested(SuiteOutcome),
    /// The tests were looked at, and not run.
    Inspected(Vec<Inspection>),
}

/// A unit that others can now build against.
pub struct BuiltUnit {
    pub folders: Folders,
    pub reference: EntryRef,
    /// It offers these CMake packages, in lower case.
    pub cmake_packages: BTreeSet<String>,
    /// CMake never read these options of the user's.
    pub unused_options: Vec<String>,
}

pub struct ProvidedDependency {
    pub built: Arc<BuiltUnit>,
    /// Holding the entry keeps `gc` away from it.
    pub entry: Entry,
    pub outcome: Outcome,
    /// The source is held in the same way, if a package above reads it.
    pub _source: Option<Tree>,
}

/// What a project's tests came to, short of failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuiteOutcome {
    /// Tests ran, or it is in order that none did.
    Satisfied,
    /// The command line chose none of its tests, which is fine if it chose another project's.
    NoneChosen,
}

/// What a task is given of the outputs of those before it.
#[derive(Clone, Default)]
pub struct Received {
    /// These are the units that it needs, directly or not, by name.
    pub deps: BTreeMap<String, Arc<BuiltUnit>>,
    /// Its project is in this state, unless this is the project's first task.
    pub project_state: Option<Arc<ProjectState>>,
}

impl Received {
    pub fn references(&self) -> BTreeMap<String, EntryRef> {
        self.deps.iter().map(|(name, built)| (name.clone(), built.reference.clone())).collect()
    }
}

/// The name of each saved record of this run's work maps to whether it was written anew.
pub type SavedNames = BTreeMap<String, bool>;

/// The outputs of all the tasks that have succeeded so far, by unit.
#[derive(Default)]
pub struct Outputs {
    pub built: BTreeMap<UnitId, Arc<BuiltUnit>>,
    pub dependencies: BTreeMap<UnitId, Box<ProvidedDependency>>,
    pub suites: BTreeMap<UnitId, SuiteOutcome>,
    pub inspections: BTreeMap<UnitId, Vec<Inspection>>,
    /// The units got these through FetchContent.
    pub fetched: Vec<Fetched>,
    pub fetches_done: usize,
    pub saved: SavedNames,
    /// Something was added to the store, which may so have outgrown its limit.
    pub has_stored: bool,
    project_states: BTreeMap<UnitId, Arc<ProjectState>>,
}

impl Outputs {
    pub fn record(&mut self, unit: UnitId, output: TaskOutput) {
        match output {
            TaskOutput::Fetched { has_stored } => {
                self.fetches_done += 1;
                self.has_stored |= has_stored;
            }
            TaskOutput::Discovered(fetched) => self.fetched.extend(fetched),
            TaskOutput::Dependency(provided) => {
                self.fetched.extend_from_slice(&provided.entry.record.observed.fetched);
                self.has_stored |= provided.outcome != Outcome::Cached;
                self.built.insert(unit, provided.built.clone());
                self.dependencies.insert(unit, provided);
            }
            TaskOutput::ProjectAdvanced(state) => {
                self.project_states.insert(unit, state);
            }
            TaskOutput::ProjectBuilt(state, built) => {
                self.fetched.extend_from_slice(&state.configure.read.fetched);
                self.project_states.insert(unit, state);
                self.built.insert(unit, built);
            }
            TaskOutput::Tested(outcome) => {
                self.suites.insert(unit, outcome);
            }
            TaskOutput::Inspected(inspections) => {
                self.inspections.insert(unit, inspections);
            }
        }
    }

    /// Returns the state of a project, unless a later task has taken it over.
    pub fn project_state(&self, unit: UnitId) -> Option<&ProjectState> {
        self.project_states.get(&unit).map(Arc::as_ref)
    }

    /// Returns the names of the store's items that the run has used.
    pub fn item_names(&self, run: Run) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = self.saved.keys().cloned().collect();
        for provided in self.dependencies.values() {
            names.insert(provided.entry.record.entry.clone());
        }
        for source in run.plan.units.iter().filter_map(|unit| unit.source.as_ref()) {
            names.insert(source.id().short().into());
        }
        names.extend(self.fetched.iter().map(|it| it.source(run.root).id().short().to_owned()));
        names
    }

    /// Returns what the unit's next task is given. A project's state is handed over, not shared.
    pub fn hand_to(&mut self, id: UnitId, unit: &Unit) -> Received {
        let mut deps = BTreeMap::new();
        for (name, dep) in &unit.transitive_deps {
            if let Some(built) = self.built.get(dep) {
                deps.insert(name.clone(), built.clone());
            }
        }
        Received { deps, project_state: self.project_states.remove(&id) }
    }
}

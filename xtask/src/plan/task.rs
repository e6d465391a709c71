//! The graph of tasks that a run is made of.
//!
//! This is the only place where the goal chooses work. A local run, a Slurm run and `xtask plan`
//! all read the list that is made here.

use super::{
    recipe::{Action, StepInfo, TestPlan},
    unit::{Dependency, Project, Unit, UnitKind},
};
use crate::model::{Digest, Phase, PinnedSource, UnitId};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// How far a run is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// The run stops after this phase.
    Until(Phase),
    /// The run tests what an earlier one built.
    TestWithoutBuilding,
    /// The run builds the targets that the user has named.
    Targets,
    /// The run builds no more than the chosen tests need.
    ChosenTests,
}

impl Goal {
    pub fn runs_tests(self) -> bool {
        matches!(self, Self::Until(Phase::Test) | Self::TestWithoutBuilding | Self::ChosenTests)
    }
}

/// A task's place in the list. A task waits only for tasks that come before it.
pub type TaskId = usize;

pub struct Task {
    pub unit: UnitId,
    pub work: Work,
    /// These must succeed first.
    pub needs: Vec<TaskId>,
    /// This task, which makes the same thing in another way, must be over first, however it ends.
    pub after: Option<TaskId>,
    pub actions: Vec<Arc<Action>>,
    /// If the task fails, these `always` steps of its unit's later tasks still run.
    pub steps_after_failure: Vec<Arc<Action>>,
}

pub enum Work {
    Fetch(Box<Fetch>),
    /// The dependency is taken from the store or the remote, or else built and installed.
    BuildDependency(Arc<Dependency>),
    /// The dependency is only configured, to learn what it fetches by itself.
    Discover(Arc<Dependency>),
    Configure(ProjectWork),
    Build(ProjectWork),
    /// Those of the named targets that the project has are built.
    BuildTargets(ProjectWork),
    /// What the chosen tests seem to need is built. Their own task builds more if that falls short.
    BuildForTests(ProjectWork),
    Install(ProjectWork),
    /// An earlier run must have built the project, and with the same settings.
    Check(Arc<Project>),
    Test(Arc<Project>, Arc<TestPlan>),
}

pub struct Fetch {
    pub source: PinnedSource,
    /// All these units are built from it. The first is the task's own.
    pub units: Vec<UnitId>,
    /// The source is wanted for its own sake, and not only if a build turns out to need it.
    pub is_unconditional: bool,
}

pub struct ProjectWork {
    pub project: Arc<Project>,
    /// After this task the project is as far built as the run is to build it.
    pub is_last: bool,
}

impl Task {
    fn new(unit: UnitId, work: Work, needs: Vec<TaskId>) -> Self {
        Self {
            unit,
            work,
            needs,
            after: None,
            actions: Vec::new(),
            steps_after_failure: Vec::new(),
        }
    }

    /// Returns a dependency's task as it is with Ninja in place of Make, and the unit for that.
    pub fn with_ninja(&self) -> Option<(Self, &Unit)> {
        let (Work::BuildDependency(dependency) | Work::Discover(dependency)) = &self.work else {
            return None;
        };
        let unit = dependency.with_ninja.as_deref()?;
        let UnitKind::Dependency(other) = &unit.kind else { return None };
        let mut actions = unit.recipe.actions.clone();
        let mut work = Work::BuildDependency(other.clone());
        if let Work::Discover(_) = self.work {
            actions.retain(|action| action.phase == Phase::Configure);
            work = Work::Discover(other.clone());
        }
        Some((Self { actions, ..Self::new(self.unit, work, Vec::new()) }, unit))
    }

    /// Returns the units that can't go on without it.
    pub fn units(&self) -> &[UnitId] {
        match &self.work {
            Work::Fetch(fetch) => &fetch.units,
            _ => std::slice::from_ref(&self.unit),
        }
    }

    pub fn is_fetch(&self) -> bool {
        matches!(self.work, Work::Fetch(_))
    }

    /// Says whether it needs the compilers and build tools on this machine.
    pub fn builds(&self) -> bool {
        match self.work {
            Work::BuildDependency(_)
            | Work::Discover(_)
            | Work::Configure(_)
            | Work::Build(_)
            | Work::BuildTargets(_)
            | Work::BuildForTests(_)
            | Work::Install(_) => true,
            Work::Fetch(_) | Work::Check(_) | Work::Test(..) => false,
        }
    }

    /// Says whether it carries on with a project that an earlier task began to build.
    pub fn continues_a_build(&self) -> bool {
        matches!(
            self.work,
            Work::Build(_) | Work::BuildTargets(_) | Work::BuildForTests(_) | Work::Install(_)
        )
    }

    pub fn project(&self) -> Option<&Project> {
        match &self.work {
            Work::Configure(work)
            | Work::Build(work)
            | Work::BuildTargets(work)
            | Work::BuildForTests(work)
            | Work::Install(work) => Some(&work.project),
            Work::Check(project) | Work::Test(project, _) => Some(project),
            Work::Fetch(_) | Work::BuildDependency(_) | Work::Discover(_) => None,
        }
    }
}

/// Each of the `units` must come after those that it needs.
pub fn tasks_for(units: &[Unit], goal: Goal) -> Vec<Task> {
    let mut graph = Graph { units, ..Graph::default() };
    let needed: BTreeSet<UnitId> = units.iter().flat_map(Unit::direct_deps).collect();
    for (id, unit) in units.iter().enumerate() {
        match (goal, &unit.kind) {
            (Goal::Until(Phase::Fetch), _) => {
                graph.add_fetch(id, true);
            }
            (Goal::TestWithoutBuilding, UnitKind::Project(project)) => graph.add_check(id, project),
            (Goal::TestWithoutBuilding, UnitKind::Dependency(_)) => {}
            (_, UnitKind::Dependency(dependency)) => graph.add_dependency(id, dependency),
            (Goal::Until(until), UnitKind::Project(project)) => {
                // What others build against must be installed, however early the run stops.
                let until = if needed.contains(&id) { until.max(Phase::Install) } else { until };
                graph.add_project(id, project, until);
            }
            (Goal::Targets, UnitKind::Project(project)) => {
                graph.add_targets(id, project, needed.contains(&id))
            }
            (Goal::ChosenTests, UnitKind::Project(project)) => {
                if needed.contains(&id)
                    || project.is_analysed()
                    || !unit.recipe.can_be_built_in_part()
                {
                    graph.add_project(id, project, Phase::Test);
                } else if project.tests.is_some() {
                    graph.add_chosen_tests(id, project);
                }
            }
        }
    }
    graph.tasks
}

/// Returns the tasks that configure the `wanted` units, with all that they need built first.
pub fn tasks_to_discover(units: &[Unit], wanted: &BTreeSet<UnitId>) -> Vec<Task> {
    let mut graph = Graph { units, ..Graph::default() };
    let needed: BTreeSet<&UnitId> =
        wanted.iter().flat_map(|id| units[*id].transitive_deps.values()).collect();
    for (id, unit) in units.iter().enumerate() {
        match &unit.kind {
            UnitKind::Dependency(it) if needed.contains(&id) => graph.add_dependency(id, it),
            UnitKind::Project(it) if needed.contains(&id) => {
                graph.add_project(id, it, Phase::Install)
            }
            _ if !wanted.contains(&id) => {}
            UnitKind::Dependency(it) => {
                let needs = graph.prerequisites(id);
                graph.add_phase(id, Phase::Configure, Work::Discover(it.clone()), needs);
            }
            UnitKind::Project(it) => graph.add_project(id, it, Phase::Configure),
        }
    }
    graph.tasks
}

#[derive(Default)]
struct Graph<'a> {
    units: &'a [Unit],
    tasks: Vec<Task>,
    /// Each source's id maps to the tasks that fetch it.
    fetches: BTreeMap<Digest, Vec<TaskId>>,
    /// Each dependency's name and key map to the last task that builds it.
    builds: BTreeMap<(&'a str, &'a Digest), TaskId>,
    /// Each unit maps to the task after which others can use it.
    providers: BTreeMap<UnitId, TaskId>,
}

impl<'a> Graph<'a> {
    fn push(&mut self, task: Task) -> TaskId {
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    /// Units share a fetch if they have one source from one place, under one time limit.
    fn add_fetch(&mut self, id: UnitId, is_unconditional: bool) -> Option<TaskId> {
        let units = self.units;
        let source = units[id].source.as_ref()?;
        let time_limit = |id: UnitId| units[id].package.settings.timeouts.get(&Phase::Fetch);
        let earlier = self.fetches.get(&source.id()).cloned().unwrap_or_default();
        for task in &earlier {
            if let Work::Fetch(fetch) = &mut self.tasks[*task].work
                && fetch.source.source.location == source.source.location
                && time_limit(fetch.units[0]) == time_limit(id)
            {
                fetch.units.push(id);
                return Some(*task);
            }
        }
        let fetch = Fetch { source: source.clone(), units: vec![id], is_unconditional };
        let task = Task::new(id, Work::Fetch(Box::new(fetch)), Vec::new());
        let task = self.push(Task { after: earlier.last().copied(), ..task });
        self.fetches.entry(source.id()).or_default().push(task);
        Some(task)
    }

    fn providers_for(&self, id: UnitId) -> Vec<TaskId> {
        self.units[id].direct_deps().filter_map(|dep| self.providers.get(&dep).copied()).collect()
    }

    /// Adds the unit's fetch, and returns all that must be done before it is built.
    fn prerequisites(&mut self, id: UnitId) -> Vec<TaskId> {
        let fetch = self.add_fetch(id, false);
        fetch.into_iter().chain(self.providers_for(id)).collect()
    }

    fn add_dependency(&mut self, id: UnitId, dependency: &'a Arc<Dependency>) {
        let unit = &self.units[id];
        let needs = self.prerequisites(id);
        let mut task = Task::new(id, Work::BuildDependency(dependency.clone()), needs);
        task.actions = unit.recipe.actions.clone();
        // Of two units with one key, the second finds what the first has built.
        task.after = self.builds.insert((unit.name(), &dependency.key), self.tasks.len());
        let task = self.push(task);
        self.providers.insert(id, task);
    }

    fn add_project(&mut self, id: UnitId, project: &Arc<Project>, until: Phase) {
        let last_phase = until.min(Phase::Install);
        let mut needs = self.prerequisites(id);
        let first = self.tasks.len();
        for phase in [Phase::Configure, Phase::Build, Phase::Install] {
            if phase > last_phase {
                break;
            }
            let work = ProjectWork { project: project.clone(), is_last: phase == last_phase };
            let work = match phase {
                Phase::Configure => Work::Configure(work),
                Phase::Build => Work::Build(work),
                _ => Work::Install(work),
            };
            let task = self.add_phase(id, phase, work, needs);
            self.providers.insert(id, task);
            needs = vec![task];
        }
        if until == Phase::Test {
            self.add_tests(id, project, needs);
        }

        let mut later_steps: Vec<Arc<Action>> = Vec::new();
        for task in self.tasks[first..].iter_mut().rev() {
            task.steps_after_failure = later_steps.clone();
            let own = task.actions.iter().filter(|action| action.runs_after_failure());
            later_steps.splice(0..0, own.cloned());
        }
    }

    fn add_configure(&mut self, id: UnitId, project: &Arc<Project>) -> TaskId {
        let needs = self.prerequisites(id);
        let work = ProjectWork { project: project.clone(), is_last: false };
        self.add_phase(id, Phase::Configure, Work::Configure(work), needs)
    }

    fn add_targets(&mut self, id: UnitId, project: &Arc<Project>, is_needed: bool) {
        let before = if is_needed {
            self.add_project(id, project, Phase::Install);
            self.providers[&id]
        } else {
            self.add_configure(id, project)
        };
        let work = Work::BuildTargets(ProjectWork { project: project.clone(), is_last: true });
        let task = self.add_phase(id, Phase::Build, work, vec![before]);
        // The steps before a build may make its sources, and those after it may need all of it.
        let is_wanted = |step: &StepInfo| !step.is_after && !is_needed;
        self.tasks[task].actions.retain(|action| action.step().is_none_or(is_wanted));
    }

    fn add_chosen_tests(&mut self, id: UnitId, project: &Arc<Project>) {
        let configure = self.add_configure(id, project);
        let work = Work::BuildForTests(ProjectWork { project: project.clone(), is_last: true });
        let build = self.add_phase(id, Phase::Build, work, vec![configure]);
        self.add_tests(id, project, vec![build]);
    }

    fn add_check(&mut self, id: UnitId, project: &Arc<Project>) {
        let needs = self.providers_for(id);
        let check = self.push(Task::new(id, Work::Check(project.clone()), needs));
        self.providers.insert(id, check);
        self.add_tests(id, project, vec![check]);
    }

    fn add_tests(&mut self, id: UnitId, project: &Arc<Project>, needs: Vec<TaskId>) {
        if let Some(tests) = &project.tests {
            self.add_phase(id, Phase::Test, Work::Test(project.clone(), tests.clone()), needs);
        }
    }

    fn add_phase(&mut self, id: UnitId, phase: Phase, work: Work, needs: Vec<TaskId>) -> TaskId {
        let mut task = Task::new(id, work, needs);
        let actions = &self.units[id].recipe.actions;
        task.actions = actions.iter().filter(|action| action.phase == phase).cloned().collect();
        self.push(task)
    }
}

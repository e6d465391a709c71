//! What a run would do. It asks `freshness` what the run would ask, and changes nothing.

use super::{
    bindings::Bindings,
    context::Run,
    dependency,
    freshness::{self, DependencyQuery, ProjectQuery, Remedy},
    job::find_observer,
    project,
    project_state::ProjectState,
    testing::TestCommands,
};
use crate::{
    driver::cmake,
    files::FileHashes,
    host,
    model::{Change, Command, Decision, Digest, InputValues, Phase, Reason, UnitId, words},
    plan::{ActionKind, Dependency, Folders, Project, RunsIn, Task, Unit, UnitKind},
    store::EntryRef,
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

words!(ExpectedWork {
    Cached = "cached",
    Build = "build",
    Incremental = "incremental",
    Unknown = "unknown",
});

pub struct Forecast {
    pub expected_work: ExpectedWork,
    pub reason: Option<Reason>,
    pub inputs: InputValues,
    /// The inputs differ in these ways from the named earlier build, which is the nearest.
    pub nearest: Option<(String, Vec<Change>)>,
    /// The run would build from a copy of the stored source in this folder.
    pub source_copy: Utf8PathBuf,
    /// The run would remove this CMake cache, which would keep options that are no longer given.
    pub stale_cmake_cache: Option<Utf8PathBuf>,
    pub(super) bindings: Bindings,
    /// The units that need it see these folders.
    finished_folders: Folders,
    /// They are built against this, if it exists already.
    reference: Option<EntryRef>,
}

impl Forecast {
    /// Returns the folders that its own commands use.
    pub fn folders(&self) -> &Folders {
        &self.bindings.own
    }
}

/// What the forecasts of a unit's needs say.
#[derive(Default)]
struct Needs {
    references: BTreeMap<String, EntryRef>,
    folders: BTreeMap<String, Folders>,
    /// This names the first of them that doesn't exist yet.
    unbuilt: Option<Reason>,
}

/// Each key maps to the builds that it is to get, which differ in their optional inputs or in the
/// builds of their needs.
type ExpectedBuilds = BTreeMap<Digest, Vec<(Digest, Vec<Utf8PathBuf>)>>;

/// Returns one forecast for each unit.
pub fn forecast(run: Run) -> Vec<Forecast> {
    let mut forecasts: Vec<Forecast> = Vec::new();
    let mut builds = ExpectedBuilds::new();
    for unit in &run.plan.units {
        let mut needs = Needs::default();
        for (name, id) in &unit.transitive_deps {
            let need = &forecasts[*id];
            needs.folders.insert(name.clone(), need.finished_folders.clone());
            if let Some(reference) = &need.reference {
                needs.references.insert(name.clone(), reference.clone());
            } else if needs.unbuilt.is_none() {
                needs.unbuilt = Some(Reason::NeedNotBuilt(name.clone()));
            }
        }
        let mut forecast = match &unit.kind {
            UnitKind::Dependency(dependency) => {
                forecast_dependency(run, unit, dependency, needs, &mut builds)
            }
            UnitKind::Project(project) => forecast_project(run, unit, project, needs),
        };
        if let Some(package) = &unit.unpinned {
            forecast.expected_work = ExpectedWork::Unknown;
            forecast.reason = Some(Reason::SourceNotPinned(package.clone()));
        }
        let cache = forecast.folders().build.join(cmake::CACHE_FILE);
        if forecast.expected_work == ExpectedWork::Build && cache.exists() {
            forecast.stale_cmake_cache = Some(cache);
        }
        forecasts.push(forecast);
    }
    forecasts
}

fn forecast_dependency(
    run: Run,
    unit: &Unit,
    dependency: &Dependency,
    needs: Needs,
    builds: &mut ExpectedBuilds,
) -> Forecast {
    let name = unit.name();
    let query = DependencyQuery { run, unit, key: &dependency.key, deps: needs.references };
    let (reference, reason) = match query.decide() {
        Decision::Fresh(entry) if needs.unbuilt.is_none() => (Some(entry.record.reference()), None),
        Decision::Fresh(_) => (None, needs.unbuilt),
        Decision::Stale(reason) => (None, reason),
    };
    let entry = match &reference {
        Some(reference) => reference.entry.clone(),
        None if unit.unpinned.is_some() => format!("{name}-KEY-NOT-KNOWN-YET"),
        None => {
            let prefixes = needs.folders.values().map(|folders| folders.prefix.clone()).collect();
            let build = (unit.recipe.inputs.digest(), prefixes);
            let of_key = builds.entry(dependency.key.clone()).or_default();
            if !of_key.contains(&build) {
                of_key.push(build.clone());
            }
            let earlier = of_key.iter().take_while(|other| **other != build).count();
            run.store.next_entry(name, &dependency.key, earlier)
        }
    };
    let inputs = unit.recipe.inputs.values();
    Forecast {
        expected_work: if reference.is_some() { ExpectedWork::Cached } else { ExpectedWork::Build },
        reason,
        nearest: run.store.nearest(name, &inputs, None),
        inputs,
        source_copy: dependency::source_copy(run, &entry),
        stale_cmake_cache: None,
        bindings: Bindings {
            own: dependency::building_folders(run, unit, &entry),
            needed: needs.folders,
        },
        finished_folders: dependency::finished_folders(run, unit, &entry),
        reference,
    }
}

fn forecast_project(run: Run, unit: &Unit, project: &Project, needs: Needs) -> Forecast {
    let tree = &project.tree;
    let state = ProjectState::read(tree);
    let mut query = ProjectQuery::new(run, unit, tree, &needs.references);
    // Asking a container would mean writing a copy of this program for it.
    query.is_observed =
        unit.environment.wrapper.is_none() && find_observer(run, unit, RunsIn::Build).is_ok();
    query.altered_by_tests = project::leftovers::altered(tree);
    // Where no run has been, even a memory of digests must not be written.
    let mut hashes =
        if state.is_some() { freshness::open_hashes(tree) } else { FileHashes::default() };
    let decision = query.decide(state.as_ref(), &mut query.real_disk(&mut hashes));
    let (expected_work, reason) = match decision {
        Decision::Fresh(()) => (ExpectedWork::Incremental, None),
        Decision::Stale(stale) => match stale.remedy {
            Remedy::Reinstall => (ExpectedWork::Incremental, Some(stale.reason)),
            Remedy::Reconfigure | Remedy::Wipe => (ExpectedWork::Build, Some(stale.reason)),
        },
    };

    let mut forecast = Forecast {
        expected_work,
        reason: None,
        inputs: query.inputs.values(),
        nearest: None,
        source_copy: tree.source_copy(),
        stale_cmake_cache: None,
        bindings: Bindings { own: tree.folders.clone(), needed: needs.folders },
        finished_folders: tree.folders.clone(),
        reference: None,
    };
    // A first build needs no reason.
    if let Some(state) = state {
        forecast.reason = needs.unbuilt.or(reason);
        let changes = forecast.inputs.changes_since(&state.inputs.values());
        forecast.nearest = Some(("its last build".into(), changes));
        forecast.reference = state.build.is_complete.then(|| state.reference());
    }
    forecast
}

pub struct PlannedCommand {
    pub phase: Phase,
    /// A step or a test has a name, and a phase's own command has none.
    pub name: Option<String>,
    pub command: Command,
    /// This is the command as a line to paste.
    pub line: String,
}

/// Returns every command of the plan's tasks for each unit, whether or not the run would skip it.
pub fn planned_commands(run: Run, forecasts: &[Forecast]) -> Vec<Vec<PlannedCommand>> {
    let cores = run.options.jobs.unwrap_or_else(host::default_jobs);
    let mut commands: Vec<Vec<PlannedCommand>> = forecasts.iter().map(|_| Vec::new()).collect();
    for task in &run.plan.tasks {
        let bindings = &forecasts[task.unit].bindings;
        commands[task.unit].extend(commands_of(run, task, bindings, cores));
    }
    commands
}

fn commands_of(run: Run, task: &Task, bindings: &Bindings, cores: usize) -> Vec<PlannedCommand> {
    let unit = &run.plan.units[task.unit];
    let mut commands = Vec::new();
    for action in &task.actions {
        let mut add = |name, command| {
            let line = run.secrets.command_line(&command);
            commands.push(PlannedCommand { phase: action.phase, name, command, line });
        };
        if let ActionKind::Tests = action.kind {
            let choice = &run.options.tests;
            let tests = TestCommands { unit, bindings, choice, cores, thread_limit: None };
            if let Some(command) = tests.ctest() {
                add(None, command);
            }
            for (test, command) in tests.programs() {
                add(Some(test.name.clone()), command);
            }
        } else {
            let jobs = unit.package.settings.jobs.map_or(cores, |jobs| jobs.min(cores));
            let name = action.step().map(|step| step.name.clone());
            add(name, bindings.standalone(unit, action, jobs));
        }
    }
    commands
}

/// Returns a command in the surroundings of the unit's tests, with the programs that it and its
/// needs install on PATH.
pub fn command_in(run: Run, id: UnitId, forecast: &Forecast, argv: &[String]) -> Command {
    let unit = &run.plan.units[id];
    let bindings = &forecast.bindings;
    let mut command = bindings.empty_command(unit, RunsIn::Tests, host::default_jobs()).args(argv);
    let (environment, _) = unit.surroundings(RunsIn::Tests);

    for (variable, subfolder) in [("PATH", "/bin"), ("CMAKE_PREFIX_PATH", "")] {
        let all_folders = [&forecast.finished_folders].into_iter().chain(bindings.needed.values());
        let mut items: Vec<String> =
            all_folders.map(|folders| format!("{}{subfolder}", folders.prefix)).collect();
        let own = command.env.get(variable).cloned().flatten();
        items.extend(own.or_else(|| environment.get(variable).map(String::from)));
        command = command.env(variable, items.join(":"));
    }
    command
}

//! What a run would do, found by the same checks that it would make, but changing nothing.

use super::{
    Run,
    bindings::Bindings,
    dependency,
    project::{self, Remedy, State},
    testing::Commands,
};
use crate::{
    config::Invocation,
    files::FileHashes,
    host,
    model::{Change, Command, InputValues, Phase, Reason, UnitId, words},
    plan::{ActionKind, Folders, Unit},
    store::{EntryRef, Lookup},
};
use std::collections::BTreeMap;

words!(ExpectedWork { Cached = "cached", Build = "build", Incremental = "incremental", Unknown = "unknown" });

pub struct Forecast {
    pub expected_work: ExpectedWork,
    pub reason: Option<String>,
    pub inputs: InputValues,
    /// The nearest entry in the store, or a project's last build, and how the inputs differ from
    /// its.
    pub nearest: Option<(String, Vec<Change>)>,
    pub(super) bindings: Bindings,
    /// As the units above see it.
    folders: Folders,
    reference: Option<EntryRef>,
}

pub struct PlannedCommand {
    pub phase: Phase,
    /// Of a step or a test.
    pub name: Option<String>,
    pub command: Command,
}

impl Run<'_> {
    /// One for each unit.
    pub fn forecast(self) -> Vec<Forecast> {
        let mut forecasts: Vec<Forecast> = Vec::new();
        for unit in &self.plan.units {
            let needed = || unit.needs.iter().map(|(name, id)| (name, &forecasts[*id]));
            let transitive_deps: BTreeMap<String, EntryRef> = needed()
                .filter_map(|(name, need)| Some((name.clone(), need.reference.clone()?)))
                .collect();
            let pending = needed()
                .find(|(_, need)| need.reference.is_none())
                .map(|(name, _)| Reason::NeedNotBuilt(name.clone()).to_string());
            let mut forecast = if unit.tree.is_some() {
                self.forecast_project(unit, &transitive_deps, pending)
            } else {
                self.forecast_dependency(unit, transitive_deps, pending)
            };
            forecast.bindings.needed =
                needed().map(|(name, need)| (name.clone(), need.folders.clone())).collect();
            if let Some(unknown) = &unit.unknown {
                (forecast.expected_work, forecast.reason) =
                    (ExpectedWork::Unknown, Some(unknown.clone()));
            }
            forecasts.push(forecast);
        }
        forecasts
    }

    fn forecast_dependency(
        self,
        unit: &Unit,
        transitive_deps: BTreeMap<String, EntryRef>,
        pending: Option<String>,
    ) -> Forecast {
        let name = &unit.package.name;
        let (entry, reference, reason) = match dependency::look_up(self, unit, transitive_deps) {
            Lookup::Hit(entry) if pending.is_none() => {
                (entry.record.entry.clone(), Some(entry.record.reference()), None)
            }
            _ if unit.unknown.is_some() => (format!("{name}-KEY-NOT-KNOWN-YET"), None, None),
            Lookup::Hit(_) => (self.store.next_entry(name, &unit.key), None, pending),
            Lookup::Miss(fault) => (
                self.store.next_entry(name, &unit.key),
                None,
                fault
                    .or_else(|| dependency::explain_miss(self, unit))
                    .map(|reason| reason.to_string()),
            ),
        };
        Forecast {
            expected_work: if reference.is_some() {
                ExpectedWork::Cached
            } else {
                ExpectedWork::Build
            },
            inputs: unit.inputs.clone(),
            nearest: self.store.nearest(name, &unit.inputs),
            bindings: Bindings {
                own: dependency::building_folders(self, unit, &entry),
                needed: BTreeMap::new(),
            },
            folders: dependency::finished_folders(self, unit, &entry),
            reason,
            reference,
        }
    }

    fn forecast_project(
        self,
        unit: &Unit,
        transitive_deps: &BTreeMap<String, EntryRef>,
        pending: Option<String>,
    ) -> Forecast {
        let (state, folders) = unit
            .tree
            .as_ref()
            .map(|tree| (State::read(tree), tree.folders.clone()))
            .unwrap_or_default();
        let inputs = project::inputs_with(unit, transitive_deps.iter());
        let mut hashes = unit
            .tree
            .as_ref()
            .filter(|_| !state.is_missing())
            .map(|tree| FileHashes::open(tree.state.join("hashes.json")))
            .unwrap_or_default();
        let assessment = project::assess(self, unit, &state, &inputs, &mut hashes)
            .filter(|assessment| assessment.remedy != Remedy::Recompile);
        Forecast {
            expected_work: if assessment.is_some() {
                ExpectedWork::Build
            } else {
                ExpectedWork::Incremental
            },
            reason: pending
                .or(assessment.map(|assessment| assessment.reason))
                .filter(|_| !state.is_missing()),
            nearest: (!state.is_missing())
                .then(|| ("its last build".into(), inputs.changes_since(&state.inputs))),
            bindings: Bindings { own: folders.clone(), needed: BTreeMap::new() },
            reference: state.is_built.then(|| state.reference()),
            folders,
            inputs,
        }
    }

    /// Every command of the unit, whether or not this run would need it.
    pub fn commands(self, id: UnitId, forecast: &Forecast) -> Vec<PlannedCommand> {
        let (unit, bindings) = (&self.plan.units[id], &forecast.bindings);
        let cores = self.options.jobs.unwrap_or_else(host::default_jobs);
        let until = if unit.tree.is_none() || self.plan.is_needed(id) {
            self.options.until.max(Phase::Install)
        } else {
            self.options.until
        };
        let mut commands = Vec::new();
        for action in unit.recipe.actions.iter().filter(|action| {
            action.phase <= until && (action.phase != Phase::Test || unit.tests.is_some())
        }) {
            let mut add = |name, command| {
                commands.push(PlannedCommand { phase: action.phase, name, command })
            };
            match (&action.kind, &unit.tests) {
                (ActionKind::Main, Some(plan)) if action.phase == Phase::Test => {
                    let tests =
                        Commands { unit, plan, bindings, choice: &self.options.tests, cores };
                    tests.ctest().into_iter().for_each(|command| add(None, command));
                    tests
                        .programs()
                        .into_iter()
                        .for_each(|(test, command)| add(Some(test.name.clone()), command));
                }
                (kind, _) => {
                    let name = if let ActionKind::Step { name, .. } = kind {
                        Some(name.clone())
                    } else {
                        None
                    };
                    add(
                        name,
                        bindings.standalone(
                            unit,
                            action,
                            unit.package.settings.jobs.map_or(cores, |jobs| jobs.min(cores)),
                        ),
                    );
                }
            }
        }
        commands
    }

    /// A command in the surroundings of the unit's tests, with the programs that it and its needs
    /// install on PATH.
    pub fn command_in(self, id: UnitId, forecast: &Forecast, argv: &[String]) -> Command {
        let (unit, bindings) = (&self.plan.units[id], &forecast.bindings);
        let (environment, env) =
            unit.tests.as_ref().map_or((&unit.environment, &unit.recipe.env), |tests| {
                (&tests.environment, &tests.env)
            });
        let command = bindings
            .invoke(unit, environment, env, &Invocation::default(), host::default_jobs())
            .args(argv);
        let prefixes = || {
            std::iter::once(&forecast.folders)
                .chain(bindings.needed.values())
                .map(|folders| &folders.prefix)
        };
        let extended = |name: &str, folder: &str| {
            let given = command
                .env
                .get(name)
                .cloned()
                .flatten()
                .or_else(|| environment.get(name).map(String::from));
            prefixes()
                .map(|prefix| format!("{prefix}{folder}"))
                .chain(given)
                .collect::<Vec<_>>()
                .join(":")
        };
        let (path, packages) = (extended("PATH", "/bin"), extended("CMAKE_PREFIX_PATH", ""));
        command.env("PATH", path).env("CMAKE_PREFIX_PATH", packages)
    }
}

impl Forecast {
    /// The folders that its own commands use.
    pub fn folders(&self) -> &Folders {
        &self.bindings.own
    }
}

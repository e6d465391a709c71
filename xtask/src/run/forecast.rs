//! What a run would do. It asks `freshness` what the run would ask, and changes only caches.

use super::{
    bindings::Bindings,
    context::Run,
    dependency,
    freshness::{self, DependencyQuery, ProjectQuery, Remedy},
    job::find_observer,
    project,
    project_state::ProjectState,
};
use crate::{
    driver::cmake,
    files::FileHashes,
    model::{Change, Decision, Digest, InputValues, Reason, words},
    plan::{Dependency, Folders, Project, RunsIn, Unit, UnitKind},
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
    pub(super) finished_folders: Folders,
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

//! Getting a source into the store.

use super::{
    context::{Run, TaskResult},
    output::TaskOutput,
};
use crate::{
    files,
    model::{Error, Event, Failure, Location, Phase, PinnedSource, Reason, UnitId},
    plan::Fetch,
    source::{FetchRequest, Tree, uses_lfs},
};
use std::time::Instant;

/// Fetches ahead of the builds. A build that turns out to need a source which wasn't fetched here
/// calls `obtain` by itself.
pub fn fetch(run: Run, fetch: &Fetch) -> TaskResult<TaskOutput> {
    if !fetch.is_unconditional && remote_may_have_all(run, &fetch.units)? {
        return Ok(TaskOutput::Fetched { has_stored: false });
    }
    let has_stored = !run.sources().is_stored(&fetch.source);
    obtain_pinned(run, fetch.units[0], &fetch.source)?;
    Ok(TaskOutput::Fetched { has_stored })
}

fn remote_may_have_all(run: Run, units: &[UnitId]) -> TaskResult<bool> {
    let Some(remote) = run.remote else { return Ok(false) };
    for id in units {
        let unit = &run.plan.units[*id];
        let Some(dependency) = unit.as_dependency() else { return Ok(false) };
        let inputs = unit.recipe.inputs.values();
        if !remote.may_have(unit.name(), &dependency.key, &inputs, run.events)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns the unit's source from the store, fetching it first if need be.
pub fn obtain(run: Run, id: UnitId) -> TaskResult<Tree> {
    let unit = &run.plan.units[id];
    let Some(source) = &unit.source else {
        // A Slurm job pins nothing by itself, and the lock file may have changed while it waited.
        let error = Error::failed(Reason::SourceNotPinned(unit.name().into()).to_string());
        return Err(error.help("run `xtask fetch` with the same presets").into());
    };
    obtain_pinned(run, id, source)
}

fn obtain_pinned(run: Run, id: UnitId, source: &PinnedSource) -> TaskResult<Tree> {
    let package = &run.plan.units[id].package;
    let deadline =
        package.settings.timeouts.get(&Phase::Fetch).map(|limit| Instant::now() + *limit);
    let request = FetchRequest { package: &package.name, unit: Some(id), log: None, deadline };
    // Copying a local folder is too quick to count as a phase.
    if matches!(source.source.location, Location::Path(_)) || run.sources().is_stored(source) {
        return Ok(run.sources().obtain(source, request)?);
    }

    run.store.prepare()?;
    let log = run.store.log_folder(source.id().short()).join("fetch.log");
    files::write_atomically(&log, format!("{}\n", source.identity()))?;
    run.tell(Event::PhaseStarted { unit: id, phase: Phase::Fetch, log: log.clone() });
    let started = Instant::now();
    let tree = run.sources().obtain(source, FetchRequest { log: Some(&log), ..request });
    let seconds = started.elapsed().as_secs_f64();
    run.tell(Event::PhaseFinished { unit: id, phase: Phase::Fetch, seconds });
    let tree = tree.map_err(|error| Box::new(Failure { log: Some(log), ..Failure::new(error) }))?;
    if matches!(source.source.location, Location::Git { lfs: false, .. }) && uses_lfs(&tree.folder)
    {
        let message = format!("`{}` has files in Git LFS, and got only pointers", package.name);
        let warning = Error::input(message).help("if the build needs them, set `lfs = true`");
        run.tell(Event::Warning(warning.at(&source.source.origin)));
    }
    Ok(tree)
}

//! The fetch phase.

use super::{Run, Shared, TaskResult};
use crate::{
    files,
    model::{Error, Event, Failure, Location, Phase, Role, UnitId},
    plan::Unit,
    source::{FetchRequest, Tree},
};
use std::{sync::atomic::Ordering, time::Instant};

/// Whether to fetch ahead of the build. A build that then finds it needs the source after all
/// fetches it itself.
pub fn is_needed(run: Run, unit: &Unit) -> bool {
    let Some(source) = &unit.source else { return false };
    let is_built = || {
        unit.package.role == Role::Dependency && run.store.has_record(&unit.package.name, &unit.key)
    };
    run.options.until == Phase::Fetch
        || !(run.options.tests.no_build || run.sources().is_stored(source) || is_built())
}

/// The units share a source, which isn't fetched if the remote may spare them all their builds.
pub fn fetch_ahead(shared: &Shared, units: &[UnitId]) -> TaskResult {
    let run = shared.run;
    for id in units {
        let unit = &run.plan.units[*id];
        let is_offered =
            match run.remote.filter(|_| unit.tree.is_none() && run.options.until != Phase::Fetch) {
                Some(remote) => remote.may_have(&unit.package.name, &unit.key, run.events)?,
                None => false,
            };
        if !is_offered {
            return obtain(shared, units[0]).map(drop);
        }
    }
    Ok(())
}

pub fn obtain(shared: &Shared, id: UnitId) -> TaskResult<Tree> {
    let (run, unit) = (shared.run, &shared.run.plan.units[id]);
    let source = unit.source.as_ref().ok_or_else(|| Error::failed("the source isn't pinned"))?;
    let deadline =
        unit.package.settings.timeouts.get(&Phase::Fetch).map(|limit| Instant::now() + *limit);
    let request = FetchRequest { package: &unit.package.name, unit: Some(id), log: None, deadline };
    let is_copy = matches!(source.source.location, Location::Path(_));
    if is_copy || run.sources().is_stored(source) {
        return Ok(run.sources().obtain(source, request)?);
    }
    run.store.prepare()?;
    let log = run.store.log_folder(source.id().short()).join("fetch.log");
    files::write_atomically(&log, format!("{}\n", source.identity()))?;
    (run.events)(Event::PhaseStarted { unit: id, phase: Phase::Fetch, log: log.clone() });
    let started = Instant::now();
    let tree = run.sources().obtain(source, FetchRequest { log: Some(&log), ..request });
    (run.events)(Event::PhaseFinished {
        unit: id,
        phase: Phase::Fetch,
        seconds: started.elapsed().as_secs_f64(),
    });
    shared.has_stored.store(true, Ordering::Relaxed);
    tree.map_err(|error| {
        Box::new(Failure { error, excerpt: String::new(), log: Some(log), command: None })
    })
}

//! Storing all that a plan's packages fetch by themselves, ahead of their builds.
//!
//! Only a configure can tell what that is, and a configure needs what its package needs. So this
//! configures each package whose code mentions FetchContent, and builds those beneath it.

use crate::{
    driver::fetch_content,
    files,
    model::{Error, Event, Fetched, Result, UnitId},
    observe,
    plan::{self, Unit},
    run::{
        context::{Options, Run},
        local, variant_folders,
    },
    source::FetchRequest,
};
use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

/// The plan's own sources must be stored already. A machine that fetches for another may be unable
/// to configure, so that is only a warning, unless it was a fetch that failed.
pub fn discover(run: Run) -> Result<Vec<Fetched>> {
    let units = &run.plan.units;
    let wanted: BTreeSet<UnitId> =
        (0..units.len()).filter(|id| may_fetch(run, &units[*id])).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let tasks = plan::tasks_to_discover(units, &wanted);
    let failures = Mutex::new(Vec::new());
    let events = |event| match event {
        Event::Failed { failure, .. } if run.content_pins.has_missed() => {
            failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
        }
        Event::Failed { unit, failure } => {
            let mut error = failure.error;
            error.help = failure.log.map(|log| format!("see {log}")).or(error.help);
            warn(run, &run.plan.label(&units[unit]), error);
        }
        Event::VariantFailed { variant, error } => {
            warn(run, &format!("`{}`", run.plan.variants[variant].name), error);
        }
        Event::Finished { .. } | Event::Abandoned { .. } => {}
        other => run.tell(other),
    };
    let options = Options { keep_going: true, fresh: false, ..run.options.clone() };
    let _locks = variant_folders::claim_for(run, &tasks)?;
    run.write_support_files()?;
    let outputs = local::run_tasks(Run { events: &events, options: &options, ..run }, &tasks)?;
    run.cancel.check()?;
    if let Some(failure) = failures.into_inner().unwrap_or_else(PoisonError::into_inner).pop() {
        return Err(failure.error);
    }

    // What was built earlier has asked for nothing now, and its content may have left the store.
    for fetched in &outputs.fetched {
        let package = &fetched.content.name;
        let request = FetchRequest::of(package);
        run.obtain_content(&fetched.source(run.root), request)?;
    }
    Ok(outputs.fetched)
}

fn warn(run: Run, subject: &str, error: Error) {
    let doing = format!("what {subject} gets through FetchContent may not all be stored");
    run.tell(Event::Warning(error.context(doing)));
}

fn may_fetch(run: Run, unit: &Unit) -> bool {
    let top = match (&unit.source, unit.package.local_folder()) {
        _ if unit.recipe.cmake_request().is_none() => return false,
        (Some(source), _) => run.sources().tree_folder(source),
        (None, Some(folder)) => folder.into(),
        (None, None) => return false,
    };
    let mut code =
        files::walk(&top, files::is_source_folder).filter(|it| observe::is_cmake_code(it));
    code.any(|file| fetch_content::is_mentioned_in(&files::read_lossy(&file).unwrap_or_default()))
}

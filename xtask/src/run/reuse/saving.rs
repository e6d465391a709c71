//! Adding a record to the store, and to the remote once the run is over.

use super::branches::branches;
use crate::{
    model::{ErrorKind, Event, Result},
    run::{context::Run, job::Job, output::SavedNames},
    store::Saved,
};
use bytesize::ByteSize;
use std::sync::PoisonError;

/// Makes `saved` the record of its branch. `add_objects` is called only if the store has no record
/// of the same work.
pub fn keep(job: &Job, mut saved: Saved, add_objects: impl FnOnce() -> Result<()>) -> Result<()> {
    let store = job.run.store;
    store.prepare()?;
    let _hold = store.hold_saved();
    let is_same_work = |old: &Saved| old.identity == saved.identity && store.has_objects_of(old);
    let is_kept_already = store.saved(&saved.name()).is_some_and(|old| is_same_work(&old));
    if is_kept_already {
        store.note_use_of_saved(&saved);
    } else {
        let newest = store.saved_names(&saved.key.name()).into_iter().next();
        match newest.and_then(|name| store.saved(&name)).filter(is_same_work) {
            Some(other_branchs) => saved.items = other_branchs.items,
            None => add_objects()?,
        }
        store.save(&saved)?;
    }
    let mut names = job.context.saved_names.lock().unwrap_or_else(PoisonError::into_inner);
    names.insert(saved.name(), !is_kept_already);
    Ok(())
}

/// Reuse only saves time, so its troubles fail no run. An interruption still ends it.
pub fn warn_on_failure<T>(run: Run, doing: &str, result: Result<T>) -> Result<Option<T>> {
    run.cancel.check()?;
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(error) => {
            run.tell(Event::Warning(error.context(doing)));
            Ok(None)
        }
    }
}

/// Writes the records that the run has saved to the remote. The first fault ends that.
pub fn push(run: Run, names: &SavedNames) -> Result<()> {
    let Some(remote) = run.remote else { return Ok(()) };
    let _hold = run.store.hold_saved();
    for saved in names.keys().filter_map(|name| run.store.saved(name)) {
        let mut bases = branches(run);
        bases[0].clone_from(&saved.branch);
        let pushed = remote.push_saved(&saved, &bases, run.events);
        let subject = format!("the {} of {}", saved.key.kind, saved.key.package);
        match warn_on_failure(run, &format!("{subject} can't be shared"), pushed)? {
            Some(0) => {}
            Some(size) => {
                let text = format!("{subject} ({}) to {}", ByteSize(size), remote.name());
                run.tell(Event::status("Pushed", text));
            }
            None => break,
        }
    }
    Ok(())
}

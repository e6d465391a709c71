//! Filling a project's missing build folder from the nearest saved build.
//!
//! A restored folder is no more trusted than one that an earlier run left. Its fingerprints come
//! with it, and the same run brings it up to date by them.

use super::leftovers;
use crate::{
    files::{self, on_disk},
    model::{Digest, Event, Result, Reuse},
    plan::ProjectTree,
    run::{
        context::Run,
        freshness,
        job::Job,
        project_state::{BusyMark, ProjectState},
        reuse::{self, Candidate},
    },
    store::{Saved, SavedItem, SavedKey},
};
use camino::Utf8PathBuf;
use fs_err as fs;
use std::{io, os::unix::fs::PermissionsExt};

const DAMAGED: &str = "its saved build is damaged";

pub fn restore_if_wanted(job: &Job, tree: &ProjectTree) -> Result<()> {
    let options = job.run.options;
    if !options.reuse.is_some_and(Reuse::covers_builds) || options.fresh || !job.can_observe() {
        return Ok(());
    }
    let busy = BusyMark::of(tree);
    let is_usable =
        tree.folders.build.exists() && !busy.0.exists() && ProjectState::read(tree).is_some();
    if !is_usable {
        let doing = format!("no saved build of {} is used", job.label());
        reuse::warn_on_failure(job.run, &doing, restore(job, tree))?;
    }
    Ok(())
}

fn restore(job: &Job, tree: &ProjectTree) -> Result<()> {
    let run = job.run;
    let _hold = run.store.hold_saved();
    let key = reuse::build_key(run, job.unit, tree);
    let Some(candidate) = choose(run, &key, tree)? else {
        match reuse::last_key(run, &key)? {
            Some(last) if last == key => tell_why_not(job, DAMAGED),
            Some(last) => tell_why_not(job, &reuse::explain_misfit(&key, &last)),
            None => {}
        }
        return Ok(());
    };

    // If we are killed or fail from here on, the mark stays. The folder is then emptied before its
    // next use.
    let busy = BusyMark::of(tree);
    busy.await_its_guardian();
    busy.set()?;
    empty(tree)?;
    let is_whole = candidate.obtain(run)? && unpack(run, candidate.saved(), tree)?;
    match ProjectState::read(tree).filter(|_| is_whole) {
        Some(mut state) => {
            state.build.is_restored = true;
            state.write(tree)?;
            let seconds_saved = state.first_build.seconds - job.started.elapsed().as_secs_f64();
            let branch = candidate.saved().branch.clone();
            run.tell(Event::BuildRestored { unit: job.id, branch, seconds_saved });
        }
        None => {
            empty(tree)?;
            candidate.discard(run);
            // A remote that has failed has had its own warning.
            if !run.remote.is_some_and(|remote| remote.has_failed()) {
                tell_why_not(job, DAMAGED);
            }
        }
    }
    Ok(busy.clear()?)
}

fn tell_why_not(job: &Job, reason: &str) {
    job.run.tell(Event::Stale { unit: job.id, verb: "Rebuilding".into(), reason: reason.into() });
}

/// Returns the saved build in which the fewest commands have read a file that differs now.
fn choose(run: Run, key: &SavedKey, tree: &ProjectTree) -> Result<Option<Candidate>> {
    let mut hashes = freshness::open_hashes_for_reuse(tree);
    let mut with_cost = |candidate: Candidate| {
        let mut cost = 0;
        for (name, (digest, readers)) in &candidate.saved().sources {
            if hashes.digest(&run.root.join(name)).ok().as_ref() != Some(digest) {
                cost += u64::from(*readers);
            }
        }
        (cost, candidate)
    };
    let branches = reuse::branches(run);
    let mut all: Vec<(u64, Candidate)> = Vec::new();
    all.extend(reuse::local_candidates(run, key, &branches).into_iter().map(&mut with_cost));
    if all.iter().all(|(cost, _)| *cost > 0) {
        all.extend(reuse::remote_candidates(run, key, &branches)?.into_iter().map(with_cost));
    }
    Ok(all.into_iter().min_by_key(|(cost, _)| *cost).map(|(_, candidate)| candidate))
}

fn empty(tree: &ProjectTree) -> io::Result<()> {
    for (_, path) in tree.parts() {
        files::remove(&path)?;
        fs::create_dir_all(path.with_file_name(""))?;
    }
    leftovers::forget(tree)
}

/// Says whether every file came out as the record lists it.
fn unpack(run: Run, saved: &Saved, tree: &ProjectTree) -> Result<bool> {
    const FILES_PER_THREAD: usize = 16;
    let parts = tree.parts();
    let mut wanted = Vec::new();
    let mut folders = Vec::new();
    for (name, item) in &saved.items {
        let (part, rest) = name.split_at(name.find('/').unwrap_or(name.len()));
        let Some((_, top)) = parts.iter().find(|(known, _)| *known == part) else {
            return Ok(false);
        };
        let path = Utf8PathBuf::from(format!("{top}{rest}"));
        match item {
            SavedItem::Folder { mode } => {
                fs::create_dir(on_disk(&path))?;
                folders.push((path, *mode));
            }
            SavedItem::Link(_) if rest.is_empty() => return Ok(false),
            SavedItem::Link(target) => fs::os::unix::fs::symlink(on_disk(target), on_disk(&path))?,
            SavedItem::File { sha256, mode, modified, .. } => {
                wanted.push(WantedFile { path, sha256, mode: *mode, modified: *modified });
            }
        }
    }
    let copied = files::on_all_cores(&wanted, FILES_PER_THREAD, |file| file.copy_from_store(run));
    copied.into_iter().collect::<Result<()>>()?;
    for (folder, mode) in folders.iter().rev() {
        // The folder keeps its set-group-id bit, which it has from the one above it.
        let inherited = fs::metadata(on_disk(folder))?.permissions().mode() & !0o777;
        fs::set_permissions(on_disk(folder), PermissionsExt::from_mode(inherited | mode & 0o777))?;
    }

    // The journal is about to ask for the same digests, and will find the large ones remembered.
    let paths: Vec<Utf8PathBuf> = wanted.iter().map(|file| file.path.clone()).collect();
    let mut is_whole = true;
    for (file, found) in wanted.iter().zip(files::digests(&paths)) {
        if found.as_ref() != Some(file.sha256) {
            run.store.discard_object(file.sha256);
            is_whole = false;
        }
    }
    Ok(is_whole)
}

struct WantedFile<'a> {
    path: Utf8PathBuf,
    sha256: &'a Digest,
    mode: u32,
    modified: i64,
}

impl WantedFile<'_> {
    fn copy_from_store(&self, run: Run) -> Result<()> {
        run.cancel.check()?;
        let path = on_disk(&self.path);
        fs::copy(run.store.object_file(self.sha256), &path)?;
        fs::set_permissions(&path, PermissionsExt::from_mode(self.mode & 0o777))?;
        Ok(files::set_modified(&self.path, self.modified)?)
    }
}

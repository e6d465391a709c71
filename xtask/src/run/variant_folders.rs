//! Variants' build folders: marking them as ours, taking turns in them, and removing them.

use super::context::Run;
use crate::{
    files::{self, Lock},
    model::{Cancel, Coverage, Error, Events, Result},
    plan::{Plan, ProjectTree, Task},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// An exported preset builds in a folder with this extension, beside our own.
pub const EXPORTED_EXTENSION: &str = "ide";

fn mark_of(folder: &Utf8Path) -> Utf8PathBuf {
    folder.join(ProjectTree::STATE_FOLDER).join("made-by-xtask")
}

pub fn is_ours(folder: &Utf8Path) -> bool {
    !folder.is_symlink() && mark_of(folder).is_file()
}

/// Returns the folders that the tasks work in, sorted.
fn in_use<'a>(plan: &'a Plan, tasks: &[Task]) -> BTreeSet<&'a Utf8PathBuf> {
    let project_tasks = tasks.iter().filter(|task| task.project().is_some());
    let variants = project_tasks.flat_map(|task| plan.variants_of(task));
    variants.map(|variant| &plan.variants[variant].folder).collect()
}

/// Whoever makes such a folder in our place must make these files too, or we would refuse it.
pub fn marks_of_new_folders(plan: &Plan) -> Vec<Utf8PathBuf> {
    in_use(plan, &plan.tasks)
        .into_iter()
        .filter(|folder| !folder.exists())
        .map(|folder| mark_of(folder))
        .collect()
}

/// The lock lies beside the folder, so that `clean` can hold it while the folder goes.
fn lock(folder: &Utf8Path, events: Events, cancel: &Cancel) -> Result<Lock> {
    if let Some(build_root) = folder.parent()
        && build_root.is_file()
    {
        return Err(Error::input(format!("{build_root} is a file, so builds can't go there"))
            .help("point XTASK_BUILD_DIR at a directory"));
    }
    let locks = folder.with_file_name(ProjectTree::STATE_FOLDER);
    files::mark_as_generated(&locks)?;
    let lock_file = locks.join(format!("{}.lock", folder.file_name().unwrap_or_default()));
    Lock::wait(&lock_file, &format!("using {folder}"), events, cancel)
}

pub fn claim(run: Run) -> Result<Vec<Lock>> {
    claim_for(run, &run.plan.tasks)
}

/// The locks are always taken in one order, so that two runs can't each wait for the other.
pub fn claim_for(run: Run, tasks: &[Task]) -> Result<Vec<Lock>> {
    let mut locks = Vec::new();
    for folder in in_use(run.plan, tasks) {
        locks.push(lock(folder, run.events, run.cancel)?);
        if !is_ours(folder) {
            if folder.is_file() || files::children(folder).iter().any(|child| is_foreign(child)) {
                let message = format!("{folder} already holds files that xtask didn't make");
                return Err(Error::input(message)
                    .help("move them away, or point XTASK_BUILD_DIR at another directory"));
            }
            files::write_atomically(&mark_of(folder), "")?;
        }
        files::mark_as_generated(folder)?;
    }
    Ok(locks)
}

/// An exported preset makes its folder again after `clean`, and that is no stranger's.
fn is_foreign(child: &Utf8Path) -> bool {
    !child.ends_with(ProjectTree::STATE_FOLDER) && child.extension() != Some(EXPORTED_EXTENSION)
}

/// Removes the named variants' folders, or with no names all of them. Returns the size of each.
pub fn clean(
    build_root: &Utf8Path,
    names: &[String],
    events: Events,
    cancel: &Cancel,
) -> Result<Vec<u64>> {
    let mut sizes = Vec::new();
    for folder in files::children(build_root) {
        let is_named = names.is_empty() || names.iter().any(|name| folder.ends_with(name));
        if !is_named || !is_ours(&folder) {
            continue;
        }
        let _lock = lock(&folder, events, cancel)?;
        sizes.push(files::size_of(&folder));
        // The mark goes last, so that an interrupted clean can be finished.
        for child in files::children(&folder) {
            if !child.ends_with(ProjectTree::STATE_FOLDER) {
                files::remove(&child)?;
            }
        }
        files::remove(&folder)?;
    }
    if names.is_empty() {
        let merged = build_root.join(Coverage::MERGED_FOLDER);
        let reports = Coverage::FILES.map(|name| merged.join(name));
        files::remove_listed(&reports.into_iter().chain([merged]).collect())?;
    }
    let link = build_root.join(files::COMPILE_COMMANDS);
    if link.is_symlink() && !link.exists() {
        files::remove(&link)?;
    }
    Ok(sizes)
}

//! Removing what tests wrote into the build folder, so that no later run can pass on it.

use super::listing::{self, Difference, Listing};
use crate::{files, plan::ProjectTree, run::context::TaskResult};
use camino::Utf8PathBuf;
use std::{collections::BTreeSet, io};

/// This file lists what tests have left. It exists only if they have left something.
fn leftovers_file(tree: &ProjectTree) -> Utf8PathBuf {
    tree.state.join("leftovers.json")
}

/// This file lists the build folder as running tests found it. It outlives only a killed run.
fn listing_file(tree: &ProjectTree) -> Utf8PathBuf {
    tree.state.join("before-tests.json")
}

fn list(tree: &ProjectTree) -> Listing {
    let build = &tree.folders.build;
    Listing::of(&[build], &|path| listing::is_tools_own(path, build))
}

fn read(tree: &ProjectTree) -> Difference {
    read_since(tree, files::read_json(&listing_file(tree)))
}

fn read_since(tree: &ProjectTree, before: Option<Listing>) -> Difference {
    let mut leftovers: Difference = files::read_json(&leftovers_file(tree)).unwrap_or_default();
    if let Some(before) = before {
        let difference = list(tree).since(&before);
        leftovers.made.extend(difference.made);
        leftovers.altered.extend(difference.altered);
    }
    leftovers
}

fn write(tree: &ProjectTree, leftovers: &Difference) -> io::Result<()> {
    if leftovers.made.is_empty() && leftovers.altered.is_empty() {
        files::remove(&leftovers_file(tree))?;
    } else {
        files::write_json(&leftovers_file(tree), leftovers)?;
    }
    files::remove(&listing_file(tree))
}

/// Runs tests or their steps, and writes down what they leave.
pub fn note<T>(tree: &ProjectTree, work: impl FnOnce() -> TaskResult<T>) -> TaskResult<T> {
    let before = list(tree);
    files::write_json(&listing_file(tree), &before)?;
    let result = work();
    write(tree, &read_since(tree, Some(before)))?;
    result
}

/// Removes what tests made, and returns the files that they changed or removed. Those stay on
/// record, since only a build can mend them.
pub fn remove(tree: &ProjectTree) -> io::Result<BTreeSet<Utf8PathBuf>> {
    let mut leftovers = read(tree);
    files::remove_listed(&std::mem::take(&mut leftovers.made))?;
    write(tree, &leftovers)?;
    Ok(leftovers.altered)
}

/// Removes what the running tests have made so far, so that they can start over.
pub fn start_over(tree: &ProjectTree) -> io::Result<()> {
    match files::read_json(&listing_file(tree)) {
        Some(before) => files::remove_listed(&list(tree).since(&before).made),
        None => Ok(()),
    }
}

/// Returns what `remove` would, and leaves the folder alone.
pub fn altered(tree: &ProjectTree) -> BTreeSet<Utf8PathBuf> {
    read(tree).altered
}

pub fn made(tree: &ProjectTree) -> BTreeSet<Utf8PathBuf> {
    read(tree).made
}

/// Call this once the caller has seen to all that was altered.
pub fn forget(tree: &ProjectTree) -> io::Result<()> {
    write(tree, &Difference::default())
}

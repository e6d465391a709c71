//! Running a project's steps, and undoing those that follow the install when they are edited.
//!
//! Nothing is built from what such a step makes, so removing that is as good as a clean build.
//! What it made is found by comparing listings from before and after it.

use crate::{
    files::{self, Stamp},
    plan::{Action, Folders},
    run::{context::TaskResult, job::Job, project_state::ProjectState},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;
use walkdir::WalkDir;

pub fn run(job: &mut Job, action: &Action, state: &mut ProjectState) -> TaskResult {
    if !action.follows_install() {
        return job.perform(action);
    }
    let folders = job.bindings.own.clone();
    let before = listing(&folders);
    let result = job.perform(action);
    let after = listing(&folders);

    let record = &mut state.install;
    for (path, stamp) in &before {
        // The next install puts its own files right.
        let name = path.strip_prefix(&folders.prefix);
        let is_installed = name.is_ok_and(|name| record.installed.0.contains_key(name.as_str()));
        if after.get(path) != Some(stamp) && !is_installed && !record.made_by_steps.contains(path) {
            record.is_altered_by_steps = true;
        }
    }
    record.made_by_steps.extend(after.into_keys().filter(|path| !before.contains_key(path)));
    result
}

pub fn undo(prefix: &Utf8Path, state: &mut ProjectState) -> TaskResult {
    // Going backwards, a folder comes after what it holds.
    for path in std::mem::take(&mut state.install.made_by_steps).iter().rev() {
        if path.is_dir() && !path.is_symlink() {
            // Something else may have come to use the folder since, and it then stays.
            let _ = std::fs::remove_dir(path);
        } else if !state.configure.generated.contains(path) {
            files::remove(path)?;
        }
    }
    state.install.prefix_files.retain(|name| prefix.join(name).symlink_metadata().is_ok());
    Ok(())
}

/// Lists the build folder and the prefix, without the build tool's own files. A folder has no
/// stamp, as that changes with what it holds.
fn listing(folders: &Folders) -> BTreeMap<Utf8PathBuf, Option<Stamp>> {
    let is_bookkeeping = |name: &str| name == "CMakeFiles" || name.starts_with(".ninja_");
    let mut listing = BTreeMap::new();
    for top in [&folders.build, &folders.prefix] {
        let entries = WalkDir::new(top).min_depth(1).into_iter();
        let entries =
            entries.filter_entry(|entry| !is_bookkeeping(&entry.file_name().to_string_lossy()));
        for entry in entries.flatten() {
            let Ok(metadata) = entry.path().symlink_metadata() else { continue };
            let Ok(path) = Utf8PathBuf::from_path_buf(entry.into_path()) else { continue };
            listing.insert(path, (!metadata.is_dir()).then(|| Stamp::of(&metadata)));
        }
    }
    listing
}

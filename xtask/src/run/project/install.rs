//! Installing a project so that its prefix holds what a fresh install would, and unchanged files
//! keep their mtime.
//!
//! `cmake --install` compares mtimes to the second and never removes a file, so it installs into an
//! empty folder, and the prefix is then brought into line by content.

use crate::{
    files::{self, FileHashes, Inventory, Item, on_disk},
    model::Method,
    observe::ObservedInputs,
    plan::{Action, ProjectTree},
    run::{
        context::TaskResult,
        job::{Job, Watch},
        project_state::{InstallRecord, ProjectState},
        scope, staging,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use std::{collections::BTreeSet, io, os::unix::fs::PermissionsExt};

pub fn install(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &mut ProjectState,
) -> TaskResult {
    let prefix = &tree.folders.prefix;
    let record = &mut state.install;
    let mut hashes = FileHashes::open(tree.state.join("install-hashes.json"));
    let has_same_sources =
        record.read.as_ref().is_some_and(|read| scope::still_holds(job, read, &mut hashes));
    if has_same_sources && record.installed.damage(prefix, &mut hashes).is_none() {
        record.is_behind = false;
        return Ok(());
    }
    record.read = None;

    let stage = tree.state.join("stage");
    let staged_prefix = staging::prefix_in(&stage, prefix);
    let watch = loop {
        files::remove(&stage)?;
        fs::create_dir_all(&staged_prefix)?;
        fs::create_dir_all(prefix)?;
        let (result, watch) = job.watch(|job| {
            if state.rules.install_sources.is_some() {
                return staging::install_into(job, action, &stage);
            }
            stage_through_prefix(job, action, tree, &record.installed, &staged_prefix)
        });
        if !job.stops_observing_after(&watch) {
            break result.map(|()| watch)?;
        }
    };

    files::make_folders_writable(&stage);
    let staged = Inventory::of(&staged_prefix, &mut FileHashes::default(), job.run.cancel)?;
    remove_uninstalled(prefix, &record.installed, &staged);
    move_changed(&staged, &staged_prefix, prefix, &mut hashes)?;
    files::remove(&staged_prefix)?;
    staging::discard(job, &stage)?;
    record.installed = staged;
    record.is_behind = false;
    record.read = fingerprint(job, &watch, state.rules.install_sources.as_deref(), &mut hashes);
    Ok(())
}

/// Returns nothing if the install may have read any file, or if its scripts wrote elsewhere.
fn fingerprint(
    job: &Job,
    watch: &Watch,
    sources: Option<&[Utf8PathBuf]>,
    hashes: &mut FileHashes,
) -> Option<ObservedInputs> {
    let mut scope = scope::with_own_folders(job);
    scope.excluded.push(job.bindings.own.prefix.clone());
    let mut accesses = watch.accesses();
    if accesses.method != Method::Observed {
        for source in sources? {
            accesses.add_tree(source);
        }
    }
    let is_elsewhere = |path: &Utf8PathBuf| {
        scope.watches(path) && !path.ends_with("install_manifest.txt") && path.is_file()
    };
    if accesses.written.keys().any(is_elsewhere) {
        return None;
    }
    Some(scope::fingerprint(job, &accesses, &scope, watch.started, hashes))
}

fn remove_uninstalled(prefix: &Utf8Path, old: &Inventory, new: &Inventory) {
    for name in old.0.keys().rev() {
        let path = prefix.join(name);
        if !new.0.contains_key(name) && std::fs::remove_file(on_disk(&path)).is_err() {
            // A folder stays if it also holds what the build or a step put there.
            let _ = std::fs::remove_dir(on_disk(&path));
        }
    }
}

fn move_changed(
    staged: &Inventory,
    from: &Utf8Path,
    prefix: &Utf8Path,
    hashes: &mut FileHashes,
) -> io::Result<()> {
    for (name, item) in &staged.0 {
        let target = prefix.join(name);
        if Item::at(&target, hashes).is_ok_and(|present| present == *item) {
            copy_permissions(&from.join(name), &target)?;
            continue;
        }
        files::remove(&target)?;
        match item {
            Item::Folder => {
                fs::create_dir(on_disk(&target))?;
                copy_permissions(&from.join(name), &target)?;
            }
            Item::Link(_) => fs::rename(on_disk(&from.join(name)), on_disk(&target))?,
            Item::File { .. } => {
                fs::rename(on_disk(&from.join(name)), on_disk(&target))?;
                // It has its source's mtime, which may be older than the objects that were compiled
                // from the last copy.
                files::touch(&target)?;
            }
        }
    }
    Ok(())
}

/// An inventory tells only whether a file is executable.
fn copy_permissions(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    let wanted = fs::symlink_metadata(on_disk(from))?;
    let to = &on_disk(to);
    let mode = wanted.permissions().mode();
    if !wanted.is_symlink() && fs::metadata(to)?.permissions().mode() != mode {
        fs::set_permissions(to, PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}

/// Install scripts often work on the real prefix whatever DESTDIR says. So the old files step
/// aside, the install runs in place, and what it made is then moved to the stage.
fn stage_through_prefix(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    installed: &Inventory,
    staged: &Utf8Path,
) -> TaskResult {
    let prefix = &tree.folders.prefix;
    let aside = staged.with_file_name(".aside");
    let (old, others): (BTreeSet<_>, BTreeSet<_>) =
        list(prefix).into_iter().partition(|name| installed.0.contains_key(name.as_str()));
    move_files(&old, prefix, &aside)?;
    let result = staging::install_in_place(job, action, &tree.state.join("strays"));
    files::make_folders_writable(prefix);
    move_files(list(prefix).difference(&others), prefix, staged)?;
    move_files(&old, &aside, prefix)?;
    files::remove(&aside)?;
    result
}

fn move_files<'a>(
    names: impl IntoIterator<Item = &'a Utf8PathBuf>,
    from: &Utf8Path,
    to: &Utf8Path,
) -> io::Result<()> {
    for name in names {
        fs::create_dir_all(to.join(name).with_file_name(""))?;
        fs::rename(from.join(name), to.join(name))?;
    }
    Ok(())
}

/// Returns the files and links in the prefix, by relative path.
pub fn list(prefix: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    let files = files::walk(prefix, |_| true);
    files.filter_map(|file| Some(file.strip_prefix(prefix).ok()?.to_owned())).collect()
}

/// Removes what was put into the prefix between runs.
pub fn remove_strays(prefix: &Utf8Path, record: &InstallRecord) -> TaskResult {
    for stray in list(prefix).difference(&record.prefix_files) {
        files::remove(&prefix.join(stray))?;
    }
    Ok(())
}

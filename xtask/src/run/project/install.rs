//! Installing a project so that its prefix holds what a fresh install would, and unchanged files
//! keep their mtime.
//!
//! `cmake --install` compares mtimes to the second and never removes a file, so it installs into an
//! empty folder, and the prefix is then brought into line by content.

use super::{Project, State};
use crate::{
    files::{self, FileHashes, Inventory, Item, Stamp},
    model::{Digest, Error, Event},
    plan::Action,
    run::{TaskResult, job::Job},
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use std::collections::BTreeSet;

pub fn install(project: &mut Project, job: &mut Job, action: &Action) -> TaskResult {
    let (prefix, state) = (&project.tree.folders.prefix, &mut project.state);
    let stamp = state.install_sources.as_deref().and_then(stamp_of);
    if stamp.is_some()
        && stamp == state.install_stamp
        && state.installed.damage(prefix, &mut project.hashes).is_none()
    {
        return Ok(());
    }
    state.install_stamp = None;
    let stage = project.tree.state.join("stage");
    let staged_prefix = stage.join(prefix.strip_prefix("/").unwrap_or(prefix));
    files::remove(&stage)?;
    fs::create_dir_all(&staged_prefix)?;
    fs::create_dir_all(prefix)?;
    if state.installs_in_place {
        stage_through_prefix(job, action, state, prefix, &staged_prefix)?;
    } else {
        job.perform_with(action, &|command| command.env("DESTDIR", &stage))?;
    }

    let staged = Inventory::of(&staged_prefix, &mut FileHashes::default(), job.shared.run.cancel)?;
    for name in state.installed.0.keys().rev().filter(|name| !staged.0.contains_key(*name)) {
        // A folder may also hold what the build or a step put there.
        let _ = std::fs::remove_file(prefix.join(name))
            .or_else(|_| std::fs::remove_dir(prefix.join(name)));
    }
    for (name, item) in &staged.0 {
        let target = prefix.join(name);
        if Item::at(&target, &mut project.hashes).is_ok_and(|present| present == *item) {
            continue;
        }
        files::remove(&target)?;
        if *item == Item::Folder {
            fs::create_dir(&target)?;
            continue;
        }
        fs::rename(staged_prefix.join(name), &target)?;
        if let Item::File { .. } = item {
            // It has its source's mtime, which may be older than the objects that were compiled
            // from the last copy.
            files::touch(&target)?;
        }
    }
    files::remove(&staged_prefix)?;
    if let Some(stray) = files::walk(&stage, |_| true).next() {
        let warning = Error::input(format!(
            "{} installs /{} outside its prefix, which was left out",
            job.label(),
            stray.strip_prefix(&stage).unwrap_or(&stray)
        ));
        job.tell(Event::Warning(warning.help("give install() a relative DESTINATION")));
    }
    (state.installed, state.install_stamp) = (staged, stamp);
    Ok(files::remove(&stage)?)
}

/// For install scripts, which often work on the real prefix whatever DESTDIR says. The old files
/// step aside meanwhile.
fn stage_through_prefix(
    job: &mut Job,
    action: &Action,
    state: &State,
    prefix: &Utf8Path,
    staged: &Utf8Path,
) -> TaskResult {
    let shift = |names: &BTreeSet<Utf8PathBuf>, from: &Utf8Path, to: &Utf8Path| {
        names.iter().try_for_each(|name| {
            fs::create_dir_all(to.join(name).with_file_name(""))
                .and_then(|()| fs::rename(from.join(name), to.join(name)))
        })
    };
    let aside = staged.with_file_name(".aside");
    let (old, others): (BTreeSet<_>, BTreeSet<_>) =
        list(prefix).into_iter().partition(|name| state.installed.0.contains_key(name.as_str()));
    shift(&old, prefix, &aside)?;
    let result = job.perform(action);
    shift(&(&list(prefix) - &others), prefix, staged)?;
    shift(&old, &aside, prefix)?;
    files::remove(&aside)?;
    result.map(drop)
}

/// `None` while a file is too fresh for its stamp to vouch for it.
fn stamp_of(sources: &[Utf8PathBuf]) -> Option<Digest> {
    let mut stamps = Vec::new();
    for path in sources
        .iter()
        .flat_map(|source| std::iter::once(source.clone()).chain(files::walk(source, |_| true)))
    {
        let stamp = Stamp::of_path(&path);
        stamps.push(stamp.is_none_or(Stamp::is_settled).then(|| format!("{path} {stamp:?}"))?);
    }
    Some(Digest::of_parts(stamps))
}

pub fn list(prefix: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    files::walk(prefix, |_| true)
        .filter_map(|file| file.strip_prefix(prefix).ok().map(Utf8Path::to_owned))
        .collect()
}

/// Removes what was put into the prefix between runs.
pub fn remove_strays(prefix: &Utf8Path, state: &State) -> TaskResult {
    Ok(list(prefix)
        .difference(&state.prefix_files)
        .try_for_each(|stray| files::remove(&prefix.join(stray)))?)
}

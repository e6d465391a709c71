//! Variants' build folders: marking them as this tool's, taking turns in them, and removing them.

use crate::{
    files::{self, Lock},
    model::{Cancel, Error, Events, Phase, Result},
    plan::ProjectTree,
    run::{ExportedProject, Run},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

fn mark_of(folder: &Utf8Path) -> Utf8PathBuf {
    folder.join(ProjectTree::STATE_FOLDER).join("made-by-xtask")
}

pub fn is_ours(folder: &Utf8Path) -> bool {
    !folder.is_symlink() && mark_of(folder).is_file()
}

impl<'a> Run<'a> {
    fn variant_folders(self) -> BTreeSet<&'a Utf8PathBuf> {
        let has_project =
            |units: &[usize]| units.iter().any(|unit| self.plan.units[*unit].tree.is_some());
        let variants =
            self.plan.variants.iter().filter(|variant| {
                self.options.until != Phase::Fetch && has_project(&variant.units)
            });
        variants.map(|variant| &variant.folder).collect()
    }

    /// Whoever makes such a folder in our place must make these files too, or we would refuse to
    /// use it.
    pub fn marks_of_new_folders(self) -> Vec<Utf8PathBuf> {
        self.variant_folders()
            .into_iter()
            .filter(|folder| !folder.exists())
            .map(|folder| mark_of(folder))
            .collect()
    }
}

/// Beside the folder, so that `clean` can hold it while the folder goes.
fn take_turn(folder: &Utf8Path, events: Events, cancel: &Cancel) -> Result<Lock> {
    let name = folder.file_name().unwrap_or_default();
    if let Some(file) = folder.parent().filter(|build_root| build_root.is_file()) {
        return Err(Error::input(format!("{file} is a file, so builds can't go there"))
            .help("point XTASK_BUILD_DIR at a folder"));
    }
    let locks = folder.with_file_name(ProjectTree::STATE_FOLDER);
    files::mark_as_generated(&locks)?;
    Lock::wait(&locks.join(format!("{name}.lock")), &format!("using {folder}"), events, cancel)
}

/// Taken in one order, so that two runs can't each wait for the other.
pub fn claim_variant_folders(run: Run) -> Result<Vec<Lock>> {
    // An exported preset makes its folder again after `clean`.
    let is_foreign = |child: &Utf8PathBuf| {
        !child.ends_with(ProjectTree::STATE_FOLDER)
            && child.extension() != Some(ExportedProject::EXTENSION)
    };
    let claim = |folder: &Utf8PathBuf| {
        let turn = take_turn(folder, run.events, run.cancel)?;
        if !is_ours(folder) {
            if files::children(folder).iter().any(is_foreign) || folder.is_file() {
                return Err(Error::input(format!(
                    "{folder} already holds files that xtask didn't make"
                ))
                .help("move them away, or point XTASK_BUILD_DIR at another folder"));
            }
            files::write_atomically(&mark_of(folder), "")?;
        }
        files::mark_as_generated(folder)?;
        Ok(turn)
    };
    run.variant_folders().into_iter().map(claim).collect()
}

/// Removes the named variants' folders, or with no names all of them. Returns each with its size.
pub fn clean(
    build_root: &Utf8Path,
    names: &[String],
    events: Events,
    cancel: &Cancel,
) -> Result<Vec<(Utf8PathBuf, u64)>> {
    let is_named =
        |folder: &Utf8PathBuf| names.is_empty() || names.iter().any(|name| folder.ends_with(name));
    let mut removed = Vec::new();
    for folder in
        files::children(build_root).into_iter().filter(|folder| is_ours(folder) && is_named(folder))
    {
        let _turn = take_turn(&folder, events, cancel)?;
        let size = files::size_of(&folder);
        // The mark goes last, so that an interrupted clean can be finished.
        let state = folder.join(ProjectTree::STATE_FOLDER);
        files::children(&folder)
            .iter()
            .filter(|child| **child != state)
            .try_for_each(|child| files::remove(child))?;
        files::remove(&folder)?;
        removed.push((folder, size));
    }
    let link = build_root.join(files::COMPILE_COMMANDS);
    if link.is_symlink() && !link.exists() {
        files::remove(&link)?;
    }
    Ok(removed)
}

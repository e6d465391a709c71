//! `build/compile_commands.json`, where clangd looks by itself: a link to that of the last run's
//! first variant.

use super::folders::is_ours;
use crate::{
    files::{self, COMPILE_COMMANDS},
    model::Phase,
    plan::ProjectTree,
    run::Run,
};
use camino::Utf8PathBuf;
use std::io;

pub fn link_compile_commands(run: Run) -> io::Result<()> {
    let Some(variant) = run.plan.variants.first().filter(|_| run.options.until != Phase::Fetch)
    else {
        return Ok(());
    };
    let (Some(build_root), true) = (variant.folder.parent(), is_ours(&variant.folder)) else {
        return Ok(());
    };
    // By the folders, since `--only` may have left projects out of this run.
    let projects = files::children(&variant.folder.join(ProjectTree::STATE_FOLDER));
    let databases = projects
        .iter()
        .filter_map(|state| Some(variant.folder.join(state.file_name()?).join(COMPILE_COMMANDS)));
    let target = match &databases.filter(|file| file.is_file()).collect::<Vec<_>>()[..] {
        [] => return Ok(()),
        [only] => only.clone(),
        several => merge(several, variant.folder.join(COMPILE_COMMANDS))?,
    };
    let (link, target) =
        (build_root.join(COMPILE_COMMANDS), target.strip_prefix(build_root).unwrap_or(&target));
    // A plain file there belongs to the user's own CMake build.
    if link.read_link_utf8().is_ok_and(|present| present == target)
        || (link.exists() && !link.is_symlink())
    {
        return Ok(());
    }
    files::remove(&link)?;
    let holds_only_ours = files::children(build_root)
        .iter()
        .all(|child| is_ours(child) || child.ends_with(ProjectTree::STATE_FOLDER));
    if holds_only_ours && build_root.starts_with(run.root) {
        files::mark_as_generated(build_root)?;
    }
    std::os::unix::fs::symlink(target, link)
}

fn merge(databases: &[Utf8PathBuf], merged: Utf8PathBuf) -> io::Result<Utf8PathBuf> {
    if databases.iter().any(|file| files::modified(file) >= files::modified(&merged)) {
        let commands =
            databases.iter().filter_map(|file| files::read_json::<Vec<serde_json::Value>>(file));
        files::write_json(&merged, &commands.flatten().collect::<Vec<_>>())?;
    }
    Ok(merged)
}

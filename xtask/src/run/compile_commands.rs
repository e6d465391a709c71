//! `build/compile_commands.json`, where clangd looks by itself. It is a link to the database of the
//! last run's first variant.

use super::{context::Run, variant_folders::is_ours};
use crate::{
    files::{self, COMPILE_COMMANDS},
    plan::ProjectTree,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::io;

pub fn link(run: Run) -> io::Result<()> {
    let Some(variant) = run.plan.variants.first() else { return Ok(()) };
    let Some(build_root) = variant.folder.parent() else { return Ok(()) };
    if !is_ours(&variant.folder) {
        return Ok(());
    }
    let Some(database) = database_of(&variant.folder)? else { return Ok(()) };
    let target = database.strip_prefix(build_root).unwrap_or(&database);

    let link = build_root.join(COMPILE_COMMANDS);
    let is_right_already = link.read_link_utf8().is_ok_and(|present| present == target);
    // A plain file there belongs to the user's own CMake build.
    let is_users = link.exists() && !link.is_symlink();
    if is_right_already || is_users {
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

/// Returns the database of the variant's one project, or one that merges those of several.
fn database_of(variant_folder: &Utf8Path) -> io::Result<Option<Utf8PathBuf>> {
    // The projects are found by their folders, since `--only` may have left some out of this run.
    let mut databases = Vec::new();
    for state in files::children(&variant_folder.join(ProjectTree::STATE_FOLDER)) {
        let project = state.file_name().unwrap_or_default();
        let database = variant_folder.join(project).join(COMPILE_COMMANDS);
        if database.is_file() {
            databases.push(database);
        }
    }
    if databases.len() < 2 {
        return Ok(databases.pop());
    }

    let merged = variant_folder.join(COMPILE_COMMANDS);
    if databases.iter().any(|database| files::modified(database) >= files::modified(&merged)) {
        let mut commands: Vec<serde_json::Value> = Vec::new();
        for database in &databases {
            commands.extend(files::read_json::<Vec<_>>(database).unwrap_or_default());
        }
        files::write_json(&merged, &commands)?;
    }
    Ok(Some(merged))
}

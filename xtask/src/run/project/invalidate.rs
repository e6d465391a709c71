//! Removing what is stale, which the build tool would take for up to date.

use super::steps;
use crate::{
    driver::{cmake, depfiles},
    files::{self, FileHashes},
    model::Event,
    plan::ProjectTree,
    run::{
        context::TaskResult,
        freshness::{Remedy, Staleness},
        job::Job,
        project_state::{BuildRules, ProjectState},
    },
};
use camino::{Utf8Path, Utf8PathBuf};

/// Says why the work is redone, and leaves `state` describing what is left.
pub fn remove_stale_work(
    job: &Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    staleness: &Staleness,
    hashes: &mut FileHashes,
) -> TaskResult {
    let folders = &tree.folders;
    // Compiling an edited file again is the daily case, and needs no explaining.
    let verb = match staleness.remedy {
        Remedy::Recompile => None,
        Remedy::Reinstall => Some("Reinstalling"),
        Remedy::Reconfigure => Some("Reconfiguring"),
        Remedy::Wipe => Some("Rebuilding"),
    };
    if let Some(verb) = verb
        && folders.build.exists()
    {
        let reason = staleness.reason.to_string();
        job.run.tell(Event::Stale { unit: job.id, verb: verb.into(), reason });
    }

    if staleness.remedy == Remedy::Wipe {
        files::remove(&folders.build)?;
        files::remove(&folders.prefix)?;
        files::remove(&tree.source_copy())?;
        *state = ProjectState::default();
        return Ok(());
    }
    if staleness.remedy == Remedy::Reconfigure {
        state.configure.is_complete = false;
    }
    state.build.is_complete = false;
    if staleness.must_relink {
        remove_artifacts(&state.rules)?;
    }
    if staleness.must_undo_steps {
        steps::undo(&folders.prefix, state)?;
    }
    remove_what_was_made_from(&staleness.changed_sources, &folders.build, state)?;
    state.build.sources.refresh(job.run.root, hashes);
    Ok(())
}

pub fn remove_artifacts(rules: &BuildRules) -> TaskResult {
    for artifact in &rules.artifacts {
        if !artifact.is_dir() {
            files::remove(artifact)?;
        }
    }
    Ok(())
}

/// The build tool goes by mtime, which a restored or unpacked file may have kept. With its outputs
/// gone, a command runs whatever the times are.
pub fn remove_what_was_made_from(
    changed: &[Utf8PathBuf],
    build: &Utf8Path,
    state: &mut ProjectState,
) -> TaskResult {
    if changed.is_empty() {
        return Ok(());
    }
    let objects_by_source = depfiles::in_build_folder(build);
    let mut outputs: Vec<&Utf8PathBuf> = Vec::new();
    for file in changed {
        outputs.extend(objects_by_source.get(file).into_iter().flatten());
        outputs.extend(state.rules.custom_readers.get(file).into_iter().flatten());
    }
    for output in &outputs {
        if output.starts_with(build) {
            files::remove(output)?;
        }
    }

    // An ExternalProject builds only while it has no stamp that says it did.
    if outputs.iter().any(|output| is_in_nested_build(output, build)) {
        state.build.has_stale_nested_build = true;
        for stamp in files::walk(build, |_| true).filter(|file| is_build_stamp(file)) {
            files::remove(&stamp)?;
        }
    }
    Ok(())
}

fn is_in_nested_build(file: &Utf8Path, build: &Utf8Path) -> bool {
    let mut folders = file.ancestors().take_while(|folder| *folder != build);
    folders.any(|folder| folder.join(cmake::CACHE_FILE).exists())
}

fn is_build_stamp(file: &Utf8Path) -> bool {
    let path = file.as_str();
    path.ends_with("-build") && path.contains("-stamp/") && !path.contains("-subbuild/")
}

//! Projects that write into their source tree, where one variant's files can replace another's.

use crate::{
    model::Error,
    run::{
        context::TaskResult, job::Job, project_state::ProjectState, scope, task_context::FirstWrite,
    },
};
use std::sync::PoisonError;

/// Variants of one run may share a file only if they write the same into it.
pub fn claim(job: &Job, state: &ProjectState) -> TaskResult {
    let mut writes = Vec::new();
    for (name, digest) in &state.configure.written_outside.files {
        writes.push((job.run.root.join(name), digest.clone()));
    }
    let scope = scope::without_own_folders(job);
    for artifact in state.rules.artifacts.iter().filter(|artifact| scope.watches(artifact)) {
        writes.push((artifact.clone(), None));
    }

    let mut claims = job.context.source_tree_writes.lock().unwrap_or_else(PoisonError::into_inner);
    for (file, digest) in writes {
        let ours = FirstWrite { unit: job.id, digest: digest.clone() };
        let first = claims.entry(file.clone()).or_insert(ours);
        let is_same_contents = digest.is_some() && first.digest == digest;
        if first.unit == job.id || is_same_contents {
            continue;
        }
        let label = job.label();
        let other = job.run.plan.label(&job.run.plan.units[first.unit]);
        let error = Error::failed(format!(
            "{label} and {other} both write {file}, outside their build directories"
        ));
        let help = "run these variants one after the other, or make the project write under \
                    CMAKE_BINARY_DIR";
        return Err(error.help(help).into());
    }
    Ok(())
}

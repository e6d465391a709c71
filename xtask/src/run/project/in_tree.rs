//! Projects that write into their source tree, where one variant's files can replace another's.

use super::State;
use crate::{
    files::FileHashes,
    model::Error,
    run::{TaskResult, job::Job, observed},
};
use camino::Utf8PathBuf;
use std::sync::PoisonError;

fn artifacts<'a>(job: &'a Job, state: &'a State) -> impl Iterator<Item = &'a Utf8PathBuf> {
    state.artifacts.iter().filter(|artifact| observed::is_foreign(job, artifact))
}

/// Variants of one run may share a file only if they write the same into it.
pub fn claim(job: &Job, state: &State) -> TaskResult {
    let root = job.shared.run.root;
    let written =
        state.written.files.iter().map(|(name, digest)| (root.join(name), digest.clone()));
    let mut claims = job.shared.in_tree.lock().unwrap_or_else(PoisonError::into_inner);
    for (file, digest) in
        written.chain(artifacts(job, state).map(|artifact| (artifact.clone(), None)))
    {
        let (first, theirs) = claims.entry(file.clone()).or_insert((job.id, digest.clone()));
        if *first != job.id && (digest.is_none() || *theirs != digest) {
            let other = job.shared.run.plan.label(&job.shared.run.plan.units[*first]);
            let error = Error::failed(format!(
                "{} and {other} both write {file}, outside their build folders",
                job.label()
            ));
            return Err(error
                .help("run these variants one after the other, or make the project write under CMAKE_BINARY_DIR")
                .into());
        }
    }
    Ok(())
}

pub fn record_artifacts(job: &Job, state: &mut State, hashes: &mut FileHashes) {
    let built: Vec<_> = artifacts(job, state).cloned().collect();
    state.outside_artifacts.replace_files(built, job.shared.run.root, None, hashes);
}

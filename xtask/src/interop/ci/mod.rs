//! Generated CI.
//!
//! `describe` turns the manifest into a `pipeline`, which holds every decision: which jobs there
//! are, their order, and their steps, whose shell code comes from `scripts`. `github` and `gitlab`
//! only spell a pipeline in their own YAML. Nothing is asked of the compilers, so that `--check`
//! agrees on every machine.

mod artifacts;
mod describe;
mod file;
mod github;
mod gitlab;
mod installation;
mod jobs;
mod names;
mod order;
mod packages;
mod pipeline;
mod runner;
mod scripts;
mod system;
mod variant_jobs;
mod workflow;
mod yaml;

pub use system::CiSystem;

use crate::{
    config::Manifest,
    model::{Error, Result},
};
use file::CiFile;
use workflow::{Checkout, Choice};

/// Returns the files for the variants and matrices that a command line names.
pub fn ci_files(
    system: CiSystem,
    manifest: &Manifest,
    presets: &[String],
    matrices: &[String],
    warnings: &mut Vec<Error>,
) -> Result<Vec<CiFile>> {
    let checkout = Checkout::of(manifest);
    let whole = Choice { presets: presets.into(), matrices: matrices.into() };
    let mut files = Vec::new();
    match system {
        CiSystem::GitHub => {
            for choice in whole.by_workflow(manifest) {
                let command = choice.command(system, &checkout);
                let pipeline = describe::pipeline(system, manifest, &choice, &command, warnings)?;
                let path = checkout.top.join(format!(".github/workflows/{}.yml", choice.stem()));
                files.push(CiFile::new(path, command, &github::document(&pipeline)?));
            }
        }
        CiSystem::GitLab => {
            // A project there has one file, which holds every workflow.
            let command = whole.command(system, &checkout);
            let mut pipelines = Vec::new();
            for choice in whole.by_workflow(manifest) {
                pipelines.push(describe::pipeline(system, manifest, &choice, &command, warnings)?);
            }
            let document = gitlab::document(&pipelines, warnings)?;
            files.push(CiFile::new(gitlab::path(checkout.top, warnings), command, &document));
        }
    }
    Ok(files)
}

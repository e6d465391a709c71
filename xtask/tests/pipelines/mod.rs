//! The manifests in examples/pipelines, against the workflows that they replace.
//!
//! Each expected value is taken from the project's own workflow.

mod adaptivecpp;
mod kokkos_comm;
mod kokkos_kernels;
mod scalellm;
mod unified_runtime;

use crate::support::{REPOSITORY, Sandbox};

/// A checkout with the manifest at its top, and so far an empty project.
pub fn checkout(name: &str) -> Sandbox {
    let sandbox = Sandbox::new().at("runner/work/repository");
    sandbox
        .manifest(&sandbox.read(format!("{REPOSITORY}/examples/pipelines/{name}.toml")))
        .bare(".", "");
    sandbox
}

fn sorted(line: &str) -> Vec<&str> {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    words.sort_by_key(|word| word.split('=').next());
    words
}

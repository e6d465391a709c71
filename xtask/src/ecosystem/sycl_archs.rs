//! The variant's GPU architectures, as both SYCL implementations spell them.

use super::{additions::Additions, context::Context};
use crate::model::Error;

/// Only the back ends `cuda` and `hip` have any.
pub fn of_backend(additions: &Additions, backend: &str) -> Vec<String> {
    match backend {
        "cuda" => additions.cuda_archs().iter().map(|arch| format!("sm_{}", arch.name())).collect(),
        "hip" => additions.hip_archs.clone(),
        _ => Vec::new(),
    }
}

pub fn missing(context: &Context, backend: &str) -> Error {
    let example = if backend == "cuda" { "cuda-80" } else { "hip-gfx90a" };
    let message = format!("the SYCL target `{backend}` needs a GPU architecture");
    let help = format!("add one to the variant, as in `+{example}`");
    context.problem("sycl.targets", message, help)
}

//! The options for building AdaptiveCpp itself.

use super::{llvm, targets::Targets};
use crate::{
    config::{Package, Sanitizer},
    ecosystem::{additions::Additions, context::Context},
    model::{Error, Result},
};

const PROFILE: &str = "ACPP_COMPILER_FEATURE_PROFILE";

/// Says whether this AdaptiveCpp has its plugin for clang, and so needs LLVM.
pub fn has_plugin(package: &Package) -> bool {
    match package.settings.options.get(PROFILE) {
        Some(option) => option.value.literal() != Some("none"),
        None => Targets::as_typed(&package.settings.sycl_targets).need_plugin(),
    }
}

pub fn configure(context: &Context, targets: &Targets, additions: &mut Additions) -> Result<()> {
    let settings = context.settings();
    let has_plugin = has_plugin(context.package);
    if has_plugin {
        leave_unsanitized(context, additions);
    }
    // With no `sycl` setting, the user's own options say how it is built.
    if settings.sycl_implementation.is_none() && targets.is_empty() {
        return Ok(());
    }

    // Left unset, each back end is on wherever its SDK happens to be found.
    let gpus = targets.gpu_backends(context, additions);
    additions.switch("WITH_CUDA_BACKEND", gpus.contains(&"cuda"));
    additions.switch("WITH_ROCM_BACKEND", gpus.contains(&"hip"));
    additions.switch("WITH_OPENCL_BACKEND", gpus.contains(&"ocl"));
    additions.switch("WITH_LEVEL_ZERO_BACKEND", false);
    additions.option(PROFILE, if has_plugin { "full" } else { "none" });
    if gpus.contains(&"cuda")
        && let Some(root) = additions.cuda_root()
    {
        additions.option("CUDA_TOOLKIT_ROOT_DIR", &root);
    }
    if gpus.contains(&"hip")
        && let Some(root) = rocm_root(context)
    {
        additions.option("ROCM_PATH", root);
    }

    if has_plugin && !settings.options.contains_key("LLVM_DIR") {
        let llvm = llvm::choose(context, context.package)?;
        additions.option("LLVM_DIR", &llvm.cmake_folder);
        additions.option("CLANG_EXECUTABLE_PATH", llvm.clang.argv[0].as_str());
        additions.inputs.set("compiler.acpp", llvm.clang.describe());
    }
    Ok(())
}

/// clang can't load a plugin that was built with a sanitizer.
fn leave_unsanitized(context: &Context, additions: &mut Additions) {
    additions.is_unsanitized = true;
    for sanitizer in [Sanitizer::Thread, Sanitizer::Memory] {
        if context.settings().sanitizers.contains(&sanitizer) {
            let message = format!(
                "AdaptiveCpp is built without the {sanitizer} sanitizer, which may give false \
                 reports"
            );
            let help = "only with `acpp-omp` alone can it be built with one";
            additions.warnings.push(Error::input(message).help(help));
        }
    }
}

/// By itself AdaptiveCpp looks only in /opt/rocm.
fn rocm_root(context: &Context) -> Option<String> {
    if let Some(root) = context.environment.get("ROCM_PATH") {
        return Some(root.into());
    }
    let hipcc = context.facts.program(context.environment, "hipcc")?;
    let real = context.facts.real_path(&hipcc).unwrap_or(hipcc);
    Some(real.ancestors().nth(2)?.to_string())
}

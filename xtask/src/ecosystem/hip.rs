//! HIP: the AMD architectures to compile for, and whether the GPU at hand is one of them.

use super::{
    additions::{Additions, Devices},
    context::Context,
    gpu, kokkos_archs,
    optional_inputs::OptionalInputs,
};
use crate::{
    config::FlagKind,
    model::{Compiler, Error, Language, Result},
};

pub const OPTIONAL: OptionalInputs = OptionalInputs {
    names: &["options.CMAKE_HIP_ARCHITECTURES", "options.GPU_TARGETS", "options.AMDGPU_TARGETS"],
    signs: &["HIP_ARCHITECTURES", "GPU_TARGETS"],
    language: Some("HIP"),
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let archs =
        architectures(context).inspect_err(|problem| additions.tests.refuse_for(problem))?;
    if archs.is_empty() {
        return Ok(());
    }
    for option in ["CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS"] {
        additions.option(option, archs.join(";"));
    }
    additions.hip_archs.clone_from(&archs);
    prepare_tests(context, &archs, additions);
    let compiler = if context.cxx_is_named("hipcc") {
        // Without these flags hipcc asks the GPU, or guesses.
        let flags = archs.iter().map(|arch| format!("--offload-arch={arch}"));
        additions.add_flags(FlagKind::Compile(Language::Cxx), flags);
        context.cxx()
    } else {
        context.compiler(Language::Hip)
    };
    match compiler {
        Some(compiler) => check_supported(context, compiler, &archs),
        None => Ok(()),
    }
}

fn check_supported(context: &Context, compiler: &Compiler, archs: &[String]) -> Result<()> {
    let program = compiler.argv[0].as_str();
    for arch in archs {
        let flag = format!("--offload-arch={arch}");
        let probe = [program, &flag, "-nogpulib", "-nogpuinc", "-E", "-x", "hip", "/dev/null"];
        if !context.succeeds(&probe) {
            let message = format!("{program} can't compile for the architecture {arch}");
            let help = "`rocminfo` names a GPU's architecture; a new GPU needs a new ROCm";
            return Err(context.problem("hip.archs", message, help));
        }
    }
    Ok(())
}

fn architectures(context: &Context) -> Result<Vec<String>> {
    let mut typed = context.settings().hip_archs.clone();
    if typed.is_empty() && kokkos_archs::lacks_gpu_arch(context, "hip") {
        typed.push("native".into());
    }
    let mut archs = Vec::new();
    for text in typed {
        if text == "native" {
            archs.extend(native_archs(context)?);
        } else if is_arch(&text) {
            archs.push(text);
        } else {
            let message = format!("`{text}` is not a HIP architecture");
            let help = "write one such as gfx906, gfx90a:xnack+ or native";
            return Err(context.problem("hip.archs", message, help));
        }
    }
    archs.sort();
    archs.dedup();
    Ok(archs)
}

fn native_archs(context: &Context) -> Result<Vec<String>> {
    let archs = gpu::archs(&gpu::amd(context.facts, context.environment));
    if archs.is_empty() {
        let message = "the HIP architecture is `native`, but there is no AMD GPU here";
        let help = "name the architecture of the GPU that will run it, as in `hip-gfx90a`";
        return Err(Error::input(message).help(help));
    }
    Ok(archs)
}

fn is_arch(text: &str) -> bool {
    let Some(id) = gpu::amd_processor(text).strip_prefix("gfx") else { return false };
    id.len() >= 3 && id.starts_with(|c: char| c.is_ascii_digit())
}

fn runs_on(arch: &str, gpu_arch: &str) -> bool {
    gpu::amd_processor(arch) == gpu::amd_processor(gpu_arch) || arch.contains("generic")
}

fn prepare_tests(context: &Context, archs: &[String], additions: &mut Additions) {
    let Some(environment) = context.test_environment else { return };
    let gpus = gpu::amd(context.facts, environment);
    let Some(first) = gpus.first() else {
        let caution = Error::input("there is no AMD GPU here, so tests that need one will fail");
        additions.tests.caution = Some(caution.help("`--until install` builds without testing"));
        return;
    };
    let mut ids = Vec::new();
    for gpu in &gpus {
        if archs.iter().any(|arch| runs_on(arch, &gpu.arch)) {
            ids.push(gpu.id.clone());
        }
    }
    if !ids.is_empty() {
        additions.tests.use_devices(Devices { variable: gpu::AMD_VISIBLE, ids }, gpus.len());
        return;
    }
    let message = format!(
        "code for {} can't run on this machine's GPU, which is {}",
        archs.join(", "),
        first.arch
    );
    let help = format!(
        "build with `hip-{}` or `hip-native`, or stop before the tests with `--until install`",
        first.arch
    );
    additions.tests.obstacle = Some(context.problem("hip.archs", message, help));
}

//! HIP: the AMD architectures to compile for, and whether the GPU at hand is one of them.

use super::{Additions, Context, Devices, gpu};
use crate::{
    config::FlagKind,
    model::{Error, Language, ProbeLifetime, Result},
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let archs = architectures(context)?;
    if archs.is_empty() {
        return Ok(());
    }
    for option in ["CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS"] {
        additions.option(option, archs.join(";"));
    }
    additions.hip_archs.clone_from(&archs);
    prepare_tests(context, &archs, additions);
    let hipcc = context.cxx().filter(|_| context.cxx_is_named("hipcc"));
    if hipcc.is_some() {
        // Without it hipcc asks the GPU, or guesses.
        additions.add_flags(
            FlagKind::Compile(Language::Cxx),
            archs.iter().map(|arch| format!("--offload-arch={arch}")),
        );
    }
    let Some(compiler) =
        hipcc.or(context.compilers.get(&Language::Hip).map(|compiler| &**compiler))
    else {
        return Ok(());
    };
    let takes = |arch: &&String| {
        let probe = [
            &compiler.argv[0],
            &format!("--offload-arch={arch}"),
            "-nogpulib",
            "-nogpuinc",
            "-E",
            "-x",
            "hip",
            "/dev/null",
        ];
        context.facts.output(context.environment, &probe, ProbeLifetime::WhileUnchanged).is_some()
    };
    match archs.iter().find(|arch| !takes(arch)) {
        Some(arch) => {
            let message = format!("{} can't compile for the architecture {arch}", compiler.argv[0]);
            Err(context.problem(
                "hip.archs",
                message,
                "`rocminfo` names a GPU's architecture; a new GPU needs a new ROCm",
            ))
        }
        None => Ok(()),
    }
}

fn architectures(context: &Context) -> Result<Vec<String>> {
    let mut typed = context.settings().hip_archs.clone();
    if typed.is_empty() && super::kokkos::lacks_gpu_arch(context, "hip") {
        typed.push("native".into());
    }
    let mut archs = Vec::new();
    for text in typed {
        if text == "native" {
            let found = gpu::archs(&gpu::amd(context.facts, context.environment));
            if found.is_empty() {
                return Err(Error::input(
                    "the HIP architecture is to be this machine's, but it shows no AMD GPU",
                )
                .help("name the architecture of the GPU that will run it, as in `hip-gfx90a`"));
            }
            archs.extend(found);
        } else if processor(&text)
            .strip_prefix("gfx")
            .is_some_and(|id| id.len() >= 3 && id.starts_with(|c: char| c.is_ascii_digit()))
        {
            archs.push(text);
        } else {
            return Err(context.problem(
                "hip.archs",
                format!("`{text}` is no HIP architecture"),
                "write one such as gfx906, gfx90a:xnack+ or native",
            ));
        }
    }
    archs.sort();
    archs.dedup();
    Ok(archs)
}

/// The architecture without features such as `:xnack+`.
pub fn processor(arch: &str) -> &str {
    arch.split(':').next().unwrap_or(arch)
}

fn prepare_tests(context: &Context, archs: &[String], additions: &mut Additions) {
    let Some(environment) = context.test_environment else { return };
    let gpus = gpu::amd(context.facts, environment);
    let usable = |gpu: &&gpu::Gpu| {
        archs.iter().any(|arch| processor(arch) == processor(&gpu.arch) || arch.contains("generic"))
    };
    let ids: Vec<String> = gpus.iter().filter(usable).map(|gpu| gpu.id.clone()).collect();
    match (gpus.first(), ids.is_empty()) {
        (None, _) => {
            let caution =
                Error::input("there is no AMD GPU here, so tests that need one will fail");
            additions.tests.caution =
                Some(caution.help("`--until install` builds without testing"));
        }
        (Some(gpu), true) => {
            let message = format!(
                "code for {} can't run on this machine's GPU, which is {}",
                archs.join(", "),
                gpu.arch
            );
            let help = format!(
                "build with `hip-{}` or `hip-native`, or stop before the tests with `--until install`",
                gpu.arch
            );
            additions.tests.obstacle = Some(context.problem("hip.archs", message, help));
        }
        (Some(_), false) => {
            additions.tests.devices = Some(Devices { variable: gpu::AMD_VISIBLE, ids })
        }
    }
}

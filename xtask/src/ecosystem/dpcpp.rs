//! SYCL through DPC++, and what any program needs that Intel's compilers have built.

use super::{
    additions::{Additions, TestCheck},
    context::Context,
    sycl_archs,
};
use crate::{
    config::{FlagKind, SyclImplementation},
    model::{CompilerFamily, Error, Language, Result, Role},
};
use camino::Utf8Path;
use std::collections::BTreeMap;

const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";
/// A target that starts with one of these is a GPU.
const GPU_TARGETS: [&str; 8] =
    ["cuda", "hip", "nvptx", "amdgcn", "nvidia_gpu", "amd_gpu", "intel_gpu", "spir64_gen"];

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let mut triples = Vec::new();
    for target in &context.settings().sycl_targets {
        let archs = sycl_archs::of_backend(additions, target);
        match target.as_str() {
            "omp" | "generic" => triples.push("spir64".to_owned()),
            "cuda" | "hip" if archs.is_empty() => return Err(sycl_archs::missing(context, target)),
            "cuda" => triples.extend(archs.iter().map(|arch| format!("nvidia_gpu_{arch}"))),
            "hip" => triples.extend(archs.iter().map(|arch| format!("amd_gpu_{arch}"))),
            _ => triples.push(target.clone()),
        }
    }
    if context.package.role == Role::Project {
        let mut flags = vec!["-fsycl".to_owned()];
        if !triples.is_empty() {
            flags.push(format!("-fsycl-targets={}", triples.join(",")));
        }
        additions.add_flags(FlagKind::Compile(Language::Cxx), flags);
    }
    let Some(compiler) = context.cxx() else { return Ok(()) };
    let program = compiler.argv[0].as_str();
    if !context.succeeds(&[program, "-fsycl", "-###", "-c", "-x", "c++", "/dev/null"]) {
        let message = format!("{program} is not DPC++: it doesn't take -fsycl");
        let help = "use the `dpcpp` preset with no other toolchain after it, \
                    or name DPC++'s clang++ in a toolchain";
        return Err(context.problem("toolchain", message, help));
    }
    Ok(())
}

/// Where there is no GPU, the run-time library takes the CPU without a word.
pub fn check_for_gpu(context: &Context, additions: &mut Additions) {
    let settings = context.settings();
    let kokkos = context.kokkos().filter(|it| it.settings.kokkos_backends.contains("sycl"));
    let is_dpcpp = settings.sycl_implementation == Some(SyclImplementation::Dpcpp);
    if !is_dpcpp && kokkos.is_none() {
        return;
    }
    if context.test_variable(SELECTOR).is_some_and(|devices| devices.contains(":cpu")) {
        return;
    }
    let is_gpu = |target: &String| GPU_TARGETS.iter().any(|start| target.starts_with(start));
    let is_for_gpu = settings.sycl_targets.iter().any(is_gpu)
        || settings.requires.gpu.is_some()
        || !additions.cuda_archs().is_empty()
        || !additions.hip_archs.is_empty();
    if !is_for_gpu && kokkos.is_none() {
        return;
    }
    let program = match context.cxx() {
        Some(compiler) => Utf8Path::new(&compiler.argv[0]).with_file_name("sycl-ls"),
        None => "sycl-ls".into(),
    };
    let help = format!(
        "`sycl-ls` shows what it finds. `--until install` builds without testing, and \
         `test.env.{SELECTOR} = \"*:cpu\"` tests on the CPU"
    );
    additions.tests.checks.push(TestCheck {
        claim: "that SYCL finds a GPU",
        argv: vec![(&program).into()],
        env: BTreeMap::new(),
        is_proved_by: |listing| listing.contains(":gpu"),
        failure: Error::input("SYCL finds no GPU here, and would run on the CPU").help(help),
        // With no architecture, Kokkos's SYCL back end is meant for any device.
        is_fatal: is_for_gpu,
    });
}

/// Programs that Intel's compilers build need its libraries, which lie on no default path.
pub fn find_intel_libraries(context: &Context, additions: &mut Additions) {
    let Some(compiler) = context.cxx().filter(|cxx| cxx.family == CompilerFamily::Intel) else {
        return;
    };
    let Some(prefix) = Utf8Path::new(&compiler.argv[0]).ancestors().nth(2) else { return };
    let libraries = prefix.join("lib");
    let search_path = match context.environment.get("LD_LIBRARY_PATH") {
        Some(inherited) => format!("{inherited}:{libraries}"),
        None => libraries.into_string(),
    };
    additions.variable("LD_LIBRARY_PATH", search_path);
    let drivers = prefix.join("etc/OpenCL/vendors");
    if context.environment.get("OCL_ICD_VENDORS").is_none()
        && context.facts.real_path(&drivers).is_some()
    {
        additions.variable("OCL_ICD_VENDORS", &drivers);
    }
}

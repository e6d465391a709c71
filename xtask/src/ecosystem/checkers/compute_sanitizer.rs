//! NVIDIA's Compute Sanitizer.

use super::description::Description;
use crate::{
    config::FlagKind,
    ecosystem::{additions::Additions, context::Context},
    model::{CompilerFamily, Language, Role, Template},
};

pub const DESCRIPTION: Description = Description {
    name: "compute-sanitizer",
    installation: "it is part of the CUDA toolkit; NVIDIA's package is cuda-sanitizer-X-Y",
    tools: &["memcheck", "racecheck", "initcheck", "synccheck"],
    prepare_build,
    options,
    is_finding,
    idle_phrase: Some("Target application terminated before first instrumented API call"),
    // It does so for a program that never calls CUDA.
    loses_exit_code: true,
};

fn prepare_build(context: &Context, additions: &mut Additions) {
    if context.package.role != Role::Project {
        return;
    }
    let is_clang =
        context.compiler(Language::Cuda).is_some_and(|it| it.family == CompilerFamily::Clang);
    let flag = if is_clang { "-g" } else { "-lineinfo" };
    additions.add_flags(FlagKind::Compile(Language::Cuda), [flag.into()]);
    // Kokkos has nvcc compile C++ sources.
    let is_wrapper = |compiler: &Template| compiler.to_string().ends_with("/nvcc_wrapper");
    if additions.compilers.get(&Language::Cxx).is_some_and(is_wrapper)
        || context.cxx_is_named("nvcc_wrapper")
    {
        additions.add_flags(FlagKind::Compile(Language::Cxx), ["-lineinfo".into()]);
    }
}

/// Some of a project's programs call CUDA late, or never.
fn options(_: &Context, _: &mut Additions, _: &str) -> Vec<String> {
    ["--require-cuda-init=no", "--launch-timeout=0", "--target-processes=all"]
        .map(String::from)
        .into()
}

/// It has many ways to say that it found a fault or couldn't look for one, and few for all else.
fn is_finding(line: &str) -> bool {
    const HARMLESS: [&str; 5] = [
        "COMPUTE-SANITIZER",
        "ERROR SUMMARY: 0 errors",
        "LEAK SUMMARY: 0 bytes",
        "RACECHECK SUMMARY: 0 hazards",
        "Target application returned an error",
    ];
    let text = line.trim_start_matches('=').trim();
    !text.is_empty() && !HARMLESS.iter().any(|start| text.starts_with(start))
}

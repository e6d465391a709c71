//! Which compiler really compiles SYCL code.
//!
//! `acpp` takes the place of CMake's compiler in every rule, and runs one of its own choice.

use super::{install::Install, targets::Targets};
use crate::{
    ecosystem::{additions::Additions, context::Context},
    model::{Compiler, Error, Language, Result, matches_any},
};

const CPU_COMPILER: &str = "ACPP_CPU_CXX";

/// `acpp` obeys these. A `*` stands for any ending.
#[rustfmt::skip]
const COMPILE_VARIABLES: [&str; 20] = [
    "TARGETS", "PLATFORM", "GPU_ARCH", "CLANG*", "NVCXX", "CPU_CXX", "CUDA_*", "ROCM_*", "OMP_*",
    "SEQUENTIAL_*", "CONFIG_FILE*", "USE_ACCELERATED_CPU", "DRYRUN*", "EXPLICIT_MULTIPASS",
    "EXPORT_ALL", "PCUDA*", "STDPAR", "STDPAR_PREFETCH_MODE", "STDPAR_SYSTEM_USM",
    "STDPAR_UNCONDITIONAL_OFFLOAD",
];

/// Says whether the variable changes what `acpp` makes. Those of the run-time library don't.
pub fn is_compile_variable(name: &str) -> bool {
    let starts = ["ACPP_", "HIPSYCL_", "OPENSYCL_"];
    let Some(rest) = starts.iter().find_map(|start| name.strip_prefix(start)) else { return false };
    matches_any(&COMPILE_VARIABLES, rest)
}

pub fn choose(
    context: &Context,
    install: &Install,
    targets: &Targets,
    additions: &mut Additions,
) -> Result<()> {
    additions.compiler_driver = install.driver.clone();
    let in_force = |name: &str, default: &Option<String>| {
        let given = context.option(name).or(context.environment.get(name));
        context.identify_cxx(given.or(default.as_deref())?)
    };
    let clang = in_force("ACPP_CLANG", &install.clang).filter(|_| install.has_plugin);
    if let Some(clang) = &clang {
        additions.inputs.set("compiler.acpp", clang.describe());
    }

    if targets.are_plain_cxx() || (targets.is_empty() && !install.has_plugin) {
        if !pass_on_toolchain(context, targets, clang.as_deref(), additions)
            && let Some(compiler) = in_force(CPU_COMPILER, &install.cpu_compiler)
        {
            additions.inputs.set("compiler.acpp-cpu", compiler.describe());
            additions.real_cxx = Some(compiler);
        }
    } else if targets.need_plugin()
        && let Some(clang) = clang
    {
        check_toolchain(context, &clang)?;
        additions.real_cxx = Some(clang);
    }
    Ok(())
}

/// Tells `acpp` of the compiler that was asked for, and returns false if none was.
fn pass_on_toolchain(
    context: &Context,
    targets: &Targets,
    clang: Option<&Compiler>,
    additions: &mut Additions,
) -> bool {
    let environment = context.environment;
    let is_asked_for = context.settings().toolchain.compilers.contains_key(&Language::Cxx)
        || (environment.get("CXX").is_some() && environment.get(CPU_COMPILER).is_none());
    let Some([program]) = context.cxx().map(|cxx| cxx.argv.as_slice()) else { return false };
    if !is_asked_for || context.settings().options.contains_key(CPU_COMPILER) {
        return false;
    }
    if targets.is_empty() {
        // AdaptiveCpp's CMake code passes the option on only if it is told of the target.
        additions.variable(CPU_COMPILER, program.as_str());
    } else {
        additions.option(CPU_COMPILER, program.as_str());
    }
    // Where there is a plugin, `omp` would use it, and with it that clang.
    if clang.is_some_and(|clang| !is_toolchains(context, clang)) {
        additions.switch("ACPP_USE_ACCELERATED_CPU", false);
    }
    true
}

fn is_toolchains(context: &Context, clang: &Compiler) -> bool {
    context.cxx().is_none_or(|cxx| {
        cxx.family == clang.family && cxx.version.0.first() == clang.version.0.first()
    })
}

/// Otherwise a matrix of compilers would test one of them several times.
fn check_toolchain(context: &Context, clang: &Compiler) -> Result<()> {
    let named = context.settings().toolchain.compilers.get(&Language::Cxx);
    let Some((name, origin)) = named.filter(|_| !is_toolchains(context, clang)) else {
        return Ok(());
    };
    let message = format!(
        "AdaptiveCpp would compile `{}` with {}, and not with the toolchain's {name}",
        context.package.name, clang.argv[0]
    );
    let help = "choose that clang or no toolchain; only `acpp-omp` works with any compiler";
    Err(Error::input(message).at(origin).help(help))
}

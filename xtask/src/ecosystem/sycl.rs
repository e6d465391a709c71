//! SYCL, through AdaptiveCpp or DPC++.

use super::{additions::Additions, context::Context};
use crate::{
    config::{FlagKind, Kind, Settings, SyclImplementation},
    model::{CompilerFamily, Error, Language, Result, Role},
};
use camino::Utf8Path;

const ADAPTIVECPP_BACKENDS: [&str; 4] = ["omp", "generic", "cuda", "hip"];

pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    let is_dpcpp = settings.sycl_implementation == Some(SyclImplementation::Dpcpp);
    if is_dpcpp && language == Language::Cxx { Some("icpx") } else { None }
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let settings = context.settings();
    if context.cxx().is_some_and(|compiler| compiler.family == CompilerFamily::Intel) {
        find_intel_libraries(context, additions);
    }
    match settings.sycl_implementation {
        Some(SyclImplementation::Dpcpp) => dpcpp(context, additions),
        Some(SyclImplementation::AdaptiveCpp) => adaptivecpp(context, additions),
        None if settings.sycl_targets.is_empty() => Ok(()),
        None if builds_adaptivecpp(context) => adaptivecpp(context, additions),
        None => {
            let message = "`sycl.targets` reaches no SYCL implementation";
            Err(context.problem("sycl.targets", message, "set `sycl.implementation`"))
        }
    }
}

fn builds_adaptivecpp(context: &Context) -> bool {
    context.variant.packages.iter().any(|package| package.kind == Kind::AdaptiveCpp)
}

/// The back end of `cuda.explicit-multipass:sm_61` is `cuda`.
fn backend_of(target: &str) -> &str {
    target.split(['.', ':', '-']).next().unwrap_or(target)
}

fn has_backend(targets: &[String], backend: &str) -> bool {
    targets.iter().any(|target| backend_of(target) == backend)
}

/// The `generic` target runs on each kind of GPU that the variant has an architecture for.
fn uses_gpu(targets: &[String], additions: &Additions, backend: &str) -> bool {
    has_backend(targets, backend)
        || (has_backend(targets, "generic") && !gpu_archs(additions, backend).is_empty())
}

fn gpu_archs(additions: &Additions, backend: &str) -> Vec<String> {
    match backend {
        "cuda" => additions.cuda_archs().iter().map(|arch| format!("sm_{}", arch.name())).collect(),
        "hip" => additions.hip_archs.clone(),
        _ => Vec::new(),
    }
}

fn missing_arch(context: &Context, backend: &str) -> Error {
    let example = if backend == "cuda" { "cuda-80" } else { "hip-gfx90a" };
    let message = format!("the SYCL target `{backend}` needs a GPU architecture");
    let help = format!("add one to the variant, as in `+{example}`");
    context.problem("sycl.targets", message, help)
}

fn adaptivecpp(context: &Context, additions: &mut Additions) -> Result<()> {
    let targets = adaptivecpp_targets(context, additions)?;
    if context.package.kind == Kind::AdaptiveCpp {
        configure_adaptivecpp(&targets, additions);
    } else if !builds_adaptivecpp(context) {
        compile_with_adaptivecpp(&targets, additions);
        find_installed_adaptivecpp(context, additions)?;
    } else if context.needed(Kind::AdaptiveCpp).is_some() {
        compile_with_adaptivecpp(&targets, additions);
    }
    Ok(())
}

/// A GPU target that names no architecture gets the variant's.
fn adaptivecpp_targets(context: &Context, additions: &Additions) -> Result<Vec<String>> {
    let mut targets = Vec::new();
    for target in context.settings().sycl_targets.iter().flat_map(|list| list.split(';')) {
        let backend = backend_of(target);
        if !ADAPTIVECPP_BACKENDS.contains(&backend) {
            let error = Error::unknown("AdaptiveCpp target", target, ADAPTIVECPP_BACKENDS);
            return Err(error.at(context.package.origin("sycl.targets")));
        }
        if matches!(backend, "omp" | "generic") || target.contains(':') || target == "cuda-nvcxx" {
            targets.push(target.to_owned());
            continue;
        }
        let archs = gpu_archs(additions, backend);
        if archs.is_empty() {
            return Err(missing_arch(context, backend));
        }
        targets.push(format!("{target}:{}", archs.join(",")));
    }
    Ok(targets)
}

/// Sets the options for building AdaptiveCpp itself.
fn configure_adaptivecpp(targets: &[String], additions: &mut Additions) {
    let uses_cuda = uses_gpu(targets, additions, "cuda");
    let uses_hip = uses_gpu(targets, additions, "hip");
    // Left unset, each back end is on wherever its SDK happens to be found.
    additions.switch("WITH_CUDA_BACKEND", uses_cuda);
    additions.switch("WITH_ROCM_BACKEND", uses_hip);
    additions.switch("WITH_OPENCL_BACKEND", false);
    additions.switch("WITH_LEVEL_ZERO_BACKEND", false);
    let needs_llvm = targets.is_empty()
        || targets.iter().any(|target| !matches!(target.as_str(), "omp" | "omp.library-only"));
    additions.option("ACPP_COMPILER_FEATURE_PROFILE", if needs_llvm { "full" } else { "none" });
    if uses_cuda && let Some(root) = additions.cuda_root() {
        additions.option("CUDA_TOOLKIT_ROOT_DIR", &root);
    }
}

fn compile_with_adaptivecpp(targets: &[String], additions: &mut Additions) {
    if !targets.is_empty() {
        additions.option("ACPP_TARGETS", targets.join(";"));
    }
    let mut gpus = vec!["cuda", "hip"];
    gpus.retain(|backend| uses_gpu(targets, additions, backend));
    if !gpus.is_empty() || !has_backend(targets, "generic") {
        let mut visible = vec!["omp"];
        visible.extend(gpus);
        additions.tests.env.insert("ACPP_VISIBILITY_MASK".into(), visible.join(";").into());
    }
    additions.tests.private_folders.push("ACPP_APPDB_DIR");
}

fn find_installed_adaptivecpp(context: &Context, additions: &mut Additions) -> Result<()> {
    for name in ["AdaptiveCpp_DIR", "AdaptiveCpp_ROOT", "CMAKE_PREFIX_PATH"] {
        if context.settings().options.contains_key(name) || context.environment.get(name).is_some()
        {
            return Ok(());
        }
    }
    let Some(acpp) = context.facts.program(context.environment, "acpp") else {
        let message = "AdaptiveCpp isn't installed here, and the manifest doesn't build it";
        let help = "add a [dependency.adaptivecpp] to the project's `needs`, \
                    or put an install's `acpp` on PATH";
        return Err(Error::input(message).help(help));
    };
    let real = context.facts.real_path(&acpp).unwrap_or(acpp);
    additions.option("AdaptiveCpp_ROOT", real.ancestors().nth(2).unwrap_or(&real).as_str());
    additions.option("CMAKE_POLICY_DEFAULT_CMP0074", "NEW");
    Ok(())
}

fn dpcpp(context: &Context, additions: &mut Additions) -> Result<()> {
    let mut triples = Vec::new();
    for target in &context.settings().sycl_targets {
        let archs = gpu_archs(additions, target);
        match target.as_str() {
            "omp" | "generic" => triples.push("spir64".to_owned()),
            "cuda" | "hip" if archs.is_empty() => return Err(missing_arch(context, target)),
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
        let message = format!("{program} is no DPC++: it doesn't take -fsycl");
        let help = "use the `dpcpp` preset with no other toolchain after it, \
                    or name DPC++'s clang++ in a toolchain";
        return Err(context.problem("toolchain", message, help));
    }
    Ok(())
}

/// Programs that Intel's compilers build need its libraries, which lie on no default path.
fn find_intel_libraries(context: &Context, additions: &mut Additions) {
    let Some(compiler) = context.cxx() else { return };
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

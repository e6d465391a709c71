//! SYCL, through AdaptiveCpp or DPC++.

use super::{Additions, Context};
use crate::{
    config::{FlagKind, Kind, Settings, SyclImplementation},
    model::{CompilerFamily, Error, Language, ProbeLifetime, Result, Role, Template},
};
use camino::Utf8Path;

pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    (language == Language::Cxx && settings.sycl_implementation == Some(SyclImplementation::Dpcpp))
        .then_some("icpx")
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let settings = context.settings();
    let has_adaptivecpp =
        || context.variant.packages.iter().any(|package| package.kind == Kind::AdaptiveCpp);
    if context.cxx().is_some_and(|compiler| compiler.family == CompilerFamily::Intel) {
        find_intel_libraries(context, additions);
    }
    match settings.sycl_implementation {
        Some(SyclImplementation::Dpcpp) => dpcpp(context, additions),
        Some(SyclImplementation::AdaptiveCpp) => adaptivecpp(context, additions, has_adaptivecpp()),
        None if settings.sycl_targets.is_empty() => Ok(()),
        None if has_adaptivecpp() => adaptivecpp(context, additions, true),
        None => Err(context.problem(
            "sycl.targets",
            "`sycl.targets` reaches no SYCL implementation",
            "set `sycl.implementation`",
        )),
    }
}

/// `cuda` of `cuda.explicit-multipass:sm_61`.
fn backend(target: &str) -> &str {
    target.split(['.', ':', '-']).next().unwrap_or(target)
}

fn gpu_archs(additions: &Additions, backend: &str) -> Vec<String> {
    match backend {
        "cuda" => additions
            .cuda
            .iter()
            .flat_map(|toolkit| &toolkit.archs)
            .map(|arch| format!("sm_{}{}", arch.number, arch.features))
            .collect(),
        "hip" => additions.hip_archs.clone(),
        _ => Vec::new(),
    }
}

fn lacks_arch(context: &Context, backend: &str) -> Error {
    let example = if backend == "cuda" { "cuda-80" } else { "hip-gfx90a" };
    context.problem(
        "sycl.targets",
        format!("the SYCL target `{backend}` needs a GPU architecture"),
        format!("add one to the variant, as in `+{example}`"),
    )
}

fn adaptivecpp(context: &Context, additions: &mut Additions, is_built_here: bool) -> Result<()> {
    const BACKENDS: [&str; 4] = ["omp", "generic", "cuda", "hip"];
    let mut targets = Vec::new();
    for target in context.settings().sycl_targets.iter().flat_map(|target| target.split(';')) {
        let archs = gpu_archs(additions, backend(target));
        targets.push(match backend(target) {
            unknown if !BACKENDS.contains(&unknown) => {
                return Err(Error::unknown("AdaptiveCpp target", target, BACKENDS)
                    .at(context.package.origin("sycl.targets")));
            }
            "omp" | "generic" => target.to_owned(),
            _ if target.contains(':') || target == "cuda-nvcxx" => target.to_owned(),
            backend if archs.is_empty() => return Err(lacks_arch(context, backend)),
            _ => format!("{target}:{}", archs.join(",")),
        });
    }
    let has = |wanted: &str| targets.iter().any(|target| backend(target) == wanted);
    let [cuda, hip] = ["cuda", "hip"]
        .map(|gpu| has(gpu) || (has("generic") && !gpu_archs(additions, gpu).is_empty()));

    if context.package.kind == Kind::AdaptiveCpp {
        // Left unset, each is on wherever its SDK happens to be found.
        for (name, on) in [("CUDA", cuda), ("ROCM", hip), ("OPENCL", false), ("LEVEL_ZERO", false)]
        {
            additions.switch(format!("WITH_{name}_BACKEND"), on);
        }
        let needs_llvm =
            targets.iter().any(|target| !matches!(target.as_str(), "omp" | "omp.library-only"));
        additions.option(
            "ACPP_COMPILER_FEATURE_PROFILE",
            if needs_llvm || targets.is_empty() { "full" } else { "none" },
        );
        if let Some(root) =
            additions.cuda.as_ref().and_then(|toolkit| toolkit.root.clone()).filter(|_| cuda)
        {
            additions.option("CUDA_TOOLKIT_ROOT_DIR", &root);
        }
        return Ok(());
    }
    if is_built_here && context.needed(Kind::AdaptiveCpp).is_none() {
        return Ok(());
    }
    if !targets.is_empty() {
        additions.option("ACPP_TARGETS", targets.join(";"));
    }
    if cuda || hip || !has("generic") {
        let visible = [("omp", true), ("cuda", cuda), ("hip", hip)]
            .into_iter()
            .filter_map(|(name, on)| on.then_some(name));
        additions
            .tests
            .env
            .insert("ACPP_VISIBILITY_MASK".into(), visible.collect::<Vec<_>>().join(";").into());
    }
    additions.tests.private_folders.push("ACPP_APPDB_DIR");
    if is_built_here { Ok(()) } else { find_installed_adaptivecpp(context, additions) }
}

fn find_installed_adaptivecpp(context: &Context, additions: &mut Additions) -> Result<()> {
    let is_pointed_at =
        ["AdaptiveCpp_DIR", "AdaptiveCpp_ROOT", "CMAKE_PREFIX_PATH"].iter().any(|name| {
            context.settings().options.contains_key(*name)
                || context.environment.get(name).is_some()
        });
    match context.facts.program(context.environment, "acpp") {
        _ if is_pointed_at => Ok(()),
        Some(acpp) => {
            let real = context.facts.real_path(&acpp).unwrap_or(acpp);
            additions.option("AdaptiveCpp_ROOT", real.ancestors().nth(2).unwrap_or(&real).as_str());
            additions.option("CMAKE_POLICY_DEFAULT_CMP0074", "NEW");
            Ok(())
        }
        None => Err(Error::input("AdaptiveCpp isn't installed here, and the manifest doesn't build it")
            .help("add a [dependency.adaptivecpp] to the project's `needs`, or put an install's `acpp` on PATH")),
    }
}

fn dpcpp(context: &Context, additions: &mut Additions) -> Result<()> {
    let mut triples = Vec::new();
    for target in &context.settings().sycl_targets {
        let archs = gpu_archs(additions, target);
        match target.as_str() {
            "omp" | "generic" => triples.push("spir64".to_owned()),
            "cuda" | "hip" if archs.is_empty() => return Err(lacks_arch(context, target)),
            "cuda" => triples.extend(archs.iter().map(|arch| format!("nvidia_gpu_{arch}"))),
            "hip" => triples.extend(archs.iter().map(|arch| format!("amd_gpu_{arch}"))),
            _ => triples.push(target.clone()),
        }
    }
    if context.package.role == Role::Project {
        let targets =
            (!triples.is_empty()).then(|| format!("-fsycl-targets={}", triples.join(",")));
        additions.add_flags(
            FlagKind::Compile(Language::Cxx),
            std::iter::once("-fsycl".into()).chain(targets),
        );
    }
    let Some(compiler) = context.cxx() else { return Ok(()) };
    let probe = [compiler.argv[0].as_str(), "-fsycl", "-###", "-c", "-x", "c++", "/dev/null"];
    if context.facts.output(context.environment, &probe, ProbeLifetime::WhileUnchanged).is_none() {
        let help = "use the `dpcpp` preset with no other toolchain after it, or name DPC++'s clang++ in a toolchain";
        return Err(context.problem(
            "toolchain",
            format!("{} is no DPC++: it doesn't take -fsycl", compiler.argv[0]),
            help,
        ));
    }
    Ok(())
}

/// Programs that Intel's compilers build need its libraries, which lie on no default path.
fn find_intel_libraries(context: &Context, additions: &mut Additions) {
    let Some(prefix) =
        context.cxx().and_then(|compiler| Utf8Path::new(&compiler.argv[0]).ancestors().nth(2))
    else {
        return;
    };
    let folders = context
        .environment
        .get("LD_LIBRARY_PATH")
        .map(Template::from)
        .into_iter()
        .chain([(&prefix.join("lib")).into()]);
    additions.env.insert("LD_LIBRARY_PATH".into(), Template::join(folders, ":"));
    let drivers = prefix.join("etc/OpenCL/vendors");
    if context.environment.get("OCL_ICD_VENDORS").is_none()
        && context.facts.real_path(&drivers).is_some()
    {
        additions.env.insert("OCL_ICD_VENDORS".into(), (&drivers).into());
    }
}

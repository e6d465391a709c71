//! Choosing the LLVM that AdaptiveCpp's plugin is built against.

use crate::{
    config::Package,
    ecosystem::context::Context,
    model::{
        Compiler, CompilerFamily, Error, Language, Location, ProbeLifetime, Result, Version,
        cmake_syntax,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{ops::RangeInclusive, sync::Arc};

/// Each row has the last release of AdaptiveCpp that takes these major versions of LLVM.
const SUPPORTED: [([u32; 2], RangeInclusive<u32>); 3] =
    [([24, 6], 14..=18), ([24, 10], 14..=19), ([25, 10], 15..=20)];
/// A release that we don't know is offered the newest of these, but refused no other.
const LIKELY: RangeInclusive<u32> = 15..=21;

pub struct Llvm {
    pub cmake_folder: Utf8PathBuf,
    pub clang: Arc<Compiler>,
}

/// If `adaptivecpp` is compiled by clang, the LLVM must be that clang's. Otherwise it is the newest
/// that suits.
pub fn choose(context: &Context, adaptivecpp: &Package) -> Result<Llvm> {
    let release = release_of(context, adaptivecpp);
    let known = release.as_ref().and_then(supported_by);
    let versions = known.clone().unwrap_or(LIKELY);
    let takes = format!(
        "AdaptiveCpp{} takes LLVM {} to {}",
        release.filter(|_| known.is_some()).map(|it| spell(&it)).unwrap_or_default(),
        versions.start(),
        versions.end()
    );
    let refusal = |message: String, help: String| {
        Error::input(message).at(adaptivecpp.origin("sycl.targets")).help(help)
    };

    if let Some(clang) = toolchains_clang(context, adaptivecpp) {
        let major = clang.version.0[0];
        if known.is_some() && !versions.contains(&major) {
            let message = format!("{takes}, and {} is clang {major}", clang.argv[0]);
            let help = "pin another AdaptiveCpp or choose another clang, or else set its option \
                        LLVM_DIR to try all the same";
            return Err(refusal(message, help.into()));
        }
        let program = Utf8Path::new(&clang.argv[0]);
        let real = context.facts.real_path(program).unwrap_or(program.into());
        let mut candidates = vec![real.with_file_name("llvm-config").into_string()];
        candidates.extend(llvm_configs(major));
        return first_whole(context, &candidates, major).ok_or_else(|| {
            let message = format!("AdaptiveCpp needs the development files of clang {major}");
            refusal(message, packages(major))
        });
    }
    for major in versions.clone().rev() {
        if let Some(llvm) = first_whole(context, &llvm_configs(major), major) {
            return Ok(llvm);
        }
    }
    let has_clang = |major: &u32| {
        context.facts.program(context.environment, &format!("clang++-{major}")).is_some()
    };
    let nearest = versions.clone().rev().find(has_clang).unwrap_or(*versions.end());
    let message = format!("{takes}, and none of them is here with its development files");
    Err(refusal(message, packages(nearest)))
}

fn packages(major: u32) -> String {
    format!(
        "with apt, install clang-{major} llvm-{major}-dev libclang-{major}-dev libomp-{major}-dev \
         lld-{major}; with dnf, clang-devel llvm-devel libomp-devel lld. `acpp-omp` needs no LLVM"
    )
}

fn toolchains_clang(context: &Context, adaptivecpp: &Package) -> Option<Arc<Compiler>> {
    let named = |package: &Package| {
        package.settings.toolchain.compilers.get(&Language::Cxx).map(|(name, _)| name.to_string())
    };
    let compiler = if named(adaptivecpp) == named(context.package) {
        context.compilers.get(&Language::Cxx).cloned()
    } else {
        context.identify_cxx(&named(adaptivecpp)?)
    };
    compiler.filter(|compiler| compiler.family == CompilerFamily::Clang)
}

fn llvm_configs(major: u32) -> Vec<String> {
    vec![
        "llvm-config".into(),
        format!("llvm-config-{major}"),
        format!("/usr/lib64/llvm{major}/bin/llvm-config"),
        format!("/opt/homebrew/opt/llvm@{major}/bin/llvm-config"),
    ]
}

fn first_whole(context: &Context, llvm_configs: &[String], major: u32) -> Option<Llvm> {
    llvm_configs.iter().find_map(|llvm_config| inspect(context, llvm_config, major))
}

/// Distributions package LLVM's programs, its headers, clang's headers and OpenMP apart.
fn inspect(context: &Context, llvm_config: &str, major: u32) -> Option<Llvm> {
    let question = [llvm_config, "--cmakedir", "--bindir", "--includedir"];
    let answer =
        context.facts.output(context.environment, &question, ProbeLifetime::WhileUnchanged)?;
    let folders: Vec<&Utf8Path> = answer.lines().map(Utf8Path::new).collect();
    let [cmake_folder, programs, headers] = folders[..] else { return None };
    if !context.exists(&cmake_folder.join("LLVMConfig.cmake"))
        || !context.exists(&headers.join("clang/AST/AST.h"))
    {
        return None;
    }
    let clang = context.identify_cxx(programs.join("clang++").as_str())?;
    let openmp = [&clang.argv[0], "-fopenmp", "-include", "omp.h", "-M", "-xc++", "/dev/null"];
    if clang.version.0[0] != major || !context.succeeds(&openmp) {
        return None;
    }
    Some(Llvm { cmake_folder: cmake_folder.into(), clang })
}

/// Tells the release from a tag, an archive's name or a local source.
fn release_of(context: &Context, adaptivecpp: &Package) -> Option<Version> {
    match &adaptivecpp.source.location {
        Location::Git { reference, .. } => Version::parse(reference.strip_prefix('v')?),
        Location::Url { url, .. } => Version::find(url.rsplit('/').next()?),
        Location::Path(folder) => {
            let lists = adaptivecpp.source.inside(folder).join("CMakeLists.txt");
            cmake_syntax::version_set_in(&context.facts.read(&lists).ok()?, "ACPP_VERSION")
        }
        Location::Command { .. } => None,
    }
}

fn supported_by(release: &Version) -> Option<RangeInclusive<u32>> {
    let year_and_month = release.0.get(..2)?;
    let row = SUPPORTED.into_iter().find(|(last, _)| year_and_month <= last.as_slice());
    row.map(|(_, versions)| versions)
}

fn spell(release: &Version) -> String {
    format!(" {}.{:02}", release.0[0], release.0[1])
}

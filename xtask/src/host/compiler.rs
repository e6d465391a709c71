//! What a compiler really is, whatever it is called and wherever it lies.

use super::{answer_cache, prober::Prober};
use crate::{
    files,
    model::{
        Compiler, CompilerFamily, Digest, Environment, Error, Facts, Language, ProbeLifetime,
        Result, Version, shell_join,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;

const PROBE: &str = include_str!("probe_compiler.sh");
/// These change which programs and libraries a compiler driver picks.
const STEERING: [&str; 6] =
    ["PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SDKROOT"];
/// Any other name, such as mpicc or a link to ccache, may pass the work on to a compiler of its own
/// choice.
const DRIVERS: [&str; 8] = ["gcc", "g++", "clang", "clang++", "gfortran", "nvcc", "icx", "icpx"];

pub fn identify(
    prober: &Prober,
    environment: &Environment,
    language: Language,
    argv: &[String],
) -> Result<Compiler> {
    let ask = || {
        let (compiler, parts) = probe(prober, environment, language, argv)?;
        let lasts_with = if is_shim(&compiler) { None } else { Some(parts) };
        Some((serde_json::to_string(&compiler).ok()?, lasts_with))
    };
    let program = Utf8Path::new(&argv[0]);
    let answer = if argv.len() == 1
        && is_driver(program)
        && answer_cache::is_self_contained(environment, program)
    {
        let mut question = vec![PROBE.into(), language.cmake_name().into(), program.to_string()];
        for name in STEERING {
            question.push(environment.get(name).unwrap_or_default().into());
        }
        prober.answers.recall(&question, ask)
    } else {
        ask().map(|(text, _)| text)
    };
    prober.cancel.check()?;
    answer.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(|| {
        let line = shell_join(argv);
        Error::input(format!("`{line}` doesn't work as a {} compiler", language.cmake_name()))
            .help(format!("see what `{line} --version` says"))
    })
}

fn is_driver(program: &Utf8Path) -> bool {
    let real = files::real_path(program);
    real.file_name().is_some_and(|name| name.split('-').any(|part| DRIVERS.contains(&part)))
}

/// A compiled program may have a driver's name and only start another, as those in macOS's /usr/bin
/// do. A real driver holds the names of the variables that it deals with.
fn is_shim(compiler: &Compiler) -> bool {
    let mark = match compiler.family {
        CompilerFamily::Gcc => "COLLECT_GCC",
        CompilerFamily::Clang | CompilerFamily::AppleClang => "CCC_OVERRIDE_OPTIONS",
        CompilerFamily::Nvcc => "nvcc.profile",
        CompilerFamily::Intel | CompilerFamily::Nvhpc | CompilerFamily::Unknown => return false,
    };
    !files::holds(Utf8Path::new(&compiler.argv[0]), mark)
}

/// Returns the compiler, and the files that it consists of.
fn probe(
    prober: &Prober,
    environment: &Environment,
    language: Language,
    argv: &[String],
) -> Option<(Compiler, Vec<Utf8PathBuf>)> {
    let (dialect, front_end) = match language {
        Language::C => ("c", "cc1"),
        Language::Fortran => ("f95-cpp-input", "f951"),
        _ => ("c++", "cc1plus"),
    };
    // Behind a wrapper the files may be out of our reach, so they are summed where they are.
    let checksum_tool = if environment.wrapper.is_some() { "cksum" } else { "" };
    let head = ["sh", "-c", PROBE, "probe", dialect, front_end, checksum_tool].map(String::from);
    let answer = prober.output(environment, &[&head[..], argv].concat())?;
    let [_, banner, macros, parts, folders] = answer.split("@@section\n").collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let definitions =
        macros.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
    let macros: BTreeMap<&str, &str> = definitions.collect();
    let (family, version) = family_and_version(banner, &macros)?;

    let mut evidence: Vec<String> =
        macros.iter().map(|(name, value)| format!("{name} {value}")).collect();
    evidence.extend(argv[1..].iter().cloned());
    if macros.is_empty() {
        evidence.push(banner.into());
    }
    let mut files = Vec::new();
    if environment.wrapper.is_some() {
        evidence.push(parts.into());
    } else {
        let mut hashes = prober.store.hashes("compilers");
        for file in parts.lines().map(Utf8PathBuf::from) {
            if let Ok(digest) = hashes.digest(&file) {
                evidence.push(digest.to_string());
            }
            files.push(file);
        }
    }
    let searched =
        folders.lines().find_map(|line| line.strip_prefix("libraries: =")).unwrap_or_default();
    let library_folders = searched
        .split(':')
        .filter_map(|folder| Utf8Path::new(folder).canonicalize_utf8().ok())
        .collect();
    let identity = Digest::of_parts(evidence);
    Some((Compiler { argv: argv.into(), family, version, identity, library_folders }, files))
}

/// The order matters, as most compilers also define the macros of those that they imitate.
fn family_and_version(
    banner: &str,
    macros: &BTreeMap<&str, &str>,
) -> Option<(CompilerFamily, Version)> {
    const CLANG: [&str; 3] = ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"];
    const GCC: [&str; 3] = ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"];
    let stated = Version::find(banner).unwrap_or_default();
    if banner.contains("Cuda compilation tools") {
        Some((CompilerFamily::Nvcc, Version::find(banner.split("release").nth(1)?)?))
    } else if macros.contains_key("__INTEL_LLVM_COMPILER") {
        Some((CompilerFamily::Intel, stated))
    } else if macros.contains_key("__NVCOMPILER") {
        Some((CompilerFamily::Nvhpc, stated))
    } else if macros.contains_key("__apple_build_version__") {
        Some((CompilerFamily::AppleClang, version_in(macros, CLANG)?))
    } else if macros.contains_key("__clang__") {
        Some((CompilerFamily::Clang, version_in(macros, CLANG)?))
    } else if macros.contains_key("__GNUC__") {
        Some((CompilerFamily::Gcc, version_in(macros, GCC)?))
    } else if banner.trim().is_empty() {
        None
    } else {
        Some((CompilerFamily::Unknown, stated))
    }
}

fn version_in(macros: &BTreeMap<&str, &str>, names: [&str; 3]) -> Option<Version> {
    let mut parts = Vec::new();
    for name in names {
        parts.push(macros.get(name)?.parse().ok()?);
    }
    Some(Version(parts))
}

pub fn native_cpu(facts: &dyn Facts, environment: &Environment, compiler: &[String]) -> String {
    // A compiler that can't say is taken to use all that the CPU has.
    let features = "grep -m 2 -E '^(flags|Features|cpu|CPU part)\\s*:' /proc/cpuinfo \
                    || sysctl -n machdep.cpu.brand_string";
    let text = native_macros(facts, environment, compiler)
        .or_else(|| facts.output(environment, &["sh", "-c", features], ProbeLifetime::EveryRun))
        .unwrap_or_default();
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    Digest::of_parts(lines).short().into()
}

/// Returns the macros that the compiler defines when it tunes for this CPU.
fn native_macros(
    facts: &dyn Facts,
    environment: &Environment,
    compiler: &[String],
) -> Option<String> {
    if compiler.is_empty() {
        return None;
    }
    for flag in ["-march=native", "-mcpu=native"] {
        let mut argv: Vec<&str> = compiler.iter().map(String::as_str).collect();
        argv.extend([flag, "-dM", "-E", "-x", "c++", "/dev/null"]);
        if let Some(macros) = facts.output(environment, &argv, ProbeLifetime::EveryRun) {
            return Some(macros);
        }
    }
    None
}

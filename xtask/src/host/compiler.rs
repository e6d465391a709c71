//! What a compiler really is, whatever it is called and wherever it lies.

use super::{Host, probes};
use crate::model::{
    Compiler, CompilerFamily, Digest, Environment, Error, Facts, Language, ProbeLifetime, Result,
    Version, shell_join,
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
    host: &Host,
    environment: &Environment,
    language: Language,
    argv: &[String],
) -> Result<Compiler> {
    let ask = || {
        let (compiler, parts) = probe(host, environment, language, argv)?;
        Some((serde_json::to_string(&compiler).ok()?, parts))
    };
    let program = Utf8Path::new(&argv[0]);
    let real = crate::files::real_path(program);
    let is_driver =
        real.file_name().is_some_and(|name| name.split('-').any(|part| DRIVERS.contains(&part)));
    let answer = if is_driver && argv.len() == 1 && probes::speaks_for_itself(environment, program)
    {
        let steering = STEERING.iter().map(|name| environment.get(name).unwrap_or_default());
        let question = [PROBE, language.cmake_name(), program.as_str()]
            .into_iter()
            .chain(steering)
            .map(String::from);
        host.probes.recall(&question.collect::<Vec<_>>(), ask)
    } else {
        ask().map(|(text, _)| text)
    };
    host.cancel.check()?;
    answer.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(|| {
        let line = shell_join(argv);
        Error::input(format!("`{line}` doesn't work as a {} compiler", language.cmake_name()))
            .help(format!("see what `{line} --version` says"))
    })
}

/// The compiler, and the files that it consists of.
fn probe(
    host: &Host,
    environment: &Environment,
    language: Language,
    argv: &[String],
) -> Option<(Compiler, Vec<Utf8PathBuf>)> {
    let (dialect, proper) = match language {
        Language::C => ("c", "cc1"),
        Language::Fortran => ("f95-cpp-input", "f951"),
        _ => ("c++", "cc1plus"),
    };
    // Behind a wrapper the files may be out of our reach, so they are summed where they are.
    let summer = if environment.wrapper.is_some() { "cksum" } else { "" };
    let head = ["sh", "-c", PROBE, "probe", dialect, proper, summer].map(String::from);
    let answer = host.output_of(environment, &[&head[..], argv].concat())?;
    let [_, banner, macros, parts, folders] = answer.split("@@section\n").collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let definitions =
        macros.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
    let macros: BTreeMap<&str, &str> = definitions.collect();
    let (family, version) = name(banner, &macros)?;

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
        let mut hashes = host.store.hashes("compilers");
        files.extend(parts.lines().map(Utf8PathBuf::from));
        evidence.extend(
            files
                .iter()
                .filter_map(|file| hashes.digest(file).ok())
                .map(|digest| digest.to_string()),
        );
    }
    let searched =
        folders.lines().find_map(|line| line.strip_prefix("libraries: =")).unwrap_or_default();
    let library_folders = searched
        .split(':')
        .filter_map(|folder| Utf8Path::new(folder).canonicalize_utf8().ok())
        .collect();
    Some((
        Compiler {
            argv: argv.into(),
            family,
            version,
            identity: Digest::of_parts(evidence),
            library_folders,
        },
        files,
    ))
}

fn name(banner: &str, macros: &BTreeMap<&str, &str>) -> Option<(CompilerFamily, Version)> {
    let version = |names: [&str; 3]| {
        Some(Version(
            names.iter().map(|name| macros.get(name)?.parse().ok()).collect::<Option<_>>()?,
        ))
    };
    let clang = || version(["__clang_major__", "__clang_minor__", "__clang_patchlevel__"]);
    let stated = || Version::find(banner).unwrap_or_default();
    Some(match () {
        () if banner.contains("Cuda compilation tools") => {
            (CompilerFamily::Nvcc, Version::find(banner.split("release").nth(1)?)?)
        }
        () if macros.contains_key("__INTEL_LLVM_COMPILER") => (CompilerFamily::Intel, stated()),
        () if macros.contains_key("__NVCOMPILER") => (CompilerFamily::Nvhpc, stated()),
        () if macros.contains_key("__apple_build_version__") => {
            (CompilerFamily::AppleClang, clang()?)
        }
        () if macros.contains_key("__clang__") => (CompilerFamily::Clang, clang()?),
        () if macros.contains_key("__GNUC__") => {
            (CompilerFamily::Gcc, version(["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"])?)
        }
        () if banner.trim().is_empty() => return None,
        () => (CompilerFamily::Unknown, stated()),
    })
}

pub fn native_cpu(host: &Host, environment: &Environment, compiler: &[String]) -> String {
    let macros = ["-march=native", "-mcpu=native"]
        .into_iter()
        .filter(|_| !compiler.is_empty())
        .find_map(|flag| {
            let argv: Vec<&str> = compiler
                .iter()
                .map(String::as_str)
                .chain([flag, "-dM", "-E", "-x", "c++", "/dev/null"])
                .collect();
            host.output(environment, &argv, ProbeLifetime::EveryRun)
        });
    // A compiler that can't say is taken to use all that the CPU has.
    let features = "grep -m 2 -E '^(flags|Features|cpu|CPU part)\\s*:' /proc/cpuinfo || sysctl -n machdep.cpu.brand_string";
    let text = macros
        .or_else(|| host.output(environment, &["sh", "-c", features], ProbeLifetime::EveryRun))
        .unwrap_or_default();
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    Digest::of_parts(lines).short().into()
}

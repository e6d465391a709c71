//! CMake's command lines, its cache, and what its configure step says.

use crate::{
    files,
    model::{Place, Template, words},
};
use camino::Utf8Path;
use std::{collections::BTreeMap, io};

/// This is the first version with ENVIRONMENT_MODIFICATION, through which tests get their sanitizer
/// logs and GPUs.
pub const OLDEST: [u32; 2] = [3, 22];
/// CMake includes the first of these files, which includes the others.
pub const HOOK: [(&str, &str); 4] = [
    ("hook.cmake", include_str!("hook/hook.cmake")),
    ("flags.cmake", include_str!("hook/flags.cmake")),
    ("rpath.cmake", include_str!("hook/rpath.cmake")),
    ("fetch.cmake", include_str!("hook/fetch.cmake")),
];
pub const HOOK_OPTION: &str = "CMAKE_PROJECT_INCLUDE_BEFORE";
/// The hook puts this into the cache.
pub const HOOK_MARK: &str = "XTASK_HOOK_IS_LOADED";
/// CMake 4 says this to a project that declares a minimum below 3.5.
pub const MINIMUM_TOO_OLD: &str = "Compatibility with CMake < 3.5 has been removed";
/// With this option, CMake 4 configures such a project all the same.
pub const RAISE_MINIMUM: &str = "-DCMAKE_POLICY_VERSION_MINIMUM=3.5";
pub const CACHE_FILE: &str = "CMakeCache.txt";
/// CMake points to this page of its manual when the generator can't build C++ modules.
pub const MODULES_UNSUPPORTED: &str = "cmake-cxxmodules";
/// Every configure writes this file, before it writes the rules.
pub const CONFIGURE_MARK: &str = "CMakeFiles/cmake.check_cache";

words!(Generator {
    Ninja = "Ninja",
    NinjaMultiConfig = "Ninja Multi-Config",
    Make = "Unix Makefiles",
    Xcode = "Xcode",
});

impl Generator {
    pub fn is_multi_config(self) -> bool {
        matches!(self, Self::NinjaMultiConfig | Self::Xcode)
    }
}

/// Returns what a multi-config generator builds, also where no build type is given.
pub fn config(build_type: &str) -> &str {
    if build_type.is_empty() { "Debug" } else { build_type }
}

pub fn define(name: &str, cache_type: Option<&str>, value: &Template) -> Template {
    let head = Template::from(match cache_type {
        Some(cache_type) => format!("-D{name}:{cache_type}="),
        None => format!("-D{name}="),
    });
    // CMake strips trailing blanks and one pair of single quotes. Another pair protects both.
    let text = value.to_string();
    if text.ends_with([' ', '\t', '\r']) || (text.starts_with('\'') && text.ends_with('\'')) {
        return head.then("'").then(value.clone()).then("'");
    }
    head.then(value.clone())
}

pub fn configure(generator: Generator, definitions: Vec<Template>) -> Vec<Template> {
    let mut argv = vec!["cmake".into()];
    argv.extend(["-S".into(), Template::folder(Place::Source, None)]);
    argv.extend(["-B".into(), Template::folder(Place::Build, None)]);
    argv.extend(["-G".into(), generator.to_string().into()]);
    argv.extend(definitions);
    argv
}

fn on_build_folder(verb: &str, config: Option<&str>) -> Vec<Template> {
    let mut argv = vec!["cmake".into(), verb.into(), Template::folder(Place::Build, None)];
    if let Some(config) = config {
        argv.extend(["--config".into(), config.into()]);
    }
    argv
}

/// Only a multi-config generator is given a `config`.
pub fn build(config: Option<&str>, targets: &[String], arguments: &[Template]) -> Vec<Template> {
    let mut argv = on_build_folder("--build", config);
    if !targets.is_empty() {
        argv.push("--target".into());
        argv.extend(targets.iter().map(|target| target.as_str().into()));
    }
    argv.extend(arguments.iter().cloned());
    argv
}

/// Returns the configuration and the targets that a `cmake --build` command asks for.
pub fn goals_of_build(argv: &[String]) -> (Option<String>, Vec<String>) {
    let mut config = None;
    let mut targets = Vec::new();
    let mut option = "";
    for word in argv.iter().skip_while(|word| *word != "--build") {
        match option {
            _ if word.starts_with('-') => option = word,
            "--config" => config = Some(word.clone()),
            "--target" | "-t" => targets.push(word.clone()),
            _ => {}
        }
    }
    if targets.is_empty() {
        targets.push("all".into());
    }
    (config, targets)
}

/// Returns the command that a `cmake --build` with no unusual argument would run in its folder.
pub fn as_ninja_command(argv: &[String], ninja: &str) -> Option<Vec<String>> {
    let words: Vec<&str> = argv.iter().map(String::as_str).collect();
    let ["cmake", "--build", _folder, rest @ ..] = words.as_slice() else { return None };
    let mut command = vec![ninja];
    let mut rest = rest;
    if let ["--parallel", jobs, more @ ..] = rest {
        command.extend(["-j", jobs]);
        rest = more;
    }
    match rest {
        [] => {}
        ["--target", targets @ ..] if !targets.iter().any(|word| word.starts_with('-')) => {
            command.extend(targets);
        }
        _ => return None,
    }
    Some(command.into_iter().map(String::from).collect())
}

pub fn install(config: Option<&str>) -> Vec<Template> {
    on_build_folder("--install", config)
}

/// Makes the next configure start from nothing, while object files stay.
pub fn forget_configuration(build: &Utf8Path) -> io::Result<()> {
    files::remove(&build.join(CACHE_FILE))?;
    // What CMake learnt of the compilers lies in a folder that is named after its version.
    for folder in files::children(&build.join("CMakeFiles")) {
        if folder.file_name().is_some_and(is_version) {
            files::remove(&folder)?;
        }
    }
    Ok(())
}

/// Under Make, CMake looks for the modules that Fortran sources use only in sources with new times.
/// After this it looks in all the sources of the object's target.
pub fn forget_scanned_modules(object: &Utf8Path) -> io::Result<()> {
    match object.ancestors().find(|folder| folder.extension() == Some("dir")) {
        Some(folder) => files::remove(&folder.join("depend.internal")),
        None => Ok(()),
    }
}

/// Says whether the build tool runs CMake again when this file is older than a CMakeLists.txt.
pub fn is_compared_with_lists(file: &Utf8Path) -> bool {
    let names = ["Makefile", CACHE_FILE, "cmake_install.cmake", "CTestTestfile.cmake"];
    file.extension() == Some("ninja") || names.iter().any(|name| file.ends_with(name))
}

fn is_version(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
        && name.matches('.').count() >= 2
        && !name.ends_with(".dir")
}

pub struct CacheEntry {
    pub cache_type: String,
    pub value: String,
}

pub fn read_cache(build: &Utf8Path) -> io::Result<BTreeMap<String, CacheEntry>> {
    Ok(files::read_lossy(&build.join(CACHE_FILE))?.lines().filter_map(parse_cache_line).collect())
}

fn parse_cache_line(line: &str) -> Option<(String, CacheEntry)> {
    if line.starts_with(['#', '/']) {
        return None;
    }
    let (name, value) = line.split_once('=')?;
    let (name, cache_type) = name.rsplit_once(':')?;
    let value = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value);
    let entry = CacheEntry { cache_type: cache_type.into(), value: value.into() };
    Some((name.trim_matches('"').into(), entry))
}

/// Says whether CMake would take two values for the same.
pub fn same_value(a: &str, b: &str) -> bool {
    let truth = |text: &str| match text.to_uppercase().as_str() {
        "ON" | "TRUE" | "YES" | "Y" | "1" => Some(true),
        "OFF" | "FALSE" | "NO" | "N" | "0" | "" => Some(false),
        _ => None,
    };
    a.trim_matches('\'') == b.trim_matches('\'') || (truth(a).is_some() && truth(a) == truth(b))
}

/// What was asked for is one path, perhaps with spaces, or a command with arguments.
pub fn is_same_compiler(used: &Utf8Path, asked: &str) -> bool {
    let first_word = shlex::split(asked).and_then(|words| words.into_iter().next());
    let is_used = |name: &str| {
        used.ends_with(name) || files::real_path(used) == files::real_path(name.into())
    };
    is_used(asked) || is_used(&first_word.unwrap_or_default())
}

/// Returns the variables that a configure log lists as given but never read.
pub fn unused_options(log: impl Iterator<Item = String>) -> Vec<String> {
    let list =
        log.skip_while(|line| !line.contains("Manually-specified variables were not used")).skip(2);
    list.map_while(|line| line.strip_prefix("    ").map(String::from)).collect()
}

/// Returns the package that a file such as KokkosConfig.cmake offers, in lower case.
pub fn config_package(file: &Utf8Path) -> Option<String> {
    let name = file.file_name()?;
    let package =
        name.strip_suffix("Config.cmake").or_else(|| name.strip_suffix("-config.cmake"))?;
    Some(package.to_lowercase())
}

//! CMake's command lines, its cache, and what its configure step says.

use crate::{
    files,
    model::{Place, Template},
};
use camino::Utf8Path;
use std::{collections::BTreeMap, io};

/// The first with ENVIRONMENT_MODIFICATION, through which tests get their sanitizer logs and GPUs.
pub const OLDEST: [u32; 2] = [3, 22];
pub const HOOK: &str = include_str!("hook.cmake");
pub const NINJA: &str = "Ninja";
pub const MAKE: &str = "Unix Makefiles";
pub const GENERATORS: [&str; 4] = [NINJA, "Ninja Multi-Config", MAKE, "Xcode"];
/// What CMake 4 says to a project that declares a minimum below 3.5, and the option that it then
/// asks for.
pub const TOO_OLD: (&str, &str) =
    ("Compatibility with CMake < 3.5 has been removed", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5");

pub fn is_multi_config(generator: &str) -> bool {
    matches!(generator, "Ninja Multi-Config" | "Xcode")
}

/// What a multi-config generator builds, also where no build type is given.
pub fn config(build_type: &str) -> &str {
    if build_type.is_empty() { "Debug" } else { build_type }
}

pub fn define(name: &str, cache_type: Option<&str>, value: &Template) -> Template {
    let head = Template::from(format!(
        "-D{name}{}=",
        cache_type.map(|kind| format!(":{kind}")).unwrap_or_default()
    ));
    // CMake strips trailing blanks and one pair of single quotes. Another pair protects both.
    let text = value.to_string();
    if text.ends_with([' ', '\t', '\r']) || (text.starts_with('\'') && text.ends_with('\'')) {
        return head.then("'").then(value.clone()).then("'");
    }
    head.then(value.clone())
}

pub fn configure(generator: &str, definitions: impl Iterator<Item = Template>) -> Vec<Template> {
    let (source, build) =
        (Template::folder(Place::Source, None), Template::folder(Place::Build, None));
    let fixed =
        ["cmake".into(), "-S".into(), source, "-B".into(), build, "-G".into(), generator.into()];
    fixed.into_iter().chain(definitions).collect()
}

fn on_build_folder(verb: &str, config: Option<&str>) -> Vec<Template> {
    let mut argv = vec!["cmake".into(), verb.into(), Template::folder(Place::Build, None)];
    argv.extend(config.into_iter().flat_map(|config| ["--config".into(), config.into()]));
    argv
}

/// `config` is for multi-config generators.
pub fn build(config: Option<&str>, targets: &[String], arguments: &[Template]) -> Vec<Template> {
    let mut argv = on_build_folder("--build", config);
    if !targets.is_empty() {
        argv.push("--target".into());
        argv.extend(targets.iter().map(|target| target.as_str().into()));
    }
    argv.extend(arguments.iter().cloned());
    argv
}

pub fn install(config: Option<&str>) -> Vec<Template> {
    on_build_folder("--install", config)
}

/// Makes the next configure start from nothing, while object files stay.
pub fn forget_configuration(build: &Utf8Path) -> io::Result<()> {
    files::remove(&build.join("CMakeCache.txt"))?;
    let is_version = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_digit())
            && name.matches('.').count() >= 2
            && !name.ends_with(".dir")
    };
    let folders = files::children(&build.join("CMakeFiles"));
    folders
        .iter()
        .filter(|folder| folder.file_name().is_some_and(is_version))
        .try_for_each(|folder| files::remove(folder))
}

pub struct CacheEntry {
    pub cache_type: String,
    pub value: String,
}

pub fn read_cache(build: &Utf8Path) -> io::Result<BTreeMap<String, CacheEntry>> {
    let entry = |line: &str| {
        let (name, value) = line.split_once('=').filter(|_| !line.starts_with(['#', '/']))?;
        let (name, cache_type) = name.rsplit_once(':')?;
        let value =
            value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value);
        Some((
            name.trim_matches('"').into(),
            CacheEntry { cache_type: cache_type.into(), value: value.into() },
        ))
    };
    Ok(files::read_lossy(&build.join("CMakeCache.txt"))?.lines().filter_map(entry).collect())
}

/// Whether CMake would take two values for the same.
pub fn same_value(a: &str, b: &str) -> bool {
    let truth = |text: &str| match text.to_uppercase().as_str() {
        "ON" | "TRUE" | "YES" | "Y" | "1" => Some(true),
        "OFF" | "FALSE" | "NO" | "N" | "0" | "" => Some(false),
        _ => None,
    };
    a.trim_matches('\'') == b.trim_matches('\'') || (truth(a).is_some() && truth(a) == truth(b))
}

/// The variables that a configure log lists as given but never read.
pub fn unused_options(log: impl Iterator<Item = String>) -> Vec<String> {
    let list =
        log.skip_while(|line| !line.contains("Manually-specified variables were not used")).skip(2);
    list.map_while(|line| line.strip_prefix("    ").map(String::from)).collect()
}

/// The package that a file such as lib/cmake/Kokkos/KokkosConfig.cmake offers, in lower case.
pub fn config_package(file: &Utf8Path) -> Option<String> {
    let name = file.file_name()?;
    name.strip_suffix("Config.cmake")
        .or_else(|| name.strip_suffix("-config.cmake"))
        .map(str::to_lowercase)
}

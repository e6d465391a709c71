//! Where programs and CMake's packages are looked for.

use crate::files;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

type Variables = BTreeMap<String, String>;

fn folders_in(variables: &Variables, name: &str) -> Vec<Utf8PathBuf> {
    let items = variables.get(name).map_or("", String::as_str).split(':');
    items.filter(|item| item.starts_with('/')).map(|item| files::normalize(item.into())).collect()
}

/// This holds all that the searches below depend on.
pub type Key = [Option<String>; 2];

pub fn key(variables: &Variables) -> Key {
    ["PATH", "CMAKE_PREFIX_PATH"].map(|name| variables.get(name).cloned())
}

pub fn programs(variables: &Variables) -> Vec<Utf8PathBuf> {
    folders_in(variables, "PATH")
}

/// CMake takes the folder above each `bin` on PATH for a prefix too.
pub fn prefixes(variables: &Variables) -> BTreeSet<Utf8PathBuf> {
    let mut prefixes = BTreeSet::from(["/", "/usr", "/usr/local", "/opt"].map(Utf8PathBuf::from));
    prefixes.extend(folders_in(variables, "CMAKE_PREFIX_PATH"));
    for mut folder in programs(variables) {
        if folder.ends_with("bin") || folder.ends_with("sbin") {
            folder.pop();
        }
        prefixes.insert(folder);
    }
    prefixes
}

/// Returns the folders that hold a folder for each package, as /usr/lib/cmake does.
pub fn package_parents(variables: &Variables) -> Vec<Utf8PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu/cmake", std::env::consts::ARCH);
    let insides = ["", "cmake", "lib/cmake", "lib64/cmake", &multiarch, "share", "share/cmake"];
    let prefixes = prefixes(variables);
    prefixes.iter().flat_map(|prefix| insides.map(|inside| prefix.join(inside))).collect()
}

/// Says whether a folder is one of those where many packages keep their files side by side.
pub fn is_shared_by_packages(folder: &Utf8Path, prefixes: &BTreeSet<Utf8PathBuf>) -> bool {
    prefixes.iter().filter_map(|prefix| folder.strip_prefix(prefix).ok()).any(|inside| {
        inside.iter().next().is_none_or(|first| {
            first.starts_with("lib")
                || ["bin", "cmake", "include", "sbin", "share"].contains(&first)
        })
    })
}

/// Returns the name of the program that was looked up on PATH, if the use of `path` shows one.
/// A search starts in the first folder, and tries each that lacks the program.
pub fn looked_up<'a>(path: &'a Utf8Path, folders: &[Utf8PathBuf]) -> Option<&'a str> {
    let place = folders.iter().position(|folder| path.parent() == Some(folder))?;
    if place == 0 || !path.exists() { path.file_name() } else { None }
}

//! How a CMake build that another build started compiles its code.

use super::build_graph;
use crate::{files, model::cmake_syntax};
use camino::{Utf8Path, Utf8PathBuf};

/// Returns the compiler that the build uses for a language, which is spelt as CMake does.
pub fn compiler(build: &Utf8Path, language: &str) -> Option<Utf8PathBuf> {
    let name = format!("CMake{language}Compiler.cmake");
    let folders = files::children(&build.join("CMakeFiles"));
    let text = folders.iter().find_map(|folder| files::read_lossy(&folder.join(&name)).ok())?;
    let variable = format!("CMAKE_{language}_COMPILER");
    cmake_syntax::calls(&text).into_iter().find_map(|call| match &call.arguments[..] {
        [name, path] if *name == variable => Some(path.into()),
        _ => None,
    })
}

/// Returns the flags of each group of sources, after their language.
pub fn compilations(build: &Utf8Path) -> Vec<(String, Vec<String>)> {
    let mut found = Vec::new();
    if build.join("build.ninja").exists() {
        // A rule of CMake's for Ninja is named like `CXX_COMPILER__target`.
        for rule in build_graph::read(build, None, &["all".into()]) {
            if let Some((language, _)) = rule.recipe.split_once("_COMPILER__") {
                found.push((language.into(), rule.words()));
            }
        }
        return found;
    }
    let targets = files::read_lossy(&build.join("CMakeFiles/TargetDirectories.txt"));
    for folder in targets.unwrap_or_default().lines() {
        let text = files::read_lossy(&Utf8Path::new(folder).join("flags.make")).unwrap_or_default();
        for (language, flags) in text.lines().filter_map(|line| line.split_once("_FLAGS =")) {
            found.push((language.into(), shlex::split(flags).unwrap_or_default()));
        }
    }
    found
}

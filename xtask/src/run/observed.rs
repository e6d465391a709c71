//! Working out what a build took from the machine.

use super::{configure::Configured, job::Job};
use crate::{
    driver::{depfiles, logs},
    model::{Compiler, InputValues},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// Returns the libraries that are linked, and the libraries and programs that configuring found.
pub fn found_by_cmake(configured: &Configured) -> BTreeSet<Utf8PathBuf> {
    let model = &configured.model;
    let link_words = model.targets.iter().flat_map(|target| &target.link_words);
    let mut found = depfiles::libraries(link_words.map(String::as_str), &model.library_folders);
    for (name, entry) in &configured.cache {
        let path = Utf8Path::new(&entry.value);
        // Which Make or Ninja drives a build makes no difference to it.
        if entry.cache_type == "FILEPATH" && path.is_absolute() && name != "CMAKE_MAKE_PROGRAM" {
            found.insert(path.into());
        }
    }
    found
}

/// For other build systems, link lines are wherever they were printed or written down.
pub fn libraries_named_in(job: &Job, files: &[Utf8PathBuf]) -> BTreeSet<Utf8PathBuf> {
    let mut link_words = BTreeSet::new();
    for line in files.iter().flat_map(|file| logs::lines(file)) {
        let words = line.split([' ', '\t', '"', '\'', '=']);
        link_words.extend(words.filter(|word| is_link_word(word)).map(String::from));
    }
    let folders: &[Utf8PathBuf] = match &job.unit.cxx {
        Some(compiler) => &compiler.library_folders,
        None => &[],
    };
    depfiles::libraries(link_words.iter().map(String::as_str), folders)
}

fn is_link_word(word: &str) -> bool {
    let is_library = word.ends_with(".a") || word.contains(".so") || word.ends_with(".dylib");
    word.starts_with("-l") || word.starts_with("-L") || (word.starts_with(['-', '/']) && is_library)
}

/// Returns the checkout's files that the package's own settings name, such as a script that a
/// command runs.
pub fn named_in_settings(job: &Job) -> Vec<Utf8PathBuf> {
    let actions = job.unit.recipe.actions.iter();
    let templates = actions.flat_map(|action| action.invocation.templates());
    let mut named = Vec::new();
    for template in templates.chain(job.unit.package.settings.env.values()) {
        let text = job.bindings.bind(template, 1);
        for (start, _) in text.match_indices(job.run.root.as_str()) {
            let rest = &text[start..];
            // A path may end with the word, or sooner inside a list or a shell line.
            let ends = rest.match_indices([';', ':', ' ', '\'', '"']).map(|(end, _)| end);
            named.extend(ends.chain([rest.len()]).map(|end| Utf8PathBuf::from(&rest[..end])));
        }
    }
    named.retain(|path| path.is_file());
    named
}

/// Returns each of these variables with its value now, as a record keeps it.
pub fn variables(
    job: &Job,
    names: impl IntoIterator<Item = String>,
) -> BTreeMap<String, Option<String>> {
    let mut values = BTreeMap::new();
    for name in names {
        let value = job.unit.environment.variables.get(&name);
        let value = value.map(|value| InputValues::variable(&name, value));
        values.insert(name, value);
    }
    values
}

/// Returns the variables that would steer each `find_package` call that was made.
pub fn package_variables(job: &Job, configured: &Configured) -> BTreeMap<String, Option<String>> {
    let mut names = Vec::new();
    for (name, entry) in &configured.cache {
        // A package's config file leaves NAME_DIR in the cache, and a find module its message.
        let is_package_folder = entry.cache_type == "PATH" && !name.starts_with("CMAKE_");
        let package = match name.strip_suffix("_DIR") {
            Some(package) if is_package_folder => Some(package),
            _ => name.strip_prefix("FIND_PACKAGE_MESSAGE_DETAILS_"),
        };
        if let Some(package) = package {
            names.push(format!("{package}_ROOT"));
            names.push(format!("{}_ROOT", package.to_uppercase()));
            names.push(format!("{package}_DIR"));
        }
    }
    variables(job, names)
}

pub fn is_tuned_for_this_cpu(configured: &Configured) -> bool {
    let compilations = configured.model.targets.iter().flat_map(|target| &target.compilations);
    let mut flags = compilations.flat_map(|(_, flags)| flags);
    flags.any(|flag| Compiler::NATIVE.iter().any(|mark| flag.ends_with(mark)))
}

/// Says whether a path must be watched. What we made or have keyed already needn't be, and all that
/// lies in a container's image is keyed with the image.
pub fn is_external(job: &Job, path: &Utf8Path) -> bool {
    let build = &job.bindings.own.build;
    // A project's build folder lies in its variant's, beside the installs and our own notes.
    let own_folder = match (job.unit.as_project(), build.parent()) {
        (Some(_), Some(variant_folder)) => variant_folder,
        _ => build,
    };
    let ignored = [job.run.store.root(), own_folder, "/dev".into(), "/proc".into()];
    let request = job.unit.recipe.cmake_request();
    let toolchain_file = request.and_then(|request| request.toolchain_file.as_deref());
    toolchain_file != Some(path)
        && job.unit.environment.shares(path)
        && !ignored.iter().any(|folder| path.starts_with(folder))
}

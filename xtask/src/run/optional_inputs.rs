//! Telling which of its optional inputs a dependency's build never used.
//!
//! The answer must also hold for inputs that the build wasn't given, which CMake can't call unused.
//! So it rests on what the build's own code could ask for. When in doubt, an input counts as used.

use super::{configure::Configured, job::Job};
use crate::{
    ecosystem::OptionalInputs,
    files::{self, Inventory},
    model::Method,
    observe::{self, Accesses},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeSet, io::Read};

pub fn unused(
    job: &Job,
    configured: &Configured,
    accesses: &Accesses,
    installed: &Inventory,
) -> Vec<String> {
    let Some(dependency) = job.unit.as_dependency() else { return Vec::new() };
    let mut read: BTreeSet<Utf8PathBuf> = accesses.read.clone();
    read.extend(configured.model.inputs.iter().cloned());
    let has_unseen_builds = accesses.method != Method::Observed
        && read.iter().any(|file| file.ends_with("ExternalProject.cmake"));
    // A step is the user's own command, and may do anything with its variables.
    if has_unseen_builds || !job.unit.package.settings.steps.is_empty() {
        return Vec::new();
    }
    if accesses.method != Method::Observed {
        read.extend(files_named_in(&read, &job.bindings.own.source));
    }

    let mut groups: Vec<&OptionalInputs> = dependency.optional_inputs.iter().collect();
    groups.retain(|group| !is_used_by_cmake(job, configured, accesses, group));
    let mut drop_those_in = |text: &str| {
        groups.retain(|group| !group.signs.iter().any(|sign| text.contains(sign)));
    };
    for program in &accesses.programs {
        drop_those_in(program);
    }
    for value in &accesses.option_values {
        drop_those_in(value);
    }
    let installed: BTreeSet<&str> = installed.files().filter_map(Utf8Path::file_name).collect();
    for file in &read {
        drop_those_in(file.file_name().unwrap_or_default());
        if steers_the_build(job, file, &installed) {
            drop_those_in(&files::read_lossy(file).unwrap_or_default());
        }
    }
    groups.iter().flat_map(|group| group.names).map(ToString::to_string).collect()
}

/// Without the observer, a file of the source is taken to be read if the CMake code has its name.
fn files_named_in(read: &BTreeSet<Utf8PathBuf>, source: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut words = BTreeSet::new();
    for file in read.iter().filter(|file| file.starts_with(source) && observe::is_cmake_code(file))
    {
        let text = files::read_lossy(file).unwrap_or_default();
        let is_separator = |c: char| c.is_whitespace() || "/\"();".contains(c);
        words.extend(text.split(is_separator).map(String::from));
    }
    let is_named = |file: &Utf8PathBuf| file.file_name().is_some_and(|name| words.contains(name));
    files::walk(source, |_| true)
        .filter(|file| !observe::is_cmake_code(file) && is_named(file))
        .collect()
}

fn is_used_by_cmake(
    job: &Job,
    configured: &Configured,
    accesses: &Accesses,
    group: &OptionalInputs,
) -> bool {
    if let Some(language) = group.language {
        let module = format!("CMakeDetermine{language}Compiler.cmake");
        if configured.model.compilers.contains_key(language)
            || accesses.read.iter().any(|file| file.ends_with(&module))
        {
            return true;
        }
    }
    // CMake reads its own variables for every target, whatever its languages.
    let options = group.names.iter().filter_map(|name| name.strip_prefix("options."));
    options.filter(|name| !name.starts_with("CMAKE_")).any(|name| {
        job.unit.recipe.cmake_request().is_some_and(|request| request.options.contains_key(name))
            && !configured.unread_options.iter().any(|unread| unread == name)
    })
}

/// `installed` has the names of the installed files, since a script that is only copied does
/// nothing.
fn steers_the_build(job: &Job, file: &Utf8Path, installed: &BTreeSet<&str>) -> bool {
    let name = file.file_name().unwrap_or_default();
    if observe::is_cmake_code(file) {
        return !observe::is_part_of_cmake(file) || name.starts_with("Find");
    }
    let own = &job.bindings.own;
    if !(file.starts_with(&own.source) || file.starts_with(&own.build)) || installed.contains(name)
    {
        return false;
    }
    let mut start = [0; 2];
    let is_script = std::fs::File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == *b"#!";
    is_script || name == "Makefile" || matches!(file.extension(), Some("in" | "mk" | "py" | "sh"))
}

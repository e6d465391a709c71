//! Working out what a build took from the machine.

use super::{configure::Configured, job::Job};
use crate::{
    driver::{depfiles, logs},
    model::{Compiler, InputValues},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// Libraries that are linked, and the libraries and programs that configuring found.
pub fn found_by_cmake(configured: &Configured) -> BTreeSet<Utf8PathBuf> {
    let model = &configured.model;
    let words = model.targets.iter().flat_map(|target| &target.link_words).map(String::as_str);
    let mut found = depfiles::libraries(words, &model.library_folders);
    // Which Make or Ninja drives a build makes no difference to it.
    let entries = configured
        .cache
        .iter()
        .filter(|(name, entry)| entry.cache_type == "FILEPATH" && *name != "CMAKE_MAKE_PROGRAM");
    found.extend(
        entries.map(|(_, entry)| Utf8PathBuf::from(&entry.value)).filter(|path| path.is_absolute()),
    );
    found
}

/// For other build systems, link lines are wherever they were printed or written down.
pub fn libraries_named_in(job: &Job, texts: &[Utf8PathBuf]) -> BTreeSet<Utf8PathBuf> {
    let words = |line: String| {
        line.split([' ', '\t', '"', '\'', '='])
            .filter(|word| word.starts_with(['-', '/']))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let is_linking = |word: &String| {
        word.starts_with("-l")
            || word.starts_with("-L")
            || word.ends_with(".a")
            || word.contains(".so")
            || word.ends_with(".dylib")
    };
    let words: BTreeSet<String> = texts
        .iter()
        .flat_map(|file| logs::lines(file))
        .flat_map(words)
        .filter(is_linking)
        .collect();
    depfiles::libraries(
        words.iter().map(String::as_str),
        job.unit.cxx.as_ref().map_or(&[], |compiler| &compiler.library_folders),
    )
}

/// The checkout's files that the package's own settings name, such as a script that a command runs.
pub fn named_in_settings(job: &Job) -> Vec<Utf8PathBuf> {
    let (root, recipe) = (job.shared.run.root.as_str(), &job.unit.recipe);
    let written = recipe
        .actions
        .iter()
        .flat_map(|action| action.invocation.templates())
        .chain(job.unit.package.settings.env.values());
    let texts: Vec<String> = written.map(|template| job.bindings.bind(template, 1)).collect();
    let paths =
        texts.iter().flat_map(|text| text.match_indices(root).map(|(start, _)| &text[start..]));
    // A path may end with the word, or sooner inside a list or a shell line.
    let candidates = paths.flat_map(|rest| {
        rest.match_indices([';', ':', ' ', '\'', '"']).map(|(end, _)| &rest[..end]).chain([rest])
    });
    candidates.map(Utf8PathBuf::from).filter(|path| path.is_file()).collect()
}

/// The variables that would steer each `find_package` call that was made.
pub fn package_variables(job: &Job, configured: &Configured) -> BTreeMap<String, Option<String>> {
    let packages = configured.cache.iter().filter_map(|(name, entry)| {
        let by_config = name
            .strip_suffix("_DIR")
            .filter(|_| entry.cache_type == "PATH" && !name.starts_with("CMAKE_"));
        by_config.or_else(|| name.strip_prefix("FIND_PACKAGE_MESSAGE_DETAILS_"))
    });
    let names = packages.flat_map(|package| {
        [
            format!("{package}_ROOT"),
            format!("{}_ROOT", package.to_uppercase()),
            format!("{package}_DIR"),
        ]
    });
    names
        .map(|name| {
            (
                name.clone(),
                job.unit
                    .environment
                    .variables
                    .get(&name)
                    .map(|value| InputValues::variable(&name, value)),
            )
        })
        .collect()
}

pub fn is_tuned_for_this_cpu(configured: &Configured) -> bool {
    let compilations = configured.model.targets.iter().flat_map(|target| &target.compilations);
    compilations
        .flat_map(|(_, flags)| flags)
        .any(|flag| Compiler::NATIVE.iter().any(|mark| flag.ends_with(mark)))
}

/// False for what this tool made or keyed already, such as all that lies in a container's image.
pub fn is_foreign(job: &Job, path: &Utf8Path) -> bool {
    let (run, own) = (job.shared.run, &job.bindings.own);
    let is_toolchain_file = job
        .unit
        .recipe
        .cmake
        .as_ref()
        .is_some_and(|request| request.toolchain_file.as_deref() == Some(path));
    let ours = [
        run.store.root(),
        job.unit.tree.as_ref().and_then(|_| own.build.parent()).unwrap_or(&own.build),
    ];
    !is_toolchain_file
        && job.unit.environment.shares(path)
        && !ours.iter().any(|folder| path.starts_with(folder))
        && !path.starts_with("/dev")
        && !path.starts_with("/proc")
}

//! What a whole configure, or a whole build of a dependency, used.

use crate::{
    driver::{depfiles, logs, trace},
    files,
    model::{Method, Phase},
    observe::Accesses,
    run::{configure::Configured, content::Served, job::Job},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeSet, io};

/// A configure that isn't observed writes CMake's trace to this file.
pub fn trace_file(job: &Job) -> Utf8PathBuf {
    job.log_folder.join("trace.json")
}

/// Adds what the observer can't see of a configure, which is everything if it wasn't there. A
/// configure that failed has only its trace.
pub fn add_configure(
    accesses: &mut Accesses,
    job: &Job,
    configured: Option<&Configured>,
    served: &Served,
) -> io::Result<()> {
    for path in &served.local {
        accesses.add_tree(path);
    }
    let folders = &job.bindings.own;
    trace::read(&trace_file(job), &folders.source, &folders.build, accesses);
    files::remove(&trace_file(job))?;
    let Some(configured) = configured else { return Ok(()) };

    let options = job.unit.recipe.cmake_request().into_iter().flat_map(|request| &request.options);
    for (_, option) in options.filter(|(_, option)| option.origin.is_some()) {
        accesses.option_values.push(job.run.secrets.hide(&option.value.to_string()));
    }
    for (name, entry) in &configured.cache {
        // A package's config file leaves NAME_DIR in the cache, and a find module its message.
        let is_package_folder = entry.cache_type == "PATH" && !name.starts_with("CMAKE_");
        let package = match name.strip_suffix("_DIR") {
            Some(package) if is_package_folder => Some(package),
            _ => name.strip_prefix("FIND_PACKAGE_MESSAGE_DETAILS_"),
        };
        if let Some(package) = package {
            let found_in = Utf8Path::new(&entry.value);
            let mut needed = job.bindings.needed.values();
            let is_ours = needed.any(|folders| found_in.starts_with(&folders.prefix));
            *accesses.packages.entry(package.into()).or_default() |= is_ours;
        }
    }
    if accesses.method == Method::Inferred {
        accesses.read.extend(configured.model.inputs.iter().cloned());
        for argument in &job.unit.package.configure_args {
            let argument = job.bindings.bind(argument, 1);
            let file = folders.source.join(argument.strip_prefix("-C").unwrap_or(&argument));
            accesses.read.extend(Some(files::normalize(&file)).filter(|file| file.is_file()));
        }
        accesses.read.extend(configured.found_files().map(|(_, file)| file.to_owned()));
    }
    Ok(())
}

/// Adds what a dependency's compilers and linkers read.
pub fn add_build(accesses: &mut Accesses, job: &Job, configured: Option<&Configured>) {
    let build = &job.bindings.own.build;
    accesses.read.extend(depfiles::all_read(build));
    if let Some(Configured { model, .. }) = configured {
        let words = model.targets.iter().flat_map(|target| &target.link_words);
        accesses
            .read
            .extend(depfiles::libraries(words.map(String::as_str), &model.library_folders));
        return;
    }
    let mut link_words = BTreeSet::new();
    for file in texts_with_command_lines(job) {
        for line in logs::lines(&file) {
            let words = line.split([' ', '\t', '"', '\'', '=']);
            link_words.extend(words.filter(|word| is_link_word(word)).map(String::from));
        }
    }
    let folders = job.unit.cxx.as_ref().map_or(&[][..], |compiler| &compiler.library_folders);
    accesses.read.extend(depfiles::libraries(link_words.iter().map(String::as_str), folders));
}

/// A build system other than CMake has its command lines wherever it printed or wrote them.
pub fn texts_with_command_lines(job: &Job) -> [Utf8PathBuf; 3] {
    let build = &job.bindings.own.build;
    [job.log_of(Phase::Build), build.join("config.status"), build.join("Makefile")]
}

fn is_link_word(word: &str) -> bool {
    let is_library = word.ends_with(".a") || word.contains(".so") || word.ends_with(".dylib");
    word.starts_with("-l") || word.starts_with("-L") || (word.starts_with(['-', '/']) && is_library)
}

/// Adds the checkout's files that the settings name, such as a script that a command runs.
pub fn add_files_in_settings(accesses: &mut Accesses, job: &Job) {
    let actions = job.unit.recipe.actions.iter();
    let templates = actions.flat_map(|action| action.invocation.templates());
    for template in templates.chain(job.unit.package.settings.env.values()) {
        let text = job.bindings.bind(template, 1);
        for (start, _) in text.match_indices(job.run.root.as_str()) {
            let rest = &text[start..];
            // A path may end with the word, or sooner inside a list or a shell line.
            let ends = rest.match_indices([';', ':', ' ', '\'', '"']).map(|(end, _)| end);
            let paths = ends.chain([rest.len()]).map(|end| Utf8PathBuf::from(&rest[..end]));
            accesses.read.extend(paths.filter(|path| path.is_file()));
        }
    }
}

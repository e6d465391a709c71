//! Configuring a project as if for the first time, without losing the objects that are still good.

use super::{Project, State};
use crate::{
    driver::{
        cmake, depfiles,
        trace::{self, Trace},
    },
    files::{self, FileHashes, Stamp},
    model::{Error, InputValues},
    plan::Action,
    run::{
        TaskResult,
        configure::{self, Configured},
        dependency,
        job::Job,
        observed,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    time::SystemTime,
};

pub fn configure(project: &mut Project, job: &mut Job, action: &Action) -> TaskResult {
    let request = job
        .unit
        .recipe
        .cmake
        .as_ref()
        .ok_or_else(|| Error::failed("a project isn't built by CMake"))?;
    let (root, folders, state, hashes) =
        (job.shared.run.root, &project.tree.folders, &mut project.state, &mut project.hashes);
    let builds_other_targets = ["targets", "build-args"]
        .iter()
        .any(|name| state.inputs.get(name) != project.inputs.get(name));
    state.inputs = project.inputs.clone();
    (state.install_stamp, state.ninja_log) = (None, None);
    state.cmake_inputs.refresh(root, hashes);
    state.found.refresh(root, hashes);
    configure::check_source(job)?;

    // A header that only the old options generate must go. One that comes back the same gets its
    // mtime back.
    let mut former = BTreeMap::new();
    for file in state.generated.drain(..) {
        former.extend(
            hashes
                .digest(&file)
                .ok()
                .zip(files::modified(&file))
                .map(|known| (file.clone(), known)),
        );
        files::remove(&file)?;
        // A project may take a folder's presence to mean that it is filled.
        file.ancestors()
            .skip(1)
            .take_while(|folder| *folder != folders.build)
            .all(|folder| std::fs::remove_dir(folder).is_ok());
    }
    cmake::forget_configuration(&folders.build)?;
    let before: BTreeMap<_, _> =
        own_files(&folders.build).map(|file| (file.clone(), Stamp::of_path(&file))).collect();
    let (started, trace_file) = (SystemTime::now(), project.tree.state.join("trace.json"));
    let result = configure::configure(job, action, request, &trace::arguments(&trace_file));
    let trace = trace::read(&trace_file, &folders.source, &folders.build);
    files::remove(&trace_file)?;
    let is_new = |file: &Utf8PathBuf| before.get(file) != Some(&Stamp::of_path(file));
    let downloads = downloads(&folders.build, &trace);
    state.generated = own_files(&folders.build)
        .filter(|file| is_new(file) && !downloads.iter().any(|folder| file.starts_with(folder)))
        .collect();
    if builds_other_targets {
        state.remove_artifacts()?;
    }
    let configured = result?;
    for (file, (digest, modified)) in former.iter().filter(|(file, _)| can_keep_mtime(file)) {
        if hashes.digest(file).is_ok_and(|now| now == *digest) {
            let _ = files::set_modified(file, *modified);
        }
    }
    // A copied or unpacked file has its original's mtime, which the build tool takes for old.
    let changed: Vec<_> =
        state.own_sources.changed_files(root, hashes).map(|file| file.path).collect();
    state.remove_what_was_made_from(&changed, &folders.build)?;

    remove_dead_outputs(state, &configured, &trace, &folders.build)?;
    watch(state, job, &configured, trace, started, hashes);
    state.ninja = configured
        .cache
        .get("CMAKE_MAKE_PROGRAM")
        .filter(|_| request.generator == cmake::NINJA)
        .map(|entry| entry.value.clone());
    state.install_sources.clone_from(&configured.model.install_sources);
    state.installs_in_place = configured.model.install_sources.is_none()
        && configured
            .model
            .destinations
            .iter()
            .all(|folder| folder.is_relative() || folder.starts_with(&folders.prefix));
    (state.unused_options, state.overruled) = (configured.unused_options, configured.overruled);
    state.is_configured = true;
    Ok(())
}

/// A test could go on using a program or a file that is no longer built.
fn remove_dead_outputs(
    state: &mut State,
    configured: &Configured,
    trace: &Trace,
    build: &Utf8Path,
) -> TaskResult {
    if std::mem::replace(&mut state.exclusions, trace.exclusions.clone()) != trace.exclusions {
        state.remove_artifacts()?;
    }
    let artifacts: BTreeSet<Utf8PathBuf> =
        configured.model.targets.iter().flat_map(|target| target.artifacts.clone()).collect();
    let custom: BTreeSet<Utf8PathBuf> = trace
        .custom_outputs
        .iter()
        .filter(|file| file.starts_with(build) && *file != build)
        .cloned()
        .collect();
    let is_remade = |file: &&Utf8PathBuf| {
        state.generated.contains(file) || artifacts.contains(*file) || custom.contains(*file)
    };
    state
        .artifacts
        .iter()
        .chain(&state.custom_outputs)
        .filter(|file| !is_remade(file) && file.is_file())
        .try_for_each(|dead| files::remove(dead))?;
    (state.artifacts, state.custom_outputs) = (artifacts, custom);
    Ok(())
}

/// Writes down all that this configure hung on.
fn watch(
    state: &mut State,
    job: &Job,
    configured: &Configured,
    trace: Trace,
    started: SystemTime,
    hashes: &mut FileHashes,
) {
    let (run, source) = (job.shared.run, &job.bindings.own.source);
    let is_foreign = |path: &Utf8PathBuf| observed::is_foreign(job, path);
    let lists: Vec<_> = configured
        .model
        .inputs
        .iter()
        .map(|path| depfiles::tidy(path))
        .filter(is_foreign)
        .collect();
    state.cmake_inputs.env = variables_named_in(
        job,
        lists.iter().filter(|file| file.starts_with(source) || file.starts_with(run.root)),
    );
    let written: BTreeSet<_> = trace.written.into_iter().filter(is_foreign).collect();
    let read = trace
        .read
        .into_iter()
        .filter(is_foreign)
        .chain(lists)
        .filter(|file| !written.contains(file));
    state.cmake_inputs.replace_files(read, run.root, Some(started), hashes);
    state.written.replace_files(written, run.root, None, hashes);

    state.globs = trace
        .globs
        .into_iter()
        .filter(|glob| {
            is_foreign(&glob.pattern)
                && (glob.pattern.starts_with(source) || glob.pattern.starts_with(run.root))
        })
        .collect();
    state.globbed = state.globs.iter().flat_map(trace::Glob::matches).collect();
    state.custom_readers = trace.custom_readers;
    state.custom_readers.retain(|read, _| is_foreign(read));
    state
        .custom_readers
        .values_mut()
        .for_each(|outputs| outputs.retain(|output| state.custom_outputs.contains(output)));

    let found = observed::found_by_cmake(configured)
        .into_iter()
        .filter(|path| is_foreign(path) && !state.artifacts.contains(path));
    state.found.replace_files(found, run.root, Some(started), hashes);
    state.found.env = observed::package_variables(job, configured);
    state.found.cpu =
        observed::is_tuned_for_this_cpu(configured).then(|| dependency::native_cpu(run, job.unit));
}

/// The trace has only the value of a `$ENV{NAME}`.
fn variables_named_in<'a>(
    job: &Job,
    lists: impl Iterator<Item = &'a Utf8PathBuf>,
) -> BTreeMap<String, Option<String>> {
    let mut named = BTreeMap::new();
    for text in lists.filter_map(|file| files::read_lossy(file).ok()) {
        let names = text.split("ENV{").skip(1).filter_map(|rest| rest.split('}').next());
        for name in names.filter(|name| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !["PWD", "_"].contains(name)
        }) {
            named.insert(
                name.into(),
                job.unit
                    .environment
                    .variables
                    .get(name)
                    .map(|value| InputValues::variable(name, value)),
            );
        }
    }
    named
}

/// What FetchContent unpacked, which it wouldn't fetch again. It reads the cache itself, as a
/// failed configure has one too.
fn downloads(build: &Utf8Path, trace: &Trace) -> Vec<Utf8PathBuf> {
    let base = cmake::read_cache(build)
        .ok()
        .and_then(|mut cache| cache.remove("FETCHCONTENT_BASE_DIR"))
        .map(|entry| entry.value.into());
    trace
        .fetched
        .iter()
        .cloned()
        .chain(base)
        .filter(|folder: &Utf8PathBuf| folder.starts_with(build) && folder != build)
        .collect()
}

/// Not CMake's own bookkeeping, nor FetchContent's.
fn own_files(build: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let is_fetched = |name: &str| name == "_deps" || name.ends_with("-subbuild");
    let enter = move |folder: &Utf8Path| {
        folder
            .file_name()
            .is_some_and(|name| !matches!(name, "CMakeFiles" | ".cmake") && !is_fetched(name))
    };
    files::walk(build, enter)
        .filter(|file| file.file_name().is_some_and(|name| !name.starts_with(".ninja_")))
}

/// A link shares its mtime with a source. With an old one, the build tool's own files would make it
/// run CMake again.
fn can_keep_mtime(file: &Utf8Path) -> bool {
    let is_build_tools = file.extension() == Some("ninja")
        || matches!(
            file.file_name(),
            Some("Makefile" | "CMakeCache.txt" | "cmake_install.cmake" | "CTestTestfile.cmake")
        );
    !is_build_tools
        && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 1)
}

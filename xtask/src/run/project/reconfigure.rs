//! Configuring a project as if for the first time, without losing the objects that are still good.

use super::invalidate;
use crate::{
    driver::{
        cmake::{self, Generator},
        depfiles,
        trace::{self, Trace},
    },
    files::{self, FileHashes, Stamp},
    model::Digest,
    plan::{Action, CMakeRequest, ProjectTree},
    run::{
        configure::{self, Configured},
        context::TaskResult,
        job::Job,
        observed,
        project_state::{ConfigureRecord, ProjectState},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    time::SystemTime,
};

pub fn configure(
    job: &mut Job,
    action: &Action,
    request: &CMakeRequest,
    tree: &ProjectTree,
    state: &mut ProjectState,
    hashes: &mut FileHashes,
) -> TaskResult {
    let root = job.run.root;
    let build = &tree.folders.build;
    state.install.stamp = None;
    state.build.ninja_log = None;
    state.configure.read.refresh(root, hashes);
    state.configure.found.refresh(root, hashes);
    configure::check_source(job)?;

    let removed = remove_generated(&mut state.configure, build, hashes)?;
    cmake::forget_configuration(build)?;
    let mut before = BTreeMap::new();
    for file in own_files(build) {
        before.insert(file.clone(), Stamp::of_path(&file));
    }

    let started = SystemTime::now();
    let trace_file = tree.state.join("trace.json");
    let result = configure::configure(job, action, request, &trace::arguments(&trace_file));
    let trace = trace::read(&trace_file, &tree.folders.source, build);
    files::remove(&trace_file)?;
    // A configure that failed has left files too, which the next one must not find.
    state.configure.generated = generated_files(build, &before, &trace);
    let configured = result?;

    restore_mtimes(&removed, hashes);
    // A copied or unpacked file has its original's mtime, which the build tool takes for old.
    let changed = state.build.generated_sources.changed_files(root, hashes);
    let changed: Vec<Utf8PathBuf> = changed.map(|file| file.path).collect();
    invalidate::remove_what_was_made_from(&changed, build, state)?;

    replace_outputs(state, &configured, &trace, build)?;
    record_rules(job, state, request, &configured, &trace);
    record_inputs(job, state, &configured, trace, started, hashes);
    state.configure.options = configured.options;
    state.configure.is_complete = true;
    Ok(())
}

struct RemovedFile {
    path: Utf8PathBuf,
    digest: Digest,
    modified: SystemTime,
}

/// A header that only the old options generate must go.
fn remove_generated(
    record: &mut ConfigureRecord,
    build: &Utf8Path,
    hashes: &mut FileHashes,
) -> TaskResult<Vec<RemovedFile>> {
    let mut removed = Vec::new();
    for path in std::mem::take(&mut record.generated) {
        if let (Ok(digest), Some(modified)) = (hashes.digest(&path), files::modified(&path)) {
            removed.push(RemovedFile { path: path.clone(), digest, modified });
        }
        files::remove(&path)?;
        // A project may take a folder's presence to mean that it is filled.
        for folder in path.ancestors().skip(1) {
            if folder == build || std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }
    Ok(removed)
}

/// A file that has come back the same gets its mtime back, so that nothing is compiled for it.
fn restore_mtimes(removed: &[RemovedFile], hashes: &mut FileHashes) {
    for RemovedFile { path, digest, modified } in removed {
        if can_keep_mtime(path) && hashes.digest(path).is_ok_and(|now| now == *digest) {
            let _ = files::set_modified(path, *modified);
        }
    }
}

/// A link shares its mtime with a source. With an old mtime, the build tool's own files would make
/// it run CMake again.
fn can_keep_mtime(file: &Utf8Path) -> bool {
    let names = ["Makefile", cmake::CACHE_FILE, "cmake_install.cmake", "CTestTestfile.cmake"];
    let is_build_tools =
        file.extension() == Some("ninja") || names.iter().any(|name| file.ends_with(name));
    let is_plain_file =
        file.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 1);
    is_plain_file && !is_build_tools
}

/// Yields the build folder's files, without the bookkeeping of CMake, Ninja and FetchContent.
fn own_files(build: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let enter = |folder: &Utf8Path| {
        let name = folder.file_name().unwrap_or_default();
        !["CMakeFiles", ".cmake", "_deps"].contains(&name) && !name.ends_with("-subbuild")
    };
    let is_ninjas = |file: &Utf8Path| file.file_name().unwrap_or_default().starts_with(".ninja_");
    files::walk(build, enter).filter(move |file| !is_ninjas(file))
}

/// What FetchContent unpacked doesn't count, since it wouldn't be fetched again if it were removed.
fn generated_files(
    build: &Utf8Path,
    before: &BTreeMap<Utf8PathBuf, Option<Stamp>>,
    trace: &Trace,
) -> Vec<Utf8PathBuf> {
    let mut downloads: Vec<Utf8PathBuf> = trace.fetched.iter().cloned().collect();
    // The cache is read again here, as a configure that failed has one too.
    if let Some(base) = cmake::read_cache(build).unwrap_or_default().remove("FETCHCONTENT_BASE_DIR")
    {
        downloads.push(base.value.into());
    }
    downloads.retain(|folder| folder.starts_with(build) && folder != build);

    let mut generated = Vec::new();
    for file in own_files(build) {
        let is_new = before.get(&file) != Some(&Stamp::of_path(&file));
        if is_new && !downloads.iter().any(|folder| file.starts_with(folder)) {
            generated.push(file);
        }
    }
    generated
}

/// Removes the outputs of rules that are gone, which a test could otherwise go on using.
fn replace_outputs(
    state: &mut ProjectState,
    configured: &Configured,
    trace: &Trace,
    build: &Utf8Path,
) -> TaskResult {
    let rules = &mut state.rules;
    if rules.exclusions != trace.exclusions {
        invalidate::remove_artifacts(rules)?;
        rules.exclusions = trace.exclusions.clone();
    }
    let artifacts: BTreeSet<Utf8PathBuf> =
        configured.model.targets.iter().flat_map(|target| target.artifacts.clone()).collect();
    let is_in_build = |file: &&Utf8PathBuf| file.starts_with(build) && *file != build;
    let custom_outputs: BTreeSet<Utf8PathBuf> =
        trace.custom_outputs.iter().filter(is_in_build).cloned().collect();

    for old in rules.artifacts.iter().chain(&rules.custom_outputs) {
        let is_still_made = artifacts.contains(old)
            || custom_outputs.contains(old)
            || state.configure.generated.contains(old);
        if !is_still_made && old.is_file() {
            files::remove(old)?;
        }
    }
    rules.artifacts = artifacts;
    rules.custom_outputs = custom_outputs;
    Ok(())
}

fn record_rules(
    job: &Job,
    state: &mut ProjectState,
    request: &CMakeRequest,
    configured: &Configured,
    trace: &Trace,
) {
    let rules = &mut state.rules;
    rules.custom_readers.clear();
    for (input, outputs) in &trace.custom_readers {
        if observed::is_external(job, input) {
            rules.custom_readers.insert(input.clone(), outputs & &rules.custom_outputs);
        }
    }
    rules.ninja = match configured.cache.get("CMAKE_MAKE_PROGRAM") {
        Some(program) if request.generator == Generator::Ninja => Some(program.value.clone()),
        _ => None,
    };

    let model = &configured.model;
    let prefix = &job.bindings.own.prefix;
    let stays_in_prefix =
        model.destinations.iter().all(|folder| folder.is_relative() || folder.starts_with(prefix));
    rules.install_sources.clone_from(&model.install_sources);
    rules.installs_in_place = model.install_sources.is_none() && stays_in_prefix;
}

/// Writes down all that this configure, which began at `started`, depended on.
fn record_inputs(
    job: &Job,
    state: &mut ProjectState,
    configured: &Configured,
    trace: Trace,
    started: SystemTime,
    hashes: &mut FileHashes,
) {
    let root = job.run.root;
    let record = &mut state.configure;
    let is_external = |path: &Utf8PathBuf| observed::is_external(job, path);
    let is_users =
        |path: &Utf8Path| path.starts_with(&job.bindings.own.source) || path.starts_with(root);

    let cmake_files = configured.model.inputs.iter().map(|path| depfiles::tidy(path));
    let cmake_files: Vec<Utf8PathBuf> = cmake_files.filter(is_external).collect();
    let users_files = cmake_files.iter().filter(|file| is_users(file));
    record.read.env =
        observed::variables(job, users_files.flat_map(|file| variables_named_in(file)));

    let written: BTreeSet<Utf8PathBuf> = trace.written.into_iter().filter(is_external).collect();
    let mut read: Vec<Utf8PathBuf> = trace.read.into_iter().filter(is_external).collect();
    read.extend(cmake_files);
    read.retain(|file| !written.contains(file));
    record.read.replace_files(read, root, Some(started), hashes);
    record.written_outside.replace_files(written, root, None, hashes);

    record.globs = trace.globs.into_iter().collect();
    record.globs.retain(|glob| is_external(&glob.pattern) && is_users(&glob.pattern));
    record.glob_matches = record.globs.iter().flat_map(trace::Glob::matches).collect();

    let mut found = observed::found_by_cmake(configured);
    found.retain(|path| is_external(path) && !state.rules.artifacts.contains(path));
    record.found.replace_files(found, root, Some(started), hashes);
    record.found.env = observed::package_variables(job, configured);
    record.found.cpu =
        observed::is_tuned_for_this_cpu(configured).then(|| job.run.native_cpu(job.unit));
}

/// The trace has only the value of a `$ENV{NAME}`, so names are taken from the file's text.
fn variables_named_in(cmake_file: &Utf8Path) -> Vec<String> {
    let text = files::read_lossy(cmake_file).unwrap_or_default();
    let mut names = Vec::new();
    for rest in text.split("ENV{").skip(1) {
        let name = rest.split('}').next().unwrap_or_default();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // The shell sets these two, and they differ between runs that are otherwise the same.
        if is_plain && !["PWD", "_"].contains(&name) {
            names.push(name.into());
        }
    }
    names
}

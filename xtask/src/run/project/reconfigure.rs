//! Configuring a project as if for the first time, without losing the objects that are still good.

use super::{
    downloads::Settings,
    listing::{self, Listing},
};
use crate::{
    driver::cmake::{self, Generator},
    files::{self, FileHashes},
    observe::{
        Accesses, Answer, Answers, Audience, Mentions, ObservedInputs, Probe, Prober, Scope, Write,
    },
    plan::{Action, CMakeRequest, ProjectTree},
    run::{
        configure::{self, Configured},
        content::Served,
        context::TaskResult,
        inference,
        job::Job,
        journal::Journal,
        project_state::{BuildRules, Downloads, ProjectState},
        scope,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

pub fn configure(
    job: &mut Job,
    action: &Action,
    request: &CMakeRequest,
    tree: &ProjectTree,
    state: &mut ProjectState,
    hashes: &mut FileHashes,
) -> TaskResult {
    let build = &tree.folders.build;
    let record = &mut state.configure;
    state.install.read = None;
    state.build.test_needs.clear();
    record.number += 1;
    configure::check_source(job)?;

    let variables = job.run.variables(job.unit);
    let settings = Settings { inputs: &state.inputs, variables: &variables };
    record.downloads.remove_if_asked_for_otherwise(&settings)?;
    // A header that only the old options generate must go.
    files::remove_listed(&record.generated)?;
    record.generated.retain(|folder| folder.is_dir());
    cmake::forget_configuration(build)?;
    // The configure may now make such a folder by itself, and would write through the link.
    let mut journal = Journal::read(&tree.journal());
    files::remove_listed(&journal.links_to_folders().map(Into::into).collect())?;

    let before = list(build, &record.downloads);
    let mut served = Served::default();
    let (result, watch) = job.watch(|job| configure::configure(job, action, request, &mut served));
    let mut accesses = watch.accesses();
    inference::add_configure(&mut accesses, job, result.as_ref().ok(), &served)?;

    // A configure that failed has left files too, which the next one must not find. What it was
    // downloading may be only a part, and so may a clone if it was cut short.
    record.downloads.forget(&served.folders);
    let made = list(build, &record.downloads).since(&before).made;
    // What we filled from the store is as cheap to make again as what CMake generates.
    let is_served = |path: &Utf8PathBuf| served.folders.iter().any(|it| path.starts_with(it));
    let (filled, mut made): (BTreeSet<_>, BTreeSet<_>) = made.into_iter().partition(is_served);
    record.generated.extend(filled);
    let lacked_privileges = job.stops_observing_after(&watch);
    if result.is_err() {
        accesses.downloaded.clear();
    }
    if !job.run.cancel.is_cancelled() && !watch.is_lost && !lacked_privileges {
        record.downloads.take_from(&mut made, build, &accesses, watch.started);
        record.downloads.forget(&served.folders);
        record.downloads.note_request(&accesses.read, &settings);
    }
    record.generated.extend(made);
    if lacked_privileges || remove_obstructing_outputs(job, &mut journal, &accesses, &before)? {
        return configure(job, action, request, tree, state, hashes);
    }
    let configured = result?;

    let mut scope = scope::without_own_folders(job);
    // A step before the configure may make what it reads.
    scope.included.extend(state.steps.values().flat_map(|step| &step.made).cloned());
    scope.included.retain(|path| !path.is_dir() || !path.starts_with(build));
    record.written_outside = written_outside(job, &mut accesses, &scope, hashes);
    record.read = scope::fingerprint(job, &accesses, &scope, watch.started, hashes);
    record.read.fetched = served.fetched;
    record.read.cpu = configured.is_tuned_for_this_cpu().then(|| job.run.native_cpu(job.unit));

    let rules = rules_of(request, &configured);
    // The journal removes the rest of what is no longer built. It has no rules to go by for Xcode.
    for old in &state.rules.artifacts {
        let goes = !rules.artifacts.contains(old) || request.generator == Generator::Xcode;
        // In the source tree, the user may since have put a file of their own in its place.
        let name = old.strip_prefix(job.run.root).unwrap_or(old);
        let as_built = state.build.artifacts_outside.files.get(name.as_str());
        let is_ours = old.starts_with(build) || as_built == Some(&hashes.digest(old).ok());
        if goes && is_ours && old.is_file() && !record.generated.contains(old) {
            files::remove(old)?;
        }
    }
    state.rules = rules;
    record.options = configured.options;
    record.is_complete = true;
    Ok(())
}

/// The configure may now make by itself what a rule used to make, and must not find that there.
/// Says whether it did, and so has to run again.
fn remove_obstructing_outputs(
    job: &Job,
    journal: &mut Journal,
    accesses: &Accesses,
    before: &Listing,
) -> TaskResult<bool> {
    let is_old = |path: &&Utf8PathBuf| before.holds(path) && files::is_there(path);
    let overwritten: Vec<_> = accesses.written.keys().filter(is_old).collect();
    if job.run.cancel.is_cancelled() {
        return Ok(false);
    }
    let mut has_removed = false;
    for path in overwritten {
        if journal.has_output(path) && !files::is_behind_a_link(path) {
            files::remove(path)?;
            has_removed = true;
        }
    }
    Ok(has_removed)
}

/// CMake looks after its own folders, in which the objects lie too. But some projects generate a
/// header there.
fn list(build: &Utf8Path, downloads: &Downloads) -> Listing {
    Listing::of(&[build], &|path| {
        let is_in_cmakes = path.parent().is_some_and(|folder| folder.ends_with("CMakeFiles"));
        (is_in_cmakes && !matches!(path.extension(), Some("h" | "hh" | "hpp" | "hxx" | "inc")))
            || path.ends_with(".cmake")
            || listing::is_tools_own(path, build)
            || downloads.managed.contains(path)
            || downloads.guarded.contains(path)
    })
}

/// Returns the files and folders that the configure wrote among the user's own.
fn written_outside(
    job: &Job,
    accesses: &mut Accesses,
    scope: &Scope,
    hashes: &mut FileHashes,
) -> ObservedInputs {
    // CMake writes a draft beside a file, and drops it if the file already holds the same.
    let drafted = accesses.written.keys().filter_map(|path| path.as_str().rsplit_once(".tmp"));
    let drafted: Vec<Utf8PathBuf> = drafted.map(|(file, _)| file.into()).collect();
    for file in drafted.into_iter().filter(|file| accesses.read.contains(file)) {
        accesses.written.entry(file).or_insert(Write::Replaced);
    }

    let variables = job.run.variables(job.unit);
    let mut prober = Prober::new(job.run.root, &variables, Audience::ThisFolder, hashes);
    let mut written = ObservedInputs::default();
    for (file, how) in &accesses.written {
        let is_users = scope.watches(file) && scope.is_users(file);
        if *how != Write::Replaced || !is_users || file.as_str().contains("/.git/") {
            continue;
        }
        let name: Utf8PathBuf = file.strip_prefix(job.run.root).unwrap_or(file).into();
        let probe = if file.is_dir() { Probe::Presence(name) } else { Probe::Contents(name) };
        match prober.answer(&probe, &Mentions::default()) {
            Answer::Nothing => {}
            answer => written.insert(probe, answer),
        }
    }
    written
}

fn rules_of(request: &CMakeRequest, configured: &Configured) -> BuildRules {
    let model = &configured.model;
    let mut targets = BTreeMap::new();
    for target in &model.targets {
        let artifacts = target.artifacts.iter().map(|path| files::normalize(path));
        targets.insert(target.name.clone(), Vec::from_iter(artifacts));
    }
    let programs = model.targets.iter().filter(|target| target.is_program);
    let ninja = match configured.cache.get("CMAKE_MAKE_PROGRAM") {
        Some(program) if request.generator == Generator::Ninja => Some(program.value.clone()),
        _ => None,
    };
    let is_link_tool = |name: &str| ["CMAKE_AR", "CMAKE_LINKER", "CMAKE_RANLIB"].contains(&name);
    let link_tools = configured.found_files().filter(|(name, _)| is_link_tool(name));

    BuildRules {
        artifacts: targets.values().flatten().cloned().collect(),
        programs: programs.filter_map(|target| targets[&target.name].first().cloned()).collect(),
        targets,
        ninja,
        link_tools: link_tools.map(|(_, file)| file.to_owned()).collect(),
        library_folders: model.library_folders.clone(),
        install_sources: model.install_sources.clone(),
        uses_openmp: configured.uses_openmp(),
    }
}

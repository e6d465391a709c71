//! Providing a dependency: from the store, or else from the remote, or else by building it.

use super::{
    configure::{self, Configured},
    content::Served,
    context::{Run, TaskResult},
    fetch,
    freshness::DependencyQuery,
    inference,
    job::{Job, Watch},
    nested_builds, option_warnings, optional_inputs,
    output::{BuiltUnit, ProvidedDependency, TaskOutput},
    scope, staging,
    task_context::TaskContext,
};
use crate::{
    config::BuildSystem,
    driver::{cmake, logs::Section},
    files::{self, FileHashes, Inventory, Item, Lock},
    model::{Compiler, Decision, Digest, Error, Event, Method, Outcome, Phase, Reason},
    observe::{Accesses, ObservedInputs},
    plan::{ActionKind, Dependency, Folders, Unit},
    source::Tree,
    store::{Claim, Entry, Lookup, Record},
};
use camino::Utf8PathBuf;
use std::{os::unix::fs::symlink, sync::Arc};

/// Each build gets its own copy of the source, since some write into it.
pub fn source_copy(run: Run, entry: &str) -> Utf8PathBuf {
    run.store.work_folder(entry).join("source")
}

/// Returns a dependency's folders as its own commands see them.
pub fn building_folders(run: Run, unit: &Unit, entry: &str) -> Folders {
    let source = unit.package.source.inside(&source_copy(run, entry));
    let build = match unit.package.build_system {
        BuildSystem::Commands => source.clone(),
        _ => run.store.work_folder(entry).join("build"),
    };
    Folders { source, build, prefix: run.store.prefix(entry) }
}

/// Returns a dependency's folders as the packages that need it see them.
pub fn finished_folders(run: Run, unit: &Unit, entry: &str) -> Folders {
    let pristine = unit.source.as_ref().map(|source| run.sources().tree_folder(source));
    let source = unit.package.source.inside(&pristine.unwrap_or_default());
    Folders { source, ..building_folders(run, unit, entry) }
}

pub fn provide(context: &TaskContext, dependency: &Dependency) -> TaskResult<TaskOutput> {
    let run = context.run;
    let id = context.task.unit;
    let deps = context.received.references();
    let query = DependencyQuery { run, unit: context.unit, key: &dependency.key, deps };
    // A hit takes no lock, so that runs which only read never wait for each other.
    let (entry, outcome) = match query.look_up() {
        Lookup::Hit(entry) => (*entry, Outcome::Cached),
        Lookup::Miss(_) => provide_under_lock(context, &query)?,
    };
    run.store.mark_used(&entry.record);

    let mut source = None;
    if run.plan.sources_in_use.contains(&id) {
        source = Some(fetch::obtain(run, id)?);
    }
    let record = &entry.record;
    let method = record.observed.method;
    run.tell(Event::Finished { unit: id, outcome, prefix: record.prefix.clone(), method });
    let built = Arc::new(BuiltUnit {
        folders: finished_folders(run, context.unit, &record.entry),
        reference: record.reference(),
        cmake_packages: record.files.files().filter_map(cmake::config_package).collect(),
        unused_options: record.unused_options.clone(),
    });
    let provided = ProvidedDependency { built, entry, outcome, _source: source };
    Ok(TaskOutput::Dependency(Box::new(provided)))
}

fn provide_under_lock(
    context: &TaskContext,
    query: &DependencyQuery,
) -> TaskResult<(Entry, Outcome)> {
    let run = context.run;
    let name = context.unit.name();
    run.store.prepare()?;
    let lock_file = run.store.lock_file(&format!("{name}-{}.build", query.key.short()));
    let _lock = Lock::wait(&lock_file, &format!("building {name}"), run.events, run.cancel)?;

    // Another run may have built it while we waited.
    let mut reason = match query.decide() {
        Decision::Fresh(entry) => return Ok((*entry, Outcome::Cached)),
        Decision::Stale(reason) => reason,
    };
    let announce = |verb: &'static str, reason: Option<Reason>| {
        if let Some(reason) = reason {
            let unit = context.task.unit;
            run.tell(Event::Stale { unit, verb: verb.into(), reason: reason.to_string() });
        }
    };
    // Changed inputs only say why there is no entry. Any other reason is a fault in one.
    let has_faulty_entry = !matches!(reason, None | Some(Reason::InputsChanged(_)));

    if let Some(remote) = run.remote {
        match query.ask(|entry_query| remote.restore(entry_query, run.events))? {
            Lookup::Hit(entry) => {
                if has_faulty_entry {
                    announce("Replacing", reason);
                }
                return Ok((*entry, Outcome::Restored));
            }
            Lookup::Miss(Some(misfit)) if !has_faulty_entry => reason = Some(misfit),
            Lookup::Miss(_) => {}
        }
    }
    announce("Rebuilding", reason);
    Ok((build(context, query, true)?, Outcome::Built))
}

/// Learns what the dependency fetches by itself: from its entry, or else by configuring it.
pub fn discover(context: &TaskContext, dependency: &Dependency) -> TaskResult<TaskOutput> {
    let deps = context.received.references();
    let query =
        DependencyQuery { run: context.run, unit: context.unit, key: &dependency.key, deps };
    if let Lookup::Hit(entry) = query.look_up() {
        return Ok(TaskOutput::Discovered(entry.record.observed.fetched));
    }
    let (mut job, claim, _source) = begin(context, &dependency.key)?;
    job.stop_observing();
    let mut served = Served::default();
    run_actions(&mut job, &claim, &mut served)?;
    files::remove(&inference::trace_file(&job))?;
    let work = claim.work.clone();
    drop(claim);
    files::remove(&work)?;
    Ok(TaskOutput::Discovered(served.fetched))
}

/// Claims an entry, and copies the source into its work folder.
fn begin<'a>(context: &'a TaskContext<'a>, key: &Digest) -> TaskResult<(Job<'a>, Claim, Tree)> {
    let run = context.run;
    let source = fetch::obtain(run, context.task.unit)?;
    let claim = run.store.claim(context.unit.name(), key)?;
    let folders = building_folders(run, context.unit, &claim.entry);
    source.copy_to(&source_copy(run, &claim.entry))?;
    fs_err::create_dir_all(&folders.build)?;

    let job = Job::new(context, folders, run.store.log_folder(&claim.entry));
    configure::check_source(&job)?;
    check_has_cmake_lists(&job)?;
    Ok((job, claim, source))
}

/// Returns what CMake's configure found, if the dependency has one.
fn run_actions(
    job: &mut Job,
    claim: &Claim,
    served: &mut Served,
) -> TaskResult<Option<Configured>> {
    let mut configured = None;
    job.run_actions(|job, action| match &action.kind {
        ActionKind::CMakeConfigure(request) => {
            configured = Some(configure::configure(job, action, request, served)?);
            Ok(())
        }
        ActionKind::Command if action.phase == Phase::Install => {
            staging::install_in_place(job, action, &claim.work.join("strays"))
        }
        _ => job.perform(action),
    })?;
    Ok(configured)
}

fn build(context: &TaskContext, query: &DependencyQuery, may_observe: bool) -> TaskResult<Entry> {
    let run = context.run;
    let unit = context.unit;
    let (mut job, claim, source) = begin(context, query.key)?;
    if unit.package.build_system == BuildSystem::Prebuilt {
        install_prebuilt(&mut job)?;
    }
    if !may_observe {
        job.stop_observing();
    }
    let mut served = Served::default();
    let (result, watch) = job.watch(|job| run_actions(job, &claim, &mut served));
    if job.stops_observing_after(&watch) {
        drop((job, claim));
        return build(context, query, false);
    }
    let mut accesses = watch.accesses();
    let configured = result.as_ref().ok().and_then(Option::as_ref);
    inference::add_configure(&mut accesses, &job, configured, &served)?;
    let configured = result?;
    if configured.is_some() {
        let made: Vec<_> = files::walk(&job.bindings.own.build, |_| true).collect();
        nested_builds::warn(&job, &nested_builds::check(&job, made.iter()));
    }

    let mut hashes = run.store.hashes(&claim.entry);
    let files = Inventory::of(&claim.prefix, &mut hashes, run.cancel)?;
    check_install(&job, &files, &claim)?;
    if accesses.method != Method::Observed {
        inference::add_build(&mut accesses, &job, configured.as_ref());
        inference::add_files_in_settings(&mut accesses, &job);
    }
    let unused_inputs = match &configured {
        Some(configured) => optional_inputs::unused(&job, configured, &accesses, &files),
        None => Vec::new(),
    };
    let mut observed = fingerprint(&job, configured.as_ref(), &accesses, &watch, &mut hashes);
    observed.fetched = served.fetched;
    let options = configured.map(|configured| configured.options).unwrap_or_default();
    option_warnings::warn_of_overruled(run, unit, &options);

    let record = Record {
        format: Record::FORMAT,
        package: unit.name().into(),
        key: query.key.clone(),
        entry: claim.entry.clone(),
        prefix: claim.prefix.clone(),
        inputs: unit.recipe.inputs.values(),
        contents: files.digest(),
        source: unit.source.as_ref().map(|source| source.id()),
        unused_options: options.unused,
        unused_inputs,
        files,
        transitive_deps: query.deps.clone(),
        observed,
        origin: None,
    };
    let work = claim.work.clone();
    let copy = source_copy(run, &claim.entry);
    let entry = run.store.publish(claim, record, run.cancel)?;
    // Removing thousands of files would hold up the packages that need this one.
    context.background.start(move || {
        // Debug information names the copy, so a link lets a debugger show the source.
        if files::make_empty_folder(&work).is_ok() {
            let _ = symlink(&source.folder, copy);
        }
    });
    Ok(entry)
}

fn check_has_cmake_lists(job: &Job) -> TaskResult {
    let package = &job.unit.package;
    let lists = job.bindings.own.source.join("CMakeLists.txt");
    if package.build_system != BuildSystem::CMake || lists.exists() {
        return Ok(());
    }
    let error = Error::input(format!("the source of `{}` has no CMakeLists.txt", package.name))
        .at(&package.source.origin)
        .help("name the directory to build with `subdir`, or set `build-system`");
    Err(error.into())
}

fn install_prebuilt(job: &mut Job) -> TaskResult {
    job.begin(Phase::Install)?;
    let folders = &job.bindings.own;
    for item in files::children(&folders.source) {
        fs_err::rename(&item, folders.prefix.join(item.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

fn check_install(job: &Job, installed: &Inventory, claim: &Claim) -> TaskResult {
    if installed.files().next().is_none() {
        let error =
            Error::failed(format!("{} installed nothing into {}", job.label(), claim.prefix));
        let help = "a dependency must install into `${prefix}`; look for an option that turns its \
                    install rules on";
        return Err(error.help(help).into());
    }
    let build = claim.work.join("build");
    for (name, item) in &installed.0 {
        if matches!(item, Item::Link(target) if target.starts_with(&build)) {
            let error = Error::failed(format!(
                "`{}` installed {name} as a link into its build directory, which isn't kept",
                job.unit.name()
            ));
            return Err(error.help("make it install a copy").into());
        }
    }
    Ok(())
}

fn fingerprint(
    job: &Job,
    configured: Option<&Configured>,
    accesses: &Accesses,
    watch: &Watch,
    hashes: &mut FileHashes,
) -> ObservedInputs {
    let scope = scope::without_own_folders(job);
    let mut inputs = scope::fingerprint(job, accesses, &scope, watch.started, hashes);

    let is_tuned_for_this_cpu = match configured {
        Some(configured) => configured.is_tuned_for_this_cpu(),
        None => inference::texts_with_command_lines(job)
            .iter()
            .any(|log| Section { log, start: 0 }.mentions(&Compiler::NATIVE)),
    };
    inputs.cpu = is_tuned_for_this_cpu.then(|| job.run.native_cpu(job.unit));
    inputs
}

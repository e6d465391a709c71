//! Providing a dependency: from the store if a valid entry is there, and else by building one.

use super::{Installed, Run, Shared, TaskResult, configure, fetch, job::Job, observed};
use crate::{
    config::BuildSystem,
    driver::{cmake, depfiles, logs::Section},
    files::{self, Inventory, Lock},
    model::{Compiler, Error, Event, Outcome, Phase, Reason, UnitId},
    plan::{Folders, Unit},
    remote::Remote,
    store::{Claim, Entry, EntryQuery, EntryRef, Lookup, ObservedInputs, Record},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, os::unix::fs::symlink, sync::atomic::Ordering, time::SystemTime};

pub fn look_up(run: Run, unit: &Unit, transitive_deps: BTreeMap<String, EntryRef>) -> Lookup {
    with_query(run, unit, transitive_deps, |query| run.store.find(query))
}

fn with_query<T>(
    run: Run,
    unit: &Unit,
    transitive_deps: BTreeMap<String, EntryRef>,
    ask: impl FnOnce(&EntryQuery) -> T,
) -> T {
    ask(&EntryQuery {
        package: &unit.package.name,
        key: &unit.key,
        transitive_deps,
        root: run.root,
        variables: &unit.environment.variables,
        cpu: &|| native_cpu(run, unit),
    })
}

pub fn native_cpu(run: Run, unit: &Unit) -> String {
    run.facts
        .native_cpu(&unit.environment, unit.cxx.as_ref().map_or(&[], |compiler| &compiler.argv))
}

/// Why there is no entry for the key, if the package was ever built.
pub fn explain_miss(run: Run, unit: &Unit) -> Option<Reason> {
    let (_, changes) = run
        .store
        .nearest(&unit.package.name, &unit.inputs)
        .filter(|(_, changes)| !changes.is_empty())?;
    Some(Reason::InputsChanged(changes))
}

/// A dependency's folders as the packages above it see them.
pub fn finished_folders(run: Run, unit: &Unit, entry: &str) -> Folders {
    let tree =
        unit.source.as_ref().map(|source| run.sources().tree_folder(source)).unwrap_or_default();
    Folders { source: unit.package.source.inside(&tree), ..building_folders(run, unit, entry) }
}

/// Each build gets its own copy of the source, since some write into it.
pub fn building_folders(run: Run, unit: &Unit, entry: &str) -> Folders {
    let work = run.store.work_folder(entry);
    let source = unit.package.source.inside(&work.join("source"));
    let build = if unit.package.build_system == BuildSystem::Commands {
        source.clone()
    } else {
        work.join("build")
    };
    Folders { source, build, prefix: run.store.prefix(entry) }
}

pub fn provide(shared: &Shared, id: UnitId) -> TaskResult {
    let (run, unit) = (shared.run, &shared.run.plan.units[id]);
    if run.options.tests.no_build {
        return Ok(());
    }
    let transitive_deps: BTreeMap<_, _> = shared
        .needed(id)
        .map(|(name, installed)| (name.clone(), installed.reference.clone()))
        .collect();
    let (entry, outcome) = match look_up(run, unit, transitive_deps.clone()) {
        Lookup::Hit(entry) => (*entry, Outcome::Cached),
        Lookup::Miss(_) => {
            run.store.prepare()?;
            let lock =
                run.store.lock_file(&format!("{}-{}.build", unit.package.name, unit.key.short()));
            let _building = Lock::wait(
                &lock,
                &format!("building {}", unit.package.name),
                run.events,
                run.cancel,
            )?;
            match look_up(run, unit, transitive_deps.clone()) {
                Lookup::Hit(entry) => (*entry, Outcome::Cached),
                Lookup::Miss(fault) => restore_or_build(shared, id, transitive_deps, fault)?,
            }
        }
    };
    run.store.mark_used(&entry.record);
    // A package above may read its source.
    let source = run.plan.reads_source_of(id).then(|| fetch::obtain(shared, id)).transpose()?;
    let record = &entry.record;
    let _ = shared.units[id].unused_options.set(record.unused_options.clone());
    (run.events)(Event::Finished { unit: id, outcome, prefix: record.prefix.clone() });
    let _ = shared.units[id].installed.set(Installed {
        folders: finished_folders(run, unit, &record.entry),
        reference: record.reference(),
        packages: record.files.files().filter_map(cmake::config_package).collect(),
        entry: Some((entry, outcome)),
        _source: source,
    });
    Ok(())
}

/// `fault` is what is wrong with the store's own entries for the key.
fn restore_or_build(
    shared: &Shared,
    id: UnitId,
    transitive_deps: BTreeMap<String, EntryRef>,
    fault: Option<Reason>,
) -> TaskResult<(Entry, Outcome)> {
    let (run, unit) = (shared.run, &shared.run.plan.units[id]);
    let restore = |remote: &Remote| {
        with_query(run, unit, transitive_deps.clone(), |query| remote.restore(query, run.events))
    };
    let misfit = match run.remote.map(restore).transpose()? {
        Some(Lookup::Hit(entry)) => {
            fault.into_iter().for_each(|reason| {
                (run.events)(Event::Stale {
                    unit: id,
                    verb: "Replacing".into(),
                    reason: reason.to_string(),
                })
            });
            shared.has_stored.store(true, Ordering::Relaxed);
            return Ok((*entry, Outcome::Restored));
        }
        Some(Lookup::Miss(misfit)) => misfit,
        None => None,
    };
    if let Some(reason) = fault.or(misfit).or_else(|| explain_miss(run, unit)) {
        (run.events)(Event::Stale {
            unit: id,
            verb: "Rebuilding".into(),
            reason: reason.to_string(),
        });
    }
    Ok((build(shared, id, transitive_deps)?, Outcome::Built))
}

fn build(
    shared: &Shared,
    id: UnitId,
    transitive_deps: BTreeMap<String, EntryRef>,
) -> TaskResult<Entry> {
    let (run, unit) = (shared.run, &shared.run.plan.units[id]);
    let tree = fetch::obtain(shared, id)?;
    let claim = run.store.claim(&unit.package.name, &unit.key)?;
    let folders = building_folders(run, unit, &claim.entry);
    tree.copy_to(&claim.work.join("source"))?;
    fs_err::create_dir_all(&folders.build)?;
    let mut job = Job::new(shared, id, folders.clone(), run.store.log_folder(&claim.entry));
    configure::check_source(&job)?;
    if unit.package.build_system == BuildSystem::Prebuilt {
        job.begin(Phase::Install)?;
        files::children(&folders.source).iter().try_for_each(|item| {
            fs_err::rename(item, folders.prefix.join(item.file_name().unwrap_or_default()))
        })?;
    } else if unit.recipe.cmake.is_some() && !folders.source.join("CMakeLists.txt").exists() {
        let error =
            Error::input(format!("the source of `{}` has no CMakeLists.txt", unit.package.name))
                .at(&unit.package.source.origin);
        return Err(error
            .help("name the folder to build with `subdir`, or set `build-system`")
            .into());
    }

    let (started, mut configured) = (SystemTime::now(), None);
    job.walk(Phase::Configure..=Phase::Install, &mut |job, action| match &unit.recipe.cmake {
        Some(request) if action.phase == Phase::Configure => {
            configure::configure(job, action, request, &[]).map(|done| configured = Some(done))
        }
        _ => job.perform(action).map(drop),
    })?;

    let mut hashes = run.store.hashes(&claim.entry);
    let files = Inventory::of(&claim.prefix, &mut hashes, run.cancel)?;
    if files.files().next().is_none() {
        let error =
            Error::failed(format!("{} installed nothing into {}", job.label(), claim.prefix));
        return Err(error
            .help("a dependency must install into `${prefix}`; look for an option that turns its install rules on")
            .into());
    }
    let observed = gather_observed(&job, configured.as_ref(), started, &mut hashes);
    configured
        .iter()
        .for_each(|done| configure::report_options(&job, &done.unused_options, &done.overruled));
    let record = Record {
        format: Record::FORMAT,
        package: unit.package.name.clone(),
        key: unit.key.clone(),
        entry: claim.entry.clone(),
        prefix: claim.prefix.clone(),
        inputs: unit.inputs.clone(),
        contents: files.digest(),
        source: unit.source.as_ref().map(|source| source.id()),
        unused_options: configured.map(|done| done.unused_options).unwrap_or_default(),
        files,
        transitive_deps,
        observed,
        origin: None,
    };
    check_links(&record, &claim)?;
    let work = claim.work.clone();
    let entry = run.store.publish(claim, record, run.cancel)?;
    shared.has_stored.store(true, Ordering::Relaxed);
    // Removing thousands of files would hold up the packages above.
    shared.background.start(move || {
        // Debug information names the copy, so the link lets debuggers and sanitizers show the
        // source.
        let _ = files::make_empty_folder(&work)
            .and_then(|()| symlink(&tree.folder, work.join("source")));
    });
    Ok(entry)
}

fn gather_observed(
    job: &Job,
    configured: Option<&configure::Configured>,
    since: SystemTime,
    hashes: &mut files::FileHashes,
) -> ObservedInputs {
    let (run, build) = (job.shared.run, &job.bindings.own.build);
    let mut read: Vec<Utf8PathBuf> = depfiles::in_build_folder(build).into_keys().collect();
    read.extend(observed::named_in_settings(job));
    let mut observed = ObservedInputs::default();
    let is_native = if let Some(configured) = configured {
        read.extend(
            observed::found_by_cmake(configured)
                .into_iter()
                .chain(configured.model.inputs.iter().cloned()),
        );
        observed.env = observed::package_variables(job, configured);
        observed::is_tuned_for_this_cpu(configured)
    } else {
        let texts = [job.log_of(Phase::Build), build.join("config.status"), build.join("Makefile")];
        read.extend(observed::libraries_named_in(job, &texts));
        texts.iter().any(|log| Section { log, start: 0 }.mentions(&Compiler::NATIVE))
    };
    observed.cpu = is_native.then(|| native_cpu(run, job.unit));
    observed.replace_files(
        read.into_iter().filter(|path| observed::is_foreign(job, path)),
        run.root,
        Some(since),
        hashes,
    );
    observed
}

/// The build folder is about to go.
fn check_links(record: &Record, claim: &Claim) -> TaskResult {
    let into_build = |item: &files::Item| matches!(item, files::Item::Link(target) if target.starts_with(claim.work.join("build")));
    match record.files.0.iter().find(|(_, item)| into_build(item)) {
        Some((name, _)) => {
            let error = Error::failed(format!(
                "`{}` installed {name} as a link into its build folder, which isn't kept",
                record.package
            ));
            Err(error.help("make it install a copy").into())
        }
        None => Ok(()),
    }
}

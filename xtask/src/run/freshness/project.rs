//! What has changed since a project's build folder was made, and what that costs.

use super::disk::Disk;
use crate::{
    driver::cmake,
    model::{ChangeCost, Decision, Input, Inputs, Reason},
    plan::{ProjectTree, Unit},
    run::{
        context::Run,
        project_state::{BusyMark, ProjectState},
    },
    store::EntryRef,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// Each remedy costs more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// What was made from the changed files is removed, so that the build tool makes it again.
    Recompile,
    /// What the old steps after the install made is removed, so that the new ones start afresh.
    Reinstall,
    /// CMake runs from an empty cache, but the objects stay: the build tool sees by itself whose
    /// command has changed.
    Reconfigure,
    /// The project is built from an empty folder.
    Wipe,
}

#[derive(Debug)]
pub struct Staleness {
    /// This is the costliest remedy that any change calls for.
    pub remedy: Remedy,
    /// This is the first change that calls for it.
    pub reason: Reason,
    // Short of a wipe, the lesser changes need their own remedies too.
    pub changed_sources: Vec<Utf8PathBuf>,
    pub must_relink: bool,
    pub must_undo_steps: bool,
}

/// All that a decision rests on, apart from the project's record and the disk.
pub struct ProjectQuery<'a> {
    pub root: &'a Utf8Path,
    pub tree: &'a ProjectTree,
    pub inputs: Inputs,
    pub variables: &'a BTreeMap<String, String>,
    pub native_cpu: Box<dyn Fn() -> String + 'a>,
    pub is_fresh_requested: bool,
}

impl<'a> ProjectQuery<'a> {
    /// The plan knows only the keys of the packages that it needs. `deps` has their very builds.
    pub fn new(
        run: Run<'a>,
        unit: &'a Unit,
        tree: &'a ProjectTree,
        deps: &BTreeMap<String, EntryRef>,
    ) -> Self {
        let mut inputs = unit.recipe.inputs.clone();
        for (name, built) in deps {
            let value = format!("{} ({})", built.entry, &built.contents.short()[..8]);
            inputs.insert(format!("needs.{name}"), Input { value, cost: ChangeCost::Reconfigure });
        }
        Self {
            root: run.root,
            tree,
            inputs,
            variables: &unit.environment.variables,
            native_cpu: Box::new(move || run.native_cpu(unit)),
            is_fresh_requested: run.options.fresh,
        }
    }

    pub fn decide(
        &self,
        state: Option<&ProjectState>,
        disk: &mut dyn Disk,
    ) -> Decision<(), Staleness> {
        let mut found = Changes::default();
        if self.is_fresh_requested {
            found.add(Remedy::Wipe, Reason::FreshRequested);
        } else if disk.exists(&BusyMark::of(self.tree).0) {
            found.add(Remedy::Wipe, Reason::LastRunKilled);
        } else if let Some(state) = state
            && disk.exists(&self.tree.folders.build)
        {
            self.compare_declared(state, disk, &mut found);
            if !found.calls_for_wipe() {
                self.check_configure(state, disk, &mut found);
                self.compare_observed(state, disk, &mut found);
            }
        } else {
            found.add(Remedy::Wipe, Reason::NoRecord);
        }
        found.into_decision()
    }

    /// Looks again after steps have run, which may have changed files. A wipe would take those
    /// steps' own output, so it goes no further than configuring again.
    pub fn decide_after_steps(
        &self,
        state: &ProjectState,
        disk: &mut dyn Disk,
    ) -> Decision<(), Staleness> {
        let mut found = Changes::default();
        self.compare_observed(state, disk, &mut found);
        if let Some((remedy, _)) = &mut found.worst {
            *remedy = Remedy::Reconfigure.min(*remedy);
        }
        found.into_decision()
    }

    fn compare_declared(&self, state: &ProjectState, disk: &dyn Disk, found: &mut Changes) {
        let (changes, costs): (Vec<_>, BTreeSet<_>) =
            self.inputs.changes_since(&state.inputs).into_iter().unzip();
        let Some(highest) = costs.last() else { return };
        found.must_relink = costs.contains(&ChangeCost::ReconfigureAndRelink);
        found.must_undo_steps = costs.contains(&ChangeCost::Reinstall);

        let remedy = match highest {
            ChangeCost::CleanBuild => Remedy::Wipe,
            _ if found.must_undo_steps && state.install.is_altered_by_steps => Remedy::Wipe,
            ChangeCost::Reinstall => Remedy::Reinstall,
            // An ExternalProject keeps a CMake cache of its own, which would outlive ours.
            _ if disk.has_nested_build(&self.tree.folders.build) => Remedy::Wipe,
            ChangeCost::Reconfigure | ChangeCost::ReconfigureAndRelink => Remedy::Reconfigure,
        };
        found.add(remedy, Reason::InputsChanged(changes));
    }

    fn check_configure(&self, state: &ProjectState, disk: &mut dyn Disk, found: &mut Changes) {
        let cache = self.tree.folders.build.join(cmake::CACHE_FILE);
        if !state.configure.is_complete {
            found.add(Remedy::Reconfigure, Reason::ConfigureUnfinished);
        } else if !disk.exists(&cache) {
            found.add(Remedy::Reconfigure, Reason::CMakeCacheGone);
        } else if disk.digest_of(&cache) != state.configure.cmake_cache {
            found.add(Remedy::Reconfigure, Reason::CMakeCacheEdited);
        }
    }

    fn compare_observed(&self, state: &ProjectState, disk: &mut dyn Disk, found: &mut Changes) {
        let configure = &state.configure;
        for file in state.build.sources.changed_files(self.root, disk) {
            // A system header may also have decided a configure check.
            let remedy =
                if self.is_users(&file.path) { Remedy::Recompile } else { Remedy::Reconfigure };
            found.add(remedy, file.reason);
            found.changed_sources.push(file.path);
        }
        for file in configure.found.changed_files(self.root, disk) {
            // A system library or program may have gone into anything, in ways that nobody records.
            let remedy = if self.is_users(&file.path) { Remedy::Reconfigure } else { Remedy::Wipe };
            found.add(remedy, file.reason);
            found.must_relink = true;
        }
        if let Some(reason) = configure.found.changed_machine(self.variables, &self.native_cpu) {
            found.add(Remedy::Wipe, reason);
        }
        for files in [&configure.read, &configure.written_outside] {
            if let Some(file) = files.changed_files(self.root, disk).next() {
                found.add(Remedy::Reconfigure, file.reason);
            }
        }
        if let Some(reason) = configure.read.changed_machine(self.variables, &self.native_cpu) {
            found.add(Remedy::Reconfigure, reason);
        }
        if let Some(reason) = self.changed_glob(state, disk) {
            found.add(Remedy::Reconfigure, reason);
        }
        if let Some(file) = state.build.artifacts_outside.changed_files(self.root, disk).next() {
            found.add(Remedy::Recompile, file.reason);
            found.must_relink = true;
        }
    }

    fn changed_glob(&self, state: &ProjectState, disk: &dyn Disk) -> Option<Reason> {
        let now: BTreeSet<Utf8PathBuf> =
            state.configure.globs.iter().flat_map(|glob| disk.glob(glob)).collect();
        let file = state.configure.glob_matches.symmetric_difference(&now).next()?;
        let name = file.strip_prefix(self.root).unwrap_or(file).to_owned();
        if now.contains(file) {
            Some(Reason::GlobMatchAdded(name))
        } else {
            Some(Reason::GlobMatchRemoved(name))
        }
    }

    fn is_users(&self, path: &Utf8Path) -> bool {
        path.starts_with(self.root) || path.starts_with(&self.tree.folders.source)
    }
}

/// The changes that have been found so far.
#[derive(Default)]
struct Changes {
    worst: Option<(Remedy, Reason)>,
    changed_sources: Vec<Utf8PathBuf>,
    must_relink: bool,
    must_undo_steps: bool,
}

impl Changes {
    fn add(&mut self, remedy: Remedy, reason: Reason) {
        if self.worst.as_ref().is_none_or(|(worst, _)| remedy > *worst) {
            self.worst = Some((remedy, reason));
        }
    }

    fn calls_for_wipe(&self) -> bool {
        matches!(self.worst, Some((Remedy::Wipe, _)))
    }

    fn into_decision(self) -> Decision<(), Staleness> {
        let Self { worst, changed_sources, must_relink, must_undo_steps } = self;
        match worst {
            None => Decision::Fresh(()),
            Some((remedy, reason)) => Decision::Stale(Staleness {
                remedy,
                reason,
                changed_sources,
                must_relink,
                must_undo_steps,
            }),
        }
    }
}

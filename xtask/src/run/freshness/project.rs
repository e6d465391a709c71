//! What has changed since a project's build folder was made, and what that costs.

use super::disk::Disk;
use crate::{
    driver::cmake,
    files::FileHashes,
    model::{ChangeCost, Decision, Fetched, Input, Inputs, Reason},
    observe::{Answer, Audience, Mentions, Probe, Prober},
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
    /// What the old steps after the install made is removed, so that the new ones start afresh.
    Reinstall,
    /// CMake runs from an empty cache, but the objects stay: the journal sees whose rule has
    /// changed.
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
    /// A step after the install has changed, whatever else has.
    pub must_undo_steps: bool,
}

type MovedPin<'a> = dyn Fn(&[Fetched]) -> Option<Reason> + 'a;

/// All that a decision rests on, apart from the project's record and the disk.
pub struct ProjectQuery<'a> {
    pub root: &'a Utf8Path,
    pub tree: &'a ProjectTree,
    pub inputs: Inputs,
    pub deps: BTreeMap<String, EntryRef>,
    pub variables: BTreeMap<String, String>,
    pub native_cpu: Box<dyn Fn() -> String + 'a>,
    pub moved_pin: Box<MovedPin<'a>>,
    pub is_fresh_requested: bool,
    /// The run is known to have an observer.
    pub is_observed: bool,
    /// The last tests changed or removed these files.
    pub altered_by_tests: BTreeSet<Utf8PathBuf>,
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
            deps: deps.clone(),
            variables: run.variables(unit),
            native_cpu: Box::new(move || run.native_cpu(unit)),
            moved_pin: Box::new(move |fetched| run.moved_pin(fetched)),
            is_fresh_requested: run.options.fresh,
            is_observed: false,
            altered_by_tests: BTreeSet::new(),
        }
    }

    pub fn real_disk<'d>(&'d self, hashes: &'d mut FileHashes) -> Prober<'d> {
        Prober::new(self.root, &self.variables, Audience::ThisFolder, hashes)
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
            && (!state.build.is_complete || disk.exists(&self.tree.journal()))
        {
            self.compare_declared(state, disk, &mut found);
            if let Some(name) = state.replaced_dependency(&self.deps) {
                found.add(Remedy::Wipe, Reason::BuiltAgainstOther(name.clone()));
            }
            if self.is_observed && !state.is_observed {
                found.add(Remedy::Wipe, Reason::BuiltUnobserved);
            }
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
        found.must_undo_steps = costs.contains(&ChangeCost::Reinstall);

        let mut steps = state.steps.values();
        let cant_be_undone = steps.any(|step| step.follows_install && step.has_altered_others);
        let remedy = match highest {
            ChangeCost::CleanBuild => Remedy::Wipe,
            _ if found.must_undo_steps && cant_be_undone => Remedy::Wipe,
            ChangeCost::Reinstall => Remedy::Reinstall,
            // An ExternalProject keeps a CMake cache of its own, which would outlive ours.
            _ if disk.has_nested_build(&self.tree.folders.build) => Remedy::Wipe,
            ChangeCost::Reconfigure => Remedy::Reconfigure,
        };
        found.add(remedy, Reason::InputsChanged(changes));
    }

    fn check_configure(&self, state: &ProjectState, disk: &mut dyn Disk, found: &mut Changes) {
        let cache = self.tree.folders.build.join(cmake::CACHE_FILE);
        let as_we_left_it = state.configure.cmake_cache.clone().map(Answer::Digest);
        if !state.configure.is_complete {
            found.add(Remedy::Reconfigure, Reason::ConfigureUnfinished);
        } else if !disk.exists(&cache) {
            found.add(Remedy::Reconfigure, Reason::CMakeCacheGone);
        } else if Some(disk.answer(&Probe::Contents(cache), &Mentions::default())) != as_we_left_it
        {
            found.add(Remedy::Reconfigure, Reason::CMakeCacheEdited);
        } else if let Some(file) =
            self.altered_by_tests.intersection(&state.configure.generated).next()
        {
            let name = file.strip_prefix(self.root).unwrap_or(file);
            found.add(Remedy::Reconfigure, Reason::OutputAltered(name.into()));
        }
    }

    fn compare_observed(&self, state: &ProjectState, disk: &mut dyn Disk, found: &mut Changes) {
        let configure = &state.configure;
        if let Some(reason) = configure.read.cpu_difference(&self.native_cpu) {
            found.add(Remedy::Wipe, reason);
        }
        for inputs in [&configure.read, &configure.written_outside] {
            if let Some(reason) = inputs.difference(self.root, &self.variables, disk) {
                found.add(Remedy::Reconfigure, reason);
            }
        }
        // This may ask a server, and the next configure may not want the same content at all.
        if found.worst.as_ref().is_none_or(|(remedy, _)| *remedy < Remedy::Reconfigure)
            && let Some(reason) = (self.moved_pin)(&configure.read.fetched)
        {
            found.add(Remedy::Reconfigure, reason);
        }
    }
}

/// The changes that have been found so far.
#[derive(Default)]
struct Changes {
    worst: Option<(Remedy, Reason)>,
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
        let Self { worst, must_undo_steps } = self;
        match worst {
            None => Decision::Fresh(()),
            Some((remedy, reason)) => {
                Decision::Stale(Staleness { remedy, reason, must_undo_steps })
            }
        }
    }
}

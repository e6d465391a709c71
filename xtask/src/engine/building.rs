//! The whole pipeline, from a selection to finished tasks.

use super::{
    in_place,
    planning::Pinning,
    selection::{InPlace, Selection},
    workspace::Workspace,
};
use crate::{
    model::{Error, Event, Events, Phase, Result, count, words},
    plan::{Goal, Plan, Task},
    process,
    run::{self, Inspection, Options},
    store::{Limits, SizeLimit},
};
use bytesize::ByteSize;
use std::collections::BTreeSet;

words!(Executor { Local = "local", Slurm = "slurm" });

pub struct BuildRequest {
    pub selection: Selection,
    pub goal: Goal,
    pub executor: Executor,
    pub options: Options,
}

impl Workspace {
    /// What fails in the run is told as events. An error means that it couldn't start, or was
    /// interrupted. A run that only looks at its tests returns what it saw.
    pub fn build(&self, request: &BuildRequest, events: Events) -> Result<Vec<Inspection>> {
        let BuildRequest { selection, goal, executor, options } = request;
        let reuse = options.reuse.or(self.manifest.reuse()?);
        let options = &Options { reuse, ..options.clone() };
        // These mistakes would otherwise show only at the end of the run.
        let size_limit = self.size_limit()?;
        if options.push {
            self.required_remote(options.offline)?;
        }

        process::start_guardian_early();
        self.store.remember_large_files();
        let pinning = Pinning { offline: options.offline, ..Pinning::all(options.pin_mode) };
        let plan = self.plan(selection, *goal, pinning, events)?;
        events(Event::Planned(plan.outline(&self.manifest.root)));
        let run = self.run(&plan, options, events);

        // Fetching is the login node's work. What this machine lacks, the other nodes may have.
        if *executor == Executor::Slurm && !plan.tasks.iter().all(Task::is_fetch) {
            let overrides = &selection.overrides;
            run::run_on_slurm(run, &self.manifest, overrides, *goal, &self.build_root)?;
            return Ok(Vec::new());
        }
        for warning in &plan.warnings {
            events(Event::Warning(warning.clone()));
        }
        if let Some(problem) = problem_that_stops(&plan, options) {
            return Err(problem.clone());
        }
        let mut used = run::run_locally(run)?;
        if selection.in_place != InPlace::Never {
            in_place::remember(&plan, &used)?;
        }
        if *goal == Goal::Until(Phase::Fetch) && used.fetches_done == plan.tasks.len() {
            used.fetched = run::discover(run)?;
        }
        // A store that can't be written can't be trimmed either, so it needs no such note.
        let _ = self.store.note_use(&self.manifest.root, size_limit.bytes, used.item_names(run));
        if used.has_stored || self.content_pins.has_stored() {
            // The run's own entries are safe from this, since `used` still holds them.
            self.trim_store(size_limit, events);
        }
        Ok(used.inspections.into_values().flatten().collect())
    }

    fn trim_store(&self, size: SizeLimit, events: Events) {
        match self.store.gc(Limits { size, age: None }, false, &self.cancel) {
            Ok(removed) if removed.is_empty() => {}
            Ok(removed) => {
                let packages: BTreeSet<&str> =
                    removed.iter().map(|stored| stored.package.as_str()).collect();
                events(Event::Note(format!(
                    "removed {} from the cache, to keep it under {}: {}",
                    count(removed.len(), "old item"),
                    ByteSize(size.bytes),
                    Vec::from_iter(packages).join(", ")
                )));
            }
            Err(error) => events(Event::Warning(error.context("the cache couldn't be trimmed"))),
        }
    }
}

/// Returns a prerequisite that this machine lacks, if it is no use starting without it.
fn problem_that_stops<'a>(plan: &'a Plan, options: &Options) -> Option<&'a Error> {
    let others_may_go_on = options.keep_going && plan.variants.len() > 1;
    if others_may_go_on || !plan.tasks.iter().any(Task::builds) {
        return None;
    }
    let mut required = plan.variants.iter().filter(|variant| !variant.allow_failure);
    required.find_map(|variant| variant.problems.first())
}

//! Making many jobs' events into those of one run.
//!
//! A node plans for itself, and its compilers or CPU may give other keys than ours. So each job's
//! units are matched to the run's by name and key, and added where there is no match.

use super::spec::JobSpec;
use crate::model::{
    Error, Event, Events, Failure, Outcome, Outline, Phase, Role, UnitId, UnitOutline,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

pub struct Relay<'a> {
    events: Events<'a>,
    outline: Outline,
    finished: BTreeSet<UnitId>,
}

/// What is known of one job from its events.
#[derive(Default)]
pub struct JobProgress {
    /// This has the run's unit for each of the job's own.
    units: Vec<UnitId>,
    open_phases: BTreeMap<UnitId, (Phase, Instant)>,
    pub has_failed: bool,
}

impl<'a> Relay<'a> {
    pub fn new(events: Events<'a>, outline: Outline) -> Self {
        Self { events, outline, finished: BTreeSet::new() }
    }

    pub fn pass_on(&mut self, spec: &mut JobSpec, progress: &mut JobProgress, mut event: Event) {
        if let Some(unit) = event.unit_mut() {
            let Some(ours) = progress.units.get(*unit) else { return };
            *unit = *ours;
        }
        match event {
            Event::Planned(theirs) => return self.merge(spec, progress, theirs),
            Event::VariantFailed { error, .. } => return self.fail(spec, progress, error),
            Event::Finished { unit, outcome, .. } => {
                // Its own job has said how a shared dependency came about.
                let is_known = !self.finished.insert(unit);
                if is_known && outcome == Outcome::Cached {
                    return;
                }
            }
            // Other variants still need a shared dependency.
            Event::Abandoned { unit, .. } if !self.is_own(spec, unit) => return,
            Event::PhaseStarted { unit, phase, .. } => {
                progress.open_phases.insert(unit, (phase, Instant::now()));
            }
            Event::PhaseFinished { unit, .. } => {
                progress.open_phases.remove(&unit);
            }
            Event::Failed { .. } => progress.has_failed = true,
            _ => {}
        }
        (self.events)(event);
    }

    /// Says whether this job alone answers for the unit.
    fn is_own(&self, spec: &JobSpec, unit: UnitId) -> bool {
        if let Some(dependency) = spec.dependency {
            return dependency == unit;
        }
        self.outline.variants.iter().filter(|variant| variant.units.contains(&unit)).count() == 1
    }

    fn merge(&mut self, spec: &mut JobSpec, progress: &mut JobProgress, theirs: Outline) {
        for unit in theirs.units {
            let needs =
                unit.needs.iter().filter_map(|need| progress.units.get(*need).copied()).collect();
            progress.units.push(self.match_or_add(spec.variant, UnitOutline { needs, ..unit }));
        }
        let Outline { variants, units, .. } = &mut self.outline;
        if let Some(planned) = spec.dependency {
            // The variants will use what this node builds, whatever key we had planned.
            let mut built = progress.units.iter().copied();
            let real = built.find(|id| units[*id].name == units[planned].name).unwrap_or(planned);
            for id in variants.iter_mut().flat_map(|variant| &mut variant.units) {
                if *id == planned {
                    *id = real;
                }
            }
            spec.dependency = Some(real);
        } else if let Some(their_variant) = theirs.variants.into_iter().next() {
            variants[spec.variant].units = progress.units.clone();
            variants[spec.variant].skipped = their_variant.skipped;
        }
        (self.events)(Event::Replanned(self.outline.clone()));
    }

    /// The variant's own units are tried first, since two of the run's may share a key.
    fn match_or_add(&mut self, variant: usize, theirs: UnitOutline) -> UnitId {
        let variant = &self.outline.variants[variant];
        let units = &mut self.outline.units;
        let is_same = |id: &UnitId| units[*id].name == theirs.name && units[*id].key == theirs.key;
        let mut found = variant.units.iter().copied().find(is_same);
        if found.is_none() && theirs.role == Role::Dependency {
            found = (0..units.len()).find(is_same);
        }
        if let Some(id) = found {
            units[id].needs = theirs.needs;
            return id;
        }
        units.push(UnitOutline { label: format!("{} ({})", theirs.name, variant.name), ..theirs });
        units.len() - 1
    }

    /// Fails what the job was to make.
    pub fn fail(&mut self, spec: &JobSpec, progress: &mut JobProgress, error: Error) {
        progress.has_failed = true;
        for (unit, (phase, started)) in std::mem::take(&mut progress.open_phases) {
            let seconds = started.elapsed().as_secs_f64();
            (self.events)(Event::PhaseFinished { unit, phase, seconds });
        }
        (self.events)(match spec.dependency {
            Some(unit) => Event::Failed { unit, failure: Failure::new(error) },
            None => Event::VariantFailed { variant: spec.variant, error },
        });
    }

    /// Reports a job that never ran.
    pub fn abandon(&self, spec: &JobSpec, reason: &str) {
        for unit in &self.outline.variants[spec.variant].units {
            if self.is_own(spec, *unit) {
                (self.events)(Event::Abandoned { unit: *unit, reason: reason.into() });
            }
        }
    }
}

//! Making many jobs' events into those of one run.
//!
//! A node plans for itself, and its compilers or CPU may give other keys than ours. So each job's
//! units are matched to the run's by name and key, and added where there is no match.

use super::JobSpec;
use crate::model::{Error, Event, Events, Outcome, Outline, Phase, Role, UnitId, UnitOutline};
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
    /// The run's unit for each of the job's.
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
            // Its own job has said how a shared dependency came about, and other variants still
            // need it.
            Event::Finished { unit, outcome, .. }
                if !self.finished.insert(unit) && outcome == Outcome::Cached =>
            {
                return;
            }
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

    fn is_own(&self, spec: &JobSpec, unit: UnitId) -> bool {
        let users = self.outline.variants.iter().filter(|variant| variant.units.contains(&unit));
        spec.dependency.map_or_else(|| users.count() == 1, |own| own == unit)
    }

    fn merge(&mut self, spec: &mut JobSpec, progress: &mut JobProgress, theirs: Outline) {
        let Outline { variants, units } = &mut self.outline;
        let variant = &variants[spec.variant];
        for unit in theirs.units {
            let is_same = |id: &UnitId| {
                let ours = &units[*id];
                (&ours.name, &ours.key) == (&unit.name, &unit.key)
                    && (unit.role == Role::Dependency || variant.units.contains(id))
            };
            let needs =
                unit.needs.iter().filter_map(|need| progress.units.get(*need).copied()).collect();
            let id = (0..units.len()).find(is_same).unwrap_or(units.len());
            match units.get_mut(id) {
                Some(ours) => ours.needs = needs,
                None => units.push(UnitOutline {
                    label: format!("{} ({})", unit.name, variant.name),
                    needs,
                    ..unit
                }),
            }
            progress.units.push(id);
        }
        match (&mut spec.dependency, theirs.variants.into_iter().next()) {
            (Some(planned), _) => {
                let real = progress
                    .units
                    .iter()
                    .copied()
                    .find(|id| units[*id].name == units[*planned].name)
                    .unwrap_or(*planned);
                variants
                    .iter_mut()
                    .flat_map(|variant| &mut variant.units)
                    .filter(|id| *id == planned)
                    .for_each(|id| *id = real);
                *planned = real;
            }
            (None, Some(variant)) => {
                (variants[spec.variant].units, variants[spec.variant].skipped) =
                    (progress.units.clone(), variant.skipped);
            }
            (None, None) => {}
        }
        (self.events)(Event::Replanned(self.outline.clone()));
    }

    /// Fails what the job was to make.
    pub fn fail(&mut self, spec: &JobSpec, progress: &mut JobProgress, error: Error) {
        progress.has_failed = true;
        for (unit, (phase, started)) in std::mem::take(&mut progress.open_phases) {
            (self.events)(Event::PhaseFinished {
                unit,
                phase,
                seconds: started.elapsed().as_secs_f64(),
            });
        }
        (self.events)(match spec.dependency {
            Some(unit) => {
                Event::Failed { unit, failure: *Box::<crate::model::Failure>::from(error) }
            }
            None => Event::VariantFailed { variant: spec.variant, error },
        });
    }

    /// For a job that never ran.
    pub fn abandon(&self, spec: &JobSpec, reason: &str) {
        for unit in self.outline.variants[spec.variant]
            .units
            .iter()
            .filter(|unit| self.is_own(spec, **unit))
        {
            (self.events)(Event::Abandoned { unit: *unit, reason: reason.into() });
        }
    }
}

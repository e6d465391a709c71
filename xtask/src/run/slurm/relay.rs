//! Making many jobs' events into those of one run.
//!
//! A node plans for itself, and its compilers or CPU may give other keys than ours. So each job's
//! units are matched to the run's by name and key, and added where there is no match.

use super::Assignment;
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
pub struct Voice {
    /// The run's unit for each of the job's.
    units: Vec<UnitId>,
    open_phases: BTreeMap<UnitId, (Phase, Instant)>,
    pub has_failed: bool,
}

impl<'a> Relay<'a> {
    pub fn new(events: Events<'a>, outline: Outline) -> Self {
        Self { events, outline, finished: BTreeSet::new() }
    }

    pub fn pass_on(&mut self, assignment: &mut Assignment, voice: &mut Voice, mut event: Event) {
        if let Some(unit) = event.unit_mut() {
            let Some(ours) = voice.units.get(*unit) else { return };
            *unit = *ours;
        }
        match event {
            Event::Planned(theirs) => return self.merge(assignment, voice, theirs),
            Event::VariantFailed { error, .. } => return self.fail(assignment, voice, error),
            // Its own job has said how a shared dependency came about, and other variants still
            // need it.
            Event::Finished { unit, outcome, .. }
                if !self.finished.insert(unit) && outcome == Outcome::Cached =>
            {
                return;
            }
            Event::Abandoned { unit, .. } if !self.is_own(assignment, unit) => return,
            Event::PhaseStarted { unit, phase, .. } => {
                voice.open_phases.insert(unit, (phase, Instant::now()));
            }
            Event::PhaseFinished { unit, .. } => {
                voice.open_phases.remove(&unit);
            }
            Event::Failed { .. } => voice.has_failed = true,
            _ => {}
        }
        (self.events)(event);
    }

    fn is_own(&self, assignment: &Assignment, unit: UnitId) -> bool {
        let users = self.outline.variants.iter().filter(|variant| variant.units.contains(&unit));
        assignment.dependency.map_or_else(|| users.count() == 1, |own| own == unit)
    }

    fn merge(&mut self, assignment: &mut Assignment, voice: &mut Voice, theirs: Outline) {
        let Outline { variants, units } = &mut self.outline;
        let variant = &variants[assignment.variant];
        for unit in theirs.units {
            let is_same = |id: &UnitId| {
                let ours = &units[*id];
                (&ours.name, &ours.key) == (&unit.name, &unit.key)
                    && (unit.role == Role::Dependency || variant.units.contains(id))
            };
            let needs =
                unit.needs.iter().filter_map(|need| voice.units.get(*need).copied()).collect();
            let id = (0..units.len()).find(is_same).unwrap_or(units.len());
            match units.get_mut(id) {
                Some(ours) => ours.needs = needs,
                None => units.push(UnitOutline {
                    label: format!("{} ({})", unit.name, variant.name),
                    needs,
                    ..unit
                }),
            }
            voice.units.push(id);
        }
        match (&mut assignment.dependency, theirs.variants.into_iter().next()) {
            (Some(planned), _) => {
                let real = voice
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
                (variants[assignment.variant].units, variants[assignment.variant].skipped) =
                    (voice.units.clone(), variant.skipped);
            }
            (None, None) => {}
        }
        (self.events)(Event::Replanned(self.outline.clone()));
    }

    /// Fails what the job was to make.
    pub fn fail(&mut self, assignment: &Assignment, voice: &mut Voice, error: Error) {
        voice.has_failed = true;
        for (unit, (phase, started)) in std::mem::take(&mut voice.open_phases) {
            (self.events)(Event::PhaseFinished {
                unit,
                phase,
                seconds: started.elapsed().as_secs_f64(),
            });
        }
        (self.events)(match assignment.dependency {
            Some(unit) => {
                Event::Failed { unit, failure: *Box::<crate::model::Failure>::from(error) }
            }
            None => Event::VariantFailed { variant: assignment.variant, error },
        });
    }

    /// For a job that never ran.
    pub fn abandon(&self, assignment: &Assignment, reason: &str) {
        for unit in self.outline.variants[assignment.variant]
            .units
            .iter()
            .filter(|unit| self.is_own(assignment, **unit))
        {
            (self.events)(Event::Abandoned { unit: *unit, reason: reason.into() });
        }
    }
}

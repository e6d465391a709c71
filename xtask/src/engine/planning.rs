//! From a selection to a plan. What the planner needs from the network is got here first.

use super::{images, in_place, selection::Selection, workspace::Workspace};
use crate::{
    config::{self, Variant},
    model::{Error, Events, Phase, PinnedSource, Result},
    plan::{Goal, Plan, Planner},
    source::{PinMode, Pins},
};
use std::collections::BTreeMap;

/// What planning may do to learn which commit or archive each source is.
#[derive(Clone, Copy)]
pub struct Pinning<'a> {
    pub mode: PinMode,
    /// If this names any packages, the mode is theirs alone, and others' pins are only looked up.
    pub packages: &'a [String],
    pub offline: bool,
}

impl Pinning<'_> {
    pub fn all(mode: PinMode) -> Self {
        Self { mode, packages: &[], offline: false }
    }

    fn mode_for(self, package: &String) -> PinMode {
        if self.packages.is_empty() || self.packages.contains(package) {
            self.mode
        } else {
            PinMode::Look
        }
    }
}

impl Workspace {
    pub fn plan(
        &self,
        selection: &Selection,
        goal: Goal,
        pinning: Pinning,
        events: Events,
    ) -> Result<Plan> {
        let only = &selection.overrides.only;
        let mut variants = self.resolve(selection)?;
        let mut pins = Pins::open(self.sources(pinning.offline, events))?;
        let mut missing = Vec::new();
        if !pinning.offline && matches!(pinning.mode, PinMode::Add | PinMode::Locked) {
            for package in variants.iter().flat_map(|variant| variant.selected(only)) {
                missing.extend(images::missing(self, package, goal));
            }
        }
        if !missing.is_empty() {
            // A registry that is slow or down must not keep the pins from being written.
            let pinned = variants
                .iter()
                .try_for_each(|variant| pin_sources(&mut pins, variant, only, pinning).map(drop));
            pins.save()?;
            pinned?;
            for image in missing {
                image.pull(self, events)?;
            }
            // A condition may ask for the compiler inside.
            variants = self.resolve(selection)?;
        }
        let warnings: Vec<Vec<Error>> =
            variants.iter().map(Planner::check).collect::<Result<_>>()?;

        let mut planner = Planner::new(&*self.facts, &self.secrets, self.layout(), goal, only);
        let overridden =
            selection.overrides.sources.keys().filter(|_| variants.len() == 1).collect();
        let choice =
            in_place::Choice { workspace: self, mode: selection.in_place, overridden, events };
        let planned = variants.iter_mut().zip(warnings).try_for_each(|(variant, warnings)| {
            self.cancel.check()?;
            let mut sources = pin_sources(&mut pins, variant, only, pinning)?;
            choice.apply(variant, &mut sources);
            planner.add_variant(variant, &sources, warnings)
        });
        // The pins that were found before a failure needn't be asked for again.
        pins.save()?;
        planned?;
        self.cancel.check()?;
        let mut plan = planner.finish();
        plan.warnings.extend(config::unreached_for_tables(&variants));
        Ok(plan)
    }
}

fn pin_sources(
    pins: &mut Pins,
    variant: &Variant,
    only: &[String],
    pinning: Pinning,
) -> Result<BTreeMap<String, PinnedSource>> {
    let mut sources = BTreeMap::new();
    for package in variant.selected(only) {
        if package.local_folder().is_some() {
            continue;
        }
        let mode = pinning.mode_for(&package.name);
        let time_limit = package.settings.timeouts.get(&Phase::Fetch).copied();
        if let Some(pinned) = pins.pin(&package.name, &package.source, mode, time_limit)? {
            sources.insert(package.name.clone(), pinned);
        }
    }
    Ok(sources)
}

//! What planning produces.

use super::{task::Task, unit::Unit};
use crate::{
    config::Allocation,
    model::{Error, Outline, UnitId, UnitOutline, VariantOutline},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

#[derive(Default)]
pub struct Plan {
    pub variants: Vec<PlannedVariant>,
    /// Each unit comes after those that it needs.
    pub units: Vec<Unit>,
    /// This is all that a run of the plan does.
    pub tasks: Vec<Task>,
    /// The commands refer to these small files. Each path maps to its text.
    pub support_files: BTreeMap<Utf8PathBuf, String>,
    pub warnings: Vec<Error>,
    /// Some package's settings name the source folders of these units.
    pub sources_in_use: BTreeSet<UnitId>,
}

pub struct PlannedVariant {
    pub name: String,
    pub folder: Utf8PathBuf,
    pub allow_failure: bool,
    pub time_limit: Option<Duration>,
    pub allocation: Allocation,
    pub units: Vec<UnitId>,
    /// A condition left these projects out, each for the given reason.
    pub skipped: Vec<(String, String)>,
    /// This machine can't build the variant while it has any of these.
    pub problems: Vec<Error>,
    /// The variant names these system packages, by package manager.
    pub system_packages: BTreeMap<String, BTreeSet<String>>,
}

impl Plan {
    /// Returns the variants that can't pass without the task. One may come more than once.
    pub fn variants_of<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = usize> + 'a {
        task.units().iter().flat_map(|unit| self.units[*unit].variants.iter().copied())
    }

    pub fn outline(&self, root: &Utf8Path) -> Outline {
        let mut outline = Outline { root: root.into(), ..Outline::default() };
        for variant in &self.variants {
            outline.variants.push(VariantOutline {
                name: variant.name.clone(),
                folder: variant.folder.clone(),
                allow_failure: variant.allow_failure,
                units: variant.units.clone(),
                skipped: variant.skipped.clone(),
            });
        }
        for unit in &self.units {
            outline.units.push(UnitOutline {
                name: unit.name().into(),
                label: self.label(unit),
                role: unit.package.role,
                key: unit.short_key().map(String::from),
                needs: unit.transitive_deps.values().copied().collect(),
                source: unit.as_project().map(|project| project.tree.folders.source.clone()),
            });
        }
        outline
    }

    /// Returns the unit's name, with its variant unless all of them share it.
    pub fn label(&self, unit: &Unit) -> String {
        let name = unit.name();
        let first = &self.variants[unit.variants[0]].name;
        match unit.variants.len() {
            all if all == self.variants.len() => name.into(),
            1 => format!("{name} ({first})"),
            several => format!("{name} ({first} and {} more)", several - 1),
        }
    }
}

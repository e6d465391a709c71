//! A resolved variant: its packages, and the settings that describe it as a whole.

use super::{
    choices::Sanitizer,
    ci_job::CiJob,
    package::Package,
    slurm::Allocation,
    tree::{Leaf, Node},
    view::{View, check_key},
    vocabulary::PACKAGE,
};
use crate::model::{Error, Origin};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub folder: String,
    /// Without a manifest, it is that of a plain CMake project.
    pub has_manifest: bool,
    /// Each package comes after those that it needs.
    pub packages: Vec<Package>,
    /// A condition left these projects out. Each name comes with the reason.
    pub skipped: Vec<(String, String)>,
    /// These `case` blocks don't apply.
    pub skipped_cases: Vec<Origin>,
    pub allow_failure: bool,
    pub time_limit: Option<Duration>,
    pub ci: CiJob,
    pub allocation: Allocation,
    /// These come from the presets' top level, and dependencies are expected to share them.
    pub sanitizers: BTreeSet<Sanitizer>,
    /// These conditions were taken to hold, for want of a compiler to ask.
    pub undecided: Vec<Error>,
    pub warnings: Vec<Error>,
    /// The user's `for` tables name these packages.
    pub(super) named_by_for: BTreeMap<String, Origin>,
    /// These rows show its variables and its own settings.
    pub leaves: Vec<Leaf>,
    /// These are its `for.dependencies` tables, if it builds projects that have no dependencies.
    pub(super) unreached: Vec<Node>,
}

impl Variant {
    /// Returns the named packages and all that they need, or with no names all packages.
    pub fn selected(&self, names: &[String]) -> impl Iterator<Item = &Package> {
        let mut kept: BTreeSet<String> = names.iter().cloned().collect();
        for package in self.packages.iter().rev() {
            if names.is_empty() || kept.contains(&package.name) {
                kept.insert(package.name.clone());
                kept.extend(package.needs.iter().map(|(name, _)| name.clone()));
            }
        }
        self.packages.iter().filter(move |package| kept.contains(&package.name))
    }

    /// Returns where a list is given to dependencies, though there are none. The setting must be in
    /// the vocabulary, or a debug build panics.
    pub fn unreached(&self, setting: &str) -> Option<&Origin> {
        check_key(PACKAGE, setting);
        self.unreached.iter().find_map(|table| {
            let list = View::new(table, PACKAGE).peek(setting)?;
            Some(&list.items().last()?.origin)
        })
    }

    /// Returns the system packages that the selected packages require, by package manager.
    pub fn system_packages(&self, names: &[String]) -> BTreeMap<String, BTreeSet<String>> {
        let mut all: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for package in self.selected(names) {
            for (manager, required) in &package.settings.requires.packages {
                all.entry(manager.clone()).or_default().extend(required.iter().cloned());
            }
        }
        all
    }

    /// Returns, for each package, all that it needs, directly or not.
    pub fn transitive_deps(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut by_package: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for package in &self.packages {
            let mut all = BTreeSet::new();
            for (need, _) in &package.needs {
                all.insert(need.clone());
                all.extend(by_package[need].iter().cloned());
            }
            by_package.insert(package.name.clone(), all);
        }
        by_package
    }
}

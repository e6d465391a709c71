//! Variants and facts, to units of work with their keys and commands. Nothing here touches the
//! machine.

mod changes;
mod cmake_request;
mod compilers;
mod container;
mod environment;
mod flags;
mod keys;
mod recipe;
mod requirements;
mod tests_plan;
mod unit;
mod variables;

pub use changes::{is_users, requires_clean_build};
pub use cmake_request::CMakeRequest;
pub use environment::Launcher;
pub use recipe::{Action, ActionKind, Parallelism, Recipe};
pub use tests_plan::TestPlan;
pub use unit::{Folders, ProjectTree, Unit};

use crate::{
    config::{Allocation, Package, Variant},
    ecosystem::{self, Context},
    model::{
        Digest, Error, Facts, Outline, Phase, PinnedSource, Place, Reason, Result, Role, UnitId,
        UnitOutline, VariantOutline,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use compilers::Compilers;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub facts: &'a dyn Facts,
    pub root: &'a Utf8Path,
    pub build_root: &'a Utf8Path,
    pub store_root: &'a Utf8Path,
    pub is_store_writable: bool,
    pub until: Phase,
    /// The packages asked for, or none for all.
    pub only: &'a [String],
}

#[derive(Default)]
pub struct Plan {
    pub variants: Vec<PlannedVariant>,
    /// Each comes after those that it needs.
    pub units: Vec<Unit>,
    /// Small files that the commands refer to, by path.
    pub support_files: BTreeMap<Utf8PathBuf, String>,
    pub warnings: Vec<Error>,
    dependencies: BTreeMap<(String, Digest), UnitId>,
    needed: BTreeSet<UnitId>,
    sources_read: BTreeSet<UnitId>,
}

pub struct PlannedVariant {
    pub name: String,
    pub folder: Utf8PathBuf,
    pub allow_failure: bool,
    pub time_limit: Option<Duration>,
    pub allocation: Allocation,
    pub units: Vec<UnitId>,
    pub skipped: Vec<(String, String)>,
    /// What this machine lacks for it.
    pub problems: Vec<Error>,
    /// The system packages that it names, by package manager.
    pub system_packages: BTreeMap<String, BTreeSet<String>>,
}

impl Planner<'_> {
    /// What is wrong with a variant on any machine, and then its warnings. It is asked first, so
    /// that no mistake waits for a download.
    pub fn check(variant: &Variant) -> Result<Vec<Error>> {
        ecosystem::check_variant(variant)
    }

    /// `sources` lacks projects in local folders, and what couldn't be pinned without the network.
    pub fn add(
        &self,
        plan: &mut Plan,
        variant: &Variant,
        sources: &BTreeMap<String, PinnedSource>,
        mut warnings: Vec<Error>,
    ) -> Result<()> {
        let mut planned = PlannedVariant {
            name: variant.name.clone(),
            folder: self.build_root.join(&variant.folder),
            allow_failure: variant.allow_failure,
            time_limit: variant.time_limit,
            units: Vec::new(),
            skipped: variant.skipped.clone(),
            problems: variant.undecided.clone(),
            system_packages: variant.system_packages(self.only),
            allocation: variant.allocation.clone(),
        };
        let transitive_deps = variant.transitive_deps();
        let local_folders: Vec<_> = variant
            .packages
            .iter()
            .filter_map(|package| package.local_folder().map(Utf8Path::to_owned))
            .collect();
        let mut ids: BTreeMap<&str, UnitId> = BTreeMap::new();
        for package in variant.selected(self.only) {
            let needs = transitive_deps[&package.name]
                .iter()
                .map(|name| (name.clone(), ids[name.as_str()]))
                .collect();
            let draft = Draft {
                package,
                variant,
                transitive_deps: &transitive_deps,
                local_folders: &local_folders,
                needs,
                source: sources.get(&package.name).cloned(),
            };
            let mut unit = self.unit(plan, draft, &mut planned, &mut warnings)?;
            let shared = (unit.package.role == Role::Dependency && unit.unknown.is_none())
                .then(|| (package.name.clone(), unit.key.clone()));
            let id = shared.map_or(plan.units.len(), |key| {
                *plan.dependencies.entry(key).or_insert(plan.units.len())
            });
            if id == plan.units.len() {
                unit.variants.push(plan.variants.len());
                plan.units.push(unit);
            } else {
                plan.units[id].variants.push(plan.variants.len());
            }
            ids.insert(&package.name, id);
            plan.needed.extend(package.needs.iter().map(|(name, _)| ids[name.as_str()]));
            let sources =
                package.mentions().into_iter().filter(|(place, _)| *place == Place::Source);
            plan.sources_read.extend(sources.map(|(_, name)| ids[name.as_str()]));
            planned.units.push(id);
        }
        let mut seen = BTreeSet::new();
        planned.problems.retain(|problem| seen.insert(problem.message.clone()));
        requirements::name_packages(self.facts, &planned.system_packages, &mut planned.problems);
        warnings
            .retain(|warning| plan.warnings.iter().all(|known| known.message != warning.message));
        plan.warnings.extend(warnings);
        plan.variants.push(planned);
        Ok(())
    }

    fn unit(
        &self,
        plan: &mut Plan,
        draft: Draft,
        planned: &mut PlannedVariant,
        warnings: &mut Vec<Error>,
    ) -> Result<Unit> {
        let Draft { package, variant, transitive_deps, local_folders, needs, source } = draft;
        let problems = &mut planned.problems;
        let mut enter =
            |launcher| self.enter(&package.settings, launcher, local_folders, &needs, problems);
        let environment = enter(Launcher::to_build(&package.settings));
        let is_asked_for = self.only.is_empty() || self.only.contains(&package.name);
        let is_tested = package.role == Role::Project
            && self.until == Phase::Test
            && package.settings.test.enabled
            && is_asked_for;
        let test_environment = is_tested.then(|| enter(Launcher::to_test(&package.settings)));
        let needed: Vec<&Unit> = needs.values().map(|id| &plan.units[*id]).collect();
        let compilers = Compilers::choose(self.facts, &environment, package, problems);
        let tools = requirements::check(
            self.facts,
            &environment,
            test_environment.as_deref(),
            package,
            &needed,
            problems,
        )?;
        // A wrapper may share only the checkout, and a store may be read-only.
        let is_in_store = package.role == Role::Dependency
            || (self.is_store_writable && environment.wrapper.is_none());
        let support_folder = if is_in_store {
            self.store_root.join("support")
        } else {
            self.build_root.join(ProjectTree::STATE_FOLDER).join("support")
        };
        let context = Context {
            package,
            variant,
            transitive_deps,
            compilers: &compilers.identified,
            facts: self.facts,
            environment: &environment,
            test_environment: test_environment.as_deref(),
            root: self.root,
            support_folder: &support_folder,
        };
        let (mut additions, lacking) = ecosystem::additions(&context);
        problems.extend(lacking);

        let package_context = recipe::PackageContext {
            context,
            compilers: &compilers,
            tools: &tools,
            needed: &needed,
        };
        let recipe = package_context.recipe(&mut additions);
        let inputs = keys::inputs(&package_context, &additions, &recipe, source.as_ref())?;
        let tests = test_environment
            .clone()
            .map(|environment| TestPlan::new(&package_context, &additions, environment));
        if self.is_store_writable || !is_in_store {
            plan.support_files.append(&mut additions.support_files);
        }
        warnings.append(&mut additions.warnings);

        let is_local = package.local_folder().is_some();
        let unknown = (source.is_none() && !is_local)
            .then(|| Reason::SourceNotPinned(package.name.clone()).to_string());
        Ok(Unit {
            package: package.clone(),
            variants: Vec::new(),
            tree: (package.role == Role::Project)
                .then(|| ProjectTree::new(&planned.folder, package)),
            unknown: unknown.or_else(|| needed.iter().find_map(|unit| unit.unknown.clone())),
            key: inputs.digest(),
            cxx: compilers.identified.get(&crate::model::Language::Cxx).map(Arc::clone),
            source,
            needs,
            inputs,
            recipe,
            tests,
            environment,
        })
    }
}

struct Draft<'a> {
    package: &'a Package,
    variant: &'a Variant,
    transitive_deps: &'a BTreeMap<String, BTreeSet<String>>,
    local_folders: &'a [Utf8PathBuf],
    needs: BTreeMap<String, UnitId>,
    source: Option<PinnedSource>,
}

impl Plan {
    pub fn is_needed(&self, unit: UnitId) -> bool {
        self.needed.contains(&unit)
    }

    /// Whether some package's settings name this one's source folder.
    pub fn reads_source_of(&self, unit: UnitId) -> bool {
        self.sources_read.contains(&unit)
    }

    pub fn outline(&self) -> Outline {
        let variant = |variant: &PlannedVariant| VariantOutline {
            name: variant.name.clone(),
            allow_failure: variant.allow_failure,
            units: variant.units.clone(),
            skipped: variant.skipped.clone(),
        };
        let unit = |unit: &Unit| UnitOutline {
            name: unit.package.name.clone(),
            label: self.label(unit),
            role: unit.package.role,
            key: unit.shown_key(),
            needs: unit.needs.values().copied().collect(),
            source: unit.tree.as_ref().map(|tree| tree.folders.source.clone()),
        };
        Outline {
            variants: self.variants.iter().map(variant).collect(),
            units: self.units.iter().map(unit).collect(),
        }
    }

    pub fn label(&self, unit: &Unit) -> String {
        let (name, first) = (&unit.package.name, &self.variants[unit.variants[0]].name);
        match unit.variants.len() {
            all if all == self.variants.len() => name.clone(),
            1 => format!("{name} ({first})"),
            several => format!("{name} ({first} and {} more)", several - 1),
        }
    }
}

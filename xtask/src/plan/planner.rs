//! Variants, one after another, to the units that build them.

use super::{
    compilers::Compilers,
    environment::Launcher,
    layout::{Layout, ProjectTree},
    output::{Plan, PlannedVariant},
    recipe::{PackageContext, Recipe, TestPlan},
    requirements::{self, Need, Tools},
    task::{self, Goal},
    unit::{Dependency, Project, Unit, UnitKind},
};
use crate::{
    config::{Package, Variant},
    ecosystem,
    model::{
        Digest, Environment, Error, Facts, InputValues, Language, Location, PinnedSource, Place,
        Repository, Result, Role, Secrets, UnitId,
    },
};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub struct Planner<'a> {
    facts: &'a dyn Facts,
    secrets: &'a Secrets,
    layout: Layout<'a>,
    goal: Goal,
    /// The user asked for these packages, or with none for all.
    only: &'a [String],
    plan: Plan,
    /// Each dependency's name and key map to the units that have them.
    dependencies: BTreeMap<(String, Digest), Vec<UnitId>>,
}

/// What is known of the variant that is being planned.
struct VariantState<'a> {
    variant: &'a Variant,
    folder: Utf8PathBuf,
    transitive_deps: BTreeMap<String, BTreeSet<String>>,
    local_folders: Vec<Utf8PathBuf>,
    ids: BTreeMap<&'a str, UnitId>,
    /// These are the dependencies' settings in this variant. A unit that it shares with an earlier
    /// variant has the same key, but may have come to that from other settings.
    dependency_settings: BTreeMap<&'a str, InputValues>,
    problems: Vec<Error>,
    warnings: Vec<Error>,
}

impl<'a> Planner<'a> {
    pub fn new(
        facts: &'a dyn Facts,
        secrets: &'a Secrets,
        layout: Layout<'a>,
        goal: Goal,
        only: &'a [String],
    ) -> Self {
        Self {
            facts,
            secrets,
            layout,
            goal,
            only,
            plan: Plan::default(),
            dependencies: BTreeMap::new(),
        }
    }

    /// Refuses a variant that is wrong on any machine, and otherwise returns its warnings. This is
    /// asked first, so that no mistake waits for a download.
    pub fn check(variant: &Variant) -> Result<Vec<Error>> {
        Ok([variant.warnings.clone(), ecosystem::check_variant(variant)?].concat())
    }

    /// `sources` lacks projects in local folders, and what couldn't be pinned without the network.
    /// `warnings` are those that `check` returned.
    pub fn add_variant(
        &mut self,
        variant: &Variant,
        sources: &BTreeMap<String, PinnedSource>,
        warnings: Vec<Error>,
    ) -> Result<()> {
        let local_folders = variant.packages.iter().filter_map(Package::local_folder);
        let mut state = VariantState {
            variant,
            folder: self.layout.build_root.join(&variant.folder),
            transitive_deps: variant.transitive_deps(),
            local_folders: local_folders.map(Utf8PathBuf::from).collect(),
            ids: BTreeMap::new(),
            dependency_settings: BTreeMap::new(),
            problems: variant.undecided.clone(),
            warnings,
        };
        let mut units = Vec::new();
        for package in variant.selected(self.only) {
            let unit = self.plan_unit(&mut state, package, sources.get(&package.name))?;
            if unit.as_dependency().is_some() {
                state.dependency_settings.insert(&package.name, unit.recipe.settings.clone());
            }
            let id = self.share_or_add(unit);
            state.ids.insert(&package.name, id);
            units.push(id);
            for (place, name) in package.mentions() {
                if place == Place::Source {
                    self.plan.sources_in_use.insert(state.ids[name.as_str()]);
                }
            }
        }

        let system_packages = variant.system_packages(self.only);
        let mut problems = state.problems;
        let mut seen = BTreeSet::new();
        problems.retain(|problem| seen.insert(problem.message.clone()));
        requirements::suggest_system_packages(self.facts, &system_packages, &mut problems);

        let known = &mut self.plan.warnings;
        state.warnings.retain(|warning| known.iter().all(|old| old.message != warning.message));
        known.extend(state.warnings);

        self.plan.variants.push(PlannedVariant {
            name: variant.name.clone(),
            folder: state.folder,
            allow_failure: variant.allow_failure,
            time_limit: variant.time_limit,
            allocation: variant.allocation.clone(),
            units,
            skipped: variant.skipped.clone(),
            problems,
            system_packages,
        });
        Ok(())
    }

    pub fn finish(mut self) -> Plan {
        self.plan.tasks = task::tasks_for(&self.plan.units, self.goal);
        self.plan
    }

    /// Variants share a dependency if they would build the same thing in the same way.
    fn share_or_add(&mut self, unit: Unit) -> UnitId {
        let new_id = self.plan.units.len();
        if let Some(dependency) = unit.as_dependency()
            && unit.unpinned.is_none()
        {
            let name_and_key = (unit.name().to_owned(), dependency.key.clone());
            let with_same_key = self.dependencies.entry(name_and_key).or_default();
            for id in with_same_key.iter() {
                if self.plan.units[*id].runs_like(&unit) {
                    self.plan.units[*id].variants.extend(unit.variants);
                    return *id;
                }
            }
            with_same_key.push(new_id);
        }
        self.plan.units.push(unit);
        new_id
    }

    fn is_tested(&self, package: &Package) -> bool {
        let is_asked_for = self.only.is_empty() || self.only.contains(&package.name);
        package.role == Role::Project
            && self.goal.runs_tests()
            && package.settings.test.enabled
            && is_asked_for
    }

    /// A wrapper may share only the checkout, and a store may be read-only.
    fn support_folder(&self, package: &Package, environment: &Environment) -> Utf8PathBuf {
        let can_use_store = self.layout.is_store_writable && environment.wrapper.is_none();
        if !package.has_own_folder || can_use_store {
            self.layout.store_root.join("support")
        } else {
            self.layout.build_root.join(ProjectTree::STATE_FOLDER).join("support")
        }
    }

    fn plan_unit(
        &mut self,
        state: &mut VariantState,
        package: &Package,
        source: Option<&PinnedSource>,
    ) -> Result<Unit> {
        let facts = self.facts;
        let names: Vec<&str> =
            state.transitive_deps[&package.name].iter().map(String::as_str).collect();
        let needed: Vec<&Unit> =
            names.iter().map(|name| &self.plan.units[state.ids[name]]).collect();
        let needs: Vec<Need> = needed.iter().map(|unit| as_need(unit)).collect();

        let problems = &mut state.problems;
        let folders = &state.local_folders;
        let launcher = Launcher::for_builds(&package.settings);
        let environment = launcher.enter(facts, self.layout, folders, &names, problems);
        let mut test_environment = None;
        if self.is_tested(package) {
            let launcher = Launcher::for_tests(&package.settings);
            test_environment = Some(launcher.enter(facts, self.layout, folders, &names, problems));
        }
        let for_tests = test_environment.as_deref();

        let compilers = Compilers::choose(facts, &environment, package, problems);
        problems.extend(requirements::check_requires(
            facts,
            &environment,
            for_tests,
            package,
            &needs,
        ));
        let tools = Tools::find(facts, &environment, package, problems)?;

        let support_folder = self.support_folder(package, &environment);
        let ecosystem = ecosystem::Context {
            package,
            variant: state.variant,
            transitive_deps: &state.transitive_deps,
            compilers: &compilers.identified,
            facts,
            environment: &environment,
            test_environment: for_tests,
            root: self.layout.root,
            support_folder: &support_folder,
        };
        let (mut additions, lacking) = ecosystem::additions(&ecosystem);
        problems.extend(lacking);
        let context =
            PackageContext { ecosystem, compilers: &compilers, tools: &tools, needs: &needs };
        let recipe = Recipe::new(&context, &mut additions, source, self.secrets)?;

        let unpinned = if source.is_none() && package.local_folder().is_none() {
            Some(package.name.clone())
        } else {
            needed.iter().find_map(|unit| unit.unpinned.clone())
        };
        let unit_of = |recipe, kind| Unit {
            package: package.clone(),
            variants: vec![self.plan.variants.len()],
            source: source.cloned(),
            unpinned: unpinned.clone(),
            transitive_deps: names.iter().map(|name| ((*name).into(), state.ids[name])).collect(),
            cxx: compilers.identified.get(&Language::Cxx).cloned(),
            environment: environment.clone(),
            recipe,
            kind,
        };

        let kind = if package.has_own_folder {
            let plan_tests = |tests| Arc::new(TestPlan::new(&context, &additions, &recipe, tests));
            UnitKind::Project(Arc::new(Project {
                tree: ProjectTree::new(&state.folder, package),
                tests: test_environment.clone().map(plan_tests),
                settings: with_dependencies(&recipe.settings, &names, &state.dependency_settings),
                coverage: additions.coverage.clone(),
                tidy: additions.tidy.clone(),
            }))
        } else {
            let mut dependency = Dependency::new(package, &recipe);
            if let Some(tools) = &tools.for_modules(package) {
                let context = PackageContext { tools, ..context };
                let recipe = Recipe::new(&context, &mut additions, source, self.secrets)?;
                let kind = UnitKind::Dependency(Arc::new(Dependency::new(package, &recipe)));
                dependency.with_ninja = Some(Box::new(unit_of(recipe, kind)));
            }
            UnitKind::Dependency(Arc::new(dependency))
        };
        let unit = unit_of(recipe, kind);

        // A read-only store gives only hits, and those need no support files.
        if self.layout.is_store_writable || package.has_own_folder {
            self.plan.support_files.append(&mut additions.support_files);
        }
        state.warnings.append(&mut additions.warnings);
        Ok(unit)
    }
}

fn as_need(unit: &Unit) -> Need<'_> {
    let package = &unit.package;
    Need {
        name: unit.name(),
        key: unit.short_key(),
        is_tool: package.tool,
        stands_in_for: &package.stands_in_for,
        lacks_history: matches!(
            package.source.location,
            Location::Git { repository: Repository::Dropped, .. }
        ),
    }
}

/// Adds to a project's own settings those of the dependencies among its `needs`.
fn with_dependencies(
    own: &InputValues,
    needs: &[&str],
    dependency_settings: &BTreeMap<&str, InputValues>,
) -> InputValues {
    let mut all = own.clone();
    for need in needs {
        let Some(settings) = dependency_settings.get(need) else { continue };
        for (name, value) in settings.iter() {
            all.set(format!("{need}'s {name}"), value);
        }
    }
    all
}

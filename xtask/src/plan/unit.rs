//! A package with all its settings decided.

use super::{
    layout::ProjectTree,
    recipe::{Recipe, RunsIn, TestPlan},
};
use crate::{
    config::{BuildSystem, Package},
    ecosystem::{CoverageTool, OPTIONAL_INPUTS, OptionalInputs},
    model::{Compiler, Digest, Environment, InputValues, PinnedSource, Template, UnitId},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, sync::Arc};

pub struct Unit {
    pub package: Package,
    /// These variants share it. A project has only one.
    pub variants: Vec<usize>,
    /// A project in a local folder has no source to fetch, as it is built where it is.
    pub source: Option<PinnedSource>,
    /// This names the package, itself or one that it needs, whose source couldn't be pinned
    /// without the network. Its key isn't known until that is done.
    pub unpinned: Option<String>,
    pub transitive_deps: BTreeMap<String, UnitId>,
    pub environment: Arc<Environment>,
    pub cxx: Option<Arc<Compiler>>,
    pub recipe: Recipe,
    pub kind: UnitKind,
}

/// Tasks share these, so that each holds the very kind that it works on.
pub enum UnitKind {
    Dependency(Arc<Dependency>),
    Project(Arc<Project>),
}

/// A dependency is built once into the store. Its folders are known only when it is built.
pub struct Dependency {
    pub key: Digest,
    /// The key leaves these out, and each entry's record says whether they count for it.
    pub optional_inputs: &'static [OptionalInputs],
    /// Make can't build C++ modules. If we chose it, this is the same unit with Ninja.
    pub with_ninja: Option<Box<Unit>>,
}

impl Dependency {
    pub(super) fn new(package: &Package, recipe: &Recipe) -> Self {
        // There is no telling what another build system would have made of them.
        let is_cmake = package.build_system == BuildSystem::CMake;
        let optional_inputs = if is_cmake { OPTIONAL_INPUTS.as_slice() } else { &[] };
        let names: Vec<&str> = optional_inputs.iter().flat_map(|it| it.names).copied().collect();
        Self { key: recipe.inputs.digest_without(&names), optional_inputs, with_ninja: None }
    }
}

/// A project is built in a folder of its variant's, which is kept and brought up to date. A
/// dependency that is built in place counts as one from here on.
pub struct Project {
    pub tree: ProjectTree,
    /// A project has a plan for tests only if this run tests it.
    pub tests: Option<Arc<TestPlan>>,
    /// `--no-build` compares these: its own recipe's settings, and those of its dependencies.
    pub settings: InputValues,
    pub coverage: Option<CoverageTool>,
    /// This is clang-tidy's path, if its sources are to be checked.
    pub tidy: Option<Utf8PathBuf>,
}

impl Project {
    /// Coverage and clang-tidy are about all that a usual build compiles, and no more.
    pub fn is_analysed(&self) -> bool {
        self.coverage.is_some() || self.tidy.is_some()
    }
}

impl Unit {
    pub fn name(&self) -> &str {
        &self.package.name
    }

    pub fn as_dependency(&self) -> Option<&Dependency> {
        match &self.kind {
            UnitKind::Dependency(dependency) => Some(dependency),
            UnitKind::Project(_) => None,
        }
    }

    pub fn as_project(&self) -> Option<&Project> {
        match &self.kind {
            UnitKind::Project(project) => Some(project),
            UnitKind::Dependency(_) => None,
        }
    }

    pub fn tests(&self) -> Option<&TestPlan> {
        self.as_project()?.tests.as_deref()
    }

    /// Returns the key as users see it, if there is one and it is known.
    pub fn short_key(&self) -> Option<&str> {
        if self.unpinned.is_some() {
            return None;
        }
        Some(self.as_dependency()?.key.short())
    }

    /// Returns a digest of all that a dependency may be built from, its optional inputs too.
    pub fn digest_of_inputs(&self) -> Option<Digest> {
        self.short_key().map(|_| self.recipe.inputs.digest())
    }

    /// Returns the units that its own `needs` names.
    pub fn direct_deps(&self) -> impl Iterator<Item = UnitId> {
        self.package.needs.iter().map(|(name, _)| self.transitive_deps[name])
    }

    /// Returns an environment, and the variables that commands get on top of it. A unit that isn't
    /// tested has only that of its build.
    pub fn surroundings(&self, runs_in: RunsIn) -> (&Environment, &BTreeMap<String, Template>) {
        match (runs_in, self.tests()) {
            (RunsIn::Tests, Some(tests)) => (&tests.environment, &tests.env),
            _ => (&self.environment, &self.recipe.env),
        }
    }

    /// Says whether two dependencies with one key would also be fetched and built in the same way.
    ///
    /// What stays out of a key can't change a build's result, but can make the build fail: a
    /// compiler cache may be missing, a mirror down or a time limit too short.
    pub(super) fn runs_like(&self, other: &Self) -> bool {
        let ours = &self.package.settings;
        let theirs = &other.package.settings;
        self.transitive_deps == other.transitive_deps
            && self.recipe.inputs == other.recipe.inputs
            && self.package.source.location == other.package.source.location
            && self.package.tool == other.package.tool
            && self.package.stands_in_for == other.package.stands_in_for
            && ours.timeouts == theirs.timeouts
            && ours.jobs == theirs.jobs
            && ours.memory_per_job == theirs.memory_per_job
            && self.environment.changes == other.environment.changes
            && self.environment.wrapper == other.environment.wrapper
            && self.recipe.runs_like(&other.recipe)
    }
}

//! A variant's name to its packages, each after those that it needs.

use super::{
    Allocation, CiJob, Machine, Manifest, Package, Sanitizer, Settings,
    composition::{self, Composition},
    condition::{Guard, Ruling, Situation},
    layers::Layers,
    reader::Reader,
    substitute::Scope,
    tree::Node,
};
use crate::model::{Error, Origin, Place, Provenance, Result, Role, Slot};
use camino::Utf8PathBuf;
use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

const MAX_NEEDS_DEPTH: usize = 1_000;

/// What the command line says.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Overrides {
    pub defines: Vec<(String, String)>,
    pub sources: BTreeMap<String, Utf8PathBuf>,
    pub only: Vec<String>,
}

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub folder: String,
    /// Each comes after those that it needs.
    pub packages: Vec<Package>,
    /// Projects that a condition left out, each with the reason.
    pub skipped: Vec<(String, String)>,
    /// The `case` blocks that don't apply.
    pub skipped_cases: Vec<Origin>,
    pub allow_failure: bool,
    pub time_limit: Option<Duration>,
    pub ci: CiJob,
    pub allocation: Allocation,
    /// Those of the presets' top level, which dependencies are expected to share.
    pub sanitizers: BTreeSet<Sanitizer>,
    /// Conditions that were taken to hold, for want of a compiler to ask.
    pub undecided: Vec<Error>,
    /// Its variables and its own settings, for `show`.
    pub leaves: Vec<super::Leaf>,
    /// Its `for.dependencies` tables, if it builds projects that have none.
    unreached: Vec<Node>,
}

impl Manifest {
    pub fn resolve(
        &self,
        name: &str,
        overrides: &Overrides,
        machine: &dyn Machine,
    ) -> Result<Variant> {
        let name = if composition::parts(name).next().is_some() { name.trim() } else { "default" };
        let written = self.top.get("default-preset").filter(|node| node.text() == name);
        let composition = self.compose(
            name,
            &written.map_or_else(
                || Origin::named("--preset", Provenance::CommandLine),
                |node| node.origin.clone(),
            ),
        )?;
        if let Some(unknown) = overrides
            .only
            .iter()
            .chain(overrides.sources.keys())
            .find(|name| !self.packages.contains_key(*name))
        {
            return Err(Error::unknown("package", unknown, self.packages.keys()));
        }
        let scope = Scope {
            root: &self.root,
            variant: name,
            build_type: None,
            vars: &composition.vars,
            packages: &self.package_names,
        };
        let resolver = Resolver {
            manifest: self,
            composition: &composition,
            scope,
            machine,
            undecided: RefCell::default(),
        };
        let layers = resolver.layers(overrides)?;
        let whole = layers.variant();
        let reader = Reader { node: &whole, scope };

        let mut walk = Walk {
            resolver: &resolver,
            layers: &layers,
            done: BTreeMap::new(),
            path: Vec::new(),
            order: Vec::new(),
        };
        for project in self.selected_projects(reader)? {
            walk.visit(&project, None)?;
        }
        let Walk { done, order, .. } = walk;
        let skipped = done.into_iter().filter_map(|(name, reason)| Some((name, reason?))).collect();
        let cases = composition.presets.iter().flat_map(|(_, preset)| preset.list("case"));
        let skipped_cases = cases
            .filter(|case| !layers.blocks.iter().any(|block| std::ptr::eq(*block, *case)))
            .map(|case| case.origin.clone())
            .collect();
        let mut leaves = Vec::new();
        composition
            .vars
            .iter()
            .for_each(|(name, node)| node.leaves(&format!("vars.{name}"), &mut leaves));
        for key in ["projects", "allow-failure", "timeout.total", "ci", "slurm"] {
            whole.find(key).into_iter().for_each(|node| node.leaves(key, &mut leaves));
        }
        let has_only_projects =
            !order.is_empty() && order.iter().all(|package| package.role == Role::Project);
        let for_dependencies =
            layers.blocks.iter().filter_map(|block| block.find("for.dependencies"));
        let variant = Variant {
            unreached: for_dependencies.filter(|_| has_only_projects).cloned().collect(),
            name: name.into(),
            folder: composition::folder_name(name),
            packages: order,
            skipped,
            skipped_cases,
            allow_failure: whole.flag("allow-failure").unwrap_or(false),
            time_limit: reader.one("timeout.total", Reader::duration)?,
            ci: CiJob::read(&self.top, reader)?,
            allocation: Allocation::read(reader)?,
            sanitizers: reader.many("sanitizers", Reader::word)?,
            undecided: resolver.undecided.take(),
            leaves,
        };
        variant.check_mentions()?;
        Ok(variant)
    }

    fn selected_projects(&self, reader: Reader) -> Result<Vec<String>> {
        let projects = self
            .packages
            .iter()
            .filter(|(_, (role, _))| *role == Role::Project)
            .map(|(name, _)| name);
        let named = |value: Reader| {
            let name = value.text()?;
            if projects.clone().any(|known| *known == name) {
                Ok(name)
            } else {
                Err(Error::unknown("project", &name, projects.clone()))
            }
        };
        let selected: Vec<String> = match reader.node.get("projects") {
            Some(_) => reader.many("projects", named)?,
            None => projects.clone().cloned().collect(),
        };
        if selected.is_empty() {
            let error = Error::input("there is no project to build")
                .at(reader.node.get("projects").map(|node| &node.origin));
            return Err(error
                .help("add a [project.NAME] table with the `path` of a CMake project, and name it in any `projects`"));
        }
        Ok(selected)
    }
}

impl Variant {
    /// The named packages and all that they need, or with no names all packages.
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

    /// Where a setting is given to dependencies, though there are none.
    pub fn unreached(&self, setting: &str) -> Option<&Origin> {
        self.unreached.iter().find_map(|table| Some(&table.list(setting).last()?.origin))
    }

    /// The system packages that it names, by package manager.
    pub fn system_packages(&self, names: &[String]) -> BTreeMap<String, BTreeSet<String>> {
        let mut all: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (manager, packages) in
            self.selected(names).flat_map(|package| &package.settings.requires.packages)
        {
            all.entry(manager.clone()).or_default().extend(packages.iter().cloned());
        }
        all
    }

    /// For each package, all that it needs, directly or not.
    pub fn transitive_deps(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut transitive_deps: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for package in &self.packages {
            let all = package
                .needs
                .iter()
                .flat_map(|(name, _)| transitive_deps[name].iter().chain([name]))
                .cloned()
                .collect();
            transitive_deps.insert(package.name.clone(), all);
        }
        transitive_deps
    }

    fn check_mentions(&self) -> Result<()> {
        let roles: BTreeMap<&str, Role> =
            self.packages.iter().map(|package| (package.name.as_str(), package.role)).collect();
        for package in &self.packages {
            let is_gone = |(place, name): &(Place, String)| {
                *place == Place::Build && roles.get(name.as_str()) == Some(&Role::Dependency)
            };
            if let Some((_, name)) = package.mentions().into_iter().find(is_gone) {
                let error = Error::input(format!(
                    "`{}` uses `${{build.{name}}}`, but a dependency's build folder isn't kept",
                    package.name
                ));
                return Err(error
                    .at(package.origin(""))
                    .help(format!("use `${{prefix.{name}}}` or `${{source.{name}}}`")));
            }
        }
        Ok(())
    }
}

struct Resolver<'a> {
    manifest: &'a Manifest,
    composition: &'a Composition<'a>,
    scope: Scope<'a>,
    machine: &'a dyn Machine,
    undecided: RefCell<Vec<Error>>,
}

impl<'a> Resolver<'a> {
    /// Decides the `case` blocks. Those that ask for the compiler come second, as the others may
    /// choose it.
    fn layers(&self, overrides: &'a Overrides) -> Result<Layers<'a>> {
        let layers = |applies: &dyn Fn(&Node) -> Result<bool>| {
            let mut blocks = Vec::new();
            for (_, preset) in &self.composition.presets {
                blocks.push(&**preset);
                for case in preset.list("case") {
                    blocks.extend(applies(case)?.then_some(case));
                }
            }
            Ok::<_, Error>(Layers { manifest: self.manifest, blocks, overrides })
        };
        let without_compiler = |case: &Node| {
            let guard = Guard::of(case);
            if let (true, Some(toolchain)) = (guard.asks_for_compiler(), case.get("toolchain")) {
                let error =
                    Error::input("a case that depends on the compiler can't choose the toolchain");
                return Err(error.at(&toolchain.origin).help("test `preset` or `vars` instead"));
            }
            Ok(!guard.asks_for_compiler()
                && self.left_out(&guard, &|| Ok(Settings::default()))?.is_none())
        };
        let first = layers(&without_compiler)?;
        let settings = OnceCell::new();
        let variant_settings = || settings.get_or_init(|| self.settings(&first.variant())).clone();
        layers(&|case| Ok(self.left_out(&Guard::of(case), &variant_settings)?.is_none()))
    }

    /// Why a guard leaves its subject out, if it does.
    fn left_out(
        &self,
        guard: &Guard,
        settings: &dyn Fn() -> Result<Settings>,
    ) -> Result<Option<String>> {
        let compiler = || Ok(self.machine.cxx_compiler(&settings()?));
        let situation = Situation {
            manifest: self.manifest,
            presets: &self.composition.names,
            scope: self.scope,
            os: self.machine.os(),
            compiler: &compiler,
        };
        Ok(match guard.rule(&situation)? {
            Ruling::Applies => None,
            Ruling::LeftOut(reason) => Some(reason),
            Ruling::Undecided(error) => {
                self.undecided.borrow_mut().push(error);
                None
            }
        })
    }

    fn settings(&self, merged: &Node) -> Result<Settings> {
        let build_type = Settings::build_type(Reader { node: merged, scope: self.scope })?;
        let reader =
            Reader { node: merged, scope: Scope { build_type: Some(&build_type), ..self.scope } };
        let toolchains = self.manifest.top.map("toolchain");
        let find = |value: Reader| {
            let name = value.text()?;
            toolchains
                .get(&name)
                .ok_or_else(|| Error::unknown("toolchain", &name, toolchains.keys()))
        };
        // One of CMake's presets brings a toolchain with no name.
        let nameless = merged.get("toolchain").filter(|node| !node.table().is_empty());
        let mut toolchain =
            if nameless.is_some() { nameless } else { reader.one("toolchain", find)? };
        if merged.flag("tool") == Some(true) {
            // A tool that provides the toolchain can't be built with it.
            let is_provided = |node: &Node| {
                self.scope
                    .expand(node)
                    .is_ok_and(|text| text.slots().any(|slot| matches!(slot, Slot::Folder(..))))
            };
            toolchain = toolchain.filter(|toolchain| !toolchain.table().values().any(is_provided));
        }
        Settings::read(reader, toolchain)
    }

    /// The package, or why it is left out.
    fn package(&self, name: &str, role: Role, merged: &Node) -> Result<Result<Package, String>> {
        if role == Role::Project
            && let Some(reason) = self.left_out(&Guard::of(merged), &|| self.settings(merged))?
        {
            return Ok(Err(reason));
        }
        let settings = self.settings(merged)?;
        let build_type = settings.build_type.clone();
        let reader =
            Reader { node: merged, scope: Scope { build_type: Some(&build_type), ..self.scope } };
        let mut package = Package::read(name, role, reader, settings)?;
        for step in std::mem::take(&mut package.settings.steps) {
            match self.left_out(&step.guard, &|| Ok(package.settings.clone()))? {
                Some(reason) => package.skipped_steps.push((step.name, reason)),
                None => package.settings.steps.push(step),
            }
        }
        for test in std::mem::take(&mut package.settings.test.commands) {
            match self.left_out(&test.guard, &|| Ok(package.settings.clone()))? {
                Some(reason) => package.skipped_tests.push((test.name, reason)),
                None => package.settings.test.commands.push(test),
            }
        }
        let origin = package.origin("").clone();
        package
            .needs
            .extend(package.mentions().into_iter().map(|(_, name)| (name, origin.clone())));
        let mut seen = BTreeSet::new();
        package.needs.retain(|(name, _)| seen.insert(name.clone()));
        Ok(Ok(package))
    }
}

/// A depth-first walk over `needs`.
struct Walk<'a> {
    resolver: &'a Resolver<'a>,
    layers: &'a Layers<'a>,
    /// With the reason, for those left out.
    done: BTreeMap<String, Option<String>>,
    path: Vec<String>,
    order: Vec<Package>,
}

impl Walk<'_> {
    /// Returns whether the package takes part.
    fn visit(&mut self, name: &str, needed_at: Option<&Origin>) -> Result<bool> {
        if let Some(left_out) = self.done.get(name) {
            return Ok(left_out.is_none());
        }
        self.check_path(name).map_err(|error| error.at(needed_at))?;
        let before = self.order.len();
        // Boxed, so that a long chain of needs fits on the stack.
        let mut outcome = self.read(name, needed_at)?;
        self.path.push(name.into());
        for (need, origin) in
            outcome.as_ref().map(|package| package.needs.clone()).unwrap_or_default()
        {
            if !self.visit(&need, Some(&origin))? {
                outcome = Err(format!("it needs `{need}`, which is skipped"));
                break;
            }
        }
        self.path.pop();
        self.finish(name, outcome, before)
    }

    #[inline(never)]
    fn read(&self, name: &str, needed_at: Option<&Origin>) -> Result<Result<Box<Package>, String>> {
        let packages = &self.resolver.manifest.packages;
        let (role, own) = packages
            .get(name)
            .ok_or_else(|| Error::unknown("package", name, packages.keys()).at(needed_at))?;
        let outcome =
            self.resolver.package(name, *role, &self.layers.package(name, *role, own)?)?;
        if let Ok(package) = &outcome {
            let is_project = |need: &&(String, Origin)| {
                packages.get(&need.0).is_some_and(|(role, _)| *role == Role::Project)
            };
            if let (Role::Dependency, Some((need, origin))) =
                (role, package.needs.iter().find(is_project))
            {
                let error = Error::input(format!(
                    "the dependency `{name}` can't need the project `{need}`"
                ))
                .at(origin);
                return Err(error.help(format!(
                    "make `{name}` a project, or `{need}` a dependency with a `path`"
                )));
            }
        }
        Ok(outcome.map(Box::new))
    }

    #[inline(never)]
    fn finish(
        &mut self,
        name: &str,
        outcome: Result<Box<Package>, String>,
        before: usize,
    ) -> Result<bool> {
        self.done.insert(name.into(), outcome.as_ref().err().cloned());
        match outcome {
            Ok(package) => self.order.push(*package),
            // What was gathered for its sake alone must not be built.
            Err(_) => self
                .order
                .drain(before..)
                .for_each(|unneeded| drop(self.done.remove(&unneeded.name))),
        }
        Ok(self.done.get(name).is_some_and(Option::is_none))
    }

    fn check_path(&self, name: &str) -> Result<()> {
        if let Some(start) = self.path.iter().position(|known| known == name) {
            return Err(Error::input(format!(
                "packages need each other in a circle: {} -> {name}",
                self.path[start..].join(" -> ")
            ))
            .help("remove one of these needs; using `${prefix.NAME}` in a setting is a need too"));
        }
        if self.path.len() >= MAX_NEEDS_DEPTH {
            return Err(Error::input(format!(
                "packages need each other more than {MAX_NEEDS_DEPTH} deep"
            ))
            .help("shorten the chain"));
        }
        Ok(())
    }
}

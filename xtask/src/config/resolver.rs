//! Reading a variant's cases and packages, with their conditions decided.

use super::{
    composition::Composition,
    condition::{Context, Decision, Machine},
    guard::Guard,
    layers::{Layers, Overrides},
    manifest::Manifest,
    package::Package,
    reader::Reader,
    settings::Settings,
    substitute::Scope,
    toolchain::Toolchain,
    tree::Node,
    view::View,
    vocabulary::{PACKAGE, TOOLCHAIN},
};
use crate::model::{Error, Result, Role, Slot};
use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    mem::take,
};

pub struct Resolver<'a> {
    pub manifest: &'a Manifest,
    pub composition: &'a Composition<'a>,
    pub scope: Scope<'a>,
    pub machine: &'a dyn Machine,
    /// These conditions were taken to hold, for want of a compiler to ask.
    pub undecided: RefCell<Vec<Error>>,
}

pub enum Resolved {
    /// The package is boxed, so that a long chain of needs fits on the stack.
    Included(Box<Package>),
    Skipped {
        reason: String,
    },
}

impl<'a> Resolver<'a> {
    /// Decides the `case` blocks. Those that ask for the compiler come second, as the others may
    /// choose it.
    pub fn layers(&self, overrides: &'a Overrides) -> Result<Layers<'a>> {
        let first_pass = self.layers_with(overrides, |case| self.applies_without_compiler(case))?;

        // The settings that choose the compiler are read once, and only if a case asks for it.
        let cached = OnceCell::new();
        let settings = || cached.get_or_init(|| self.settings(&first_pass.variant())).clone();
        self.layers_with(overrides, |case| {
            Ok(self.reason_to_skip(&Guard::of(case), settings)?.is_none())
        })
    }

    fn layers_with(
        &self,
        overrides: &'a Overrides,
        case_applies: impl Fn(View) -> Result<bool>,
    ) -> Result<Layers<'a>> {
        let mut blocks = Vec::new();
        for preset in self.composition.presets() {
            blocks.push(preset);
            for case in preset.list("case") {
                if case_applies(case)? {
                    blocks.push(case);
                }
            }
        }
        Ok(Layers { manifest: self.manifest, blocks, overrides })
    }

    fn applies_without_compiler(&self, case: View) -> Result<bool> {
        let guard = Guard::of(case);
        if !guard.asks_for_compiler() {
            return Ok(self.reason_to_skip(&guard, || Ok(Settings::default()))?.is_none());
        }
        if let Some(origin) = case.origin_of("toolchain") {
            let message = "a case that depends on the compiler can't choose the toolchain";
            return Err(Error::input(message).at(origin).help("test `preset` or `vars` instead"));
        }
        Ok(false)
    }

    /// Returns why a guard leaves its subject out, if it does. The settings choose the compiler,
    /// and are only asked for if that matters.
    fn reason_to_skip(
        &self,
        guard: &Guard,
        settings: impl Fn() -> Result<Settings>,
    ) -> Result<Option<String>> {
        let context = Context {
            manifest: self.manifest,
            presets: &self.composition.names,
            scope: self.scope,
            os: self.machine.os(),
            compiler: &|| Ok(self.machine.cxx_compiler(&settings()?)),
        };
        match context.decide(guard)? {
            Decision::Applies => Ok(None),
            Decision::Skipped { reason } => Ok(Some(reason)),
            Decision::Undecided(warning) => {
                self.undecided.borrow_mut().push(warning);
                Ok(None)
            }
        }
    }

    fn settings(&self, merged: &Node) -> Result<Settings> {
        let view = View::new(merged, PACKAGE);
        let build_type = Settings::read_build_type(Reader { view, scope: self.scope })?;
        let reader = Reader { view, scope: Scope { build_type: Some(&build_type), ..self.scope } };
        let toolchain = self.toolchain(reader)?;
        Settings::read(reader, toolchain.map(|table| View::new(table, TOOLCHAIN)))
    }

    /// Returns the table of the toolchain that a package is built with.
    fn toolchain<'b>(&'b self, package: Reader<'b>) -> Result<Option<&'b Node>> {
        let Some(toolchain) = package.one("toolchain", |value| self.find_toolchain(value))? else {
            return Ok(None);
        };
        if package.flag("tool") != Some(true) {
            return Ok(Some(toolchain));
        }
        // A tool that provides the toolchain can't be built with it, and every tool must run here.
        let is_provided = toolchain.table().values().any(|value| self.names_a_folder(value));
        if is_provided || Toolchain::read(package.on(View::new(toolchain, TOOLCHAIN)))?.is_cross() {
            return Ok(None);
        }
        Ok(Some(toolchain))
    }

    fn find_toolchain<'b>(&'b self, value: Reader<'b>) -> Result<&'b Node> {
        // One of CMake's presets brings a toolchain's table in place of a name.
        if !value.view.node.table().is_empty() {
            return Ok(value.view.node);
        }
        let name = value.text()?;
        let toolchains = self.manifest.top().table("toolchain");
        toolchains.get(&name).ok_or_else(|| Error::unknown("toolchain", &name, toolchains.keys()))
    }

    fn names_a_folder(&self, value: &Node) -> bool {
        let Ok(template) = self.scope.expand(value) else { return false };
        template.slots().any(|slot| matches!(slot, Slot::Folder(..)))
    }

    /// Reads a package from its table, once every layer is merged into that.
    pub fn package(&self, name: &str, role: Role, merged: &Node) -> Result<Resolved> {
        let view = View::new(merged, PACKAGE);
        if role == Role::Project
            && let Some(reason) = self.reason_to_skip(&Guard::of(view), || self.settings(merged))?
        {
            return Ok(Resolved::Skipped { reason });
        }
        let settings = self.settings(merged)?;
        let build_type = settings.build_type.clone();
        let reader = Reader { view, scope: Scope { build_type: Some(&build_type), ..self.scope } };
        let mut package = Package::read(name, role, reader, settings)?;
        package.reads_environment = self.reads_environment(reader)?;
        self.decide_steps_and_tests(&mut package)?;
        add_mentioned_needs(&mut package);
        Ok(Resolved::Included(Box::new(package)))
    }

    /// A step counts even if its condition leaves it out, as the condition may be what reads the
    /// environment.
    fn reads_environment(&self, package: Reader) -> Result<bool> {
        let mut values = Vec::new();
        for key in ["env", "steps", "wrapper"] {
            values.extend(package.view.peek(key));
        }
        if let Some(toolchain) = self.toolchain(package)? {
            values.extend(View::new(toolchain, TOOLCHAIN).peek("env"));
        }
        Ok(values.iter().any(|value| package.scope.reads_environment(value)))
    }

    fn decide_steps_and_tests(&self, package: &mut Package) -> Result<()> {
        for step in take(&mut package.settings.steps) {
            match self.reason_to_skip(&step.guard, || Ok(package.settings.clone()))? {
                Some(reason) => package.skipped_steps.push((step.name, reason)),
                None => package.settings.steps.push(step),
            }
        }
        for test in take(&mut package.settings.test.commands) {
            match self.reason_to_skip(&test.guard, || Ok(package.settings.clone()))? {
                Some(reason) => package.skipped_tests.push((test.name, reason)),
                None => package.settings.test.commands.push(test),
            }
        }
        Ok(())
    }
}

/// To mention a package's folder is to need it. Each need is listed once.
fn add_mentioned_needs(package: &mut Package) {
    let origin = package.origin("").clone();
    let mentioned = package.mentions().into_iter().map(|(_, name)| (name, origin.clone()));
    let mut seen = BTreeSet::new();
    for (name, origin) in take(&mut package.needs).into_iter().chain(mentioned) {
        if seen.insert(name.clone()) {
            package.needs.push((name, origin));
        }
    }
}

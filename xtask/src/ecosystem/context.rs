//! What an ecosystem is told about a package and the machine.

use crate::{
    config::{Kind, Package, Settings, Variant},
    driver::cmake,
    model::{Compiler, CompilerFamily, Environment, Error, Facts, Language, ProbeLifetime},
};
use camino::Utf8Path;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub package: &'a Package,
    pub variant: &'a Variant,
    /// Each package of the variant maps to all that it depends on, directly or not.
    pub transitive_deps: &'a BTreeMap<String, BTreeSet<String>>,
    pub compilers: &'a BTreeMap<Language, Arc<Compiler>>,
    pub facts: &'a dyn Facts,
    pub environment: &'a Environment,
    /// The package's tests run here. It is `None` unless this run tests the package.
    pub test_environment: Option<&'a Environment>,
    pub root: &'a Utf8Path,
    pub support_folder: &'a Utf8Path,
}

impl<'a> Context<'a> {
    pub(super) fn settings(&self) -> &'a Settings {
        &self.package.settings
    }

    pub(super) fn compiler(&self, language: Language) -> Option<&'a Compiler> {
        self.compilers.get(&language).map(Arc::as_ref)
    }

    pub(super) fn cxx(&self) -> Option<&'a Compiler> {
        self.compiler(Language::Cxx)
    }

    pub(super) fn cxx_is_named(&self, name: &str) -> bool {
        self.cxx().is_some_and(|cxx| Utf8Path::new(&cxx.argv[0]).file_name() == Some(name))
    }

    /// Returns `None` for a program that is missing, or is no compiler.
    pub(super) fn identify_cxx(&self, name: &str) -> Option<Arc<Compiler>> {
        let program = self.facts.program(self.environment, name)?;
        self.facts.compiler(self.environment, Language::Cxx, &[program.into()]).ok()
    }

    /// Returns the places at which a compiler's own tool may be, the likeliest first.
    pub(super) fn names_of_tool(&self, compiler: &Compiler, tool: &str) -> Vec<String> {
        let mut names = Vec::new();
        if let Some(real) = self.facts.real_path(Utf8Path::new(&compiler.argv[0])) {
            // A cross compiler's name is around that of each of its tools.
            let name = real.file_name().unwrap_or_default();
            let around = name.rsplit_once("g++").or_else(|| name.rsplit_once("gcc"));
            let own_name = match around.filter(|_| compiler.family == CompilerFamily::Gcc) {
                Some((start, end)) => format!("{start}{tool}{end}"),
                None => tool.into(),
            };
            names.push(real.with_file_name(own_name).into());
        }
        names.extend(compiler.version.0.first().map(|major| format!("{tool}-{major}")));
        names.push(tool.into());
        names
    }

    /// Returns one of the user's options, unless it is empty or names a package's folder.
    pub(super) fn option(&self, name: &str) -> Option<&'a str> {
        self.settings().options.get(name)?.value.literal().filter(|value| !value.is_empty())
    }

    /// Returns a variable that the manifest or the environment gives to the tests.
    pub(super) fn test_variable(&self, name: &str) -> Option<String> {
        match self.settings().test.env.get(name) {
            Some(value) => Some(value.to_string()),
            None => self.test_environment?.get(name).map(String::from),
        }
    }

    /// Behind a wrapper, only a command can tell whether a file is there.
    pub(super) fn exists(&self, path: &Utf8Path) -> bool {
        if self.environment.wrapper.is_none() {
            return self.facts.real_path(path).is_some();
        }
        let question = ["ls", "-d", path.as_str()];
        self.facts.output(self.environment, &question, ProbeLifetime::EveryRun).is_some()
    }

    /// Tries a command whose outcome depends only on its program, such as a compiler's on a flag.
    pub(super) fn succeeds(&self, argv: &[&str]) -> bool {
        self.facts.output(self.environment, argv, ProbeLifetime::WhileUnchanged).is_some()
    }

    /// Returns the package of this kind that the one at hand builds against.
    pub(super) fn needed(&self, kind: Kind) -> Option<&'a Package> {
        let deps = self.transitive_deps.get(&self.package.name)?;
        let packages = &self.variant.packages;
        packages.iter().find(|package| package.kind == kind && deps.contains(&package.name))
    }

    /// Returns the package at hand if it is Kokkos, or else the Kokkos that it builds against.
    pub(super) fn kokkos(&self) -> Option<&'a Package> {
        if self.package.kind == Kind::Kokkos {
            return Some(self.package);
        }
        self.needed(Kind::Kokkos)
    }

    /// Makes an error that points at the line where the package got `setting`.
    pub(super) fn problem(
        &self,
        setting: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        Error::input(message).at(self.package.origin(setting)).help(help)
    }
}

/// Says whether the user gives this option a value that CMake takes for true.
pub(super) fn is_on(settings: &Settings, option: &str) -> bool {
    settings.options.get(option).is_some_and(|it| !cmake::same_value(&it.value.to_string(), "OFF"))
}

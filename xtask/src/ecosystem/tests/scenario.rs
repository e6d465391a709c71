//! A project named `app`, its variant, and the machine that it is planned on.

use crate::{
    config::{CompilerName, FlagKind, Machine, Manifest, Overrides, Settings, Variant},
    ecosystem::{self, Additions, Context},
    model::{EnvSpec, Error, Facts, FakeFacts, Language, Result, Template},
};
use std::collections::BTreeMap;

pub const CXX: FlagKind = FlagKind::Compile(Language::Cxx);

pub struct Scenario {
    variant: String,
    /// The lines of the project's table.
    project: String,
    /// The tables that follow it.
    tables: String,
    compilers: BTreeMap<Language, &'static str>,
    facts: FakeFacts,
}

pub struct Outcome {
    pub additions: Additions,
    pub problems: Vec<Error>,
}

struct NoCompiler;

impl Machine for NoCompiler {
    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}

fn source(package: &str) -> String {
    format!("git = 'https://example.invalid/{package}.git'\nref = 'main'\n")
}

impl Scenario {
    /// The machine is the fake workstation, and the C++ compiler is its gcc 14.
    pub fn new(variant: &str) -> Self {
        Self {
            variant: variant.into(),
            project: source("app"),
            tables: String::new(),
            compilers: [(Language::Cxx, "g++")].into(),
            facts: FakeFacts::workstation(),
        }
    }

    /// Adds a line to the project's table.
    pub fn setting(mut self, line: &str) -> Self {
        self.project += &format!("{line}\n");
        self
    }

    /// Adds a dependency, which the project doesn't need unless a setting says so.
    pub fn dependency(mut self, name: &str, lines: &str) -> Self {
        self.tables += &format!("[dependency.{name}]\n{}{lines}\n", source(name));
        self
    }

    /// Adds the project's only dependency.
    pub fn needing(self, name: &str, lines: &str) -> Self {
        self.setting(&format!("needs = ['{name}']")).dependency(name, lines)
    }

    /// Defines a preset, and adds it to the variant.
    pub fn preset(mut self, lines: &str) -> Self {
        self.tables += &format!("[preset.own]\n{lines}\n");
        self.variant += "+own";
        self
    }

    pub fn compiler(mut self, language: Language, program: &'static str) -> Self {
        self.compilers.insert(language, program);
        self
    }

    pub fn machine(mut self, change: impl FnOnce(FakeFacts) -> FakeFacts) -> Self {
        self.facts = change(self.facts);
        self
    }

    /// Replaces the machine's NVIDIA GPUs with the rows of nvidia-smi's table.
    pub fn nvidia_gpus(self, table: &str) -> Self {
        let query = "--query-gpu=index,compute_cap,uuid";
        self.machine(|facts| facts.with_output("nvidia-smi", query, table))
    }

    /// Gives the machine AMD GPUs, with one architecture to a line.
    pub fn amd_gpus(self, listing: &str) -> Self {
        let program = "rocm_agent_enumerator";
        self.machine(|facts| facts.with_program(program, "").with_output(program, "", listing))
    }

    pub fn variant(&self) -> Variant {
        let text = format!("[project.app]\n{}{}", self.project, self.tables);
        let manifest = Manifest::from_text(&text).unwrap();
        manifest.resolve(&self.variant, &Overrides::default(), &NoCompiler).unwrap()
    }

    pub fn check(&self) -> Result<Vec<Error>> {
        ecosystem::check_variant(&self.variant())
    }

    pub fn app(&self) -> Outcome {
        self.package("app")
    }

    pub fn package(&self, name: &str) -> Outcome {
        let variant = self.variant();
        let environment = self.facts.enter(&EnvSpec::default()).unwrap();
        let mut compilers = BTreeMap::new();
        for (language, program) in &self.compilers {
            let argv = [self.facts.program(&environment, program).unwrap().into()];
            let compiler = self.facts.compiler(&environment, *language, &argv).unwrap();
            compilers.insert(*language, compiler);
        }
        let context = Context {
            package: variant.packages.iter().find(|package| package.name == name).unwrap(),
            variant: &variant,
            transitive_deps: &variant.transitive_deps(),
            compilers: &compilers,
            facts: &self.facts,
            environment: &environment,
            test_environment: (name == "app").then_some(&environment),
            root: "/checkout".into(),
            support_folder: "/support".into(),
        };
        let (additions, problems) = ecosystem::additions(&context);
        Outcome { additions, problems }
    }
}

impl Outcome {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.additions.options.get(name).and_then(Template::literal)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.additions.env.get(name).and_then(Template::literal)
    }

    pub fn test_variable(&self, name: &str) -> Option<&str> {
        self.additions.tests.env.get(name).and_then(Template::literal)
    }

    pub fn flags(&self, kind: FlagKind) -> String {
        self.additions.flags.get(&kind).map(|flags| flags.join(" ")).unwrap_or_default()
    }

    /// The program that replaces the toolchain's compiler.
    pub fn compiler(&self, language: Language) -> Option<String> {
        self.additions.compilers.get(&language).map(Template::to_string)
    }

    /// The GPUs that the tests get, as a variable's assignment.
    pub fn devices(&self) -> Option<String> {
        let devices = self.additions.tests.devices.as_ref()?;
        Some(format!("{}={}", devices.variable, devices.ids.join(",")))
    }

    #[track_caller]
    pub fn only_problem(&self) -> &Error {
        assert_eq!(self.problems.len(), 1, "{:?}", self.messages());
        &self.problems[0]
    }

    #[track_caller]
    pub fn assert_no_problem(&self) {
        assert!(self.problems.is_empty(), "{:?}", self.messages());
    }

    fn messages(&self) -> Vec<&str> {
        self.problems.iter().map(|problem| problem.message.as_str()).collect()
    }
}

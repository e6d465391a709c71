//! The commands that configure, build and install a package.

use super::{Compilers, Unit, flags, requirements::Tools};
use crate::{
    config::{BuildSystem, CacheValue, FlagKind, Invocation, Settings, Step, StepAction, When},
    driver::{autotools, cmake, depfiles},
    ecosystem::{Additions, Context, Hint, SourceCheck},
    model::{Language, Phase, Place, Role, Slot, Template, Word, shell_quote},
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

pub struct Recipe {
    /// For every action, over the unit's environment.
    pub env: BTreeMap<String, Template>,
    pub command_prefix: Vec<String>,
    /// In order. The test phase's own work has no command here, as that depends on which tests there are.
    pub actions: Vec<Action>,
    pub cmake: Option<CMakeRequest>,
    pub source_checks: Vec<SourceCheck>,
    pub hints: Vec<Hint>,
}

pub struct Action {
    pub phase: Phase,
    pub kind: ActionKind,
    pub invocation: Invocation,
    pub parallelism: Parallelism,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActionKind {
    /// The phase's own work.
    Main,
    Step {
        name: String,
        always: bool,
        is_after: bool,
    },
}

/// How a command is kept within the job budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parallelism {
    Serial,
    /// It is told a number when it starts.
    Share,
    /// It takes tokens through descriptors, as every GNU Make can.
    Descriptors,
    /// It takes tokens from a named pipe, as Ninja does. An older Make beneath it needs the shim in this folder.
    Pipe {
        shim: Option<Utf8PathBuf>,
    },
}

/// What CMake is asked for, to be checked against what it did.
pub struct CMakeRequest {
    pub generator: &'static str,
    pub options: BTreeMap<String, CacheValue>,
    pub compilers: BTreeMap<Language, Template>,
    pub required_flags: BTreeMap<Language, Vec<String>>,
    pub toolchain_file: Option<Utf8PathBuf>,
}

pub struct Ingredients<'a> {
    pub context: Context<'a>,
    pub compilers: &'a Compilers,
    pub tools: &'a Tools,
    pub needed: &'a [&'a Unit],
}

impl Ingredients<'_> {
    pub fn settings(&self) -> &Settings {
        &self.context.package.settings
    }

    pub fn recipe(&self, additions: &mut Additions) -> Recipe {
        let (package, settings) = (self.context.package, self.settings());
        let mut env = self.search_paths(additions);
        env.extend(additions.env.clone());
        env.extend(
            self.compilers
                .commands
                .iter()
                .chain(&additions.compilers)
                .map(|(language, command)| (language.compiler_variable().into(), command.clone())),
        );
        let builds = self.build_parallelism(additions);
        let plain = |argv| Invocation { argv, ..Invocation::default() };
        let (mut cmake_request, mut main) = (None, Vec::new());
        match package.build_system {
            BuildSystem::CMake => {
                let request = self.cmake_request(additions, &mut env);
                let definitions = request
                    .options
                    .iter()
                    .map(|(name, option)| cmake::define(name, option.cache_type.as_deref(), &option.value));
                main.push((
                    Phase::Configure,
                    plain(cmake::configure(request.generator, definitions)),
                    Parallelism::Serial,
                ));
                main.push((
                    Phase::Build,
                    plain(cmake::build(self.config(), &settings.targets, &settings.build_args)),
                    builds.clone(),
                ));
                main.extend(
                    settings
                        .install
                        .then(|| (Phase::Install, plain(cmake::install(self.config())), Parallelism::Serial)),
                );
                main.extend(
                    self.context.test_environment.map(|_| (Phase::Test, Invocation::default(), Parallelism::Serial)),
                );
                cmake_request = Some(request);
            }
            BuildSystem::Autotools => {
                self.add_plain_variables(additions, &mut env);
                let bootstrap =
                    Invocation { cwd: Some(Template::folder(Place::Source, None)), ..plain(autotools::bootstrap()) };
                main.push((Phase::Configure, bootstrap, Parallelism::Serial));
                main.push((
                    Phase::Configure,
                    plain(autotools::configure(&package.configure_args)),
                    Parallelism::Serial,
                ));
                main.push((
                    Phase::Build,
                    plain(autotools::make(&settings.targets, &settings.build_args)),
                    builds.clone(),
                ));
                main.push((
                    Phase::Install,
                    plain(autotools::make(&["install".into()], &settings.build_args)),
                    Parallelism::Serial,
                ));
            }
            BuildSystem::Commands => {
                self.add_plain_variables(additions, &mut env);
                main.extend(package.commands.iter().map(|command| (Phase::Build, command.clone(), builds.clone())));
            }
            BuildSystem::Prebuilt => {}
        }
        if package.role == Role::Dependency {
            // So that `git describe` can't find a repository that the store happens to lie in.
            let store = self.context.support_folder.parent().unwrap_or(self.context.support_folder);
            env.insert("GIT_CEILING_DIRECTORIES".into(), store.as_str().into());
        }
        let main = main.into_iter().map(|(phase, invocation, parallelism)| Action {
            phase,
            kind: ActionKind::Main,
            invocation,
            parallelism,
        });
        let mut actions: Vec<Action> = main.chain(settings.steps.iter().map(|step| self.step(step, &builds))).collect();
        actions.sort_by_key(|action| (action.phase, action.place()));
        let uses_count = |action: &&mut Action| {
            action.invocation.templates().flat_map(Template::slots).any(|slot| *slot == Slot::Jobs)
        };
        actions.iter_mut().filter(uses_count).for_each(|action| action.parallelism = Parallelism::Share);
        Recipe {
            env,
            actions,
            cmake: cmake_request,
            command_prefix: additions.command_prefix.clone(),
            source_checks: additions.source_checks.clone(),
            hints: additions.hints.clone(),
        }
    }

    fn config(&self) -> Option<&str> {
        cmake::is_multi_config(self.tools.generator).then_some(&self.settings().build_type)
    }

    fn step(&self, step: &Step, builds: &Parallelism) -> Action {
        let (When::Before(phase) | When::After(phase)) = step.when;
        let mut invocation = step.invocation.clone();
        if let StepAction::Target(target) = &step.action {
            let targets = std::slice::from_ref(target);
            let is_cmake = self.context.package.build_system == BuildSystem::CMake;
            invocation.argv =
                if is_cmake { cmake::build(self.config(), targets, &[]) } else { autotools::make(targets, &[]) };
        }
        Action {
            phase,
            kind: ActionKind::Step {
                name: step.name.clone(),
                always: step.always,
                is_after: step.when == When::After(phase),
            },
            invocation,
            parallelism: if step.action == StepAction::Run { Parallelism::Serial } else { builds.clone() },
        }
    }

    fn build_parallelism(&self, additions: &mut Additions) -> Parallelism {
        let generator = self.tools.generator;
        let is_make = generator.is_empty() || generator == cmake::MAKE;
        if self.context.environment.wrapper.is_some() || self.settings().jobs.is_some() {
            return Parallelism::Share;
        }
        if is_make {
            return Parallelism::Descriptors;
        }
        if !generator.starts_with(cmake::NINJA) || !self.tools.ninja_takes_tokens() {
            return Parallelism::Share;
        }
        let shim = self.tools.make.as_ref().filter(|(_, version)| !version.at_least(&[4, 4])).map(|(make, _)| {
            let script = include_str!("make_shim.sh").replace("@MAKE@", &shell_quote(make.as_str()));
            additions.support(self.context.support_folder, &[("make", script.clone()), ("gmake", script)])
        });
        Parallelism::Pipe { shim }
    }

    fn prefixes(&self) -> impl Iterator<Item = Template> {
        self.needed.iter().map(|unit| Template::folder(Place::Prefix, Some(&unit.package.name)))
    }

    /// The manifest's variables that name folders, and the paths on which needed packages are found.
    pub fn search_paths(&self, additions: &Additions) -> BTreeMap<String, Template> {
        let late = self.settings().env.iter().filter(|(_, value)| value.literal().is_none());
        let mut env: BTreeMap<String, Template> = late.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut extend = |name: &str, first: Vec<Template>, last: Vec<Template>| {
            if !first.is_empty() || !last.is_empty() {
                let given = env.get(name).cloned().or_else(|| self.context.environment.get(name).map(Template::from));
                env.insert(name.into(), Template::join(first.into_iter().chain(given).chain(last), ":"));
            }
        };
        let tools = self
            .prefixes()
            .zip(self.needed)
            .filter(|(_, unit)| unit.package.tool)
            .map(|(prefix, _)| prefix.then("/bin"));
        extend("PATH", additions.path.iter().map(Template::from).collect(), tools.collect());
        // CMake's FindPkgConfig looks under CMAKE_PREFIX_PATH by itself.
        if self.context.package.build_system != BuildSystem::CMake {
            let folders = self.prefixes().flat_map(|prefix| {
                ["/lib", "/lib64", "/share"].map(|folder| prefix.clone().then(folder).then("/pkgconfig"))
            });
            extend("PKG_CONFIG_PATH", folders.collect(), Vec::new());
            extend("CMAKE_PREFIX_PATH", self.prefixes().collect(), Vec::new());
        }
        env
    }

    fn cmake_request(&self, additions: &mut Additions, env: &mut BTreeMap<String, Template>) -> CMakeRequest {
        let settings = self.settings();
        let mut ours = additions.options.clone();
        let mut set = |name: &str, value: Template| drop(ours.insert(name.into(), value));
        set(
            if self.config().is_some() { "CMAKE_CONFIGURATION_TYPES" } else { "CMAKE_BUILD_TYPE" },
            settings.build_type.as_str().into(),
        );
        set("CMAKE_INSTALL_PREFIX", Template::folder(Place::Prefix, None));
        let origin = if cfg!(target_os = "macos") { "@loader_path" } else { "$ORIGIN" };
        set("CMAKE_INSTALL_RPATH", format!("{origin}/../lib;{origin}/../lib64").into());
        set("CMAKE_INSTALL_RPATH_USE_LINK_PATH", "ON".into());
        if self.context.package.role == Role::Project {
            set("CMAKE_EXPORT_COMPILE_COMMANDS", "ON".into());
        } else {
            // It may be linked into a shared library, is never tested, and must leave no trace outside its entry.
            set("CMAKE_POSITION_INDEPENDENT_CODE", "ON".into());
            set("BUILD_TESTING", "OFF".into());
            set("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON".into());
            set("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF".into());
        }
        for language in Language::ALL.iter().copied() {
            let name = language.cmake_name();
            let is_used = matches!(language, Language::C | Language::Cxx)
                || additions.options.contains_key(&format!("CMAKE_{name}_ARCHITECTURES"))
                || env.contains_key(language.compiler_variable());
            let standard = match language {
                Language::C => settings.c_standard,
                Language::Fortran => None,
                _ => settings.cxx_standard,
            };
            if let Some(standard) = standard.filter(|_| is_used) {
                set(&format!("CMAKE_{name}_STANDARD"), standard.to_string().into());
            }
            if let Some(launcher) =
                additions.compiler_launcher.as_ref().filter(|_| is_used && language != Language::Fortran)
            {
                set(&format!("CMAKE_{name}_COMPILER_LAUNCHER"), launcher.into());
            }
        }
        for kind in FlagKind::all() {
            let (early, last) = flags::split_for_cmake(kind, &flags::combined(settings, additions, kind));
            let suffix = if let FlagKind::Compile(language) = kind { language.cmake_name() } else { "LINK" };
            if !early.is_empty() {
                let name = flags::variable(kind);
                env.insert(name.into(), flags::with_inherited(self.context.environment, settings, name, &[], &early));
                set(&format!("XTASK_FLAGS_{suffix}"), Template::shell_line(&early));
            }
            if !last.is_empty() {
                set(&format!("XTASK_LAST_{suffix}"), Template::shell_line(&last));
            }
        }
        if let Some(file) = &self.compilers.toolchain_file {
            set("CMAKE_TOOLCHAIN_FILE", file.into());
        }

        let own = |value| CacheValue { value, cache_type: None, origin: None };
        let mut options: BTreeMap<String, CacheValue> =
            ours.into_iter().map(|(name, value)| (name, own(value))).collect();
        options.extend(settings.options.clone());
        if !self.needed.is_empty() {
            let theirs = options.remove("CMAKE_PREFIX_PATH").map(|option| option.value);
            options.insert("CMAKE_PREFIX_PATH".into(), own(Template::join(self.prefixes().chain(theirs), ";")));
        }
        let hook =
            additions.support(self.context.support_folder, &[("hook.cmake", cmake::HOOK.into())]).join("hook.cmake");
        if let Some(theirs) = options.insert("CMAKE_PROJECT_INCLUDE".into(), own((&hook).into())) {
            options.insert("XTASK_PROJECT_INCLUDE".into(), CacheValue { cache_type: None, ..theirs });
        }
        let requested =
            self.compilers.commands.iter().filter(|(language, _)| self.compilers.requested.contains(language));
        CMakeRequest {
            generator: self.tools.generator,
            options,
            compilers: requested
                .chain(&additions.compilers)
                .map(|(language, command)| (*language, command.clone()))
                .collect(),
            required_flags: additions.required_flags.clone(),
            toolchain_file: self.compilers.toolchain_file.clone(),
        }
    }

    /// What `configure` scripts and Makefiles read.
    fn add_plain_variables(&self, additions: &Additions, env: &mut BTreeMap<String, Template>) {
        let (settings, environment) = (self.settings(), self.context.environment);
        let flag =
            |start: &str, prefix: &Template, folder: &str| Template::from(start).then(prefix.clone()).then(folder);
        let linked: Vec<Template> =
            self.prefixes().zip(self.needed).filter(|(_, unit)| !unit.package.tool).map(|(prefix, _)| prefix).collect();
        let includes: Vec<Template> = linked.iter().map(|prefix| flag("-I", prefix, "/include")).collect();
        env.insert("CPPFLAGS".into(), flags::with_inherited(environment, settings, "CPPFLAGS", &includes, &[]));
        for kind in FlagKind::all() {
            let mut first: Vec<Template> = Vec::new();
            match kind {
                FlagKind::Link => {
                    let folders = linked.iter().flat_map(|prefix| ["/lib", "/lib64"].map(|folder| (prefix, folder)));
                    first.extend(folders.flat_map(|(prefix, folder)| {
                        [flag("-L", prefix, folder), flag("-Wl,-rpath,", prefix, folder)]
                    }));
                }
                FlagKind::Compile(language @ (Language::C | Language::Cxx | Language::Fortran)) => {
                    first.extend(
                        autotools::build_type_flags(&settings.build_type)
                            .iter()
                            .chain(&["-fPIC"])
                            .map(|flag| (*flag).into()),
                    );
                    first.extend(
                        settings
                            .c_standard
                            .filter(|_| language == Language::C)
                            .map(|year| format!("-std=gnu{year}").into()),
                    );
                    first.extend(
                        settings
                            .cxx_standard
                            .filter(|_| language == Language::Cxx)
                            .map(|year| format!("-std=gnu++{year}").into()),
                    );
                }
                FlagKind::Compile(_) => {}
            }
            let name = flags::variable(kind);
            env.insert(
                name.into(),
                flags::with_inherited(environment, settings, name, &first, &flags::combined(settings, additions, kind)),
            );
        }
        env.extend(env.get("FFLAGS").cloned().map(|flags| ("FCFLAGS".into(), flags)));
        env.retain(|_, value| !value.is_empty());
        env.insert("CC_PRINT_HEADERS".into(), "1".into());
        for (name, file) in depfiles::TRACE_VARIABLES {
            env.insert(name.into(), Template::folder(Place::Build, None).then("/").then(file));
        }
    }
}

impl Action {
    /// Its rank within its phase.
    fn place(&self) -> u8 {
        match self.kind {
            ActionKind::Step { is_after: false, .. } => 0,
            ActionKind::Main => 1,
            ActionKind::Step { is_after: true, .. } => 2,
        }
    }
}

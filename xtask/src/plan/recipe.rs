//! The commands that configure, build and install a package.

use super::{CMakeRequest, Compilers, Unit, requirements::Tools};
use crate::{
    config::{BuildSystem, Invocation, Position, Settings, Step, StepAction},
    driver::{autotools, cmake},
    ecosystem::{Additions, Context, Hint, SourceCheck},
    model::{Phase, Place, Role, Slot, Template, shell_quote},
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

pub struct Recipe {
    /// For every action, over the unit's environment.
    pub env: BTreeMap<String, Template>,
    pub command_prefix: Vec<String>,
    /// In order. The test phase's own work has no command here, as that depends on which tests
    /// there are.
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
    /// It takes tokens from a named pipe, as Ninja does. An older Make beneath it needs the shim in
    /// this folder.
    Pipe {
        shim: Option<Utf8PathBuf>,
    },
}

pub struct PackageContext<'a> {
    pub context: Context<'a>,
    pub compilers: &'a Compilers,
    pub tools: &'a Tools,
    pub needed: &'a [&'a Unit],
}

impl PackageContext<'_> {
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
                let definitions = request.options.iter().map(|(name, option)| {
                    cmake::define(name, option.cache_type.as_deref(), &option.value)
                });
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
                main.extend(settings.install.then(|| {
                    (Phase::Install, plain(cmake::install(self.config())), Parallelism::Serial)
                }));
                main.extend(
                    self.context
                        .test_environment
                        .map(|_| (Phase::Test, Invocation::default(), Parallelism::Serial)),
                );
                cmake_request = Some(request);
            }
            BuildSystem::Autotools => {
                self.add_plain_variables(additions, &mut env);
                let bootstrap = Invocation {
                    cwd: Some(Template::folder(Place::Source, None)),
                    ..plain(autotools::bootstrap())
                };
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
                main.extend(
                    package
                        .commands
                        .iter()
                        .map(|command| (Phase::Build, command.clone(), builds.clone())),
                );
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
        let mut actions: Vec<Action> =
            main.chain(settings.steps.iter().map(|step| self.step(step, &builds))).collect();
        actions.sort_by_key(|action| (action.phase, action.place()));
        let uses_count = |action: &&mut Action| {
            action.invocation.templates().flat_map(Template::slots).any(|slot| *slot == Slot::Jobs)
        };
        actions
            .iter_mut()
            .filter(uses_count)
            .for_each(|action| action.parallelism = Parallelism::Share);
        Recipe {
            env,
            actions,
            cmake: cmake_request,
            command_prefix: additions.command_prefix.clone(),
            source_checks: additions.source_checks.clone(),
            hints: additions.hints.clone(),
        }
    }

    pub fn config(&self) -> Option<&str> {
        cmake::is_multi_config(self.tools.generator)
            .then_some(cmake::config(&self.settings().build_type))
    }

    fn step(&self, step: &Step, builds: &Parallelism) -> Action {
        let (Position::Before(phase) | Position::After(phase)) = step.position;
        let mut invocation = step.invocation.clone();
        if let StepAction::Target(target) = &step.action {
            let targets = std::slice::from_ref(target);
            let is_cmake = self.context.package.build_system == BuildSystem::CMake;
            invocation.argv = if is_cmake {
                cmake::build(self.config(), targets, &[])
            } else {
                autotools::make(targets, &[])
            };
        }
        Action {
            phase,
            kind: ActionKind::Step {
                name: step.name.clone(),
                always: step.always,
                is_after: step.position == Position::After(phase),
            },
            invocation,
            parallelism: if step.action == StepAction::Run {
                Parallelism::Serial
            } else {
                builds.clone()
            },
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
        let shim = self.tools.make.as_ref().filter(|(_, version)| !version.at_least(&[4, 4])).map(
            |(make, _)| {
                let script =
                    include_str!("make_shim.sh").replace("@MAKE@", &shell_quote(make.as_str()));
                additions.support(
                    self.context.support_folder,
                    &[("make", script.clone()), ("gmake", script)],
                )
            },
        );
        Parallelism::Pipe { shim }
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

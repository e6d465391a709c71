//! A package's recipe: the commands that build it, and the inputs that those commands stand on.
//!
//! Both are written at once, through `builder`, so that the inputs can't miss what a command does.

mod action;
mod builder;
mod cmake;
mod context;
mod flags;
mod parallelism;
mod source;
mod steps;
mod test_plan;
mod toolchain;
mod variables;
mod without_cmake;

pub use action::{Action, ActionKind, CMakeRequest, Parallelism, RunsIn, StepInfo};
pub use context::PackageContext;
pub use test_plan::TestPlan;

use crate::{
    config::{BuildSystem, Invocation},
    ecosystem::{Additions, Hint, SourceCheck},
    model::{
        ChangeCost::CleanBuild, InputValues, Inputs, Phase, PinnedSource, Result, Secrets, Slot,
        Template,
    },
};
use builder::RecipeBuilder;
use std::{collections::BTreeMap, sync::Arc};

/// Raise this when the same inputs come to mean other commands. A test says when that is.
const RECIPE_VERSION: u32 = 1;

pub struct Recipe {
    /// A dependency's key is the digest of these, less the optional ones. For a project they say
    /// what to do again.
    pub inputs: Inputs,
    /// These are the settings behind the inputs, which are the same on every machine.
    pub settings: InputValues,
    /// The actions are in the order in which they run.
    pub actions: Vec<Arc<Action>>,
    /// Every build command gets these variables on top of the unit's environment.
    pub env: BTreeMap<String, Template>,
    pub command_prefix: Vec<String>,
    pub source_checks: Vec<SourceCheck>,
    pub hints: Vec<Hint>,
}

impl Recipe {
    pub fn new(
        context: &PackageContext,
        additions: &mut Additions,
        pinned: Option<&PinnedSource>,
        secrets: &Secrets,
    ) -> Result<Self> {
        let package = context.package();
        let mut builder = RecipeBuilder::default();
        builder.fact("recipe", RECIPE_VERSION, CleanBuild);
        builder.setting("build-system", package.build_system, CleanBuild);
        source::add_source(&mut builder, context, pinned);
        source::add_needs(&mut builder, context);
        builder.constant().env = variables::search_paths(context, additions);

        // What is only unpacked is the same on every machine, and so is its key.
        let is_only_unpacked =
            package.build_system == BuildSystem::Prebuilt && package.settings.steps.is_empty();
        if !is_only_unpacked {
            add_build(&mut builder, context, additions)?;
        }

        if context.needs.iter().any(|need| need.lacks_history) {
            additions.hints.push(source::VERSION_FROM_GIT);
        }
        if !context.ecosystem.variant.has_manifest {
            additions.hints.extend(source::hints_without_a_manifest());
        }

        let (commands, inputs, settings) = builder.finish(secrets);
        Ok(Self {
            inputs,
            settings,
            actions: in_running_order(commands.actions),
            env: commands.env,
            command_prefix: commands.prefix,
            source_checks: additions.source_checks.clone(),
            hints: additions.hints.clone(),
        })
    }

    pub fn cmake_request(&self) -> Option<&CMakeRequest> {
        self.actions.iter().find_map(|action| match &action.kind {
            ActionKind::CMakeConfigure(request) => Some(request),
            _ => None,
        })
    }

    /// Returns the command that does a phase's own work, as no step does.
    pub fn own_action(&self, phase: Phase) -> Option<&Action> {
        let mut actions = self.actions.iter().map(Arc::as_ref);
        actions.find(|action| action.phase == phase && action.step().is_none())
    }

    /// A step after the configure may need any of the build, or be needed by it.
    pub fn can_be_built_in_part(&self) -> bool {
        let mut steps = self.actions.iter().filter(|action| action.step().is_some());
        steps.all(|step| step.phase == Phase::Configure)
    }

    /// Says whether two recipes run the very same commands, unkeyed parts included.
    pub fn runs_like(&self, other: &Self) -> bool {
        self.env == other.env
            && self.command_prefix == other.command_prefix
            && self.actions.len() == other.actions.len()
            && self.actions.iter().zip(&other.actions).all(|(ours, theirs)| ours.runs_like(theirs))
    }
}

fn add_build(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &mut Additions,
) -> Result<()> {
    let parallelism = parallelism::of_build_tool(context, additions);
    toolchain::add_ecosystems(builder, context, additions);
    toolchain::add_toolchain(builder, context, additions)?;
    variables::key_variables(builder, context);

    match context.package().build_system {
        BuildSystem::CMake => cmake::add_cmake_build(builder, context, additions, &parallelism),
        BuildSystem::Autotools => {
            without_cmake::add_flag_variables(builder, context, additions);
            without_cmake::add_autotools_build(builder, context, &parallelism);
        }
        BuildSystem::Commands => {
            without_cmake::add_flag_variables(builder, context, additions);
            without_cmake::add_own_commands(builder, context, &parallelism);
        }
        BuildSystem::Prebuilt => {}
    }
    if context.ecosystem.test_environment.is_some() {
        let tests = Action::new(Phase::Test, Vec::new());
        let tests = Action { kind: ActionKind::Tests, runs_in: RunsIn::Tests, ..tests };
        builder.unkeyed().actions.push(tests);
    }
    steps::add_steps(builder, context, &parallelism);

    if !context.package().has_own_folder {
        // Otherwise `git describe` could find a repository that the store happens to lie in.
        let support = context.ecosystem.support_folder;
        let store = support.parent().unwrap_or(support);
        builder.unkeyed().set_variable("GIT_CEILING_DIRECTORIES", store.as_str());
    }
    toolchain::add_native_cpu(builder, context);
    Ok(())
}

fn in_running_order(mut actions: Vec<Action>) -> Vec<Arc<Action>> {
    actions.sort_by_key(Action::position);
    for action in &mut actions {
        // A command that is told the number of jobs must really be given that many.
        if is_told_jobs(&action.invocation) {
            action.parallelism = Parallelism::Share;
        }
    }
    actions.into_iter().map(Arc::new).collect()
}

fn is_told_jobs(invocation: &Invocation) -> bool {
    invocation.templates().flat_map(Template::slots).any(|slot| *slot == Slot::Jobs)
}

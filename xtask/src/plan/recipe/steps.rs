//! The user's own steps around the phases.

use super::{
    action::{Action, ActionKind, Parallelism, RunsIn, StepInfo},
    builder::RecipeBuilder,
    context::PackageContext,
};
use crate::{
    config::{BuildSystem, Invocation, Position, Step, StepAction},
    driver::{autotools, cmake},
    model::{ChangeCost, InputValues, Phase, Template},
};

/// `build_parallelism` is what a step gets if it builds a target.
pub fn add_steps(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    build_parallelism: &Parallelism,
) {
    // Those after the install are numbered last, so that adding one renumbers no costlier step.
    let mut steps: Vec<&Step> = context.settings().steps.iter().collect();
    steps.sort_by_key(|step| step.position == Position::After(Phase::Install));

    let mut number = 0;
    for step in steps {
        let action = step_action(context, step, build_parallelism);
        if action.phase == Phase::Test {
            builder.unkeyed().actions.push(action);
            continue;
        }
        number += 1;
        let cost =
            if action.follows_install() { ChangeCost::Reinstall } else { ChangeCost::CleanBuild };
        let name = format!("steps.{number}");
        builder.note_setting_unless_from_environment(context.package(), &name, describe_step(step));
        builder.fact(&name, describe_step(step), cost).actions.push(action);
    }
}

fn step_action(context: &PackageContext, step: &Step, build_parallelism: &Parallelism) -> Action {
    let (Position::Before(phase) | Position::After(phase)) = step.position;
    let info = StepInfo {
        name: step.name.clone(),
        always: step.always,
        is_after: step.position == Position::After(phase),
        builds_a_target: matches!(step.action, StepAction::Target(_)),
    };
    let mut action = Action {
        phase,
        kind: ActionKind::Step(info),
        invocation: step.invocation.clone(),
        parallelism: Parallelism::Serial,
        runs_in: RunsIn::Build,
    };
    match &step.action {
        StepAction::Run if phase == Phase::Test => action.runs_in = RunsIn::Tests,
        StepAction::Run => {}
        // A target is built where the compilers are, even next to the tests.
        StepAction::Target(target) => {
            let targets = std::slice::from_ref(target);
            action.invocation.argv = match context.package().build_system {
                BuildSystem::CMake => cmake::build(context.multi_config(), targets, &[]),
                _ => autotools::make(targets, &[]),
            };
            action.parallelism = build_parallelism.clone();
        }
    }
    action
}

fn describe_step(step: &Step) -> String {
    let position = match step.position {
        Position::Before(phase) => format!("before {phase}"),
        Position::After(phase) => format!("after {phase}"),
    };
    let command = describe_command(&step.invocation);
    match &step.action {
        StepAction::Run => format!("{position}: {command}"),
        StepAction::Target(name) => format!("{position}: {command}target {name}"),
    }
}

/// Returns a command as a key holds it. Its time limit can't change what it makes.
pub fn describe_command(invocation: &Invocation) -> String {
    let Invocation { argv, cwd, env, timeout: _ } = invocation;
    let mut text = String::new();
    for (name, value) in env {
        let value = Template::shell_line([value]).to_string();
        text.push_str(&format!("{name}={} ", InputValues::variable(name, &value)));
    }
    text.push_str(&Template::shell_line(argv).to_string());
    if let Some(cwd) = cwd {
        text.push_str(&format!(" (in {cwd})"));
    }
    text
}

//! A plan as commands to paste into a shell.

use super::{shorthands::Shorthands, source::describe_source};
use crate::{
    model::shell_join,
    plan::Unit,
    run::{self, ExpectedWork, Forecast, PlannedCommand, Run},
};

pub fn script(run: Run) -> String {
    let plan = run.plan;
    let mut lines = Vec::new();
    for variant in &plan.variants {
        for problem in &variant.problems {
            lines.push(comment(&format!("{} can't run here: {}", variant.name, problem.message)));
        }
        for (name, reason) in &variant.skipped {
            lines.push(comment(&format!("{name} ({}) is skipped: {reason}", variant.name)));
        }
    }
    for mark in run::marks_of_new_folders(plan) {
        lines.push(shell_join(["mkdir", "-p", mark.parent().unwrap_or(&mark).as_str()]));
        lines.push(shell_join(["touch", mark.as_str()]));
    }

    let forecasts = run::forecast(run);
    let mut commands = run::planned_commands(run, &forecasts);
    for (commands, forecast) in commands.iter_mut().zip(&forecasts) {
        if forecast.expected_work == ExpectedWork::Cached {
            commands.clear();
        }
    }
    let mut shorthands = Shorthands::new(plan, &commands, run.secrets);
    for (id, unit) in plan.units.iter().enumerate() {
        let forecast = &forecasts[id];
        lines.push(String::new());
        lines.push(comment(&heading(run, unit, forecast)));
        if forecast.expected_work == ExpectedWork::Cached {
            lines.push(comment(&format!("installed in {}", forecast.folders().prefix)));
            continue;
        }
        lines.push(comment(&format!("source: {}", describe_source(unit))));
        if plan.tasks.iter().any(|task| task.unit == id && task.builds()) {
            lines.extend(preparation(run, unit, forecast));
            lines.extend(command_lines(unit, &commands[id], &mut shorthands));
        }
    }
    // In a subshell, a failure ends the script, and not the shell that it was pasted into.
    format!("(\nset -e\n{}\n)", lines.join("\n"))
}

/// Line ends in a user's text must not end a comment.
fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {line}")).collect::<Vec<_>>().join("\n")
}

fn heading(run: Run, unit: &Unit, forecast: &Forecast) -> String {
    let expected_work = match forecast.expected_work {
        ExpectedWork::Cached => "cached",
        ExpectedWork::Build => "to be built",
        ExpectedWork::Incremental => "to be brought up to date",
        ExpectedWork::Unknown => "not known yet",
    };
    let heading = format!("{} {}, {expected_work}", unit.package.role, run.plan.label(unit));
    match &forecast.reason {
        Some(reason) => format!("{heading}: {reason}"),
        None => heading,
    }
}

/// Returns commands for what a run does to the folders by itself.
fn preparation(run: Run, unit: &Unit, forecast: &Forecast) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(source) = &unit.source {
        let stored = run.sources().tree_folder(source).join(".");
        let copy = forecast.source_copy.as_str();
        lines.push(shell_join(["mkdir", "-p", copy]));
        lines.push(shell_join(["cp", "-Rp", stored.as_str(), copy]) + "  # after `xtask fetch`");
    }
    lines.push(shell_join(["mkdir", "-p", forecast.folders().build.as_str()]));
    if let Some(cache) = &forecast.stale_cmake_cache {
        lines.push(shell_join(["rm", cache.as_str()]));
    }
    lines
}

fn command_lines(
    unit: &Unit,
    commands: &[PlannedCommand],
    shorthands: &mut Shorthands,
) -> Vec<String> {
    let mut lines = Vec::new();
    for planned in commands {
        if let Some(name) = &planned.name {
            lines.push(comment(name));
        }
        lines.extend(shorthands.lines(unit.name(), planned));
    }
    for (name, reason) in unit.package.skipped_steps.iter().chain(&unit.package.skipped_tests) {
        lines.push(comment(&format!("{name} is skipped: {reason}")));
    }
    lines
}

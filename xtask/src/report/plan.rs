//! A plan as a shell script, as JSON and as a graph.

use crate::{
    model::{Location, Phase, UnitId, shell_join},
    plan::{Plan, Unit},
    run::{ExpectedWork, Forecast, PlannedCommand, Run},
};
use serde_json::{Value, json};

/// Line ends in a user's text must not end a comment.
fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {line}")).collect::<Vec<_>>().join("\n")
}

fn source_of(unit: &Unit) -> String {
    let place = match &unit.package.source.location {
        Location::Git { url, reference, .. } => format!("{url} at {reference}"),
        Location::Url { url, .. } => url.clone(),
        Location::Command { argv, .. } => shell_join(argv.iter().map(ToString::to_string)),
        Location::Path(folder) => return folder.to_string(),
    };
    format!(
        "{place} ({})",
        unit.source.as_ref().map_or("not pinned yet".into(), |source| source.identity())
    )
}

pub fn script(run: Run) -> String {
    let (plan, forecasts) = (run.plan, run.forecast());
    let mut lines = Vec::new();
    for variant in &plan.variants {
        lines.extend(variant.problems.iter().map(|problem| {
            comment(&format!("{} can't run here: {}", variant.name, problem.message))
        }));
        lines.extend(variant.skipped.iter().map(|(name, reason)| {
            comment(&format!("{name} ({}) is skipped: {reason}", variant.name))
        }));
    }
    for mark in run.marks_of_new_folders() {
        lines.push(shell_join(["mkdir", "-p", mark.parent().unwrap_or(&mark).as_str()]));
        lines.push(shell_join(["touch", mark.as_str()]));
    }
    for (id, (unit, forecast)) in plan.units.iter().zip(&forecasts).enumerate() {
        let expected_work = match forecast.expected_work {
            ExpectedWork::Cached => "cached",
            ExpectedWork::Build => "to be built",
            ExpectedWork::Incremental => "to be brought up to date",
            ExpectedWork::Unknown => "not known yet",
        };
        let reason =
            forecast.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        lines.push(format!(
            "\n{}",
            comment(&format!(
                "{} {}, {expected_work}{reason}",
                unit.package.role,
                plan.label(unit)
            ))
        ));
        if forecast.expected_work == ExpectedWork::Cached {
            lines.push(comment(&format!("installed in {}", forecast.folders().prefix)));
            continue;
        }
        lines.push(comment(&format!("source: {}", source_of(unit))));
        if run.options.until == Phase::Fetch {
            continue;
        }
        if let Some((source, copy)) = unit.source.as_ref().zip(
            forecast
                .folders()
                .source
                .ancestors()
                .nth(unit.package.source.subdir.components().count()),
        ) {
            let tree = run.sources().tree_folder(source).join(".");
            lines.push(shell_join(["mkdir", "-p", copy.as_str()]));
            lines.push(
                shell_join(["cp", "-Rp", tree.as_str(), copy.as_str()]) + "  # after `xtask fetch`",
            );
        }
        lines.push(shell_join(["mkdir", "-p", forecast.folders().build.as_str()]));
        let cache = forecast.folders().build.join("CMakeCache.txt");
        if forecast.expected_work == ExpectedWork::Build && cache.exists() {
            // It would keep options that are no longer given.
            lines.push(shell_join(["rm", cache.as_str()]));
        }
        for planned in run.commands(id, forecast) {
            lines.extend(planned.name.as_deref().map(comment));
            lines.push(planned.command.to_string());
        }
        let skipped = unit.package.skipped_steps.iter().chain(&unit.package.skipped_tests);
        lines
            .extend(skipped.map(|(name, reason)| comment(&format!("{name} is skipped: {reason}"))));
    }
    // In a subshell, a failure ends the script, and not the shell that it was pasted into.
    format!("(\nset -e\n{}\n)", lines.join("\n"))
}

pub fn json(run: Run) -> Value {
    let forecasts = run.forecast();
    let skipped = |rows: &[(String, String)]| {
        rows.iter()
            .map(|(name, reason)| json!({ "name": name, "reason": reason }))
            .collect::<Vec<_>>()
    };
    let package = |id: &UnitId| {
        let (unit, forecast): (_, &Forecast) = (&run.plan.units[*id], &forecasts[*id]);
        let timeouts = unit
            .package
            .settings
            .timeouts
            .iter()
            .map(|(phase, limit)| (phase.to_string(), limit.as_secs_f64().into()));
        json!({
            "name": unit.package.name,
            "role": unit.package.role,
            "key": unit.shown_key(),
            "prospect": forecast.expected_work,
            "reason": forecast.reason,
            "source": source_of(unit),
            "needs": unit.package.needs.iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "build": forecast.folders().build,
            "prefix": forecast.folders().prefix,
            "timeouts": timeouts.collect::<serde_json::Map<_, _>>(),
            "commands": run.commands(*id, forecast).iter().map(command).collect::<Vec<_>>(),
            "skipped": skipped(&[&unit.package.skipped_steps[..], &unit.package.skipped_tests].concat()),
        })
    };
    let variants = run.plan.variants.iter().map(|variant| {
        json!({
            "name": variant.name,
            "allow-failure": variant.allow_failure,
            "timeout": variant.time_limit.map(|limit| limit.as_secs_f64()),
            "problems": variant.problems.iter().map(|problem| &problem.message).collect::<Vec<_>>(),
            "packages": variant.units.iter().map(package).collect::<Vec<_>>(),
            "skipped": skipped(&variant.skipped),
        })
    });
    json!({ "variants": variants.collect::<Vec<_>>() })
}

fn command(planned: &PlannedCommand) -> Value {
    let command = &planned.command;
    json!({
        "phase": planned.phase,
        "name": planned.name,
        "argv": command.argv,
        "cwd": command.cwd,
        "env": command.env,
        "wrapper": command.wrapper.as_ref().map(|wrapper| &wrapper.argv),
        "shell": command.to_string(),
    })
}

pub fn graph(plan: &Plan) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (id, unit) in plan.units.iter().enumerate() {
        let escape = |c: char| {
            if c.is_alphanumeric() || " ()+-.=_".contains(c) {
                c.to_string()
            } else {
                format!("#{};", c as u32)
            }
        };
        let label: String = plan.label(unit).chars().map(escape).collect();
        lines.push(if unit.tree.is_some() {
            format!("  n{id}[\"{label}\"]")
        } else {
            format!("  n{id}([\"{label}\"])")
        });
        lines.extend(
            unit.package.needs.iter().map(|(name, _)| format!("  n{} --> n{id}", unit.needs[name])),
        );
    }
    lines.join("\n")
}

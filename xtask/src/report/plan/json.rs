//! A plan as JSON. Users' scripts read these names, so fields may be added but never changed.

use super::source::describe_source;
use crate::{
    model::{EnvChanges, Phase, Reason, Role},
    plan::Unit,
    run::{self, ExpectedWork, Forecast, PlannedCommand, Run},
};
use camino::Utf8PathBuf;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Document<'a> {
    variants: Vec<Variant<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Variant<'a> {
    name: &'a str,
    allow_failure: bool,
    /// All times are in seconds.
    timeout: Option<f64>,
    problems: Vec<&'a str>,
    packages: Vec<Package<'a>>,
    skipped: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Package<'a> {
    name: &'a str,
    role: Role,
    key: Option<&'a str>,
    prospect: ExpectedWork,
    reason: Option<String>,
    source: String,
    needs: Vec<&'a str>,
    build: Utf8PathBuf,
    prefix: Utf8PathBuf,
    timeouts: BTreeMap<Phase, f64>,
    commands: Vec<Command>,
    skipped: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Command {
    phase: Phase,
    name: Option<String>,
    argv: Vec<String>,
    cwd: Option<Utf8PathBuf>,
    env: EnvChanges,
    wrapper: Option<Vec<String>>,
    shell: String,
}

#[derive(Serialize)]
struct Skipped<'a> {
    name: &'a str,
    reason: &'a str,
}

pub fn json(run: Run) -> Document {
    let forecasts = run::forecast(run);
    let commands = run::planned_commands(run, &forecasts);
    let mut variants = Vec::new();
    for variant in &run.plan.variants {
        let mut packages = Vec::new();
        for id in &variant.units {
            packages.push(package(&run.plan.units[*id], &forecasts[*id], &commands[*id]));
        }
        variants.push(Variant {
            name: &variant.name,
            allow_failure: variant.allow_failure,
            timeout: variant.time_limit.map(|limit| limit.as_secs_f64()),
            problems: variant.problems.iter().map(|problem| problem.message.as_str()).collect(),
            packages,
            skipped: variant.skipped.iter().map(skipped).collect(),
        });
    }
    Document { variants }
}

fn package<'a>(unit: &'a Unit, forecast: &Forecast, commands: &[PlannedCommand]) -> Package<'a> {
    let package = &unit.package;
    let timeouts = package.settings.timeouts.iter();
    Package {
        name: &package.name,
        role: package.role,
        key: unit.short_key(),
        prospect: forecast.expected_work,
        reason: forecast.reason.as_ref().map(Reason::to_string),
        source: describe_source(unit),
        needs: package.needs.iter().map(|(name, _)| name.as_str()).collect(),
        build: forecast.folders().build.clone(),
        prefix: forecast.folders().prefix.clone(),
        timeouts: timeouts.map(|(phase, limit)| (*phase, limit.as_secs_f64())).collect(),
        commands: commands.iter().map(command).collect(),
        skipped: package.skipped_steps.iter().chain(&package.skipped_tests).map(skipped).collect(),
    }
}

fn command(planned: &PlannedCommand) -> Command {
    let command = &planned.command;
    Command {
        phase: planned.phase,
        name: planned.name.clone(),
        argv: command.argv.clone(),
        cwd: command.cwd.clone(),
        env: command.env.clone(),
        wrapper: command.wrapper.as_ref().map(|wrapper| wrapper.argv.clone()),
        shell: planned.line.clone(),
    }
}

fn skipped((name, reason): &(String, String)) -> Skipped<'_> {
    Skipped { name, reason }
}

//! One variant's job: where it runs, how often, and which steps it takes.

use super::{
    artifacts,
    common::Common,
    runner::SystemPackages,
    steps,
    yaml::{Yaml, expression, from_json, inert, literal, map, raw, text},
};
use crate::{
    config::{CiSettings, Variant},
    model::{Error, Result, shell_join, whole_minutes},
};
use std::time::Duration;

/// A job gets this long for its own set-up, beyond the variant's `timeout.total`.
const SET_UP_TIME: Duration = Duration::from_secs(15 * 60);
/// In a job that is repeated, this tells the repeats apart.
const ROUND: &str = "${{ matrix.round }}";

pub fn job(
    common: &Common,
    variant: &Variant,
    id: &str,
    packages: &SystemPackages,
) -> Result<Yaml> {
    check_runner(variant)?;
    let mut name = inert(&variant.name);
    let mut artifact_suffix = id.to_owned();
    let mut strategy = None;
    if variant.ci.repeat > 1 {
        name.push_str(&format!(" #{ROUND}"));
        artifact_suffix.push_str(&format!("-{ROUND}"));
        strategy = Some(repeat_strategy(variant.ci.repeat));
    }
    let time_limit = variant.ci.timeout.or(variant.time_limit.map(|limit| limit + SET_UP_TIME));
    let steps = job_steps(common, variant, packages, &artifact_suffix)?;
    Ok(map([("name", Yaml::Quoted(name))])
        .with("if", condition(common.ci, variant))
        .with("runs-on", runs_on(common.ci, variant))
        .with("timeout-minutes", time_limit.map(|limit| raw(whole_minutes(limit))))
        .with("strategy", strategy)
        .with("steps", Yaml::List(steps)))
}

fn job_steps(
    common: &Common,
    variant: &Variant,
    packages: &SystemPackages,
    artifact_suffix: &str,
) -> Result<Vec<Yaml>> {
    let selection = selection_arguments(common, variant);
    let mut all = Vec::new();
    for label in &common.ci.blocking_labels {
        all.push(steps::refuse_label(label));
    }
    all.push(steps::checkout(common.ci));
    if let Some(lines) = packages.install_script() {
        all.push(steps::script("Install packages", &lines));
    }
    all.extend(steps::install_xtask(common, &variant.ci.runs_on));
    if variant.ci.cache {
        all.extend(steps::restore_store(&selection));
    }
    all.push(steps::build(common.ci, &selection));
    if variant.ci.cache {
        all.extend(steps::save_store());
    }
    let reports = raw("${{ runner.temp }}/xtask-reports");
    all.push(steps::upload(&format!("reports-{artifact_suffix}"), reports));
    if !variant.ci.artifacts.is_empty() {
        let patterns = artifacts::patterns(common, variant)?.join("\n");
        all.push(steps::upload(&format!("files-{artifact_suffix}"), text(&patterns)));
    }
    Ok(all)
}

/// Gives the arguments by which xtask chooses the variant, quoted for a shell.
fn selection_arguments(common: &Common, variant: &Variant) -> String {
    let mut arguments = Vec::new();
    if let Some(name) = common.manifest {
        arguments.push(format!("--manifest={name}"));
    }
    arguments.push(format!("--preset={}", variant.name));
    arguments.push("--locked".into());
    shell_join(arguments)
}

/// A fork skips a job that has no runner for forks.
fn condition(ci: &CiSettings, variant: &Variant) -> Option<Yaml> {
    if !variant.ci.fork_runs_on.is_empty() {
        return None;
    }
    Some(expression(&is_upstream(ci)?))
}

fn check_runner(variant: &Variant) -> Result<()> {
    let mut labels = variant.ci.runs_on.iter().chain(&variant.ci.fork_runs_on);
    let Some(label) = labels.find(|label| label.to_lowercase().starts_with("windows")) else {
        return Ok(());
    };
    let message =
        format!("`{}` is to run on `{label}`, but xtask doesn't run on Windows", variant.name);
    Err(Error::input(message).help("choose a runner with Linux or macOS in `ci.runs-on`"))
}

fn runs_on(ci: &CiSettings, variant: &Variant) -> Yaml {
    let labels = &variant.ci.runs_on;
    let fork_labels = &variant.ci.fork_runs_on;
    if let Some(is_upstream) = is_upstream(ci)
        && !fork_labels.is_empty()
        && fork_labels != labels
    {
        let upstream = from_json(&labels.as_slice().into());
        let fork = from_json(&fork_labels.as_slice().into());
        return expression(&format!("{is_upstream} && {upstream} || {fork}"));
    }
    Yaml::List(labels.iter().map(|label| text(label)).collect())
}

/// Gives an expression that is true in `ci.repository` and false in its forks.
fn is_upstream(ci: &CiSettings) -> Option<String> {
    let repository = ci.repository.as_ref()?;
    let field = if repository.contains('/') { "repository" } else { "repository_id" };
    Some(format!("github.{field} == {}", literal(repository)))
}

fn repeat_strategy(times: usize) -> Yaml {
    let rounds: Vec<String> = (1..=times).map(|round| round.to_string()).collect();
    let matrix = map([("round", raw(format!("[{}]", rounds.join(", "))))]);
    map([("fail-fast", raw(false)), ("matrix", matrix)])
}

//! Jobs of one shape: where they run, when, and with which variables.

use super::{
    expressions::{expression, from_json, literal, text},
    matrix::Matrix,
    steps,
};
use crate::{
    config::{CiSettings, Login},
    interop::ci::{
        pipeline::{Job, JobIndex, Kind, Pipeline},
        runner::Runner,
        yaml::{Yaml, list, map, quoted, raw},
    },
    model::whole_minutes,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// GitHub gives this long to a job that names no limit.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(6 * 60 * 60);

/// `written_as` maps each of the pipeline's ids to that of the workflow's job which holds it.
pub fn job(pipeline: &Pipeline, rows: &[&Job], written_as: &BTreeMap<&str, String>) -> Yaml {
    let settings = &pipeline.workflow.settings;
    let shape = &rows[0].shape;
    let id_of = |index: &JobIndex| written_as[pipeline.jobs[*index].id.as_str()].as_str();
    let mut needs: BTreeSet<&str> = shape.needs.iter().map(id_of).collect();
    needs.extend(rows.iter().flat_map(|job| &job.builder).map(id_of));

    let mut matrix = Matrix::new(rows);
    let name = matrix.value("name", |job| text(&job.name));
    let runs_on = matrix.value("runner", |job| runs_on(settings, &job.runner));
    let container = container(&mut matrix);
    let time_limit = time_limit(&mut matrix);
    let env = env(&mut matrix);
    let steps = steps::steps(pipeline, &mut matrix);
    let own_permissions = match &shape.kind {
        Kind::Plain { permissions: own, .. } if !own.is_empty() => Some(permissions(own)),
        _ => None,
    };
    let condition = condition(settings, rows[0], !needs.is_empty());
    map([("name", name)])
        .with("needs", list(needs.into_iter().map(quoted)).unless_empty().map(Yaml::on_one_line))
        .with("if", condition)
        .with("runs-on", runs_on)
        .with("container", container)
        .with("permissions", own_permissions)
        .with("timeout-minutes", time_limit)
        .with("strategy", matrix.strategy())
        .with("env", env.unless_empty())
        .with("steps", steps)
}

pub fn permissions(levels: &BTreeMap<String, String>) -> Yaml {
    let mut permissions = map([]);
    for (scope, level) in levels {
        permissions.insert(scope, raw(level));
    }
    // The checkout needs this one.
    if !levels.contains_key("contents") {
        permissions.insert("contents", raw("read"));
    }
    permissions
}

/// A job that GitHub skips counts as passed. So a job starts even if one that it needs has failed,
/// and then fails by itself.
fn condition(settings: &CiSettings, job: &Job, has_needs: bool) -> Option<Yaml> {
    let mut parts = Vec::new();
    if let Kind::Plain { condition: Some(own), .. } = &job.shape.kind {
        parts.push(format!("({own})"));
    } else if has_needs {
        parts.push("!cancelled()".into());
    }
    if job.shape.is_skipped_in_forks {
        parts.extend(is_upstream(settings));
    }
    (!parts.is_empty()).then(|| expression(&parts.join(" && ")))
}

fn runs_on(settings: &CiSettings, runner: &Runner) -> Yaml {
    let Runner { labels, fork_labels, .. } = runner;
    if let Some(is_upstream) = is_upstream(settings)
        && !fork_labels.is_empty()
        && fork_labels != labels
    {
        let upstream = from_json(&labels.as_slice().into());
        let fork = from_json(&fork_labels.as_slice().into());
        return expression(&format!("{is_upstream} && {upstream} || {fork}"));
    }
    list(labels.iter().map(|label| text(label))).on_one_line()
}

/// Gives an expression that is true in `ci.repository` and false in its forks.
fn is_upstream(settings: &CiSettings) -> Option<String> {
    let repository = settings.repository.as_ref()?;
    let field = if repository.contains('/') { "repository" } else { "repository_id" };
    Some(format!("github.{field} == {}", literal(repository)))
}

fn container(matrix: &mut Matrix) -> Option<Yaml> {
    let first = matrix.jobs[0];
    first.runner.image.as_ref()?;
    let image = matrix.value("image", |job| text(job.runner.image.as_deref().unwrap_or_default()));
    let mut container = map([("image", image)]);
    if matrix.jobs.iter().any(|job| !job.runner.container_args.is_empty()) {
        let options = matrix.value("options", |job| text(&docker_line(&job.runner.container_args)));
        container.insert("options", options);
    }
    Some(container.with("credentials", first.shape.login.as_ref().map(credentials)))
}

/// GitHub splits this line itself, and knows only double quotes.
fn docker_line(arguments: &[String]) -> String {
    let quote = |word: &String| {
        if word.is_empty() || word.contains([' ', '\t', '"']) {
            format!("\"{}\"", word.replace('"', "\\\""))
        } else {
            word.clone()
        }
    };
    Vec::from_iter(arguments.iter().map(quote)).join(" ")
}

fn credentials(login: &Login) -> Yaml {
    let username = login.username.as_deref().map_or_else(|| expression("github.actor"), text);
    let password = expression(&format!("secrets.{}", login.password_secret));
    map([("username", username), ("password", password)])
}

fn time_limit(matrix: &mut Matrix) -> Option<Yaml> {
    let minutes = |job: &Job| raw(whole_minutes(job.time_limit.unwrap_or(DEFAULT_TIME_LIMIT)));
    let has_any = matrix.jobs.iter().any(|job| job.time_limit.is_some());
    has_any.then(|| matrix.value("minutes", minutes))
}

fn env(matrix: &mut Matrix) -> Yaml {
    let names: BTreeSet<&str> =
        matrix.jobs.iter().flat_map(|job| job.variables.keys().copied()).collect();
    let mut env = map([]);
    for name in names {
        let column = name.rsplit('_').next().unwrap_or(name).to_lowercase();
        let value = |job: &Job| text(job.variables.get(name).map_or("", String::as_str));
        env.insert(name, matrix.value(&column, value));
    }
    env
}

//! The settings of one CI job: a variant's, or a plain job of the manifest's own.

use super::{
    ci_values::{job_count, permissions, runner_label, secret_name},
    ci_vocabulary::{CI_JOB, PLACE_KEYS, PLAIN_JOB},
    merge::merge,
    reader::Reader,
    shape::has_key,
    tree::{Node, Value},
    view::View,
};
use crate::model::{Error, Origin, Result, Template};
use std::{collections::BTreeMap, time::Duration};

const DEFAULT_RUNNER: &str = "ubuntu-latest";

/// Where a job runs.
#[derive(Clone, Debug)]
pub struct CiPlace {
    pub runs_on: Vec<String>,
    pub fork_runs_on: Vec<String>,
    pub runner_tags: Vec<String>,
    pub container: Option<CiContainer>,
}

#[derive(Clone, Debug)]
pub struct CiContainer {
    pub image: String,
    pub args: Vec<String>,
    pub login: Option<Login>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub username: Option<String>,
    pub password_secret: String,
}

/// A step that the manifest adds. Its text is as it was typed, since it is GitHub's to evaluate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnStep {
    pub name: Option<String>,
    pub id: Option<String>,
    pub condition: Option<String>,
    pub action: OwnAction,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OwnAction {
    Uses { action: String, inputs: BTreeMap<String, String> },
    Run(String),
}

#[derive(Clone, Debug)]
pub struct CiJob {
    pub place: CiPlace,
    pub timeout: Option<Duration>,
    pub needs: Vec<(String, Origin)>,
    pub test_runs_on: Vec<String>,
    pub test_runner_tags: Vec<String>,
    pub test_container_args: Vec<String>,
    pub shards: usize,
    pub repeat: usize,
    pub steps_before: Vec<OwnStep>,
    pub steps_after: Vec<OwnStep>,
    pub artifacts: Vec<(Template, Origin)>,
    pub cache: bool,
}

pub struct PlainJob {
    pub name: String,
    pub place: CiPlace,
    pub timeout: Option<Duration>,
    pub needs: Vec<(String, Origin)>,
    pub condition: Option<String>,
    pub permissions: BTreeMap<String, String>,
    pub steps: Vec<OwnStep>,
}

impl CiJob {
    /// Reads the manifest's `[ci]`, with the variant's own `ci` merged over it.
    pub(super) fn read(top: View, variant: Reader) -> Result<Self> {
        let mut merged = Node::new(Value::Table(top.table("ci").clone()), top.origin());
        if let Some(own) = variant.view.get("ci") {
            merge(&mut merged, own.node, CI_JOB);
        }
        let reader = variant.on(View::new(&merged, CI_JOB));
        Ok(Self {
            place: CiPlace::read(reader)?,
            timeout: reader.one("timeout", Reader::duration)?,
            needs: reader.many("needs", |name| name.with_origin(Reader::text))?,
            test_runs_on: reader.distinct("test-runs-on", runner_label)?,
            test_runner_tags: reader.distinct("test-runner-tags", runner_label)?,
            test_container_args: reader.many("test-container-args", Reader::text)?,
            shards: reader.one("shards", job_count)?.unwrap_or(1),
            repeat: reader.one("repeat", job_count)?.unwrap_or(1),
            steps_before: reader.many("steps-before", OwnStep::read)?,
            steps_after: reader.many("steps-after", OwnStep::read)?,
            artifacts: reader.many("artifacts", |value| value.with_origin(Reader::template))?,
            cache: reader.flag("cache").unwrap_or(true),
        })
    }
}

impl PlainJob {
    pub(super) fn read(name: &str, own: &Node, workflow: Reader) -> Result<Self> {
        let mut inherited = workflow.view.node.table().clone();
        inherited.retain(|key, _| has_key(PLACE_KEYS, key));
        let mut merged = Node::new(Value::Table(inherited), &own.origin);
        merge(&mut merged, own, PLAIN_JOB);
        let reader = workflow.on(View::new(&merged, PLAIN_JOB));
        let job = Self {
            name: name.into(),
            place: CiPlace::read(reader)?,
            timeout: reader.one("timeout", Reader::duration)?,
            needs: reader.many("needs", |name| name.with_origin(Reader::text))?,
            condition: reader.one("if", bare_expression)?,
            permissions: permissions(reader)?,
            steps: reader.many("steps", OwnStep::read)?,
        };
        if job.steps.is_empty() {
            return Err(Error::input(format!("the job `{name}` has no steps"))
                .at(&own.origin)
                .help("add some, as in `steps = [{ run = \"scripts/lint.sh\" }]`"));
        }
        Ok(job)
    }
}

impl CiPlace {
    fn read(reader: Reader) -> Result<Self> {
        let mut runs_on = reader.distinct("runs-on", runner_label)?;
        if runs_on.is_empty() {
            runs_on.push(DEFAULT_RUNNER.into());
        }
        Ok(Self {
            runs_on,
            fork_runs_on: reader.distinct("fork-runs-on", runner_label)?,
            runner_tags: reader.distinct("runner-tags", runner_label)?,
            container: reader.one("container", CiContainer::read)?.flatten(),
        })
    }

    /// Reads the place that `[ci]` itself names. That may use a variable which only presets set,
    /// and then any runner will do. Each variant's job reports the other mistakes in it.
    pub(super) fn read_default(workflow: Reader) -> Self {
        Self::read(workflow).unwrap_or_else(|_| Self {
            runs_on: vec![DEFAULT_RUNNER.into()],
            fork_runs_on: Vec::new(),
            runner_tags: Vec::new(),
            container: None,
        })
    }
}

impl CiContainer {
    /// `[ci]` may give the login, and leave the image to some presets.
    fn read(reader: Reader) -> Result<Option<Self>> {
        let image = reader.one("image", Reader::text)?.unwrap_or_default();
        let args = reader.many("args", Reader::text)?;
        let username = reader.one("username", Reader::text)?;
        let login = match reader.one("password-secret", secret_name)? {
            Some(password_secret) => Some(Login { username, password_secret }),
            None if username.is_none() => None,
            None => {
                return Err(Error::input("this container has a user name but no password")
                    .help("name the secret that holds it in `password-secret`"));
            }
        };
        Ok((!image.is_empty()).then_some(Self { image, args, login }))
    }
}

impl OwnStep {
    fn read(reader: Reader) -> Result<Self> {
        let inputs = table_as_typed(reader, "with");
        let action = match (as_typed(reader, "uses"), as_typed(reader, "run")) {
            (Some(action), None) => OwnAction::Uses { action, inputs },
            (None, Some(script)) if inputs.is_empty() => OwnAction::Run(script),
            (None, Some(_)) => {
                return Err(Error::input("`with` belongs to a step that has `uses`")
                    .help("give a script its values in `env`"));
            }
            _ => {
                return Err(Error::input("a step must have either `uses` or `run`")
                    .help("give it exactly one of them"));
            }
        };
        Ok(Self {
            name: as_typed(reader, "name"),
            id: as_typed(reader, "id"),
            condition: as_typed(reader, "if"),
            action,
            env: table_as_typed(reader, "env"),
        })
    }
}

/// A job's `if` is joined with conditions of ours, so it must be a single expression.
fn bare_expression(value: Reader) -> Result<String> {
    let text = value.view.text().trim();
    let bare = text.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(text);
    if bare.contains("${{") || bare.trim().is_empty() {
        return Err(Error::input("a job's `if` must be one expression")
            .help("write it without `${{ }}`, as in \"a == 'x' && b\""));
    }
    Ok(bare.trim().into())
}

fn as_typed(reader: Reader, key: &str) -> Option<String> {
    reader.view.get(key).map(|value| value.text().into())
}

fn table_as_typed(reader: Reader, key: &str) -> BTreeMap<String, String> {
    let entries = reader.view.entries(key).into_iter();
    entries.map(|(name, value)| (name.clone(), value.text().into())).collect()
}

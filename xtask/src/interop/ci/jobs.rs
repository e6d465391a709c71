//! What every job starts with, and the jobs that belong to no variant.

use super::{
    installation::Installation,
    names::{Ids, identifier},
    packages::SystemPackages,
    pipeline::{Job, Kind, Shape, Step},
    runner::Runner,
    scripts,
    system::CiSystem,
    workflow::Workflow,
};
use crate::{
    config::{CiPlace, PlainJob},
    model::{Digest, Error, Result},
};
use std::collections::BTreeMap;

/// A job that is meant for a Mac or a GPU must not pass on whichever of GitLab's runners is free.
pub fn check_place(workflow: &Workflow, place: &CiPlace, job_name: &str) -> Result<()> {
    let is_ordinary = matches!(place.runs_on.as_slice(), [label] if label.starts_with("ubuntu"));
    if workflow.system == CiSystem::GitHub || is_ordinary || !place.runner_tags.is_empty() {
        return Ok(());
    }
    let labels = place.runs_on.join(", ");
    Err(Error::input(format!(
        "`{job_name}` asks for `{labels}` on GitHub, but has no tags for GitLab"
    ))
    .help("give it `runner-tags` beside `runs-on`, or `test-runner-tags` beside `test-runs-on`"))
}

/// Returns a job that ends with the checkout.
pub fn begin(workflow: &Workflow, place: &CiPlace, kind: Kind, name: &str, id: String) -> Job {
    let container = place.container.as_ref();
    let (labels, fork_labels) = match workflow.system {
        CiSystem::GitHub => (place.runs_on.clone(), place.fork_runs_on.clone()),
        CiSystem::GitLab => (place.runner_tags.clone(), Vec::new()),
    };
    let mut steps = Vec::new();
    steps.extend(workflow.settings.blocking_labels.iter().cloned().map(Step::RefuseLabel));
    // A plain job's image is for a purpose that we don't know.
    if container.is_some() && !kind.is_plain() {
        steps.push(Step::PrepareImage(scripts::prepare_image(workflow.system)));
    }
    steps.push(Step::Checkout);
    let shape = Shape {
        kind,
        steps,
        login: container.and_then(|container| container.login.clone()),
        is_skipped_in_forks: workflow.settings.repository.is_some() && fork_labels.is_empty(),
        needs: [].into(),
        needed_by: [].into(),
    };
    let runner = Runner {
        labels,
        fork_labels,
        image: container.map(|container| container.image.clone()),
        container_args: container.map(|container| container.args.clone()).unwrap_or_default(),
    };
    Job {
        name: name.into(),
        id,
        runner,
        time_limit: None,
        variables: BTreeMap::new(),
        packages: SystemPackages::default(),
        artifacts: Vec::new(),
        coverage_file: None,
        subject: name.into(),
        needs_as_written: Vec::new(),
        builder: None,
        shape,
    }
}

pub fn install_xtask(workflow: &Workflow, job: &mut Job) {
    if let Installation::Command(command) = &workflow.installation {
        // A program that one kind of runner compiled may not run on another.
        let kind_of_runner = job.runner.labels.iter().chain(&job.runner.image);
        let digest = Digest::of_parts(kind_of_runner.chain([command]));
        job.variables.insert("XTASK_CI_TOOL", digest.short().into());
        job.shape.steps.push(Step::KeepTool);
    }
    let script = scripts::install_xtask(workflow);
    job.shape.steps.push(Step::Run { title: "Install xtask", script });
}

pub fn plain(workflow: &Workflow, plain: &PlainJob, ids: &mut Ids) -> Job {
    let kind =
        Kind::Plain { condition: plain.condition.clone(), permissions: plain.permissions.clone() };
    let id = ids.take(&identifier(&plain.name), &plain.name);
    let mut job = begin(workflow, &plain.place, kind, &plain.name, id);
    job.time_limit = plain.timeout;
    job.needs_as_written.clone_from(&plain.needs);
    job.shape.steps.extend(plain.steps.iter().cloned().map(Step::Own));
    job
}

pub fn check(workflow: &Workflow, place: &CiPlace, command: &str, ids: &mut Ids) -> Job {
    let name = format!("{} is current", workflow.stem);
    let mut job = begin(workflow, place, Kind::Check, &name, ids.take("is-current", &name));
    install_xtask(workflow, &mut job);
    let script = format!("{command} --check");
    job.shape.steps.push(Step::Run { title: "Compare with the manifest", script });
    job
}

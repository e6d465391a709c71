//! A pipeline as a GitHub Actions workflow.

mod expressions;
mod job;
mod matrix;
mod steps;
mod triggers;

use super::{
    names::Ids,
    pipeline::{Job, Pipeline},
    workflow::Checkout,
    yaml::{Yaml, map, raw},
};
use crate::model::{Error, Result};
use expressions::text;
use std::collections::BTreeMap;

/// GitHub takes no longer matrix.
const MOST_ROWS: usize = 256;

pub fn document(pipeline: &Pipeline) -> Result<Yaml> {
    let workflow = &pipeline.workflow;
    let settings = &workflow.settings;
    pipeline.jobs.iter().try_for_each(check_runner)?;
    Ok(map([("name", text(settings.name.as_ref().unwrap_or(&workflow.stem)))])
        .with("on", triggers::triggers(settings))
        .with("permissions", job::permissions(&settings.permissions))
        .with("concurrency", triggers::concurrency(&workflow.stem, settings.cancel))
        .with("defaults", defaults(&workflow.checkout))
        .with("jobs", jobs(pipeline)))
}

fn jobs(pipeline: &Pipeline) -> Yaml {
    let groups = pipeline.groups();
    let mut ids = Ids::default();
    for job in &pipeline.jobs {
        ids.take(&job.id, &job.name);
    }
    let mut matrices = Vec::new();
    let mut written_as = BTreeMap::new();
    for rows in groups.iter().flat_map(|group| group.chunks(MOST_ROWS)) {
        let id = match rows {
            [only] => only.id.clone(),
            _ => ids.take(rows[0].shape.kind.noun(), &rows[0].name),
        };
        written_as.extend(rows.iter().map(|job| (job.id.as_str(), id.clone())));
        matrices.push((id, rows));
    }

    let mut jobs = map([]);
    for (id, rows) in matrices {
        jobs.insert(&id, job::job(pipeline, rows, &written_as));
    }
    jobs
}

fn check_runner(job: &Job) -> Result<()> {
    for label in job.runner.labels.iter().chain(&job.runner.fork_labels) {
        let refuse = |problem: &str, help: &str| {
            let message = format!("`{}` is to run on `{label}`, but {problem}", job.name);
            Err(Error::input(message).help(help))
        };
        let is_windows = label.to_lowercase().starts_with("windows");
        if is_windows && !job.shape.kind.is_plain() {
            let help = "choose a runner with Linux or macOS in `ci.runs-on`";
            return refuse("xtask doesn't run on Windows", help);
        }
        if job.runner.image.is_some() && (is_windows || label.to_lowercase().contains("macos")) {
            let help = "give that job `container.image = \"\"`";
            return refuse("GitHub runs containers only on Linux", help);
        }
    }
    Ok(())
}

fn defaults(checkout: &Checkout) -> Yaml {
    let mut run = map([("shell", raw("bash"))]);
    if checkout.is_in_subfolder() {
        run.insert("working-directory", text(checkout.folder.as_str()));
    }
    map([("run", run.on_one_line())])
}

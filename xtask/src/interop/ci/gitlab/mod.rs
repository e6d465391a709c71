//! Pipelines as one file for GitLab.
//!
//! Jobs of one shape extend one template. GitLab's own `parallel: matrix` would rename them.

mod job;
mod own_steps;
mod rules;

use super::{
    file::belongs_to_a_person,
    pipeline::{Job, Pipeline},
    yaml::{Yaml, map, quoted},
};
use crate::{
    files,
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use job::Jobs;

const MAIN_FILE: &str = ".gitlab-ci.yml";
const MOST_NEEDS: usize = 50;
const INCLUDED_FILE: &str = ".gitlab/xtask.yml";

pub fn path(top: &Utf8Path, warnings: &mut Vec<Error>) -> Utf8PathBuf {
    let main = top.join(MAIN_FILE);
    if !belongs_to_a_person(&main) {
        return main;
    }
    if !files::holds(&main, INCLUDED_FILE) {
        let message = format!("{MAIN_FILE} is yours, so the jobs go into {INCLUDED_FILE}");
        let help = format!(
            "add `include: {INCLUDED_FILE}` to yours, and keep the stage `test`; your own jobs \
             need `rules` or `workflow: rules` to run in the same pipelines for merge requests"
        );
        warnings.push(Error::input(message).help(help));
    }
    top.join(INCLUDED_FILE)
}

pub fn document(pipelines: &[Pipeline], warnings: &mut Vec<Error>) -> Result<Yaml> {
    let mut document = map([]);
    let scheduled = pipelines.iter().filter(|it| !it.workflow.settings.schedule.is_empty()).count();
    for (index, pipeline) in pipelines.iter().enumerate() {
        let stem = &pipeline.workflow.stem;
        // Two workflows may have the same variant.
        let prefix = if index == 0 { String::new() } else { format!("{stem}: ") };
        let schedule_name = (scheduled > 1).then_some(stem.as_str());
        let rules = rules::rules(&pipeline.workflow.settings, schedule_name);
        let jobs = Jobs { pipeline, prefix, rules };
        for job in &pipeline.jobs {
            check_job(job, warnings)?;
        }
        for (number, mut group) in pipeline.groups().into_iter().enumerate() {
            group.retain(|job| own_steps::can_run(pipeline, job, warnings));
            add_group(&mut document, &jobs, &group, &format!(".{stem}-{}", number + 1));
        }
    }
    document.unless_empty().ok_or_else(|| {
        Error::input("no job is left for GitLab").help("name a matrix that has variants")
    })
}

fn check_job(job: &Job, warnings: &mut Vec<Error>) -> Result<()> {
    if job.shape.needs.len() > MOST_NEEDS {
        let message =
            format!("`{}` needs more than the {MOST_NEEDS} jobs that GitLab allows", job.name);
        return Err(Error::input(message).help("have it need fewer variants"));
    }
    if !job.runner.container_args.is_empty() || job.shape.login.is_some() {
        let help = "set them in the runner's own configuration, and a login in DOCKER_AUTH_CONFIG";
        warnings
            .push(Error::input("GitLab takes no arguments or login for a container").help(help));
    }
    Ok(())
}

fn add_group(document: &mut Yaml, jobs: &Jobs, group: &[&Job], template: &str) {
    let written: Vec<_> = group.iter().map(|job| jobs.keys(job, group)).collect();
    match written.as_slice() {
        [] => {}
        [only] => document.insert(&jobs.name(group[0]), Yaml::Map(only.clone())),
        [first, ..] => {
            let mut shared = first.clone();
            shared.retain(|row| written.iter().all(|keys| keys.contains(row)));
            document.insert(template, Yaml::Map(shared.clone()));
            for (job, keys) in group.iter().zip(&written) {
                let mut own = vec![("extends".to_owned(), quoted(template))];
                own.extend(keys.iter().filter(|row| !shared.contains(row)).cloned());
                document.insert(&jobs.name(job), Yaml::Map(own).on_one_line());
            }
        }
    }
}

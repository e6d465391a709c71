//! The manifest's own steps, of which GitLab can take only the plain scripts.

use crate::{
    config::{OwnAction, OwnStep},
    interop::ci::pipeline::{Job, Pipeline, Step},
    model::{Error, shell_quote},
};

/// Returns shell code for a step, or nothing if only GitHub can run it.
pub fn script(step: &OwnStep) -> Option<String> {
    let OwnAction::Run(lines) = &step.action else { return None };
    let has_expression = step.env.values().chain([lines]).any(|text| text.contains("${{"));
    if has_expression || step.condition.is_some() {
        return None;
    }
    // A shell of its own keeps its `cd` and `exit` from the later steps, as on GitHub.
    let mut script = String::from("(\ncd \"$CI_PROJECT_DIR\"\n");
    for (name, value) in &step.env {
        script += &format!("export {}\n", shell_quote(&format!("{name}={value}")));
    }
    Some(format!("{script}{}\n)", lines.trim_end()))
}

/// Warns of what is left out. A plain job that lost a step might pass without its work, so it is
/// left out whole, and so are the plain jobs that need it.
pub fn can_run(pipeline: &Pipeline, job: &Job, warnings: &mut Vec<Error>) -> bool {
    let mut left_out = |what: String| {
        let help = "GitLab takes only a `run` step with no `if` and no `${{ }}`";
        warnings.push(Error::input(format!("{what} is left out")).help(help));
    };
    if is_left_out(pipeline, job) {
        left_out(format!("the job `{}`", job.name));
        return false;
    }
    for step in only_for_github(job) {
        let (OwnAction::Uses { action: text, .. } | OwnAction::Run(text)) = &step.action;
        let first_line = text.trim().lines().next().unwrap_or_default();
        left_out(format!("the step `{}`", step.name.as_deref().unwrap_or(first_line)));
    }
    true
}

pub fn is_left_out(pipeline: &Pipeline, job: &Job) -> bool {
    let mut needs = job.shape.needs.iter().map(|index| &pipeline.jobs[*index]);
    job.shape.kind.is_plain()
        && (job.shape.kind.is_conditional()
            || only_for_github(job).next().is_some()
            || needs.any(|need| is_left_out(pipeline, need)))
}

fn only_for_github(job: &Job) -> impl Iterator<Item = &OwnStep> {
    job.shape.steps.iter().filter_map(|step| match step {
        Step::Own(own) if script(own).is_none() => Some(own),
        _ => None,
    })
}

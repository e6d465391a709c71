//! When a workflow starts, and when a newer run cancels it.

use crate::{
    config::{CiSettings, Superseded, Trigger},
    interop::ci::yaml::{Yaml, list, map, quoted, raw},
};

/// Gives the value of `on`.
pub fn triggers(ci: &CiSettings) -> Yaml {
    let mut on = map([]);
    if !ci.tags.is_empty() && !ci.triggers.contains(&Trigger::Push) {
        on.insert("push", map([]).with("tags", patterns(&ci.tags)));
    }
    for trigger in &ci.triggers {
        match trigger {
            Trigger::Push => on.insert("push", push(ci)),
            Trigger::PullRequest => on.insert("pull_request", pull_request(ci)),
            Trigger::MergeQueue => on.insert("merge_group", map([])),
            Trigger::Manual => on.insert("workflow_dispatch", map([])),
        }
    }
    let schedule = ci.schedule.iter().map(|line| map([("cron", Yaml::Quoted(line.clone()))]));
    on.with("schedule", Yaml::List(schedule.collect()).unless_empty())
}

fn filters(ci: &CiSettings) -> Yaml {
    map([])
        .with("branches", patterns(&ci.branches))
        .with("paths", patterns(&ci.paths))
        .with("paths-ignore", patterns(&ci.paths_ignore))
}

/// GitHub evaluates nothing in a filter.
fn patterns(items: &[String]) -> Option<Yaml> {
    list(items.iter().map(quoted)).unless_empty().map(Yaml::on_one_line)
}

fn push(ci: &CiSettings) -> Yaml {
    let mut trigger = filters(ci);
    // With only tags named, GitHub would leave out every branch.
    if !ci.tags.is_empty() && ci.branches.is_empty() {
        trigger.insert("branches", raw("['**']"));
    }
    trigger.with("tags", patterns(&ci.tags))
}

fn pull_request(ci: &CiSettings) -> Yaml {
    let mut trigger = filters(ci);
    // Taking a blocking label off must start a run, and putting one on must turn the check red.
    if !ci.blocking_labels.is_empty() {
        trigger.insert("types", raw("[opened, reopened, synchronize, labeled, unlabeled]"));
    }
    trigger
}

/// Runs are grouped by the workflow's file, since a manifest's workflows may share one name.
pub fn concurrency(file_stem: &str, cancel: Superseded) -> Option<Yaml> {
    let subject = match cancel {
        Superseded::All => "github.ref",
        Superseded::PullRequests => "github.event.pull_request.number || github.run_id",
        Superseded::None => return None,
    };
    Some(map([
        ("group", raw(format!("{file_stem}-${{{{ {subject} }}}}"))),
        ("cancel-in-progress", raw(true)),
    ]))
}

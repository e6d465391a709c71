//! When a workflow starts, and when a newer run cancels it.

use super::yaml::{Yaml, map, patterns, raw};
use crate::config::{CiSettings, Superseded, Trigger};

/// Gives the value of `on`.
pub fn triggers(ci: &CiSettings) -> Yaml {
    let mut on = map([]);
    for trigger in &ci.triggers {
        match trigger {
            Trigger::Push => on.insert("push", filters(ci)),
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
        .with("branches", patterns(&ci.branches).unless_empty())
        .with("paths", patterns(&ci.paths).unless_empty())
        .with("paths-ignore", patterns(&ci.paths_ignore).unless_empty())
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

//! When a job runs. Each job has these rules, so that they leave a project's other jobs alone.

use crate::{
    config::{CiSettings, Superseded, Trigger},
    interop::ci::yaml::{Yaml, list, map, quoted, raw},
};

/// Schedules are made in GitLab's pages. If there are several, each must name its workflow.
pub fn rules(settings: &CiSettings, schedule_name: Option<&str>) -> Yaml {
    let mut conditions = Vec::new();
    for trigger in &settings.triggers {
        conditions.push((condition(settings, *trigger), *trigger == Trigger::PullRequest));
    }
    if !settings.tags.is_empty() {
        let is_chosen = matches("$CI_COMMIT_TAG", &settings.tags);
        conditions.push((format!("{} && $CI_COMMIT_TAG{is_chosen}", started_by("push")), false));
    }
    if !settings.schedule.is_empty() {
        let is_ours = schedule_name.map(|name| format!(" && $XTASK_WORKFLOW == '{name}'"));
        conditions.push((started_by("schedule") + &is_ours.unwrap_or_default(), false));
    }
    list(conditions.into_iter().map(|(condition, is_pull_request)| {
        let is_interruptible = match settings.cancel {
            Superseded::All => true,
            Superseded::PullRequests => is_pull_request,
            Superseded::None => false,
        };
        map([("if", quoted(condition))]).with("interruptible", is_interruptible.then(|| raw(true)))
    }))
}

fn condition(settings: &CiSettings, trigger: Trigger) -> String {
    let branches = &settings.branches;
    match trigger {
        Trigger::Push => {
            let mut condition = started_by("push") + &matches("$CI_COMMIT_BRANCH", branches);
            if !branches.is_empty() || !settings.tags.is_empty() {
                condition += " && $CI_COMMIT_BRANCH";
            }
            // A push to a branch with a merge request would start two pipelines.
            if branches.is_empty() && settings.triggers.contains(&Trigger::PullRequest) {
                condition += " && $CI_OPEN_MERGE_REQUESTS == null";
            }
            condition
        }
        Trigger::PullRequest => {
            started_by("merge_request_event")
                + &matches("$CI_MERGE_REQUEST_TARGET_BRANCH_NAME", branches)
        }
        Trigger::MergeQueue => "$CI_MERGE_REQUEST_EVENT_TYPE == 'merge_train'".into(),
        Trigger::Manual => started_by("web"),
    }
}

fn started_by(source: &str) -> String {
    format!("$CI_PIPELINE_SOURCE == '{source}'")
}

/// Returns what to add to a condition. The last pattern that matches a name decides.
fn matches(variable: &str, patterns: &[String]) -> String {
    let mut condition = String::new();
    for pattern in patterns {
        condition = match (pattern.strip_prefix('!'), condition.as_str()) {
            (Some(_), "") => continue,
            (Some(excluded), so_far) => {
                format!("({so_far} && {variable} !~ {})", as_regex(excluded))
            }
            (None, "") => format!("{variable} =~ {}", as_regex(pattern)),
            (None, so_far) => format!("({so_far} || {variable} =~ {})", as_regex(pattern)),
        };
    }
    if condition.is_empty() { condition } else { format!(" && {condition}") }
}

/// In GitHub's patterns `?`, `+` and `[]` mean what they do in a regular expression.
fn as_regex(pattern: &str) -> String {
    let mut regex = String::new();
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '*' if characters.next_if_eq(&'*').is_some() => regex += ".*",
            '*' => regex += r"[^\/]*",
            '\\' => regex.extend(['\\', characters.next().unwrap_or('\\')]),
            '.' | '/' | '(' | ')' | '|' | '{' | '}' | '^' | '$' => regex.extend(['\\', character]),
            _ => regex.push(character),
        }
    }
    format!("/^{regex}$/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_stops_at_a_slash_and_two_do_not() {
        assert_eq!(as_regex("release/*"), r"/^release\/[^\/]*$/");
        assert_eq!(as_regex("v[0-9]+.**"), r"/^v[0-9]+\..*$/");
    }

    #[test]
    fn a_later_pattern_overrules_an_earlier_one() {
        let patterns = ["a", "!b", "c"].map(String::from);
        assert_eq!(matches("$X", &patterns), " && (($X =~ /^a$/ && $X !~ /^b$/) || $X =~ /^c$/)");
    }
}

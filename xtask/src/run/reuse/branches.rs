//! Which branch a run saves under, and whose saved work it looks at.

use crate::{
    model::{Command, variable},
    process::{self, Exit},
    run::context::Run,
};

/// CI systems check a commit out by itself, and name its branch in one of these. For a pull
/// request GitHub gives its number, so that a fork's `main` isn't taken for ours.
const OWN: [&str; 5] =
    ["GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "CIRCLE_BRANCH", "BRANCH_NAME"];
/// These name the branch that it is to be merged into.
const BASES: [&str; 5] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
    "CI_DEFAULT_BRANCH",
];
const USUAL_BASES: [&str; 3] = ["main", "master", "develop"];

/// The run's own branch comes first.
pub fn branches(run: Run) -> Vec<String> {
    let own = OWN.into_iter().find_map(variable).or_else(|| checked_out(run));
    let mut branches = vec![own.unwrap_or_else(|| "HEAD".into())];
    for base in BASES.into_iter().filter_map(variable).chain(USUAL_BASES.map(String::from)) {
        if !branches.contains(&base) {
            branches.push(base);
        }
    }
    branches
}

fn checked_out(run: Run) -> Option<String> {
    let question = Command::new(["git", "symbolic-ref", "--short", "--quiet", "HEAD"]);
    let answer = process::capture(&question.cwd(run.root), run.cancel).ok()?;
    (answer.exit == Exit::SUCCESS).then(|| answer.stdout.trim().into())
}

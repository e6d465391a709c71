//! Running tests under a checker such as Valgrind, and reading its logs.

use super::rounds::{JudgedBy, TestResult};
use crate::{
    driver::logs,
    ecosystem::Checker,
    files,
    model::{Error, Event, Verdict, count},
    plan::ProjectTree,
    run::{
        context::TaskResult, job::Job, journal::Journal, project::shims,
        project_state::ProjectState,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeSet, HashSet};

const SHOWN_LINES: usize = 200;
const MOST_NAMED: usize = 5;

/// Does some work while the project's programs lead to the checker, if there is one.
pub fn with_checker<T>(
    job: &Job,
    tree: &ProjectTree,
    checker: Option<&Checker>,
    work: impl FnOnce() -> TaskResult<T>,
) -> TaskResult<T> {
    let (Some(checker), Some(state)) = (checker, &job.context.received.project_state) else {
        return work();
    };
    let programs = programs_of(job, tree, state);
    let result = shims::install(tree, &programs, checker).map_err(Into::into).and_then(|()| work());
    shims::remove(tree)?;
    result
}

/// Returns the targets' programs, and the copies of them that the build and the install have made.
fn programs_of(job: &Job, tree: &ProjectTree, state: &ProjectState) -> Vec<Utf8PathBuf> {
    let journal = Journal::read(&tree.journal());
    let mut candidates = state.rules.programs.clone();
    candidates.extend(journal.outputs_by_rule().map(|(file, _)| file.to_owned()));
    // Another project may be building with the installed ones.
    let mut needs = job.run.plan.units.iter().flat_map(|unit| unit.transitive_deps.values());
    if !needs.any(|id| *id == job.id) {
        candidates
            .extend(state.install.prefix_files.iter().map(|name| tree.folders.prefix.join(name)));
    }
    let names: HashSet<_> = state.rules.programs.iter().map(|file| file.file_name()).collect();
    candidates.retain(|file| names.contains(&file.file_name()));

    // A program with a VERSION is a link to its file. A namesake's link may lead to the system's.
    let own_folders = [&tree.folders.build, &tree.folders.prefix].map(|it| files::real_path(it));
    let real =
        candidates.iter().map(|file| (files::real_path(file), state.rules.programs.contains(file)));
    let is_own = |(file, is_target): &(Utf8PathBuf, bool)| {
        *is_target || own_folders.iter().any(|folder| file.starts_with(folder))
    };
    let programs: BTreeSet<Utf8PathBuf> = real.filter(is_own).map(|(file, _)| file).collect();
    programs.into_iter().collect()
}

/// Fails a test that has a finding in any of its `files`. These are sorted, and hold an empty one
/// for each start of the checker, and then that start's logs, whose names go on from there.
pub fn judge(checker: &Checker, files: &[Utf8PathBuf], result: &mut TestResult) {
    let is_idle = |log: &Utf8PathBuf| checker.idle_phrase.is_some_and(|it| files::holds(log, it));
    let has_finding = |log: &Utf8PathBuf| logs::lines(log).any(|line| (checker.is_finding)(&line));
    result.is_unchecked = true;
    let mut lines = Vec::new();
    let mut message = None;
    for start in files.chunk_by(|one, next| start_of(one) == start_of(next)) {
        result.is_unchecked &= start.iter().any(is_idle);
        if start.len() == 1 {
            message.get_or_insert(format!("{} didn't start", checker.name));
        }
        for log in start.iter().filter(|log| !is_idle(log) && has_finding(log)) {
            message = Some(format!("{} reported a finding", checker.name));
            lines.extend(logs::lines(log).take(SHOWN_LINES.saturating_sub(lines.len())));
        }
    }
    if let Some(message) = message {
        result.judged_by = JudgedBy::Finding;
        result.case.verdict = Verdict::Failed;
        result.case.message = message;
        result.case.output = format!("{}\n{}", result.case.output.trim_end(), lines.join("\n"));
    }
}

/// A start's file is named `TEST.RANDOM`, and its logs `TEST.RANDOM.PROCESS`.
fn start_of(file: &Utf8Path) -> Option<&str> {
    file.file_name()?.split('.').nth(1)
}

/// A run in which the checker saw nothing must not pass for a clean one.
pub fn require_some_check(
    job: &Job,
    checker: &Checker,
    results: &[TestResult],
    is_exempt: impl Fn(&str) -> bool,
) -> TaskResult {
    let ran = results.iter().filter(|result| result.case.verdict != Verdict::Skipped);
    let (exempt, others): (Vec<_>, Vec<_>) = ran.partition(|result| is_exempt(&result.case.name));
    let (unchecked, checked): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|result| result.is_unchecked);
    if unchecked.is_empty() && exempt.is_empty() {
        return Ok(());
    }
    let name = checker.name;
    let help =
        "it checks the programs that the project builds, if they inherit the test's variables";
    if checked.is_empty() && !results.iter().any(TestResult::has_failed) {
        let message = format!("{name} checked no test of {}", job.label());
        let help = if unchecked.is_empty() { "it leaves out `test.expect-findings`" } else { help };
        return Err(Error::failed(message).help(help).into());
    }
    if unchecked.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(unchecked.iter().take(MOST_NAMED).map(|it| it.case.name.as_str()));
    let more = if unchecked.len() > MOST_NAMED { ", ..." } else { "" };
    let message = format!(
        "{name} didn't check {} of {}: {}{more}",
        count(unchecked.len(), "test"),
        job.label(),
        names.join(", ")
    );
    job.run.tell(Event::Warning(Error::input(message).help(help)));
    Ok(())
}

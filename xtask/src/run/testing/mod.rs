//! The Test task. It passes only if tests ran, and none of them failed or made a sanitizer speak.

mod checks;
mod commands;
mod cores;
mod findings;
mod isolation;
mod reuse;
mod rounds;
mod suite;

pub use commands::TestCommands;
pub use reuse::{TestForecast, forecast_test};

use super::{
    context::{Run, TaskResult},
    job::{self, Job},
    nested_builds,
    output::{Outputs, SuiteOutcome, TaskOutput},
    project::{self, leftovers},
    task_context::TaskContext,
};
use crate::{
    files,
    model::{Command, Error, Event, Failure, Phase, TestCase, UnitId, Verdict, count},
    plan::{ActionKind, Project, ProjectTree, TestPlan},
};
use rounds::Subset;
use std::collections::BTreeSet;
use suite::Suite;

pub fn test(context: &TaskContext, project: &Project, plan: &TestPlan) -> TaskResult<TaskOutput> {
    let tree = &project.tree;
    let mut job = Job::new(context, tree.folders.clone(), tree.state.clone());
    // Under `--no-build` nothing in this run has provided the needs, but the build wrote them down.
    if let Some(state) = &context.received.project_state {
        job.bindings.needed.clone_from(&state.needed);
    }
    job.begin(Phase::Test)?;
    if let Some(obstacle) = &plan.additions.obstacle {
        return Err(obstacle.clone().into());
    }
    if let Some(caution) = &plan.additions.caution {
        job.run.tell(Event::Warning(caution.clone()));
    }

    leftovers::remove(tree)?;
    // Under `--no-build` the compilers may be missing, and then all would seem stale.
    let has_built = job.run.plan.tasks.iter().any(|task| task.unit == job.id && task.builds());
    let mut outcome = SuiteOutcome::Satisfied;
    job.run_actions(|job, action| {
        if action.runs_build_tool() && has_built {
            return project::build_for_tests(job, action, tree);
        }
        if !matches!(action.kind, ActionKind::Tests) {
            return leftovers::note(tree, || job.perform(action));
        }
        let log = job.begin(Phase::Test)?;
        for check in &plan.additions.checks {
            checks::run(job, &log, tree, check)?;
        }
        let mut suite = Suite::new(job, &log, tree, plan);
        suite.prepare()?;
        let result = leftovers::note(tree, || {
            suite.take_cores(plan)?;
            run_suite(job, &suite, tree)
        });
        drop(suite);
        nested_builds::warn(job, &nested_builds::check(job, leftovers::made(tree).iter()));
        outcome = result?;
        Ok(())
    })?;
    Ok(TaskOutput::Tested(outcome))
}

fn run_suite(job: &Job, suite: &Suite, tree: &ProjectTree) -> TaskResult<SuiteOutcome> {
    let choice = &job.run.options.tests;
    let settings = &job.unit.package.settings.test;
    let failures_file = tree.state.join("failed-tests.json");
    let failed_before: BTreeSet<String> = files::read_json(&failures_file).unwrap_or_default();
    let is_chosen = |name: &str| {
        choice.shard.is_none_or(|shard| shard.holds(name))
            && (!choice.rerun_failed || failed_before.contains(name))
    };
    let subset: Subset =
        if choice.shard.is_some() || choice.rerun_failed { Some(&is_chosen) } else { None };

    let mut results = Vec::new();
    let ending = match reuse::observer(job, suite) {
        Some(observer) => {
            let reusing =
                reuse::Reusing { job, suite, tree, observer, failed_before: &failed_before };
            reusing.run(subset, &mut results)
        }
        None => rounds::run_rounds(suite, subset, choice.repeat, settings.retries, &mut results),
    };
    let mut cases: Vec<TestCase> = results.into_iter().map(|result| result.case).collect();
    let failed = names_of(&cases, |verdict| verdict == Verdict::Failed);
    let ran = names_of(&cases, |verdict| verdict != Verdict::Skipped);
    let reported = cases.len();

    // A test that didn't run this time keeps its place among those to run again.
    let mut still_failing: BTreeSet<String> = failed_before.difference(&ran).cloned().collect();
    still_failing.extend(failed.iter().cloned());
    if still_failing != failed_before {
        files::write_json(&failures_file, &still_failing)?;
    }

    let cure = job::cure(job.unit, &job.log_of(Phase::Test), &|phrases| {
        cases.iter().any(|case| phrases.iter().any(|phrase| case.output.contains(phrase)))
    });
    for (name, reason) in &job.unit.package.skipped_tests {
        cases.push(TestCase::new(name, Verdict::Skipped, reason));
    }
    job.run.tell(Event::Tested { unit: job.id, cases });
    ending?;

    if let Some(first) = failed.first() {
        let mut error =
            Error::failed(format!("{} of {} failed", count(failed.len(), "test"), job.label()));
        error.help = cure;
        return Err(failure(job, error, Some(suite.commands.for_one_test(first))));
    }
    // A fixture runs for the sake of other tests, which may then all have been skipped.
    let has_tested = !ran.is_empty()
        && (ran.len() == reported || suite.chosen()?.iter().any(|name| ran.contains(*name)));
    if has_tested || settings.allow_none {
        return Ok(SuiteOutcome::Satisfied);
    }
    judge_that_no_test_ran(job, suite, reported)
}

fn names_of(cases: &[TestCase], is_wanted: fn(Verdict) -> bool) -> BTreeSet<String> {
    cases.iter().filter(|case| is_wanted(case.verdict)).map(|case| case.name.clone()).collect()
}

fn failure(job: &Job, error: Error, to_repeat: Option<Command>) -> Box<Failure> {
    Box::new(Failure {
        log: Some(job.log_of(Phase::Test)),
        command: to_repeat.map(|command| job.run.secrets.command_line(&command)),
        ..Failure::new(error)
    })
}

fn judge_that_no_test_ran(job: &Job, suite: &Suite, skipped: usize) -> TaskResult<SuiteOutcome> {
    const ALLOW: &str = "if that is right, set `test.allow-none = true`";
    let choice = &job.run.options.tests;
    let label = job.label();
    let fail = |error| Err(failure(job, error, suite.commands.ctest()));

    if skipped > 0 {
        return fail(Error::failed(format!("every test of {label} was skipped")).help(ALLOW));
    }
    if choice.shard.is_some() && !suite.chosen()?.is_empty() {
        job.run.tell(Event::Note(format!("this shard holds none of the tests of {label}")));
        return Ok(SuiteOutcome::Satisfied);
    }
    if choice.is_selective() {
        return Ok(SuiteOutcome::NoneChosen);
    }
    if suite.defines_tests()? {
        let message =
            format!("no test of {label} matches its `test` settings and ctest's arguments");
        let help = format!("check `filter`, `exclude` and the labels; {ALLOW}");
        return fail(Error::failed(message).help(help));
    }
    let has_none = Error::failed(format!("{label} defines no tests")).help(
        "turn on its option for tests, and check that its top CMakeLists.txt calls \
         enable_testing(); or set `test.enabled = false`",
    );
    if choice.requires_tests {
        return fail(has_none);
    }
    job.run.tell(Event::Warning(has_none));
    Ok(SuiteOutcome::Satisfied)
}

/// `xtask test` must have tested something in each variant, or under `--rerun-failed` in any.
pub fn require_some_test(run: Run, outputs: &Outputs) {
    let plan = run.plan;
    let choice = &run.options.tests;
    // A suite that failed or never started has no outcome, and has failed its variant already.
    let is_untested = |unit: UnitId| {
        plan.units[unit].tests().is_none()
            || outputs.suites.get(&unit) == Some(&SuiteOutcome::NoneChosen)
    };
    let has_tested_any = !(0..plan.units.len()).all(is_untested);
    if !choice.must_run_a_test || (choice.rerun_failed && has_tested_any) {
        return;
    }
    for (index, variant) in plan.variants.iter().enumerate() {
        // A variant whose projects are all left out by conditions is skipped, if another ran.
        let is_skipped = variant.units.is_empty() && !plan.units.is_empty();
        if is_skipped || !variant.units.iter().copied().all(is_untested) {
            continue;
        }
        let help = if variant.units.iter().all(|unit| plan.units[*unit].as_project().is_none()) {
            "no project takes part in it"
        } else if choice.rerun_failed {
            "none failed last time; drop `--rerun-failed`"
        } else if choice.is_selective() {
            "none matches the command line's filters, which are regular expressions"
        } else {
            "its projects have `test.enabled = false`"
        };
        let error = Error::failed(format!("no test ran in `{}`", variant.name)).help(help);
        run.tell(Event::VariantFailed { variant: index, error });
    }
}

//! The Test task. It passes only if tests ran, and none of them failed or made a sanitizer speak.

mod checker;
mod checks;
mod commands;
mod cores;
mod debugging;
mod findings;
mod history;
mod inspecting;
mod isolation;
mod live_line;
mod named_targets;
mod on_demand;
mod reuse;
mod rounds;
mod suite;
mod unbuilt;

pub use commands::TestCommands;
pub use debugging::debug;
pub use inspecting::choose_test_to_debug;
pub use on_demand::expected_needs;
pub use reuse::{TestForecast, forecast_test};

use super::{
    context::{Run, TaskResult},
    job::{self, Job},
    nested_builds,
    output::{Outputs, SuiteOutcome, TaskOutput},
    project::{self, leftovers, shims},
    task_context::TaskContext,
    test_choice::TestMode,
};
use crate::{
    driver::ctest::TestFiles,
    model::{Command, Error, Event, Failure, Phase, TestCase, UnitId, Verdict, count},
    plan::{ActionKind, Project, ProjectTree, TestPlan},
};
use on_demand::{OnDemand, PartialBuild};
use rounds::Subset;
use std::{collections::BTreeSet, sync::Arc};
use suite::Suite;

pub fn test(
    context: &TaskContext,
    project: &Arc<Project>,
    plan: &TestPlan,
) -> TaskResult<TaskOutput> {
    let tree = &project.tree;
    if context.run.options.tests.mode != TestMode::Run {
        let inspections = inspecting::inspect(&new_job(context, tree), project, plan)?;
        return Ok(TaskOutput::Inspected(inspections));
    }
    let mut on_demand = OnDemand::of(context, tree);
    loop {
        match attempt(context, tree, plan, on_demand.as_mut())? {
            Attempt::Over(outcome) => return Ok(TaskOutput::Tested(outcome)),
            Attempt::LackedPartOfTheBuild => {}
        }
        if let Some(on_demand) = &mut on_demand {
            on_demand.build_more(context)?;
        }
    }
}

enum Attempt {
    Over(SuiteOutcome),
    /// The verdicts don't count, and nobody has been told of them.
    LackedPartOfTheBuild,
}

fn new_job<'a>(context: &'a TaskContext, tree: &ProjectTree) -> Job<'a> {
    let mut job = Job::new(context, tree.folders.clone(), tree.state.clone());
    // Under `--no-build` nothing in this run has provided the needs, but the build wrote them down.
    if let Some(state) = &context.received.project_state {
        job.bindings.needed.clone_from(&state.needed);
    }
    job
}

fn attempt(
    context: &TaskContext,
    tree: &ProjectTree,
    plan: &TestPlan,
    mut on_demand: Option<&mut OnDemand>,
) -> TaskResult<Attempt> {
    let mut job = new_job(context, tree);
    job.begin(Phase::Test)?;
    if let Some(obstacle) = &plan.additions.obstacle {
        return Err(obstacle.clone().into());
    }
    if let Some(caution) = &plan.additions.caution {
        job.run.tell(Event::Warning(caution.clone()));
    }

    shims::remove(tree)?;
    leftovers::remove(tree)?;
    // Under `--no-build` the compilers may be missing, and then all would seem stale.
    let has_built = job.run.plan.tasks.iter().any(|task| task.unit == job.id && task.builds());
    let mut attempt = Attempt::Over(SuiteOutcome::Satisfied);
    job.run_actions(|job, action| {
        if action.runs_build_tool() && has_built {
            return project::run_build_step(job, action, tree);
        }
        if !matches!(action.kind, ActionKind::Tests) {
            return leftovers::note(tree, || job.perform(action));
        }
        let log = job.begin(Phase::Test)?;
        for check in &plan.additions.checks {
            checks::run(job, &log, tree, check)?;
        }
        let mut suite = Suite::new(job, &log, tree, plan);
        suite.expected = on_demand.as_ref().and_then(|it| it.expected_names(job));
        suite.prepare()?;
        let result = checker::with_checker(job, tree, plan.additions.checker.as_ref(), || {
            leftovers::note(tree, || {
                suite.take_cores(plan)?;
                run_suite(job, &suite, tree, on_demand.as_deref_mut())
            })
        });
        drop(suite);
        let left = leftovers::made(tree);
        nested_builds::warn(job, &nested_builds::check(job, left.iter()));
        TestFiles::keep_lists(&left, &tree.state)?;
        attempt = result?;
        Ok(())
    })?;
    Ok(attempt)
}

fn run_suite(
    job: &Job,
    suite: &Suite,
    tree: &ProjectTree,
    on_demand: Option<&mut OnDemand>,
) -> TaskResult<Attempt> {
    let choice = &job.run.options.tests;
    let is_chosen = |name: &str| choice.admits(name, suite.history.has_failed(name));
    let subset: Subset =
        if choice.shard.is_some() || choice.rerun_failed { Some(&is_chosen) } else { None };
    let retries = job.unit.package.settings.test.retries;
    let run_rounds =
        |results: &mut _| rounds::run_rounds(suite, subset, choice.repeat, retries, results);

    let mut results = Vec::new();
    let mut ending = if let Some(on_demand) = on_demand {
        match on_demand.run(job, suite, &run_rounds, &mut results) {
            Ok(PartialBuild::FallsShort) => return Ok(Attempt::LackedPartOfTheBuild),
            ending => ending.map(drop),
        }
    } else if let Some(observer) = reuse::observer(job, suite) {
        reuse::Reusing { job, suite, tree, observer }.run(subset, &mut results)
    } else {
        run_rounds(&mut results)
    };
    if let Some(checker) = job.unit.tests().and_then(|plan| plan.additions.checker.as_ref()) {
        let is_exempt = |test: &str| suite.expects_findings(test);
        ending =
            ending.and_then(|()| checker::require_some_check(job, checker, &results, is_exempt));
    }
    let cases = results.into_iter().map(|result| result.case).collect();
    judge(job, suite, cases, ending).map(Attempt::Over)
}

fn judge(
    job: &Job,
    suite: &Suite,
    mut cases: Vec<TestCase>,
    ending: TaskResult,
) -> TaskResult<SuiteOutcome> {
    let failed = names_of(&cases, |verdict| verdict == Verdict::Failed);
    let ran = names_of(&cases, |verdict| verdict != Verdict::Skipped);
    let reported = cases.len();
    suite.history.save_with(&cases)?;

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
    if has_tested || job.unit.package.settings.test.allow_none {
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
            "it builds no project"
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

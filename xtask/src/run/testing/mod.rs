//! The test phase. It passes only if tests ran, and none of them failed or made a sanitizer speak.

mod choice;
mod rounds;
mod slots;
mod suite;

pub use choice::{Shard, TestChoice};
pub use suite::Commands;

use super::{Shared, TaskResult, job::Job, project::State};
use crate::{
    files,
    model::{Error, Event, Failure, Phase, TestCase, UnitId, Verdict, count},
    plan::ProjectTree,
};
use rounds::{merge_round, run_with_retries};
use std::collections::BTreeSet;
use suite::Suite;

/// What a project's test phase came to, for judging its variant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SuiteOutcome {
    /// Tests ran, or it is in order that none did.
    Satisfied,
    /// The command line chose none of its tests, which is fine if it chose another project's.
    NoneChosen,
}

pub fn test(shared: &Shared, id: UnitId) -> TaskResult {
    let unit = &shared.run.plan.units[id];
    let (tree, plan) = unit
        .tree
        .as_ref()
        .zip(unit.tests.as_ref())
        .ok_or_else(|| Error::failed("a dependency can't be tested"))?;
    let mut job = Job::new(shared, id, tree.folders.clone(), tree.state.clone());
    if shared.run.options.tests.no_build {
        job.bindings.needed = State::read(tree).needed;
    }
    job.begin(Phase::Test)?;
    plan.additions.obstacle.clone().map_or(Ok(()), Err)?;
    plan.additions.caution.iter().for_each(|caution| job.tell(Event::Warning(caution.clone())));
    job.walk(Phase::Test..=Phase::Test, &mut |job, _| run_tests(job, tree))
}

fn run_tests(job: &mut Job, tree: &ProjectTree) -> TaskResult {
    let (choice, settings) = (&job.shared.run.options.tests, &job.unit.package.settings.test);
    let failed_file = tree.state.join("failed-tests.json");
    let failed_before: BTreeSet<String> = files::read_json(&failed_file).unwrap_or_default();
    let is_chosen = |name: &str| {
        choice.shard.is_none_or(|shard| shard.holds(name))
            && (!choice.rerun_failed || failed_before.contains(name))
    };
    let is_narrowed = choice.shard.is_some() || choice.rerun_failed;
    let mut suite = Suite::new(job, tree)?;
    let mut cases = Vec::new();
    let mut result = Ok(());
    for _ in 0..choice.repeat.max(1) {
        let mut round = Vec::new();
        result = run_with_retries(
            &mut suite,
            is_narrowed.then_some(&is_chosen),
            settings.retries,
            &mut round,
        );
        merge_round(&mut cases, round);
        if result.is_err() || cases.iter().any(|case| case.verdict == Verdict::Failed) {
            break;
        }
    }
    let names = |wanted: fn(Verdict) -> bool| {
        cases
            .iter()
            .filter(|case| wanted(case.verdict))
            .map(|case| case.name.clone())
            .collect::<BTreeSet<_>>()
    };
    let (failed, ran) =
        (names(|verdict| verdict == Verdict::Failed), names(|verdict| verdict != Verdict::Skipped));
    let still_failing: BTreeSet<String> = &(&failed_before - &ran) | &failed;
    if still_failing != failed_before {
        files::write_json(&failed_file, &still_failing)?;
    }
    let hint = job.hint(&|phrases| {
        cases.iter().any(|case| phrases.iter().any(|phrase| case.output.contains(phrase)))
    });
    let listed = cases.len();
    let left_out = job.unit.package.skipped_tests.iter();
    cases.extend(left_out.map(|(name, reason)| TestCase::new(name, Verdict::Skipped, reason)));
    job.tell(Event::Tested { unit: job.id, cases });
    result?;

    let fail = |error| {
        Box::new(Failure {
            error,
            excerpt: String::new(),
            log: Some(job.log_of(Phase::Test)),
            command: suite.command_to_repeat(&failed),
        })
    };
    if !failed.is_empty() {
        return Err(fail(Error {
            help: hint,
            ..Error::failed(format!("{} of {} failed", count(failed.len(), "test"), job.label()))
        }));
    }
    // A fixture runs for the sake of other tests, which may then all have been skipped.
    let has_tested = !ran.is_empty() && (ran.len() == listed || suite.chose_any(&ran)?);
    let outcome = if !has_tested && !settings.allow_none {
        judge_none(job, &suite, listed)?.map_err(fail)?
    } else {
        SuiteOutcome::Satisfied
    };
    let _ = job.shared.units[job.id].tests.set(outcome);
    Ok(())
}

/// Whether it is in order that no test ran.
fn judge_none(job: &Job, suite: &Suite, skipped: usize) -> TaskResult<Result<SuiteOutcome, Error>> {
    let (choice, label) = (&job.shared.run.options.tests, job.label());
    let allow = "if that is right, set `test.allow-none = true`";
    if skipped > 0 {
        return Ok(Err(Error::failed(format!("every test of {label} was skipped")).help(allow)));
    }
    if choice.shard.is_some() && suite.has_tests(true)? {
        job.tell(Event::Note(format!("this shard holds none of the tests of {label}")));
        return Ok(Ok(SuiteOutcome::Satisfied));
    }
    if choice.is_selective() {
        return Ok(Ok(SuiteOutcome::NoneChosen));
    }
    if suite.has_tests(false)? {
        return Ok(Err(Error::failed(format!(
            "no test of {label} matches its `test` settings and ctest's arguments"
        ))
        .help(format!("check `filter`, `exclude` and the labels; {allow}"))));
    }
    let none = Error::failed(format!("{label} defines no tests"))
        .help("turn on its option for tests, and check that its top CMakeLists.txt calls enable_testing(); or set `test.enabled = false`");
    if choice.requires_tests {
        return Ok(Err(none));
    }
    job.tell(Event::Warning(none));
    Ok(Ok(SuiteOutcome::Satisfied))
}

/// `xtask test` must have tested something in each variant, or under `--rerun-failed` in any.
pub fn require_some_test(shared: &Shared) {
    let (plan, choice) = (shared.run.plan, &shared.run.options.tests);
    let is_idle = |unit: usize| {
        plan.units[unit].tests.is_none()
            || shared.units[unit].tests.get() == Some(&SuiteOutcome::NoneChosen)
    };
    if !choice.must_run_a_test || (choice.rerun_failed && !(0..plan.units.len()).all(is_idle)) {
        return;
    }
    // A variant whose projects are all left out by conditions is skipped, so long as another ran.
    for (variant, planned) in plan.variants.iter().enumerate().filter(|(_, planned)| {
        (plan.units.is_empty() || !planned.units.is_empty())
            && planned.units.iter().copied().all(is_idle)
    }) {
        let help = match () {
            () if planned.units.iter().all(|unit| plan.units[*unit].tree.is_none()) => {
                "no project takes part in it"
            }
            () if choice.rerun_failed => "none failed last time; drop `--rerun-failed`",
            () if choice.is_selective() => {
                "none matches the command line's filters, which are regular expressions"
            }
            () => "its projects have `test.enabled = false`",
        };
        (shared.run.events)(Event::VariantFailed {
            variant,
            error: Error::failed(format!("no test ran in `{}`", planned.name)).help(help),
        });
    }
}

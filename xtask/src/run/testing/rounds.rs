//! Running tests more than once, without losing a failure on the way.

use super::suite::Suite;
use crate::{
    model::{TestCase, Verdict},
    run::TaskResult,
};
use std::collections::BTreeSet;

pub fn run_with_retries(
    suite: &mut Suite,
    is_chosen: Option<&dyn Fn(&str) -> bool>,
    retries: usize,
    cases: &mut Vec<TestCase>,
) -> TaskResult {
    suite.run(is_chosen, cases)?;
    for attempt in 2..retries + 2 {
        // A sanitizer's finding is a bug even if it shows only now and then.
        let is_retried =
            |case: &&TestCase| case.verdict == Verdict::Failed && !suite.has_finding(case);
        let failed: BTreeSet<String> =
            cases.iter().filter(is_retried).map(|case| case.name.clone()).collect();
        if failed.is_empty() {
            break;
        }
        let mut again = Vec::new();
        suite.run(Some(&|name| failed.contains(name)), &mut again)?;
        let has_passed = |name: &str| {
            let mut namesakes = again.iter().filter(|case| case.name == name).peekable();
            namesakes.peek().is_some() && namesakes.all(|case| case.verdict == Verdict::Passed)
        };
        for case in cases.iter_mut().filter(|case| {
            case.verdict == Verdict::Failed && failed.contains(&case.name) && has_passed(&case.name)
        }) {
            (case.verdict, case.message) = (Verdict::Flaky, format!("passed on attempt {attempt}"));
        }
        // A fixture runs again too, and may fail only now.
        again.retain(|case| !failed.contains(&case.name) || suite.has_finding(case));
        merge_round(cases, again);
    }
    // CTest's own arguments can stop it early, or shift the places by which tests are chosen.
    let is_in_doubt =
        is_chosen.is_some() || cases.iter().any(|case| case.verdict == Verdict::Flaky);
    if is_in_doubt && cases.iter().all(|case| case.verdict != Verdict::Failed) {
        let reported: BTreeSet<String> = cases.iter().map(|case| case.name.clone()).collect();
        let missing = suite.listing()?.iter().filter(|name| {
            !reported.contains(*name) && is_chosen.is_none_or(|is_chosen| is_chosen(name))
        });
        cases.extend(missing.map(|name| {
            TestCase::new(
                name,
                Verdict::Failed,
                "CTest never ran it; drop its `-I` or `--stop-on-failure`",
            )
        }));
    }
    Ok(())
}

/// A test keeps its worst result.
pub fn merge_round(cases: &mut Vec<TestCase>, round: Vec<TestCase>) {
    if cases.is_empty() {
        return *cases = round;
    }
    for case in
        round.into_iter().filter(|case| matches!(case.verdict, Verdict::Failed | Verdict::Flaky))
    {
        match cases.iter_mut().find(|known| known.name == case.name) {
            Some(known) => *known = case,
            None => cases.push(case),
        }
    }
}

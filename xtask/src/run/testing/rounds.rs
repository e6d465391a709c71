//! Running tests more than once, without losing a failure on the way.

use crate::{
    model::{TestCase, Verdict},
    run::context::TaskResult,
};
use std::collections::BTreeSet;

pub struct TestResult {
    pub case: TestCase,
    pub judged_by: JudgedBy,
    /// The variant has a checker, and that never saw a program of this test.
    pub is_unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JudgedBy {
    /// The verdict is CTest's, or follows from the program's exit code.
    TheTest,
    /// A sanitizer or a checker reported a finding. That is a bug even if it shows only now and
    /// then, so the test is never tried again.
    Finding,
}

impl TestResult {
    pub fn new(case: TestCase) -> Self {
        Self { case, judged_by: JudgedBy::TheTest, is_unchecked: false }
    }

    pub fn has_failed(&self) -> bool {
        self.case.verdict == Verdict::Failed
    }

    fn may_be_retried(&self) -> bool {
        self.has_failed() && self.judged_by == JudgedBy::TheTest
    }
}

/// Picks tests by name, from among those that the filters choose.
pub type Subset<'a> = Option<&'a dyn Fn(&str) -> bool>;

/// A project's tests. Tests of the rounds give scripted verdicts instead.
pub trait Tests {
    /// The results that were gathered before a failure stay in `results`.
    fn run(&self, subset: Subset, results: &mut Vec<TestResult>) -> TaskResult;
    /// Returns the names of the CTest tests that the filters choose, in CTest's order.
    fn listing(&self) -> TaskResult<&[String]>;
}

/// Runs the tests `repeat` times or until one fails, and each failed one up to `retries` more.
pub fn run_rounds(
    tests: &dyn Tests,
    subset: Subset,
    repeat: usize,
    retries: usize,
    results: &mut Vec<TestResult>,
) -> TaskResult {
    for _ in 0..repeat.max(1) {
        let mut round = Vec::new();
        let outcome = run_with_retries(tests, subset, retries, &mut round);
        keep_worst(results, round);
        outcome?;
        if results.iter().any(TestResult::has_failed) {
            break;
        }
    }
    Ok(())
}

fn run_with_retries(
    tests: &dyn Tests,
    subset: Subset,
    retries: usize,
    results: &mut Vec<TestResult>,
) -> TaskResult {
    tests.run(subset, results)?;
    for attempt in 2..retries + 2 {
        let failed = results.iter().filter(|result| result.may_be_retried());
        let retried: BTreeSet<String> = failed.map(|result| result.case.name.clone()).collect();
        if retried.is_empty() {
            break;
        }
        let mut again = Vec::new();
        tests.run(Some(&|name| retried.contains(name)), &mut again)?;
        for result in results.iter_mut().filter(|result| result.may_be_retried()) {
            if has_passed_in(&again, &result.case.name) {
                result.case.verdict = Verdict::Flaky;
                result.case.message = format!("passed on attempt {attempt}");
            }
        }
        // A fixture runs again too, and may fail only now.
        again.retain(|result| {
            !retried.contains(&result.case.name) || result.judged_by == JudgedBy::Finding
        });
        keep_worst(results, again);
    }

    // CTest's own arguments can stop it early, or shift the places by which tests are chosen.
    let is_in_doubt =
        subset.is_some() || results.iter().any(|result| result.case.verdict == Verdict::Flaky);
    if is_in_doubt && !results.iter().any(TestResult::has_failed) {
        fail_tests_that_never_ran(tests.listing()?, subset, results);
    }
    Ok(())
}

/// Several tests may share a name, and then all of them must have passed.
fn has_passed_in(results: &[TestResult], name: &str) -> bool {
    let mut namesakes = results.iter().filter(|result| result.case.name == name).peekable();
    namesakes.peek().is_some() && namesakes.all(|result| result.case.verdict == Verdict::Passed)
}

fn fail_tests_that_never_ran(listing: &[String], subset: Subset, results: &mut Vec<TestResult>) {
    let reported: BTreeSet<String> =
        results.iter().map(|result| result.case.name.clone()).collect();
    for name in listing {
        if !reported.contains(name) && subset.is_none_or(|is_chosen| is_chosen(name)) {
            let message = "CTest never ran it; drop its `-I` or `--stop-on-failure`";
            results.push(TestResult::new(TestCase::new(name, Verdict::Failed, message)));
        }
    }
}

fn keep_worst(results: &mut Vec<TestResult>, round: Vec<TestResult>) {
    if results.is_empty() {
        *results = round;
        return;
    }
    for result in round {
        if !matches!(result.case.verdict, Verdict::Failed | Verdict::Flaky) {
            continue;
        }
        match results.iter_mut().find(|known| known.case.name == result.case.name) {
            Some(known) if known.judged_by == JudgedBy::Finding => {}
            Some(known) => *known = result,
            None => results.push(result),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    /// Each test has a letter for each of its runs: `p` passes, `f` fails, `s` makes a sanitizer
    /// speak and `-` doesn't run.
    struct Scripted {
        names: Vec<String>,
        scripts: RefCell<Vec<std::str::Chars<'static>>>,
    }

    impl Tests for Scripted {
        fn run(&self, subset: Subset, results: &mut Vec<TestResult>) -> TaskResult {
            for (name, script) in self.names.iter().zip(self.scripts.borrow_mut().iter_mut()) {
                if subset.is_some_and(|is_chosen| !is_chosen(name)) {
                    continue;
                }
                let (verdict, judged_by) = match script.next().expect("a test ran too often") {
                    'p' => (Verdict::Passed, JudgedBy::TheTest),
                    'f' => (Verdict::Failed, JudgedBy::TheTest),
                    's' => (Verdict::Failed, JudgedBy::Finding),
                    _ => continue,
                };
                results.push(TestResult {
                    judged_by,
                    ..TestResult::new(TestCase::new(name, verdict, ""))
                });
            }
            Ok(())
        }

        fn listing(&self) -> TaskResult<&[String]> {
            Ok(&self.names)
        }
    }

    fn verdicts(scripts: &[&'static str], repeat: usize, retries: usize) -> Vec<Verdict> {
        let tests = Scripted {
            names: (0..scripts.len()).map(|index| index.to_string()).collect(),
            scripts: RefCell::new(scripts.iter().map(|script| script.chars()).collect()),
        };
        let mut results = Vec::new();
        run_rounds(&tests, None, repeat, retries, &mut results).unwrap();
        results.iter().map(|result| result.case.verdict).collect()
    }

    #[test]
    fn a_test_that_passes_on_a_retry_is_flaky() {
        assert_eq!(verdicts(&["p", "ffp"], 1, 2), [Verdict::Passed, Verdict::Flaky]);
    }

    #[test]
    fn a_finding_is_never_retried() {
        assert_eq!(verdicts(&["s"], 1, 2), [Verdict::Failed]);
    }

    #[test]
    fn a_finding_during_a_retry_ends_the_retries() {
        assert_eq!(verdicts(&["fs"], 1, 3), [Verdict::Failed]);
    }

    #[test]
    fn a_fixtures_finding_outlasts_a_plain_failure_of_its_next_run() {
        let failed = || TestResult::new(TestCase::new("fixture", Verdict::Failed, ""));
        let mut results = vec![TestResult { judged_by: JudgedBy::Finding, ..failed() }];
        keep_worst(&mut results, vec![failed()]);
        assert!(!results[0].may_be_retried());
    }

    #[test]
    fn repeating_stops_at_the_first_failure_and_keeps_it() {
        assert_eq!(verdicts(&["pp", "pf"], 5, 0), [Verdict::Passed, Verdict::Failed]);
    }

    #[test]
    fn a_test_that_ctest_never_reached_fails_when_a_retry_hides_why() {
        assert_eq!(verdicts(&["fp", "-"], 1, 1), [Verdict::Flaky, Verdict::Failed]);
    }
}

//! Skipping the tests whose programs the setting `targets` leaves out.

use super::{
    named_targets::NamedTargets,
    rounds::{JudgedBy, TestResult},
};
use crate::{
    driver::ctest::{self, ListedTest, TestFiles},
    model::{Event, TestCase, Verdict, count},
    run::{job::Job, project::Makers},
};
use std::collections::HashMap;

/// The reports name them all.
const MOST_NAMED: usize = 10;

pub fn skip(job: &Job, results: &mut [TestResult]) {
    if job.unit.package.settings.targets.is_empty() {
        return;
    }
    let Some(state) = &job.context.received.project_state else { return };
    let Some(makers) = Makers::read(job, &state.rules) else { return };
    // A program that should have been built, and is missing, still fails its tests.
    let is_left_out = |target: &&str| {
        let artifacts = state.rules.targets.get(*target);
        artifacts.is_some_and(|files| files.iter().any(|file| !file.exists()))
            && !makers.is_usual(target)
    };
    let named = NamedTargets::new(&state.rules);
    let files = TestFiles::read(&job.bindings.own.build, &job.log_folder);
    let mut by_name: HashMap<&str, Vec<&ListedTest>> = HashMap::new();
    for test in &files.tests {
        by_name.entry(&test.name).or_default().push(test);
    }
    let left_out_for = |test: &ListedTest| {
        let mut needed = ctest::with_fixtures(vec![test], &files.tests);
        needed
            .retain(|other| other.name == test.name || other.property("FIXTURES_SETUP").is_some());
        let mut targets = needed.into_iter().flat_map(|test| named.in_test(test));
        targets.find(|target| is_left_out(&target.as_str())).cloned()
    };

    let mut skipped = Vec::new();
    for result in results.iter_mut().filter(|result| result.judged_by == JudgedBy::TheTest) {
        let name = &result.case.name;
        let mut target = TestFiles::stands_in_for(name).filter(is_left_out).map(String::from);
        // Of tests that share a name, there is no telling which one a result is for.
        if let Some([test]) = by_name.get(name.as_str()).map(Vec::as_slice) {
            target = target.or_else(|| left_out_for(test));
        }
        if let Some(target) = target {
            let message = format!("`targets` leaves out {target}");
            result.case = TestCase::new(name, Verdict::Skipped, &message);
            skipped.push(result.case.name.clone());
        }
    }
    if !skipped.is_empty() {
        let count = count(skipped.len(), "test");
        let more = if skipped.len() > MOST_NAMED { ", ..." } else { "" };
        skipped.truncate(MOST_NAMED);
        let names = skipped.join(", ");
        let text =
            format!("{count} of {}, which `targets` doesn't build: {names}{more}", job.label());
        job.run.tell(Event::status("Skipping", text));
    }
}

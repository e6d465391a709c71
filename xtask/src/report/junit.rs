//! One JUnit file for all variants. A failed build is in it too, so that it never looks greener
//! than the run was.

use super::{
    ledger::{Ledger, UnitRecord},
    text::sanitize_for_xml,
};
use crate::model::{Error, Phase, TestCase, Verdict};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename = "testsuites")]
struct Suites {
    #[serde(rename = "@tests")]
    tests: usize,
    #[serde(rename = "@failures")]
    failures: usize,
    #[serde(rename = "@errors")]
    errors: usize,
    #[serde(rename = "@time")]
    time: String,
    testsuite: Vec<Suite>,
}

#[derive(Serialize)]
struct Suite {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@tests")]
    tests: usize,
    #[serde(rename = "@failures")]
    failures: usize,
    #[serde(rename = "@errors")]
    errors: usize,
    #[serde(rename = "@skipped")]
    skipped: usize,
    testcase: Vec<Case>,
}

#[derive(Default, Serialize)]
struct Case {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@classname")]
    classname: String,
    #[serde(rename = "@time")]
    time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Detail>,
    #[serde(rename = "flakyFailure", skip_serializing_if = "Option::is_none")]
    flaky: Option<Detail>,
    #[serde(rename = "system-out", skip_serializing_if = "Option::is_none")]
    remark: Option<&'static str>,
}

#[derive(Serialize)]
struct Detail {
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "$text")]
    text: String,
}

pub fn junit(ledger: &Ledger) -> String {
    let suites = suites(ledger);
    let document = Suites {
        tests: suites.iter().map(|suite| suite.tests).sum(),
        failures: suites.iter().map(|suite| suite.failures).sum(),
        errors: suites.iter().map(|suite| suite.errors).sum(),
        time: format!("{:.3}", ledger.seconds),
        testsuite: suites,
    };
    let xml = quick_xml::se::to_string(&document).unwrap_or_default();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{xml}\n")
}

fn suites(ledger: &Ledger) -> Vec<Suite> {
    let mut suites = Vec::new();
    if let Some(error) = &ledger.ending {
        suites.push(Suite::of_error("xtask", error));
    }
    for (index, variant) in ledger.outline.variants.iter().enumerate() {
        if let Some(error) = &ledger.variant_errors[index] {
            suites.push(Suite::of_error(&variant.name, error));
        }
        for unit in ledger.units_of(index) {
            let cases = cases(unit.record);
            if !cases.is_empty() {
                suites.push(Suite::new(&format!("{}/{}", variant.name, unit.outline.name), cases));
            }
        }
    }
    suites
}

/// Lists a unit's tests, and one more case for any trouble that they don't show.
fn cases(record: &UnitRecord) -> Vec<Case> {
    let mut cases: Vec<Case> = record.cases.iter().map(Case::of_test).collect();
    if let Some(failure) = &record.failure {
        if record.failed_tests().next().is_none() {
            let failed_run = record.phases.iter().find(|run| run.has_failed);
            let phase = failed_run.map_or(Phase::Build, |run| run.phase);
            let error = Detail::new(&failure.error.message, &failure.excerpt);
            cases.push(Case { error: Some(error), ..Case::placeholder(&phase.to_string()) });
        }
    } else if let Some(reason) = &record.abandoned {
        cases.push(Case { skipped: Some(Detail::new(reason, "")), ..Case::placeholder("not run") });
    }
    cases
}

impl Suite {
    fn new(name: &str, mut cases: Vec<Case>) -> Self {
        let name = sanitize_for_xml(name);
        for case in &mut cases {
            case.classname.clone_from(&name);
        }
        Self {
            name,
            tests: cases.len(),
            failures: cases.iter().filter(|case| case.failure.is_some()).count(),
            errors: cases.iter().filter(|case| case.error.is_some()).count(),
            skipped: cases.iter().filter(|case| case.skipped.is_some()).count(),
            testcase: cases,
        }
    }

    /// Makes a suite for an error that belongs to no package.
    fn of_error(name: &str, error: &Error) -> Self {
        let error = Detail::new(&error.message, "");
        Self::new(name, vec![Case { error: Some(error), ..Case::placeholder("run") }])
    }
}

impl Case {
    fn of_test(test: &TestCase) -> Self {
        let mut case = Self {
            name: sanitize_for_xml(&test.name),
            time: format!("{:.3}", test.seconds),
            ..Self::default()
        };
        let detail = Some(Detail::new(&test.message, &test.output));
        match test.verdict {
            Verdict::Passed if test.reused => {
                case.remark = Some("Reused: it passed earlier, with the same inputs.");
            }
            Verdict::Passed => {}
            Verdict::Flaky => case.flaky = detail,
            Verdict::Failed => case.failure = detail,
            Verdict::Skipped => case.skipped = detail,
        }
        case
    }

    /// Makes a case that stands for work other than a test.
    fn placeholder(name: &str) -> Self {
        Self { name: format!("({name})"), time: "0".into(), ..Self::default() }
    }
}

impl Detail {
    fn new(message: &str, text: &str) -> Self {
        Self { message: sanitize_for_xml(message), text: sanitize_for_xml(text) }
    }
}

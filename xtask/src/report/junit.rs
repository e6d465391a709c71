//! One JUnit file for all variants. A failed build is in it too, so that it never looks greener
//! than the run was.

use super::Ledger;
use crate::model::{TestCase, Verdict};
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
}

#[derive(Serialize)]
struct Detail {
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "$text")]
    text: String,
}

/// XML has no way to write most control characters, not even escaped.
pub fn legal(text: &str) -> String {
    let is_illegal = |c: char| {
        (c.is_control() && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    console::strip_ansi_codes(text).replace(is_illegal, "\u{fffd}")
}

fn detail(message: &str, text: &str) -> Option<Detail> {
    Some(Detail { message: legal(message), text: legal(text) })
}

fn test_case(test: &TestCase) -> Case {
    let detail_if =
        |verdict| detail(&test.message, &test.output).filter(|_| test.verdict == verdict);
    Case {
        name: legal(&test.name),
        time: format!("{:.3}", test.seconds),
        failure: detail_if(Verdict::Failed),
        skipped: detail_if(Verdict::Skipped),
        flaky: detail_if(Verdict::Flaky),
        ..Case::default()
    }
}

/// A case that stands for work other than a test.
fn stand_in(name: &str) -> Case {
    Case { name: format!("({name})"), time: "0".into(), ..Case::default() }
}

fn suite(name: &str, mut cases: Vec<Case>) -> Suite {
    cases.iter_mut().for_each(|case| case.classname = legal(name));
    let count = |has: fn(&Case) -> bool| cases.iter().filter(|case| has(case)).count();
    let (failures, errors, skipped) = (
        count(|case| case.failure.is_some()),
        count(|case| case.error.is_some()),
        count(|case| case.skipped.is_some()),
    );
    Suite { name: legal(name), tests: cases.len(), failures, errors, skipped, testcase: cases }
}

pub fn junit(ledger: &Ledger) -> String {
    let whole = |name: &str, error: &crate::model::Error| {
        suite(name, vec![Case { error: detail(&error.message, ""), ..stand_in("run") }])
    };
    let mut suites: Vec<Suite> = ledger.ending.iter().map(|error| whole("xtask", error)).collect();
    for (index, variant) in ledger.outline.variants.iter().enumerate() {
        suites.extend(ledger.variant_errors[index].iter().map(|error| whole(&variant.name, error)));
        for (_, unit, record) in ledger.units_of(index) {
            let mut cases: Vec<Case> = record.cases.iter().map(test_case).collect();
            match (&record.failure, &record.abandoned) {
                (Some(failure), _) if cases.iter().all(|case| case.failure.is_none()) => {
                    let phase = record
                        .phases
                        .iter()
                        .find(|run| run.has_failed)
                        .map_or("build".into(), |run| run.phase.to_string());
                    cases.push(Case {
                        error: detail(&failure.error.message, &failure.excerpt),
                        ..stand_in(&phase)
                    });
                }
                (None, Some(reason)) => {
                    cases.push(Case { skipped: detail(reason, ""), ..stand_in("not run") })
                }
                _ => {}
            }
            suites.extend(
                (!cases.is_empty())
                    .then(|| suite(&format!("{}/{}", variant.name, unit.name), cases)),
            );
        }
    }
    let sum = |of: fn(&Suite) -> usize| suites.iter().map(of).sum();
    let (tests, failures, errors) =
        (sum(|suite| suite.tests), sum(|suite| suite.failures), sum(|suite| suite.errors));
    let document = Suites {
        tests,
        failures,
        errors,
        time: format!("{:.3}", ledger.seconds),
        testsuite: suites,
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
        quick_xml::se::to_string(&document).unwrap_or_default()
    )
}

//! The report of `--report`. Its types are its own, since its fields may only ever be added to.

use super::ledger::{Counts, Ledger, PhaseRecord, UnitEntry};
use crate::model::{Coverage, Method, Outcome, Phase, Role, TestCase};
use camino::Utf8Path;
use serde::Serialize;

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    ok: bool,
    seconds: f64,
    error: Option<&'a str>,
    variants: Vec<Variant<'a>>,
    coverage: Option<Covered>,
}

#[derive(Serialize)]
struct Covered {
    lines: usize,
    covered: usize,
    percent: f64,
}

impl Covered {
    fn of(coverage: &Coverage) -> Self {
        let totals = coverage.totals();
        Self { lines: totals.lines, covered: totals.covered, percent: totals.percent() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Variant<'a> {
    name: &'a str,
    ok: bool,
    allow_failure: bool,
    error: Option<&'a str>,
    tests: Counts,
    packages: Vec<Package<'a>>,
    coverage: Option<Covered>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Package<'a> {
    name: &'a str,
    role: Role,
    outcome: Outcome,
    key: Option<&'a str>,
    prefix: Option<&'a Utf8Path>,
    reason: Option<&'a str>,
    inputs: Option<Method>,
    restored_from: Option<&'a str>,
    seconds_saved: f64,
    phases: Vec<PhaseRun<'a>>,
    tests: &'a [TestCase],
    coverage: Option<Covered>,
}

#[derive(Serialize)]
struct PhaseRun<'a> {
    name: Phase,
    ok: bool,
    start: f64,
    seconds: f64,
    log: &'a Utf8Path,
}

pub fn json(ledger: &Ledger) -> String {
    let report = Report {
        format: 1,
        ok: ledger.is_ok(),
        seconds: ledger.seconds,
        error: ledger.ending.as_ref().map(|error| error.message.as_str()),
        variants: (0..ledger.outline.variants.len()).map(|index| variant(ledger, index)).collect(),
        coverage: ledger.merged_coverage().as_ref().map(Covered::of),
    };
    serde_json::to_string_pretty(&report).unwrap_or_default() + "\n"
}

fn variant(ledger: &Ledger, index: usize) -> Variant<'_> {
    let outline = &ledger.outline.variants[index];
    let mut packages: Vec<Package> = ledger.units_of(index).map(package).collect();
    for (name, reason) in &outline.skipped {
        packages.push(skipped_project(name, reason));
    }
    Variant {
        name: &outline.name,
        ok: ledger.has_passed(index),
        allow_failure: outline.allow_failure,
        error: ledger.errors(index).next().map(|error| error.message.as_str()),
        tests: ledger.test_counts(index),
        packages,
        coverage: ledger.coverage_of(index).as_ref().map(Covered::of),
    }
}

fn package(unit: UnitEntry<'_>) -> Package<'_> {
    let UnitEntry { outline, record, .. } = unit;
    Package {
        name: &outline.name,
        role: outline.role,
        outcome: record.outcome(),
        key: outline.key.as_deref(),
        prefix: record.prefix.as_deref(),
        reason: record.reason(),
        inputs: record.method,
        restored_from: record.restored.as_ref().map(|restored| restored.branch.as_str()),
        seconds_saved: record.seconds_saved(),
        phases: record.phases.iter().map(phase_run).collect(),
        tests: &record.cases,
        coverage: record.coverage.as_ref().map(Covered::of),
    }
}

/// A project that a condition left out has no unit, but the report still lists it.
fn skipped_project<'a>(name: &'a str, reason: &'a str) -> Package<'a> {
    Package {
        name,
        role: Role::Project,
        outcome: Outcome::Skipped,
        key: None,
        prefix: None,
        reason: Some(reason),
        inputs: None,
        restored_from: None,
        seconds_saved: 0.0,
        phases: Vec::new(),
        tests: &[],
        coverage: None,
    }
}

fn phase_run(record: &PhaseRecord) -> PhaseRun<'_> {
    PhaseRun {
        name: record.phase,
        ok: !record.has_failed,
        start: record.start,
        seconds: record.seconds,
        log: &record.log,
    }
}

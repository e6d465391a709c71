//! The closing table: packages against phases for one variant, and variants against phases for
//! several.

use super::{
    ledger::{Counts, Ledger, UnitRecord, VariantResult},
    text::{duration, status_line, table},
};
use crate::model::{Outcome, Phase, Word, count};
use console::Color;

pub fn render(ledger: &Ledger) -> String {
    let last_line = if ledger.is_ok() {
        status_line("Finished", Color::Green, &totals(ledger))
    } else {
        status_line("Failed", Color::Red, &totals(ledger))
    };
    let did_nothing = ledger.units.iter().all(|record| record.outcome() == Outcome::Skipped);
    if did_nothing && ledger.is_ok() {
        return last_line;
    }
    let phase_columns = 1..1 + Phase::ALL.len();
    format!("\n{}\n\n{last_line}", table(&rows(ledger), phase_columns))
}

/// Gives the table's cells, with the header as the first row.
pub fn rows(ledger: &Ledger) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    if ledger.outline.variants.len() == 1 {
        rows.push(header("package"));
        for unit in ledger.units_of(0) {
            let outcome = unit.record.outcome().to_string();
            rows.push(row(&unit.outline.name, &[unit.record], &outcome));
        }
    } else {
        rows.push(header("variant"));
        for (index, variant) in ledger.outline.variants.iter().enumerate() {
            let records: Vec<_> = ledger.units_of(index).map(|unit| unit.record).collect();
            rows.push(row(&variant.name, &records, verdict(ledger, index)));
        }
    }
    rows
}

/// Gives the word for a variant's result.
pub fn verdict(ledger: &Ledger, variant: usize) -> &'static str {
    let outline = &ledger.outline.variants[variant];
    match ledger.result(variant) {
        VariantResult::Passed if outline.units.is_empty() => "skipped",
        VariantResult::Passed => "ok",
        VariantResult::NotRun => "not run",
        VariantResult::Failed if outline.allow_failure => "failed (allowed)",
        VariantResult::Failed => "FAILED",
    }
}

fn header(subject: &str) -> Vec<String> {
    let mut cells = vec![subject.to_owned()];
    cells.extend(Phase::ALL.iter().map(Phase::to_string));
    cells.push("result".into());
    cells
}

fn row(name: &str, records: &[&UnitRecord], result: &str) -> Vec<String> {
    let mut cells = vec![name.to_owned()];
    cells.extend(Phase::ALL.iter().map(|phase| phase_cell(records, *phase)));
    let tests = Counts::of(records.iter().flat_map(|record| &record.cases));
    if tests.total() == 0 {
        cells.push(result.into());
    } else {
        cells.push(format!("{result}: {tests}"));
    }
    cells
}

fn phase_cell(records: &[&UnitRecord], phase: Phase) -> String {
    let all_runs = records.iter().flat_map(|record| &record.phases);
    let runs: Vec<_> = all_runs.filter(|run| run.phase == phase).collect();
    if runs.is_empty() {
        "-".into()
    } else if runs.iter().any(|run| run.has_failed) {
        "FAILED".into()
    } else {
        duration(runs.iter().map(|run| run.seconds).sum())
    }
}

/// Sums the run up, as in `asan in 4.2s; 1 of 2 dependencies from the cache; tests: 3 passed`.
pub fn totals(ledger: &Ledger) -> String {
    let mut parts = vec![format!("{} in {}", subject(ledger), duration(ledger.seconds))];
    if let Some(hits) = cache_hits(ledger) {
        parts.push(hits);
    }
    let tests = Counts::of(ledger.units.iter().flat_map(|record| &record.cases));
    if tests.total() > 0 {
        parts.push(format!("tests: {tests}"));
    }
    let builds = ledger.units.iter().filter(|record| record.restored.is_some()).count();
    if builds > 0 {
        parts.push(format!("{} restored", count(builds, "build")));
    }
    if builds + tests.reused > 0 {
        let saved = ledger.units.iter().map(UnitRecord::seconds_saved).sum();
        parts.push(format!("reuse saved about {}", duration(saved)));
    }
    parts.join("; ")
}

/// Names the only variant, or counts several.
fn subject(ledger: &Ledger) -> String {
    let variants = &ledger.outline.variants;
    if let [only] = &variants[..] {
        return only.name.clone();
    }
    let all = count(variants.len(), "variant");
    let failed = (0..variants.len()).filter(|variant| !ledger.has_passed(*variant)).count();
    if failed == 0 { all } else { format!("{all} ({failed} didn't pass)") }
}

fn cache_hits(ledger: &Ledger) -> Option<String> {
    let mut hits = 0;
    let mut misses = 0;
    // A dependency that is built in place has a source folder of its own, and no use for the cache.
    for unit in ledger.all_units().filter(|unit| unit.outline.source.is_none()) {
        match unit.record.outcome() {
            Outcome::Cached | Outcome::Restored => hits += 1,
            Outcome::Built | Outcome::Failed => misses += 1,
            Outcome::Skipped => {}
        }
    }
    if hits + misses == 0 {
        return None;
    }
    Some(format!("{hits} of {} from the cache", count(hits + misses, "dependency")))
}

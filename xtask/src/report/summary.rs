//! The closing table: packages against phases for one variant, and variants against phases for
//! several.

use super::{
    Ledger,
    ledger::{Counts, UnitRecord},
    terminal::status_line,
};
use crate::model::{Outcome, Phase, Role, Word, count};
use console::Color;

pub fn render(ledger: &Ledger) -> String {
    let has_built =
        ledger.units.iter().any(|record| record.outcome() != Outcome::Skipped) || !ledger.is_ok();
    let table = if has_built {
        format!("\n{}\n\n", super::table(&rows(ledger), 1..6))
    } else {
        String::new()
    };
    let (verb, color) =
        if ledger.is_ok() { ("Finished", Color::Green) } else { ("Failed", Color::Red) };
    format!("{table}{}", status_line(verb, color, &totals(ledger)))
}

/// The first is the header.
pub fn rows(ledger: &Ledger) -> Vec<Vec<String>> {
    let variants = &ledger.outline.variants;
    let rows: Vec<Vec<String>> = if variants.len() == 1 {
        let row =
            |name: &str, record: &UnitRecord| cells(name, &[record], &record.outcome().to_string());
        ledger.units_of(0).map(|(_, unit, record)| row(&unit.name, record)).collect()
    } else {
        let records =
            |variant| ledger.units_of(variant).map(|(_, _, record)| record).collect::<Vec<_>>();
        (0..variants.len())
            .map(|index| cells(&variants[index].name, &records(index), verdict(ledger, index)))
            .collect()
    };
    let title = if variants.len() == 1 { "package" } else { "variant" };
    let header = std::iter::once(title)
        .chain(Phase::WORDS.iter().copied())
        .chain(["result"])
        .map(String::from)
        .collect();
    [vec![header], rows].concat()
}

pub fn verdict(ledger: &Ledger, variant: usize) -> &'static str {
    let outline = &ledger.outline.variants[variant];
    match (ledger.has_passed(variant), ledger.errors(variant).next()) {
        (true, _) if outline.units.is_empty() => "skipped",
        (true, _) => "ok",
        (false, None) => "not run",
        (false, Some(_)) if outline.allow_failure => "failed (allowed)",
        (false, Some(_)) => "FAILED",
    }
}

fn cells(name: &str, records: &[&UnitRecord], result: &str) -> Vec<String> {
    let cell = |phase: &Phase| {
        let runs: Vec<_> = records
            .iter()
            .flat_map(|record| &record.phases)
            .filter(|run| run.phase == *phase)
            .collect();
        match () {
            () if runs.is_empty() => "-".into(),
            () if runs.iter().any(|run| run.has_failed) => "FAILED".into(),
            () => duration(runs.iter().map(|run| run.seconds).sum()),
        }
    };
    let cases: Vec<_> = records.iter().flat_map(|record| &record.cases).collect();
    let result =
        if cases.is_empty() { result.into() } else { format!("{result}: {}", Counts::of(cases)) };
    std::iter::once(name.into()).chain(Phase::ALL.iter().map(cell)).chain([result]).collect()
}

pub fn totals(ledger: &Ledger) -> String {
    let variants = &ledger.outline.variants;
    let failed = (0..variants.len()).filter(|variant| !ledger.has_passed(*variant)).count();
    let subject = match (&variants[..], failed) {
        ([only], _) => only.name.clone(),
        (_, 0) => count(variants.len(), "variant"),
        _ => format!("{} ({failed} didn't pass)", count(variants.len(), "variant")),
    };
    let dependencies = ledger
        .units
        .iter()
        .zip(&ledger.outline.units)
        .filter(|(_, unit)| unit.role == Role::Dependency);
    let outcomes: Vec<Outcome> = dependencies
        .map(|(record, _)| record.outcome())
        .filter(|outcome| *outcome != Outcome::Skipped)
        .collect();
    let hits = outcomes
        .iter()
        .filter(|outcome| matches!(outcome, Outcome::Cached | Outcome::Restored))
        .count();
    let mut parts = vec![format!("{subject} in {}", duration(ledger.seconds))];
    parts.extend(
        (!outcomes.is_empty())
            .then(|| format!("{hits} of {} from the cache", count(outcomes.len(), "dependency"))),
    );
    let cases: Vec<_> = ledger.units.iter().flat_map(|record| &record.cases).collect();
    parts.extend((!cases.is_empty()).then(|| format!("tests: {}", Counts::of(cases))));
    parts.join("; ")
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.1}s"),
        whole => format!("{}m{:02}s", whole / 60, whole % 60),
    }
}

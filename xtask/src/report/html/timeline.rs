//! Each package's phases against time, with the chain that decided how long the run took.

use super::escape;
use crate::{
    model::{Phase, UnitId, Word},
    report::{Ledger, ledger::PhaseRecord, summary::duration},
};

fn end(ledger: &Ledger, unit: UnitId) -> Option<f64> {
    ledger.units[unit].phases.iter().map(|run| run.start + run.seconds).reduce(f64::max)
}

/// From the package that ended last, back through whichever of its needs ended last.
fn critical_path(ledger: &Ledger) -> Vec<UnitId> {
    let last = |units: &mut dyn Iterator<Item = UnitId>| {
        units
            .filter_map(|unit| Some((end(ledger, unit)?, unit)))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, unit)| unit)
    };
    let before = |unit: &UnitId| last(&mut ledger.outline.units[*unit].needs.iter().copied());
    std::iter::successors(last(&mut (0..ledger.units.len())), before)
        .take(ledger.units.len())
        .collect()
}

pub fn render(ledger: &Ledger) -> String {
    let (critical, total) = (critical_path(ledger), ledger.seconds.max(0.001));
    let mut units: Vec<(f64, UnitId)> = ledger
        .units
        .iter()
        .zip(0..)
        .filter_map(|(record, id)| Some((record.phases.first()?.start, id)))
        .collect();
    units.sort_by(|a, b| a.0.total_cmp(&b.0));
    let row = |(_, id): &(f64, UnitId)| {
        let (label, mark) = (
            escape(&ledger.outline.units[*id].label),
            if critical.contains(id) { " critical" } else { "" },
        );
        let bar = |run: &PhaseRecord| {
            let class = if run.has_failed { "broken".into() } else { run.phase.to_string() };
            let (left, width) = (100.0 * run.start / total, 100.0 * run.seconds / total);
            let title = format!("{label}: {} {}", run.phase, duration(run.seconds));
            format!(
                "<span class=\"bar {class}{mark}\" style=\"left:{left:.2}%;width:{width:.2}%\" title=\"{title}\"></span>"
            )
        };
        let bars: String = ledger.units[*id].phases.iter().map(bar).collect();
        format!("<div class=\"name{mark}\">{label}</div><div class=\"track\">{bars}</div>\n")
    };
    if units.is_empty() {
        return String::new();
    }
    let axis: String = (0..=4)
        .map(|quarter| format!("<span>{}</span>", duration(total * f64::from(quarter) / 4.0)))
        .collect();
    let keys = Phase::WORDS
        .iter()
        .map(|phase| (*phase, *phase))
        .chain([("broken", "failed"), ("critical", "critical path")]);
    let legend: String =
        keys.map(|(class, word)| format!("<span class=\"swatch {class}\"></span>{word}")).collect();
    let rows: String = units.iter().map(row).collect();
    format!(
        "<div class=\"timeline\">\n{rows}<div></div><div class=\"axis\">{axis}</div></div>\n<p><small>{legend}</small></p>"
    )
}

//! Each package's phases against time, with the chain that decided how long the run took.

use super::markup::escape;
use crate::{
    model::{Phase, UnitId, Word},
    report::{
        ledger::{Ledger, UnitEntry},
        text::duration,
    },
};

pub fn render(ledger: &Ledger) -> String {
    let mut units: Vec<UnitEntry> =
        ledger.all_units().filter(|unit| !unit.record.phases.is_empty()).collect();
    if units.is_empty() {
        return String::new();
    }
    units.sort_by(|a, b| a.record.phases[0].start.total_cmp(&b.record.phases[0].start));

    let critical_path = critical_path(ledger);
    // Widths are divided by this, so it must not be zero.
    let total = ledger.seconds.max(0.001);
    let rows: String = units.into_iter().map(|unit| row(unit, &critical_path, total)).collect();
    let axis = axis(total);
    let legend = legend();
    format!(
        "<div class=\"timeline\">\n\
         {rows}<div></div><div class=\"axis\">{axis}</div></div>\n\
         <p><small>{legend}</small></p>"
    )
}

fn row(unit: UnitEntry, critical_path: &[UnitId], total: f64) -> String {
    let label = escape(&unit.outline.label);
    let critical = if critical_path.contains(&unit.id) { " critical" } else { "" };
    let mut bars = String::new();
    for run in &unit.record.phases {
        let class = if run.has_failed { "broken".into() } else { run.phase.to_string() };
        let left = 100.0 * run.start / total;
        let width = 100.0 * run.seconds / total;
        let title = format!("{label}: {} {}", run.phase, duration(run.seconds));
        bars.push_str(&format!(
            "<span class=\"bar {class}{critical}\" style=\"left:{left:.2}%;width:{width:.2}%\" \
             title=\"{title}\"></span>"
        ));
    }
    format!("<div class=\"name{critical}\">{label}</div><div class=\"track\">{bars}</div>\n")
}

fn axis(total: f64) -> String {
    let tick = |quarter| format!("<span>{}</span>", duration(total * f64::from(quarter) / 4.0));
    (0..=4).map(tick).collect()
}

fn legend() -> String {
    let swatch = |class: &str, text: &str| format!("<span class=\"swatch {class}\"></span>{text}");
    let phases: String = Phase::WORDS.iter().map(|phase| swatch(phase, phase)).collect();
    phases + &swatch("broken", "failed") + &swatch("critical", "critical path")
}

/// Walks from the package that ended last, back through whichever of its needs ended last.
fn critical_path(ledger: &Ledger) -> Vec<UnitId> {
    let mut path = Vec::new();
    let mut next = last_to_end(ledger, 0..ledger.units.len());
    while let Some(unit) = next
        && !path.contains(&unit)
    {
        path.push(unit);
        next = last_to_end(ledger, ledger.outline.units[unit].needs.iter().copied());
    }
    path
}

fn last_to_end(ledger: &Ledger, units: impl Iterator<Item = UnitId>) -> Option<UnitId> {
    let ends = units.filter_map(|unit| Some((unit, end_time(ledger, unit)?)));
    let (unit, _) = ends.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(unit)
}

fn end_time(ledger: &Ledger, unit: UnitId) -> Option<f64> {
    ledger.units[unit].phases.iter().map(|run| run.start + run.seconds).reduce(f64::max)
}

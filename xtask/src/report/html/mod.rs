//! The report of `--html`: one page that needs no other file and no script.

mod markup;
mod timeline;

use super::{
    coverage,
    ledger::{Ledger, UnitEntry, VariantResult},
    summary,
    text::{duration, test_title},
};
use crate::model::{Error, Outcome, Role, Verdict};
pub use markup::escape;
use markup::{details, row, table};

const STYLE: &str = include_str!("page.css");

pub fn html(ledger: &Ledger) -> String {
    let sections = [
        ("Variants", variants_table(ledger)),
        ("Failures", failures(ledger)),
        ("Coverage", coverage_table(ledger)),
        ("Timeline", timeline::render(ledger)),
        ("Cache", cache_table(ledger)),
    ];
    let mut body = String::new();
    for (title, section) in sections {
        if !section.is_empty() {
            body.push_str(&format!("<h2>{title}</h2>\n{section}\n"));
        }
    }
    let verdict = if ledger.is_ok() { "Passed" } else { "Failed" };
    let class = if ledger.is_ok() { "good" } else { "bad" };
    let totals = summary::totals(ledger);
    let heading = format!(
        "<h1 class=\"{class}\">{verdict}</h1>\n<p class=\"faint\">{}</p>\n",
        escape(&totals)
    );
    document(&format!("{verdict}: {totals}"), &(heading + &body))
}

/// The title is plain text, and the body is HTML.
pub fn document(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n\
         <html lang=\"en\">\n\
         <meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{}</title>\n\
         <style>\n{STYLE}</style>\n\
         {body}</html>\n",
        escape(title)
    )
}

fn coverage_table(ledger: &Ledger) -> String {
    let mut rows = String::new();
    for measurement in coverage::measurements(ledger) {
        rows += &row(&measurement.title, &format!("<td>{}</td>", measurement.coverage.totals()));
    }
    table("coverage", &["variant", "covered"], &rows)
}

/// The table has a row for each variant and a column for each package.
fn variants_table(ledger: &Ledger) -> String {
    let packages = package_names(ledger);
    let mut header = vec!["variant"];
    header.extend(&packages);
    header.extend(["tests", "result"]);
    let mut rows = String::new();
    for (index, variant) in ledger.outline.variants.iter().enumerate() {
        rows.push_str(&row(&variant.name, &variant_cells(ledger, index, &packages)));
    }
    table("variants", &header, &rows)
}

/// Names each package once, with dependencies before projects.
fn package_names(ledger: &Ledger) -> Vec<&str> {
    let mut names = Vec::new();
    for role in [Role::Dependency, Role::Project] {
        for unit in &ledger.outline.units {
            if unit.role == role && !names.contains(&unit.name.as_str()) {
                names.push(unit.name.as_str());
            }
        }
    }
    names
}

fn variant_cells(ledger: &Ledger, variant: usize, packages: &[&str]) -> String {
    let mut cells = String::new();
    for name in packages {
        match ledger.units_of(variant).find(|unit| unit.outline.name == *name) {
            Some(unit) => cells.push_str(&outcome_cell(unit)),
            None => cells.push_str("<td></td>"),
        }
    }
    let class = match ledger.result(variant) {
        VariantResult::Passed => "good",
        VariantResult::Failed => "bad",
        VariantResult::NotRun => "faint",
    };
    let tests = ledger.test_counts(variant);
    let verdict = summary::verdict(ledger, variant);
    format!("{cells}<td>{tests}</td><td class=\"{class}\">{verdict}</td>")
}

fn outcome_cell(unit: UnitEntry) -> String {
    let UnitEntry { id, record, .. } = unit;
    let time = if record.phases.is_empty() {
        String::new()
    } else {
        format!(" {}", duration(record.phases.iter().map(|run| run.seconds).sum()))
    };
    let reason = escape(record.reason().unwrap_or_default());
    let outcome = record.outcome();
    match outcome {
        Outcome::Failed => {
            format!("<td class=\"bad\"><a href=\"#unit-{id}\">failed</a>{time}</td>")
        }
        Outcome::Cached | Outcome::Restored => format!("<td class=\"hit\">{outcome}</td>"),
        Outcome::Built => format!("<td class=\"good\" title=\"{reason}\">built{time}</td>"),
        Outcome::Skipped => format!("<td class=\"faint\" title=\"{reason}\">skipped</td>"),
    }
}

fn failures(ledger: &Ledger) -> String {
    let mut html = String::new();
    for error in ledger.errors_outside_units() {
        html.push_str(&details("open", &error.message, "", help_note(error).as_slice()));
    }
    for unit in ledger.all_units() {
        let blocks = unit_failures(unit);
        if !blocks.is_empty() {
            html.push_str(&format!("<div id=\"unit-{}\">{blocks}</div>", unit.id));
        }
    }
    html
}

fn unit_failures(unit: UnitEntry) -> String {
    let mut html = String::new();
    for case in &unit.record.cases {
        let attributes = match case.verdict {
            Verdict::Failed => "open",
            Verdict::Flaky => "class=\"flaky\"",
            Verdict::Passed | Verdict::Skipped => continue,
        };
        let title = test_title(&unit.outline.label, case);
        html.push_str(&details(attributes, &title, &case.output, &[]));
    }
    if let Some(failure) = &unit.record.failure {
        let mut notes = Vec::from_iter(help_note(&failure.error));
        if let Some(log) = &failure.log {
            notes.push(format!("log: {log}"));
        }
        if let Some(command) = &failure.repeat {
            notes.push(format!("repeat: {command}"));
        }
        // Where tests already say what failed, this block starts folded.
        let attributes = if html.is_empty() { "open" } else { "" };
        html.push_str(&details(attributes, &failure.error.message, &failure.excerpt, &notes));
    }
    html
}

fn help_note(error: &Error) -> Option<String> {
    error.help.as_ref().map(|help| format!("help: {help}"))
}

/// The table lists every dependency, and each project whose earlier work was thrown away.
fn cache_table(ledger: &Ledger) -> String {
    let mut rows = String::new();
    for unit in ledger.all_units() {
        // A new plan from another machine can leave a unit in no variant.
        let is_used =
            ledger.outline.variants.iter().any(|variant| variant.units.contains(&unit.id));
        if is_used && (unit.outline.role == Role::Dependency || unit.record.stale.is_some()) {
            rows.push_str(&cache_row(unit));
        }
    }
    table("cache", &["package", "outcome", "key", "why it was built"], &rows)
}

fn cache_row(unit: UnitEntry) -> String {
    let outcome = outcome_cell(unit);
    let key = escape(unit.outline.key.as_deref().unwrap_or_default());
    let reason = match &unit.record.stale {
        Some(reason) => escape(reason),
        None if unit.record.outcome() == Outcome::Built => "it was never built before".into(),
        None => String::new(),
    };
    row(&unit.outline.label, &format!("{outcome}<td><code>{key}</code></td><td>{reason}</td>"))
}

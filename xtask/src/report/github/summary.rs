//! The Markdown that GitHub shows on a run's page.

use super::commands::is_github_actions;
use crate::report::{
    coverage::{self, Measurement},
    ledger::{Ledger, UnitEntry},
    summary,
    text::{abridge, test_title},
};
use std::{fs::OpenOptions, io::Write};

/// GitHub drops a summary of more than 1 MiB.
const SIZE_LIMIT: usize = 900_000;

/// Appends to the job's summary. A summary that can't be written is no reason to fail.
pub fn add_to_job_summary(ledger: &Ledger) {
    if is_github_actions()
        && let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY")
        && let Ok(mut file) = OpenOptions::new().create(true).append(true).open(path)
    {
        let _ = file.write_all(markdown(ledger).as_bytes());
    }
}

pub fn markdown(ledger: &Ledger) -> String {
    let verdict = if ledger.is_ok() { "Passed" } else { "Failed" };
    let mut parts = vec![format!("### {verdict}: {}\n\n", escape(&summary::totals(ledger)))];
    parts.extend(table_lines(ledger));
    for Measurement { title, coverage, .. } in coverage::measurements(ledger) {
        parts.push(format!("\nCoverage of {}: {}\n", escape(&title), coverage.totals()));
    }
    for error in ledger.errors_outside_units() {
        parts.push(section(&error.message, error.help.as_deref().unwrap_or_default()));
    }
    for unit in ledger.all_units() {
        parts.extend(unit_sections(unit));
    }

    // Only whole parts are kept, so that no code block is left open.
    let mut page = String::new();
    for part in parts {
        if page.len() + part.len() >= SIZE_LIMIT {
            break;
        }
        page.push_str(&part);
    }
    page + "\n"
}

fn table_lines(ledger: &Ledger) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, row) in summary::rows(ledger).iter().enumerate() {
        let cells: Vec<String> = row.iter().map(|cell| escape(cell)).collect();
        lines.push(format!("| {} |\n", cells.join(" | ")));
        if index == 0 {
            lines.push(format!("|{}\n", " --- |".repeat(row.len())));
        }
    }
    lines
}

fn unit_sections(unit: UnitEntry) -> Vec<String> {
    let label = &unit.outline.label;
    let mut sections = Vec::new();
    if let Some(reason) = &unit.record.stale {
        sections.push(format!("\n{} was built again: {}\n", escape(label), escape(reason)));
    }
    if let Some(failure) = &unit.record.failure {
        sections.push(section(&failure.error.message, &failure.excerpt));
    }
    for case in unit.record.failed_tests() {
        let title = test_title(label, case);
        sections.push(section(&title, &abridge(&case.output)));
    }
    sections
}

fn section(title: &str, output: &str) -> String {
    let heading = format!("\n#### {}\n", escape(title));
    if output.trim().is_empty() {
        return heading;
    }
    // The fence is longer than any run of backticks in the output, which so can't close it.
    let longest_run = output.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{heading}\n{fence}text\n{}\n{fence}\n", console::strip_ansi_codes(output))
}

/// Keeps text on one line, and keeps it from being read as markup.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|&#~!$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

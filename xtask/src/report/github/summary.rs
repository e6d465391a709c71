//! The Markdown that GitHub shows on a run's page.

use crate::{
    model::Verdict,
    report::{Ledger, summary, terminal::abridge},
};
use std::io::Write;

/// GitHub drops a summary of more than 1 MiB.
const LIMIT: usize = 900_000;

/// A summary that can't be written is no reason to fail.
pub fn add_to_job_summary(ledger: &Ledger) {
    let file = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|_| super::is_active());
    if let Some(mut file) =
        file.and_then(|file| std::fs::OpenOptions::new().create(true).append(true).open(file).ok())
    {
        let _ = file.write_all(markdown(ledger).as_bytes());
    }
}

fn markdown(ledger: &Ledger) -> String {
    let mut parts = vec![format!(
        "### {}: {}\n\n",
        if ledger.is_ok() { "Passed" } else { "Failed" },
        inline(&summary::totals(ledger))
    )];
    for (index, row) in summary::rows(ledger).iter().enumerate() {
        parts.push(format!(
            "| {} |\n",
            row.iter().map(|cell| inline(cell)).collect::<Vec<_>>().join(" | ")
        ));
        parts.extend((index == 0).then(|| format!("|{}\n", " --- |".repeat(row.len()))));
    }
    let errors = ledger.ending.iter().chain(ledger.variant_errors.iter().flatten());
    parts.extend(
        errors.map(|error| section(&error.message, error.help.as_deref().unwrap_or_default())),
    );
    for (unit, record) in ledger.outline.units.iter().zip(&ledger.units) {
        parts.extend(record.stale.iter().map(|reason| {
            format!("\n{} was built again: {}\n", inline(&unit.label), inline(reason))
        }));
        parts.extend(
            record.failure.iter().map(|failure| section(&failure.error.message, &failure.excerpt)),
        );
        let failed = record.cases.iter().filter(|case| case.verdict == Verdict::Failed);
        parts.extend(failed.map(|case| {
            section(
                &format!("{}: {} ({})", unit.label, case.name, case.message),
                &abridge(&case.output),
            )
        }));
    }
    let mut size = 0;
    let fits = |part: &String| {
        size += part.len();
        size < LIMIT
    };
    parts.into_iter().take_while(fits).collect::<String>() + "\n"
}

fn section(title: &str, output: &str) -> String {
    let longest = output.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let block = if output.trim().is_empty() {
        String::new()
    } else {
        format!("\n{fence}text\n{}\n{fence}\n", console::strip_ansi_codes(output))
    };
    format!("\n#### {}\n{block}", inline(title))
}

fn inline(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() => " ".into(),
        _ if "\\`*_[]<>|&#~!$".contains(c) => format!("\\{c}"),
        _ => String::from(c),
    };
    text.chars().map(escape).collect()
}

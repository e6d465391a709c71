//! The reports of coverage: a table for people, and files for browsers and other tools.

mod formats;
mod page;

use super::{
    ledger::Ledger,
    text::{status_line, table},
};
use crate::{
    files,
    model::{Coverage, LineTotals},
};
use camino::Utf8PathBuf;
use console::Color;
use formats::name;
use std::{cmp::Reverse, io};

/// The terminal names this many files, of those with the most lines that never ran.
const SHOWN_FILES: usize = 8;

/// One set of reports.
pub struct Measurement {
    pub title: String,
    pub folder: Utf8PathBuf,
    pub coverage: Coverage,
}

/// Returns those of the variants, and then their sum if there are several.
pub fn measurements(ledger: &Ledger) -> Vec<Measurement> {
    let mut all = Vec::new();
    for (index, variant) in ledger.outline.variants.iter().enumerate() {
        if let Some(coverage) = ledger.coverage_of(index) {
            let folder = variant.folder.join(Coverage::FOLDER);
            all.push(Measurement { title: variant.name.clone(), folder, coverage });
        }
    }
    if all.len() > 1
        && let Some(coverage) = ledger.merged_coverage()
    {
        let folder = ledger.outline.variants[0].folder.with_file_name(Coverage::MERGED_FOLDER);
        all.push(Measurement { title: "all variants".into(), folder, coverage });
    }
    all
}

pub fn write_files(ledger: &Ledger) -> io::Result<()> {
    let root = &ledger.outline.root;
    for Measurement { title, folder, coverage } in measurements(ledger) {
        let texts = [
            formats::lcov(&coverage),
            formats::cobertura(&coverage, root),
            page::page(&title, &coverage, root),
        ];
        for (name, text) in Coverage::FILES.iter().zip(texts) {
            files::write_atomically(&folder.join(name), text)?;
        }
    }
    Ok(())
}

/// Returns the files that most lack tests, and then each measurement's figure.
pub fn text(ledger: &Ledger) -> Option<String> {
    let root = &ledger.outline.root;
    let all = measurements(ledger);
    let mut files = Vec::new();
    for (file, lines) in &all.last()?.coverage.0 {
        files.push((name(file, root), LineTotals::of([lines])));
    }
    files.sort_by_key(|(_, totals)| Reverse(totals.lines - totals.covered));

    let mut rows = vec![["file", "lines", "missed", "covered"].map(String::from).to_vec()];
    for (name, totals) in files.iter().take(SHOWN_FILES) {
        let missed = totals.lines - totals.covered;
        rows.push(vec![
            name.to_string(),
            totals.lines.to_string(),
            missed.to_string(),
            totals.rounded(),
        ]);
    }
    let mut lines = vec![String::new(), table(&rows, 1..4)];
    if files.len() > SHOWN_FILES {
        lines.push(format!("  and {} more", files.len() - SHOWN_FILES));
    }
    lines.push(String::new());
    for Measurement { title, folder, coverage } in &all {
        let text = format!("{title}: {}; see {}/index.html", coverage.totals(), name(folder, root));
        lines.push(status_line("Covered", Color::Green, &text));
    }
    Some(lines.join("\n"))
}

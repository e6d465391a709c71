//! What the sanitizers and the checker said while some tests ran.

use crate::{driver::logs, ecosystem::Findings, files};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
};

const SHOWN_LINES: usize = 200;
const SHOWN_REPORTS: usize = 8;

/// Each test is known here by its number.
#[derive(Default)]
pub struct Evidence {
    files: BTreeMap<usize, Vec<Utf8PathBuf>>,
    pub checker_logs: BTreeMap<usize, Vec<Utf8PathBuf>>,
    /// A test that sets options of its own gets its reports in its output. These are the lines
    /// from the first such report on.
    printed: BTreeMap<usize, Vec<String>>,
}

/// What the sanitizers said of one test.
#[derive(Default)]
pub struct Said {
    pub has_finding: bool,
    /// This is for the user to read. Findings come before mere remarks.
    pub text: String,
}

impl Evidence {
    pub fn in_folders(reports: &Utf8Path, checker_logs: &Utf8Path) -> Self {
        Self { files: by_test(reports), checker_logs: by_test(checker_logs), ..Self::default() }
    }

    pub fn add_printed_line(&mut self, findings: &Findings, number: usize, line: String) {
        match self.printed.get_mut(&number) {
            Some(lines) if lines.len() < SHOWN_LINES => lines.push(line),
            None if (findings.starts_in_output)(&line) => {
                self.printed.insert(number, vec![line]);
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.checker_logs.is_empty() && self.printed.is_empty()
    }

    /// `output` is as much of the test's output as the user is shown anyway.
    pub fn about(&self, findings: &Findings, number: usize, output: &str) -> Said {
        let mut said = Said::default();
        let mut lines = Vec::new();
        if let Some(printed) = self.printed.get(&number) {
            said.has_finding = true;
            if !console::strip_ansi_codes(output).contains(&printed[0]) {
                lines.extend(printed.iter().cloned());
            }
        }
        let files = self.files.get(&number).into_iter().flatten();
        let (with_finding, remarks): (Vec<_>, Vec<_>) =
            files.partition(|file| is_cut_short(file) || has_marker(findings, file));
        said.has_finding |= !with_finding.is_empty();
        for file in with_finding.into_iter().chain(remarks).take(SHOWN_REPORTS) {
            let of_use = logs::lines(file).take_while(|line| !line.starts_with(findings.appendix));
            lines.extend(of_use.take(SHOWN_LINES));
            if is_cut_short(file) {
                lines.push(format!("The report {file} was cut short, as by a full disk."));
            }
        }
        said.text = lines.join("\n");
        said
    }
}

/// A file's name starts with its test's number. Options decide what follows the dot.
fn by_test(folder: &Utf8Path) -> BTreeMap<usize, Vec<Utf8PathBuf>> {
    let mut found: BTreeMap<usize, Vec<Utf8PathBuf>> = BTreeMap::new();
    for file in files::children(folder) {
        let start = file.file_name().and_then(|name| name.split('.').next());
        if let Some(number) = start.and_then(|digits| digits.parse().ok()) {
            found.entry(number).or_default().push(file);
        }
    }
    found
}

fn has_marker(findings: &Findings, file: &Utf8Path) -> bool {
    logs::lines(file).any(|line| findings.markers.iter().any(|marker| line.contains(marker)))
}

/// A sanitizer makes its file only when it has something to say. It says whole lines, and the rule
/// of equals signs that opens a report is never the last.
fn is_cut_short(file: &Utf8Path) -> bool {
    let mut end = [0; 3];
    let read = std::fs::File::open(file).and_then(|mut opened| {
        opened.seek(SeekFrom::End(-3))?;
        opened.read_exact(&mut end)
    });
    read.is_err() || !end.ends_with(b"\n") || end == *b"==\n"
}

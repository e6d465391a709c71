//! How often each line of some sources ran.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// Each line that has code maps to the number of times that it ran.
pub type LineCounts = BTreeMap<u32, u64>;

/// The paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage(pub BTreeMap<Utf8PathBuf, LineCounts>);

impl Coverage {
    /// A variant's reports go into a folder of this name.
    pub const FOLDER: &str = "coverage";
    /// Those of a run with several variants are also merged into this one, beside the variants'.
    pub const MERGED_FOLDER: &str = "merged-coverage";
    pub const COBERTURA_FILE: &str = "cobertura.xml";
    pub const FILES: [&str; 3] = ["lcov.info", Self::COBERTURA_FILE, "index.html"];

    /// A line in a header or a template is compiled many times, and its counts add up.
    pub fn add(&mut self, file: Utf8PathBuf, lines: impl IntoIterator<Item = (u32, u64)>) {
        let counts = self.0.entry(file).or_default();
        for (line, count) in lines {
            let sum = counts.entry(line).or_default();
            *sum = sum.saturating_add(count);
        }
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for (file, lines) in parts.into_iter().flat_map(|part| &part.0) {
            sum.add(file.clone(), lines.clone());
        }
        sum
    }

    pub fn totals(&self) -> LineTotals {
        LineTotals::of(self.0.values())
    }
}

#[derive(Clone, Copy, Default)]
pub struct LineTotals {
    pub covered: usize,
    pub lines: usize,
}

impl LineTotals {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a LineCounts>) -> Self {
        let mut totals = Self::default();
        for counts in files {
            totals.lines += counts.len();
            totals.covered += counts.values().filter(|count| **count > 0).count();
        }
        totals
    }

    pub fn percent(self) -> f64 {
        100.0 * self.covered as f64 / self.lines.max(1) as f64
    }

    /// Returns the percentage rounded down, so that what misses a goal never reads as meeting it.
    pub fn rounded(self) -> String {
        let tenths = 1000 * self.covered / self.lines.max(1);
        format!("{}.{}%", tenths / 10, tenths % 10)
    }
}

impl fmt::Display for LineTotals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({} of {} lines)", self.rounded(), self.covered, self.lines)
    }
}

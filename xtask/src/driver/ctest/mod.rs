//! CTest's command lines.

mod amendments;
mod listing;
mod progress;
mod results;
mod test_files;

pub use amendments::{AMENDMENTS_VARIABLE, Amendment, accept_amendments, write_amendments};
pub use listing::{LIST, ListedTest, is_mpi_launcher, parse_listing, with_fixtures};
pub use progress::RunningTests;
pub use results::{read_progress, read_results, visit_output};
pub use test_files::TestFiles;

use crate::{files, model::matches_any};
use camino::Utf8Path;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use std::{io, time::Duration};

/// These regular expressions choose the tests to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filters {
    pub name: Option<String>,
    pub exclude: Option<String>,
    pub labels: Vec<String>,
    pub exclude_labels: Vec<String>,
}

impl Filters {
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if let Some(pattern) = &self.name {
            arguments.extend(["-R".into(), escape_leading_dash(pattern)]);
        }
        if let Some(pattern) = &self.exclude {
            arguments.extend(["-E".into(), escape_leading_dash(pattern)]);
        }
        // Several `-L` must all match, so "any" is one expression.
        if !self.labels.is_empty() {
            arguments.extend(["-L".into(), escape_leading_dash(&self.labels.join("|"))]);
        }
        if !self.exclude_labels.is_empty() {
            arguments.extend(["-LE".into(), escape_leading_dash(&self.exclude_labels.join("|"))]);
        }
        arguments
    }

    /// Returns a function that makes CTest's choice, given a test's name and labels.
    pub fn matcher(&self) -> impl Fn(&str, &[String]) -> bool + use<> {
        let compile = |patterns: &[String]| -> Vec<Regex> {
            patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
        };
        let has_name = self.name.is_some();
        let has_labels = !self.labels.is_empty();
        let name = compile(self.name.as_slice());
        let exclude = compile(self.exclude.as_slice());
        let labels = compile(&self.labels);
        let exclude_labels = compile(&self.exclude_labels);
        move |test, its_labels| {
            let any = |patterns: &[Regex], text: &str| patterns.iter().any(|it| it.is_match(text));
            let any_label = |patterns| its_labels.iter().any(|label| any(patterns, label));
            (!has_name || any(&name, test))
                && !any(&exclude, test)
                && (!has_labels || any_label(&labels))
                && !any_label(&exclude_labels)
        }
    }
}

/// CTest 4 takes a value that starts with `-` for the next option.
fn escape_leading_dash(pattern: &str) -> String {
    match pattern.strip_prefix('-') {
        Some(rest) => format!("[-]{rest}"),
        None => pattern.into(),
    }
}

pub fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
}

pub fn command(folder: &Utf8Path, config: &str) -> Vec<String> {
    ["ctest", "--test-dir", folder.as_str(), "-C", super::cmake::config(config)]
        .map(String::from)
        .into()
}

pub fn run_arguments(jobs: usize, timeout_each: Option<Duration>) -> Vec<String> {
    let mut arguments = vec!["--output-on-failure".into(), "--no-tests=ignore".into()];
    if jobs > 1 {
        arguments.extend(["-j".into(), jobs.to_string()]);
    }
    if let Some(limit) = timeout_each {
        arguments.extend(["--timeout".into(), limit.as_secs_f64().to_string()]);
    }
    arguments
}

/// Returns the first of the user's options that may make CTest do more than run each chosen test
/// once, as a dashboard, a repetition or a results file of their own does.
pub fn unusual_option(arguments: &[String]) -> Option<&String> {
    #[rustfmt::skip]
    const USUAL: [&str; 23] = [
        "-C", "-E", "-L", "-LE", "-Q", "-R", "-V", "-VV", "-j*", "--build-config",
        "--exclude-regex", "--extra-verbose", "--label-*", "--no-*", "--output-on-failure",
        "--parallel", "--progress", "--schedule-random", "--stop-on-failure", "--test-output-*",
        "--tests-regex", "--timeout", "--verbose",
    ];
    arguments.iter().find(|word| word.starts_with('-') && !matches_any(&USUAL, word))
}

/// Says whether the user's arguments make CTest print a list, and run nothing.
pub fn only_prints(arguments: &[String]) -> bool {
    arguments.iter().any(|word| matches_any(&["-N", "--show-only*", "--print-labels"], word))
}

/// Returns an expression that matches this name alone.
pub fn exactly(name: &str) -> String {
    let mut pattern = String::from("^");
    for character in name.chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern + "$"
}

/// A long `-R` matches nothing, so tests are chosen by their place in the listing, counted from 0.
/// The places go through `file`, as thousands of them would be too long for an argument.
pub fn choose(places: &[usize], file: &Utf8Path) -> io::Result<[String; 2]> {
    // The first three numbers are a range's start, end and stride, and these make it empty.
    let mut list = String::from("0,0,0");
    for place in places {
        list += &format!(",{}", place + 1);
    }
    files::write_atomically(file, list + "\n")?;
    Ok(["-I".into(), file.to_string()])
}

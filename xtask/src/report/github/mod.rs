//! Under GitHub Actions: a group for each phase's log, annotations, and a job summary.

mod annotations;
mod commands;
mod summary;

pub use commands::{disable_commands_in, group, is_github_actions};
pub use summary::add_to_job_summary;

use super::ledger::Ledger;
use crate::{
    files,
    model::{Error, Event, Failure, TestCase, UnitId, UnitOutline, Verdict},
};
use annotations::{Annotation, Level};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// GitHub shows no more than this many annotations of one level for a step.
const SHOWN_ANNOTATIONS: usize = 10;
/// A failure that names no line of a file is annotated with this many lines of its excerpt.
const EXCERPT_LINES: usize = 8;

/// Turns events into annotations, and remembers which it has given.
pub struct Actions {
    workspace: Utf8PathBuf,
    shown: BTreeSet<Annotation>,
}

impl Actions {
    pub fn detect() -> Option<Self> {
        if !commands::is_github_actions() {
            return None;
        }
        let workspace = std::env::var("GITHUB_WORKSPACE").unwrap_or(".".into());
        let workspace = files::real_path(Utf8Path::new(&workspace));
        Some(Self { workspace, shown: BTreeSet::new() })
    }

    /// Gives the commands for an event's annotations.
    pub fn annotate(&mut self, event: &Event, ledger: &Ledger) -> Vec<String> {
        let annotations = match event {
            Event::CompilerWarnings { unit, excerpt, .. } => {
                self.scan(&ledger.outline.units[*unit], excerpt)
            }
            Event::Tested { unit, cases } => {
                let failed = cases.iter().filter(|case| case.verdict == Verdict::Failed);
                failed.map(|case| self.for_test(&ledger.outline.units[*unit], case)).collect()
            }
            Event::Failed { unit, failure } => self.for_failure(ledger, *unit, failure),
            Event::VariantFailed { error, .. } => {
                vec![Annotation::of(Level::Error, error, &self.workspace)]
            }
            Event::Warning(warning) => {
                vec![Annotation::of(Level::Warning, warning, &self.workspace)]
            }
            _ => Vec::new(),
        };
        annotations.into_iter().filter_map(|annotation| self.show_once(annotation)).collect()
    }

    pub fn annotate_error(&mut self, error: &Error) -> Option<String> {
        self.show_once(Annotation::of(Level::Error, error, &self.workspace))
    }

    fn scan(&self, unit: &UnitOutline, output: &str) -> Vec<Annotation> {
        annotations::scan(output, &self.workspace, unit.source.as_deref(), &unit.label)
    }

    /// Points at the first error in a failed test's output, if there is one.
    fn for_test(&self, unit: &UnitOutline, case: &TestCase) -> Annotation {
        let found = self.scan(unit, &case.output);
        let first_error = found.into_iter().find(|found| found.level == Level::Error);
        let annotation = first_error.unwrap_or_else(|| {
            Annotation::plain(Level::Error, &format!("the test failed ({})", case.message))
        });
        Annotation { title: format!("{}: {}", unit.label, case.name), ..annotation }
    }

    /// The failure itself is annotated only if no line of a file and no failed test explains it.
    fn for_failure(&self, ledger: &Ledger, unit: UnitId, failure: &Failure) -> Vec<Annotation> {
        let mut found = self.scan(&ledger.outline.units[unit], &failure.excerpt);
        let is_explained = found.iter().any(|found| found.level == Level::Error)
            || ledger.units[unit].failed_tests().next().is_some();
        if !is_explained {
            let mut annotation = Annotation::of(Level::Error, &failure.error, &self.workspace);
            for line in failure.excerpt.lines().take(EXCERPT_LINES) {
                annotation.message.push('\n');
                annotation.message.push_str(line);
            }
            found.push(annotation);
        }
        found
    }

    /// Gives an annotation's command, unless it is a repeat or GitHub would drop it.
    fn show_once(&mut self, annotation: Annotation) -> Option<String> {
        let of_same_level = self.shown.iter().filter(|shown| shown.level == annotation.level);
        if of_same_level.count() >= SHOWN_ANNOTATIONS {
            return None;
        }
        let mut identity = annotation.clone();
        // The title names the variant, and a line that is wrong in every variant is marked once.
        if identity.place.is_some() {
            identity.title.clear();
        }
        let is_new = self.shown.insert(identity);
        is_new.then(|| annotation.to_string())
    }
}

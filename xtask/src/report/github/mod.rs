//! Under GitHub Actions: a group for each phase's log, annotations, and a job summary.

mod annotations;
mod summary;

pub use summary::add_to_job_summary;

use super::Ledger;
use crate::{
    driver::logs::Section,
    model::{Digest, Error, Event, Verdict},
};
use annotations::{Annotation, Level};
use camino::Utf8PathBuf;
use std::collections::BTreeSet;

const GROUP_LINES: usize = 2_000;
/// GitHub shows no more of one level for a step.
const SHOWN_ANNOTATIONS: usize = 10;

pub struct Actions {
    workspace: Utf8PathBuf,
    told: BTreeSet<Annotation>,
}

fn is_active() -> bool {
    std::env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true")
}

fn escape(data: &str) -> String {
    data.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// Keeps the runner from taking a tool's output for commands. No text can hold its own digest, and
/// so end that early.
pub fn as_text(text: &str) -> String {
    if !text.contains("##[")
        && !text.split(['\n', '\r']).any(|line| line.trim_start().starts_with("::"))
    {
        return text.into();
    }
    let token = Digest::of(text);
    format!("::stop-commands::{token}\n{text}\n::{token}::")
}

impl Actions {
    pub fn detect() -> Option<Self> {
        let workspace = || {
            crate::files::real_path(
                std::env::var("GITHUB_WORKSPACE").unwrap_or(".".into()).as_str().into(),
            )
        };
        is_active().then(|| Self { workspace: workspace(), told: BTreeSet::new() })
    }

    /// A log is shown once its phase is over, so that those of parallel builds can't mix.
    pub fn group(event: &Event, ledger: &Ledger) -> Option<String> {
        let Event::PhaseFinished { unit, phase, seconds } = event else { return None };
        let log = &ledger.units[*unit].phases.iter().rfind(|run| run.phase == *phase)?.log;
        let title = format!(
            "{}: {phase} log, {}",
            ledger.outline.units[*unit].label,
            super::summary::duration(*seconds)
        );
        Some(format!(
            "::group::{}\n{}\n::endgroup::",
            escape(&title),
            as_text(&Section { log, start: 0 }.tail(GROUP_LINES))
        ))
    }

    pub fn annotate(&mut self, event: &Event, ledger: &Ledger) -> Vec<String> {
        let scan = |unit: usize, text: &str| {
            let unit = &ledger.outline.units[unit];
            annotations::scan(text, &self.workspace, unit.source.as_deref(), &unit.label)
        };
        let found = match event {
            Event::CompilerWarnings { unit, excerpt, .. } => scan(*unit, excerpt),
            Event::Tested { unit, cases } => {
                let failed = cases.iter().filter(|case| case.verdict == Verdict::Failed);
                let of_case = |case: &crate::model::TestCase| {
                    let title = format!("{}: {}", ledger.outline.units[*unit].label, case.name);
                    let first = scan(*unit, &case.output)
                        .into_iter()
                        .find(|found| found.level == Level::Error);
                    let plain = || {
                        Annotation::plain(
                            Level::Error,
                            &format!("the test failed ({})", case.message),
                        )
                    };
                    Annotation { title, ..first.unwrap_or_else(plain) }
                };
                failed.map(of_case).collect()
            }
            Event::Failed { unit, failure } => {
                let mut found = scan(*unit, &failure.excerpt);
                let is_explained = found.iter().any(|found| found.level == Level::Error)
                    || ledger.units[*unit].cases.iter().any(|case| case.verdict == Verdict::Failed);
                let mut plain = Annotation::of(Level::Error, &failure.error, &self.workspace);
                plain.message.extend(failure.excerpt.lines().take(8).flat_map(|line| ["\n", line]));
                found.extend((!is_explained).then_some(plain));
                found
            }
            Event::VariantFailed { error, .. } => {
                vec![Annotation::of(Level::Error, error, &self.workspace)]
            }
            Event::Warning(warning) => {
                vec![Annotation::of(Level::Warning, warning, &self.workspace)]
            }
            _ => Vec::new(),
        };
        found.into_iter().filter_map(|annotation| self.tell(annotation)).collect()
    }

    pub fn annotate_error(&mut self, error: &Error) -> Option<String> {
        self.tell(Annotation::of(Level::Error, error, &self.workspace))
    }

    /// A line that is wrong in every variant is marked once.
    fn tell(&mut self, annotation: Annotation) -> Option<String> {
        let has_room = self.told.iter().filter(|told| told.level == annotation.level).count()
            < SHOWN_ANNOTATIONS;
        let title =
            if annotation.place.is_some() { String::new() } else { annotation.title.clone() };
        (has_room && self.told.insert(Annotation { title, ..annotation.clone() }))
            .then(|| annotation.to_string())
    }
}

//! All that happened in a run, gathered from its events. Every report and the exit code are read
//! off this.

use crate::model::{
    Error, ErrorKind, Event, Failure, Outcome, Outline, Phase, TestCase, UnitId, UnitOutline,
    Verdict,
};
use camino::Utf8PathBuf;
use std::time::Instant;

pub struct Ledger {
    pub outline: Outline,
    pub units: Vec<UnitRecord>,
    /// By variant: what failed it as a whole.
    pub variant_errors: Vec<Option<Error>>,
    /// What cut the run short.
    pub ending: Option<Error>,
    pub seconds: f64,
    started: Instant,
}

#[derive(Clone, Default)]
pub struct UnitRecord {
    finished: Option<Outcome>,
    pub prefix: Option<Utf8PathBuf>,
    /// Why it was built again.
    pub stale: Option<String>,
    /// Why some of its work never ran.
    pub abandoned: Option<String>,
    pub failure: Option<Failure>,
    pub phases: Vec<PhaseRecord>,
    pub cases: Vec<TestCase>,
}

#[derive(Clone)]
pub struct PhaseRecord {
    pub phase: Phase,
    /// Seconds into the run.
    pub start: f64,
    pub seconds: f64,
    pub log: Utf8PathBuf,
    pub has_failed: bool,
}

/// Flaky tests count as passed too.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub flaky: usize,
}

impl Counts {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a TestCase>) -> Self {
        let mut counts = Self::default();
        for case in cases {
            counts.flaky += usize::from(case.verdict == Verdict::Flaky);
            match case.verdict {
                Verdict::Passed | Verdict::Flaky => counts.passed += 1,
                Verdict::Failed => counts.failed += 1,
                Verdict::Skipped => counts.skipped += 1,
            }
        }
        counts
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} passed", self.passed)?;
        let others = [(self.flaky, "flaky"), (self.failed, "failed"), (self.skipped, "skipped")];
        others
            .iter()
            .filter(|(number, _)| *number > 0)
            .try_for_each(|(number, word)| write!(f, ", {number} {word}"))
    }
}

impl UnitRecord {
    pub fn outcome(&self) -> Outcome {
        if self.failure.is_some() {
            Outcome::Failed
        } else {
            self.finished.unwrap_or(Outcome::Skipped)
        }
    }

    pub fn reason(&self) -> Option<&str> {
        self.failure
            .as_ref()
            .map(|failure| failure.error.message.as_str())
            .or(self.abandoned.as_deref())
            .or(self.stale.as_deref())
    }
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            outline: Outline::default(),
            units: Vec::new(),
            variant_errors: Vec::new(),
            ending: None,
            seconds: 0.0,
            started: Instant::now(),
        }
    }

    pub fn record(&mut self, event: Event) {
        let now = self.started.elapsed().as_secs_f64();
        match event {
            Event::Planned(outline) | Event::Replanned(outline) => {
                self.units.resize(outline.units.len(), UnitRecord::default());
                self.variant_errors.resize(outline.variants.len(), None);
                self.outline = outline;
            }
            Event::Stale { unit, reason, .. } => self.units[unit].stale = Some(reason),
            Event::PhaseStarted { unit, phase, log } => self.units[unit].phases.push(PhaseRecord {
                phase,
                start: now,
                seconds: 0.0,
                log,
                has_failed: false,
            }),
            Event::PhaseFinished { unit, phase, seconds } => {
                if let Some(record) =
                    self.units[unit].phases.iter_mut().rfind(|record| record.phase == phase)
                {
                    // News from another machine comes late.
                    (record.start, record.seconds) =
                        (record.start.min(now - seconds).max(0.0), seconds);
                }
            }
            Event::Tested { unit, cases } => self.units[unit].cases = cases,
            Event::Failed { unit, failure } => {
                let record = &mut self.units[unit];
                let blamed = record
                    .phases
                    .iter_mut()
                    .rfind(|phase| failure.log.as_ref().is_none_or(|log| *log == phase.log));
                blamed.into_iter().for_each(|phase| phase.has_failed = true);
                record.failure = Some(failure);
            }
            Event::Finished { unit, outcome, prefix } => {
                (self.units[unit].finished, self.units[unit].prefix) = (Some(outcome), Some(prefix))
            }
            Event::Abandoned { unit, reason } => {
                self.units[unit].abandoned.get_or_insert(reason);
            }
            Event::VariantFailed { variant, error } => {
                self.variant_errors[variant].get_or_insert(error);
            }
            Event::Status { .. }
            | Event::Note(_)
            | Event::Warning(_)
            | Event::CommandStarted { .. } => {}
            Event::Output { .. } | Event::Progress { .. } | Event::CompilerWarnings { .. } => {}
        }
    }

    pub fn close(&mut self, ending: Option<Error>) {
        (self.ending, self.seconds) = (ending, self.started.elapsed().as_secs_f64());
    }

    pub fn units_of(
        &self,
        variant: usize,
    ) -> impl Iterator<Item = (UnitId, &UnitOutline, &UnitRecord)> {
        self.outline.variants[variant]
            .units
            .iter()
            .map(|id| (*id, &self.outline.units[*id], &self.units[*id]))
    }

    pub fn counts(&self, variant: usize) -> Counts {
        Counts::of(self.units_of(variant).flat_map(|(_, _, record)| &record.cases))
    }

    /// What failed in a variant, as opposed to what never ran.
    pub fn errors(&self, variant: usize) -> impl Iterator<Item = &Error> {
        let failures = self.units_of(variant).filter_map(|(_, _, record)| record.failure.as_ref());
        self.variant_errors[variant].iter().chain(failures.map(|failure| &failure.error))
    }

    pub fn has_passed(&self, variant: usize) -> bool {
        self.ending.is_none()
            && self.errors(variant).next().is_none()
            && self.units_of(variant).all(|(_, _, record)| record.abandoned.is_none())
    }

    fn failed_variants(&self) -> impl Iterator<Item = usize> {
        (0..self.outline.variants.len()).filter(|variant| {
            !self.outline.variants[*variant].allow_failure && !self.has_passed(*variant)
        })
    }

    pub fn is_ok(&self) -> bool {
        self.ending.is_none() && self.failed_variants().next().is_none()
    }

    /// How the run failed, if it did.
    pub fn failure_kind(&self) -> Option<ErrorKind> {
        let is_input = self
            .failed_variants()
            .flat_map(|variant| self.errors(variant))
            .any(|error| error.kind == ErrorKind::Input);
        let among_variants =
            (!self.is_ok()).then_some(if is_input { ErrorKind::Input } else { ErrorKind::Failed });
        self.ending.as_ref().map(|error| error.kind).or(among_variants)
    }
}

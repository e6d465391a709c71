//! All that happened in a run, gathered from its events. Every report and the exit code are read
//! off this.

use crate::model::{
    Coverage, Error, ErrorKind, Event, Failure, Method, Outcome, Outline, Phase, TestCase, UnitId,
    UnitOutline, Verdict,
};
use camino::Utf8PathBuf;
use std::{fmt, time::Instant};

pub struct Ledger {
    pub outline: Outline,
    pub units: Vec<UnitRecord>,
    /// For each variant, the first error that failed it as a whole.
    pub variant_errors: Vec<Option<Error>>,
    /// The error that cut the run short.
    pub ending: Option<Error>,
    pub seconds: f64,
    started: Instant,
}

/// A unit as it was planned, with what became of it.
#[derive(Clone, Copy)]
pub struct UnitEntry<'a> {
    pub id: UnitId,
    pub outline: &'a UnitOutline,
    pub record: &'a UnitRecord,
}

#[derive(Clone, Default)]
pub struct UnitRecord {
    finished: Option<Outcome>,
    pub prefix: Option<Utf8PathBuf>,
    pub method: Option<Method>,
    /// This says why the unit was built again.
    pub stale: Option<String>,
    /// This says why some of the unit's work never ran.
    pub abandoned: Option<String>,
    pub failure: Option<Failure>,
    pub phases: Vec<PhaseRecord>,
    pub cases: Vec<TestCase>,
    pub restored: Option<RestoredBuild>,
    pub coverage: Option<Coverage>,
}

#[derive(Clone)]
pub struct RestoredBuild {
    pub branch: String,
    /// The work of bringing it up to date has yet to be taken off this.
    seconds_saved: f64,
}

#[derive(Clone)]
pub struct PhaseRecord {
    pub phase: Phase,
    /// The phase began this many seconds into the run.
    pub start: f64,
    pub seconds: f64,
    pub log: Utf8PathBuf,
    pub has_failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariantResult {
    Passed,
    /// Nothing in the variant failed, but not all of its work ran.
    NotRun,
    Failed,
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
            Event::Stale { unit, reason, .. } => {
                self.units[unit].stale.get_or_insert(reason);
            }
            Event::BuildRestored { unit, branch, seconds_saved } => {
                self.units[unit].restored = Some(RestoredBuild { branch, seconds_saved });
            }
            Event::PhaseStarted { unit, phase, log } => {
                let started =
                    PhaseRecord { phase, start: now, seconds: 0.0, log, has_failed: false };
                self.units[unit].phases.push(started);
            }
            Event::PhaseFinished { unit, phase, seconds } => {
                self.units[unit].finish_phase(phase, seconds, now);
            }
            Event::Tested { unit, mut cases } => {
                // Only the terminal shows colours.
                for case in cases.iter_mut().filter(|case| case.output.contains('\x1b')) {
                    case.output = console::strip_ansi_codes(&case.output).into_owned();
                }
                self.units[unit].cases = cases;
            }
            Event::Covered { unit, coverage } => self.units[unit].coverage = Some(coverage),
            Event::Failed { unit, failure } => self.units[unit].fail(failure),
            Event::Finished { unit, outcome, prefix, method } => {
                self.units[unit].method = Some(method);
                self.units[unit].finished = Some(outcome);
                self.units[unit].prefix = Some(prefix);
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
            | Event::CommandStarted { .. }
            | Event::Output { .. }
            | Event::Progress { .. }
            | Event::CompilerWarnings { .. } => {}
        }
    }

    pub fn close(&mut self, ending: Option<Error>) {
        self.ending = ending;
        self.seconds = self.started.elapsed().as_secs_f64();
    }

    pub fn all_units(&self) -> impl Iterator<Item = UnitEntry<'_>> {
        (0..self.units.len()).map(|id| self.unit(id))
    }

    pub fn units_of(&self, variant: usize) -> impl Iterator<Item = UnitEntry<'_>> {
        self.outline.variants[variant].units.iter().map(|id| self.unit(*id))
    }

    fn unit(&self, id: UnitId) -> UnitEntry<'_> {
        UnitEntry { id, outline: &self.outline.units[id], record: &self.units[id] }
    }

    pub fn test_counts(&self, variant: usize) -> Counts {
        Counts::of(self.units_of(variant).flat_map(|unit| &unit.record.cases))
    }

    pub fn coverage_of(&self, variant: usize) -> Option<Coverage> {
        sum_of_coverage(self.units_of(variant))
    }

    /// A line counts as covered if any variant ran it.
    pub fn merged_coverage(&self) -> Option<Coverage> {
        sum_of_coverage(self.all_units())
    }

    /// Lists what failed in a variant. Work that never ran has no error.
    pub fn errors(&self, variant: usize) -> impl Iterator<Item = &Error> {
        let failures = self.units_of(variant).filter_map(|unit| unit.record.failure.as_ref());
        self.variant_errors[variant].iter().chain(failures.map(|failure| &failure.error))
    }

    /// Lists the errors that belong to the run or to a whole variant.
    pub fn errors_outside_units(&self) -> impl Iterator<Item = &Error> {
        self.ending.iter().chain(self.variant_errors.iter().flatten())
    }

    pub fn result(&self, variant: usize) -> VariantResult {
        if self.errors(variant).next().is_some() {
            VariantResult::Failed
        } else if self.ending.is_some()
            || self.units_of(variant).any(|unit| unit.record.abandoned.is_some())
        {
            VariantResult::NotRun
        } else {
            VariantResult::Passed
        }
    }

    pub fn has_passed(&self, variant: usize) -> bool {
        self.result(variant) == VariantResult::Passed
    }

    pub fn is_ok(&self) -> bool {
        self.failure_kind().is_none()
    }

    /// Says how the run failed, if it did. The exit code follows from this.
    pub fn failure_kind(&self) -> Option<ErrorKind> {
        if let Some(error) = &self.ending {
            return Some(error.kind);
        }
        let mut kind = None;
        for (index, variant) in self.outline.variants.iter().enumerate() {
            if variant.allow_failure || self.has_passed(index) {
                continue;
            }
            if self.errors(index).any(|error| error.kind == ErrorKind::Input) {
                return Some(ErrorKind::Input);
            }
            kind = Some(ErrorKind::Failed);
        }
        kind
    }
}

fn sum_of_coverage<'a>(units: impl Iterator<Item = UnitEntry<'a>>) -> Option<Coverage> {
    let parts = Vec::from_iter(units.filter_map(|unit| unit.record.coverage.as_ref()));
    (!parts.is_empty()).then(|| Coverage::sum(parts))
}

impl UnitRecord {
    pub fn outcome(&self) -> Outcome {
        if self.failure.is_some() {
            Outcome::Failed
        } else {
            self.finished.unwrap_or(Outcome::Skipped)
        }
    }

    /// Says why the unit failed, or else why it didn't run, or else why it was built again.
    pub fn reason(&self) -> Option<&str> {
        match &self.failure {
            Some(failure) => Some(&failure.error.message),
            None => self.abandoned.as_deref().or(self.stale.as_deref()),
        }
    }

    /// Returns how much longer its phases would have taken without reuse, going by earlier runs.
    pub fn seconds_saved(&self) -> f64 {
        let mut saved = 0.0;
        if let Some(restored) = self.restored.as_ref().filter(|_| self.finished.is_some()) {
            let building = self.phases.iter().filter(|run| run.phase != Phase::Test);
            let spent: f64 = building.map(|run| run.seconds).sum();
            saved = (restored.seconds_saved - spent).max(0.0);
        }
        self.cases.iter().filter(|case| case.reused).fold(saved, |sum, case| sum + case.seconds)
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = &TestCase> {
        self.cases.iter().filter(|case| case.verdict == Verdict::Failed)
    }

    fn finish_phase(&mut self, phase: Phase, seconds: f64, now: f64) {
        if let Some(record) = self.phases.iter_mut().rfind(|record| record.phase == phase) {
            // Events from another machine come late, so the phase may have begun before we heard.
            record.start = record.start.min(now - seconds).max(0.0);
            record.seconds = seconds;
        }
    }

    /// Blames the phase whose log the failure names, or the last one if it names none.
    fn fail(&mut self, failure: Failure) {
        let blamed = match &failure.log {
            Some(log) => self.phases.iter_mut().rfind(|phase| phase.log == *log),
            None => self.phases.last_mut(),
        };
        if let Some(phase) = blamed {
            phase.has_failed = true;
        }
        self.failure = Some(failure);
    }
}

/// The number of tests with each verdict. A flaky or reused test counts as passed too.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub flaky: usize,
    pub reused: usize,
}

impl Counts {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a TestCase>) -> Self {
        let mut counts = Self::default();
        for case in cases {
            counts.reused += usize::from(case.reused);
            match case.verdict {
                Verdict::Passed => counts.passed += 1,
                Verdict::Flaky => {
                    counts.passed += 1;
                    counts.flaky += 1;
                }
                Verdict::Failed => counts.failed += 1,
                Verdict::Skipped => counts.skipped += 1,
            }
        }
        counts
    }

    pub fn total(self) -> usize {
        self.passed + self.failed + self.skipped
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed", self.passed)?;
        if self.reused > 0 {
            write!(f, " ({} reused)", self.reused)?;
        }
        let others = [(self.flaky, "flaky"), (self.failed, "failed"), (self.skipped, "skipped")];
        for (number, word) in others {
            if number > 0 {
                write!(f, ", {number} {word}")?;
            }
        }
        Ok(())
    }
}

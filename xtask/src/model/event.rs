//! The one stream that tells every reporter what a run does.

use super::{Coverage, Error, Method, Phase, Role, Secrets, words};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// This is the place in the plan of a unit, which is a package with particular settings.
pub type UnitId = usize;

/// Where events are sent, from any thread.
pub type Events<'a> = &'a (dyn Fn(Event) + Sync);

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Planned(Outline),
    /// Another machine has planned its part otherwise. Units keep their numbers, and new ones come
    /// last.
    Replanned(Outline),
    /// A line in Cargo's style about something other than a phase.
    Status {
        verb: Cow<'static, str>,
        text: String,
    },
    Note(String),
    Warning(Error),
    /// Why earlier work can't be used.
    Stale {
        unit: UnitId,
        verb: Cow<'static, str>,
        reason: String,
    },
    /// A project's build folder came from what this branch saved.
    BuildRestored {
        unit: UnitId,
        branch: String,
        /// A build from nothing took this much longer than restoring did.
        seconds_saved: f64,
    },
    PhaseStarted {
        unit: UnitId,
        phase: Phase,
        log: Utf8PathBuf,
    },
    CommandStarted {
        line: String,
    },
    /// A line of a command's output, under `--verbose`.
    Output {
        unit: UnitId,
        line: String,
    },
    /// How far a phase is, or with no unit a download that comes before the plan. Empty when it is
    /// over.
    Progress {
        unit: Option<UnitId>,
        text: String,
    },
    CompilerWarnings {
        unit: UnitId,
        excerpt: String,
        log: Utf8PathBuf,
    },
    PhaseFinished {
        unit: UnitId,
        phase: Phase,
        seconds: f64,
    },
    Tested {
        unit: UnitId,
        cases: Vec<TestCase>,
    },
    /// The variant's tests ran these lines of a project's.
    Covered {
        unit: UnitId,
        coverage: Coverage,
    },
    Failed {
        unit: UnitId,
        failure: Failure,
    },
    /// The unit's build is over. A project's tests come after.
    Finished {
        unit: UnitId,
        outcome: Outcome,
        prefix: Utf8PathBuf,
        method: Method,
    },
    /// Some or all of the unit's work never ran.
    Abandoned {
        unit: UnitId,
        reason: String,
    },
    /// The variant fails as a whole: it lacks a prerequisite, or ran out of time.
    VariantFailed {
        variant: usize,
        error: Error,
    },
}

impl Event {
    pub fn status(verb: &'static str, text: impl Into<String>) -> Self {
        Self::Status { verb: verb.into(), text: text.into() }
    }

    /// Every event passes through this before anything shows, keeps or sends it.
    pub fn hide(&mut self, secrets: &Secrets) {
        let hide = |text: &mut String| *text = secrets.hide(text);
        match self {
            Self::Status { text, .. }
            | Self::Note(text)
            | Self::Stale { reason: text, .. }
            | Self::BuildRestored { branch: text, .. }
            | Self::CommandStarted { line: text }
            | Self::Output { line: text, .. }
            | Self::Progress { text, .. }
            | Self::CompilerWarnings { excerpt: text, .. }
            | Self::Abandoned { reason: text, .. } => hide(text),
            Self::Warning(error) | Self::VariantFailed { error, .. } => error.hide(secrets),
            Self::Failed { failure, .. } => {
                failure.error.hide(secrets);
                hide(&mut failure.excerpt);
                failure.command.iter_mut().chain(&mut failure.repeat).for_each(hide);
            }
            Self::Tested { cases, .. } => {
                for case in cases {
                    hide(&mut case.name);
                    hide(&mut case.message);
                    hide(&mut case.output);
                }
            }
            Self::Planned(outline) | Self::Replanned(outline) => {
                outline.variants.iter_mut().for_each(|variant| hide(&mut variant.name));
                outline.units.iter_mut().for_each(|unit| hide(&mut unit.label));
            }
            Self::PhaseStarted { .. }
            | Self::PhaseFinished { .. }
            | Self::Covered { .. }
            | Self::Finished { .. } => {}
        }
    }

    pub fn unit_mut(&mut self) -> Option<&mut UnitId> {
        match self {
            Self::Stale { unit, .. }
            | Self::BuildRestored { unit, .. }
            | Self::PhaseStarted { unit, .. }
            | Self::Output { unit, .. }
            | Self::CompilerWarnings { unit, .. }
            | Self::PhaseFinished { unit, .. }
            | Self::Tested { unit, .. }
            | Self::Covered { unit, .. }
            | Self::Failed { unit, .. }
            | Self::Finished { unit, .. }
            | Self::Abandoned { unit, .. } => Some(unit),
            Self::Progress { unit, .. } => unit.as_mut(),
            Self::Planned(_)
            | Self::Replanned(_)
            | Self::Status { .. }
            | Self::Note(_)
            | Self::Warning(_) => None,
            Self::CommandStarted { .. } | Self::VariantFailed { .. } => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// This is the manifest's folder.
    pub root: Utf8PathBuf,
    pub variants: Vec<VariantOutline>,
    pub units: Vec<UnitOutline>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariantOutline {
    pub name: String,
    pub folder: Utf8PathBuf,
    pub allow_failure: bool,
    pub units: Vec<UnitId>,
    /// Projects that a condition left out, each with the reason.
    pub skipped: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitOutline {
    pub name: String,
    /// The name, and the variant where a run has several.
    pub label: String,
    pub role: Role,
    pub key: Option<String>,
    pub needs: Vec<UnitId>,
    /// Only what has a build folder of its own has this.
    pub source: Option<Utf8PathBuf>,
}

words!(Outcome {
    Built = "built",
    Cached = "cached",
    Restored = "restored",
    Failed = "failed",
    Skipped = "skipped",
});
words!(Verdict { Passed = "passed", Flaky = "flaky", Failed = "failed", Skipped = "skipped" });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestCase {
    pub name: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// Why it failed or was skipped.
    pub message: String,
    /// Kept for failed and flaky tests only.
    pub output: String,
    /// It didn't run this time, and `seconds` is what it took when it did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
}

impl TestCase {
    pub fn new(name: &str, verdict: Verdict, message: &str) -> Self {
        Self {
            name: name.into(),
            verdict,
            seconds: 0.0,
            message: message.into(),
            output: String::new(),
            reused: false,
        }
    }
}

/// A failed command is a value with everything that the user needs next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub error: Error,
    /// The compiler's or the tool's own words.
    pub excerpt: String,
    pub log: Option<Utf8PathBuf>,
    /// This is the tool's own command line, which is often long.
    pub command: Option<String>,
    /// The reporter fills in this xtask command, which repeats just the work that failed.
    pub repeat: Option<String>,
}

impl Failure {
    pub fn new(error: Error) -> Self {
        Self { error, excerpt: String::new(), log: None, command: None, repeat: None }
    }
}

impl<E: Into<Error>> From<E> for Box<Failure> {
    fn from(error: E) -> Self {
        Box::new(Failure::new(error.into()))
    }
}

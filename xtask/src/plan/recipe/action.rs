//! One command of a recipe, before its folders are known.

use crate::{
    config::{CacheValue, Invocation},
    driver::cmake::Generator,
    model::{Language, Phase, Template},
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

pub struct Action {
    pub phase: Phase,
    pub kind: ActionKind,
    pub invocation: Invocation,
    pub parallelism: Parallelism,
    pub runs_in: RunsIn,
}

pub enum ActionKind {
    /// CMake's configure is checked afterwards against what it was asked for.
    CMakeConfigure(CMakeRequest),
    /// This is any other command that does a phase's own work.
    Command,
    /// The tests have no command here, as that depends on which tests there turn out to be.
    Tests,
    Step(StepInfo),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepInfo {
    pub name: String,
    /// The step runs even after a failure.
    pub always: bool,
    /// The step follows its phase's own work, and doesn't precede it.
    pub is_after: bool,
    pub builds_a_target: bool,
}

/// Which of a package's two environments a command gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunsIn {
    Build,
    Tests,
}

/// How a command is kept within the job budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parallelism {
    Serial,
    /// It is told a number when it starts.
    Share,
    /// It takes tokens through descriptors, as every GNU Make can.
    Descriptors,
    /// It takes tokens from a named pipe, as Ninja does. An older Make that it starts needs the
    /// shim in this folder.
    Pipe {
        shim: Option<Utf8PathBuf>,
    },
}

/// What CMake is asked for.
pub struct CMakeRequest {
    pub generator: Generator,
    pub options: BTreeMap<String, CacheValue>,
    /// Only the compilers that somebody asked for by name are here.
    pub compilers: BTreeMap<Language, Template>,
    pub required_flags: BTreeMap<Language, Vec<String>>,
    /// A nested build gets these through the flags variables.
    pub inherited_flags: BTreeMap<Language, Vec<Template>>,
    pub toolchain_file: Option<Utf8PathBuf>,
}

impl Action {
    /// Makes a serial command that does a phase's own work in the build folder.
    pub fn new(phase: Phase, argv: Vec<Template>) -> Self {
        Self {
            phase,
            kind: ActionKind::Command,
            invocation: Invocation { argv, ..Invocation::default() },
            parallelism: Parallelism::Serial,
            runs_in: RunsIn::Build,
        }
    }

    pub fn step(&self) -> Option<&StepInfo> {
        match &self.kind {
            ActionKind::Step(step) => Some(step),
            _ => None,
        }
    }

    pub fn runs_build_tool(&self) -> bool {
        match self.step() {
            Some(step) => step.builds_a_target,
            None => self.phase == Phase::Build,
        }
    }

    pub fn runs_after_failure(&self) -> bool {
        self.step().is_some_and(|step| step.always)
    }

    pub fn follows_install(&self) -> bool {
        self.phase == Phase::Install && self.step().is_some_and(|step| step.is_after)
    }

    /// Sorting by this puts actions in the order in which they run.
    pub(super) fn position(&self) -> (Phase, u8) {
        let within_phase = match self.step() {
            Some(StepInfo { is_after: false, .. }) => 0,
            None => 1,
            Some(StepInfo { is_after: true, .. }) => 2,
        };
        (self.phase, within_phase)
    }

    pub(super) fn runs_like(&self, other: &Self) -> bool {
        self.phase == other.phase
            && self.step() == other.step()
            && self.invocation == other.invocation
            && self.parallelism == other.parallelism
            && self.runs_in == other.runs_in
    }
}

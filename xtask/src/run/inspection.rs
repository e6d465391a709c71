//! What comes of looking at tests without running them.

use crate::{
    model::{Command, Result, Verdict},
    plan::Project,
};
use serde::Serialize;
use std::sync::Arc;

pub enum Inspection {
    Listed(KnownTest),
    /// CTest was asked for a list of its own, and printed this.
    Printed(String),
    Debuggable(Box<DebuggableTest>),
}

#[derive(Serialize)]
pub struct KnownTest {
    pub variant: String,
    pub project: String,
    pub name: String,
    pub labels: Vec<String>,
    /// These two are from its last run, if it has had one.
    pub verdict: Option<Verdict>,
    pub seconds: Option<f64>,
}

pub struct DebuggableTest {
    pub name: String,
    /// This names its project, and its variant where the run has several.
    pub label: String,
    /// An error here matters only if this is the test that gets chosen.
    pub session: Result<DebugSession>,
}

pub struct DebugSession {
    pub project: Arc<Project>,
    /// These two run the test's fixtures.
    pub set_up: Option<Command>,
    pub clean_up: Option<Command>,
    pub debugger: Command,
    /// The user is told this before the debugger starts.
    pub hint: Option<String>,
}

//! Why a test must run.

use super::definitions::Bar;
use crate::{model::Reason, observe::Flaw};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    NoRecord,
    Barred(Bar),
    /// This names a part of its definition or of its surroundings.
    ValueChanged(String),
    InputChanged(Reason),
    DidNotPass,
    Flawed(Flaw),
    /// A later step or project may read what it writes.
    WritesForOthers,
    /// It depends on the named test, which must run.
    Needs(String),
    /// Other tests than last time write what it uses, or they have other inputs or another order.
    NeedsChanged,
    /// It could be reused, but the named test must run and depends on it.
    NeededBy(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoRecord => f.write_str("no run with `--reuse` has saved a result of it"),
            Self::Barred(Bar::AlwaysRun) => f.write_str("`test.always-run` names it"),
            Self::Barred(Bar::SharedName) => f.write_str("another test has the same name"),
            Self::Barred(Bar::ResourceGroups) => f.write_str("it has RESOURCE_GROUPS"),
            Self::Barred(Bar::FailedLastTime) => f.write_str("it failed when it last ran"),
            Self::Barred(Bar::FreshRequested) => f.write_str("--fresh was given"),
            Self::ValueChanged(name) => write!(f, "{name} changed"),
            Self::InputChanged(reason) => reason.fmt(f),
            Self::DidNotPass => f.write_str("it was skipped, flaky or failing when it last ran"),
            Self::Flawed(Flaw::PartlySeen) => {
                f.write_str("some of its work is done where it can't be observed")
            }
            Self::Flawed(Flaw::ReachedServer) => f.write_str("it reaches the network or a server"),
            Self::Flawed(Flaw::UnsteadyInput(path)) => {
                write!(f, "it uses {path}, which changes while the tests run")
            }
            Self::WritesForOthers => f.write_str("a later step or project may read what it writes"),
            Self::Needs(other) => write!(f, "it depends on the test `{other}`, which must run"),
            Self::NeedsChanged => f.write_str("the tests that it depends on have changed"),
            Self::NeededBy(other) => write!(f, "the test `{other}` must run, and depends on it"),
        }
    }
}

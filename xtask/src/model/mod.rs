//! The types that every layer shares.

mod cancel;
pub mod cmake_syntax;
mod command;
mod container;
mod content;
mod coverage;
mod digest;
mod error;
mod event;
mod facts;
#[cfg(test)]
mod fake_facts;
mod inputs;
mod reason;
mod reuse;
mod search_path;
mod secrets;
mod source;
mod template;
mod variable;
mod version;
mod words;

pub use cancel::Cancel;
pub use command::{Command, EnvChanges, Wrapper, shell_join, shell_quote};
pub use container::{ContainerEngine, ContainerSpec, Image, UserMapping};
pub use content::{Content, ContentForm, Fetched};
pub use coverage::{Coverage, LineCounts, LineTotals};
pub use digest::Digest;
pub use error::{Error, ErrorKind, Origin, Provenance, Result, TextFile, nearest, suggest};
pub use event::{
    Event, Events, Failure, Outcome, Outline, TestCase, UnitId, UnitOutline, VariantOutline,
    Verdict,
};
pub use facts::{Compiler, CompilerFamily, EnvSpec, Environment, Facts, ProbeLifetime};
#[cfg(test)]
pub use fake_facts::FakeFacts;
pub use inputs::{Change, ChangeCost, Input, InputValues, Inputs};
pub use reason::{Decision, FileChange, Method, Reason};
pub use reuse::Reuse;
pub use secrets::Secrets;
pub use source::{Location, PinnedSource, Repository, Source, Unpacking};
pub use template::{Place, Slot, Template};
pub use variable::{matches_any, variable};
pub use version::Version;
pub(crate) use words::words;
pub use words::{Language, Phase, Role, Word, count, whole_minutes};

/// The same cases on every run, unless XTASK_TEST_SEED asks for others. PROPTEST_CASES asks for
/// more.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    let seed = std::env::var("XTASK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Default::default()
    }
}

//! What must be known of a checker.

use crate::ecosystem::{additions::Additions, context::Context};

pub struct Description {
    /// This is also its program's name.
    pub name: &'static str,
    /// This says how to get it.
    pub installation: &'static str,
    /// The first is the default.
    pub tools: &'static [&'static str],
    /// This adds the flags with which its reports get files and lines.
    pub prepare_build: fn(&Context, &mut Additions),
    /// This returns its options for a tool, apart from those for its log and the user's own.
    pub options: fn(&Context, &mut Additions, &str) -> Vec<String>,
    /// These three become those of a `Checker`.
    pub is_finding: fn(&str) -> bool,
    pub idle_phrase: Option<&'static str>,
    pub loses_exit_code: bool,
}

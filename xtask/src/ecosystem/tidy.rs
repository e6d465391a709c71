//! Finding clang-tidy.

use super::{additions::Additions, context::Context};
use crate::model::{CompilerFamily, Result};

/// Debian and Ubuntu install each version under a name of its own.
const VERSIONS: std::ops::RangeInclusive<u32> = 10..=30;

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(settings) = &context.settings().tidy else { return Ok(()) };
    let mut names = Vec::from_iter(settings.program.clone());
    if names.is_empty() {
        // A clang's own understands all its flags, and finds the same headers.
        names = match context.cxx().filter(|compiler| compiler.family == CompilerFamily::Clang) {
            Some(clang) => context.names_of_tool(clang, "clang-tidy"),
            None => vec!["clang-tidy".into()],
        };
        names.extend(VERSIONS.rev().map(|major| format!("clang-tidy-{major}")));
    }
    additions.tidy = names.iter().find_map(|name| context.facts.program(context.environment, name));
    if additions.tidy.is_none() {
        let name = settings.program.as_deref().unwrap_or("clang-tidy");
        let setting = if settings.program.is_some() { "tidy.program" } else { "tidy.enabled" };
        let help = "install the package clang-tidy, or name yours in `tidy.program`";
        return Err(context
            .problem(setting, format!("{name} wasn't found"), help)
            .for_lack_of_a_package());
    }
    Ok(())
}

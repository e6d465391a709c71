//! The short command that repeats what failed, here or on another machine.

use super::ledger::Ledger;
use crate::{
    driver::ctest,
    model::{Command, Failure, Phase, Role, UnitId},
};

/// If more tests than this fail, the command repeats all that were chosen.
const MOST_NAMED_TESTS: usize = 5;

/// The parts of the user's own command line that a repetition needs.
#[derive(Default)]
pub struct Invocation {
    /// This is `xtask`, or `cargo xtask`.
    pub program: Vec<String>,
    /// These change what a variant is.
    pub overrides: Vec<String>,
    pub targets: Vec<String>,
    pub patterns: Vec<String>,
    /// Naming the failed tests makes these needless, as it does the patterns.
    pub name_filters: Vec<String>,
    /// These may end with arguments for ctest, and so come last.
    pub other_test_words: Vec<String>,
}

impl Invocation {
    /// A failure with no log isn't a command's, and its own message says what to do.
    pub fn to_repeat(&self, ledger: &Ledger, id: UnitId, failure: &Failure) -> Option<Command> {
        let log = failure.log.as_ref()?;
        let unit = &ledger.outline.units[id];
        let record = &ledger.units[id];
        let variant = ledger.outline.variants.iter().find(|it| it.units.contains(&id))?;
        let is_project = |id: &&UnitId| ledger.outline.units[**id].role == Role::Project;
        let is_only_project = variant.units.iter().filter(is_project).eq([&id]);
        let command = |verb: &str| {
            let command = Command::new(&self.program).args([verb, "-p", &variant.name]);
            let only = if is_only_project { vec![] } else { vec!["--only", &unit.name] };
            command.args(only).args(&self.overrides)
        };

        let mut phases = record.phases.iter().rev();
        let phase = phases.find(|run| run.log == *log).map(|run| run.phase);
        let Some(phase) = phase.filter(|_| unit.role == Role::Project) else {
            return Some(command("build"));
        };
        let mut failed = Vec::from_iter(record.failed_tests().map(|it| ctest::exactly(&it.name)));
        failed.dedup();
        let as_chosen = [&self.patterns[..], &self.name_filters, &self.other_test_words].concat();
        Some(match phase {
            Phase::Test if (1..=MOST_NAMED_TESTS).contains(&failed.len()) => {
                command("test").args(failed).args(&self.other_test_words)
            }
            Phase::Test => command("test").args(as_chosen),
            Phase::Build if !self.patterns.is_empty() => command("test").args(as_chosen),
            Phase::Build if !self.targets.is_empty() => {
                command("build").args(self.targets.iter().flat_map(|name| ["--target", name]))
            }
            _ => command("build").args(["--until".into(), phase.to_string()]),
        })
    }
}

//! A CI system's log, in which each phase's output is folded away.

use super::{github, ledger::Ledger, text::duration};
use crate::{
    driver::logs::Section,
    model::{Event, variable},
};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A fold holds this many lines from the end of its log.
const FOLDED_LINES: usize = 2_000;
/// This erases the line so far, and so hides GitLab's markers in a terminal too.
const ERASE: &str = "\x1b[0K";

#[derive(Clone, Copy)]
pub enum CiLog {
    GitHub,
    GitLab,
}

impl CiLog {
    pub fn detect() -> Option<Self> {
        if github::is_github_actions() {
            Some(Self::GitHub)
        } else if variable("GITLAB_CI").is_some_and(|value| value == "true") {
            Some(Self::GitLab)
        } else {
            None
        }
    }

    /// Keeps the system from taking a tool's output for its own markers.
    pub fn inert(self, text: &str) -> String {
        match self {
            Self::GitHub => github::disable_commands_in(text),
            Self::GitLab => text
                .replace("section_start:", "section_start :")
                .replace("section_end:", "section_end :"),
        }
    }

    /// Gives a phase's log once the phase is over, so that the logs of parallel builds can't mix.
    pub fn fold(self, event: &Event, ledger: &Ledger) -> Option<String> {
        let Event::PhaseFinished { unit, phase, seconds } = event else { return None };
        let phases = &ledger.units[*unit].phases;
        let run = phases.iter().rfind(|run| run.phase == *phase)?;
        let label = &ledger.outline.units[*unit].label;
        let title = format!("{label}: {phase} log, {}", duration(*seconds));
        let text = Section { log: &run.log, start: 0 }.tail(FOLDED_LINES);
        if let Self::GitHub = self {
            return Some(github::group(&title, &text));
        }
        // GitLab shows the time between the two markers.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs();
        let start = now.saturating_sub(*seconds as u64);
        let name = format!("xtask_{unit}_{}_{now}", phases.len());
        Some(format!(
            "{ERASE}section_start:{start}:{name}[collapsed=true]\r{ERASE}{}\n{}\n\
             {ERASE}section_end:{now}:{name}\r{ERASE}",
            self.inert(&title),
            self.inert(&text),
        ))
    }
}

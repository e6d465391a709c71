//! Status lines on standard error. All of them go out through `Terminal::write`.

use super::{
    ci_log::CiLog,
    colours::colourise,
    coverage,
    diagnostics::{render_error, render_failure, render_warning},
    github::Actions,
    ledger::{Counts, Ledger},
    progress::ProgressLines,
    summary,
    text::{abridge, status_line, test_title, with_colours_if_shown},
};
use crate::model::{Error, Event, Outcome, Outline, Phase, Secrets, TestCase, UnitId, Verdict};
use console::Color;
use std::{collections::BTreeSet, io::Write};

/// This many of a project's failed tests have their output shown. The rest are only named.
const SHOWN_FAILURES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    pub omits_summary: bool,
    /// This is set only where a person is watching.
    progress: Option<ProgressLines>,
    /// Several variants often give the same warning, and it is shown once.
    shown_warnings: BTreeSet<String>,
    ci_log: Option<CiLog>,
    /// This is set only under GitHub Actions.
    actions: Option<Actions>,
    /// Events have lost theirs already, but logs are also shown as they lie on the disk.
    secrets: Secrets,
}

impl Terminal {
    pub fn new(verbosity: Verbosity, secrets: &Secrets) -> Self {
        let is_live = verbosity == Verbosity::Normal && ProgressLines::are_supported();
        Self {
            verbosity,
            omits_summary: verbosity == Verbosity::Quiet,
            progress: is_live.then(ProgressLines::default),
            shown_warnings: BTreeSet::new(),
            ci_log: CiLog::detect(),
            actions: Actions::detect(),
            secrets: secrets.clone(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.progress.is_some()
    }

    /// Shows an event that the ledger has yet to record.
    pub fn show(&mut self, event: &Event, ledger: &Ledger) {
        self.print_event(event, ledger);
        self.update_progress(event, ledger);
        self.write_for_ci(event, ledger);
    }

    /// Ends the run with the error that cut it short, or else with its summary.
    pub fn close(&mut self, ledger: &Ledger) {
        if let Some(progress) = &mut self.progress {
            progress.clear();
        }
        if let Some(error) = &ledger.ending {
            self.print_error(error);
            return;
        }
        let is_quiet_success = self.omits_summary && ledger.is_ok();
        if !ledger.outline.variants.is_empty() && !is_quiet_success {
            if let Some(text) = coverage::text(ledger) {
                self.print(&text);
            }
            self.print(&summary::render(ledger));
        }
    }

    pub fn print_error(&mut self, error: &Error) {
        self.print(&render_error(error));
        if let Some(actions) = &mut self.actions
            && let Some(annotation) = actions.annotate_error(error)
        {
            self.write(&annotation);
        }
    }

    fn print_event(&mut self, event: &Event, ledger: &Ledger) {
        let label = |unit: &UnitId| &ledger.outline.units[*unit].label;
        match event {
            Event::Planned(outline) => self.print_skipped_projects(outline),
            Event::Status { verb, text } => self.status(verb, status_color(verb), text),
            Event::Note(text) => self.status("Note", Color::Cyan, text),
            Event::Warning(warning) => self.print_warning(warning),
            Event::Stale { unit, verb, reason } => {
                self.status(verb, Color::Yellow, &format!("{}: {reason}", label(unit)))
            }
            Event::PhaseStarted { unit, phase, .. } => {
                self.status(phase_verb(*phase), Color::Green, label(unit));
            }
            Event::CommandStarted { line } => {
                if self.verbosity == Verbosity::Verbose {
                    self.status("Running", Color::Green, line);
                }
            }
            Event::Output { unit, line } => self.print(&format!("[{}] {line}", label(unit))),
            Event::CompilerWarnings { unit, excerpt, log } => {
                // A verbose run has shown them already, with the rest of the output.
                if self.verbosity == Verbosity::Normal {
                    self.print(&colourise(excerpt));
                    let text = format!("in {}; all are in {log}", label(unit));
                    self.status("Warnings", Color::Yellow, &text);
                }
            }
            Event::BuildRestored { unit, branch, .. } => {
                let text = format!("{}: the build that `{branch}` saved", label(unit));
                self.status("Reusing", Color::Green, &text);
            }
            Event::Tested { unit, cases } => self.print_tests(label(unit), cases),
            Event::Failed { failure, .. } => {
                self.print(&render_failure(failure, self.verbosity == Verbosity::Verbose));
            }
            Event::Finished { unit, outcome, .. } => match outcome {
                Outcome::Cached => self.status("Cached", Color::Green, label(unit)),
                Outcome::Restored => self.status("Restored", Color::Green, label(unit)),
                Outcome::Built | Outcome::Failed | Outcome::Skipped => {}
            },
            Event::VariantFailed { variant, error } => {
                self.print_variant_error(&ledger.outline.variants[*variant].name, error);
            }
            Event::Replanned(_)
            | Event::Covered { .. }
            | Event::Progress { .. }
            | Event::PhaseFinished { .. }
            | Event::Abandoned { .. } => {}
        }
    }

    fn print_skipped_projects(&self, outline: &Outline) {
        for variant in &outline.variants {
            for (project, reason) in &variant.skipped {
                let text = format!("{project} ({}): {reason}", variant.name);
                self.status("Skipping", Color::Yellow, &text);
            }
        }
    }

    fn print_warning(&mut self, warning: &Error) {
        let is_new = self.shown_warnings.insert(warning.message.clone());
        if is_new {
            self.print(&render_warning(warning));
        }
    }

    /// Names the variant, unless the error does so itself.
    fn print_variant_error(&self, variant: &str, error: &Error) {
        if error.message.contains(variant) {
            self.print(&render_error(error));
        } else {
            self.print(&render_error(&error.clone().context(variant)));
        }
    }

    fn print_tests(&self, label: &str, cases: &[TestCase]) {
        let failed = cases.iter().filter(|case| case.verdict == Verdict::Failed);
        for (index, case) in failed.enumerate() {
            self.print(&status_line("FAILED", Color::Red, &test_title(label, case)));
            if index < SHOWN_FAILURES && !case.output.trim().is_empty() {
                self.print(&with_colours_if_shown(&abridge(&case.output)));
            }
        }
        for case in cases.iter().filter(|case| case.verdict == Verdict::Flaky) {
            let text = test_title(label, case);
            self.print(&status_line("FLAKY", Color::Yellow, &text));
        }
        if !cases.is_empty() {
            let counts = Counts::of(cases);
            let color = if counts.failed > 0 { Color::Red } else { Color::Green };
            self.status("Tested", color, &format!("{label}: {counts}"));
        }
    }

    fn update_progress(&mut self, event: &Event, ledger: &Ledger) {
        let Some(progress) = &mut self.progress else { return };
        match event {
            Event::PhaseStarted { unit, phase, .. } => {
                let label = &ledger.outline.units[*unit].label;
                progress.start_phase(*unit, &format!("{label} {phase}"));
            }
            Event::Progress { unit: Some(unit), text } => progress.update_phase(*unit, text),
            Event::Progress { unit: None, text } => progress.update_download(text),
            Event::PhaseFinished { unit, .. } => progress.finish_phase(*unit),
            _ => {}
        }
    }

    fn write_for_ci(&mut self, event: &Event, ledger: &Ledger) {
        if self.verbosity == Verbosity::Normal
            && let Some(fold) = self.ci_log.and_then(|log| log.fold(event, ledger))
        {
            self.write(&fold);
        }
        let Some(actions) = &mut self.actions else { return };
        for annotation in actions.annotate(event, ledger) {
            self.write(&annotation);
        }
    }

    /// Prints a line that `--quiet` leaves out.
    fn status(&self, verb: &str, color: Color, text: &str) {
        if self.verbosity > Verbosity::Quiet {
            self.print(&status_line(verb, color, text));
        }
    }

    /// Prints text that is meant for a person, and that a CI system must not act on.
    fn print(&self, text: &str) {
        match self.ci_log {
            Some(log) => self.write(&log.inert(text)),
            None => self.write(text),
        }
    }

    /// This is the only place that writes text to standard error.
    fn write(&self, text: &str) {
        let line = self.secrets.hide(text) + "\n";
        let write = || {
            // A closed pipe is no reason to stop a build.
            let _ = std::io::stderr().write_all(line.as_bytes());
        };
        match &self.progress {
            Some(progress) => progress.suspend(write),
            None => write(),
        }
    }
}

/// A wait has a colour of its own, as it has in Cargo.
fn status_color(verb: &str) -> Color {
    match verb {
        "Blocking" | "Waiting" => Color::Cyan,
        "Skipping" => Color::Yellow,
        _ => Color::Green,
    }
}

fn phase_verb(phase: Phase) -> &'static str {
    match phase {
        Phase::Fetch => "Fetching",
        Phase::Configure => "Configuring",
        Phase::Build => "Building",
        Phase::Install => "Installing",
        Phase::Test => "Testing",
    }
}

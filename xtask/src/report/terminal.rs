//! Status lines on standard error. On a terminal each running package also has a live line.

use super::{
    Ledger,
    diagnostics::{render_error, render_failure, render_warning},
    github::{self, Actions},
    ledger::Counts,
    summary,
};
use crate::model::{Error, Event, Outcome, Phase, TestCase, UnitId, Verdict};
use console::{Color, style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
    time::Duration,
};

/// Of one project's failed tests, this many have their output shown.
const SHOWN_FAILURES: usize = 10;
const SHOWN_LINES: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    live: Option<MultiProgress>,
    bars: BTreeMap<Option<UnitId>, ProgressBar>,
    warned: BTreeSet<String>,
    actions: Option<Actions>,
}

pub fn status_line(verb: &str, color: Color, text: &str) -> String {
    format!("{:>12} {text}", style(verb).for_stderr().bold().fg(color))
}

fn verb(phase: Phase) -> &'static str {
    match phase {
        Phase::Fetch => "Fetching",
        Phase::Configure => "Configuring",
        Phase::Build => "Building",
        Phase::Install => "Installing",
        Phase::Test => "Testing",
    }
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        let is_watched = verbosity == Verbosity::Normal
            && console::Term::stderr().is_term()
            && !std::env::var("TERM").is_ok_and(|name| name == "dumb");
        Self {
            verbosity,
            live: is_watched.then(MultiProgress::new),
            bars: BTreeMap::new(),
            warned: BTreeSet::new(),
            actions: Actions::detect(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    fn print(&self, text: &str) {
        if self.actions.is_some() { self.write(&github::as_text(text)) } else { self.write(text) }
    }

    pub fn print_error(&mut self, error: &Error) {
        self.print(&render_error(error));
        if let Some(line) = self.actions.as_mut().and_then(|actions| actions.annotate_error(error))
        {
            self.write(&line);
        }
    }

    /// A closed pipe is no reason to stop a build.
    fn write(&self, text: &str) {
        let write = || drop(std::io::stderr().write_all(format!("{text}\n").as_bytes()));
        self.live.as_ref().map_or_else(write, |live| live.suspend(write));
    }

    fn status(&self, verb: &str, color: Color, text: &str) {
        if self.verbosity > Verbosity::Quiet {
            self.print(&status_line(verb, color, text));
        }
    }

    pub fn show(&mut self, event: &Event, ledger: &Ledger) {
        self.narrate(event, ledger);
        let Some(actions) = &mut self.actions else { return };
        let group =
            (self.verbosity == Verbosity::Normal).then(|| Actions::group(event, ledger)).flatten();
        group
            .into_iter()
            .chain(actions.annotate(event, ledger))
            .for_each(|command| self.write(&command));
    }

    fn narrate(&mut self, event: &Event, ledger: &Ledger) {
        let label = |unit: &UnitId| &ledger.outline.units[*unit].label;
        let is_verbose = self.verbosity == Verbosity::Verbose;
        match event {
            Event::Planned(outline) => {
                for (variant, (project, reason)) in outline
                    .variants
                    .iter()
                    .flat_map(|variant| variant.skipped.iter().map(move |row| (variant, row)))
                {
                    self.status(
                        "Skipping",
                        Color::Yellow,
                        &format!("{project} ({}): {reason}", variant.name),
                    );
                }
            }
            Event::Status { verb, text } => self.status(
                verb,
                if matches!(&**verb, "Blocking" | "Waiting") { Color::Cyan } else { Color::Green },
                text,
            ),
            Event::Note(text) => self.status("Note", Color::Cyan, text),
            Event::Warning(warning) if self.warned.insert(warning.message.clone()) => {
                self.print(&render_warning(warning))
            }
            Event::Stale { unit, verb, reason } => {
                self.status(verb, Color::Yellow, &format!("{}: {reason}", label(unit)))
            }
            Event::PhaseStarted { unit, phase, .. } => {
                self.status(verb(*phase), Color::Green, label(unit));
                self.add_bar(Some(*unit), &format!("{} {}", label(unit), phase));
            }
            Event::CommandStarted { line } if is_verbose => {
                self.status("Running", Color::Green, line)
            }
            Event::Output { unit, line } => self.print(&format!("[{}] {line}", label(unit))),
            Event::Progress { unit: None, text } if text.is_empty() => self.remove_bar(None),
            Event::Progress { unit, text } => {
                if unit.is_none() && !self.bars.contains_key(unit) {
                    self.add_bar(None, "download");
                }
                self.bars.get(unit).into_iter().for_each(|bar| bar.set_message(text.clone()));
            }
            Event::CompilerWarnings { unit, excerpt, log }
                if self.verbosity == Verbosity::Normal =>
            {
                self.print(excerpt);
                self.status(
                    "Warnings",
                    Color::Yellow,
                    &format!("in {}; all are in {log}", label(unit)),
                );
            }
            Event::PhaseFinished { unit, .. } => self.remove_bar(Some(*unit)),
            Event::Tested { unit, cases } => self.show_tests(label(unit), cases),
            Event::Failed { failure, .. } => self.print(&render_failure(failure)),
            Event::Finished {
                unit,
                outcome: outcome @ (Outcome::Cached | Outcome::Restored),
                ..
            } => {
                self.status(
                    if *outcome == Outcome::Cached { "Cached" } else { "Restored" },
                    Color::Green,
                    label(unit),
                );
            }
            Event::VariantFailed { variant, error } => {
                let name = &ledger.outline.variants[*variant].name;
                self.print(&render_error(&if error.message.contains(name) {
                    error.clone()
                } else {
                    error.clone().context(name)
                }));
            }
            Event::Warning(_)
            | Event::Replanned(_)
            | Event::CommandStarted { .. }
            | Event::CompilerWarnings { .. }
            | Event::Finished { .. }
            | Event::Abandoned { .. } => {}
        }
    }

    fn add_bar(&mut self, unit: Option<UnitId>, title: &str) {
        let (Some(live), Ok(look)) = (
            &self.live,
            ProgressStyle::with_template(
                "{elapsed:>12.cyan} {spinner:.cyan} {prefix} {wide_msg:.cyan}",
            ),
        ) else {
            return;
        };
        let bar =
            live.add(ProgressBar::new_spinner().with_style(look).with_prefix(title.to_owned()));
        bar.enable_steady_tick(Duration::from_millis(120));
        self.remove_bar(unit);
        self.bars.insert(unit, bar);
    }

    fn remove_bar(&mut self, unit: Option<UnitId>) {
        if let (Some(bar), Some(live)) = (self.bars.remove(&unit), &self.live) {
            bar.finish_and_clear();
            live.remove(&bar);
        }
    }

    fn show_tests(&self, label: &str, cases: &[TestCase]) {
        for (index, case) in cases.iter().filter(|case| case.verdict == Verdict::Failed).enumerate()
        {
            let why = if case.message.is_empty() {
                String::new()
            } else {
                format!(" ({})", case.message)
            };
            self.print(&status_line("FAILED", Color::Red, &format!("{label}: {}{why}", case.name)));
            if index < SHOWN_FAILURES && !case.output.trim().is_empty() {
                self.print(&abridge(&case.output));
            }
        }
        for case in cases.iter().filter(|case| case.verdict == Verdict::Flaky) {
            self.print(&status_line(
                "FLAKY",
                Color::Yellow,
                &format!("{label}: {} ({})", case.name, case.message),
            ));
        }
        if !cases.is_empty() {
            let counts = Counts::of(cases);
            self.status(
                "Tested",
                if counts.failed > 0 { Color::Red } else { Color::Green },
                &format!("{label}: {counts}"),
            );
        }
    }

    pub fn close(&mut self, ledger: &Ledger) {
        self.bars
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|unit| self.remove_bar(unit));
        match &ledger.ending {
            Some(error) => self.print_error(error),
            None if ledger.outline.variants.is_empty()
                || (self.verbosity == Verbosity::Quiet && ledger.is_ok()) => {}
            None => self.print(&summary::render(ledger)),
        }
    }
}

/// The start and the end of a long output, which is where causes and verdicts are.
pub fn abridge(output: &str) -> String {
    let mut lines: Vec<String> = output
        .trim_matches('\n')
        .lines()
        .map(|line| console::truncate_str(line, 1_000, " ...").into())
        .collect();
    if let Some(surplus) = lines.len().checked_sub(SHOWN_LINES).filter(|surplus| *surplus > 1) {
        lines.splice(
            SHOWN_LINES / 4..SHOWN_LINES / 4 + surplus,
            [format!("... {surplus} more lines ...")],
        );
    }
    lines.join("\n")
}

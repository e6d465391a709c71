//! The live lines at the bottom of a terminal: one for each running package, and one for downloads.

use crate::model::UnitId;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::{collections::BTreeMap, time::Duration};

const TEMPLATE: &str = "{elapsed:>12.cyan} {spinner:.cyan} {prefix} {wide_msg:.cyan}";
const TICK: Duration = Duration::from_millis(120);

/// What a live line follows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// A download that comes before the plan, and so belongs to no unit.
    Download,
    Unit(UnitId),
}

#[derive(Default)]
pub struct ProgressLines {
    display: MultiProgress,
    bars: BTreeMap<Subject, ProgressBar>,
}

impl ProgressLines {
    /// Tells whether standard error is a terminal that can redraw a line.
    pub fn are_supported() -> bool {
        console::Term::stderr().is_term() && !std::env::var("TERM").is_ok_and(|name| name == "dumb")
    }

    pub fn start_phase(&mut self, unit: UnitId, title: &str) {
        self.add(Subject::Unit(unit), title);
    }

    pub fn update_phase(&self, unit: UnitId, text: &str) {
        self.set_message(Subject::Unit(unit), text);
    }

    pub fn finish_phase(&mut self, unit: UnitId) {
        self.remove(Subject::Unit(unit));
    }

    /// The first text starts the line, and an empty one ends it.
    pub fn update_download(&mut self, text: &str) {
        if text.is_empty() {
            self.remove(Subject::Download);
            return;
        }
        if !self.bars.contains_key(&Subject::Download) {
            self.add(Subject::Download, "download");
        }
        self.set_message(Subject::Download, text);
    }

    pub fn clear(&mut self) {
        while let Some(&subject) = self.bars.keys().next() {
            self.remove(subject);
        }
    }

    /// Takes the lines off the screen while `write` prints, and then draws them again.
    pub fn suspend(&self, write: impl FnOnce()) {
        self.display.suspend(write);
    }

    fn add(&mut self, subject: Subject, title: &str) {
        let Ok(style) = ProgressStyle::with_template(TEMPLATE) else { return };
        let bar = ProgressBar::new_spinner().with_style(style).with_prefix(title.to_owned());
        let bar = self.display.add(bar);
        bar.enable_steady_tick(TICK);
        self.remove(subject);
        self.bars.insert(subject, bar);
    }

    fn set_message(&self, subject: Subject, text: &str) {
        if let Some(bar) = self.bars.get(&subject) {
            bar.set_message(text.to_owned());
        }
    }

    fn remove(&mut self, subject: Subject) {
        if let Some(bar) = self.bars.remove(&subject) {
            bar.finish_and_clear();
            self.display.remove(&bar);
        }
    }
}

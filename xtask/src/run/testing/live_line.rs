//! The live line of running tests.

use super::history::History;
use crate::driver::{ctest::RunningTests, logs::Section};
use std::time::Instant;

/// A test is flagged once it has taken this many times its usual time, and this much more.
const SLOW_FACTOR: f64 = 3.0;
const SLOW_MARGIN_SECONDS: f64 = 2.0;

pub struct LiveLine<'a> {
    history: &'a History,
    /// This test is a program of its own, and began then. Without one, the command is CTest.
    program: Option<(&'a str, Instant)>,
    running: RunningTests,
    read_up_to: u64,
}

impl<'a> LiveLine<'a> {
    pub fn new(history: &'a History, program: Option<&'a str>) -> Self {
        let program = program.map(|name| (name, Instant::now()));
        Self { history, program, running: RunningTests::default(), read_up_to: 0 }
    }

    pub fn text(&mut self, output: Section) -> String {
        if let Some((name, started)) = self.program {
            return self.describe(name, started);
        }
        let mut unread = Section { start: output.start.max(self.read_up_to), ..output };
        for line in unread.take_lines() {
            self.running.read_line(&line, Instant::now());
        }
        self.read_up_to = unread.start;
        let tests = self.running.iter().map(|(name, started)| self.describe(name, started));
        let names = Vec::from_iter(tests).join(", ");
        match output.progress() {
            Some(count) => format!("{count} {names}"),
            None => names,
        }
    }

    fn describe(&self, name: &str, started: Instant) -> String {
        let seconds = started.elapsed().as_secs_f64();
        match self.history.of(name).and_then(|last| last.usual_seconds) {
            Some(usual) if seconds > SLOW_FACTOR * usual + SLOW_MARGIN_SECONDS => {
                format!("{name} (SLOW: {seconds:.0}s, usually {usual:.1}s)")
            }
            _ => name.into(),
        }
    }
}

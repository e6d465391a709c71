//! One fetch: its scratch folder, its log and its time limit.

use super::context::{FetchRequest, Sources};
use crate::{
    model::{Command, Error, Event, Result},
    process::{self, Captured, Exit},
};
use camino::Utf8PathBuf;
use std::{fs::OpenOptions, io::Write, time::Instant};

pub struct Session<'a> {
    pub sources: Sources<'a>,
    pub request: FetchRequest<'a>,
    /// This folder is removed when the session ends.
    pub scratch: Utf8PathBuf,
    _cleanup: tempfile::TempDir,
}

impl<'a> Session<'a> {
    pub fn start(sources: Sources<'a>, request: FetchRequest<'a>) -> Result<Self> {
        let (cleanup, scratch) = sources.store.scratch()?;
        Ok(Self { sources, request, scratch, _cleanup: cleanup })
    }

    pub fn require_network(&self) -> Result<()> {
        if !self.sources.offline {
            return Ok(());
        }
        let package = self.request.package;
        let message =
            format!("the source of `{package}` isn't in the cache, and this run is offline");
        Err(Error::input(message).help(
            "run `xtask fetch` with the same presets and cache, on a machine that has a network",
        ))
    }

    /// Fails once the deadline has passed, or the run is cancelled.
    pub fn check_time(&self) -> Result<()> {
        if self.request.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            let message = format!("fetching `{}` ran out of time", self.request.package);
            return Err(Error::failed(message).help("raise `timeout.fetch`"));
        }
        self.sources.cancel.check()
    }

    /// Runs a command within the time limit, and logs it with its output.
    pub fn run(&self, command: &Command) -> Result<Captured> {
        self.log(&format!("$ {}", self.sources.secrets.command_line(command)));
        let mut has_time_left = || self.check_time().is_ok();
        let captured = process::capture_while(command, self.sources.cancel, &mut has_time_left)?;
        self.log(format!("{}{}", captured.stdout, captured.stderr).trim_end());
        if captured.exit == Exit::Stopped {
            self.check_time()?;
        }
        Ok(captured)
    }

    /// A log that can't be written is no reason to fail the fetch.
    pub fn log(&self, text: &str) {
        let Some(log) = self.request.log else { return };
        if text.is_empty() {
            return;
        }
        if let Ok(mut file) = OpenOptions::new().create(true).append(true).open(log) {
            let _ = writeln!(file, "{}", self.sources.secrets.hide(text));
        }
    }

    /// An empty text clears what was shown before.
    pub fn show_progress(&self, text: String) {
        (self.sources.events)(Event::Progress { unit: self.request.unit, text });
    }
}

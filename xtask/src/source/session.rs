//! One fetch: its scratch folder, its log and its time limit.

use super::{FetchRequest, Sources};
use crate::{
    model::{Command, Error, Event, Result},
    process::{self, Captured, Exit},
};
use camino::Utf8PathBuf;
use std::{io::Write, time::Instant};

pub struct Session<'a> {
    pub sources: Sources<'a>,
    pub request: FetchRequest<'a>,
    pub scratch: Utf8PathBuf,
    _cleanup: tempfile::TempDir,
}

impl<'a> Session<'a> {
    pub fn start(sources: Sources<'a>, request: FetchRequest<'a>) -> Result<Self> {
        let (cleanup, scratch) = sources.store.scratch()?;
        Ok(Self { sources, request, scratch, _cleanup: cleanup })
    }

    pub fn need_network(&self) -> Result<()> {
        if !self.sources.offline {
            return Ok(());
        }
        Err(Error::input(format!(
            "the source of `{}` isn't in the cache, and this run is offline",
            self.request.package
        ))
        .help("run `xtask fetch` with the same presets and cache, on a machine that has a network"))
    }

    pub fn check_time(&self) -> Result<()> {
        if self.request.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::failed(format!(
                "fetching `{}` ran out of time",
                self.request.package
            ))
            .help("raise `timeout.fetch`"));
        }
        self.sources.cancel.check()
    }

    pub fn run(&self, command: &Command) -> Result<Captured> {
        self.log(&format!("$ {command}"));
        let captured = process::capture_while(command, self.sources.cancel, &mut || {
            self.check_time().is_ok()
        })?;
        self.log(format!("{}{}", captured.stdout, captured.stderr).trim_end());
        if captured.exit == Exit::Stopped {
            self.check_time()?;
        }
        Ok(captured)
    }

    pub fn log(&self, text: &str) {
        let open = |log| std::fs::OpenOptions::new().create(true).append(true).open(log).ok();
        if let Some(mut log) = self.request.log.filter(|_| !text.is_empty()).and_then(open) {
            let _ = writeln!(log, "{text}");
        }
    }

    pub fn progress(&self, text: String) {
        (self.sources.events)(Event::Progress { unit: self.request.unit, text });
    }
}

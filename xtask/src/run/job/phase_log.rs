//! One phase of one unit while it lasts: its log, its time limit, and running commands into it.

use crate::{
    driver::logs::Section,
    files,
    model::{Command, Event, Failure, Phase},
    process::{self, Exit},
    run::{context::TaskResult, task_context::TaskContext},
};
use camino::Utf8PathBuf;
use std::{
    cell::Cell,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom, Write},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

/// The phase is over when this is dropped.
pub struct PhaseLog<'a> {
    pub phase: Phase,
    context: &'a TaskContext<'a>,
    path: Utf8PathBuf,
    file: File,
    started: Instant,
    deadline: Cell<Option<Instant>>,
}

pub struct EndedCommand {
    pub exit: Exit,
    /// This time limit stopped it, if any did.
    pub overrun: Option<Overrun>,
    /// This is the command as the user would paste it.
    pub shown: String,
    pub log: Utf8PathBuf,
    output_start: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    Command,
    Phase,
    Variant,
}

impl EndedCommand {
    pub fn output(&self) -> Section<'_> {
        Section { log: &self.log, start: self.output_start }
    }
}

impl<'a> PhaseLog<'a> {
    pub fn begin(
        context: &'a TaskContext<'a>,
        phase: Phase,
        path: Utf8PathBuf,
    ) -> TaskResult<Self> {
        // It must be a new file, since a daemon from the last run may still write to the old one.
        files::remove(&path)?;
        let file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?.into_file();
        context.run.tell(Event::PhaseStarted { unit: context.task.unit, phase, log: path.clone() });
        let started = Instant::now();
        let limit = context.unit.package.settings.timeouts.get(&phase);
        let deadline = Cell::new(limit.map(|limit| started + *limit));
        Ok(Self { phase, context, path, file, started, deadline })
    }

    /// A step that runs after a failure must not be stopped by the limit that caused the failure.
    pub fn lift_time_limit(&self) {
        self.deadline.set(None);
    }

    /// `shown` is the same command as the user would paste it.
    pub fn run(
        &self,
        command: &Command,
        shown: &Command,
        limit: Option<Duration>,
    ) -> TaskResult<EndedCommand> {
        self.run_with_progress(command, shown, limit, &mut |output| output.progress())
    }

    /// While somebody is watching, `progress` turns the output so far into the live line.
    pub fn run_with_progress(
        &self,
        command: &Command,
        shown: &Command,
        limit: Option<Duration>,
        progress: &mut dyn FnMut(Section) -> Option<String>,
    ) -> TaskResult<EndedCommand> {
        let run = self.context.run;
        let shown = run.secrets.command_line(shown);
        writeln!(&self.file, "$ {shown}")?;
        run.tell(Event::CommandStarted { line: shown.clone() });

        let output = Section { log: &self.path, start: self.file.metadata()?.len() };
        let mut unread = BufReader::new(File::open(&self.path)?);
        unread.seek(SeekFrom::Start(output.start))?;
        let deadline = limit.map(|limit| Instant::now() + limit);
        let mut overrun = None;

        let exit = process::run(command, &self.file, run.cancel, &mut || {
            self.relay_output(&mut unread);
            if run.options.live
                && let Some(text) = progress(output)
            {
                run.tell(Event::Progress { unit: Some(self.context.task.unit), text });
            }
            overrun = self.overrun(deadline);
            overrun.is_none()
        });
        self.relay_output(&mut unread);

        match exit {
            Ok(exit) => Ok(EndedCommand {
                exit,
                overrun,
                shown,
                log: self.path.clone(),
                output_start: output.start,
            }),
            Err(error) => Err(Box::new(Failure { command: Some(shown), ..Failure::new(error) })),
        }
    }

    /// Adds the text of a command that ran beside others, and so couldn't write here itself.
    pub fn append(&self, text: &str) -> TaskResult {
        let text = self.context.run.secrets.hide(text);
        writeln!(&self.file, "{text}")?;
        if self.context.run.options.verbose {
            self.context.run.tell(Event::Output { unit: self.context.task.unit, line: text });
        }
        Ok(())
    }

    pub fn is_out_of_time(&self) -> bool {
        self.overrun(None).is_some()
    }

    fn overrun(&self, command_deadline: Option<Instant>) -> Option<Overrun> {
        let has_passed =
            |deadline: Option<Instant>| deadline.is_some_and(|at| Instant::now() >= at);
        if has_passed(command_deadline) {
            Some(Overrun::Command)
        } else if has_passed(self.deadline.get()) {
            Some(Overrun::Phase)
        } else if self.context.is_out_of_time.load(Ordering::Relaxed) {
            Some(Overrun::Variant)
        } else {
            None
        }
    }

    /// Under `--verbose`, passes on what the command has printed since the last call.
    fn relay_output(&self, unread: &mut BufReader<File>) {
        const LONGEST_LINE: u64 = 1 << 16;
        if !self.context.run.options.verbose {
            return;
        }
        loop {
            let mut bytes = Vec::new();
            if unread.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).unwrap_or(0) == 0 {
                return;
            }
            let line = String::from_utf8_lossy(&bytes).trim_end().into();
            self.context.run.tell(Event::Output { unit: self.context.task.unit, line });
        }
    }
}

impl Drop for PhaseLog<'_> {
    fn drop(&mut self) {
        self.context.run.tell(Event::PhaseFinished {
            unit: self.context.task.unit,
            phase: self.phase,
            seconds: self.started.elapsed().as_secs_f64(),
        });
    }
}

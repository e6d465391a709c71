//! Running one unit's commands: phases, logs, time limits, the budget, and what to tell the user
//! when one fails.

use super::{Shared, TaskResult, bindings::Bindings};
use crate::{
    driver::logs::Section,
    model::{Command, Error, ErrorKind, Event, Failure, Phase, UnitId},
    plan::{Action, ActionKind, Folders, Parallelism, Unit},
    process::{self, Exit},
};
use camino::Utf8PathBuf;
use fs_err as fs;
use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom, Write},
    ops::RangeInclusive,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

const OUT_OF_MEMORY: [&str; 5] = [
    "Killed signal terminated program",
    "unable to execute command: Killed",
    "out of memory allocating",
    "virtual memory exhausted",
    "died due to signal 9",
];

pub struct Job<'a> {
    pub shared: &'a Shared<'a>,
    pub id: UnitId,
    pub unit: &'a Unit,
    pub bindings: Bindings,
    logs: Utf8PathBuf,
    open: Option<OpenPhase>,
}

struct OpenPhase {
    phase: Phase,
    log: Utf8PathBuf,
    file: File,
    started: Instant,
    deadline: Option<Instant>,
}

/// A command that has ended.
pub struct EndedCommand {
    pub exit: Exit,
    /// The limit that stopped it, if one did.
    pub overrun: Option<Overrun>,
    pub shown: String,
    log: Utf8PathBuf,
    start: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    Command,
    Phase,
    Variant,
}

impl EndedCommand {
    pub fn output(&self) -> Section<'_> {
        Section { log: &self.log, start: self.start }
    }
}

/// Slots beyond a task's own, until dropped.
pub struct Share<'a> {
    pub jobs: usize,
    shared: &'a Shared<'a>,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.shared.budget.give_back(self.jobs - 1);
    }
}

impl<'a> Job<'a> {
    pub fn new(shared: &'a Shared<'a>, id: UnitId, own: Folders, logs: Utf8PathBuf) -> Self {
        let needed = shared
            .needed(id)
            .map(|(name, installed)| (name.clone(), installed.folders.clone()))
            .collect();
        Self {
            shared,
            id,
            unit: &shared.run.plan.units[id],
            bindings: Bindings { own, needed },
            logs,
            open: None,
        }
    }

    pub fn tell(&self, event: Event) {
        (self.shared.run.events)(event);
    }

    pub fn label(&self) -> String {
        self.shared.run.plan.label(self.unit)
    }

    pub fn log_of(&self, phase: Phase) -> Utf8PathBuf {
        self.logs.join(format!("{phase}.log"))
    }

    /// A phase begins with its first command, so one with nothing to do leaves no trace.
    pub fn begin(&mut self, phase: Phase) -> TaskResult {
        if self.open.as_ref().is_some_and(|open| open.phase == phase) {
            return Ok(());
        }
        self.end_phase();
        let log = self.log_of(phase);
        fs::create_dir_all(&self.logs)?;
        // A new file, since a daemon from the last run may still write to the old one.
        crate::files::remove(&log)?;
        let file = fs::OpenOptions::new().create(true).append(true).open(&log)?.into_file();
        self.tell(Event::PhaseStarted { unit: self.id, phase, log: log.clone() });
        let deadline =
            self.unit.package.settings.timeouts.get(&phase).map(|limit| Instant::now() + *limit);
        self.open = Some(OpenPhase { phase, log, file, started: Instant::now(), deadline });
        Ok(())
    }

    pub fn end_phase(&mut self) {
        if let Some(open) = self.open.take() {
            self.tell(Event::PhaseFinished {
                unit: self.id,
                phase: open.phase,
                seconds: open.started.elapsed().as_secs_f64(),
            });
        }
    }

    /// Runs the actions of these phases: steps by itself, and the phases' own work through `main`.
    pub fn walk(
        &mut self,
        phases: RangeInclusive<Phase>,
        main: &mut dyn FnMut(&mut Self, &'a Action) -> TaskResult,
    ) -> TaskResult {
        let actions = &self.unit.recipe.actions;
        for (index, action) in
            actions.iter().enumerate().filter(|(_, action)| phases.contains(&action.phase))
        {
            let result = if action.kind == ActionKind::Main {
                main(self, action)
            } else {
                self.perform(action).map(drop)
            };
            if let Err(failure) = result {
                self.run_remaining_steps(&actions[index + 1..], &failure);
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Those marked `always`, after a failure.
    pub fn run_remaining_steps(&mut self, actions: &[Action], failure: &Failure) {
        let until = self.shared.run.options.until.max(if self.unit.tree.is_none() {
            Phase::Install
        } else {
            Phase::Fetch
        });
        let unit = self.unit;
        let is_due = |action: &&Action| {
            matches!(action.kind, ActionKind::Step { always: true, .. })
                && action.phase <= until
                && (action.phase != Phase::Test || unit.tests.is_some())
        };
        for action in
            actions.iter().filter(is_due).filter(|_| failure.error.kind != ErrorKind::Interrupted)
        {
            self.open.iter_mut().for_each(|open| open.deadline = None);
            if let Err(second) = self.perform(action) {
                self.tell(Event::Warning(second.error));
            }
        }
    }

    /// A fair part of the budget, as far as it is free now.
    pub fn share(&self, at_most: usize) -> Share<'a> {
        let (budget, competing) =
            (&self.shared.budget, self.shared.competing.load(Ordering::Relaxed).max(1));
        let fair = budget.size.div_ceil(competing).min(at_most).max(1);
        Share { jobs: 1 + budget.take(fair - 1), shared: self.shared }
    }

    pub fn perform(&mut self, action: &Action) -> TaskResult<EndedCommand> {
        self.perform_with(action, &|command| command)
    }

    pub fn perform_with(
        &mut self,
        action: &Action,
        adjust: &dyn Fn(Command) -> Command,
    ) -> TaskResult<EndedCommand> {
        let ran = self.attempt(action, adjust)?;
        if ran.exit == Exit::SUCCESS { Ok(ran) } else { Err(self.failure(action, &ran)) }
    }

    /// A build that a compiler's lack of memory ends is run again with fewer jobs.
    pub fn attempt(
        &mut self,
        action: &Action,
        adjust: &dyn Fn(Command) -> Command,
    ) -> TaskResult<EndedCommand> {
        self.begin(action.phase)?;
        if let ActionKind::Step { name, .. } = &action.kind {
            self.tell(Event::status("Running", format!("{}: {name}", self.label())));
        }
        let (unit, budget) = (self.unit, &self.shared.budget);
        let (mut parallelism, mut limit) =
            (&action.parallelism, unit.package.settings.jobs.unwrap_or(budget.size));
        loop {
            let share = (*parallelism == Parallelism::Share).then(|| self.share(limit));
            let jobs = share.as_ref().map_or(limit, |share| share.jobs);
            let shown = adjust(self.bindings.standalone(unit, action, jobs));
            let command = match parallelism {
                Parallelism::Serial | Parallelism::Share => shown.clone(),
                client => budget.connect(
                    adjust(self.bindings.command(unit, action, jobs)),
                    client,
                    unit.environment.get("PATH").unwrap_or_default(),
                ),
            };
            let ran = self.execute(&command, &shown, action.invocation.timeout)?;
            let is_refused = || ran.output().mentions(&["invalid --jobserver-auth string"]);
            if matches!(parallelism, Parallelism::Pipe { .. })
                && ran.exit != Exit::SUCCESS
                && is_refused()
            {
                // The project calls an old Make by its full path, and so not through our shim.
                parallelism = &Parallelism::Share;
                continue;
            }
            let can_shrink = *parallelism != Parallelism::Serial
                && jobs > 1
                && !matches!(ran.exit, Exit::SUCCESS | Exit::Stopped);
            if !can_shrink || !ran.output().mentions(&OUT_OF_MEMORY) {
                return Ok(ran);
            }
            (parallelism, limit) = (&Parallelism::Share, jobs / 2);
            let warning = Error::failed(format!(
                "a compiler of {} was killed for lack of memory; going on with {}",
                self.label(),
                crate::model::count(limit, "job")
            ));
            self.tell(Event::Warning(warning.help("`memory-per-job` avoids this from the start")));
        }
    }

    /// Runs a command in the open phase. `shown` is the same command as the user would paste it.
    pub fn execute(
        &self,
        command: &Command,
        shown: &Command,
        limit: Option<Duration>,
    ) -> TaskResult<EndedCommand> {
        let open =
            self.open.as_ref().ok_or_else(|| Error::failed("a command ran outside any phase"))?;
        let (options, shown) = (self.shared.run.options, shown.to_string());
        writeln!(&open.file, "$ {shown}")?;
        self.tell(Event::CommandStarted { line: shown.clone() });
        let output = Section { log: &open.log, start: open.file.metadata()?.len() };
        let mut reader = BufReader::new(File::open(&open.log)?);
        reader.seek(SeekFrom::Start(output.start))?;
        let mut relay = || {
            let mut line = Vec::new();
            while options.verbose
                && reader
                    .by_ref()
                    .take(1 << 16)
                    .read_until(b'\n', &mut line)
                    .is_ok_and(|length| length > 0)
            {
                self.tell(Event::Output {
                    unit: self.id,
                    line: String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end().into(),
                });
            }
        };
        let deadlines = [
            (limit.map(|limit| Instant::now() + limit), Overrun::Command),
            (open.deadline, Overrun::Phase),
        ];
        let mut overrun = None;
        let exit = process::run(command, &open.file, self.shared.run.cancel, &mut || {
            relay();
            if let Some(text) = options.live.then(|| output.progress()).flatten() {
                self.tell(Event::Progress { unit: Some(self.id), text });
            }
            overrun = deadlines
                .iter()
                .find(|(deadline, _)| deadline.is_some_and(|deadline| Instant::now() >= deadline))
                .map(|(_, which)| *which);
            overrun = overrun.or(self.shared.units[self.id]
                .is_given_up
                .load(Ordering::Relaxed)
                .then_some(Overrun::Variant));
            overrun.is_none()
        });
        relay();
        let exit = exit.map_err(|error| {
            Box::new(Failure {
                error,
                excerpt: String::new(),
                log: None,
                command: Some(shown.clone()),
            })
        })?;
        Ok(EndedCommand { exit, overrun, shown, log: open.log.clone(), start: output.start })
    }

    pub fn failure(&self, action: &Action, ran: &EndedCommand) -> Box<Failure> {
        let subject = match &action.kind {
            ActionKind::Step { name, .. } => format!("the step `{name}` of {}", self.label()),
            ActionKind::Main => format!("the {} phase of {}", action.phase, self.label()),
        };
        self.failure_of(&subject, action.phase, ran)
    }

    pub fn failure_of(&self, subject: &str, phase: Phase, ran: &EndedCommand) -> Box<Failure> {
        let output = ran.output();
        let (error, excerpt) = match ran.overrun {
            Some(overrun) => {
                let setting = match overrun {
                    Overrun::Command => "its `timeout`".into(),
                    Overrun::Phase => format!("`timeout.{phase}`"),
                    Overrun::Variant => "`timeout.total`".into(),
                };
                (
                    Error::failed(format!("{subject} ran out of time"))
                        .help(format!("if it wasn't hanging, raise {setting}")),
                    output.tail(15),
                )
            }
            None => {
                let mut error = Error::failed(format!("{subject} failed ({})", ran.exit));
                error.help = self.hint(&|phrases| output.mentions(phrases));
                (error, output.errors())
            }
        };
        Box::new(Failure {
            error,
            excerpt,
            log: Some(ran.log.clone()),
            command: Some(ran.shown.clone()),
        })
    }

    /// The cure for a failure, given a way to search its output.
    pub fn hint(&self, mentions: &dyn Fn(&[&str]) -> bool) -> Option<String> {
        let is_full = |folder: &Utf8PathBuf| {
            rustix::fs::statvfs(folder.as_str())
                .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < 1 << 16)
        };
        if mentions(&["No space left on device", "Disk quota exceeded"]) || is_full(&self.logs) {
            return Some(Error::FULL_DISK.into());
        }
        if mentions(&OUT_OF_MEMORY) {
            return Some(
                "a compiler was killed for lack of memory: give the machine more, or build with less optimisation"
                    .into(),
            );
        }
        self.unit
            .recipe
            .hints
            .iter()
            .find(|hint| mentions(&[hint.phrase]))
            .map(|hint| hint.help.into())
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.end_phase();
    }
}

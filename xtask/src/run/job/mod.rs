//! Running a task's actions in order, each within the job budget.

mod explain;
mod phase_log;
mod watch;

pub use explain::{cure, failure};
pub use phase_log::{EndedCommand, Overrun, PhaseLog};
pub use watch::{Watch, find_observer};

use super::{
    bindings::Bindings,
    context::{Run, TaskResult},
    task_context::TaskContext,
};
use crate::{
    model::{Command, Error, ErrorKind, Event, Failure, Phase, UnitId, count},
    observe::Observer,
    plan::{Action, Folders, Parallelism, RunsIn, Unit},
    process::Exit,
};
use camino::Utf8PathBuf;
use std::{cell::OnceCell, rc::Rc, time::Instant};

pub struct Job<'a> {
    pub context: &'a TaskContext<'a>,
    pub run: Run<'a>,
    pub id: UnitId,
    pub unit: &'a Unit,
    pub bindings: Bindings,
    pub log_folder: Utf8PathBuf,
    pub started: Instant,
    pub has_lost_an_observation: bool,
    /// This is looked for only when it is needed, as that may start a container.
    observer: OnceCell<Option<Observer>>,
    /// Commands are observed only while this is set.
    watch: Option<Watch>,
    open_phase: Option<Rc<PhaseLog<'a>>>,
}

/// An action's command that has ended, well or badly.
pub struct Attempt {
    pub ended: EndedCommand,
    /// `${jobs}` stood for this number in it.
    pub jobs: usize,
}

impl<'a> Job<'a> {
    pub fn new(context: &'a TaskContext<'a>, own: Folders, log_folder: Utf8PathBuf) -> Self {
        let deps = context.received.deps.iter();
        let needed = deps.map(|(name, built)| (name.clone(), built.folders.clone())).collect();
        Self {
            context,
            run: context.run,
            id: context.task.unit,
            unit: context.unit,
            bindings: Bindings { own, needed },
            log_folder,
            started: Instant::now(),
            has_lost_an_observation: false,
            observer: OnceCell::new(),
            watch: None,
            open_phase: None,
        }
    }

    pub fn label(&self) -> String {
        self.run.plan.label(self.unit)
    }

    pub fn log_of(&self, phase: Phase) -> Utf8PathBuf {
        self.log_folder.join(format!("{phase}.log"))
    }

    /// A phase begins with its first command, so one with nothing to do leaves no trace.
    pub fn begin(&mut self, phase: Phase) -> TaskResult<Rc<PhaseLog<'a>>> {
        if let Some(open) = &self.open_phase
            && open.phase == phase
        {
            return Ok(open.clone());
        }
        self.end_phase();
        fs_err::create_dir_all(&self.log_folder)?;
        let open = Rc::new(PhaseLog::begin(self.context, phase, self.log_of(phase))?);
        self.open_phase = Some(open.clone());
        Ok(open)
    }

    pub fn has_open_phase(&self) -> bool {
        self.open_phase.is_some()
    }

    pub fn end_phase(&mut self) {
        self.open_phase = None;
    }

    fn observer(&self) -> Option<&Observer> {
        self.observer
            .get_or_init(|| find_observer(self.run, self.unit, RunsIn::Build).ok())
            .as_ref()
    }

    pub fn can_observe(&self) -> bool {
        self.observer().is_some()
    }

    pub fn stop_observing(&mut self) {
        self.observer = OnceCell::from(None);
    }

    /// Does some work, and returns with its result what its commands were seen to do.
    pub fn watch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Watch) {
        self.watch = Some(Watch::new(self.observer().cloned()));
        let result = work(self);
        let watch = self.watch.take().unwrap_or_else(|| Watch::new(None));
        self.has_lost_an_observation |= watch.is_lost;
        (result, watch)
    }

    /// Does some watched work, which can write only to `folders` if it is observed. Returns with
    /// its result the first other path that it tried to change.
    pub fn fenced<T>(
        &mut self,
        folders: Vec<Utf8PathBuf>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Option<Utf8PathBuf>) {
        if let Some(watch) = &mut self.watch {
            watch.fence = Some(folders);
        }
        let result = work(self);
        let Some(watch) = &mut self.watch else { return (result, None) };
        watch.fence = None;
        (result, watch.observations.last().and_then(|seen| seen.refused.first().cloned()))
    }

    /// Says whether the watched work must be done again, which will then not be observed.
    pub fn stops_observing_after(&mut self, watch: &Watch) -> bool {
        let needs_privileges = watch.needs_privileges(self.run, &self.label());
        if needs_privileges {
            self.stop_observing();
        }
        needs_privileges
    }

    /// Gives each of the task's actions to `perform`. After a failure it gives it only the steps
    /// that are marked `always`, and a failure among those is a warning.
    pub fn run_actions(
        &mut self,
        mut perform: impl FnMut(&mut Self, &'a Action) -> TaskResult,
    ) -> TaskResult {
        let task = self.context.task;
        for (index, action) in task.actions.iter().enumerate() {
            let Err(failure) = perform(self, action) else { continue };
            if failure.error.kind == ErrorKind::Interrupted {
                return Err(failure);
            }
            let rest = task.actions[index + 1..].iter().chain(&task.steps_after_failure);
            for step in rest.filter(|action| action.runs_after_failure()) {
                if let Some(open) = &self.open_phase {
                    open.lift_time_limit();
                }
                if let Err(second) = perform(self, step) {
                    self.run.tell(Event::Warning(second.error));
                }
            }
            return Err(failure);
        }
        Ok(())
    }

    /// Runs an action's command, which must succeed.
    pub fn perform(&mut self, action: &Action) -> TaskResult {
        self.perform_with(action, &|command| command)?;
        Ok(())
    }

    /// Does the same, with a last change to the command.
    pub fn perform_with(
        &mut self,
        action: &Action,
        adjust: &dyn Fn(Command) -> Command,
    ) -> TaskResult<EndedCommand> {
        let ended = self.attempt(action, adjust)?.ended;
        if ended.exit == Exit::SUCCESS { Ok(ended) } else { Err(self.failure(action, &ended)) }
    }

    /// Runs an action's command, and again in another way if it was our way that made it fail.
    pub fn attempt(
        &mut self,
        action: &Action,
        adjust: &dyn Fn(Command) -> Command,
    ) -> TaskResult<Attempt> {
        let log = self.begin(action.phase)?;
        if let Some(step) = action.step() {
            self.run.tell(Event::status("Running", format!("{}: {}", self.label(), step.name)));
        }
        let mut parallelism = &action.parallelism;
        let mut job_limit =
            self.unit.package.settings.jobs.unwrap_or(self.context.budget.pool.size);
        loop {
            let attempt = self.attempt_once(&log, action, adjust, parallelism, job_limit)?;
            let output = attempt.ended.output();
            if matches!(attempt.ended.exit, Exit::SUCCESS | Exit::Stopped) {
                return Ok(attempt);
            }
            if matches!(parallelism, Parallelism::Pipe { .. })
                && output.mentions(&["invalid --jobserver-auth string"])
            {
                // The project calls an old Make by its full path, and so not through our shim.
                parallelism = &Parallelism::Share;
                continue;
            }
            // A second attempt wouldn't read again what the first one's lost observation had.
            let is_lost = self.watch.as_ref().is_some_and(|watch| watch.is_lost);
            let can_shrink = *parallelism != Parallelism::Serial && attempt.jobs > 1 && !is_lost;
            if !can_shrink || !output.mentions(&explain::OUT_OF_MEMORY) {
                return Ok(attempt);
            }
            parallelism = &Parallelism::Share;
            job_limit = attempt.jobs / 2;
            let warning = Error::failed(format!(
                "a compiler of {} was killed for lack of memory; going on with {}",
                self.label(),
                count(job_limit, "job")
            ));
            self.run
                .tell(Event::Warning(warning.help("`memory-per-job` avoids this from the start")));
        }
    }

    fn attempt_once(
        &mut self,
        log: &PhaseLog,
        action: &Action,
        adjust: &dyn Fn(Command) -> Command,
        parallelism: &Parallelism,
        job_limit: usize,
    ) -> TaskResult<Attempt> {
        let budget = self.context.budget;
        let share = (*parallelism == Parallelism::Share).then(|| budget.pool.share(job_limit));
        let jobs = share.as_ref().map_or(job_limit, |share| share.jobs);
        let shown = adjust(self.bindings.standalone(self.unit, action, jobs));
        let command = match parallelism {
            Parallelism::Serial | Parallelism::Share => shown.clone(),
            Parallelism::Descriptors | Parallelism::Pipe { .. } => {
                let command = adjust(self.bindings.command(self.unit, action, jobs));
                let inherited_path = self.unit.environment.get("PATH").unwrap_or_default();
                budget.connect(command, parallelism, inherited_path)
            }
        };
        let start = |command: &Command| log.run(command, &shown, action.invocation.timeout);
        let ended = match &mut self.watch {
            Some(watch) => watch.run(command, &self.log_folder, start)?,
            None => start(&command)?,
        };
        Ok(Attempt { ended, jobs })
    }

    pub fn failure(&self, action: &Action, ended: &EndedCommand) -> Box<Failure> {
        let subject = match action.step() {
            Some(step) => format!("the step `{}` of {}", step.name, self.label()),
            None => format!("the {} phase of {}", action.phase, self.label()),
        };
        explain::failure(self.unit, &subject, action.phase, ended)
    }
}

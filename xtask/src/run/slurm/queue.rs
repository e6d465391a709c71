//! Submitting jobs, and watching them until each has ended.

use super::{
    JobRequest, JobSpec, Message,
    relay::{JobProgress, Relay},
};
use crate::{
    driver::{
        logs::Section,
        slurm::{self, JobId, Status, Submission},
    },
    files,
    model::{Command, Error, ErrorKind, Event, Result, UnitId, count},
    process::{self, Exit},
    run::Run,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(200);
/// Files tell of progress, so the controller, which a whole cluster shares, is asked ever more
/// rarely.
const QUICKEST: Duration = Duration::from_millis(500);
const SLOWEST: Duration = Duration::from_secs(30);
/// How long the controller may be out of reach.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Queue<'a> {
    run: Run<'a>,
    folder: &'a Utf8Path,
    program: &'a Utf8Path,
    relay: Relay<'a>,
    jobs: Vec<SlurmJob>,
    /// Why no more jobs are to start.
    stopped: Option<String>,
}

struct SlurmJob {
    spec: JobSpec,
    name: String,
    request: Utf8PathBuf,
    /// Set while Slurm has it.
    id: Option<JobId>,
    progress: JobProgress,
    heard: u64,
    ending: Option<Option<Error>>,
    is_lost: bool,
    waits_for: String,
}

impl<'a> Queue<'a> {
    pub fn new(run: Run<'a>, folder: &'a Utf8Path, program: &'a Utf8Path) -> Self {
        Self {
            run,
            folder,
            program,
            relay: Relay::new(run.events, run.plan.outline()),
            jobs: Vec::new(),
            stopped: None,
        }
    }

    pub fn work_off(
        mut self,
        specs: Vec<JobSpec>,
        request: &dyn Fn(&JobSpec) -> JobRequest,
        unfetched: &BTreeSet<UnitId>,
    ) -> Result<()> {
        let submitted = specs.into_iter().try_for_each(|spec| self.add(spec, request, unfetched));
        let result = submitted.and_then(|()| self.watch());
        if result.is_err() {
            self.cancel_all();
        }
        result
    }

    fn add(
        &mut self,
        spec: JobSpec,
        request: &dyn Fn(&JobSpec) -> JobRequest,
        unfetched: &BTreeSet<UnitId>,
    ) -> Result<()> {
        self.run.cancel.check()?;
        let (plan, index) = (self.run.plan, self.jobs.len());
        let variant = &plan.variants[spec.variant];
        let name = spec.dependency.map_or(variant.folder.file_name().unwrap_or_default(), |unit| {
            &plan.units[unit].package.name
        });
        let file = self.folder.join(format!("{index}-{name}.json"));
        files::write_json(&file, &request(&spec))?;
        files::write_atomically(&Message::file_for(&file), "")?;
        let lacks_source = spec
            .dependency
            .map_or(&variant.units[..], |_| spec.dependency.as_slice())
            .iter()
            .any(|unit| unfetched.contains(unit));
        let name = spec
            .dependency
            .map_or_else(|| variant.name.clone(), |unit| plan.label(&plan.units[unit]));
        let job = SlurmJob {
            spec,
            name,
            request: file,
            id: None,
            progress: JobProgress::default(),
            heard: 0,
            ending: None,
            is_lost: false,
            waits_for: String::new(),
        };
        self.jobs.push(job);
        if let Some(reason) = self
            .obstacle(index)
            .or_else(|| lacks_source.then(|| "a source couldn't be fetched".into()))
        {
            self.jobs[index].is_lost = true;
            self.relay.abandon(&self.jobs[index].spec, &reason);
        } else if let Err(error) = self.submit(index) {
            self.fail(index, error);
        }
        Ok(())
    }

    /// Why a job isn't to run.
    fn obstacle(&self, index: usize) -> Option<String> {
        let mut before = self.jobs[index].spec.after.iter().map(|before| &self.jobs[*before]);
        let failed = before.find(|job| job.is_lost || job.progress.has_failed);
        failed.map(|job| format!("`{}` failed", job.name)).or_else(|| self.stopped.clone())
    }

    fn submit(&mut self, index: usize) -> Result<()> {
        let job = &self.jobs[index];
        let variant = &self.run.plan.variants[job.spec.variant];
        let after: Vec<JobId> =
            job.spec.after.iter().filter_map(|before| self.jobs[*before].id).collect();
        let stem = job
            .request
            .file_stem()
            .and_then(|stem| stem.split_once('-'))
            .map_or("", |(_, name)| name);
        let submission = Submission {
            name: &format!("xtask-{stem}"),
            allocation: &variant.allocation,
            after: &after,
            output: &job.request.with_extension("log"),
            command: &Command::new([self.program.as_str(), "slurm-job", job.request.as_str()]),
        };
        let sbatch = submission.sbatch();
        (self.run.events)(Event::CommandStarted { line: sbatch.to_string() });
        // Stopped halfway, it could leave a job whose number we never learn.
        let answer =
            process::capture_regardless(&sbatch)?.or_fail(format!("submitting {}", job.name));
        let answer = answer.map_err(|error| {
            Error::input(error.message)
                .help(format!("check the `slurm` settings of `{}` against `sinfo`", variant.name))
        })?;
        let id = slurm::parse_id(&answer).ok_or_else(|| {
            Error::input(format!("sbatch named no job: {answer}")).help("check `slurm.args`")
        })?;
        (self.run.events)(Event::status("Submitted", format!("{} as job {id}", job.name)));
        self.jobs[index].id = Some(id);
        Ok(())
    }

    fn ids(&self) -> Vec<JobId> {
        self.jobs.iter().filter_map(|job| job.id).collect()
    }

    fn cancel_all(&self) {
        let ids = self.ids();
        if ids.is_empty() {
            return;
        }
        let scancel = slurm::scancel(&ids, false);
        match process::capture_regardless(&scancel)
            .and_then(|answer| answer.or_fail("cancelling the jobs"))
        {
            Ok(_) => (self.run.events)(Event::status("Cancelled", count(ids.len(), "job"))),
            Err(error) => (self.run.events)(Event::Warning(error.help(format!("run `{scancel}`")))),
        }
    }

    /// Slurm drops a job whose dependency failed by itself, but up to a minute later.
    fn cancel_the_pointless(&self) {
        let ids: Vec<JobId> = (0..self.jobs.len())
            .filter_map(|index| self.obstacle(index).and(self.jobs[index].id))
            .collect();
        if !ids.is_empty() {
            // It may complain of a job that runs already.
            let _ = process::capture(&slurm::scancel(&ids, true), self.run.cancel);
        }
    }

    fn watch(&mut self) -> Result<()> {
        let (mut pause, mut asked, mut answered) = (QUICKEST, Instant::now(), Instant::now());
        let mut known_troubles = 0;
        while !self.ids().is_empty() {
            thread::sleep(TICK);
            self.run.cancel.check()?;
            for index in 0..self.jobs.len() {
                if self.listen(index)? {
                    pause = QUICKEST;
                }
            }
            let troubled =
                self.jobs.iter().filter(|job| job.is_lost || job.progress.has_failed).count();
            if std::mem::replace(&mut known_troubles, troubled) != troubled {
                self.cancel_the_pointless();
                pause = QUICKEST;
            }
            if asked.elapsed() < pause {
                continue;
            }
            (pause, asked) = (pause.mul_f32(1.3).min(SLOWEST), Instant::now());
            let answer = process::capture(&slurm::squeue(&self.ids()), self.run.cancel)?;
            if answer.exit != Exit::SUCCESS && !answer.stderr.contains(slurm::FORGOTTEN) {
                if answered.elapsed() > PATIENCE {
                    return answer.or_fail("asking Slurm about the jobs").map(drop);
                }
                continue;
            }
            answered = Instant::now();
            let queue = slurm::parse_queue(&answer.stdout);
            for index in 0..self.jobs.len() {
                let Some(id) = self.jobs[index].id else { continue };
                match queue.get(&id) {
                    Some(status) if !status.has_ended() => self.tell_of_waiting(index, id, status),
                    status => self.close(index, id, status)?,
                }
            }
        }
        Ok(())
    }

    /// Returns whether the job has just said its last word.
    fn listen(&mut self, index: usize) -> Result<bool> {
        let job = &mut self.jobs[index];
        if job.id.is_none() || job.ending.is_some() {
            return Ok(false);
        }
        for message in Message::read_new(&Message::file_for(&job.request), &mut job.heard)? {
            match message {
                Message::Event(event) => {
                    self.relay.pass_on(&mut job.spec, &mut job.progress, event)
                }
                Message::Ended(error) => job.ending = Some(error),
            }
        }
        self.stop_after_failure(index);
        Ok(self.jobs[index].ending.is_some())
    }

    fn tell_of_waiting(&mut self, index: usize, id: JobId, status: &Status) {
        let job = &mut self.jobs[index];
        if status.is_pending()
            && !["None", "Dependency", &job.waits_for].contains(&status.reason.as_str())
        {
            job.waits_for.clone_from(&status.reason);
            (self.run.events)(Event::status(
                "Waiting",
                format!("{} as job {id}: {}", job.name, status.reason),
            ));
        }
    }

    /// A job passes only on its own last word. `status` is `None` if Slurm has forgotten it.
    fn close(&mut self, index: usize, id: JobId, status: Option<&Status>) -> Result<()> {
        self.listen(index)?;
        let obstacle = self.obstacle(index);
        let job = &mut self.jobs[index];
        job.id = None;
        match (job.ending.take(), obstacle) {
            (Some(None), _)
                if job.progress.has_failed || status.is_none_or(Status::has_succeeded) => {}
            (Some(Some(error)), _) if error.kind != ErrorKind::Interrupted => {
                self.fail(index, error)
            }
            (None, Some(reason))
                if job.heard == 0 && status.is_none_or(|status| status.state == "CANCELLED") =>
            {
                job.is_lost = true;
                self.relay.abandon(&job.spec, &reason);
            }
            _ => {
                let (state, log) = (
                    status.map_or("unknown", |status| &status.state),
                    job.request.with_extension("log"),
                );
                let help = match state {
                    "TIMEOUT" => "if it wasn't hanging, raise `slurm.time`",
                    "OUT_OF_MEMORY" => {
                        "ask for more with `--mem` in `slurm.args`, or set `memory-per-job`"
                    }
                    _ if job.heard == 0 => {
                        "the nodes must see the checkout, the build folder and the cache at the same paths"
                    }
                    _ => "see what Slurm says of the job",
                };
                let tail = Section { log: &log, start: 0 }.tail(5);
                let message =
                    format!("job {id} of {} ended early, in the state {state}\n{tail}", job.name);
                self.fail(
                    index,
                    Error::failed(message.trim_end()).help(format!("{help}; its log is {log}")),
                );
            }
        }
        Ok(())
    }

    fn fail(&mut self, index: usize, error: Error) {
        let job = &mut self.jobs[index];
        self.relay.fail(&job.spec, &mut job.progress, error);
        self.stop_after_failure(index);
    }

    /// As on one machine, what runs finishes and no more starts.
    fn stop_after_failure(&mut self, index: usize) {
        let job = &self.jobs[index];
        let matters =
            job.progress.has_failed && !self.run.plan.variants[job.spec.variant].allow_failure;
        if matters && !self.run.options.keep_going && self.stopped.is_none() {
            self.stopped = Some(format!("`{}` failed, and the run has no --keep-going", job.name));
        }
    }
}

//! Submitting jobs, and watching them until each has ended.

use super::{
    relay::{JobProgress, Relay},
    request::{JobRequest, Message},
    spec::JobSpec,
};
use crate::{
    driver::{
        logs::Section,
        slurm::{self, JobId, Status, Submission},
    },
    files,
    model::{Command, Error, ErrorKind, Event, Result, UnitId, count},
    process::{self, Exit},
    run::{context::Run, schedule},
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
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The controller may be out of reach for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

pub struct Queue<'a> {
    run: Run<'a>,
    folder: &'a Utf8Path,
    program: &'a Utf8Path,
    relay: Relay<'a>,
    jobs: Vec<SlurmJob>,
    /// No more jobs start once there is a reason here.
    stopped: Option<String>,
}

struct SlurmJob {
    spec: JobSpec,
    /// Messages call the job by this.
    label: String,
    /// Slurm and the job's files call it by this, which has no odd characters.
    plain_name: String,
    request_file: Utf8PathBuf,
    /// The job has an id while Slurm has the job.
    id: Option<JobId>,
    progress: JobProgress,
    bytes_heard: u64,
    last_word: Option<LastWord>,
    is_abandoned: bool,
    /// This is Slurm's last reason for keeping it waiting.
    waits_for: String,
}

enum LastWord {
    Finished,
    CutShort(Error),
}

impl SlurmJob {
    fn log(&self) -> Utf8PathBuf {
        self.request_file.with_extension("log")
    }

    fn can_no_longer_succeed(&self) -> bool {
        self.is_abandoned || self.progress.has_failed
    }
}

impl<'a> Queue<'a> {
    pub fn new(run: Run<'a>, folder: &'a Utf8Path, program: &'a Utf8Path) -> Self {
        let relay = Relay::new(run.events, run.plan.outline(run.root));
        Self { run, folder, program, relay, jobs: Vec::new(), stopped: None }
    }

    /// No job is submitted that needs one of the `unfetched` units.
    pub fn run_all(
        mut self,
        specs: Vec<JobSpec>,
        request_for: &dyn Fn(&JobSpec) -> JobRequest,
        unfetched: &BTreeSet<UnitId>,
    ) -> Result<()> {
        let submit_and_watch = || {
            for spec in specs {
                self.run.cancel.check()?;
                let request = request_for(&spec);
                self.add(spec, &request, unfetched)?;
            }
            self.watch()
        };
        let result = submit_and_watch();
        if result.is_err() {
            self.cancel_all();
        }
        result
    }

    fn add(
        &mut self,
        spec: JobSpec,
        request: &JobRequest,
        unfetched: &BTreeSet<UnitId>,
    ) -> Result<()> {
        let plan = self.run.plan;
        let index = self.jobs.len();
        let variant = &plan.variants[spec.variant];
        let (label, plain_name, lacks_source) = match spec.dependency {
            Some(id) => {
                (plan.label(&plan.units[id]), plan.units[id].name(), unfetched.contains(&id))
            }
            None => (
                variant.name.clone(),
                variant.folder.file_name().unwrap_or_default(),
                variant.units.iter().any(|id| unfetched.contains(id)),
            ),
        };
        let request_file = self.folder.join(format!("{index}-{plain_name}.json"));
        files::write_json(&request_file, request)?;
        files::write_atomically(&Message::file_for(&request_file), "")?;
        self.jobs.push(SlurmJob {
            spec,
            label,
            plain_name: plain_name.into(),
            request_file,
            id: None,
            progress: JobProgress::default(),
            bytes_heard: 0,
            last_word: None,
            is_abandoned: false,
            waits_for: String::new(),
        });

        if let Some(reason) = self.obstacle(index) {
            self.abandon(index, &reason);
        } else if lacks_source {
            self.abandon(index, "a source couldn't be fetched");
        } else if let Err(error) = self.submit(index) {
            self.fail(index, error);
        }
        Ok(())
    }

    /// Returns why a job isn't to start.
    fn obstacle(&self, index: usize) -> Option<String> {
        let mut earlier = self.jobs[index].spec.after.iter().map(|earlier| &self.jobs[*earlier]);
        match earlier.find(|job| job.can_no_longer_succeed()) {
            Some(job) => Some(format!("`{}` failed", job.label)),
            None => self.stopped.clone(),
        }
    }

    fn submit(&mut self, index: usize) -> Result<()> {
        let job = &self.jobs[index];
        let variant = &self.run.plan.variants[job.spec.variant];
        let after: Vec<JobId> =
            job.spec.after.iter().filter_map(|earlier| self.jobs[*earlier].id).collect();
        let submission = Submission {
            name: &format!("xtask-{}", job.plain_name),
            allocation: &variant.allocation,
            after: &after,
            output: &job.log(),
            command: &Command::new([self.program.as_str(), "slurm-job", job.request_file.as_str()]),
        };
        let sbatch = submission.sbatch();
        self.run.tell(Event::CommandStarted { line: self.run.secrets.command_line(&sbatch) });

        // Stopped halfway, sbatch could leave a job whose number we never learn.
        let answer = process::capture_regardless(&sbatch)?;
        let answer = answer.or_fail(format!("submitting {}", job.label)).map_err(|error| {
            let help = format!("check the `slurm` settings of `{}` against `sinfo`", variant.name);
            Error::input(error.message).help(help)
        })?;
        let Some(id) = slurm::parse_id(&answer) else {
            return Err(
                Error::input(format!("sbatch named no job: {answer}")).help("check `slurm.args`")
            );
        };
        self.run.tell(Event::status("Submitted", format!("{} as job {id}", job.label)));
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
        let answer = process::capture_regardless(&scancel);
        match answer.and_then(|answer| answer.or_fail("cancelling the jobs")) {
            Ok(_) => self.run.tell(Event::status("Cancelled", count(ids.len(), "job"))),
            Err(error) => {
                let line = self.run.secrets.command_line(&scancel);
                self.run.tell(Event::Warning(error.help(format!("run `{line}`"))));
            }
        }
    }

    /// Slurm drops a job whose dependency failed by itself, but up to a minute later.
    fn cancel_obstructed(&self) {
        let obstructed = (0..self.jobs.len()).filter(|index| self.obstacle(*index).is_some());
        let ids: Vec<JobId> = obstructed.filter_map(|index| self.jobs[index].id).collect();
        if !ids.is_empty() {
            // It may complain of a job that runs already.
            let _ = process::capture(&slurm::scancel(&ids, true), self.run.cancel);
        }
    }

    fn watch(&mut self) -> Result<()> {
        let mut pause = SHORTEST_PAUSE;
        let mut last_asked = Instant::now();
        let mut last_answered = Instant::now();
        let mut known_failures = 0;
        while !self.ids().is_empty() {
            thread::sleep(TICK);
            self.run.cancel.check()?;
            for index in 0..self.jobs.len() {
                if self.listen(index)? {
                    pause = SHORTEST_PAUSE;
                }
            }
            let failures = self.jobs.iter().filter(|job| job.can_no_longer_succeed()).count();
            if failures != known_failures {
                known_failures = failures;
                self.cancel_obstructed();
                pause = SHORTEST_PAUSE;
            }
            if last_asked.elapsed() < pause {
                continue;
            }

            pause = pause.mul_f32(1.3).min(LONGEST_PAUSE);
            last_asked = Instant::now();
            let answer = process::capture(&slurm::squeue(&self.ids()), self.run.cancel)?;
            if answer.exit == Exit::SUCCESS || answer.stderr.contains(slurm::FORGOTTEN) {
                last_answered = Instant::now();
                self.update_from(&answer.stdout)?;
            } else if last_answered.elapsed() > LONGEST_SILENCE {
                answer.or_fail("asking Slurm about the jobs")?;
            }
        }
        Ok(())
    }

    fn update_from(&mut self, squeue_output: &str) -> Result<()> {
        let statuses = slurm::parse_queue(squeue_output);
        for index in 0..self.jobs.len() {
            let Some(id) = self.jobs[index].id else { continue };
            match statuses.get(&id) {
                Some(status) if !status.has_ended() => self.tell_of_waiting(index, id, status),
                status => self.close(index, id, status)?,
            }
        }
        Ok(())
    }

    /// Passes on the job's new events, and returns whether it has just said its last word.
    fn listen(&mut self, index: usize) -> Result<bool> {
        let job = &mut self.jobs[index];
        if job.id.is_none() || job.last_word.is_some() {
            return Ok(false);
        }
        for message in
            Message::read_new(&Message::file_for(&job.request_file), &mut job.bytes_heard)?
        {
            match message {
                Message::Event(event) => {
                    self.relay.pass_on(&mut job.spec, &mut job.progress, event)
                }
                Message::Ended(None) => job.last_word = Some(LastWord::Finished),
                Message::Ended(Some(error)) => job.last_word = Some(LastWord::CutShort(error)),
            }
        }
        self.stop_if_failed(index);
        Ok(self.jobs[index].last_word.is_some())
    }

    fn tell_of_waiting(&mut self, index: usize, id: JobId, status: &Status) {
        let job = &mut self.jobs[index];
        let is_news = !["None", "Dependency", &job.waits_for].contains(&status.reason.as_str());
        if status.is_pending() && is_news {
            job.waits_for.clone_from(&status.reason);
            let text = format!("{} as job {id}: {}", job.label, status.reason);
            self.run.tell(Event::status("Waiting", text));
        }
    }

    /// A job passes only on its own last word. It has no `status` if Slurm has forgotten it.
    fn close(&mut self, index: usize, id: JobId, status: Option<&Status>) -> Result<()> {
        self.listen(index)?;
        let obstacle = self.obstacle(index);
        let job = &mut self.jobs[index];
        job.id = None;
        let is_explained = job.progress.has_failed || status.is_none_or(Status::has_succeeded);
        let never_started =
            job.bytes_heard == 0 && status.is_none_or(|status| status.state == "CANCELLED");
        match (job.last_word.take(), obstacle) {
            (Some(LastWord::Finished), _) if is_explained => {}
            (Some(LastWord::CutShort(error)), _) if error.kind != ErrorKind::Interrupted => {
                self.fail(index, error);
            }
            (None, Some(reason)) if never_started => self.abandon(index, &reason),
            _ => {
                let error = ended_early(job, id, status);
                self.fail(index, error);
            }
        }
        Ok(())
    }

    fn abandon(&mut self, index: usize, reason: &str) {
        self.jobs[index].is_abandoned = true;
        self.relay.abandon(&self.jobs[index].spec, reason);
    }

    fn fail(&mut self, index: usize, error: Error) {
        let job = &mut self.jobs[index];
        self.relay.fail(&job.spec, &mut job.progress, error);
        self.stop_if_failed(index);
    }

    fn stop_if_failed(&mut self, index: usize) {
        let job = &self.jobs[index];
        if job.progress.has_failed && self.stopped.is_none() {
            let keep_going = self.run.options.keep_going;
            self.stopped =
                schedule::reason_to_stop(self.run.plan, keep_going, &job.label, [job.spec.variant]);
        }
    }
}

fn ended_early(job: &SlurmJob, id: JobId, status: Option<&Status>) -> Error {
    let state = status.map_or("unknown", |status| &status.state);
    let help = match state {
        "TIMEOUT" => "if it wasn't hanging, raise `slurm.time`",
        "OUT_OF_MEMORY" => "ask for more with `--mem` in `slurm.args`, or set `memory-per-job`",
        _ if job.bytes_heard == 0 => {
            "the nodes must see the checkout, the build directory and the cache at the same paths"
        }
        _ => "see what Slurm says of the job",
    };
    let log = job.log();
    let tail = Section { log: &log, start: 0 }.tail(5);
    let message = format!("job {id} of {} ended early, in the state {state}\n{tail}", job.label);
    Error::failed(message.trim_end()).help(format!("{help}; its log is {log}"))
}

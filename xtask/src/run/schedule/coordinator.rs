//! The one loop that hands ready tasks to workers, within the budget, and hears their results.

use super::dispatcher::{Dispatcher, MAX_FETCHES};
use crate::{
    model::{Cancel, Error, Event, Events, Result, UnitId},
    plan::{Plan, Task, TaskId},
    run::{
        budget::{SlotPool, Slots},
        context::TaskResult,
        output::{Outputs, Received, TaskOutput},
    },
};
use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(20);
const MEMORY_CHECK: Duration = Duration::from_millis(250);

/// Runs one task on a worker. The flag is set if the task's variants run out of time meanwhile.
type Execute<'a> = dyn Fn(&Task, Received, &AtomicBool) -> TaskResult<TaskOutput> + Sync + 'a;

pub struct Coordinator<'a> {
    pub plan: &'a Plan,
    pub tasks: &'a [Task],
    pub pool: &'a SlotPool,
    pub events: Events<'a>,
    pub cancel: &'a Cancel,
    pub is_memory_short: &'a dyn Fn() -> bool,
    pub execute: &'a Execute<'a>,
}

pub struct Finished {
    pub outputs: Outputs,
    /// Each unit that was built to its end took this long.
    pub build_times: BTreeMap<UnitId, Duration>,
}

struct TaskEnded {
    id: TaskId,
    result: TaskResult<TaskOutput>,
    time: Duration,
}

/// What changes as the run goes on.
struct Progress<'a> {
    dispatcher: Dispatcher<'a>,
    slots: Slots<'a>,
    finished: Finished,
    last_tick: Instant,
    last_memory_check: Instant,
    has_warned_of_memory: bool,
}

impl<'a> Coordinator<'a> {
    pub fn run(&self, dispatcher: Dispatcher<'a>) -> Result<Finished> {
        // Workers never wait for each other, and the loop runs on none of them, so even one thread
        // is enough to finish.
        let threads = (self.pool.size + MAX_FETCHES).min(self.tasks.len()).max(1);
        let workers = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let workers = workers.map_err(|cause| Error::failed(cause.to_string()))?;

        let mut progress = Progress {
            dispatcher,
            slots: Slots::new(self.pool),
            finished: Finished { outputs: Outputs::default(), build_times: BTreeMap::new() },
            last_tick: Instant::now(),
            last_memory_check: Instant::now(),
            has_warned_of_memory: false,
        };
        let out_of_time: Vec<AtomicBool> =
            self.tasks.iter().map(|_| AtomicBool::new(false)).collect();
        workers.in_place_scope(|scope| self.run_loop(scope, &mut progress, &out_of_time));

        let Finished { outputs, mut build_times } = progress.finished;
        build_times.retain(|unit, _| outputs.built.contains_key(unit));
        Ok(Finished { outputs, build_times })
    }

    fn run_loop<'scope>(
        &'scope self,
        scope: &rayon::Scope<'scope>,
        progress: &mut Progress,
        out_of_time: &'scope [AtomicBool],
    ) {
        let (sender, results) = mpsc::channel();
        loop {
            if self.cancel.is_cancelled() {
                progress.dispatcher.interrupt();
            }
            self.pool.set_demand(progress.dispatcher.demand());
            while let Some(id) = self.start_next(progress) {
                let task = &self.tasks[id];
                let received =
                    progress.finished.outputs.hand_to(task.unit, &self.plan.units[task.unit]);
                let sender = sender.clone();
                let execute = self.execute;
                scope.spawn(move |_| {
                    let started = Instant::now();
                    let result = catching_panics(|| execute(task, received, &out_of_time[id]));
                    let _ = sender.send(TaskEnded { id, result, time: started.elapsed() });
                });
            }
            progress.slots.release_spare();
            if progress.dispatcher.running().next().is_none() {
                progress.slots.release_all();
                return;
            }

            let ended = if progress.slots.is_withholding() {
                // Tokens must be caught as they come back, before a running Make takes them again.
                self.pool.wait_for_token(TICK);
                progress.slots.withhold();
                results.try_recv().ok()
            } else {
                results.recv_timeout(TICK).ok()
            };
            self.watch_clocks(progress, out_of_time);
            self.watch_memory(progress);
            if let Some(ended) = ended {
                self.finish(progress, ended);
            }
        }
    }

    fn start_next(&self, progress: &mut Progress) -> Option<TaskId> {
        if !progress.dispatcher.has_ready_tasks() {
            return None;
        }
        let has_slot = if progress.dispatcher.is_idle() {
            progress.slots.reset_while_idle();
            true
        } else {
            progress.slots.reserve_another()
        };
        let id = progress.dispatcher.start_next(has_slot)?;
        if !self.tasks[id].is_fetch() {
            progress.slots.task_started();
        }
        Some(id)
    }

    fn finish(&self, progress: &mut Progress, TaskEnded { id, result, time }: TaskEnded) {
        let task = &self.tasks[id];
        if !task.is_fetch() {
            progress.slots.task_ended();
        }
        if task.builds() {
            *progress.finished.build_times.entry(task.unit).or_default() += time;
        }
        match result {
            Ok(output) => {
                progress.finished.outputs.record(task.unit, output);
                progress.dispatcher.succeed(id);
            }
            Err(failure) => progress.dispatcher.fail(id, *failure),
        }
    }

    fn watch_clocks(&self, progress: &mut Progress, out_of_time: &[AtomicBool]) {
        let now = Instant::now();
        progress.dispatcher.pass_time(now - progress.last_tick);
        progress.last_tick = now;
        for id in progress.dispatcher.running() {
            if progress.dispatcher.is_given_up(id) {
                out_of_time[id].store(true, Ordering::Relaxed);
            }
        }
    }

    fn watch_memory(&self, progress: &mut Progress) {
        if progress.last_memory_check.elapsed() < MEMORY_CHECK {
            return;
        }
        progress.last_memory_check = Instant::now();
        if !(self.is_memory_short)() {
            progress.slots.stop_withholding();
            return;
        }
        progress.slots.withhold();
        if !progress.has_warned_of_memory {
            progress.has_warned_of_memory = true;
            (self.events)(Event::Note("memory is short, so new jobs are held back".into()));
        }
    }
}

/// A worker that died in silence would leave the loop waiting for ever.
fn catching_panics(work: impl FnOnce() -> TaskResult<TaskOutput>) -> TaskResult<TaskOutput> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => Err(Error::failed("xtask itself crashed; please report this").into()),
    }
}

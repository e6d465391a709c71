//! The run's rules: which ready task starts next, and what a failure or a time limit stops.

use super::{
    clocks::Clocks,
    scheduler::{Node, Scheduler},
};
use crate::{
    model::{Error, ErrorKind, Event, Events, Failure},
    plan::{Plan, Task, TaskId, Work},
};
use std::{collections::BTreeSet, time::Duration};

/// Fetches wait on the network, so this many run beside the budget.
pub const MAX_FETCHES: usize = 4;
const INTERRUPTED: &str = "the run was interrupted";

/// Returns why no more work is to start after `name` has failed for these variants, if that is so.
/// Slurm's jobs are stopped by the same rule.
pub fn reason_to_stop(
    plan: &Plan,
    keep_going: bool,
    name: &str,
    variants: impl IntoIterator<Item = usize>,
) -> Option<String> {
    let is_allowed = variants.into_iter().all(|variant| plan.variants[variant].allow_failure);
    if keep_going || is_allowed {
        return None;
    }
    Some(format!("`{name}` failed, and the run has no --keep-going"))
}

pub struct Dispatcher<'a> {
    plan: &'a Plan,
    tasks: &'a [Task],
    keep_going: bool,
    events: Events<'a>,
    scheduler: Scheduler,
    running: BTreeSet<TaskId>,
    clocks: Clocks,
    /// These variants can no longer pass, and work that only they need is dropped.
    given_up: BTreeSet<usize>,
}

impl<'a> Dispatcher<'a> {
    /// `costs` holds each task's expected duration.
    pub fn new(
        plan: &'a Plan,
        tasks: &'a [Task],
        costs: &[u64],
        keep_going: bool,
        events: Events<'a>,
    ) -> Self {
        let mut nodes = Vec::new();
        for (task, cost) in tasks.iter().zip(costs) {
            nodes.push(Node { needs: &task.needs, after: task.after, cost: *cost });
        }
        let mut dispatcher = Self {
            plan,
            tasks,
            keep_going,
            events,
            scheduler: Scheduler::new(&nodes),
            running: BTreeSet::new(),
            clocks: Clocks::new(plan),
            given_up: BTreeSet::new(),
        };
        // What the machine lacks doesn't matter to a run that only fetches or only tests.
        if tasks.iter().any(Task::builds) {
            for (index, variant) in plan.variants.iter().enumerate() {
                if let Some(problem) = variant.problems.first() {
                    dispatcher.give_up(index, problem.clone());
                }
            }
        }
        dispatcher
    }

    /// Counts a task as done without running it.
    pub fn skip(&mut self, id: TaskId) {
        if self.scheduler.take(id) {
            self.scheduler.succeed(id);
        }
    }

    pub fn running(&self) -> impl Iterator<Item = TaskId> {
        self.running.iter().copied()
    }

    pub fn has_ready_tasks(&self) -> bool {
        self.scheduler.ready().len() > 0
    }

    /// Returns how many tasks are running, or would be if they had a slot.
    pub fn demand(&self) -> usize {
        let tasks = self.running().chain(self.scheduler.ready());
        let (suites_in_turn, others): (Vec<_>, Vec<_>) =
            tasks.partition(|id| self.is_suite(*id) && !self.may_run_side_by_side(*id));
        others.len() + suites_in_turn.len().min(1)
    }

    fn is_suite(&self, id: TaskId) -> bool {
        matches!(self.tasks[id].work, Work::Test(..))
    }

    /// Suites may fight over GPUs, ports and files, which only the user can rule out.
    fn may_run_side_by_side(&self, id: TaskId) -> bool {
        self.plan.units[self.tasks[id].unit].package.settings.test.side_by_side
    }

    /// Says whether no running task holds a slot of the budget.
    pub fn is_idle(&self) -> bool {
        self.running().all(|id| self.tasks[id].is_fetch())
    }

    /// Returns the task to start now, which counts as running from here on. All but a fetch need
    /// a slot.
    pub fn start_next(&mut self, has_slot: bool) -> Option<TaskId> {
        let fetches = self.running().filter(|id| self.tasks[*id].is_fetch()).count();
        let suites: Vec<TaskId> = self.running().filter(|id| self.is_suite(*id)).collect();
        let may_join_suites = |id: &TaskId| {
            suites.is_empty() || suites.iter().chain([id]).all(|id| self.may_run_side_by_side(*id))
        };
        let may_start = |id: &TaskId| match self.tasks[*id].work {
            Work::Fetch(_) => fetches < MAX_FETCHES,
            Work::Test(..) => has_slot && may_join_suites(id),
            _ => has_slot,
        };
        // A project that has begun goes on before another begins, so that results come early.
        let begun = self.scheduler.ready().filter(|id| self.tasks[*id].continues_a_build());
        let id = begun.chain(self.scheduler.ready()).find(may_start)?;
        self.scheduler.take(id);
        self.running.insert(id);
        Some(id)
    }

    pub fn succeed(&mut self, id: TaskId) {
        self.running.remove(&id);
        self.scheduler.succeed(id);
    }

    pub fn fail(&mut self, id: TaskId, failure: Failure) {
        self.running.remove(&id);
        let task = &self.tasks[id];
        let unit = task.unit;
        if failure.error.kind == ErrorKind::Interrupted {
            (self.events)(Event::Abandoned { unit, reason: INTERRUPTED.into() });
        } else {
            (self.events)(Event::Failed { unit, failure });
        }

        let name = self.plan.units[unit].name();
        let dropped = self.scheduler.fail(id);
        self.announce(&dropped, &format!("`{name}` failed"));

        let variants = self.plan.variants_of(task);
        if let Some(reason) = reason_to_stop(self.plan, self.keep_going, name, variants) {
            // A project that has begun is built to its end. One that hasn't loses its first task
            // here, and the others with it.
            self.abandon(|task| !task.continues_a_build(), &reason);
        }
    }

    pub fn interrupt(&mut self) {
        self.abandon(|_| true, INTERRUPTED);
    }

    /// Charges the time to the variants whose tasks are running.
    pub fn pass_time(&mut self, passed: Duration) {
        let running =
            self.running().flat_map(|id| self.plan.variants_of(&self.tasks[id])).collect();
        for index in self.clocks.charge(passed, running) {
            let variant = &self.plan.variants[index];
            let limit = humantime::format_duration(variant.time_limit.unwrap_or_default());
            let error = Error::failed(format!("`{}` ran out of its {limit}", variant.name));
            self.give_up(index, error.help("raise `timeout.total`"));
        }
    }

    /// Says whether every variant that needs the task has been given up.
    pub fn is_given_up(&self, id: TaskId) -> bool {
        self.plan.variants_of(&self.tasks[id]).all(|variant| self.given_up.contains(&variant))
    }

    /// Fails a variant as a whole, and drops the work that only such variants need.
    fn give_up(&mut self, variant: usize, error: Error) {
        let reason = error.message.clone();
        (self.events)(Event::VariantFailed { variant, error });
        self.given_up.insert(variant);
        let unwanted: Vec<bool> = (0..self.tasks.len()).map(|id| self.is_given_up(id)).collect();
        let dropped = self.scheduler.cancel(|id| unwanted[id]);
        self.announce(&dropped, &reason);
    }

    fn abandon(&mut self, is_unwanted: impl Fn(&Task) -> bool, reason: &str) {
        let dropped = self.scheduler.cancel(|id| is_unwanted(&self.tasks[id]));
        self.announce(&dropped, reason);
    }

    fn announce(&self, dropped: &[TaskId], reason: &str) {
        let units: BTreeSet<_> = dropped.iter().flat_map(|id| self.tasks[*id].units()).collect();
        for unit in units {
            (self.events)(Event::Abandoned { unit: *unit, reason: reason.into() });
        }
    }
}

//! The one loop that hands ready tasks to workers, within the budget, and hears their results.

use super::{
    Shared, TaskResult,
    clocks::Clocks,
    dependency, fetch, project,
    scheduler::{Scheduler, Task, TaskId},
    testing,
};
use crate::{
    files, host,
    model::{Error, ErrorKind, Event, Phase, Result, Role, UnitId},
    plan::Unit,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{atomic::Ordering, mpsc},
    time::{Duration, Instant},
};

/// Fetches wait on the network, so they run beside the budget.
const MAX_FETCHES: usize = 4;
const TICK: Duration = Duration::from_millis(20);
const MEMORY_CHECK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Fetch,
    Build,
    Test,
}

struct Coordinator<'a> {
    shared: &'a Shared<'a>,
    /// A fetch serves all the units that have its source. Other tasks have one unit.
    tasks: Vec<(Work, Vec<UnitId>)>,
    scheduler: Scheduler,
    running: BTreeMap<TaskId, Instant>,
    /// Slots of finished tasks, which the next ones get before any Make can.
    spare_slots: usize,
    /// Slots kept from everybody while memory is short.
    withheld: Option<usize>,
    memory_checked: Instant,
    has_warned_of_memory: bool,
    clocks: Clocks,
    /// Variants that can no longer pass, and whose work is dropped.
    given_up: Vec<bool>,
    /// Each package's longest recent build, in milliseconds.
    durations: BTreeMap<String, u64>,
}

pub fn coordinate(shared: &Shared) -> Result<()> {
    let plan = shared.run.plan;
    let memory = shared.run.store.host_cache_file("durations");
    let remembered: BTreeMap<String, u64> = files::read_json(&memory).unwrap_or_default();
    let (tasks, graph) = lay_out(shared, &remembered);
    let mut coordinator = Coordinator {
        shared,
        scheduler: Scheduler::new(&graph),
        running: BTreeMap::new(),
        spare_slots: 0,
        withheld: None,
        memory_checked: Instant::now(),
        has_warned_of_memory: false,
        clocks: Clocks::new(plan),
        given_up: vec![false; plan.variants.len()],
        durations: remembered.clone(),
        tasks,
    };
    for (index, variant) in
        plan.variants.iter().enumerate().filter(|_| !shared.run.options.tests.no_build)
    {
        if let Some(problem) =
            variant.problems.first().filter(|_| shared.run.options.until != Phase::Fetch)
        {
            coordinator.give_up(index, problem.clone());
        }
    }
    // Workers never wait for each other, and this loop runs on none of them, so one thread is
    // enough to finish.
    let threads = (shared.budget.size + MAX_FETCHES).min(coordinator.tasks.len()).max(1);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|cause| Error::failed(cause.to_string()))?;
    pool.in_place_scope(|scope| coordinator.run(scope));
    if coordinator.durations != remembered {
        let _ = files::write_json(&memory, &coordinator.durations);
    }
    Ok(())
}

fn lay_out(
    shared: &Shared,
    durations: &BTreeMap<String, u64>,
) -> (Vec<(Work, Vec<UnitId>)>, Vec<Task>) {
    let (plan, options) = (shared.run.plan, shared.run.options);
    let (mut tasks, mut graph): (Vec<(Work, Vec<UnitId>)>, _) = (Vec::new(), Vec::new());
    let (mut fetches, mut builds) = (BTreeMap::new(), BTreeMap::new());
    for (id, unit) in plan.units.iter().enumerate() {
        let mut add = |work, needs, cost| {
            tasks.push((work, vec![id]));
            graph.push(Task { needs, cost });
            tasks.len() - 1
        };
        let mut needs = Vec::new();
        if let Some(source) = unit.source.as_ref().filter(|_| fetch::is_needed(shared.run, unit)) {
            needs.push(
                *fetches.entry(source.id()).or_insert_with(|| add(Work::Fetch, Vec::new(), 1)),
            );
        }
        let fetch = needs.first().copied();
        if options.until != Phase::Fetch {
            needs.extend(unit.package.needs.iter().map(|(name, _)| builds[&unit.needs[name]]));
            let cost = durations
                .get(&unit.package.name)
                .copied()
                .unwrap_or_else(|| guess_cost(shared, unit));
            let build = add(Work::Build, needs, cost);
            builds.insert(id, build);
            if unit.tests.is_some() {
                add(Work::Test, vec![build], 1);
            }
        }
        if let Some(units) =
            fetch.map(|fetch| &mut tasks[fetch].1).filter(|units| !units.contains(&id))
        {
            units.push(id);
        }
    }
    (tasks, graph)
}

/// Packages that were never built count alike, but the one with more files goes later: as the last
/// build left, it is the likelier to keep every core busy.
fn guess_cost(shared: &Shared, unit: &Unit) -> u64 {
    let breadth =
        unit.source.as_ref().map_or(0, |source| shared.run.sources().listing_size(source));
    10_000 - u64::from(breadth.checked_ilog2().unwrap_or(0))
}

impl<'a> Coordinator<'a> {
    fn run(&mut self, scope: &rayon::Scope<'a>) {
        let (sender, results) = mpsc::channel();
        loop {
            if self.shared.run.cancel.is_cancelled() {
                self.abandon(|_| true, "the run was interrupted");
            }
            self.shared
                .competing
                .store(self.running.len() + self.scheduler.ready().len(), Ordering::Relaxed);
            while let Some(id) = self.next() {
                let (shared, sender, (work, units)) =
                    (self.shared, sender.clone(), self.tasks[id].clone());
                scope.spawn(move |_| {
                    let result = catch_unwind(AssertUnwindSafe(|| perform(shared, work, &units)));
                    let _ = sender.send((
                        id,
                        result.unwrap_or_else(|_| {
                            Err(Error::failed("xtask itself crashed; please report this").into())
                        }),
                    ));
                });
            }
            match &mut self.withheld {
                Some(withheld) => *withheld += std::mem::take(&mut self.spare_slots),
                None => self.shared.budget.give_back(std::mem::take(&mut self.spare_slots)),
            }
            if self.running.is_empty() {
                return self.shared.budget.give_back(self.withheld.unwrap_or(0));
            }
            let result = match &mut self.withheld {
                Some(withheld) => {
                    self.shared.budget.await_token(TICK);
                    *withheld += self.shared.budget.take(self.shared.budget.size);
                    results.try_recv().ok()
                }
                None => results.recv_timeout(TICK).ok(),
            };
            self.watch_clocks();
            self.watch_memory();
            if let Some((id, result)) = result {
                self.finish(id, result);
            }
        }
    }

    fn count_running(&self, work: Work) -> usize {
        self.running.keys().filter(|id| self.tasks[**id].0 == work).count()
    }

    fn next(&mut self) -> Option<TaskId> {
        let (fetches, tests) = (self.count_running(Work::Fetch), self.count_running(Work::Test));
        let (budget, is_idle) = (&self.shared.budget, self.running.len() == fetches);
        if is_idle {
            let withheld = self.withheld.as_mut().map_or(0, std::mem::take);
            budget.give_back(std::mem::take(&mut self.spare_slots) + withheld);
            budget.refill();
            // However short memory is, one job must run, or the run would never end.
            self.spare_slots = budget.take(1);
            self.withheld.iter_mut().for_each(|withheld| *withheld = budget.take(budget.size));
        }
        if self.spare_slots == 0 && self.withheld.is_none() && self.scheduler.ready().len() > 0 {
            self.spare_slots = budget.take(1);
        }
        let has_slot = self.spare_slots > 0 && (is_idle || self.withheld.is_none());
        let id = self.scheduler.ready().find(|id| match self.tasks[*id].0 {
            Work::Fetch => fetches < MAX_FETCHES,
            Work::Build => has_slot,
            // Suites that run side by side would fight over GPUs, ports and files.
            Work::Test => has_slot && tests == 0,
        })?;
        self.spare_slots -= usize::from(self.tasks[id].0 != Work::Fetch);
        self.scheduler.take(id);
        self.running.insert(id, Instant::now());
        Some(id)
    }

    fn finish(&mut self, id: TaskId, result: TaskResult) {
        let (plan, events) = (self.shared.run.plan, self.shared.run.events);
        let (work, units) = self.tasks[id].clone();
        let spent = self.running.remove(&id).map_or(0, |start| start.elapsed().as_millis() as u64);
        self.spare_slots += usize::from(work != Work::Fetch);
        let name = &plan.units[units[0]].package.name;
        let Err(failure) = result else {
            // A cache hit or a no-op says nothing of how long a build takes.
            if work == Work::Build && spent > self.durations.get(name).map_or(1_000, |old| old / 4)
            {
                self.durations.insert(name.clone(), spent);
            }
            return self.scheduler.succeed(id);
        };
        match failure.error.kind {
            ErrorKind::Interrupted => events(Event::Abandoned {
                unit: units[0],
                reason: "the run was interrupted".into(),
            }),
            _ => events(Event::Failed { unit: units[0], failure: *failure }),
        }
        let dropped = self.scheduler.fail(id);
        self.announce(&dropped, &format!("`{name}` failed"));
        let matters = self.variants_of(id).any(|variant| !plan.variants[variant].allow_failure);
        if matters && !self.shared.run.options.keep_going {
            self.abandon(|_| true, &format!("`{name}` failed, and the run has no --keep-going"));
        }
    }

    fn variants_of(&self, task: TaskId) -> impl Iterator<Item = usize> {
        self.tasks[task]
            .1
            .iter()
            .flat_map(|unit| self.shared.run.plan.units[*unit].variants.iter().copied())
    }

    fn abandon(&mut self, is_unwanted: impl Fn(&[UnitId]) -> bool, reason: &str) {
        let dropped = self.scheduler.cancel(|id| is_unwanted(&self.tasks[id].1));
        self.announce(&dropped, reason);
    }

    fn announce(&self, dropped: &[TaskId], reason: &str) {
        for unit in dropped.iter().flat_map(|id| &self.tasks[*id].1).collect::<BTreeSet<_>>() {
            (self.shared.run.events)(Event::Abandoned { unit: *unit, reason: reason.into() });
        }
    }

    /// Fails a variant as a whole, and stops the work that only such variants need.
    fn give_up(&mut self, variant: usize, error: Error) {
        let (shared, plan) = (self.shared, self.shared.run.plan);
        let reason = error.message.clone();
        (shared.run.events)(Event::VariantFailed { variant, error });
        self.given_up[variant] = true;
        for unit in plan.variants[variant]
            .units
            .iter()
            .filter(|unit| plan.units[**unit].variants.iter().all(|user| self.given_up[*user]))
        {
            shared.units[*unit].is_given_up.store(true, Ordering::Relaxed);
        }
        self.abandon(
            |units| {
                units.iter().all(|unit| shared.units[*unit].is_given_up.load(Ordering::Relaxed))
            },
            &reason,
        );
    }

    fn watch_clocks(&mut self) {
        let running: Vec<usize> =
            self.running.keys().flat_map(|id| self.variants_of(*id)).collect();
        for index in self.clocks.tick(running.into_iter()) {
            let variant = &self.shared.run.plan.variants[index];
            let limit = humantime::format_duration(variant.time_limit.unwrap_or_default());
            self.give_up(
                index,
                Error::failed(format!("`{}` ran out of its {limit}", variant.name))
                    .help("raise `timeout.total`"),
            );
        }
    }

    fn watch_memory(&mut self) {
        if self.memory_checked.elapsed() < MEMORY_CHECK {
            return;
        }
        self.memory_checked = Instant::now();
        if host::available_memory().is_none_or(|left| left >= self.shared.budget.memory_floor) {
            self.spare_slots += self.withheld.take().unwrap_or(0);
            return;
        }
        self.withheld.get_or_insert(0);
        if !std::mem::replace(&mut self.has_warned_of_memory, true) {
            (self.shared.run.events)(Event::Note(
                "memory is short, so new jobs are held back".into(),
            ));
        }
    }
}

fn perform(shared: &Shared, work: Work, units: &[UnitId]) -> TaskResult {
    let unit = units[0];
    match (work, shared.run.plan.units[unit].package.role) {
        (Work::Fetch, _) => fetch::fetch_ahead(shared, units),
        (Work::Build, Role::Dependency) => dependency::provide(shared, unit),
        (Work::Build, Role::Project) => project::build(shared, unit),
        (Work::Test, _) => testing::test(shared, unit),
    }
}

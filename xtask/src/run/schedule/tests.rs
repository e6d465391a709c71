//! The run's rules, on real plans whose tasks do nothing.

use super::{Coordinator, Dispatcher};
use crate::{
    model::{Cancel, Error, Event, Failure, Phase},
    plan::{
        Goal, Plan, Task, TaskId,
        scenario::{APP_AND_LIB, Scenario, task_name},
    },
    run::{budget::tests::pool_of, context::TaskResult, output::TaskOutput},
};
use insta::assert_snapshot;
use std::{
    sync::{
        Barrier, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

/// What happened in a run, as lines in order.
struct Log<'a> {
    plan: &'a Plan,
    lines: Mutex<Vec<String>>,
}

impl<'a> Log<'a> {
    fn new(plan: &'a Plan) -> Self {
        Self { plan, lines: Mutex::default() }
    }

    fn add(&self, line: String) {
        self.lines.lock().unwrap().push(line);
    }

    fn hear(&self, event: Event) {
        let label = |unit: usize| self.plan.label(&self.plan.units[unit]);
        self.add(match event {
            Event::Failed { unit, failure } => format!("! {}: {}", label(unit), failure.error),
            Event::Abandoned { unit, reason } => format!("- {}: {reason}", label(unit)),
            Event::VariantFailed { error, .. } => format!("! {error}"),
            other => format!("{other:?}"),
        });
    }

    fn text(&self) -> String {
        self.lines.lock().unwrap().join("\n")
    }
}

fn dispatcher<'a>(
    plan: &'a Plan,
    keep_going: bool,
    events: &'a (dyn Fn(Event) + Sync),
) -> Dispatcher<'a> {
    let costs = vec![1; plan.tasks.len()];
    let mut dispatcher = Dispatcher::new(plan, &plan.tasks, &costs, keep_going, events);
    for (id, task) in plan.tasks.iter().enumerate() {
        if task.is_fetch() {
            dispatcher.skip(id);
        }
    }
    dispatcher
}

/// Runs the tasks one at a time. Each takes a minute, and the one of the given name fails.
fn run_in_turn(plan: &Plan, keep_going: bool, failing: &str) -> String {
    let log = Log::new(plan);
    let events = |event| log.hear(event);
    let mut dispatcher = dispatcher(plan, keep_going, &events);
    while let Some(id) = dispatcher.start_next(true) {
        let name = task_name(plan, &plan.tasks[id]);
        log.add(name.clone());
        dispatcher.pass_time(Duration::from_secs(60));
        if name == failing {
            dispatcher.fail(id, Failure::new(Error::failed("it broke")));
        } else {
            dispatcher.succeed(id);
        }
    }
    log.text()
}

fn two_variants(preset: &str) -> Plan {
    let manifest = format!("{APP_AND_LIB}[preset.a]\n{preset}\n[preset.b]");
    Scenario::new(manifest).variants(&["a", "b"]).goal(Goal::Until(Phase::Build)).plan()
}

#[test]
fn a_project_that_has_begun_goes_on_before_another_begins() {
    assert_snapshot!(run_in_turn(&two_variants(""), false, ""), @r"
    provide lib
    configure app (a)
    build app (a)
    configure app (b)
    build app (b)
    ");
}

#[test]
fn a_failure_stops_what_has_not_begun() {
    assert_snapshot!(run_in_turn(&two_variants(""), false, "configure app (a)"), @r"
    provide lib
    configure app (a)
    ! app (a): it broke
    - app (a): `app` failed
    - app (b): `app` failed, and the run has no --keep-going
    ");
}

#[test]
fn keeping_going_and_an_allowed_failure_both_stop_only_what_needed_it() {
    let kept_going = run_in_turn(&two_variants(""), true, "configure app (a)");
    assert_snapshot!(kept_going, @r"
    provide lib
    configure app (a)
    ! app (a): it broke
    - app (a): `app` failed
    configure app (b)
    build app (b)
    ");
    let allowed = two_variants("allow-failure = true");
    assert_eq!(run_in_turn(&allowed, false, "configure app (a)"), kept_going);
}

#[test]
fn a_shared_dependency_may_fail_only_if_all_its_variants_may() {
    let plan = two_variants("allow-failure = true");
    assert_snapshot!(run_in_turn(&plan, false, "provide lib"), @r"
    provide lib
    ! lib: it broke
    - app (a): `lib` failed
    - app (b): `lib` failed
    ");
}

#[test]
fn a_variant_that_runs_out_of_time_loses_only_its_own_tasks() {
    assert_snapshot!(run_in_turn(&two_variants("timeout.total = '90s'"), false, ""), @r"
    provide lib
    configure app (a)
    ! `a` ran out of its 1m 30s
    - app (a): `a` ran out of its 1m 30s
    configure app (b)
    build app (b)
    ");
}

#[test]
fn the_second_way_to_build_a_dependency_is_tried_when_the_first_fails() {
    let plan = two_variants("jobs = 1");
    assert_snapshot!(run_in_turn(&plan, true, "provide lib (a)"), @r"
    provide lib (a)
    ! lib (a): it broke
    - app (a): `lib` failed
    provide lib (b)
    configure app (b)
    build app (b)
    ");
}

fn start_all(dispatcher: &mut Dispatcher, has_slot: bool) -> Vec<TaskId> {
    std::iter::from_fn(|| dispatcher.start_next(has_slot)).collect()
}

fn independent_dependencies(count: usize) -> Plan {
    let mut manifest = String::new();
    let mut needs = Vec::new();
    for index in 0..count {
        manifest += &format!("dependency.d{index}.git = 'd{index}.git'\n");
        needs.push(format!("d{index}"));
    }
    manifest += &format!("project.app = {{ git = 'app.git', needs = {needs:?} }}");
    Scenario::new(manifest).plan()
}

#[test]
fn fetches_need_no_slot_but_only_four_run_at_once() {
    let plan = independent_dependencies(6);
    let costs = vec![1; plan.tasks.len()];
    let mut dispatcher = Dispatcher::new(&plan, &plan.tasks, &costs, false, &|_| ());
    let started = start_all(&mut dispatcher, false);
    assert_eq!(started.len(), 4);
    assert!(started.iter().all(|id| plan.tasks[*id].is_fetch()));
}

#[test]
fn two_suites_never_run_side_by_side() {
    let manifest = format!("{APP_AND_LIB}[preset.a]\n[preset.b]");
    let plan = Scenario::new(manifest).variants(&["a", "b"]).goal(Goal::TestWithoutBuilding).plan();
    let mut dispatcher = dispatcher(&plan, false, &|_| ());
    let checks = start_all(&mut dispatcher, true);
    assert_eq!(checks.len(), 2);
    for id in checks {
        dispatcher.succeed(id);
    }
    assert_eq!(start_all(&mut dispatcher, true).len(), 1);
}

/// Runs the plan on real threads, and checks that every token comes back.
fn coordinate(
    plan: &Plan,
    jobs: usize,
    cancel: &Cancel,
    execute: impl Fn(&Task, &AtomicBool) + Sync,
) -> String {
    let log = Log::new(plan);
    let events = |event| log.hear(event);
    let (pool, pipe) = pool_of(jobs);
    let coordinator = Coordinator {
        plan,
        tasks: &plan.tasks,
        pool: &pool,
        events: &events,
        cancel,
        is_memory_short: &|| false,
        execute: &|task, _, is_out_of_time| -> TaskResult<TaskOutput> {
            execute(task, is_out_of_time);
            Ok(TaskOutput::Fetched { has_stored: false })
        },
    };
    coordinator.run(dispatcher(plan, false, &events)).unwrap();
    assert_eq!(pipe.tokens(), jobs - 1);
    log.text()
}

#[test]
fn the_coordinator_fills_the_budget_and_never_exceeds_it() {
    let plan = independent_dependencies(6);
    let running = AtomicUsize::new(0);
    let most = AtomicUsize::new(0);
    // No dependency gets past this until three run at once.
    let three = Barrier::new(3);
    let log = coordinate(&plan, 3, &Cancel::default(), |task, _| {
        most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        if task.project().is_none() {
            three.wait();
        }
        running.fetch_sub(1, Ordering::SeqCst);
    });
    assert_eq!(log, "");
    assert_eq!(most.into_inner(), 3);
}

#[test]
fn a_cancelled_run_starts_nothing_more() {
    let signal = std::sync::Arc::new(AtomicUsize::new(0));
    let cancel = Cancel::watching(signal.clone());
    let plan = Scenario::new(APP_AND_LIB).plan();
    let log = coordinate(&plan, 2, &cancel, |task, _| {
        assert_eq!(task_name(&plan, task), "provide lib");
        signal.store(2, Ordering::SeqCst);
    });
    assert_snapshot!(log, @"- app: the run was interrupted");
}

#[test]
fn a_running_task_is_told_when_its_variant_runs_out_of_time() {
    let manifest = format!("{APP_AND_LIB}[preset.a]\ntimeout.total = '1ms'");
    let plan = Scenario::new(manifest).variants(&["a"]).plan();
    let log = coordinate(&plan, 2, &Cancel::default(), |_, is_out_of_time| {
        while !is_out_of_time.load(Ordering::Relaxed) {
            std::thread::yield_now();
        }
    });
    assert_snapshot!(log, @r"
    ! `a` ran out of its 1ms
    - app: `a` ran out of its 1ms
    ");
}

#[test]
fn a_task_that_panics_fails_and_the_run_ends() {
    let plan = Scenario::new(APP_AND_LIB).plan();
    assert_snapshot!(coordinate(&plan, 2, &Cancel::default(), |_, _| panic!("on purpose")), @r"
    ! lib: xtask itself crashed; please report this
    - app: `lib` failed
    ");
}

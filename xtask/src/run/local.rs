//! Running tasks on this machine.

use super::{
    background::BackgroundWork,
    budget::Budget,
    compile_commands,
    context::{Run, TaskResult},
    coverage, dependency, fetch, freshness, option_warnings,
    output::{Outputs, TaskOutput},
    project, reuse,
    schedule::{Coordinator, Dispatcher, Durations},
    sharing,
    task_context::{SourceTreeWrites, TaskContext},
    testing, variant_folders,
};
use crate::{
    driver::{cmake, logs::Section},
    model::{Event, Failure, Result},
    plan::{Task, Work},
};
use std::sync::{Mutex, PoisonError};

/// Runs the plan. What fails in it is told as events, and an error means that it couldn't start or
/// was interrupted.
pub fn run_locally(run: Run) -> Result<Outputs> {
    let _locks = variant_folders::claim(run)?;
    run.write_support_files()?;
    coverage::clear(run)?;
    let mut outputs = run_tasks(run, &run.plan.tasks)?;

    if !run.plan.tasks.iter().all(Task::is_fetch) {
        // An editor that lacks this link is no reason to fail a build.
        let _ = compile_commands::link(run);
    }
    run.cancel.check()?;
    option_warnings::warn_of_unused(run, |unit, option| {
        outputs.built.get(&unit).is_some_and(|built| built.unused_options.contains(option))
    });
    testing::require_some_test(run, &outputs);
    coverage::gather(run, &outputs)?;
    testing::choose_test_to_debug(run, &mut outputs)?;
    project::require_targets(run, &outputs)?;
    if run.options.push {
        sharing::push_after_run(run, &outputs)?;
        reuse::push(run, &outputs.saved)?;
    }
    Ok(outputs)
}

pub fn run_tasks(run: Run, tasks: &[Task]) -> Result<Outputs> {
    let budget = Budget::open(run)?;
    let background = BackgroundWork::default();
    let source_tree_writes = SourceTreeWrites::default();
    let saved_names = Mutex::default();

    let durations = Durations::read(run.store);
    let costs: Vec<u64> = tasks.iter().map(|task| durations.expected_cost(run, task)).collect();
    let mut dispatcher =
        Dispatcher::new(run.plan, tasks, &costs, run.options.keep_going, run.events);
    for (id, task) in tasks.iter().enumerate() {
        // Deciding this now lets the builds start in their best order, and not as fetches end.
        if let Work::Fetch(fetch) = &task.work
            && freshness::is_fetch_fresh(run, fetch)
        {
            dispatcher.skip(id);
        }
    }

    let coordinator = Coordinator {
        plan: run.plan,
        tasks,
        pool: &budget.pool,
        events: run.events,
        cancel: run.cancel,
        is_memory_short: &|| budget.is_memory_short(),
        execute: &|task, received, is_out_of_time| {
            execute(&TaskContext {
                run,
                task,
                unit: &run.plan.units[task.unit],
                received,
                is_out_of_time,
                budget: &budget,
                background: &background,
                source_tree_writes: &source_tree_writes,
                saved_names: &saved_names,
            })
        },
    };
    let finished = coordinator.run(dispatcher)?;
    durations.update(run.plan, &finished.build_times);
    background.finish();
    let mut outputs = finished.outputs;
    outputs.saved = saved_names.into_inner().unwrap_or_else(PoisonError::into_inner);
    outputs.has_stored |= outputs.saved.values().any(|is_new| *is_new);
    Ok(outputs)
}

fn execute(context: &TaskContext) -> TaskResult<TaskOutput> {
    match &context.task.work {
        Work::Fetch(work) => fetch::fetch(context.run, work),
        Work::BuildDependency(work) => {
            dependency::provide(context, work).or_else(|it| retry_with_ninja(context, it))
        }
        Work::Discover(work) => {
            dependency::discover(context, work).or_else(|it| retry_with_ninja(context, it))
        }
        Work::Configure(work) => project::configure(context, work),
        Work::Build(work) => project::build(context, work),
        Work::BuildTargets(work) => project::build_targets(context, work),
        Work::BuildForTests(work) => {
            project::build_for_tests(context, work, &testing::expected_needs)
        }
        Work::Install(work) => project::install(context, work),
        Work::Check(work) => project::check_is_built(context, work),
        Work::Test(work, plan) => testing::test(context, work, plan),
    }
}

/// Only its configure shows that a dependency has C++ modules, which Make can't build.
fn retry_with_ninja(context: &TaskContext, failure: Box<Failure>) -> TaskResult<TaskOutput> {
    let has_modules = |log| Section { log, start: 0 }.mentions(&[cmake::MODULES_UNSUPPORTED]);
    let Some((task, unit)) = context.task.with_ninja() else { return Err(failure) };
    if !failure.log.as_deref().is_some_and(has_modules) {
        return Err(failure);
    }
    let label = context.run.plan.label(context.unit);
    context.run.tell(Event::Note(format!("{label} has C++ modules, so it is built with Ninja")));
    execute(&TaskContext { task: &task, unit, received: context.received.clone(), ..*context })
}

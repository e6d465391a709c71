//! A project's tasks. They bring its build folder up to date, with the result that an empty folder
//! would give.

mod compile;
mod downloads;
mod in_tree;
mod install;
pub mod leftovers;
mod listing;
mod makers;
mod partial;
mod reconfigure;
mod restore;
mod save;
pub mod shims;
mod steps;
mod targets;

pub use compile::usual_goals;
pub use makers::Makers;
pub use targets::require_targets;

use super::{
    context::TaskResult,
    fetch,
    freshness::{self, ProjectQuery, Remedy, Staleness},
    job::Job,
    nested_builds, option_warnings,
    output::{BuiltUnit, TaskOutput},
    project_state::{BusyMark, Expectation, Extent, ProjectState},
    task_context::TaskContext,
    tidy,
};
use crate::{
    driver::cmake,
    files::{self, FileHashes},
    model::{Decision, Error, Event, Outcome, Phase, Role},
    observe::{Audience, Prober},
    plan::{Action, ActionKind, Project, ProjectTree, ProjectWork},
};
use std::sync::Arc;

/// Throws away whatever is stale, and configures if that is needed.
pub fn configure(context: &TaskContext, work: &ProjectWork) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let mut job = new_job(context, tree);
    shims::remove(tree)?;
    restore::restore_if_wanted(&job, tree)?;
    let mut hashes = freshness::open_hashes(tree);
    let saved = ProjectState::read(tree);
    let mut query =
        ProjectQuery::new(context.run, context.unit, tree, &context.received.references());
    query.is_observed = job.can_observe();
    query.altered_by_tests = leftovers::remove(tree)?;
    let decision = query.decide(saved.as_ref(), &mut query.real_disk(&mut hashes));

    let busy = BusyMark::of(tree);
    busy.await_its_guardian();
    busy.set()?;
    let mut state = saved.clone().unwrap_or_default();
    if let Decision::Stale(staleness) = decision {
        remove_stale_work(&job, tree, &mut state, &staleness)?;
        state.inputs = query.inputs.clone();
    }
    for step in state.steps.values_mut() {
        if !step.made.is_disjoint(&query.altered_by_tests) {
            step.read = None;
        }
    }
    leftovers::forget(tree)?;
    state.is_observed = query.is_observed;
    state.settings.clone_from(&work.project.settings);
    state.needed.clone_from(&job.bindings.needed);
    state.needed_builds.clone_from(&query.deps);
    if context.unit.source.is_some() && !tree.folders.source.exists() {
        fetch::obtain(context.run, job.id)?.copy_to(&tree.source_copy())?;
    }
    fs_err::create_dir_all(&tree.folders.build)?;
    install::remove_strays(&tree.folders.prefix, &state.install)?;

    let mut has_run_steps = false;
    let result = job.run_actions(|job, action| {
        let ActionKind::CMakeConfigure(request) = &action.kind else {
            has_run_steps = true;
            return steps::run(job, action, tree, &mut state);
        };
        if has_run_steps
            && state.configure.is_complete
            && let Decision::Stale(staleness) =
                query.decide_after_steps(&state, &mut query.real_disk(&mut hashes))
        {
            remove_stale_work(job, tree, &mut state, &staleness)?;
        }
        if !state.configure.is_complete {
            reconfigure::configure(job, action, request, tree, &mut state, &mut hashes)?;
        }
        in_tree::claim(job, &state)
    });
    finish(job, work, saved.as_ref(), state, result)
}

/// Says why the work is redone, and leaves `state` describing what is left.
fn remove_stale_work(
    job: &Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    staleness: &Staleness,
) -> TaskResult {
    let folders = &tree.folders;
    let verb = match staleness.remedy {
        Remedy::Reinstall => "Reinstalling",
        Remedy::Reconfigure => "Reconfiguring",
        Remedy::Wipe => "Rebuilding",
    };
    if folders.build.exists() {
        let reason = staleness.reason.to_string();
        job.run.tell(Event::Stale { unit: job.id, verb: verb.into(), reason });
    }

    if staleness.remedy == Remedy::Wipe {
        for path in [&folders.build, &folders.prefix, &tree.source_copy(), &tree.journal()] {
            files::remove(path)?;
        }
        *state = ProjectState::default();
        return Ok(());
    }
    if staleness.remedy == Remedy::Reconfigure {
        state.configure.is_complete = false;
    }
    state.build.is_complete = false;
    if staleness.must_undo_steps {
        steps::undo_those_after_install(tree, state)?;
    }
    Ok(())
}

pub fn build(context: &TaskContext, work: &ProjectWork) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let (mut job, saved) = resume(context, tree)?;
    let mut state = ProjectState::clone(&saved);
    let result = job.run_actions(|job, action| match action.kind {
        ActionKind::Step(_) => steps::run(job, action, tree, &mut state),
        _ => compile::compile(job, action, tree, &mut state),
    });
    state.install.is_behind |= job.has_open_phase() || !saved.build.is_complete;
    state.build.is_complete = true;
    nested_builds::warn(&job, &state.build.nested_warnings);
    let result = result.and_then(|()| tidy::check(&mut job, &work.project, &state));
    finish(job, work, Some(&saved), state, result)
}

pub fn build_targets(context: &TaskContext, work: &ProjectWork) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let (mut job, saved) = resume(context, tree)?;
    let mut state = ProjectState::clone(&saved);
    let mut extent = targets::named_in(context.run, &state.rules);
    let mut result = Ok(());
    if !extent.targets.is_empty() {
        result = job.run_actions(|job, action| match action.kind {
            ActionKind::Step(_) => steps::run(job, action, tree, &mut state),
            _ => partial::build(job, tree, &mut state, &mut extent),
        });
        nested_builds::warn(&job, &state.build.nested_warnings);
    }
    finish(job, work, Some(&saved), state, result)
}

/// Builds as much of the project as `choose` says that its tests need.
pub fn build_for_tests(
    context: &TaskContext,
    work: &ProjectWork,
    choose: &dyn Fn(&Job, &ProjectState) -> Expectation,
) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let (mut job, saved) = resume(context, tree)?;
    let mut state = ProjectState::clone(&saved);
    let mut expected = choose(&job, &state);
    let result = partial::build(&mut job, tree, &mut state, &mut expected.extent);
    state.build.for_tests = Some(expected);
    nested_builds::warn(&job, &state.build.nested_warnings);
    finish(job, work, Some(&saved), state, result)
}

/// Builds what running tests have turned out to need.
pub fn build_more(
    context: &TaskContext,
    tree: &ProjectTree,
    state: &mut ProjectState,
    extent: &mut Extent,
) -> TaskResult {
    leftovers::remove(tree)?;
    BusyMark::of(tree).set()?;
    let mut job = new_job(context, tree);
    let result = partial::build(&mut job, tree, state, extent);
    save_state(&mut job, tree, None, state, &result)?;
    result
}

pub fn install(context: &TaskContext, work: &ProjectWork) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let (mut job, saved) = resume(context, tree)?;
    let mut state = ProjectState::clone(&saved);
    let result = job.run_actions(|job, action| match action.kind {
        ActionKind::Step(_) => steps::run(job, action, tree, &mut state),
        _ => install::install(job, action, tree, &mut state),
    });
    finish(job, work, Some(&saved), state, result)
}

/// Runs a step among the tests that builds a target. Nothing that it changes needs saving but the
/// journal.
pub fn run_build_step(job: &mut Job, action: &Action, tree: &ProjectTree) -> TaskResult {
    let mut state = ProjectState::read(tree).unwrap_or_default();
    BusyMark::of(tree).set()?;
    let result = compile::compile(job, action, tree, &mut state);
    clear_busy_mark(job, tree)?;
    result
}

/// If nobody knows what a killed command left behind, the next run must start from nothing.
fn clear_busy_mark(job: &Job, tree: &ProjectTree) -> TaskResult {
    if !job.has_lost_an_observation {
        BusyMark::of(tree).clear()?;
    }
    Ok(())
}

fn new_job<'a>(context: &'a TaskContext<'a>, tree: &ProjectTree) -> Job<'a> {
    Job::new(context, tree.folders.clone(), tree.state.clone())
}

/// Begins a task that carries on from the state in which the one before it left the project.
fn resume<'a>(
    context: &'a TaskContext<'a>,
    tree: &ProjectTree,
) -> TaskResult<(Job<'a>, Arc<ProjectState>)> {
    BusyMark::of(tree).set()?;
    // The plan always puts a task before this one. Without its state, nothing would count as built.
    let state = context.received.project_state.clone().unwrap_or_default();
    Ok((new_job(context, tree), state))
}

/// Saves the state however the work ended, since the run may go no further.
fn save_state(
    job: &mut Job,
    tree: &ProjectTree,
    saved: Option<&ProjectState>,
    state: &mut ProjectState,
    result: &TaskResult,
) -> TaskResult {
    if result.is_err() {
        state.build.is_complete = false;
    }
    // Any command may have written to the prefix, or have made CMake run again.
    if job.has_open_phase() {
        state.has_had_work = true;
        state.install.prefix_files = install::list(&tree.folders.prefix);
        let cache = tree.folders.build.join(cmake::CACHE_FILE);
        state.configure.cmake_cache = FileHashes::default().digest(&cache).ok();
    }
    if saved != Some(state) {
        state.write(tree)?;
    }
    clear_busy_mark(job, tree)?;
    job.end_phase();
    Ok(())
}

fn finish(
    mut job: Job,
    work: &ProjectWork,
    saved: Option<&ProjectState>,
    mut state: ProjectState,
    result: TaskResult,
) -> TaskResult<TaskOutput> {
    let tree = &work.project.tree;
    let is_built = work.is_last && result.is_ok() && state.build.is_complete;
    if !state.first_build.is_over {
        state.first_build.seconds += job.started.elapsed().as_secs_f64();
        state.first_build.is_over = is_built;
    }
    save_state(&mut job, tree, saved, &mut state, &result)?;
    result?;
    if !work.is_last {
        return Ok(TaskOutput::ProjectAdvanced(Arc::new(state)));
    }

    if is_built {
        save::save_if_wanted(&job, tree, &state)?;
    }
    option_warnings::warn_of_overruled(job.run, job.unit, &state.configure.options);
    let prefix = tree.folders.prefix.clone();
    let method = state.method();
    let is_as_if_cached = job.unit.package.role == Role::Dependency && !state.has_had_work;
    let outcome = if is_as_if_cached { Outcome::Cached } else { Outcome::Built };
    job.run.tell(Event::Finished { unit: job.id, outcome, prefix, method });
    let prefix_files = state.install.prefix_files.iter();
    let built = BuiltUnit {
        folders: tree.folders.clone(),
        reference: state.reference(),
        cmake_packages: prefix_files.filter_map(|name| cmake::config_package(name)).collect(),
        unused_options: state.configure.options.unused.clone(),
    };
    Ok(TaskOutput::ProjectBuilt(Arc::new(state), Arc::new(built)))
}

/// This serves `--no-build`, under which the machine may lack the compilers and write access to the
/// store. So it compares settings, and none of the facts that they led to.
pub fn check_is_built(context: &TaskContext, project: &Project) -> TaskResult<TaskOutput> {
    let run = context.run;
    let tree = &project.tree;
    let label = run.plan.label(context.unit);
    let state = ProjectState::read(tree).unwrap_or_default();
    if !state.build.is_complete || BusyMark::of(tree).0.exists() {
        let error = Error::input(format!(
            "{label} hasn't been built, and `--no-build` forbids building it"
        ));
        return Err(error
            .help("run `xtask build --until install` with the same presets first")
            .into());
    }

    let has_install = context.unit.recipe.own_action(Phase::Install).is_some();
    if has_install && state.install.is_behind && !state.install.installed.0.is_empty() {
        let error = Error::input(format!("the install of {label} is older than its build"));
        return Err(error
            .help("run `xtask build --until install` with the same presets first")
            .into());
    }

    // Another variant may have replaced what this one wrote into the source tree.
    let mut hashes = freshness::open_hashes(tree);
    let variables = run.variables(context.unit);
    let mut prober = Prober::new(run.root, &variables, Audience::ThisFolder, &mut hashes);
    for written in [&state.build.artifacts_outside, &state.configure.written_outside] {
        if let Some(reason) = written.difference(run.root, &variables, &mut prober) {
            let error = Error::input(format!("since {label} was built, {reason}"));
            return Err(error.help("build it again").into());
        }
    }

    if let Some(change) = project.settings.changes_since(&state.settings).first() {
        let error = Error::input(format!("{label} was built with other settings: {change}"));
        let help = "build it again, or test with the settings that it was built with";
        return Err(error.help(help).into());
    }
    let prefix = tree.folders.prefix.clone();
    let method = state.method();
    run.tell(Event::Finished { unit: context.task.unit, outcome: Outcome::Cached, prefix, method });
    Ok(TaskOutput::ProjectAdvanced(Arc::new(state)))
}

//! Running the build tool, with the journal to correct it before and after.

use crate::{
    driver::{cmake, ninja},
    files::Stamp,
    model::{Cancel, Command, Event, Method, Phase},
    observe::{self, Answer, Observation, ObservedInputs, Probe},
    plan::{Action, ProjectTree},
    process::{self, Exit},
    run::{
        context::TaskResult,
        inference::{Goals, Inference},
        job::{EndedCommand, Job},
        journal::{BuildFolder, BuildRun, Journal},
        project_state::ProjectState,
        scope,
    },
};
use std::thread;

const MOST_ROUNDS: usize = 50;

/// Runs the build itself, or a step that builds a target.
pub fn compile(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &mut ProjectState,
) -> TaskResult {
    let mut journal = Journal::read(&tree.journal()).unwrap_or_default();
    let result = bring_up_to_date(job, action, tree, state, &mut journal);
    journal.write_if_modified(&tree.journal())?;
    if let Ok(false) = result {
        return Ok(());
    }
    note_in_state(job, &journal, state);
    result.map(drop)
}

/// Says whether the build tool had to run.
fn bring_up_to_date(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &ProjectState,
    journal: &mut Journal,
) -> TaskResult<bool> {
    let downloads = &state.configure.downloads;
    let folder = BuildFolder {
        root: job.run.root,
        build: &tree.folders.build,
        prefix: &tree.folders.prefix,
        scope: scope::with_own_folders(job),
        variables: job.run.variables(job.unit),
        protected: state.made_by_configure_and_steps().collect(),
        fetched: downloads.managed.iter().chain(&downloads.guarded).collect(),
        artifacts: &state.rules.artifacts,
    };
    let is_as_we_left_it = journal.is_complete
        && journal.configure_number == state.configure.number
        && journal.ninja_log == ninja_log_stamp(tree);
    if !is_as_we_left_it {
        follow_rules(job, state, journal, &folder)?;
    }
    let dry_run = dry_run(job, action, state).filter(|_| is_as_we_left_it);
    let cancel = job.run.cancel;
    let (reason, is_tool_idle) = thread::scope(|scope| {
        let answer = dry_run.map(|command| scope.spawn(move || has_no_work(&command, cancel)));
        let reason = journal.find_stale_work(&folder);
        (reason, answer.is_some_and(|answer| answer.join().unwrap_or(false)))
    });
    if let Some(reason) = reason? {
        let reason = reason.to_string();
        job.run.tell(Event::Stale { unit: job.id, verb: "Updating".into(), reason });
    }
    let has_stale_work = journal.remove_stale_work(&folder)?;
    if is_tool_idle && !has_stale_work {
        journal.ninja_log = ninja_log_stamp(tree);
        return Ok(false);
    }

    let result = build_in_rounds(job, action, state, journal, &folder);
    journal.is_complete = result.is_ok();
    journal.ninja_log = ninja_log_stamp(tree);
    job.run.cancel.check()?;
    let excerpt = result?.output().warnings();
    if !excerpt.is_empty() && action.step().is_none() {
        let log = job.log_of(Phase::Build);
        job.run.tell(Event::CompilerWarnings { unit: job.id, excerpt, log });
    }
    Ok(true)
}

fn follow_rules(
    job: &Job,
    state: &ProjectState,
    journal: &mut Journal,
    folder: &BuildFolder,
) -> TaskResult {
    let mut every_goal = Goals::default();
    for action in job.unit.recipe.actions.iter().filter(|action| action.runs_build_tool()) {
        let goals = goals_of(job, action);
        every_goal.config = goals.config;
        every_goal.targets.extend(goals.targets);
    }
    journal.follow_rules(&every_goal.rules_in(folder.build), folder)?;

    let read = state.configure.read.files.keys().map(|name| folder.root.join(name));
    journal.watch_cmake_inputs(
        read.filter(|file| observe::is_cmake_code(file) || folder.scope.is_users(file)),
    );
    journal.configure_number = state.configure.number;
    Ok(())
}

fn goals_of(job: &Job, action: &Action) -> Goals {
    let command = job.bindings.command(job.unit, action, 1);
    let (config, targets) = cmake::goals_of_build(&command.argv);
    Goals { config, targets }
}

/// Each round runs the build tool once. Another is needed only if a command reads a generated file
/// without declaring it, so that the build tool passed it over.
fn build_in_rounds(
    job: &mut Job,
    action: &Action,
    state: &ProjectState,
    journal: &mut Journal,
    folder: &BuildFolder,
) -> TaskResult<EndedCommand> {
    let goals = goals_of(job, action);
    let mut earlier_rounds = Vec::new();
    loop {
        // An ExternalProject's install compares whole seconds, and so could skip a changed file.
        let must_copy_all = journal.has_nested_build();
        let (result, mut watch) = job.watch(|job| {
            job.perform_with(action, &|command| {
                if must_copy_all { command.env("CMAKE_INSTALL_ALWAYS", 1) } else { command }
            })
        });
        let lacked_privileges = job.stops_observing_after(&watch);
        if !watch.is_observed() {
            watch.observations.push(Observation::default());
        }

        // This is done after a failure too, since the objects that did compile will be kept.
        let mut due = Vec::new();
        let is_observed = watch.is_observed();
        let count = watch.observations.len();
        for (number, observation) in (1..).zip(watch.observations) {
            let has_succeeded = result.is_ok() && number == count;
            let mut run = BuildRun::new(observation, watch.started, has_succeeded);
            run.step_target = action.step().and(goals.targets.first().cloned());
            let rules = &state.rules;
            Inference { run: &mut run, journal, folder, rules, is_observed }.complete(&goals);
            due = journal.update(&run, folder)?;
        }

        // A command that writes the time makes the same rules stale in every round.
        due.sort();
        let is_futile = earlier_rounds.contains(&due) || earlier_rounds.len() == MOST_ROUNDS;
        let is_done = (due.is_empty() || is_futile) && !lacked_privileges;
        earlier_rounds.push(due);
        if is_done || watch.is_lost || job.run.cancel.is_cancelled() {
            return result;
        }
        journal.remove_stale_work(folder)?;
    }
}

fn ninja_log_stamp(tree: &ProjectTree) -> Option<Stamp> {
    Stamp::of_path(&tree.folders.build.join(ninja::LOG_FILE))
}

/// Ninja can say that it has no work in a fraction of the time that `cmake --build` takes to start.
fn dry_run(job: &Job, action: &Action, state: &ProjectState) -> Option<Command> {
    let settings = &job.unit.package.settings;
    let is_plain = settings.build_args.is_empty() && job.unit.environment.wrapper.is_none();
    if !is_plain || action.step().is_some() {
        return None;
    }
    let argv = vec![state.rules.ninja.clone()?, "-n".into()];
    Some(Command { argv, ..job.bindings.command(job.unit, action, 1) }.args(&settings.targets))
}

fn has_no_work(dry_run: &Command, cancel: &Cancel) -> bool {
    process::capture(dry_run, cancel).is_ok_and(|answer| {
        answer.exit == Exit::SUCCESS && answer.stdout.trim() == "ninja: no work to do."
    })
}

/// Copies from the journal the little that other tasks need, which saves them reading it.
fn note_in_state(job: &Job, journal: &Journal, state: &mut ProjectState) {
    state.build.has_unobserved_work = !journal.is_fully_observed();
    state.build.artifacts_outside = ObservedInputs::default();
    let scope = scope::without_own_folders(job);
    let configure = &mut state.configure.read;
    for (file, digest) in journal.files() {
        if crate::files::is_below(file, &job.bindings.own.build) {
            continue;
        }
        let probe = Probe::Contents(file.strip_prefix(job.run.root).unwrap_or(file).into());
        if state.rules.artifacts.contains(file) {
            state.build.artifacts_outside.insert(probe, Answer::Digest(digest.clone()));
        } else if configure.method == Method::Inferred
            && !scope.is_users(file)
            && scope.watches(file)
            && !job.bindings.needed.values().any(|needed| file.starts_with(&needed.prefix))
            && !configure.files.contains_key(file.as_str())
        {
            // Nothing says what a configure's checks read, so it is taken to be the same system
            // headers and libraries.
            configure.insert(probe, Answer::Digest(digest.clone()));
        }
    }
}

//! Running the build tool, with the journal to correct it before and after.

use crate::{
    driver::{
        build_graph::{self, BuildGraph, BuildRule},
        cmake, ninja,
    },
    files::{self, Stamp},
    model::{Command, Digest, Error, Event, Method, Phase},
    observe::{self, Answer, Observation, ObservedInputs, Probe},
    plan::{Action, Project, ProjectTree},
    process::{self, Exit},
    run::{
        context::TaskResult,
        inference::{Goals, Inference},
        job::{EndedCommand, Job},
        journal::{BuildFolder, BuildRun, Journal},
        nested_builds,
        project_state::ProjectState,
        scope,
    },
};
use camino::Utf8Path;
use std::{
    collections::{BTreeSet, HashSet},
    thread,
};

const MOST_ROUNDS: usize = 50;

pub enum Progress {
    HadNoWork,
    RanBuildTool,
}

/// Runs the build itself, or a step that builds a target.
pub fn compile(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &mut ProjectState,
) -> TaskResult {
    let mut journal = Journal::read(&tree.journal());
    let result = compile_with(job, action, &BTreeSet::new(), tree, state, &mut journal);
    // Freeing a large journal takes longer than writing it.
    thread::spawn(move || drop(journal));
    result.map(drop)
}

/// If the action isn't one of the recipe's, `named` holds the targets that it builds.
pub fn compile_with(
    job: &mut Job,
    action: &Action,
    named: &BTreeSet<String>,
    tree: &ProjectTree,
    state: &mut ProjectState,
    journal: &mut Journal,
) -> TaskResult<Progress> {
    let result = bring_up_to_date(job, action, named, tree, state, journal);
    journal.write_if_modified(&tree.journal())?;
    state.build.is_restored = false;
    if !matches!(result, Ok(Progress::HadNoWork)) {
        note_in_state(job, journal, state);
    }
    result
}

fn bring_up_to_date(
    job: &mut Job,
    action: &Action,
    named: &BTreeSet<String>,
    tree: &ProjectTree,
    state: &ProjectState,
    journal: &mut Journal,
) -> TaskResult<Progress> {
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
        is_restored: state.build.is_restored,
    };
    let is_as_we_left_it = journal.is_complete
        && journal.configure_number == state.configure.number
        && journal.ninja_log == ninja_log_stamp(tree);
    let is_by_name = !named.is_empty();
    let has_same_goals =
        journal.keeps_named_targets == is_by_name && named.is_subset(&journal.named_targets);
    if !is_as_we_left_it || !has_same_goals {
        journal.named_targets.extend(named.iter().cloned());
        journal.keeps_named_targets = is_by_name;
        follow_rules(job, state, journal, &folder)?;
    }
    if let Some(reason) = journal.find_stale_work(&folder)? {
        let reason = reason.to_string();
        job.run.tell(Event::Stale { unit: job.id, verb: "Updating".into(), reason });
    }
    let has_stale_work = journal.remove_stale_work(&folder)?;
    if is_as_we_left_it && !has_stale_work && is_ninja_idle(job, action, state, journal) {
        journal.ninja_log = ninja_log_stamp(tree);
        return Ok(Progress::HadNoWork);
    }

    journal.note_idleness(None);
    let result = build_in_rounds(job, action, state, journal, &folder);
    journal.is_complete = result.is_ok();
    journal.ninja_log = ninja_log_stamp(tree);
    job.run.cancel.check()?;
    let excerpt = result?.output().warnings();
    if !excerpt.is_empty() && action.step().is_none() {
        let log = job.log_of(Phase::Build);
        job.run.tell(Event::CompilerWarnings { unit: job.id, excerpt, log });
    }
    Ok(Progress::RanBuildTool)
}

fn follow_rules(
    job: &Job,
    state: &ProjectState,
    journal: &mut Journal,
    folder: &BuildFolder,
) -> TaskResult {
    let rules = rules_to_keep(job, journal, folder.build);
    journal.follow_rules(&rules, folder)?;

    let read = state.configure.read.files.keys().map(|name| folder.root.join(name));
    journal.watch_cmake_inputs(
        read.filter(|file| observe::is_cmake_code(file) || folder.scope.is_users(file)),
    );
    journal.configure_number = state.configure.number;
    Ok(())
}

/// A usual build must leave what it would in an empty folder, so it removes what was built only by
/// name. The objects can stay, since nothing but a link finds them, unless coverage or clang-tidy
/// goes by what is compiled.
fn rules_to_keep(job: &Job, journal: &Journal, build: &Utf8Path) -> Vec<BuildRule> {
    let usual = usual_goals(job);
    let is_analysed = job.unit.as_project().is_some_and(Project::is_analysed);
    let Some(graph) = BuildGraph::read(build, usual.config.as_deref()) else {
        return usual.rules_in(build);
    };
    let mut kept = graph.reached_by(&journal.named_targets);
    if !journal.keeps_named_targets {
        kept.retain(|id| !is_analysed && graph.rule(*id).makes_only_an_object());
    }
    kept.extend(graph.reached_by(&usual.targets));
    graph.into_rules(&kept)
}

/// Returns all that the recipe's build and its steps ask of the build tool.
pub fn usual_goals(job: &Job) -> Goals {
    let mut every_goal = Goals::default();
    for action in job.unit.recipe.actions.iter().filter(|action| action.runs_build_tool()) {
        let goals = goals_of(job, action);
        every_goal.config = goals.config;
        every_goal.targets.extend(goals.targets);
    }
    every_goal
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
        let ninja = known_ninja(job, state).filter(|_| journal.is_complete);
        let adjust = |mut command: Command| {
            if let Some(argv) = ninja.and_then(|path| cmake::as_ninja_command(&command.argv, path))
            {
                command.argv = argv;
            }
            if must_copy_all { command.env("CMAKE_INSTALL_ALWAYS", 1) } else { command }
        };
        let ((result, mut watch), rules) = prepare_during(journal, &goals, folder.build, || {
            job.watch(|job| job.perform_with(action, &adjust))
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
            Inference { run: &mut run, journal, folder, rules: &state.rules, is_observed }
                .complete(&rules);
            due = journal.update(&run, folder)?;
        }

        // A command that writes the time makes the same rules stale in every round.
        due.sort();
        if earlier_rounds.len() == MOST_ROUNDS && !due.is_empty() {
            return Err(never_settles(job).into());
        }
        let is_futile = earlier_rounds.contains(&due);
        let is_done = (due.is_empty() || is_futile) && !lacked_privileges;
        earlier_rounds.push(due);
        if is_done || watch.is_lost || job.run.cancel.is_cancelled() {
            return result;
        }
        journal.remove_stale_work(folder)?;
    }
}

/// Readies the journal during a build, and returns the rules as they are after it. Both are slow
/// for thousands of rules, and a build of one edit leaves a core free.
fn prepare_during<T>(
    journal: &mut Journal,
    goals: &Goals,
    build: &Utf8Path,
    run_build: impl FnOnce() -> T,
) -> (T, Vec<BuildRule>) {
    let configure_stamp = || Stamp::of_path(&build.join(cmake::CONFIGURE_MARK));
    let before = configure_stamp();
    let prepare = || {
        journal.prepare_for_update();
        goals.rules_in(build)
    };
    let (rules, result) = files::side_by_side(prepare, run_build);
    // The build tool may have run CMake again. Xcode's rules are known only from its results.
    let is_current = configure_stamp() == before && build_graph::is_written_down(build);
    (result, if is_current { rules } else { goals.rules_in(build) })
}

fn never_settles(job: &Job) -> Error {
    let label = job.label();
    Error::failed(format!("{label} still changes its own inputs after {MOST_ROUNDS} builds"))
        .help("name the generated files that its commands read in their DEPENDS")
}

fn ninja_log_stamp(tree: &ProjectTree) -> Option<Stamp> {
    Stamp::of_path(&tree.folders.build.join(ninja::LOG_FILE))
}

/// A small build takes hardly longer than `cmake --build` takes to start. So Ninja is started
/// directly, unless CMake would pass a variable on to it.
fn known_ninja<'a>(job: &Job, state: &'a ProjectState) -> Option<&'a str> {
    let environment = &job.unit.environment;
    let is_set = |name: &&str| environment.get(name).is_some();
    let is_plain = environment.wrapper.is_none()
        && !["VERBOSE", "CMAKE_BUILD_PARALLEL_LEVEL"].iter().any(is_set);
    state.rules.ninja.as_deref().filter(|_| is_plain)
}

fn is_ninja_idle(job: &Job, action: &Action, state: &ProjectState, journal: &mut Journal) -> bool {
    let command = job.bindings.command(job.unit, action, 1);
    let ninja = known_ninja(job, state).filter(|_| action.step().is_none());
    let Some(argv) = ninja.and_then(|path| cmake::as_ninja_command(&command.argv, path)) else {
        return false;
    };
    let question = Digest::of_parts(&argv);
    if state.is_observed && journal.is_known_to_be_idle(&question) {
        return true;
    }
    let answer = process::capture(&Command { argv, ..command }.args(["-n"]), job.run.cancel);
    let is_idle = answer.is_ok_and(|answer| {
        answer.exit == Exit::SUCCESS && answer.stdout.trim() == "ninja: no work to do."
    });
    journal.note_idleness(is_idle.then_some(question));
    is_idle
}

/// Copies from the journal the little that other tasks need, which saves them reading it.
fn note_in_state(job: &Job, journal: &Journal, state: &mut ProjectState) {
    state.build.has_unobserved_work = !journal.is_fully_observed();
    state.build.nested_warnings = nested_builds::check(job, journal.nested_caches().iter());
    state.build.artifacts_outside = ObservedInputs::default();
    let scope = scope::without_own_folders(job);
    let configure = &mut state.configure.read;
    let artifacts: HashSet<&str> = state.rules.artifacts.iter().map(|file| file.as_str()).collect();
    for (file, digest) in journal.files() {
        if files::is_below(file, &job.bindings.own.build) {
            continue;
        }
        let probe = || Probe::Contents(file.strip_prefix(job.run.root).unwrap_or(file).into());
        if artifacts.contains(file.as_str()) {
            state.build.artifacts_outside.insert(probe(), Answer::Digest(digest.clone()));
        } else if configure.method == Method::Inferred
            && !scope.is_users(file)
            && scope.watches(file)
            && !job.bindings.needed.values().any(|needed| file.starts_with(&needed.prefix))
            && !configure.files.contains_key(file.as_str())
        {
            // Nothing says what a configure's checks read, so it is taken to be the same system
            // headers and libraries.
            configure.insert(probe(), Answer::Digest(digest.clone()));
        }
    }
}

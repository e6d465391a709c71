//! Building some of a project's targets, with the result that a whole build would give them.

use super::{
    compile::{self, Progress},
    install,
    makers::Makers,
};
use crate::{
    config::Invocation,
    driver::cmake,
    files,
    model::{Event, Phase},
    plan::{Action, ProjectTree},
    run::{
        context::TaskResult,
        job::Job,
        journal::Journal,
        project_state::{Extent, ProjectState},
    },
};
use std::collections::BTreeSet;

/// Builds at least `extent`, and leaves in it what was built. The project's steps aren't run.
pub fn build(
    job: &mut Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    extent: &mut Extent,
) -> TaskResult {
    while !extent.is_whole {
        let Some(more) = build_and_check(job, tree, state, &extent.targets)? else { return Ok(()) };
        // Nothing tells the build tool to make these first.
        build_targets(job, tree, state, &more.targets)?;
        extent.add(&more);
    }
    let recipe = &job.unit.recipe;
    if let Some(action) = recipe.own_action(Phase::Build) {
        compile::compile(job, action, tree, state)?;
    }
    state.build.is_complete = true;
    if let Some(action) = recipe.own_action(Phase::Install) {
        install::install(job, action, tree, state)?;
    }
    if !extent.targets.is_empty()
        && let Some(makers) = Makers::read(job, &state.rules)
    {
        extent.targets.retain(|target| !makers.is_usual(target));
    }
    build_targets(job, tree, state, &extent.targets)
}

/// Returns what more is needed if a command has used a file that another target makes, without
/// declaring it. That may also be why the build has failed.
fn build_and_check(
    job: &mut Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    targets: &BTreeSet<String>,
) -> TaskResult<Option<Extent>> {
    if targets.is_empty() {
        return Ok(None);
    }
    let mut journal = Journal::read(&tree.journal());
    let rules = state.rules.clone();
    let goals = compile::usual_goals(job);
    let (makers, result) = files::side_by_side(
        || Makers::with_goals(&tree.folders.build, &goals, &rules),
        || compile_targets(job, tree, state, targets, &mut journal),
    );
    job.run.cancel.check()?;
    let Some(mut makers) = makers else { return result.map(|()| None) };

    makers.learn_from(&journal);
    let built = makers.reached_by(targets);
    let is_built = |target: &_| makers.rule_for(target).is_some_and(|id| built.contains(&id));
    let used_by_failures = journal.used_by_failures.iter().map(|path| path.as_path());
    for path in journal.paths_used_by(is_built).into_iter().chain(used_by_failures) {
        if let Some(more) = makers.lacking_for(path, &built) {
            let name = path.strip_prefix(job.run.root).unwrap_or(path);
            job.run.tell(Event::Note(format!(
                "more of {} is built, since a command uses {name} without depending on it",
                job.label()
            )));
            return Ok(Some(more));
        }
    }
    result.map(|()| None)
}

fn build_targets(
    job: &mut Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    targets: &BTreeSet<String>,
) -> TaskResult {
    if targets.is_empty() {
        return Ok(());
    }
    let mut journal = Journal::read(&tree.journal());
    compile_targets(job, tree, state, targets, &mut journal)
}

fn compile_targets(
    job: &mut Job,
    tree: &ProjectTree,
    state: &mut ProjectState,
    targets: &BTreeSet<String>,
    journal: &mut Journal,
) -> TaskResult {
    let Some(usual) = job.unit.recipe.own_action(Phase::Build) else { return Ok(()) };
    let action = with_targets(job, usual, targets);
    match compile::compile_with(job, &action, targets, tree, state, journal)? {
        Progress::HadNoWork => {}
        Progress::RanBuildTool => state.build.is_complete = false,
    }
    Ok(())
}

/// Returns the recipe's build, with other targets.
fn with_targets(job: &Job, usual: &Action, targets: &BTreeSet<String>) -> Action {
    let config = compile::usual_goals(job).config;
    let targets = Vec::from_iter(targets.iter().cloned());
    let argv = cmake::build(config.as_deref(), &targets, &job.unit.package.settings.build_args);
    Action {
        invocation: Invocation { argv, ..usual.invocation.clone() },
        parallelism: usual.parallelism.clone(),
        ..Action::new(Phase::Build, Vec::new())
    }
}

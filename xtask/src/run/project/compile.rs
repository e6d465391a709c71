//! Running the build tool, and recording what its commands read.

use super::in_tree;
use crate::{
    driver::depfiles,
    files::Stamp,
    model::{Command, Event, Phase},
    plan::{Action, ProjectTree},
    process::{self, Exit},
    run::{context::TaskResult, freshness, job::Job, observed, project_state::ProjectState},
};
use std::time::SystemTime;

pub fn compile(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &mut ProjectState,
) -> TaskResult {
    if has_nothing_to_compile(job, action, tree, state) {
        return Ok(());
    }
    let started = SystemTime::now();
    // An ExternalProject's install would call a file that changed within the second up to date.
    let must_copy_all = state.build.has_stale_nested_build;
    let result = job.perform_with(action, &|command| {
        if must_copy_all { command.env("CMAKE_INSTALL_ALWAYS", 1) } else { command }
    });
    if result.is_ok() {
        state.build.has_stale_nested_build = false;
    }

    // This is done after a failure too, since the objects that did compile will be kept.
    let ninja_log = ninja_log_stamp(tree);
    if ninja_log.is_none() || ninja_log != state.build.ninja_log {
        record_sources(job, tree, state, started);
        state.build.ninja_log = ninja_log;
    }

    job.run.cancel.check()?;
    let excerpt = result?.output().warnings();
    if !excerpt.is_empty() {
        job.run.tell(Event::CompilerWarnings {
            unit: job.id,
            excerpt,
            log: job.log_of(Phase::Build),
        });
    }
    Ok(())
}

fn ninja_log_stamp(tree: &ProjectTree) -> Option<Stamp> {
    Stamp::of_path(&tree.folders.build.join(".ninja_log"))
}

/// Ninja can say so in a fraction of the time that `cmake --build` takes to start.
fn has_nothing_to_compile(
    job: &Job,
    action: &Action,
    tree: &ProjectTree,
    state: &ProjectState,
) -> bool {
    let settings = &job.unit.package.settings;
    let Some(ninja) = &state.rules.ninja else { return false };
    let is_plain = settings.build_args.is_empty() && job.unit.environment.wrapper.is_none();
    let is_as_we_left_it =
        state.build.is_complete && ninja_log_stamp(tree) == state.build.ninja_log;
    if !is_plain || !is_as_we_left_it {
        return false;
    }
    let build = job.bindings.command(job.unit, action, 1);
    let dry_run =
        Command { argv: vec![ninja.into(), "-n".into()], ..build }.args(&settings.targets);
    process::capture(&dry_run, job.run.cancel).is_ok_and(|answer| {
        answer.exit == Exit::SUCCESS && answer.stdout.trim() == "ninja: no work to do."
    })
}

/// Takes the digest of every file that the compilers' depfiles and the custom commands name.
fn record_sources(job: &Job, tree: &ProjectTree, state: &mut ProjectState, started: SystemTime) {
    let build = &tree.folders.build;
    let compiled = depfiles::in_build_folder(build).into_keys();
    let mut generated = Vec::new();
    let mut external = Vec::new();
    for path in compiled.chain(state.rules.custom_readers.keys().cloned()) {
        if path.starts_with(build) {
            generated.push(path);
        } else if observed::is_external(job, &path) {
            external.push(path);
        }
    }
    let artifacts = in_tree::artifacts_outside(job, &state.rules);

    let root = job.run.root;
    let hashes = &mut freshness::open_hashes(tree);
    state.build.sources.replace_files(external, root, Some(started), hashes);
    state.build.generated_sources.replace_files(generated, root, None, hashes);
    state.build.artifacts_outside.replace_files(artifacts, root, None, hashes);
}

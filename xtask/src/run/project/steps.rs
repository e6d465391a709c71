//! Running a project's steps as if for the first time.
//!
//! A step runs on every run. What it made in our folders is removed first, unless it was observed
//! and nothing that it read has changed. So a step that downloads only what is missing stays quick.

use super::{
    compile,
    listing::{self, Listing},
};
use crate::{
    files,
    model::Method,
    observe::Write,
    plan::{Action, ProjectTree},
    run::{
        context::TaskResult,
        freshness,
        job::Job,
        project_state::{ProjectState, StepRecord},
        scope,
    },
};

pub fn run(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &mut ProjectState,
) -> TaskResult {
    if action.runs_build_tool() && state.configure.is_complete {
        return compile::compile(job, action, tree, state);
    }
    // Steps needn't have names of their own.
    let same_phase = job.unit.recipe.actions.iter().filter(|other| other.phase == action.phase);
    let number = same_phase.take_while(|other| !std::ptr::eq(other.as_ref(), action)).count();
    let key = format!("{} {number}", action.phase);

    let mut record = state.steps.remove(&key).unwrap_or_default();
    record.follows_install = action.follows_install();
    let needed_privileges = record.needs_privileges;
    let mut result = run_once(job, action, tree, state, &mut record);
    if record.needs_privileges && !needed_privileges {
        result = run_once(job, action, tree, state, &mut record);
    }
    state.steps.insert(key, record);
    result
}

fn run_once(
    job: &mut Job,
    action: &Action,
    tree: &ProjectTree,
    state: &ProjectState,
    record: &mut StepRecord,
) -> TaskResult {
    let mut hashes = freshness::open_hashes(tree);
    let read = record.read.take().filter(|read| scope::still_holds(job, read, &mut hashes));
    if read.is_none() {
        files::remove_listed(&std::mem::take(&mut record.made))?;
    }

    let folders = &tree.folders;
    let is_skipped = |path: &_| listing::is_tools_own(path, &folders.build);
    let list = || Listing::of(&[&folders.build, &folders.prefix], &is_skipped);
    let before = list();
    let result = if read.is_some() || record.needs_privileges {
        job.perform(action).map(|()| read)
    } else {
        let (result, watch) = job.watch(|job| job.perform(action));
        record.needs_privileges = watch.needs_privileges(job.run, &job.label());
        let accesses = watch.accesses();
        let adds_to_a_file = accesses.written.iter().any(|(path, how)| {
            *how == Write::Amended
                && (path.starts_with(&folders.build) || path.starts_with(&folders.prefix))
        });
        let is_known =
            accesses.method == Method::Observed && !adds_to_a_file && !record.needs_privileges;
        let scope = scope::with_own_folders(job);
        result.map(|()| {
            is_known.then(|| scope::fingerprint(job, &accesses, &scope, watch.started, &mut hashes))
        })
    };

    let difference = list().since(&before);
    for path in &difference.altered {
        // The next install puts its own files right.
        let name = path.strip_prefix(&folders.prefix);
        let installed = &state.install.installed.0;
        let is_installed = name.is_ok_and(|name| installed.contains_key(name.as_str()));
        record.has_altered_others |= !is_installed && !record.made.contains(path);
    }
    record.made.extend(difference.made);
    record.read = result?;
    Ok(())
}

/// Removes what the steps after the install made. Nothing is built from that, so this is as good as
/// a clean build.
pub fn undo_those_after_install(tree: &ProjectTree, state: &mut ProjectState) -> TaskResult {
    for record in state.steps.values().filter(|record| record.follows_install) {
        files::remove_listed(&record.made)?;
    }
    state.steps.retain(|_, record| !record.follows_install);
    state.install.prefix_files.retain(|name| files::is_there(&tree.folders.prefix.join(name)));
    Ok(())
}

//! What has changed since a project's tree was made, and how much of the tree that spoils.

use super::State;
use crate::{
    driver::trace::Glob,
    files::{self, FileHashes},
    model::{InputValues, Reason},
    plan::{ProjectTree, Unit, requires_clean_build},
    run::{Run, dependency},
    store::EntryRef,
};
use camino::{Utf8Path, Utf8PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    Recompile,
    /// From an empty cache, but with the objects kept: the build tool sees by itself whose command
    /// changed.
    Reconfigure,
    Wipe,
}

pub struct Assessment {
    pub remedy: Remedy,
    pub reason: String,
    pub changed_sources: Vec<Utf8PathBuf>,
    pub must_relink: bool,
}

impl Assessment {
    fn new(remedy: Remedy, reason: impl Into<String>) -> Self {
        Self { remedy, reason: reason.into(), changed_sources: Vec::new(), must_relink: false }
    }

    /// For after steps have run, whose output a wipe would take.
    pub fn without_wipe(self) -> Self {
        Self { remedy: self.remedy.min(Remedy::Reconfigure), ..self }
    }

    fn raise(&mut self, remedy: Remedy, reason: String) {
        if remedy > self.remedy {
            (self.remedy, self.reason) = (remedy, reason);
        }
    }
}

/// The unit's inputs, with the very builds that it needs.
pub fn inputs_with<'a>(
    unit: &Unit,
    needed: impl Iterator<Item = (&'a String, &'a EntryRef)>,
) -> InputValues {
    let mut inputs = unit.inputs.clone();
    needed.for_each(|(name, built)| {
        inputs.set(
            format!("needs.{name}"),
            format!("{} ({})", built.entry, &built.contents.short()[..8]),
        )
    });
    inputs
}

/// `None` if the tree can be built on as it is.
pub fn assess(
    run: Run,
    unit: &Unit,
    state: &State,
    inputs: &InputValues,
    hashes: &mut FileHashes,
) -> Option<Assessment> {
    let tree: &ProjectTree = unit.tree.as_ref()?;
    let wipe = |reason: Reason| Some(Assessment::new(Remedy::Wipe, reason.to_string()));
    if run.options.fresh {
        return wipe(Reason::FreshRequested);
    }
    if State::was_killed(tree) {
        return wipe(Reason::LastRunKilled);
    }
    if state.is_missing() || !tree.folders.build.exists() {
        return wipe(Reason::NoRecord);
    }
    let mut changes = inputs.changes_since(&state.inputs);
    changes.sort_by_key(|change| !requires_clean_build(change));
    let must_start_clean = changes.first().is_some_and(requires_clean_build)
        || (!changes.is_empty() && has_nested_build(&tree.folders.build));
    if must_start_clean {
        return wipe(Reason::InputsChanged(changes));
    }
    let reason = match () {
        () if !changes.is_empty() => Reason::InputsChanged(changes),
        () if !state.is_configured => Reason::ConfigureUnfinished,
        () if !tree.folders.build.join("CMakeCache.txt").exists() => Reason::CMakeCacheGone,
        () if hashes.digest(&tree.folders.build.join("CMakeCache.txt")).ok() != state.cache => {
            Reason::CMakeCacheEdited
        }
        () => return of_files(run, unit, state, hashes),
    };
    let mut assessment = of_files(run, unit, state, hashes)
        .unwrap_or_else(|| Assessment::new(Remedy::Recompile, ""));
    if assessment.remedy != Remedy::Wipe {
        (assessment.remedy, assessment.reason) = (Remedy::Reconfigure, reason.to_string());
    }
    Some(assessment)
}

/// An ExternalProject keeps a CMake cache of its own, which would outlive ours.
fn has_nested_build(build: &Utf8Path) -> bool {
    let enter = |folder: &Utf8Path| {
        !folder.as_str().ends_with("-subbuild") && folder.file_name() != Some("CMakeFiles")
    };
    files::walk(build, enter)
        .any(|file| file.file_name() == Some("CMakeCache.txt") && file.parent() != Some(build))
}

pub fn of_files(
    run: Run,
    unit: &Unit,
    state: &State,
    hashes: &mut FileHashes,
) -> Option<Assessment> {
    let source = &unit.tree.as_ref()?.folders.source;
    let is_users = |path: &Utf8Path| path.starts_with(run.root) || path.starts_with(source);
    let mut assessment = Assessment::new(Remedy::Recompile, "");
    for (path, how) in state
        .sources
        .changed_files(run.root, hashes)
        .map(|file| (file.path, file.reason.to_string()))
    {
        // A system header may also have decided a configure check.
        assessment
            .raise(if is_users(&path) { Remedy::Recompile } else { Remedy::Reconfigure }, how);
        assessment.changed_sources.push(path);
    }
    for (path, how) in
        state.found.changed_files(run.root, hashes).map(|file| (file.path, file.reason.to_string()))
    {
        assessment.raise(if is_users(&path) { Remedy::Reconfigure } else { Remedy::Wipe }, how);
        assessment.must_relink = true;
    }
    if let Some(how) = state
        .found
        .changed_machine(&unit.environment.variables, &|| dependency::native_cpu(run, unit))
    {
        assessment.raise(Remedy::Wipe, how.to_string());
    }
    let files = [&state.cmake_inputs, &state.written]
        .into_iter()
        .find_map(|watched| watched.changed_files(run.root, hashes).next());
    if let Some(how) = files
        .map(|file| file.reason)
        .or_else(|| state.cmake_inputs.changed_machine(&unit.environment.variables, &String::new))
    {
        assessment.raise(Remedy::Reconfigure, how.to_string());
    }
    let globbed = state.globs.iter().flat_map(Glob::matches).collect();
    if let Some(file) = state.globbed.symmetric_difference(&globbed).next() {
        let name = file.strip_prefix(run.root).unwrap_or(file).to_owned();
        let reason = if globbed.contains(file) {
            Reason::GlobMatchAdded(name)
        } else {
            Reason::GlobMatchRemoved(name)
        };
        assessment.raise(Remedy::Reconfigure, reason.to_string());
    }
    assessment.must_relink |=
        state.outside_artifacts.changed_files(run.root, hashes).next().is_some();
    (assessment.remedy != Remedy::Recompile
        || assessment.must_relink
        || !assessment.changed_sources.is_empty())
    .then_some(assessment)
}

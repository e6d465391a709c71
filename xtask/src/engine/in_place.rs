//! Choosing the dependencies that are built in their variant's folder, and not into the store.
//!
//! In the store, one edit to a dependency gives it a new key and a new prefix, so that it and all
//! above it are compiled again. In place it is built as a project is, a change at a time. The price
//! is that no other variant or checkout can share the build.

use super::{selection::InPlace, workspace::Workspace};
use crate::{
    config::{BuildSystem, Package, Variant},
    files,
    model::{Command, Error, Event, Events, Location, PinnedSource, Role},
    plan::{Plan, ProjectTree},
    process::{self, Exit},
    run::{self, Outputs},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, io};

/// How a variant last built a dependency from a local folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct LastBuild {
    folder: Utf8PathBuf,
    /// This is the pin of what went into the store. A build in place has none.
    stored: Option<String>,
}

type LastBuilds = BTreeMap<String, LastBuild>;

fn memory_file(variant_folder: &Utf8Path) -> Utf8PathBuf {
    variant_folder.join(ProjectTree::STATE_FOLDER).join("local-sources.json")
}

pub struct Choice<'a> {
    pub workspace: &'a Workspace,
    pub mode: InPlace,
    /// `--source` names these packages, and the run has no other variant to share them with.
    pub overridden: Vec<&'a String>,
    pub events: Events<'a>,
}

impl Choice<'_> {
    /// Gives the chosen dependencies their own folders, and takes away the pins that they no longer
    /// need.
    pub fn apply(&self, variant: &mut Variant, sources: &mut BTreeMap<String, PinnedSource>) {
        let mut last = LastBuilds::new();
        match self.mode {
            InPlace::Never => return,
            InPlace::Afresh => {}
            InPlace::Allowed => {
                let folder = self.workspace.build_root.join(&variant.folder);
                last = files::read_json(&memory_file(&folder)).unwrap_or_default();
            }
        }
        let all_needs = variant.transitive_deps();
        for place in 0..variant.packages.len() {
            let package = &variant.packages[place];
            let name = package.name.clone();
            let last = last.get(&name);
            if package.has_own_folder || !self.is_wanted(package, last, sources.get(&name)) {
                continue;
            }
            // An entry of the store can't be built against a prefix that changes.
            let goes_along =
                |other: &Package| other.name == name || all_needs[&other.name].contains(&name);
            let mut along = variant.packages.iter().filter(|other| goes_along(other));
            if let Some(other) = along.find(|other| !can_have_own_folder(other)) {
                if package.in_place == Some(true) {
                    (self.events)(Event::Warning(kept_in_the_store(package, other)));
                }
                continue;
            }
            if package.in_place.is_none() && last.is_some_and(|last| last.stored.is_some()) {
                (self.events)(Event::Note(format!(
                    "{name} is being edited, so `{}` builds it in place until `--fresh`",
                    variant.name
                )));
            }
            for other in variant.packages.iter_mut().filter(|other| goes_along(other)) {
                other.has_own_folder = true;
                if other.local_folder().is_some() {
                    sources.remove(&other.name);
                }
            }
        }
    }

    fn is_wanted(
        &self,
        package: &Package,
        last: Option<&LastBuild>,
        now: Option<&PinnedSource>,
    ) -> bool {
        if let Some(said) = package.in_place {
            return said;
        }
        let Location::Path(folder) = &package.source.location else { return false };
        if !package.source.patches.is_empty() {
            return false;
        }
        if self.overridden.contains(&&package.name) {
            return true;
        }
        match (last.filter(|last| last.folder == *folder), now) {
            (Some(LastBuild { stored: None, .. }), _) => true,
            (Some(LastBuild { stored: Some(old), .. }), Some(now)) => {
                *old != now.pin && !self.is_as_committed(&package.source.inside(folder))
            }
            _ => false,
        }
    }

    /// A pull or a submodule's update changes a folder too, and what it brings is worth sharing.
    fn is_as_committed(&self, folder: &Utf8Path) -> bool {
        let git = |arguments: &[&str]| {
            let command = Command::new(["git", "--no-optional-locks"]).args(arguments).cwd(folder);
            let answer = process::capture(&command, &self.workspace.cancel).ok()?;
            (answer.exit == Exit::SUCCESS).then_some(answer.stdout)
        };
        git(&["ls-files", "--error-unmatch", "CMakeLists.txt"]).is_some()
            && git(&["status", "--porcelain", "."]).is_some_and(|changes| changes.is_empty())
    }
}

/// A tool's changes show in no rule of the builds that run it.
fn can_have_own_folder(package: &Package) -> bool {
    package.build_system == BuildSystem::CMake && !package.tool && package.in_place != Some(false)
}

fn kept_in_the_store(package: &Package, obstacle: &Package) -> Error {
    Error::input(format!(
        "`{}` isn't built in place, since `{}` can't be",
        package.name, obstacle.name
    ))
    .at(package.origin("in-place"))
    .help("it and each dependency above it must be built by CMake, and not be a `tool`")
}

/// Writes down how the run has built its local dependencies, for the next run's choice.
pub fn remember(plan: &Plan, outputs: &Outputs) -> io::Result<()> {
    for variant in plan.variants.iter().filter(|variant| run::is_ours(&variant.folder)) {
        let file = memory_file(&variant.folder);
        let mut all: LastBuilds = files::read_json(&file).unwrap_or_default();
        let mut has_changed = false;
        for id in &variant.units {
            let unit = &plan.units[*id];
            let package = &unit.package;
            let Location::Path(folder) = &package.source.location else { continue };
            let stored = unit.source.as_ref().filter(|_| outputs.dependencies.contains_key(id));
            if package.role == Role::Dependency && (package.has_own_folder || stored.is_some()) {
                let last =
                    LastBuild { folder: folder.clone(), stored: stored.map(|it| it.pin.clone()) };
                has_changed |= all.get(&package.name) != Some(&last);
                all.insert(package.name.clone(), last);
            }
        }
        if has_changed {
            files::write_json(&file, &all)?;
        }
    }
    Ok(())
}

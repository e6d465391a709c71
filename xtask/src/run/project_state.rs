//! What is remembered of a project's build folder between runs: its fingerprint, and what it holds.
//!
//! If this is lost or of another format, the project is built from an empty folder.

use super::option_warnings::OptionReport;
use crate::{
    files::{self, Inventory, Item},
    model::{Digest, InputValues, Inputs, Method},
    observe::ObservedInputs,
    plan::{Folders, ProjectTree},
    process,
    store::EntryRef,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

/// This covers the journal too.
pub const FORMAT: u32 = 8;
/// A project's install goes by this name among the entries that others are built against.
pub const INSTALLED: &str = "installed";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ProjectState {
    format: u32,
    /// The folder was configured with these declared inputs.
    pub inputs: Inputs,
    /// `--no-build` compares these settings.
    pub settings: InputValues,
    /// It was built against packages in these folders, which its tests may name.
    pub needed: BTreeMap<String, Folders>,
    /// Its objects were made against these builds of those packages.
    pub needed_builds: BTreeMap<String, EntryRef>,
    /// The observer could be used whenever this folder was worked in.
    pub is_observed: bool,
    pub configure: ConfigureRecord,
    pub rules: BuildRules,
    pub build: BuildRecord,
    pub install: InstallRecord,
    pub steps: BTreeMap<String, StepRecord>,
    pub first_build: FirstBuild,
    /// This run has started a command in the folder.
    #[serde(skip)]
    pub has_had_work: bool,
}

/// What it took to fill the empty folder, which is what restoring it saves.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstBuild {
    pub seconds: f64,
    pub is_over: bool,
}

/// What the last configure read and wrote.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigureRecord {
    /// This counts the configures in the folder.
    pub number: u64,
    pub is_complete: bool,
    /// We last left CMakeCache.txt with this digest.
    pub cmake_cache: Option<Digest>,
    pub read: ObservedInputs,
    /// It made these files and folders in the build folder.
    pub generated: BTreeSet<Utf8PathBuf>,
    pub downloads: Downloads,
    /// It wrote these files into the source tree.
    pub written_outside: ObservedInputs,
    pub options: OptionReport,
}

/// What the configures so far have fetched into the build folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Downloads {
    /// FetchContent looks after these folders.
    pub managed: BTreeSet<Utf8PathBuf>,
    /// The project's own code cloned, downloaded or unpacked these.
    pub guarded: BTreeSet<Utf8PathBuf>,
    /// That code is in these files, and `request` is a digest of what it asked for.
    pub code: BTreeSet<Utf8PathBuf>,
    pub request: Option<Digest>,
}

/// What the last configure says that building and installing will do.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRules {
    /// The targets make these programs and libraries.
    pub artifacts: BTreeSet<Utf8PathBuf>,
    /// Each target maps to those that it makes.
    pub targets: BTreeMap<String, Vec<Utf8PathBuf>>,
    /// These of the artifacts are programs.
    pub programs: Vec<Utf8PathBuf>,
    /// This is Ninja's path, under the single-config Ninja generator.
    pub ninja: Option<String>,
    /// A link that isn't observed is taken to use these programs, and libraries from these folders.
    pub link_tools: Vec<Utf8PathBuf>,
    pub library_folders: Vec<Utf8PathBuf>,
    /// The install copies these, and does nothing else. One with scripts has no such list.
    pub install_sources: Option<Vec<Utf8PathBuf>>,
    pub uses_openmp: bool,
}

/// What the other tasks need to know of the build. The journal has the rest.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRecord {
    pub is_complete: bool,
    /// The folder came from the store, and the build tool hasn't run in it since.
    pub is_restored: bool,
    pub has_unobserved_work: bool,
    /// These say which nested builds aren't compiled as the variant asks, and are told every run.
    pub nested_warnings: Vec<String>,
    /// These artifacts lie outside the build folder, where another variant may replace them.
    pub artifacts_outside: ObservedInputs,
    /// Since the last configure, these tests were seen to need more than their commands name.
    pub test_needs: BTreeMap<String, TestNeeds>,
    /// This run has built only what its tests were expected to need.
    #[serde(skip)]
    pub for_tests: Option<Expectation>,
}

/// What is expected of the chosen tests before they run.
#[derive(Clone, Default, PartialEq)]
pub struct Expectation {
    pub extent: Extent,
    /// These will run. That isn't known where the build itself finds out which tests there are.
    pub names: Option<Vec<String>>,
}

/// How much of a project is to be built.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    /// This is all that `xtask build` builds and installs.
    pub is_whole: bool,
    pub targets: BTreeSet<String>,
}

impl Extent {
    pub fn whole() -> Self {
        Self { is_whole: true, targets: BTreeSet::new() }
    }

    pub fn add(&mut self, more: &Self) {
        self.is_whole |= more.is_whole;
        self.targets.extend(more.targets.iter().cloned());
    }
}

/// What the runs of one test have shown of its needs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestNeeds {
    pub extent: Extent,
    /// It looks for these paths in our folders, and a whole build doesn't make them.
    pub absent: BTreeSet<Utf8PathBuf>,
}

/// What the prefix holds, and how it got there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InstallRecord {
    /// The install needn't run again while this holds.
    pub read: Option<ObservedInputs>,
    pub installed: Inventory,
    /// Something has been built since.
    #[serde(default)]
    pub is_behind: bool,
    /// These include what the build and the steps put into the prefix.
    pub prefix_files: BTreeSet<Utf8PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    pub follows_install: bool,
    /// It made these files and folders in the build folder and the prefix.
    pub made: BTreeSet<Utf8PathBuf>,
    /// Those may stay while this holds.
    pub read: Option<ObservedInputs>,
    /// It also changed or removed something that only a clean build brings back.
    pub has_altered_others: bool,
    pub needs_privileges: bool,
}

/// The default is the state of an empty build folder.
impl Default for ProjectState {
    fn default() -> Self {
        Self {
            format: FORMAT,
            inputs: Inputs::default(),
            settings: InputValues::default(),
            needed: BTreeMap::new(),
            needed_builds: BTreeMap::new(),
            is_observed: true,
            configure: ConfigureRecord::default(),
            rules: BuildRules::default(),
            build: BuildRecord::default(),
            install: InstallRecord::default(),
            steps: BTreeMap::new(),
            first_build: FirstBuild::default(),
            has_had_work: false,
        }
    }
}

impl ProjectState {
    pub fn read(tree: &ProjectTree) -> Option<Self> {
        let state: Self = files::read_json(&tree.state_file())?;
        (state.format == FORMAT).then_some(state)
    }

    pub fn write(&self, tree: &ProjectTree) -> io::Result<()> {
        files::write_json(&tree.state_file(), self)
    }

    pub fn method(&self) -> Method {
        if !self.is_observed {
            Method::Inferred
        } else if self.build.has_unobserved_work || self.configure.read.method != Method::Observed {
            Method::PartlyObserved
        } else {
            Method::Observed
        }
    }

    pub fn made_by_configure_and_steps(&self) -> impl Iterator<Item = &BTreeSet<Utf8PathBuf>> {
        self.steps.values().map(|step| &step.made).chain([&self.configure.generated])
    }

    /// Returns what stands for this install among the inputs of the projects that need it.
    ///
    /// They configure again when files come or go, or when one changes that a configure check may
    /// read. Their journals see the others change.
    pub fn reference(&self) -> EntryRef {
        let mut parts = Vec::new();
        for name in &self.install.prefix_files {
            parts.push(match self.install.installed.0.get(name.as_str()) {
                Some(Item::File { sha256, .. }) if may_be_read_by_configure(name) => {
                    format!("{name} {sha256}")
                }
                _ => name.to_string(),
            });
        }
        EntryRef { entry: INSTALLED.into(), contents: Digest::of_parts(parts), origin: None }
    }

    /// Returns a dependency that has other contents now, in the very same folder of the store. No
    /// rule of the build shows that, and the journal doesn't watch the store.
    pub fn replaced_dependency(&self, deps: &BTreeMap<String, EntryRef>) -> Option<&String> {
        for (name, old) in &self.needed_builds {
            if let Some(new) = deps.get(name)
                && new.entry != INSTALLED
                && new.entry == old.entry
                && new.contents != old.contents
            {
                return Some(name);
            }
        }
        None
    }
}

fn may_be_read_by_configure(name: &Utf8Path) -> bool {
    name.starts_with("include") || matches!(name.extension(), Some("cmake" | "pc" | "h" | "hpp"))
}

/// A file that exists while a task works in the build folder. If a later run finds it, the task was
/// killed, and a killed compiler or linker leaves a truncated file that looks up to date.
pub struct BusyMark(pub Utf8PathBuf);

impl BusyMark {
    pub fn of(tree: &ProjectTree) -> Self {
        Self(tree.state.join("busy"))
    }

    pub fn set(&self) -> io::Result<()> {
        files::write_json(&self.0, &process::guardian_pid())
    }

    pub fn clear(&self) -> io::Result<()> {
        files::remove(&self.0)
    }

    /// Gives the guardian of the run that left the mark a moment to end that run's compilers.
    pub fn await_its_guardian(&self) {
        process::await_guardian(files::read_json(&self.0));
    }
}

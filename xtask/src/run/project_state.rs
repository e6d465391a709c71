//! What is remembered of a project's build folder between runs: its fingerprint, and what it holds.
//!
//! If this is lost or of another format, the project is built from an empty folder.

use super::option_warnings::OptionReport;
use crate::{
    driver::trace::Glob,
    files::{self, Inventory, Item, Stamp},
    model::{Digest, InputValues, Inputs},
    plan::{Folders, ProjectTree},
    process,
    store::{EntryRef, ObservedInputs},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

const FORMAT: u32 = 2;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ProjectState {
    format: u32,
    /// The folder was configured with these declared inputs.
    pub inputs: Inputs,
    /// `--no-build` compares these settings.
    pub settings: InputValues,
    /// It was built against packages in these folders, which its tests may name.
    pub needed: BTreeMap<String, Folders>,
    pub configure: ConfigureRecord,
    pub rules: BuildRules,
    pub build: BuildRecord,
    pub install: InstallRecord,
}

/// What the last configure read and wrote.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigureRecord {
    pub is_complete: bool,
    /// We last left CMakeCache.txt with this digest.
    pub cmake_cache: Option<Digest>,
    /// It read these CMake files, other files and variables.
    pub read: ObservedInputs,
    /// It found these libraries and programs.
    pub found: ObservedInputs,
    pub globs: Vec<Glob>,
    pub glob_matches: BTreeSet<Utf8PathBuf>,
    /// It wrote these files into the build folder.
    pub generated: Vec<Utf8PathBuf>,
    /// It wrote these files elsewhere, as into the source tree.
    pub written_outside: ObservedInputs,
    pub options: OptionReport,
}

/// What the last configure says that building and installing will do.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRules {
    /// The targets make these programs and libraries.
    pub artifacts: BTreeSet<Utf8PathBuf>,
    pub custom_outputs: BTreeSet<Utf8PathBuf>,
    /// Each input of a custom command maps to what is made from it.
    pub custom_readers: BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>,
    /// This stands for the targets and folders that `all` leaves out.
    pub exclusions: Option<Digest>,
    /// This is Ninja's path, under the single-config Ninja generator.
    pub ninja: Option<String>,
    /// The install copies these, and does nothing else. One with scripts has no such list.
    pub install_sources: Option<Vec<Utf8PathBuf>>,
    /// The install has scripts, which may work on the real prefix whatever DESTDIR says.
    pub installs_in_place: bool,
}

/// What the builds so far read and wrote.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRecord {
    pub is_complete: bool,
    /// The compilers and custom commands read these files outside the build folder.
    pub sources: ObservedInputs,
    /// They read these inside it. Only a configure can replace those, so only it compares them.
    pub generated_sources: ObservedInputs,
    /// These artifacts lie outside the build folder, where another variant may replace them.
    pub artifacts_outside: ObservedInputs,
    pub has_stale_nested_build: bool,
    /// While Ninja's log has this stamp, nothing was built since `sources` was recorded.
    pub ninja_log: Option<Stamp>,
}

/// What the prefix holds, and how it got there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InstallRecord {
    /// This stands for the state of the install's sources when it last ran.
    pub stamp: Option<Digest>,
    pub installed: Inventory,
    /// These include what the build and the steps put into the prefix.
    pub prefix_files: BTreeSet<Utf8PathBuf>,
    /// The steps after the install made these files and folders.
    pub made_by_steps: BTreeSet<Utf8PathBuf>,
    /// Those steps also changed or removed something that only a clean build brings back.
    pub is_altered_by_steps: bool,
}

/// The default is the state of an empty build folder.
impl Default for ProjectState {
    fn default() -> Self {
        Self {
            format: FORMAT,
            inputs: Inputs::default(),
            settings: InputValues::default(),
            needed: BTreeMap::new(),
            configure: ConfigureRecord::default(),
            rules: BuildRules::default(),
            build: BuildRecord::default(),
            install: InstallRecord::default(),
        }
    }
}

impl ProjectState {
    pub fn read(tree: &ProjectTree) -> Option<Self> {
        let state: Self = files::read_json(&tree.state.join("state.json"))?;
        (state.format == FORMAT).then_some(state)
    }

    pub fn write(&self, tree: &ProjectTree) -> io::Result<()> {
        files::write_json(&tree.state.join("state.json"), self)
    }

    /// Returns what stands for this install among the inputs of the projects that need it.
    ///
    /// They configure again when files come or go, or when one changes that a configure check may
    /// read. Their build tools see the others change by mtime.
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
        EntryRef { entry: "installed".into(), contents: Digest::of_parts(parts), origin: None }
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

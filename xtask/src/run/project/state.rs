//! What is remembered about a project's tree between runs. If it is lost or of another format, the
//! tree is rebuilt.

use crate::{
    driver::trace::Glob,
    files::{self, Inventory, Stamp},
    model::{Digest, InputValues},
    plan::{Folders, ProjectTree},
    process,
    store::ObservedInputs,
};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct State {
    format: u32,
    pub inputs: InputValues,
    pub is_configured: bool,
    pub is_built: bool,
    /// The digest of CMakeCache.txt as this tool last left it.
    pub cache: Option<Digest>,
    pub needed: BTreeMap<String, Folders>,
    /// What configuring read.
    pub cmake_inputs: ObservedInputs,
    /// The libraries and programs that it found.
    pub found: ObservedInputs,
    /// What the compilers read.
    pub sources: ObservedInputs,
    /// The same, of files in the build folder. They are compared only after a configure, which may
    /// have replaced them.
    pub own_sources: ObservedInputs,
    pub globs: Vec<Glob>,
    pub globbed: BTreeSet<Utf8PathBuf>,
    /// What configuring and building wrote outside the build folder.
    pub written: ObservedInputs,
    pub outside_artifacts: ObservedInputs,
    pub custom_readers: BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>,
    pub custom_outputs: BTreeSet<Utf8PathBuf>,
    pub has_stale_nested_build: bool,
    pub exclusions: Option<Digest>,
    /// What configuring wrote into the build folder.
    pub generated: Vec<Utf8PathBuf>,
    pub artifacts: BTreeSet<Utf8PathBuf>,
    pub unused_options: Vec<String>,
    pub overruled: Vec<(String, String)>,
    /// The program, under the single-config Ninja generator.
    pub ninja: Option<String>,
    pub ninja_log: Option<Stamp>,
    pub install_sources: Option<Vec<Utf8PathBuf>>,
    /// Stands for the state of `install_sources` at the last install.
    pub install_stamp: Option<Digest>,
    pub installs_in_place: bool,
    pub installed: Inventory,
    /// Also holds what the build and the steps put into the prefix.
    pub prefix_files: BTreeSet<Utf8PathBuf>,
}

impl State {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn read(tree: &ProjectTree) -> Self {
        files::read_json(&tree.state.join("state.json"))
            .filter(|state: &Self| state.format == FORMAT)
            .unwrap_or_default()
    }

    pub fn is_missing(&self) -> bool {
        self.format != FORMAT
    }

    pub fn write(&self, tree: &ProjectTree) -> io::Result<()> {
        files::write_json(&tree.state.join("state.json"), self)
    }

    /// A killed compiler or linker leaves a truncated file that looks up to date.
    pub fn mark_busy(tree: &ProjectTree) -> io::Result<()> {
        files::write_json(&tree.state.join("busy"), &process::guardian_pid())
    }

    pub fn mark_idle(tree: &ProjectTree) -> io::Result<()> {
        files::remove(&tree.state.join("busy"))
    }

    pub fn was_killed(tree: &ProjectTree) -> bool {
        tree.state.join("busy").exists()
    }

    pub fn await_killed_run(tree: &ProjectTree) {
        process::await_guardian(files::read_json(&tree.state.join("busy")));
    }
}

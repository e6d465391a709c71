//! What all of a workflow's jobs have in common.

use super::{installation::Installation, names::identifier, system::CiSystem};
use crate::{
    config::{CiSettings, FILE_NAME, Manifest},
    model::shell_join,
};
use camino::Utf8Path;

const LONGEST_FILE_STEM: usize = 100;

pub struct Workflow<'a> {
    pub system: CiSystem,
    pub settings: CiSettings,
    pub checkout: Checkout<'a>,
    /// This names the workflow's file, and sets its jobs apart from another workflow's.
    pub stem: String,
    pub installation: Installation,
}

pub struct Checkout<'a> {
    /// This is the top of the repository on this machine.
    pub top: &'a Utf8Path,
    /// This is the manifest's folder on this machine.
    pub root: &'a Utf8Path,
    /// This is the same folder, named from the top.
    pub folder: &'a Utf8Path,
    /// The manifest's name is given only if it isn't the usual one.
    pub manifest: Option<&'a str>,
}

impl<'a> Checkout<'a> {
    pub fn of(manifest: &'a Manifest) -> Self {
        let root = &manifest.root;
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let name = manifest.file.as_deref().and_then(Utf8Path::file_name);
        Self {
            top,
            root,
            folder: root.strip_prefix(top).unwrap_or(root),
            manifest: name.filter(|name| *name != FILE_NAME),
        }
    }

    pub fn is_in_subfolder(&self) -> bool {
        self.folder.file_name().is_some()
    }
}

/// The variants and matrices that a command line names.
#[derive(Default)]
pub struct Choice {
    pub presets: Vec<String>,
    pub matrices: Vec<String>,
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.presets.is_empty() && self.matrices.is_empty()
    }

    /// A matrix with a `ci` table is a workflow of its own, and all the rest is one more.
    pub fn by_workflow(&self, manifest: &Manifest) -> Vec<Self> {
        let mut rest = Self { presets: self.presets.clone(), matrices: Vec::new() };
        let mut all: Vec<Self> = Vec::new();
        for matrix in &self.matrices {
            if !manifest.has_own_workflow(matrix) {
                rest.matrices.push(matrix.clone());
            } else if !all.iter().any(|choice| choice.matrices.contains(matrix)) {
                all.push(Self { presets: Vec::new(), matrices: vec![matrix.clone()] });
            }
        }
        if !rest.is_empty() || all.is_empty() {
            all.insert(0, rest);
        }
        all
    }

    pub fn stem(&self) -> String {
        let mut stem = String::from("xtask");
        for name in self.matrices.iter().chain(&self.presets) {
            stem.push('-');
            stem.push_str(&identifier(name));
        }
        stem.chars().take(LONGEST_FILE_STEM).collect()
    }

    /// Returns the command that generates this choice, in the manifest's folder.
    pub fn command(&self, system: CiSystem, checkout: &Checkout) -> String {
        let system = system.to_string();
        let mut words = vec!["xtask", "ci", &system];
        if let Some(name) = checkout.manifest {
            words.extend(["--manifest", name]);
        }
        for matrix in &self.matrices {
            words.extend(["--matrix", matrix]);
        }
        for preset in &self.presets {
            words.extend(["--preset", preset]);
        }
        shell_join(words)
    }
}

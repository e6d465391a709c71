//! CMake's presets over all of a manifest's local projects.

use super::{document::Fields, files::Presets, settings::Blocks};
use crate::{
    config::{definition::Definition, tree::Node},
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// In a variant's name, this goes in front of one of CMake's presets.
pub const PREFIX: &str = "cmake:";
/// These characters have a meaning in a variant's name, so a preset that has one can't be named.
const SEPARATORS: [char; 2] = ['+', '='];

#[derive(Default)]
pub struct ProjectPresets(Vec<Project>);

struct Project {
    name: String,
    source: Utf8PathBuf,
    presets: Presets,
}

impl Project {
    fn blocks(&self, preset: &str) -> Result<Blocks> {
        Blocks::of(&self.name, &self.source, &self.presets, preset)
    }
}

impl ProjectPresets {
    /// Reads the presets in a project's source folder. Messages name the files from `root`.
    pub fn add(&mut self, name: &str, source: Utf8PathBuf, root: &Utf8Path) -> Result<()> {
        let presets = Presets::read(&source, root)?;
        self.0.push(Project { name: name.into(), source, presets });
        Ok(())
    }

    /// Lists the presets that a variant can name on this machine.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut rows: Vec<Definition> = Vec::new();
        let mut listed = BTreeSet::new();
        for project in &self.0 {
            for preset in project.presets.configure.written() {
                let fields = &preset.fields;
                let name = format!("{PREFIX}{}", fields.name);
                if listed.contains(&name) || name.contains(SEPARATORS) || fields.is_exported() {
                    continue;
                }
                if project.blocks(&fields.name).is_err() {
                    continue;
                }
                let description = if fields.display_name.is_empty() {
                    &fields.description
                } else {
                    &fields.display_name
                };
                rows.push(Definition::new(&name, description, &preset.origin));
                listed.insert(name);
            }
        }
        rows
    }

    /// Returns the blocks of settings that a preset stands for, lowest first. Every project that
    /// has a preset of this name gets its own.
    pub fn blocks(&self, name: &str) -> Result<Vec<Node>> {
        let mut all = Vec::new();
        for project in self.0.iter().filter(|project| project.presets.configure.contains(name)) {
            let blocks = project.blocks(name)?;
            // Dependencies can follow only one of the projects, and take the first.
            if all.is_empty() {
                all.push(blocks.shared);
            }
            all.push(blocks.own);
        }
        if all.is_empty() {
            return Err(self.unknown_preset(name));
        }
        Ok(all)
    }

    /// Returns an error for each preset whose name a variant can't hold, with that name.
    pub fn unnameable(&self) -> Vec<(String, Error)> {
        let mut found = Vec::new();
        for preset in self.0.iter().flat_map(|project| project.presets.configure.written()) {
            let Fields { name, hidden, .. } = &preset.fields;
            if name.contains(SEPARATORS) && !hidden && !preset.fields.is_exported() {
                let message = format!("the CMake preset `{name}` can't be part of a variant");
                let help = "add one that inherits it, with no `+` or `=` in its name";
                found.push((format!("{PREFIX}{name}"), Error::input(message).help(help)));
            }
        }
        found
    }

    fn unknown_preset(&self, name: &str) -> Error {
        let known = self.definitions();
        let names = known.iter().map(|row| &row.name);
        let error = Error::unknown("preset", &format!("{PREFIX}{name}"), names);
        if known.is_empty() {
            return error
                .help("no project has a CMakePresets.json with a configure preset to use here");
        }
        error
    }
}

//! CMake's presets over all of a manifest's local projects.

use super::{files::Presets, settings::Blocks};
use crate::{
    config::{definition::Definition, tree::Node},
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};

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
        for project in &self.0 {
            for preset in project.presets.configure.written() {
                let fields = &preset.fields;
                let name = format!("{PREFIX}{}", fields.name);
                let is_listed = rows.iter().any(|row| row.name == name);
                if is_listed || name.contains(SEPARATORS) || fields.is_exported() {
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

    fn unknown_preset(&self, name: &str) -> Error {
        let mut written = self.0.iter().flat_map(|project| project.presets.configure.names());
        if let Some(whole) = written.find(|whole| whole.split(SEPARATORS).next() == Some(name)) {
            return Error::input(format!("the CMake preset `{whole}` can't be part of a variant"))
                .help("add one that inherits it, with no `+` or `=` in its name");
        }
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

//! `cmake:NAME`: a configure preset of CMake's own, as blocks of settings.

mod files;
mod macros;
mod settings;

pub use files::{Presets as CMakePresets, USER_FILE as USER_PRESETS_FILE, VENDOR, read_document};

use super::{Definition, Manifest, reader::Reader, tree::Node};
use crate::model::{Error, Event, Events, Result, Role};
use camino::Utf8PathBuf;
use settings::Blocks;

pub const PREFIX: &str = "cmake:";
/// A block with this key reaches only the project that it names. No manifest can write it.
pub const ONLY_FOR: &str = "only for";
/// Under `test`: those variables of a configure preset that its test preset drops. No manifest can
/// write it either.
pub const WITHOUT_ENV: &str = "without env";

/// Each local project's name, source folder and presets.
pub type ProjectPresets = Vec<(String, Utf8PathBuf, CMakePresets)>;

impl Manifest {
    fn project_presets(&self) -> Result<&ProjectPresets> {
        let read = |(name, (_, node)): (&String, &(Role, Node))| {
            let reader = self.top_reader().on(node);
            let top = reader.one("path", Reader::path)?.unwrap_or_else(|| self.root.clone());
            let source = crate::files::real_path(
                &top.join(reader.one("subdir", Reader::text)?.unwrap_or_default()),
            );
            Ok((name.clone(), source.clone(), CMakePresets::read(&source, &self.root)?))
        };
        let is_local =
            |node: &Node| ["git", "url", "fetch-command"].iter().all(|key| node.get(key).is_none());
        let projects = self
            .packages
            .iter()
            .filter(|(_, (role, node))| *role == Role::Project && is_local(node));
        self.cmake_presets
            .get_or_init(|| projects.map(read).collect())
            .as_ref()
            .map_err(Error::clone)
    }

    /// Those that CMake would offer on this machine. A faulty file is a warning, as the other
    /// presets still work.
    pub fn cmake_definitions(&self, events: Events) -> Vec<Definition> {
        self.read_cmake_definitions().unwrap_or_else(|error| {
            events(Event::Warning(error));
            Vec::new()
        })
    }

    fn read_cmake_definitions(&self) -> Result<Vec<Definition>> {
        let mut rows: Vec<Definition> = Vec::new();
        for (_, source, presets) in self.project_presets()? {
            for preset in presets.configure.0.values() {
                let (fields, origin) = (&preset.fields, &preset.origin);
                let name = format!("{PREFIX}{}", fields.name);
                let is_nameable =
                    !name.contains(['+', '=']) && rows.iter().all(|row| row.name != name);
                if is_nameable
                    && !preset.is_exported
                    && Blocks::of("", source, presets, &fields.name).is_ok()
                {
                    let description = if fields.display_name.is_empty() {
                        &fields.description
                    } else {
                        &fields.display_name
                    }
                    .clone();
                    rows.push(Definition {
                        name,
                        description,
                        file: origin.file.name.clone(),
                        line: origin.line(),
                        built_in: false,
                    });
                }
            }
        }
        Ok(rows)
    }

    /// Every project that has a preset of this name gets its own.
    pub(super) fn cmake_preset(&self, name: &str) -> Result<Vec<Node>> {
        let (mut shared, mut own) = (Vec::new(), Vec::new());
        for (project, source, presets) in self
            .project_presets()?
            .iter()
            .filter(|(.., presets)| presets.configure.0.contains_key(name))
        {
            let blocks = Blocks::of(project, source, presets, name)?;
            shared.push(blocks.shared);
            own.push(blocks.own);
        }
        if own.is_empty() {
            let all =
                self.project_presets()?.iter().flat_map(|(.., presets)| presets.configure.0.keys());
            if let Some(whole) =
                all.into_iter().find(|whole| whole.split(['+', '=']).next() == Some(name))
            {
                return Err(Error::input(format!(
                    "the CMake preset `{whole}` can't be part of a variant"
                ))
                .help("add one that inherits it, with no `+` or `=` in its name"));
            }
            let known = self.read_cmake_definitions()?;
            let error = Error::unknown(
                "preset",
                &format!("{PREFIX}{name}"),
                known.iter().map(|row| &row.name),
            );
            return Err(if known.is_empty() {
                error.help("no project has a CMakePresets.json with a configure preset to use here")
            } else {
                error
            });
        }
        // Dependencies can follow only one of them.
        shared.truncate(1);
        Ok([shared, own].concat())
    }
}

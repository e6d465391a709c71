//! `cmake:NAME`: a configure preset of CMake's own, as blocks of settings.

mod files;
mod macros;

pub use files::{Presets as CMakePresets, USER_FILE as USER_PRESETS_FILE, VENDOR, read_document};

use super::{
    Definition, Manifest,
    merge::merge,
    reader::Reader,
    settings::owner_of,
    tree::{Node, Table, Value},
    vocabulary::PRESET,
};
use crate::model::{Error, Language, Origin, Result, Role, Word};
use camino::{Utf8Path, Utf8PathBuf};
use files::Preset;
use macros::Macros;

pub const PREFIX: &str = "cmake:";
/// A block with this key reaches only the project that it names. No manifest can write it.
pub const ONLY_FOR: &str = "only for";

/// Each local project's name, source folder and presets.
pub type ProjectPresets = Vec<(String, Utf8PathBuf, CMakePresets)>;

/// Such a value is passed on as CMake would pass it, though a setting owns its variable.
pub fn wrote(origin: &Origin) -> bool {
    origin.file.name.ends_with(".json")
}

impl Manifest {
    fn project_presets(&self) -> Result<&ProjectPresets> {
        let read = |(name, (_, node)): (&String, &(Role, Node))| {
            let reader = Reader { node, ..self.top_reader() };
            let top = reader.one("path", Reader::path)?.unwrap_or_else(|| self.root.clone());
            let source = crate::files::real_path(&top.join(reader.one("subdir", Reader::text)?.unwrap_or_default()));
            Ok((name.clone(), source.clone(), CMakePresets::read(&source, &self.root)?))
        };
        let is_local = |node: &Node| ["git", "url", "fetch-command"].iter().all(|key| node.get(key).is_none());
        let projects = self.packages.iter().filter(|(_, (role, node))| *role == Role::Project && is_local(node));
        self.cmake_presets.get_or_init(|| projects.map(read).collect()).as_ref().map_err(Error::clone)
    }

    /// Those that can be used on this machine.
    pub fn cmake_definitions(&self) -> Result<Vec<Definition>> {
        let mut rows: Vec<Definition> = Vec::new();
        for (_, source, presets) in self.project_presets()? {
            for preset in presets.configure.keys().filter_map(|name| presets.flattened(name).ok()) {
                let (fields, origin) = (&preset.fields, &preset.origin);
                let name = format!("{PREFIX}{}", fields.name);
                let is_nameable = !name.contains(['+', '=']) && rows.iter().all(|row| row.name != name);
                if is_nameable && !preset.is_exported && blocks("", source, &preset).is_ok() {
                    let description =
                        if fields.display_name.is_empty() { &fields.description } else { &fields.display_name }.clone();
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
        for (project, source, presets) in
            self.project_presets()?.iter().filter(|(.., presets)| presets.configure.contains_key(name))
        {
            let preset = presets.flattened(name)?;
            let (for_all, for_project) = blocks(project, source, &preset).map_err(|error| error.at(&preset.origin))?;
            shared.push(for_all);
            own.push(for_project);
        }
        if own.is_empty() {
            let known = self.cmake_definitions()?;
            let error = Error::unknown("preset", &format!("{PREFIX}{name}"), known.iter().map(|row| &row.name));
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

/// What dependencies must share with the project, and all that the project gets.
fn blocks(project: &str, source: &Utf8Path, preset: &Preset) -> Result<(Node, Node)> {
    let (fields, macros) = (&preset.fields, Macros::of_preset(source, preset));
    if fields.hidden {
        return Err(Error::input(format!("the CMake preset `{}` is hidden", fields.name))
            .help("name one that inherits from it"));
    }
    if !fields.condition.as_ref().map_or(Ok(true), |condition| macros.holds(condition))? {
        return Err(Error::input(format!("the CMake preset `{}` is disabled by its condition", fields.name))
            .help("`xtask list` shows those that this machine can use"));
    }
    let empty = || Node::new(Value::Table(Table::new()), &preset.origin);
    let (mut shared, mut own) = (empty(), empty());
    let set = |block: &mut Node, path: &[&str], value: Value, origin: &Origin| {
        merge(block, &Node::nested(path, value, origin), PRESET)
    };
    let text = |text: &str| Value::Text(text.replace("${", "$${"));
    for (name, value) in fields.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        set(&mut shared, &["env", name], text(&macros.expand(value)?), &files::find(&preset.origin, name));
    }
    for (name, written) in fields.cache_variables.iter().filter(|(_, value)| !value.is_null()) {
        let origin = files::find(&preset.origin, name);
        let (cache_type, value) = cache_value(written, &macros).map_err(|error| error.at(&origin))?;
        let compiled =
            Language::ALL.iter().find(|language| *name == format!("CMAKE_{}_COMPILER", language.cmake_name()));
        let owner = owner_of(name).filter(|setting| !setting.starts_with("flags."));
        match (name.as_str(), compiled, owner) {
            ("CMAKE_INSTALL_PREFIX", ..) => {}
            (.., Some(_)) if value.is_empty() => {}
            (_, Some(language), _) => set(&mut shared, &["toolchain", &language.to_string()], text(&value), &origin),
            ("CMAKE_TOOLCHAIN_FILE", ..) => {
                set(&mut shared, &["toolchain", "file"], text(source.join(value).as_str()), &origin)
            }
            ("CMAKE_CONFIGURATION_TYPES", ..) if shared.get("build-type").is_some() => {}
            (.., Some(setting)) if setting.ends_with(".archs") => {
                let items = value
                    .split(';')
                    .filter(|_| !value.eq_ignore_ascii_case("off"))
                    .map(|item| Node::new(text(item), &origin));
                set(&mut shared, &setting.split('.').collect::<Vec<_>>(), Value::List(items.collect()), &origin);
            }
            (.., Some(setting)) => {
                set(&mut shared, &[&setting], text(value.split(';').next().unwrap_or_default()), &origin)
            }
            _ => {
                let value = Node::new(text(&value), &origin);
                let typed = cache_type.map_or(value.value.clone(), |kind| Value::Typed(kind, Box::new(value)));
                set(&mut own, &["options", name], typed, &origin);
            }
        }
    }
    if !fields.toolchain_file.is_empty() {
        let file = source.join(macros.expand(&fields.toolchain_file)?);
        set(&mut shared, &["toolchain", "file"], text(file.as_str()), &files::find(&preset.origin, "toolchainFile"));
    }
    merge(&mut own, &shared, PRESET);
    if !fields.generator.is_empty() {
        set(&mut own, &["generator"], text(&fields.generator), &files::find(&preset.origin, "generator"));
    }
    set(&mut own, &[ONLY_FOR], Value::Text(project.into()), &preset.origin);
    Ok((shared, own))
}

/// Its type, if it has one, and its text.
fn cache_value(written: &serde_json::Value, macros: &Macros) -> Result<(Option<String>, String)> {
    let stated = written["type"].as_str().filter(|kind| !kind.is_empty()).map(String::from);
    match written.get("value").unwrap_or(written) {
        serde_json::Value::String(text) => Ok((stated, macros.expand(text)?)),
        serde_json::Value::Bool(on) => {
            Ok((stated.or(written.is_boolean().then(|| "BOOL".into())), if *on { "TRUE" } else { "FALSE" }.into()))
        }
        other => Err(Error::input(format!("a cache variable can't be {other}"))
            .help("write a string in quotes, a boolean or null")),
    }
}

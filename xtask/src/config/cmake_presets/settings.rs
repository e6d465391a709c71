//! What one of CMake's presets means in the manifest's vocabulary.

use super::{
    ONLY_FOR, WITHOUT_ENV,
    files::{self, Preset, Presets},
    macros::Macros,
};
use crate::{
    config::{
        merge::merge,
        settings::owner_of,
        tree::{Node, Table, Value},
        vocabulary::PRESET,
    },
    model::{Error, Language, Origin, Result, Template, Word},
};
use camino::Utf8Path;

/// A variant has one configuration. The first of these that is given names it.
const BUILD_TYPES: [&str; 3] =
    ["CMAKE_BUILD_TYPE", "CMAKE_DEFAULT_BUILD_TYPE", "CMAKE_CONFIGURATION_TYPES"];
const DROPPED: [&str; 3] = ["CMAKE_INSTALL_PREFIX", "CMAKE_DEFAULT_CONFIGS", "CMAKE_CROSS_CONFIGS"];

pub struct Blocks {
    /// What dependencies must share with the project.
    pub shared: Node,
    /// All that the project gets.
    pub own: Node,
}

fn set(block: &mut Node, path: &[&str], value: Value, origin: &Origin) {
    merge(block, &Node::nested(path, value, origin), PRESET);
}

fn text(text: &str) -> Value {
    Value::Text(Template::escape(text))
}

impl Blocks {
    pub fn of(project: &str, source: &Utf8Path, presets: &Presets, name: &str) -> Result<Self> {
        let preset = presets.configure.flattened(name)?;
        let mut blocks =
            Self::of_configure(source, &preset).map_err(|error| error.at(&preset.origin))?;
        blocks.add_tests(source, presets, &preset)?;
        set(&mut blocks.own, &[ONLY_FOR], Value::Text(project.into()), &preset.origin);
        Ok(blocks)
    }

    fn of_configure(source: &Utf8Path, preset: &Preset) -> Result<Self> {
        let (fields, macros, place) = (&preset.fields, Macros::of_preset(source, preset), |key| {
            files::find(&preset.origin, key)
        });
        let refuse = |problem: &str, help: &str| {
            Err(Error::input(format!("the CMake preset `{}` {problem}", fields.name)).help(help))
        };
        let is_foreign = ["Visual Studio", "NMake", "MinGW", "MSYS"]
            .iter()
            .any(|start| fields.generator.starts_with(start))
            || (fields.generator == "Xcode" && !cfg!(target_os = "macos"));
        if fields.hidden {
            return refuse("is hidden", "name one that inherits from it");
        }
        if !fields.condition.as_ref().map_or(Ok(true), |condition| macros.holds(condition))? {
            return refuse("is disabled by its condition", "`xtask list` shows the others");
        }
        if is_foreign {
            return refuse(&format!("needs {}", fields.generator), "`xtask list` shows the others");
        }
        let empty = || Node::new(Value::Table(Table::new()), &preset.origin);
        let mut blocks = Self { shared: empty(), own: empty() };
        for (name, value) in
            fields.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
        {
            set(&mut blocks.shared, &["env", name], text(&macros.expand(value)?), &place(name));
        }
        let variables = fields
            .cache_variables
            .iter()
            .filter(|(name, value)| !value.is_null() && !DROPPED.contains(&name.as_str()));
        let mut variables: Vec<_> = variables.collect();
        variables.sort_by_key(|(name, _)| {
            std::cmp::Reverse(BUILD_TYPES.iter().position(|known| known == name))
        });
        for (name, written) in variables {
            let (cache_type, value) =
                cache_value(written, &macros).map_err(|error| error.at(&place(name)))?;
            blocks.add_variable(name, cache_type, &value, source, &place(name));
        }
        if !fields.toolchain_file.is_empty() {
            let file = source.join(macros.expand(&fields.toolchain_file)?);
            set(
                &mut blocks.shared,
                &["toolchain", "file"],
                text(file.as_str()),
                &place("toolchainFile"),
            );
        }
        // Lists append, and the project has these from the shared block.
        let mut again = blocks.shared.clone();
        if let Value::Table(table) = &mut again.value {
            table.remove("flags");
        }
        merge(&mut blocks.own, &again, PRESET);
        if !fields.generator.is_empty() {
            set(&mut blocks.own, &["generator"], text(&fields.generator), &place("generator"));
        }
        Ok(blocks)
    }

    fn add_variable(
        &mut self,
        name: &str,
        cache_type: Option<String>,
        value: &str,
        source: &Utf8Path,
        origin: &Origin,
    ) {
        let compiled = Language::ALL
            .iter()
            .find(|language| name == format!("CMAKE_{}_COMPILER", language.cmake_name()));
        // Flags and architectures go to the project as they are: it may not even use their
        // language.
        let setting = owner_of(name)
            .filter(|setting| !setting.contains('.'))
            .or(BUILD_TYPES.contains(&name).then(|| "build-type".into()));
        let (first, rest) = value.split_once(';').unwrap_or((value, ""));
        match (compiled, setting) {
            (_, Some(_)) if value.is_empty() => {}
            (Some(language), _) => {
                set(&mut self.shared, &["toolchain", &language.to_string()], text(first), origin);
                let flags =
                    rest.split_terminator(';').map(|flag| Node::new(text(flag), origin)).collect();
                set(
                    &mut self.shared,
                    &["flags", &language.to_string()],
                    Value::List(flags),
                    origin,
                );
            }
            _ if name == "CMAKE_TOOLCHAIN_FILE" => set(
                &mut self.shared,
                &["toolchain", "file"],
                text(source.join(value).as_str()),
                origin,
            ),
            (_, Some(setting)) => set(&mut self.shared, &[&setting], text(first), origin),
            (None, None) => {
                let typed = cache_type.map_or(text(value), |kind| {
                    Value::Typed(kind, Box::new(Node::new(text(value), origin)))
                });
                set(&mut self.own, &["options", name], typed, origin);
            }
        }
    }

    /// The environment of its test preset, which may be what makes a sanitizer's finding fatal:
    /// that of the same name, or else the first that uses it.
    fn add_tests(
        &mut self,
        source: &Utf8Path,
        presets: &Presets,
        configure: &Preset,
    ) -> Result<()> {
        let name = &configure.fields.name;
        let users = presets.test.0.keys().filter_map(|name| presets.test.flattened(name).ok());
        let users =
            users.filter(|test| !test.fields.hidden && test.fields.configure_preset == *name);
        let Some(mut test) = users.min_by_key(|test| test.fields.name != *name) else {
            return Ok(());
        };
        if test.fields.inherit_configure_environment != Some(false) {
            let own = std::mem::take(&mut test.fields.environment);
            test.fields.environment =
                configure.fields.environment.clone().into_iter().chain(own).collect();
        }
        test.fields.generator.clone_from(&configure.fields.generator);
        // CMake expands the inherited variables again, with the test preset's name and values.
        let mut for_build = self.shared.map("env").clone();
        for (name, value) in
            test.fields.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
        {
            let origin = files::find(&test.origin, name);
            let value = Macros::of_preset(source, &test)
                .expand(value)
                .map_err(|error| error.at(&origin))?;
            if for_build
                .remove(name)
                .is_none_or(|built_with| built_with.text() != Template::escape(&value))
            {
                set(&mut self.own, &["test", "env", name], text(&value), &origin);
            }
        }
        if !for_build.is_empty() {
            set(&mut self.own, &["test", WITHOUT_ENV], Value::Table(for_build), &test.origin);
        }
        Ok(())
    }
}

/// Its type, if it has one, and its text.
fn cache_value(written: &serde_json::Value, macros: &Macros) -> Result<(Option<String>, String)> {
    let stated = written["type"].as_str().filter(|kind| !kind.is_empty()).map(String::from);
    match written.get("value").unwrap_or(written) {
        serde_json::Value::String(text) => Ok((stated, macros.expand(text)?)),
        serde_json::Value::Bool(on) => Ok((
            stated.or(written.is_boolean().then(|| "BOOL".into())),
            if *on { "TRUE" } else { "FALSE" }.into(),
        )),
        other => Err(Error::input(format!("a cache variable can't be {other}"))
            .help("write a string in quotes, a boolean or null")),
    }
}

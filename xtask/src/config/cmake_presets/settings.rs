//! What one of CMake's presets means in the manifest's vocabulary.

use super::{
    conditions,
    document::{Fields, Preset},
    files::Presets,
    macros::Macros,
};
use crate::{
    config::{
        merge::merge,
        options::OwningSetting,
        tree::{Node, Value},
        view::{View, check_key},
        vocabulary::{ONLY_FOR, PRESET, TOOLCHAIN, WITHOUT_ENV},
    },
    model::{Error, Language, Origin, Result, Template},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value as Json;
use std::cmp::Reverse;

/// A variant has one configuration. The first of these that is given names it.
const BUILD_TYPES: [&str; 3] =
    ["CMAKE_BUILD_TYPE", "CMAKE_DEFAULT_BUILD_TYPE", "CMAKE_CONFIGURATION_TYPES"];
const DROPPED: [&str; 3] = ["CMAKE_INSTALL_PREFIX", "CMAKE_DEFAULT_CONFIGS", "CMAKE_CROSS_CONFIGS"];

pub struct Blocks {
    /// Dependencies must share these settings with the project.
    pub shared: Node,
    /// This block reaches only the project.
    pub own: Node,
}

/// A cache variable, with its macros expanded.
struct Variable<'a> {
    name: &'a str,
    cache_type: Option<String>,
    value: String,
    origin: Origin,
}

impl Blocks {
    /// Translates the configure preset `name`, of the project whose source is in `source`.
    pub fn of(project: &str, source: &Utf8Path, presets: &Presets, name: &str) -> Result<Self> {
        let preset = presets.configure.flattened(name)?;
        let mut blocks =
            Self::of_configure(source, &preset).map_err(|error| error.at(&preset.origin))?;
        if let Some(test) = test_preset(presets, &preset.fields) {
            blocks.add_test_environment(source, &test)?;
        }
        let only_for = Node::nested(&[ONLY_FOR], Value::Text(project.into()), &preset.origin);
        merge(&mut blocks.own, &only_for, PRESET);
        Ok(blocks)
    }

    fn of_configure(source: &Utf8Path, preset: &Preset) -> Result<Self> {
        let fields = &preset.fields;
        let macros = Macros::of_preset(source, preset);
        check_usable(fields, &macros)?;

        let empty = Node::empty_table(&preset.origin);
        let mut blocks = Self { shared: empty.clone(), own: empty };
        for (name, value) in fields.variables_set() {
            let value = text(&macros.expand(value)?);
            set_entry(&mut blocks.shared, "env", name, value, &preset.origin_of(name));
        }
        // CMake looks for a toolchain file in the preset's own build folder first, and Conan writes
        // it there. That folder is of no other use to us, so a fault in it doesn't matter.
        let binary = source.join(macros.expand(&fields.binary_dir).unwrap_or_default());
        let find_toolchain = |name: &str| {
            if binary.join(name).is_file() { binary.join(name) } else { source.join(name) }
        };
        for variable in cache_variables(preset, &macros)? {
            blocks.add_variable(variable, &find_toolchain);
        }
        if !fields.toolchain_file.is_empty() {
            let file = find_toolchain(&macros.expand(&fields.toolchain_file)?);
            blocks.set_in_toolchain("file", file.as_str(), &preset.origin_of("toolchainFile"));
        }
        blocks.repeat_shared_in_own();
        if !fields.generator.is_empty() {
            let origin = preset.origin_of("generator");
            set(&mut blocks.own, "generator", text(&fields.generator), &origin);
        }
        Ok(blocks)
    }

    /// The project's own values must beat those of another project's shared block. Flags are left
    /// out, as lists append, and the project has them from the shared block.
    fn repeat_shared_in_own(&mut self) {
        let mut repeated = self.shared.clone();
        if let Value::Table(table) = &mut repeated.value {
            table.remove("flags");
        }
        merge(&mut self.own, &repeated, PRESET);
    }

    fn add_variable(&mut self, variable: Variable, find_toolchain: &dyn Fn(&str) -> Utf8PathBuf) {
        let owner = if BUILD_TYPES.contains(&variable.name) {
            Some(OwningSetting::BuildType)
        } else {
            OwningSetting::of(variable.name)
        };
        let Variable { value, origin, .. } = &variable;
        match owner {
            // Flags and architectures go to the project as they are: it may not even use their
            // language.
            None
            | Some(
                OwningSetting::Flags(_)
                | OwningSetting::LinkFlags
                | OwningSetting::Architectures(_),
            ) => self.add_option(variable),
            Some(_) if value.is_empty() => {}
            Some(OwningSetting::Compiler(language)) => self.add_compiler(language, value, origin),
            Some(OwningSetting::ToolchainFile) => {
                self.set_in_toolchain("file", find_toolchain(value).as_str(), origin);
            }
            Some(setting) => {
                let first_item = value.split(';').next().unwrap_or_default();
                set(&mut self.shared, &setting.to_string(), text(first_item), origin);
            }
        }
    }

    fn add_option(&mut self, variable: Variable) {
        let mut value = text(&variable.value);
        if let Some(cache_type) = variable.cache_type {
            value = Value::Typed(cache_type, Box::new(Node::new(value, &variable.origin)));
        }
        set_entry(&mut self.own, "options", variable.name, value, &variable.origin);
    }

    /// CMake takes a list for a compiler: the program, and then flags.
    fn add_compiler(&mut self, language: Language, list: &str, origin: &Origin) {
        let (program, flags) = list.split_once(';').unwrap_or((list, ""));
        self.set_in_toolchain(&language.to_string(), program, origin);
        let flags = flags.split_terminator(';').map(|flag| Node::new(text(flag), origin));
        set(&mut self.shared, &format!("flags.{language}"), Value::List(flags.collect()), origin);
    }

    /// The toolchain has no name, so its table stands where a manifest would name one.
    fn set_in_toolchain(&mut self, key: &str, value: &str, origin: &Origin) {
        check_key(TOOLCHAIN, key);
        merge(&mut self.shared, &Node::nested(&["toolchain", key], text(value), origin), PRESET);
    }

    /// A test preset's environment is followed, as it may be what makes a sanitizer's finding
    /// fatal. Only its differences from the build's environment are written down.
    fn add_test_environment(&mut self, source: &Utf8Path, test: &Preset) -> Result<()> {
        let mut only_for_build = View::new(&self.shared, PRESET).table("env").clone();
        for (name, written) in test.fields.variables_set() {
            let origin = test.origin_of(name);
            // CMake expands the inherited variables again, with the test preset's name and values.
            let macros = Macros::of_preset(source, test);
            let value = macros.expand(written).map_err(|error| error.at(&origin))?;
            let for_build = only_for_build.remove(name);
            if for_build.is_none_or(|node| node.text() != Template::escape(&value)) {
                set_entry(&mut self.own, "test.env", name, text(&value), &origin);
            }
        }
        if !only_for_build.is_empty() {
            let dropped = Value::Table(only_for_build);
            set_entry(&mut self.own, "test", WITHOUT_ENV, dropped, &test.origin);
        }
        Ok(())
    }
}

/// Returns a value that substitution leaves as it is.
fn text(text: &str) -> Value {
    Value::Text(Template::escape(text))
}

/// Sets the key at a dotted path.
fn set(block: &mut Node, path: &str, value: Value, origin: &Origin) {
    check_key(PRESET, path);
    let keys: Vec<&str> = path.split('.').collect();
    merge(block, &Node::nested(&keys, value, origin), PRESET);
}

/// Sets a name, which may hold dots, in the table at a dotted path.
fn set_entry(block: &mut Node, path: &str, name: &str, value: Value, origin: &Origin) {
    set(block, path, Node::nested(&[name], value, origin).value, origin);
}

/// Refuses a preset that CMake wouldn't offer on this machine.
fn check_usable(fields: &Fields, macros: &Macros) -> Result<()> {
    const SEE_THE_LIST: &str = "`xtask list` shows the others";
    let error =
        |problem: &str| Error::input(format!("the CMake preset `{}` {problem}", fields.name));
    if fields.hidden {
        return Err(error("is hidden").help("name one that inherits from it"));
    }
    if let Some(condition) = &fields.condition
        && !conditions::holds(condition, macros)?
    {
        return Err(error("is disabled by its condition").help(SEE_THE_LIST));
    }
    if is_for_another_system(&fields.generator) {
        return Err(error(&format!("needs {}", fields.generator)).help(SEE_THE_LIST));
    }
    Ok(())
}

fn is_for_another_system(generator: &str) -> bool {
    const FOR_WINDOWS: [&str; 4] = ["Visual Studio", "NMake", "MinGW", "MSYS"];
    FOR_WINDOWS.iter().any(|start| generator.starts_with(start))
        || (generator == "Xcode" && !cfg!(target_os = "macos"))
}

/// Returns a preset's cache variables in the order to apply them. Of those that name the build
/// type, the one that should win comes last.
fn cache_variables<'a>(preset: &'a Preset, macros: &Macros) -> Result<Vec<Variable<'a>>> {
    let mut written: Vec<(&String, &Json)> = preset.fields.cache_variables.iter().collect();
    written.retain(|(name, value)| !value.is_null() && !DROPPED.contains(&name.as_str()));
    written.sort_by_key(|(name, _)| Reverse(BUILD_TYPES.iter().position(|known| known == name)));

    let mut variables = Vec::new();
    for (name, json) in written {
        let origin = preset.origin_of(name);
        let value = cache_text(json, macros).map_err(|error| error.at(&origin))?;
        variables.push(Variable { name, cache_type: cache_type(json), value, origin });
    }
    Ok(variables)
}

/// A cache variable is written as a bare value, or as an object with a `value` and a `type`.
fn cache_text(written: &Json, macros: &Macros) -> Result<String> {
    match written.get("value").unwrap_or(written) {
        Json::String(text) => macros.expand(text),
        Json::Bool(true) => Ok("TRUE".into()),
        Json::Bool(false) => Ok("FALSE".into()),
        other => Err(Error::input(format!("a cache variable can't be {other}"))
            .help("write a string in quotes, a boolean or null")),
    }
}

fn cache_type(written: &Json) -> Option<String> {
    if written.is_boolean() {
        return Some("BOOL".into());
    }
    written["type"].as_str().filter(|name| !name.is_empty()).map(String::from)
}

/// Returns the test preset that goes with a configure preset, with what it inherits from that. It
/// is the one of the same name, or else the first that uses it.
fn test_preset(presets: &Presets, configure: &Fields) -> Option<Preset> {
    let all = presets.test.names().filter_map(|name| presets.test.flattened(name).ok());
    let users: Vec<Preset> = all
        .filter(|test| !test.fields.hidden && test.fields.configure_preset == configure.name)
        .collect();
    let namesake = users.iter().find(|test| test.fields.name == configure.name);
    let mut test = namesake.or(users.first())?.clone();

    if test.fields.inherit_configure_environment != Some(false) {
        for (name, value) in &configure.environment {
            test.fields.environment.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
    test.fields.generator.clone_from(&configure.generator);
    Some(test)
}

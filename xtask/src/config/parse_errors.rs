//! What the parser says about a mistake, and the cure that it offers.

use super::{
    shape::{Shape, has_key},
    vocabulary::{PACKAGE_ONLY, PRESET},
};
use crate::model::{Error, Origin, nearest, suggest};
use std::fmt;
use toml::de::DeValue;

/// The keys that lead from the top of a file to a value.
#[derive(Default)]
pub struct KeyPath(Vec<String>);

impl KeyPath {
    pub fn push(&mut self, key: &str) {
        self.0.push(key.into());
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    fn is_top_level(&self) -> bool {
        self.0.is_empty()
    }

    fn is_in_a_preset(&self) -> bool {
        matches!(self.0.as_slice(), [section, _name, ..] if section == "preset")
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// A mistake is in a key's whole value, or in one item of its list.
#[derive(Clone, Copy)]
pub enum Subject {
    Value,
    Item,
}

impl Subject {
    fn describe(self, path: &KeyPath) -> String {
        match self {
            Self::Value => format!("`{path}`"),
            Self::Item => format!("each item of `{path}`"),
        }
    }
}

/// The cure looks for what text pasted from a web page brings along.
pub fn invalid_toml(cause: &str, origin: &Origin) -> Error {
    let line_index = origin.line().unwrap_or(1) - 1;
    let line = origin.file.text.lines().nth(line_index).unwrap_or_default();
    let invisible = line.chars().find(|c| c.is_whitespace() && !matches!(c, ' ' | '\t'));
    let help = if let Some(character) = invisible {
        format!(
            "this line holds the invisible character U+{:04X}; type a plain space or line end",
            u32::from(character)
        )
    } else if line.starts_with("```") {
        "remove this line, which is Markdown's".into()
    } else {
        "strings go in straight quotes, and a key or [table] appears once".into()
    };
    Error::input(format!("invalid TOML: {cause}")).at(origin).help(help)
}

/// The table at `path`, which has the given shape, holds a key that it shouldn't.
pub fn unknown_key(name: &str, shape: Shape, path: &KeyPath) -> Error {
    let message = if path.is_top_level() {
        format!("unknown key `{name}` at the top level")
    } else {
        format!("unknown key `{name}` in `{path}`")
    };
    Error::input(message).help(cure_for_unknown_key(name, shape, path))
}

fn cure_for_unknown_key(name: &str, shape: Shape, path: &KeyPath) -> String {
    if path.is_top_level() && PRESET.child(name).is_some() {
        return "settings go in a [preset.NAME], [project.NAME] or [dependency.NAME] table".into();
    }
    if path.is_in_a_preset() && has_key(PACKAGE_ONLY, name) {
        return format!("it describes one package, so write `for.PACKAGE.{name}`");
    }
    if name.starts_with("CMAKE_") || name.starts_with("Kokkos_") {
        return format!("a CMake variable goes under `options`: `options.{name} = ...`");
    }
    let suggestion = suggest(name, shape.keys().map(|key| key.name));
    match nearest(name, shape.keys(), |key| key.name) {
        Some(key) => format!("{suggestion} {}", key.about),
        None => suggestion,
    }
}

/// TOML has read as a float or a date what was meant as text, such as a version.
pub fn needs_quotes(typed: &str, found: &DeValue, subject: Subject, path: &KeyPath) -> Error {
    let subject = subject.describe(path);
    Error::input(format!("{subject} takes text, but TOML reads {typed} as {}", type_name(found)))
        .help(format!("a number such as 4.10 equals 4.1; put it in quotes: \"{typed}\""))
}

pub fn wrong_type(shape: Shape, found: &DeValue, subject: Subject, path: &KeyPath) -> Error {
    let subject = subject.describe(path);
    Error::input(format!("{subject} takes {}, not {}", shape_name(shape), type_name(found)))
        .help(format!("write {}", example(shape)))
}

fn type_name(value: &DeValue) -> &'static str {
    match value {
        DeValue::String(_) => "a string",
        DeValue::Integer(_) => "an integer",
        DeValue::Float(_) => "a float",
        DeValue::Boolean(_) => "a boolean",
        DeValue::Datetime(_) => "a datetime",
        DeValue::Array(_) => "an array",
        DeValue::Table(_) => "a table",
    }
}

fn shape_name(shape: Shape) -> &'static str {
    match shape {
        Shape::Bool => "a boolean",
        Shape::Arguments => "a list of arguments",
        Shape::List(Shape::Table(_)) | Shape::Named(_) => "a list of tables",
        Shape::List(_) => "a list",
        Shape::Map(_) | Shape::Table(_) => "a table",
        Shape::Count | Shape::Jobs => "a whole number",
        Shape::Option => "a string, number, boolean or list",
        _ => "a string",
    }
}

fn example(shape: Shape) -> String {
    match shape {
        Shape::Bool => "`true` or `false`, without quotes".into(),
        Shape::Arguments => {
            r#"one item for each argument, as no shell splits them: ["sh", "-c", "..."]"#.into()
        }
        Shape::List(Shape::Table(_)) | Shape::Named(_) => "[{ ... }, { ... }]".into(),
        Shape::List(_) => r#"brackets, also around a single item: ["first", "second"]"#.into(),
        Shape::Map(_) => "{ NAME = ... }".into(),
        Shape::Table(_) if shape.key("run").is_some() => {
            r#"{ run = ["program", "argument"] }"#.into()
        }
        Shape::Table(_) => {
            let first_key = shape.keys().next().map_or("", |key| key.name);
            format!("{{ {first_key} = ... }}")
        }
        Shape::Count | Shape::Jobs => "one such as 4".into(),
        Shape::Option => "a name that holds dots in quotes".into(),
        _ => "one value, in quotes".into(),
    }
}

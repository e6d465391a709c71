//! TOML text to a tree, checked against the vocabulary on the way.

use super::{
    reader,
    tree::{Node, Table, Value},
    vocabulary::{self, Shape},
};
use crate::model::{Error, Origin, Provenance, Result, TextFile, nearest, suggest};
use std::{ops::Range, sync::Arc};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

const CACHE_TYPES: [&str; 5] = ["BOOL", "STRING", "PATH", "FILEPATH", "INTERNAL"];

pub fn parse(name: &str, text: &str, provenance: Provenance) -> Result<Node> {
    let text = text.replace("\r\n", "\n");
    let file = TextFile::new(name, &without_passwords(&text), provenance);
    let parser = Parser { file: &file };
    let document = DeTable::parse(&text).map_err(|cause| {
        let origin = parser.origin(cause.span().unwrap_or(0..0));
        let line = file.text.lines().nth(origin.line().unwrap_or(1) - 1).unwrap_or_default();
        let help = match line.chars().find(|c| c.is_whitespace() && !matches!(c, ' ' | '\t')) {
            Some(unseen) => format!(
                "this line holds the invisible character U+{:04X}; type a plain space or line end",
                unseen as u32
            ),
            None if line.starts_with("```") => "remove this line, which is Markdown's".into(),
            None => "strings go in straight quotes, and a key or [table] appears once".into(),
        };
        Error::input(format!("invalid TOML: {}", cause.message())).at(&origin).help(help)
    })?;
    let table = parser.table(document.get_ref(), vocabulary::MANIFEST, "")?;
    Ok(Node::new(Value::Table(table), &parser.origin(0..0)))
}

/// Messages quote this text. Its length stays, so that spans do.
fn without_passwords(text: &str) -> String {
    let mask = |after_scheme: &str| {
        let authority = after_scheme
            .split(|c: char| c.is_whitespace() || "/\"'".contains(c))
            .next()
            .unwrap_or_default();
        match authority.rfind('@') {
            Some(end) if authority[..end].contains(':') && !authority.contains('$') => {
                "*".repeat(end) + &after_scheme[end..]
            }
            _ => after_scheme.into(),
        }
    };
    text.split("://").map(mask).collect::<Vec<_>>().join("://")
}

struct Parser<'a> {
    file: &'a Arc<TextFile>,
}

impl Parser<'_> {
    fn origin(&self, span: Range<usize>) -> Origin {
        Origin { file: self.file.clone(), span }
    }

    fn table(&self, raw: &DeTable, shape: Shape, path: &str) -> Result<Table> {
        let mut table = Table::new();
        for (key, value) in raw {
            let (mut name, key_origin) = (key.get_ref().as_ref(), self.origin(key.span()));
            let child =
                shape.child(name).ok_or_else(|| unknown_key(name, shape, path).at(&key_origin))?;
            let mut node = self.node(
                value,
                child,
                &if path.is_empty() { name.into() } else { format!("{path}.{name}") },
                "",
            )?;
            if matches!(node.value, Value::Table(_)) {
                node.origin = key_origin.clone();
            }
            if let Shape::Option = child {
                (name, node) = typed_option(name, node).map_err(|error| error.at(&key_origin))?;
            }
            if table.insert(name.to_owned(), node).is_some() {
                let error =
                    Error::input(format!("the option `{name}` is set twice")).at(&key_origin);
                return Err(error.help("with or without a type it is the same option; keep one"));
            }
        }
        Ok(table)
    }

    /// `part` goes in front of the path in messages.
    fn node(&self, raw: &Spanned<DeValue>, shape: Shape, path: &str, part: &str) -> Result<Node> {
        let origin = self.origin(raw.span());
        let items = |raw: &[Spanned<DeValue>], shape: Shape| {
            raw.iter()
                .map(|item| self.node(item, shape, path, "each item of "))
                .collect::<Result<_>>()
                .map(Value::List)
        };
        let as_typed = || Value::Text(self.file.text[raw.span()].replace('_', ""));
        let value = match (shape, raw.get_ref()) {
            (Shape::Table(_) | Shape::Map(_), DeValue::Table(table)) => {
                Value::Table(self.table(table, shape, path)?)
            }
            (Shape::List(item) | Shape::Named(item), DeValue::Array(array)) => items(array, *item)?,
            (Shape::Arguments | Shape::AnyOf, DeValue::Array(array)) => items(array, Shape::Text)?,
            (Shape::Option, DeValue::Array(array)) => items(array, Shape::Number)?,
            (Shape::AnyOf, _) => items(std::slice::from_ref(raw), Shape::Text)?,
            (Shape::Bool | Shape::Option, DeValue::Boolean(flag)) => Value::Bool(*flag),
            (
                Shape::Bool
                | Shape::Table(_)
                | Shape::Map(_)
                | Shape::List(_)
                | Shape::Named(_)
                | Shape::Arguments,
                found,
            ) => {
                return Err(wrong_type(shape, found, &format!("{part}`{path}`")).at(&origin));
            }
            (_, DeValue::String(text)) => Value::Text(text.to_string()),
            (Shape::Number | Shape::Option, DeValue::Float(_)) | (_, DeValue::Integer(_)) => {
                as_typed()
            }
            (Shape::Text | Shape::Choice(_), DeValue::Boolean(_)) => as_typed(),
            (Shape::Text, DeValue::Float(_) | DeValue::Datetime(_)) => {
                let typed = &self.file.text[raw.span()];
                return Err(Error::input(format!(
                    "{part}`{path}` takes text, but TOML reads {typed} as a {}",
                    raw.get_ref().type_str()
                ))
                .at(&origin)
                .help(format!("a number such as 4.10 equals 4.1; put it in quotes: \"{typed}\"")));
            }
            (_, found) => {
                return Err(wrong_type(shape, found, &format!("{part}`{path}`")).at(&origin));
            }
        };
        let node = Node { value, origin };
        check(&node, shape, path).map_err(|error| error.at(&node.origin))?;
        Ok(node)
    }
}

/// Finds mistakes in presets that this run doesn't use, too. Text with a `${` is checked once it is
/// substituted.
fn check(node: &Node, shape: Shape, path: &str) -> Result<()> {
    match &node.value {
        Value::Text(text) if text.contains('\0') => {
            Err(Error::input(format!("`{path}` holds a NUL character")).help("remove it"))
        }
        Value::Text(text) if !text.contains("${") => reader::check_text(text, shape),
        Value::List(items) if matches!(shape, Shape::Named(_)) => check_names(items, path),
        _ => Ok(()),
    }
}

fn check_names(items: &[Node], path: &str) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    for item in items {
        let Some(name) = item.get("name") else {
            return Err(Error::input(format!("an item of `{path}` has no name"))
                .at(&item.origin)
                .help("add `name = \"...\"`"));
        };
        if !seen.insert(name.text()) {
            let error = Error::input(format!("`{path}` has two items named `{}`", name.text()));
            return Err(error.at(&name.origin).help("rename one"));
        }
    }
    Ok(())
}

/// `"NAME:TYPE"` is the same key as `NAME`.
pub fn typed_option(key: &str, node: Node) -> Result<(&str, Node)> {
    let (name, cache_type) =
        key.split_once(':').map_or((key, None), |(name, kind)| (name, Some(kind.to_uppercase())));
    if name.is_empty() || name.starts_with('-') || name.contains(['=', ' ', '"', '\0']) {
        return Err(Error::input(format!("`{key}` can't be the name of a CMake option"))
            .help("write the name alone, without `-D` or `=`"));
    }
    match cache_type {
        None => Ok((name, node)),
        Some(kind) if CACHE_TYPES.contains(&kind.as_str()) => {
            let origin = node.origin.clone();
            Ok((name, Node { value: Value::Typed(kind, Box::new(node)), origin }))
        }
        Some(kind) => Err(Error::unknown("CMake cache type", &kind, CACHE_TYPES)),
    }
}

fn unknown_key(name: &str, shape: Shape, path: &str) -> Error {
    let place = if path.is_empty() { "at the top level".into() } else { format!("in `{path}`") };
    let help = if path.is_empty() && vocabulary::PRESET.child(name).is_some() {
        "settings go in a [preset.NAME], [project.NAME] or [dependency.NAME] table".into()
    } else if path.starts_with("preset.")
        && vocabulary::PACKAGE_ONLY.iter().any(|key| key.name == name)
    {
        format!("it describes one package, so write `for.PACKAGE.{name}`")
    } else if name.starts_with("CMAKE_") || name.starts_with("Kokkos_") {
        format!("a CMake variable goes under `options`: `options.{name} = ...`")
    } else {
        let guess = suggest(name, shape.keys().map(|key| key.name));
        nearest(name, shape.keys(), |key| key.name)
            .map_or(guess.clone(), |key| format!("{guess} {}", key.about))
    };
    Error::input(format!("unknown key `{name}` {place}")).help(help)
}

fn wrong_type(shape: Shape, found: &DeValue, subject: &str) -> Error {
    let (wanted, example) = match shape {
        Shape::Bool => ("a boolean", "`true` or `false`, without quotes".into()),
        Shape::Arguments => (
            "a list of arguments",
            r#"one item for each argument, as no shell splits them: ["sh", "-c", "..."]"#.into(),
        ),
        Shape::List(Shape::Table(_)) | Shape::Named(_) => {
            ("a list of tables", "[{ ... }, { ... }]".into())
        }
        Shape::List(_) => {
            ("a list", r#"brackets, also around a single item: ["first", "second"]"#.into())
        }
        Shape::Map(_) => ("a table", "{ NAME = ... }".into()),
        Shape::Table(_) if shape.child("run").is_some() => {
            ("a table", r#"{ run = ["program", "argument"] }"#.into())
        }
        Shape::Table(_) => {
            ("a table", format!("{{ {} = ... }}", shape.keys().next().map_or("", |key| key.name)))
        }
        Shape::Count | Shape::Jobs => ("a whole number", "one such as 4".into()),
        Shape::Option => {
            ("a string, number, boolean or list", "a name that holds dots in quotes".into())
        }
        _ => ("a string", "one value, in quotes".into()),
    };
    let article = if found.type_str().starts_with(['a', 'i']) { "an" } else { "a" };
    Error::input(format!("{subject} takes {wanted}, not {article} {}", found.type_str()))
        .help(format!("write {example}"))
}

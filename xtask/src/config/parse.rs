//! TOML text to a tree, checked against the vocabulary on the way.

use super::{
    parse_errors::{self, KeyPath, Subject},
    scalars,
    shape::Shape,
    tree::{Node, Table, Value},
    view::View,
    vocabulary::MANIFEST,
};
use crate::model::{Error, Origin, Provenance, Result, TextFile};
use std::{collections::BTreeSet, ops::Range, sync::Arc};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

const CACHE_TYPES: [&str; 5] = ["BOOL", "STRING", "PATH", "FILEPATH", "INTERNAL"];

/// Parses one file of the manifest. Messages call it `name`.
pub fn parse(name: &str, text: &str, provenance: Provenance) -> Result<Node> {
    let text = text.replace("\r\n", "\n");
    let mut parser = Parser {
        file: TextFile::new(name, &without_passwords(&text), provenance),
        path: KeyPath::default(),
    };
    let document = DeTable::parse(&text).map_err(|cause| {
        let origin = parser.origin(cause.span().unwrap_or(0..0));
        parse_errors::invalid_toml(cause.message(), &origin)
    })?;
    let table = parser.table(document.get_ref(), MANIFEST)?;
    Ok(Node::new(Value::Table(table), &parser.origin(0..0)))
}

/// Masks the logins in URLs, as messages quote this text. Its length stays, so that spans do.
fn without_passwords(text: &str) -> String {
    let pieces: Vec<String> = text.split("://").map(mask_login).collect();
    pieces.join("://")
}

fn mask_login(after_scheme: &str) -> String {
    let ends_authority = |c: char| c.is_whitespace() || "/\"'".contains(c);
    let authority = after_scheme.split(ends_authority).next().unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((login, _)) if login.contains(':') && !authority.contains('$') => {
            "*".repeat(login.len()) + &after_scheme[login.len()..]
        }
        _ => after_scheme.into(),
    }
}

struct Parser {
    file: Arc<TextFile>,
    /// These keys lead to the value that is being parsed.
    path: KeyPath,
}

impl Parser {
    fn origin(&self, span: Range<usize>) -> Origin {
        Origin { file: self.file.clone(), span }
    }

    fn table(&mut self, raw: &DeTable, shape: Shape) -> Result<Table> {
        let mut table = Table::new();
        for (key, value) in raw {
            let mut name: &str = key.get_ref();
            let key_origin = self.origin(key.span());
            let Some(child) = shape.child(name) else {
                return Err(parse_errors::unknown_key(name, shape, &self.path).at(&key_origin));
            };

            self.path.push(name);
            let mut node = self.node(value, child, Subject::Value)?;
            self.path.pop();

            if let Value::Table(_) = node.value {
                node.origin = key_origin.clone();
            }
            if let Shape::Option = child {
                let option = OptionName::parse(name).map_err(|error| error.at(&key_origin))?;
                name = option.name;
                node = option.with_type(node);
            }
            if table.insert(name.to_owned(), node).is_some() {
                return Err(Error::input(format!("the option `{name}` is set twice"))
                    .at(&key_origin)
                    .help("with or without a type it is the same option; keep one"));
            }
        }
        Ok(table)
    }

    fn node(&mut self, raw: &Spanned<DeValue>, shape: Shape, subject: Subject) -> Result<Node> {
        let origin = self.origin(raw.span());
        let value = self.value(raw, shape, subject).map_err(|error| error.at(&origin))?;
        self.check(&value, shape).map_err(|error| error.at(&origin))?;
        Ok(Node { value, origin })
    }

    fn value(&mut self, raw: &Spanned<DeValue>, shape: Shape, subject: Subject) -> Result<Value> {
        match (shape, raw.get_ref()) {
            (Shape::Table(_) | Shape::Map(_), DeValue::Table(table)) => {
                Ok(Value::Table(self.table(table, shape)?))
            }
            (
                Shape::List(_) | Shape::Named(_) | Shape::Arguments | Shape::AnyOf,
                DeValue::Array(items),
            ) => self.list(items, shape.item()),
            (Shape::Option, DeValue::Array(items)) => self.list(items, Shape::Number),
            (Shape::AnyOf, _) => self.list(std::slice::from_ref(raw), Shape::Text),
            (Shape::Bool | Shape::Option, DeValue::Boolean(flag)) => Ok(Value::Bool(*flag)),
            (
                Shape::Bool
                | Shape::Table(_)
                | Shape::Map(_)
                | Shape::List(_)
                | Shape::Named(_)
                | Shape::Arguments,
                found,
            ) => Err(parse_errors::wrong_type(shape, found, subject, &self.path)),
            _ => Ok(Value::Text(self.text(raw, shape, subject)?)),
        }
    }

    fn list(&mut self, raw: &[Spanned<DeValue>], item_shape: Shape) -> Result<Value> {
        let mut items = Vec::new();
        for item in raw {
            items.push(self.node(item, item_shape, Subject::Item)?);
        }
        Ok(Value::List(items))
    }

    fn text(&self, raw: &Spanned<DeValue>, shape: Shape, subject: Subject) -> Result<String> {
        let as_typed = || &self.file.text[raw.span()];
        match (shape, raw.get_ref()) {
            (_, DeValue::String(text)) => Ok(text.to_string()),
            (_, DeValue::Integer(_))
            | (Shape::Number | Shape::Option, DeValue::Float(_))
            | (Shape::Text | Shape::Choice(_), DeValue::Boolean(_)) => {
                Ok(as_typed().replace('_', ""))
            }
            (Shape::Text, found @ (DeValue::Float(_) | DeValue::Datetime(_))) => {
                Err(parse_errors::needs_quotes(as_typed(), found, subject, &self.path))
            }
            (_, found) => Err(parse_errors::wrong_type(shape, found, subject, &self.path)),
        }
    }

    /// Checking now finds mistakes even in presets that this run doesn't use. Text with a `${` is
    /// checked later, once it is substituted.
    fn check(&self, value: &Value, shape: Shape) -> Result<()> {
        match (value, shape) {
            (Value::Text(text), _) if text.contains('\0') => {
                Err(Error::input(format!("`{}` holds a NUL character", self.path))
                    .help("remove it"))
            }
            (Value::Text(text), _) if !text.contains("${") => scalars::check(text, shape),
            (Value::List(items), Shape::Named(item_shape)) => self.check_names(items, *item_shape),
            _ => Ok(()),
        }
    }

    fn check_names(&self, items: &[Node], item_shape: Shape) -> Result<()> {
        let path = &self.path;
        let mut seen = BTreeSet::new();
        for item in items {
            let Some(name) = View::new(item, item_shape).peek("name") else {
                return Err(Error::input(format!("an item of `{path}` has no name"))
                    .at(&item.origin)
                    .help("add `name = \"...\"`"));
            };
            if !seen.insert(name.text()) {
                let message = format!("`{path}` has two items named `{}`", name.text());
                return Err(Error::input(message).at(&name.origin).help("rename one"));
            }
        }
        Ok(())
    }
}

/// A key under `options`, or the left side of a `-D`. `NAME:TYPE` is the same option as `NAME`.
pub struct OptionName<'a> {
    pub name: &'a str,
    cache_type: Option<String>,
}

impl<'a> OptionName<'a> {
    pub fn parse(key: &'a str) -> Result<Self> {
        let (name, cache_type) = match key.split_once(':') {
            Some((name, cache_type)) => (name, Some(cache_type.to_uppercase())),
            None => (key, None),
        };
        if name.is_empty() || name.starts_with('-') || name.contains(['=', ' ', '"', '\0']) {
            return Err(Error::input(format!("`{key}` can't be the name of a CMake option"))
                .help("write the name alone, without `-D` or `=`"));
        }
        if let Some(cache_type) = &cache_type
            && !CACHE_TYPES.contains(&cache_type.as_str())
        {
            return Err(Error::unknown("CMake cache type", cache_type, CACHE_TYPES));
        }
        Ok(Self { name, cache_type })
    }

    /// Moves the type, if the key had one, into the option's value.
    pub fn with_type(&self, value: Node) -> Node {
        let Some(cache_type) = &self.cache_type else { return value };
        let origin = value.origin.clone();
        Node { value: Value::Typed(cache_type.clone(), Box::new(value)), origin }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Error {
        parse("xtask.toml", text, Provenance::Manifest).unwrap_err()
    }

    #[test]
    fn a_password_is_masked_without_moving_what_follows() {
        assert_eq!(without_passwords("a = 'https://me:pé@host/x'"), "a = 'https://******@host/x'");
    }

    #[test]
    fn a_user_name_and_a_variable_are_not_masked() {
        let text = "a = ['ssh://git@host', 'https://me:${env.TOKEN}@host']";
        assert_eq!(without_passwords(text), text);
    }

    #[test]
    fn a_wrong_item_is_named_by_its_list() {
        assert_eq!(
            refusal("preset.p.flags.cxx = [[]]").message,
            "each item of `preset.p.flags.cxx` takes a string, not an array"
        );
    }

    #[test]
    fn only_in_a_preset_does_a_packages_key_point_to_a_for_table() {
        let points_to_for = |text| refusal(text).help.unwrap().contains("for.PACKAGE.git");
        assert!(points_to_for("preset.p.git = 'x'"));
        assert!(!points_to_for("toolchain.preset.git = 'x'"));
    }

    #[test]
    fn an_option_is_the_same_with_and_without_its_type() {
        let error = refusal("preset.p.options = { X = 1, 'X:string' = 2 }");
        assert_eq!(error.message, "the option `X` is set twice");
    }
}

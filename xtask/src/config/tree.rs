//! Configuration values, each with the place where it was written.

use crate::model::Origin;
use serde::Serialize;
use std::collections::BTreeMap;

pub type Table = BTreeMap<String, Node>;

pub static EMPTY_TABLE: Table = Table::new();

/// A node knows nothing of the vocabulary. To look up a key that the code spells out, use a `View`,
/// which checks the spelling.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    /// Numbers are text too, and stay as they were typed.
    Text(String),
    /// A CMake option that was written as `"NAME:TYPE"`, with that type.
    Typed(String, Box<Node>),
    List(Vec<Node>),
    Table(Table),
}

/// A row of `xtask show`.
#[derive(Debug, Serialize)]
pub struct Leaf {
    pub key: String,
    pub value: serde_json::Value,
    pub file: String,
    pub line: Option<usize>,
}

impl Node {
    pub fn new(value: Value, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }

    pub fn empty_table(origin: &Origin) -> Self {
        Self::new(Value::Table(Table::new()), origin)
    }

    /// Returns a table that holds only `value`, at `path`.
    pub fn nested(path: &[&str], value: Value, origin: &Origin) -> Self {
        let mut node = Self::new(value, origin);
        for key in path.iter().rev() {
            let table = Table::from([((*key).to_owned(), node)]);
            node = Self::new(Value::Table(table), origin);
        }
        node
    }

    // Parsing has checked every value's shape, so asking for another shape just gives nothing.

    pub fn table(&self) -> &Table {
        if let Value::Table(table) = &self.value { table } else { &EMPTY_TABLE }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn text(&self) -> &str {
        if let Value::Text(text) = &self.value { text } else { "" }
    }

    fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Bool(flag) => (*flag).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Typed(_, inner) => inner.to_json(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Table(table) => {
                table.iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
            }
        }
    }

    /// Adds a row for each value below `key`. A list gets a row for each place that added to it.
    pub fn add_leaves(&self, key: &str, rows: &mut Vec<Leaf>) {
        match &self.value {
            Value::Table(table) => {
                for (name, node) in table {
                    let path = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                    node.add_leaves(&path, rows);
                }
            }
            Value::List(items) if !items.is_empty() => {
                for group in items.chunk_by(are_on_one_line) {
                    let values = group.iter().map(Node::to_json).collect();
                    rows.push(Leaf::new(key, values, &group[0].origin));
                }
            }
            _ => rows.push(Leaf::new(key, self.to_json(), &self.origin)),
        }
    }
}

fn are_on_one_line(first: &Node, second: &Node) -> bool {
    first.origin.file.name == second.origin.file.name && first.origin.line() == second.origin.line()
}

impl Leaf {
    fn new(key: &str, value: serde_json::Value, origin: &Origin) -> Self {
        Self { key: key.into(), value, file: origin.file.name.clone(), line: origin.line() }
    }
}

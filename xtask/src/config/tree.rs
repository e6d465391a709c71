//! Configuration values, each with the place where it was written.

use crate::model::Origin;
use serde::Serialize;
use std::collections::BTreeMap;

pub type Table = BTreeMap<String, Node>;

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    /// Numbers too, as they were typed.
    Text(String),
    /// A CMake option written as `"NAME:TYPE"`.
    Typed(String, Box<Node>),
    List(Vec<Node>),
    Table(Table),
}

static EMPTY: Table = Table::new();

/// Parsing has checked every value's shape, so asking for another shape just gives nothing.
impl Node {
    pub fn new(value: Value, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }

    /// A table that holds only `value`, at `path`.
    pub fn nested(path: &[&str], value: Value, origin: &Origin) -> Self {
        path.iter().rev().fold(Self::new(value, origin), |inner, key| {
            Self::new(Value::Table(Table::from([((*key).to_owned(), inner)])), origin)
        })
    }

    pub fn table(&self) -> &Table {
        if let Value::Table(table) = &self.value { table } else { &EMPTY }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn text(&self) -> &str {
        if let Value::Text(text) = &self.value { text } else { "" }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.table().get(key)
    }

    pub fn find(&self, dotted: &str) -> Option<&Node> {
        dotted.split('.').try_fold(self, Node::get)
    }

    pub fn list(&self, dotted: &str) -> &[Node] {
        self.find(dotted).map_or(&[], Node::items)
    }

    pub fn map(&self, dotted: &str) -> &Table {
        self.find(dotted).map_or(&EMPTY, Node::table)
    }

    pub fn flag(&self, dotted: &str) -> Option<bool> {
        if let Value::Bool(flag) = self.find(dotted)?.value { Some(flag) } else { None }
    }

    pub fn to_json(&self) -> serde_json::Value {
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

    /// One row for each value. A list gets a row for each place that added to it.
    pub fn leaves(&self, key: &str, rows: &mut Vec<Leaf>) {
        let leaf = |value, origin: &Origin| Leaf {
            key: key.into(),
            value,
            file: origin.file.name.clone(),
            line: origin.line(),
        };
        match &self.value {
            Value::Table(table) => {
                for (name, node) in table {
                    node.leaves(
                        &if key.is_empty() { name.clone() } else { format!("{key}.{name}") },
                        rows,
                    );
                }
            }
            Value::List(items) if !items.is_empty() => {
                for run in items.chunk_by(|a, b| a.origin.to_string() == b.origin.to_string()) {
                    rows.push(leaf(run.iter().map(Node::to_json).collect(), &run[0].origin));
                }
            }
            _ => rows.push(leaf(self.to_json(), &self.origin)),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Leaf {
    pub key: String,
    pub value: serde_json::Value,
    pub file: String,
    pub line: Option<usize>,
}

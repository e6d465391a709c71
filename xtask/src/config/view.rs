//! Looking up a key by name, with the name checked against the vocabulary.
//!
//! A key that the user didn't write and a key that the code misspells would both give nothing. So
//! debug builds, which all tests run, panic at a name that the vocabulary lacks, whether or not the
//! manifest has it. Unit tests also record which keys are read, to find any that never is. Release
//! builds do neither.

use super::{
    shape::Shape,
    tree::{EMPTY_TABLE, Node, Table, Value},
};
use crate::model::Origin;

const CHECKS_KEYS: bool = cfg!(any(test, debug_assertions));

/// A node, with the part of the vocabulary that describes it. A `path` is a key, or several keys
/// joined by dots.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub node: &'a Node,
    /// This serves only the checks, and isn't kept up to date without them.
    shape: Shape,
}

/// Panics, in a debug build, unless the vocabulary has `path` below `shape`.
pub fn check_key(shape: Shape, path: &str) {
    checked_shape(shape, path);
}

fn checked_shape(shape: Shape, path: &str) -> Shape {
    if !CHECKS_KEYS {
        return shape;
    }
    match shape.at(path) {
        Some(found) => found,
        None => panic!("the code names the key `{path}`, which the vocabulary doesn't have there"),
    }
}

impl<'a> View<'a> {
    pub fn new(node: &'a Node, shape: Shape) -> Self {
        Self { node, shape }
    }

    pub fn origin(self) -> &'a Origin {
        &self.node.origin
    }

    pub fn text(self) -> &'a str {
        self.node.text()
    }

    pub fn items(self) -> Vec<Self> {
        self.node.items().iter().map(|item| Self::new(item, self.shape.item())).collect()
    }

    fn find(self, path: &str) -> Option<Self> {
        let shape = checked_shape(self.shape, path);
        let mut node = self.node;
        for key in path.split('.') {
            node = node.table().get(key)?;
        }
        Some(Self::new(node, shape))
    }

    /// Finds a value to point at or to show. This doesn't count as reading the key.
    pub fn peek(self, path: &str) -> Option<&'a Node> {
        self.find(path).map(|found| found.node)
    }

    pub fn has(self, path: &str) -> bool {
        self.peek(path).is_some()
    }

    pub fn origin_of(self, path: &str) -> Option<&'a Origin> {
        self.find(path).map(Self::origin)
    }

    pub fn get(self, path: &str) -> Option<Self> {
        #[cfg(test)]
        reads::record_path(self.shape, path);
        self.find(path)
    }

    pub fn flag(self, path: &str) -> Option<bool> {
        match self.get(path)?.node.value {
            Value::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    /// Returns the items of a list, or none if it isn't written.
    pub fn list(self, path: &str) -> Vec<Self> {
        self.get(path).map(Self::items).unwrap_or_default()
    }

    /// Returns a table whose keys the user chose, or an empty one if it isn't written.
    pub fn table(self, path: &str) -> &'a Table {
        self.get(path).map_or(&EMPTY_TABLE, |found| found.node.table())
    }

    /// Returns all that is written in a table whose values are alike, by name.
    pub fn entries(self, path: &str) -> Vec<(&'a String, Self)> {
        #[cfg(test)]
        reads::record_all(checked_shape(self.shape, path));
        let Some(found) = self.get(path) else { return Vec::new() };
        let entries = found.node.table().iter();
        entries.map(|(name, node)| (name, Self::new(node, found.shape.item()))).collect()
    }
}

/// This notes the rows of the vocabulary that the current thread reads.
#[cfg(test)]
pub mod reads {
    use crate::config::shape::{KeyId, Shape};
    use std::{cell::RefCell, collections::BTreeSet};

    thread_local! {
        static READ: RefCell<BTreeSet<KeyId>> = RefCell::default();
    }

    pub(super) fn record_path(mut shape: Shape, path: &str) {
        for name in path.split('.') {
            if let Some(key) = shape.key(name) {
                READ.with_borrow_mut(|read| read.insert(key.id));
            }
            let Some(child) = shape.child(name) else { return };
            shape = child;
        }
    }

    pub(super) fn record_all(shape: Shape) {
        READ.with_borrow_mut(|read| read.extend(shape.keys().map(|key| key.id)));
    }

    /// Returns the rows that were read since the last call.
    pub fn take() -> BTreeSet<KeyId> {
        READ.take()
    }
}

//! Laying one tree of settings over another.

use super::{
    tree::{Node, Table, Value},
    vocabulary::{SOURCE_KINDS, Shape},
};
use crate::model::{Error, Result};

pub fn merge(base: &mut Node, upper: &Node, shape: Shape) {
    match (&mut base.value, &upper.value, shape) {
        (Value::Table(base), Value::Table(upper), _) => {
            upper.iter().for_each(|(key, node)| merge_key(base, key, node, shape));
        }
        (Value::List(base), Value::List(upper), Shape::List(_)) => {
            base.extend(upper.iter().cloned())
        }
        (Value::List(base), Value::List(upper), Shape::Named(item_shape)) => {
            for item in upper {
                match base.iter_mut().find(|known| {
                    known.get("name").map(Node::text) == item.get("name").map(Node::text)
                }) {
                    Some(known) => {
                        drop_rivals(known, item);
                        merge(known, item, *item_shape);
                    }
                    None => base.push(item.clone()),
                }
            }
        }
        (Value::Typed(_, inner), Value::Bool(_) | Value::Text(_) | Value::List(_), _) => {
            **inner = upper.clone();
            base.origin = upper.origin.clone();
        }
        _ => *base = upper.clone(),
    }
}

/// A step has one place and one action, so a new one replaces the old.
fn drop_rivals(step: &mut Node, upper: &Node) {
    let Value::Table(table) = &mut step.value else { return };
    for rivals in [["before", "after"], ["run", "target"]]
        .iter()
        .filter(|rivals| rivals.iter().any(|key| upper.get(key).is_some()))
    {
        table.retain(|key, _| !rivals.contains(&key.as_str()));
    }
}

fn merge_key(base: &mut Table, key: &str, node: &Node, shape: Shape) {
    match (base.get_mut(key), shape.child(key)) {
        (Some(known), Some(child)) => merge(known, node, child),
        _ => drop(base.insert(key.into(), node.clone())),
    }
}

/// Applies those keys of a layer that `reaches` accepts: first its `reset`, then its values.
pub fn apply_layer(base: &mut Node, layer: &Node, shape: Shape, reaches: impl Fn(&str) -> bool) {
    let Value::Table(table) = &mut base.value else { return };
    for path in layer.list("reset").iter().map(Node::text) {
        if reaches(path.split('.').next().unwrap_or(path)) {
            remove(table, path, shape);
        }
    }
    if let Some((kind, _)) = SOURCE_KINDS.iter().find(|(kind, _)| layer.get(kind).is_some()) {
        drop_other_sources(table, kind);
    }
    for (key, node) in layer.table().iter().filter(|(key, _)| *key != "reset" && reaches(key)) {
        merge_key(table, key, node, shape);
    }
}

/// A new source replaces the old, with the keys that belonged to it. Another git URL is a fork, and
/// keeps the `ref`.
fn drop_other_sources(table: &mut Table, new_kind: &str) {
    for (kind, companions) in
        SOURCE_KINDS.iter().filter(|(kind, _)| (*kind, new_kind) != ("git", "git"))
    {
        if table.remove(*kind).is_some() {
            table.retain(|key, _| !companions.contains(&key.as_str()));
        }
    }
}

fn remove(table: &mut Table, path: &str, shape: Shape) {
    let Some((key, rest)) = path.split_once('.').filter(|_| !matches!(shape, Shape::Map(_))) else {
        // An option is the same with or without its type.
        table.remove(path.split(':').next().unwrap_or(path));
        return;
    };
    match (table.get_mut(key).map(|node| &mut node.value), shape.child(key)) {
        (Some(Value::Table(inner)), Some(child)) => remove(inner, rest, child),
        (Some(Value::List(items)), _) => {
            items.retain(|item| item.get("name").is_none_or(|name| name.text() != rest))
        }
        _ => {}
    }
}

/// A misspelt `reset` would silently keep what it was meant to drop.
pub fn check_resets(layer: &Node, shape: Shape) -> Result<()> {
    for path in layer.list("reset") {
        if path.text().split('.').next() == Some("for") {
            let error = Error::input("a `reset` can't reach into a `for` table").at(&path.origin);
            return Err(
                error.help("put it in that table, as in `for.projects.reset = [\"flags.cxx\"]`")
            );
        }
        let mut shape = shape;
        for key in path.text().split('.') {
            if matches!(shape, Shape::Map(_) | Shape::Named(_)) {
                break;
            }
            let unknown = || {
                Error::unknown("setting", key, shape.keys().map(|key| key.name)).at(&path.origin)
            };
            shape = shape.child(key).ok_or_else(unknown)?;
        }
    }
    Ok(())
}

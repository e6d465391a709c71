//! Laying one tree of settings over another.

use super::{
    choices::SourceKind,
    shape::Shape,
    tree::{Node, Table, Value},
    view::View,
    vocabulary::{PACKAGE, STEP},
};
use crate::model::{Error, Result, Word};

/// Merges `upper` into `base`. Both have the given shape.
pub fn merge(base: &mut Node, upper: &Node, shape: Shape) {
    match (&mut base.value, &upper.value, shape) {
        (Value::Table(base), Value::Table(upper), _) => {
            for (key, node) in upper {
                merge_key(base, key, node, shape);
            }
        }
        (Value::List(base), Value::List(upper), Shape::List(_)) => base.extend_from_slice(upper),
        (Value::List(base), Value::List(upper), Shape::Named(item_shape)) => {
            for item in upper {
                merge_named_item(base, item, *item_shape);
            }
        }
        // An option keeps its type when it gets a new value that has none.
        (Value::Typed(_, inner), Value::Bool(_) | Value::Text(_) | Value::List(_), _) => {
            **inner = upper.clone();
            base.origin = upper.origin.clone();
        }
        _ => *base = upper.clone(),
    }
}

fn merge_key(base: &mut Table, key: &str, node: &Node, shape: Shape) {
    if let Some(known) = base.get_mut(key)
        && let Some(child) = shape.child(key)
    {
        merge(known, node, child);
    } else {
        base.insert(key.into(), node.clone());
    }
}

fn merge_named_item(items: &mut Vec<Node>, upper: &Node, item_shape: Shape) {
    let name = name_of(upper, item_shape);
    match items.iter_mut().find(|known| name_of(known, item_shape) == name) {
        Some(known) => {
            remove_replaced_keys(known, upper);
            merge(known, upper, item_shape);
        }
        None => items.push(upper.clone()),
    }
}

fn name_of(item: &Node, item_shape: Shape) -> Option<&str> {
    View::new(item, item_shape).peek("name").map(Node::text)
}

/// A step has one place and one action, so a new one replaces the old.
fn remove_replaced_keys(step: &mut Node, upper: &Node) {
    let Value::Table(table) = &mut step.value else { return };
    let upper = View::new(upper, STEP);
    for [one, other] in [["before", "after"], ["run", "target"]] {
        if upper.has(one) || upper.has(other) {
            table.remove(one);
            table.remove(other);
        }
    }
}

/// Returns the dotted paths that a package's or preset's table resets.
pub fn resets(layer: &Node) -> Vec<View<'_>> {
    View::new(layer, PACKAGE).list("reset")
}

/// Returns each kind of source that a table names. More than one is a mistake.
pub fn source_kinds(layer: &Node) -> impl Iterator<Item = SourceKind> {
    let layer = View::new(layer, PACKAGE);
    SourceKind::ALL.iter().copied().filter(move |kind| layer.has(&kind.to_string()))
}

/// Applies those keys of a layer that `reaches` accepts: first its `reset`, then its values.
pub fn apply_layer(base: &mut Node, layer: &Node, shape: Shape, reaches: impl Fn(&str) -> bool) {
    let Value::Table(table) = &mut base.value else { return };
    for path in resets(layer) {
        if reaches(first_key(path.text())) {
            remove(table, path.text(), shape);
        }
    }
    if let Some(kind) = source_kinds(layer).next() {
        remove_old_source(table, kind);
    }
    for (key, node) in layer.table() {
        if key != "reset" && reaches(key) {
            merge_key(table, key, node, shape);
        }
    }
}

fn first_key(path: &str) -> &str {
    path.split_once('.').map_or(path, |(first, _)| first)
}

/// A new source replaces the old, with the keys that belonged to it.
fn remove_old_source(table: &mut Table, new: SourceKind) {
    for old in SourceKind::ALL {
        // Another git URL is a fork, and keeps the `ref`.
        if *old == SourceKind::Git && new == SourceKind::Git {
            continue;
        }
        if table.remove(&old.to_string()).is_some() {
            table.retain(|key, _| !old.companions().contains(&key.as_str()));
        }
    }
}

fn remove(table: &mut Table, path: &str, shape: Shape) {
    // A name that the user chose may hold dots.
    let is_last_key = matches!(shape, Shape::Map(_)) || !path.contains('.');
    if is_last_key {
        // An option is the same with or without its type.
        let name = path.split_once(':').map_or(path, |(name, _)| name);
        table.remove(name);
        return;
    }
    let Some((key, rest)) = path.split_once('.') else { return };
    let Some(node) = table.get_mut(key) else { return };
    match (&mut node.value, shape.child(key)) {
        (Value::Table(inner), Some(child)) => remove(inner, rest, child),
        (Value::List(items), Some(Shape::Named(item_shape))) => {
            items.retain(|item| name_of(item, *item_shape) != Some(rest));
        }
        _ => {}
    }
}

/// Refuses a misspelt `reset`, which would silently keep what it was meant to drop.
pub fn check_resets(layer: &Node, shape: Shape) -> Result<()> {
    for path in resets(layer) {
        check_reset(path.text(), shape).map_err(|error| error.at(path.origin()))?;
    }
    Ok(())
}

fn check_reset(path: &str, mut shape: Shape) -> Result<()> {
    if first_key(path) == "for" {
        return Err(Error::input("a `reset` can't reach into a `for` table")
            .help("put it in that table, as in `for.projects.reset = [\"flags.cxx\"]`"));
    }
    for key in path.split('.') {
        if matches!(shape, Shape::Map(_) | Shape::Named(_)) {
            // The rest of the path is a name that the user chose.
            break;
        }
        match shape.child(key) {
            Some(child) => shape = child,
            None => return Err(Error::unknown("setting", key, shape.keys().map(|key| key.name))),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{config::parse::parse, model::Provenance};

    /// Lays one package's table over another, and lists what results.
    fn merged(lower: &str, upper: &str) -> Vec<String> {
        let text = format!("[project.lower]\n{lower}\n[project.upper]\n{upper}");
        let file = parse("xtask.toml", &text, Provenance::Manifest).unwrap();
        let tables = file.table()["project"].table();
        let mut base = tables["lower"].clone();
        apply_layer(&mut base, &tables["upper"], PACKAGE, |_| true);
        let mut leaves = Vec::new();
        base.add_leaves("", &mut leaves);
        leaves.iter().map(|leaf| format!("{} = {}", leaf.key, leaf.value)).collect()
    }

    #[test]
    fn lists_append() {
        let result = merged("flags.c = ['-a']", "flags.c = ['-b']");
        assert_eq!(result, [r#"flags.c = ["-a"]"#, r#"flags.c = ["-b"]"#]);
    }

    #[test]
    fn arguments_replace() {
        assert_eq!(merged("wrapper = ['a']", "wrapper = ['b']"), [r#"wrapper = ["b"]"#]);
    }

    #[test]
    fn a_step_that_moves_loses_its_old_place() {
        let result = merged(
            "steps = [{ name = 's', before = 'build', target = 't' }]",
            "steps = [{ name = 's', after = 'test' }]",
        );
        assert_eq!(result, [r#"steps = [{"after":"test","name":"s","target":"t"}]"#]);
    }

    #[test]
    fn a_fork_keeps_the_ref() {
        assert_eq!(merged("git = 'a'\nref = 'v1'", "git = 'b'"), [r#"git = "b""#, r#"ref = "v1""#]);
    }

    #[test]
    fn another_archive_loses_the_checksum() {
        assert_eq!(merged("url = 'a'\nsha256 = 'x'", "url = 'b'"), [r#"url = "b""#]);
    }

    #[test]
    fn a_reset_finds_an_option_with_dots_and_a_type() {
        let result = merged("options = { 'A.B' = 1, C = 2 }", "reset = ['options.A.B:STRING']");
        assert_eq!(result, [r#"options.C = "2""#]);
    }

    #[test]
    fn a_reset_drops_one_step_by_name() {
        let result = merged("steps = [{ name = 'a' }, { name = 'b' }]", "reset = ['steps.a']");
        assert_eq!(result, [r#"steps = [{"name":"b"}]"#]);
    }
}

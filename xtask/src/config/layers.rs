//! Precedence: which tables reach a package, and in what order.

use super::{
    manifest::{Manifest, PackageTable},
    merge::apply_layer,
    names::{ALL_DEPENDENCIES, ALL_PROJECTS},
    parse::OptionName,
    shape::has_key,
    tree::{Node, Value},
    view::{View, check_key},
    vocabulary::{
        ANALYSES, ENV_KEYING, FOR_PROJECTS, FOR_THE_VARIANT, GUARDS, ONLY_FOR, PACKAGE, PRESET,
    },
};
use crate::model::{Origin, Provenance, Result, Role, Template};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What the command line says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub defines: Vec<(String, String)>,
    pub sources: BTreeMap<String, Utf8PathBuf>,
    pub only: Vec<String>,
}

pub struct Layers<'a> {
    pub manifest: &'a Manifest,
    /// These are the top levels of the variant's presets and those cases that apply, lowest first.
    pub blocks: Vec<View<'a>>,
    pub overrides: &'a Overrides,
}

impl<'a> Layers<'a> {
    /// Merges the blocks alone: the variant's own keys, and the settings that it hands to every
    /// package.
    pub fn variant(&self) -> Node {
        let is_kept = |key: &str| reaches_dependencies(key) || has_key(FOR_THE_VARIANT, key);
        let mut merged = Node::empty_table(&self.manifest.top.origin);
        for block in self.common_blocks() {
            apply_layer(&mut merged, block, PRESET, is_kept);
        }
        merged
    }

    /// Merges every layer that reaches a package.
    pub fn package(&self, name: &str, own: &PackageTable) -> Result<Node> {
        let mut merged = Node::empty_table(&own.node.origin);
        apply_layer(&mut merged, &self.manifest.top, PACKAGE, |key| has_key(ENV_KEYING, key));
        match own.role {
            Role::Project => self.apply_to_project(&mut merged, name, own)?,
            Role::Dependency => self.apply_to_dependency(&mut merged, name, own),
        }
        if let Some(folder) = self.overrides.sources.get(name) {
            let origin = Origin::named("--source", Provenance::CommandLine);
            set(&mut merged, "path", Value::Text(Template::escape(folder.as_str())), &origin);
        }
        Ok(merged)
    }

    fn apply_to_project(&self, merged: &mut Node, name: &str, own: &PackageTable) -> Result<()> {
        // One of CMake's presets that names no build type means none, and so keeps `assert`.
        if let Some(block) = self.blocks.iter().find(|block| only_for(block.node) == Some(name)) {
            set(merged, "build-type", Value::Text(String::new()), block.origin());
        }
        apply_layer(merged, &self.manifest.top, PACKAGE, |key| has_key(ANALYSES, key));
        apply_whole(merged, &own.node);
        for block in &self.blocks {
            if only_for(block.node).is_none_or(|project| project == name) {
                apply_layer(merged, block.node, PACKAGE, reaches_projects);
            }
        }
        for table in self.for_tables(ALL_PROJECTS) {
            apply_whole(merged, table);
        }
        for table in self.for_tables(name) {
            apply_whole(merged, table);
        }
        for (key, value) in &self.overrides.defines {
            apply_whole(merged, &define(key, value)?);
        }
        Ok(())
    }

    fn apply_to_dependency(&self, merged: &mut Node, name: &str, own: &PackageTable) {
        for block in self.common_blocks() {
            apply_layer(merged, block, PACKAGE, reaches_dependencies);
        }
        for table in self.for_tables(ALL_DEPENDENCIES) {
            apply_whole(merged, table);
        }
        let mut own_tables = vec![&own.node];
        own_tables.extend(self.for_tables(name));
        let says_tool = |table: &&Node| View::new(table, PACKAGE).flag("tool");
        if own_tables.iter().rev().find_map(says_tool) == Some(true) {
            apply_tool_defaults(merged, &own.node.origin);
        }
        for table in own_tables {
            apply_whole(merged, table);
        }
    }

    /// Returns the blocks that aren't meant for only one project.
    fn common_blocks(&self) -> impl Iterator<Item = &'a Node> {
        self.blocks.iter().map(|block| block.node).filter(|block| only_for(block).is_none())
    }

    /// Returns each block's `for.TARGET` table, lowest first.
    pub fn for_tables(&self, target: &str) -> Vec<&'a Node> {
        self.blocks.iter().filter_map(|block| block.table("for").get(target)).collect()
    }
}

/// Returns the one project that a block from CMake's presets is meant for.
fn only_for(block: &Node) -> Option<&str> {
    block.table().get(ONLY_FOR).map(Node::text)
}

/// A case's `when` and `unless` guard the case, and aren't handed on to packages.
fn reaches_projects(key: &str) -> bool {
    PACKAGE.child(key).is_some() && !has_key(GUARDS, key)
}

fn reaches_dependencies(key: &str) -> bool {
    reaches_projects(key) && !has_key(FOR_PROJECTS, key) && !has_key(ANALYSES, key)
}

fn apply_whole(merged: &mut Node, layer: &Node) {
    apply_layer(merged, layer, PACKAGE, |_| true);
}

/// Applies a layer that has a single key.
fn set(merged: &mut Node, key: &str, value: Value, origin: &Origin) {
    check_key(PACKAGE, key);
    apply_whole(merged, &Node::nested(&[key], value, origin));
}

/// Returns the layer for one `-D`.
fn define(key: &str, value: &str) -> Result<Node> {
    let origin = Origin::named("-D", Provenance::CommandLine);
    let option = OptionName::parse(key)?;
    let typed = option.with_type(Node::new(Value::Text(value.into()), &origin));
    Ok(Node::nested(&["options", option.name], typed.value, &origin))
}

/// With these, one build of a tool serves variants that differ in sanitizers or build type.
fn apply_tool_defaults(merged: &mut Node, origin: &Origin) {
    let mut dropped = Vec::new();
    for key in ["sanitizers", "no-sanitize"] {
        check_key(PACKAGE, key);
        dropped.push(Node::new(Value::Text(key.into()), origin));
    }
    set(merged, "reset", Value::List(dropped), origin);
    set(merged, "build-type", Value::Text("Release".into()), origin);
}

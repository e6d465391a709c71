//! Mistakes that the parser can't see, but that show before any variant is chosen.

use super::{
    choices::Section,
    cmake_presets,
    manifest::Manifest,
    merge::{check_resets, source_kinds},
    names::{ALL_DEPENDENCIES, ALL_PROJECTS, LOCAL_FILE_NAME, check_name},
    tree::{Node, Value},
    view::View,
    vocabulary::{PACKAGE, PRESET},
};
use crate::model::{Error, Origin, Result, Word};
use std::collections::BTreeMap;

/// Refuses two files that define the same thing.
pub fn check_duplicates(files: &[Node]) -> Result<()> {
    let mut seen: BTreeMap<String, &Origin> = BTreeMap::new();
    for (name, origin) in files.iter().flat_map(defined_names) {
        if let Some(first) = seen.get(&name) {
            return Err(Error::input(format!(
                "`{name}` is defined twice; the first is at {first}"
            ))
            .at(origin)
            .help(format!("keep one, or put a personal override in {LOCAL_FILE_NAME}")));
        }
        seen.insert(name, origin);
    }
    Ok(())
}

/// Returns names such as `preset.ci`, `cache.remote` and `default-preset`.
fn defined_names(file: &Node) -> Vec<(String, &Origin)> {
    let mut names = Vec::new();
    for (key, node) in file.table() {
        if let Value::Table(table) = &node.value {
            names.extend(table.iter().map(|(name, node)| (format!("{key}.{name}"), &node.origin)));
        } else {
            names.push((key.clone(), &node.origin));
        }
    }
    names
}

pub fn check_names(file: View) -> Result<()> {
    for section in Section::ALL {
        let Some(definitions) = file.peek(&section.to_string()) else { continue };
        for (name, node) in definitions.table() {
            check_name(*section, name).map_err(|error| error.at(&node.origin))?;
        }
    }
    Ok(())
}

/// Checks a package's own table, or a `for` table.
pub fn check_package_table(table: &Node) -> Result<()> {
    check_resets(table, PACKAGE)?;
    let view = View::new(table, PACKAGE);
    let mut kinds = source_kinds(table);
    if let Some(first) = kinds.next()
        && let Some(second) = kinds.next()
    {
        let message = format!("a package can't have both `{first}` and `{second}`");
        let origin = view.origin_of(&second.to_string());
        return Err(Error::input(message).at(origin).help("keep one source"));
    }
    if let Some(origin) = view.origin_of("timeout.total") {
        return Err(Error::input("`timeout.total` limits a whole variant")
            .at(origin)
            .help("move it to a preset's top level"));
    }
    Ok(())
}

/// Names in every preset are checked, used or not, so that a typo can't wait for the nightly run.
pub fn check_references(manifest: &Manifest) -> Result<()> {
    // A block is a preset's top level, or one of its cases.
    let mut blocks = Vec::new();
    for preset in manifest.presets.values().flatten() {
        let preset = View::new(preset, PRESET);
        blocks.push(preset);
        blocks.extend(preset.list("case"));
    }

    let mut package_tables = Vec::new();
    for (target, table) in blocks.iter().flat_map(|block| block.entries("for")) {
        check_target(manifest, target).map_err(|error| error.at(table.origin()))?;
        check_package_table(table.node)?;
        package_tables.push(table);
    }
    package_tables.extend(manifest.packages.values().map(|package| package.view()));

    for block in &blocks {
        check_resets(block.node, PRESET)?;
    }
    for block in &blocks {
        check_package_names(manifest, *block, "needs")?;
        check_package_names(manifest, *block, "projects")?;
        check_parents(manifest, block.node)?;
    }
    for table in package_tables {
        check_package_names(manifest, table, "needs")?;
    }
    Ok(())
}

/// Checks the name in `for.NAME`.
fn check_target(manifest: &Manifest, target: &str) -> Result<()> {
    let groups = [ALL_PROJECTS, ALL_DEPENDENCIES];
    if manifest.packages.contains_key(target) || groups.contains(&target) {
        return Ok(());
    }
    let known = manifest.packages.keys().map(String::as_str).chain(groups);
    Err(Error::unknown("package", target, known))
}

/// Checks each name in a list of packages. One with a `${` is checked once it is substituted.
fn check_package_names(manifest: &Manifest, table: View, key: &str) -> Result<()> {
    for name in table.peek(key).map(Node::items).unwrap_or_default() {
        if !name.text().contains("${") {
            manifest.package(name.text()).map_err(|error| error.at(&name.origin))?;
        }
    }
    Ok(())
}

fn check_parents(manifest: &Manifest, block: &Node) -> Result<()> {
    for parent in View::new(block, PRESET).list("inherits") {
        let name = parent.text();
        let is_one_preset = !name.contains(['+', '=']);
        // Which of CMake's presets there are depends on the machine.
        if is_one_preset && !name.starts_with(cmake_presets::PREFIX) {
            manifest.preset(name).map_err(|error| error.at(parent.origin()))?;
        }
    }
    Ok(())
}

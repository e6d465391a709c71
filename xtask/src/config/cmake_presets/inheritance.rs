//! Inheritance among CMake's presets.

use super::document::{Fields, Preset};
use crate::model::{Error, Result};
use std::collections::BTreeMap;

const MAX_DEPTH: usize = 64;

/// Presets of one kind, which can inherit from each other.
#[derive(Default)]
pub struct PresetSet(BTreeMap<String, Preset>);

impl PresetSet {
    /// A preset that this tool exported gives way to the user's of the same name.
    pub fn add(&mut self, preset: Preset) -> Result<()> {
        let name = &preset.fields.name;
        if let Some(first) = self.0.get(name)
            && !first.fields.is_exported()
        {
            if preset.fields.is_exported() {
                return Ok(());
            }
            let message = format!(
                "the CMake preset `{name}` is defined twice; the first is at {}",
                first.origin
            );
            return Err(Error::input(message).at(&preset.origin).help("rename one"));
        }
        self.0.insert(name.clone(), preset);
        Ok(())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Returns the presets as they are written, without what they inherit.
    pub fn written(&self) -> impl Iterator<Item = &Preset> {
        self.0.values()
    }

    /// Returns the preset with all that it inherits. Its own fields win, and then those of the
    /// earlier parent.
    pub fn flattened(&self, name: &str) -> Result<Preset> {
        self.flatten(name, &mut Vec::new(), &mut BTreeMap::new())
    }

    /// `chain` holds the presets that wait for this one. `done` holds those already flattened, as
    /// one may be reached by very many paths.
    fn flatten<'a>(
        &'a self,
        name: &'a str,
        chain: &mut Vec<&'a str>,
        done: &mut BTreeMap<&'a str, Preset>,
    ) -> Result<Preset> {
        if let Some(preset) = done.get(name) {
            return Ok(preset.clone());
        }
        let Some(written) = self.0.get(name) else {
            return Err(Error::unknown("CMake preset", name, self.names()));
        };
        if chain.contains(&name) || chain.len() >= MAX_DEPTH {
            let message = format!(
                "the CMake preset `{name}` inherits from itself, or more than {MAX_DEPTH} deep"
            );
            let help = "remove one of the `inherits`";
            return Err(Error::input(message).at(&written.origin).help(help));
        }

        let mut preset = written.clone();
        chain.push(name);
        for parent in written.fields.parents() {
            let parent =
                self.flatten(parent, chain, done).map_err(|error| error.at(&written.origin))?;
            inherit(&mut preset.fields, parent.fields);
        }
        chain.pop();
        done.insert(name, preset.clone());
        Ok(preset)
    }
}

/// Fills in from the parent whatever the preset doesn't have yet.
fn inherit(own: &mut Fields, parent: Fields) {
    if own.generator.is_empty() {
        own.generator = parent.generator;
    }
    if own.toolchain_file.is_empty() {
        own.toolchain_file = parent.toolchain_file;
    }
    if own.binary_dir.is_empty() {
        own.binary_dir = parent.binary_dir;
    }
    if own.configure_preset.is_empty() {
        own.configure_preset = parent.configure_preset;
    }
    if own.inherit_configure_environment.is_none() {
        own.inherit_configure_environment = parent.inherit_configure_environment;
    }
    if own.condition.is_none() {
        own.condition = parent.condition.filter(|condition| !condition.is_null());
    }
    for (name, value) in parent.cache_variables {
        own.cache_variables.entry(name).or_insert(value);
    }
    for (name, value) in parent.environment {
        own.environment.entry(name).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn flattened_child<const N: usize>(presets: [Value; N]) -> Fields {
        let mut set = PresetSet::default();
        for fields in presets {
            set.add(Preset::from_json(fields)).unwrap();
        }
        set.flattened("child").unwrap().fields
    }

    #[test]
    fn own_values_win_and_then_the_earlier_parents() {
        let child = flattened_child([
            json!({ "name": "child", "inherits": ["a", "b"], "cacheVariables": { "X": "child" } }),
            json!({ "name": "a", "cacheVariables": { "X": "a", "Y": "a" } }),
            json!({ "name": "b", "cacheVariables": { "Y": "b", "Z": "b" } }),
        ]);
        assert_eq!(json!(child.cache_variables), json!({ "X": "child", "Y": "a", "Z": "b" }));
    }

    #[test]
    fn a_written_null_keeps_a_parents_condition_out() {
        let child = flattened_child([
            json!({ "name": "child", "inherits": "parent", "condition": null }),
            json!({ "name": "parent", "condition": false }),
        ]);
        assert_eq!(child.condition, Some(Value::Null));
    }
}

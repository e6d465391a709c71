//! What one preset's name stands for: a toolchain, a preset, a member of a family such as `cuda-*`,
//! or one of CMake's presets.

use super::{
    choices::SourceKind,
    cmake_presets::{self, ProjectPresets},
    definition::Definition,
    manifest::Manifest,
    merge::source_kinds,
    names::{DEFAULT_VARIANT, LONGEST_NAME},
    reader::Reader,
    tree::{Node, Value},
};
use crate::{
    files,
    model::{Error, Event, Events, Result},
};
use std::borrow::Cow;

/// In a preset named like `cuda-*`, this stands for what the `*` matched.
const MATCHED: &str = "${*}";
const REPLACEABLE: [(&str, &str); 4] = [
    ("coverage", "coverage"),
    ("tidy", "tidy"),
    ("valgrind", "checker"),
    ("compute-sanitizer", "checker"),
];

impl Manifest {
    /// Returns the definitions that a name stands for, lowest first.
    pub(super) fn preset(&self, name: &str) -> Result<Vec<Cow<'_, Node>>> {
        if let Some(name) = name.strip_prefix(cmake_presets::PREFIX) {
            return Ok(self.cmake_blocks(name)?.into_iter().map(Cow::Owned).collect());
        }
        if name.ends_with('*') {
            return Err(Error::input(format!("`{name}` is a family of presets"))
                .help("name one of them, with something in place of the `*`"));
        }

        if name.len() > LONGEST_NAME {
            let message = format!("a preset's name is over {LONGEST_NAME} characters long");
            return Err(Error::input(message)
                .help("look for a family that inherits a longer member of itself"));
        }

        let mut own = Vec::new();
        if let Some(toolchain) = self.top().table("toolchain").get(name) {
            let choice = Node::nested(&["toolchain"], Value::Text(name.into()), &toolchain.origin);
            own.push(Cow::Owned(choice));
        }
        if let Some(layers) = self.presets.get(name) {
            let skipped = usize::from(self.replaced_built_in(name).is_some());
            own.extend(layers.iter().skip(skipped).map(Cow::Borrowed));
        }

        let mut definitions = self.family_definitions(name, &own);
        definitions.extend(own);
        if definitions.is_empty() && name != DEFAULT_VARIANT {
            return Err(self.unknown_preset(name));
        }
        Ok(definitions)
    }

    /// A user's preset of one of these names replaces the built-in one, unless it sets the
    /// built-in's table. Returns that preset and the table's name.
    pub(super) fn replaced_built_in(&self, name: &str) -> Option<(&Node, &'static str)> {
        let (_, table) = REPLACEABLE.into_iter().find(|(preset, _)| *preset == name)?;
        let (_built_in, users) = self.presets.get(name)?.split_first()?;
        let extends_it = users.iter().any(|layer| layer.table().contains_key(table));
        Some((users.first().filter(|_| !extends_it)?, table))
    }

    /// Returns the definitions of the family that a name belongs to, if it belongs to one. `own`
    /// holds those that the manifest gives to exactly this name.
    fn family_definitions(&self, name: &str, own: &[Cow<Node>]) -> Vec<Cow<'_, Node>> {
        for (pattern, layers) in self.presets.iter().rev() {
            let Some(prefix) = pattern.strip_suffix('*') else { continue };
            let Some(matched) = name.strip_prefix(prefix) else { continue };
            // `cuda-90` is of the family and merges over it, but a user's `cuda-ci` is a preset of
            // its own.
            if !matched.is_empty() && (own.is_empty() || is_architecture(matched)) {
                return layers.iter().map(|layer| Cow::Owned(with_match(layer, matched))).collect();
            }
        }
        Vec::new()
    }

    fn unknown_preset(&self, name: &str) -> Error {
        let known = self.presets.keys().chain(self.top().table("toolchain").keys());
        let error = Error::unknown("preset", name, known);
        if self.cmake_blocks(name).is_ok() {
            return error.help(format!("for CMake's preset, write `cmake:{name}`"));
        }
        error
    }

    /// Lists the presets that CMake would offer on this machine. A faulty file is a warning, as the
    /// other presets still work.
    pub fn cmake_definitions(&self, events: Events) -> Vec<Definition> {
        match self.cmake_presets() {
            Ok(presets) => {
                for (_, warning) in presets.unnameable() {
                    events(Event::Warning(warning));
                }
                presets.definitions()
            }
            Err(error) => {
                events(Event::Warning(error));
                Vec::new()
            }
        }
    }

    /// A variant that can't be made out may hold a name of CMake's that has been cut at a `+`.
    pub(super) fn blame_cut_name(&self, variant: &str) -> Option<Error> {
        let unnameable = self.cmake_presets().ok()?.unnameable();
        let mut held = unnameable.into_iter().filter(|(name, _)| variant.contains(name));
        held.next().map(|(_, error)| error)
    }

    fn cmake_blocks(&self, name: &str) -> Result<Vec<Node>> {
        self.cmake_presets()?.blocks(name)
    }

    fn cmake_presets(&self) -> Result<&ProjectPresets> {
        self.cmake_presets.get_or_init(|| self.read_cmake_presets()).as_ref().map_err(Error::clone)
    }

    fn read_cmake_presets(&self) -> Result<ProjectPresets> {
        let mut presets = ProjectPresets::default();
        for (name, project) in self.projects() {
            let is_fetched = source_kinds(&project.node).any(|kind| kind != SourceKind::Path);
            if is_fetched {
                continue;
            }
            let reader = self.top_reader().on(project.view());
            let top = reader.one("path", Reader::path)?.unwrap_or_else(|| self.root.clone());
            let subdir = reader.one("subdir", Reader::text)?.unwrap_or_default();
            presets.add(name, files::real_path(&top.join(subdir)), &self.root)?;
        }
        Ok(presets)
    }
}

fn is_architecture(name: &str) -> bool {
    name == "native" || name.trim_start_matches("gfx").starts_with(|c: char| c.is_ascii_digit())
}

/// Copies a tree, with `matched` in place of each `${*}`.
fn with_match(node: &Node, matched: &str) -> Node {
    let fill = |inner: &Node| with_match(inner, matched);
    let value = match &node.value {
        Value::Bool(flag) => Value::Bool(*flag),
        Value::Text(text) => Value::Text(text.replace(MATCHED, matched)),
        Value::Typed(cache_type, inner) => Value::Typed(cache_type.clone(), Box::new(fill(inner))),
        Value::List(items) => Value::List(items.iter().map(fill).collect()),
        Value::Table(table) => {
            Value::Table(table.iter().map(|(key, inner)| (key.clone(), fill(inner))).collect())
        }
    };
    Node::new(value, &node.origin)
}

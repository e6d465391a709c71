//! The definitions of all the manifest's files, gathered over the built-in ones.

use super::{
    choices::Section,
    cmake_presets::ProjectPresets,
    definition::Definition,
    names::DEFAULT_VARIANT,
    reader::Reader,
    substitute::Scope,
    tree::Node,
    view::View,
    vocabulary::{MANIFEST, PACKAGE, PRESET},
};
use crate::model::{Digest, Error, Result, Reuse, Role, Word};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{OnceLock, atomic::AtomicUsize},
};

pub struct Manifest {
    pub root: Utf8PathBuf,
    /// A plain CMake project has no file.
    pub file: Option<Utf8PathBuf>,
    /// The digest covers the text of all its files.
    pub digest: Digest,
    /// This holds everything but packages and presets, merged over all files.
    pub(super) top: Node,
    pub(super) packages: BTreeMap<String, PackageTable>,
    pub(super) package_names: BTreeSet<String>,
    /// A preset's definitions come lowest first. They stay apart so that an upper one's `reset` can
    /// act on a lower one.
    pub(super) presets: BTreeMap<String, Vec<Node>>,
    /// This names every variable that the manifest or any preset declares.
    pub(super) variables: BTreeSet<String>,
    /// CMake's presets are read only when they are asked for.
    pub(super) cmake_presets: OnceLock<Result<ProjectPresets>>,
    /// Variables have expanded to this much so far.
    pub(super) expanded_bytes: AtomicUsize,
}

/// A package's own table, merged over all files.
pub(super) struct PackageTable {
    pub role: Role,
    pub node: Node,
}

impl PackageTable {
    pub fn view(&self) -> View<'_> {
        View::new(&self.node, PACKAGE)
    }
}

impl Manifest {
    pub(super) fn top(&self) -> View<'_> {
        View::new(&self.top, MANIFEST)
    }

    /// Returns a reader for what lies outside any variant.
    pub(super) fn top_reader(&self) -> Reader<'_> {
        let scope = Scope {
            root: &self.root,
            variant: self.default_variant(),
            build_type: None,
            vars: self.top().table("vars"),
            packages: &self.package_names,
            expanded_bytes: &self.expanded_bytes,
        };
        Reader { view: self.top(), scope }
    }

    pub(super) fn package(&self, name: &str) -> Result<&PackageTable> {
        self.packages.get(name).ok_or_else(|| Error::unknown("package", name, &self.package_names))
    }

    pub(super) fn projects(&self) -> impl Iterator<Item = (&String, &PackageTable)> {
        self.packages.iter().filter(|(_, package)| package.role == Role::Project)
    }

    pub fn cache_size_limit(&self) -> Result<Option<u64>> {
        self.top_reader().one("cache.max-size", Reader::size)
    }

    pub fn reuse(&self) -> Result<Option<Reuse>> {
        self.top_reader().one("cache.reuse", Reader::word)
    }

    pub fn default_variant(&self) -> &str {
        self.top().get("default-preset").map_or(DEFAULT_VARIANT, View::text)
    }

    pub fn package_names(&self) -> &BTreeSet<String> {
        &self.package_names
    }

    /// Lists what a section defines. The section is `preset`, `toolchain` or `matrix`.
    pub fn definitions(&self, section: &str) -> Vec<Definition> {
        if Section::from_word(section) == Some(Section::Preset) {
            return self.preset_definitions();
        }
        let mut rows = Vec::new();
        for (name, table) in self.top().entries(section) {
            rows.push(Definition::new(name, description(table).unwrap_or(""), table.origin()));
        }
        rows
    }

    fn preset_definitions(&self) -> Vec<Definition> {
        let mut rows = Vec::new();
        for (name, layers) in &self.presets {
            let Some(highest) = layers.last() else { continue };
            let text = layers.iter().rev().find_map(|layer| description(View::new(layer, PRESET)));
            rows.push(Definition::new(name, text.unwrap_or(""), &highest.origin));
        }
        rows
    }
}

fn description(table: View<'_>) -> Option<&str> {
    table.get("description").map(View::text)
}

//! A package with all its settings decided.

use super::{Recipe, TestPlan};
use crate::{
    config::Package,
    model::{Compiler, Digest, Environment, InputValues, PinnedSource, Place, Role, UnitId},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

pub struct Unit {
    pub package: Package,
    /// The variants that share it.
    pub variants: Vec<usize>,
    /// A project in a local folder has none: it is built where it is.
    pub source: Option<PinnedSource>,
    /// All that lie beneath it, directly or not.
    pub needs: BTreeMap<String, UnitId>,
    pub environment: Arc<Environment>,
    pub cxx: Option<Arc<Compiler>>,
    pub inputs: InputValues,
    pub key: Digest,
    /// Why the key can't be known yet.
    pub unknown: Option<String>,
    pub recipe: Recipe,
    /// A dependency's folders are known only when it is built.
    pub tree: Option<ProjectTree>,
    pub tests: Option<TestPlan>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folders {
    pub source: Utf8PathBuf,
    pub build: Utf8PathBuf,
    pub prefix: Utf8PathBuf,
}

impl Folders {
    pub fn at(&self, place: Place) -> &Utf8Path {
        match place {
            Place::Source => &self.source,
            Place::Build => &self.build,
            Place::Prefix => &self.prefix,
        }
    }
}

pub struct ProjectTree {
    pub folders: Folders,
    /// This tool's own notes and logs, kept apart so that wiping the build folder spares them.
    pub state: Utf8PathBuf,
}

impl ProjectTree {
    /// Where variants' folders go by default, in the root.
    pub const BUILD_ROOT: &str = "build";
    /// Marks a variant's folder as this tool's.
    pub const STATE_FOLDER: &str = ".xtask";

    /// The folders that hold those of all a variant's projects.
    pub fn around_all(root: &Utf8Path, variant_folder: &Utf8Path) -> Folders {
        Folders {
            source: root.into(),
            build: variant_folder.into(),
            prefix: variant_folder.join("install"),
        }
    }

    pub fn new(variant_folder: &Utf8Path, package: &Package) -> Self {
        let state = variant_folder.join(Self::STATE_FOLDER).join(&package.name);
        let top = package.local_folder().map_or_else(|| state.join("source"), Utf8Path::to_owned);
        let Folders { source, build, prefix } = Self::around_all(&top, variant_folder);
        let folders = Folders {
            source: package.source.inside(&source),
            build: build.join(&package.name),
            prefix: prefix.join(&package.name),
        };
        Self { folders, state }
    }
}

impl Unit {
    pub fn shown_key(&self) -> Option<String> {
        (self.package.role == Role::Dependency && self.unknown.is_none())
            .then(|| self.key.short().into())
    }
}

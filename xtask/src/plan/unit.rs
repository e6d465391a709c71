//! A package with all its settings decided.

use super::{Recipe, TestPlan};
use crate::{
    config::Package,
    model::{Compiler, Digest, Environment, Inputs, PinnedSource, Role, UnitId},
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
    pub inputs: Inputs,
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

pub struct ProjectTree {
    pub folders: Folders,
    /// This tool's own notes and logs, kept apart so that wiping the build folder spares them.
    pub state: Utf8PathBuf,
}

impl ProjectTree {
    /// Marks a variant's folder as this tool's.
    pub const STATE_FOLDER: &str = ".xtask";

    pub fn new(variant_folder: &Utf8Path, package: &Package) -> Self {
        let state = variant_folder.join(Self::STATE_FOLDER).join(&package.name);
        let top = package.local_folder().map_or_else(|| state.join("source"), Utf8Path::to_owned);
        let folders = Folders {
            source: package.source.inside(&top),
            build: variant_folder.join(&package.name),
            prefix: variant_folder.join("install").join(&package.name),
        };
        Self { folders, state }
    }
}

impl Unit {
    pub fn shown_key(&self) -> Option<String> {
        (self.package.role == Role::Dependency && self.unknown.is_none()).then(|| self.key.short().into())
    }
}

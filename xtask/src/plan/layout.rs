//! Where the checkout, the build folders and the store are, and each project's folders in them.

use crate::{config::Package, model::Place};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// This is the manifest's folder.
    pub root: &'a Utf8Path,
    pub build_root: &'a Utf8Path,
    pub store_root: &'a Utf8Path,
    pub is_store_writable: bool,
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
    /// Our own notes and logs are kept apart, so that wiping the build folder spares them.
    pub state: Utf8PathBuf,
}

impl ProjectTree {
    /// Variants' folders go into this one, in the root, unless the user names another.
    pub const BUILD_ROOT: &str = "build";
    /// A folder of this name marks a variant's folder as ours.
    pub const STATE_FOLDER: &str = ".xtask";

    /// Returns the folders that hold those of all a variant's projects.
    pub fn around_all(root: &Utf8Path, variant_folder: &Utf8Path) -> Folders {
        Folders {
            source: root.into(),
            build: variant_folder.into(),
            prefix: variant_folder.join("install"),
        }
    }

    pub fn new(variant_folder: &Utf8Path, package: &Package) -> Self {
        let state = variant_folder.join(Self::STATE_FOLDER).join(&package.name);
        let mut tree = Self { folders: Folders::default(), state };
        let copy = tree.source_copy();
        let around = Self::around_all(package.local_folder().unwrap_or(&copy), variant_folder);
        tree.folders = Folders {
            source: package.source.inside(&around.source),
            build: around.build.join(&package.name),
            prefix: around.prefix.join(&package.name),
        };
        tree
    }

    pub fn state_file(&self) -> Utf8PathBuf {
        self.state.join("state.json")
    }

    pub fn journal(&self) -> Utf8PathBuf {
        self.state.join("journal.json")
    }

    /// Returns all that makes up a finished build, each with the name that it is saved under.
    pub fn parts(&self) -> [(&'static str, Utf8PathBuf); 5] {
        [
            ("build", self.folders.build.clone()),
            ("prefix", self.folders.prefix.clone()),
            ("source", self.source_copy()),
            ("journal", self.journal()),
            ("state", self.state_file()),
        ]
    }

    /// A project whose source is fetched is built from a copy in this folder.
    pub fn source_copy(&self) -> Utf8PathBuf {
        self.state.join("source")
    }
}

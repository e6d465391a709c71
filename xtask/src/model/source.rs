//! Where a package's source comes from.

use super::{Digest, Origin, Template};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Source {
    pub location: Location,
    pub patches: Vec<Utf8PathBuf>,
    /// This folder inside the source is the one to build.
    pub subdir: Utf8PathBuf,
    /// Errors about the source point at this line.
    pub origin: Origin,
}

impl Source {
    /// Returns the folder to build, in a copy of the source at `top`.
    pub fn inside(&self, top: &Utf8Path) -> Utf8PathBuf {
        top.components().chain(self.subdir.components()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Git {
        url: String,
        reference: String,
        submodules: bool,
        lfs: bool,
        repository: Repository,
        lock: bool,
    },
    Url {
        url: String,
        sha256: Option<Digest>,
        unpacking: Unpacking,
    },
    Command {
        argv: Vec<Template>,
        sha256: Option<Digest>,
    },
    Path(Utf8PathBuf),
}

impl Location {
    pub fn unpacking(&self) -> &Unpacking {
        match self {
            Self::Url { unpacking, .. } => unpacking,
            _ => &Unpacking::Usual,
        }
    }
}

/// How much of `.git` a source keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repository {
    Dropped,
    /// It has the one commit, with its tags.
    Shallow,
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unpacking {
    /// A lone folder gives its contents, unless it is one of a prefix's, such as include/.
    Usual,
    /// Any lone folder gives its contents.
    LikeCmake,
    /// The download isn't unpacked, and becomes a file of this name.
    KeptAs(String),
}

/// A source is pinned once its exact contents are decided.
#[derive(Clone, Debug)]
pub struct PinnedSource {
    pub source: Source,
    /// The pin is a commit, an archive's checksum, or the digest of a folder's contents.
    pub pin: String,
    /// There is one digest for each of the source's patches.
    pub patches: Vec<Digest>,
}

impl PinnedSource {
    /// The identity is the same whichever mirror or checkout the source comes from.
    pub fn identity(&self) -> String {
        let pin = &self.pin;
        match &self.source.location {
            Location::Git { submodules, lfs, repository, .. } => {
                let submodules = if *submodules { " with submodules" } else { "" };
                let lfs = if *lfs { " with LFS files" } else { "" };
                let repository = match repository {
                    Repository::Dropped => "",
                    Repository::Shallow => ", in a shallow clone",
                    Repository::Whole => ", in a clone",
                };
                format!("commit {pin}{submodules}{lfs}{repository}")
            }
            Location::Url { unpacking: Unpacking::LikeCmake, .. } => {
                format!("archive {pin}, as CMake unpacks it")
            }
            Location::Url { unpacking: Unpacking::KeptAs(name), .. } => {
                format!("file {pin} as {name}")
            }
            Location::Url { .. } | Location::Command { .. } => format!("archive {pin}"),
            Location::Path(_) => format!("folder {pin}"),
        }
    }

    /// The store knows the patched tree by this.
    pub fn id(&self) -> Digest {
        let mut parts = vec![self.identity()];
        parts.extend(self.patches.iter().map(Digest::to_string));
        Digest::of_parts(parts)
    }

    pub fn unpatched(&self) -> Self {
        Self {
            source: Source { patches: Vec::new(), ..self.source.clone() },
            pin: self.pin.clone(),
            patches: Vec::new(),
        }
    }
}

//! Where a package's source comes from.

use super::{Digest, Origin, Template};
use camino::{Utf8Path, Utf8PathBuf};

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
    Git { url: String, reference: String, submodules: bool, lock: bool },
    Url { url: String, sha256: Option<Digest> },
    Command { argv: Vec<Template>, sha256: Option<Digest> },
    Path(Utf8PathBuf),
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
        match self.source.location {
            Location::Git { submodules: true, .. } => {
                format!("commit {} with submodules", self.pin)
            }
            Location::Git { .. } => format!("commit {}", self.pin),
            Location::Url { .. } | Location::Command { .. } => format!("archive {}", self.pin),
            Location::Path(_) => format!("folder {}", self.pin),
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

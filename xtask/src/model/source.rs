//! Where a package's source comes from.

use super::{Digest, Origin, Template};
use camino::{Utf8Path, Utf8PathBuf};

#[derive(Clone, Debug)]
pub struct Source {
    pub location: Location,
    pub patches: Vec<Utf8PathBuf>,
    /// The folder to build, inside the source.
    pub subdir: Utf8PathBuf,
    /// The line to blame when the source is wrong.
    pub origin: Origin,
}

impl Source {
    /// The folder to build, in a copy of the source at `top`.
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

/// A source whose exact contents are decided.
#[derive(Clone, Debug)]
pub struct PinnedSource {
    pub source: Source,
    /// A commit, an archive's checksum, or the digest of a folder's contents.
    pub pin: String,
    /// One for each of the source's patches.
    pub patches: Vec<Digest>,
}

impl PinnedSource {
    /// What it is, whichever mirror or checkout it comes from.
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

    /// The name of the patched tree in the store.
    pub fn id(&self) -> Digest {
        Digest::of_parts(
            std::iter::once(self.identity().as_str())
                .chain(self.patches.iter().map(Digest::as_str)),
        )
    }

    pub fn unpatched(&self) -> Self {
        Self {
            source: Source { patches: Vec::new(), ..self.source.clone() },
            pin: self.pin.clone(),
            patches: Vec::new(),
        }
    }
}

//! What a package's own CMake code fetches, through FetchContent or CPM.

use super::{Location, Origin, PinnedSource, Provenance, Repository, Source, Unpacking};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

/// Content as it is declared. Like `Fetched`, it is part of the store's records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// The name is in lower case.
    pub name: String,
    /// Where this is stored, it has no secret in it, and `${root}` stands for the checkout.
    pub url: String,
    pub form: ContentForm,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContentForm {
    Git {
        #[serde(rename = "ref")]
        reference: String,
        submodules: bool,
        repository: Repository,
    },
    Download {
        /// This is written like `md5=d41d8c...`, in lower case.
        hash: Option<String>,
        unpacking: Unpacking,
    },
}

/// Content with the commit or the SHA-256 checksum that a build was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fetched {
    pub content: Content,
    pub pin: String,
}

impl Content {
    /// Returns the commit or the SHA-256 checksum that the declaration itself gives.
    pub fn own_pin(&self) -> Option<String> {
        let pin = match &self.form {
            ContentForm::Git { reference, .. } => reference,
            ContentForm::Download { hash, .. } => hash.as_ref()?.strip_prefix("sha256=")?,
        };
        let is_hash = matches!(pin.len(), 40 | 64) && pin.chars().all(|c| c.is_ascii_hexdigit());
        is_hash.then(|| pin.to_lowercase())
    }

    pub fn source(&self, root: &Utf8Path) -> Source {
        let url = self.url.replace("${root}", root.as_str());
        let location = match self.form.clone() {
            ContentForm::Git { reference, submodules, repository } => {
                Location::Git { url, reference, submodules, lfs: false, repository, lock: true }
            }
            ContentForm::Download { unpacking, .. } => {
                Location::Url { url, sha256: None, unpacking }
            }
        };
        Source::fetched_by_cmake(&self.name, location)
    }
}

impl Fetched {
    pub fn source(&self, root: &Utf8Path) -> PinnedSource {
        PinnedSource {
            source: self.content.source(root),
            pin: self.pin.clone(),
            patches: Vec::new(),
        }
    }
}

impl Source {
    pub fn fetched_by_cmake(name: &str, location: Location) -> Self {
        let origin = Origin::named(&format!("FetchContent_Declare({name})"), Provenance::Implied);
        Self { location, patches: Vec::new(), subdir: Utf8PathBuf::new(), origin }
    }
}

//! How a source lies in the store: a pristine tree, and a record of its files.

use crate::files::{self, Inventory};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub struct SourceFolder {
    pub path: Utf8PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceRecord {
    pub format: u32,
    pub package: String,
    pub identity: String,
    pub files: Inventory,
}

impl SourceRecord {
    pub const FORMAT: u32 = 1;
}

impl SourceFolder {
    pub fn tree(&self) -> Utf8PathBuf {
        self.path.join("tree")
    }

    /// Its mtime is the source's last use.
    pub fn record_file(&self) -> Utf8PathBuf {
        self.path.join("source.json")
    }

    pub fn record(&self) -> Option<SourceRecord> {
        files::read_json(&self.record_file())
    }
}

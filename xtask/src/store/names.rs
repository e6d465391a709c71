//! How entries are named, and how one refers to another.

use crate::model::Digest;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryRef {
    pub entry: String,
    pub contents: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Digest>,
}

impl EntryRef {
    /// Names one build in every store that it has travelled to.
    pub fn as_built(&self) -> &Digest {
        self.origin.as_ref().unwrap_or(&self.contents)
    }
}

pub fn is_short_digest(text: &str) -> bool {
    text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// Returns `None` for a folder that this tool didn't name.
pub(super) fn package_of(entry: &str) -> Option<&str> {
    let mut parts = entry.rsplitn(3, '-');
    let number = parts.next()?;
    let key = parts.next()?;
    let package = parts.next()?;
    if number.parse::<usize>().is_ok() && is_short_digest(key) { Some(package) } else { None }
}

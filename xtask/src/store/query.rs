//! What a run asks of the store.

use super::EntryRef;
use crate::model::Digest;
use camino::Utf8Path;
use std::collections::BTreeMap;

/// An entry must match all of this.
pub struct EntryQuery<'a> {
    pub package: &'a str,
    pub key: &'a Digest,
    pub transitive_deps: BTreeMap<String, EntryRef>,
    pub root: &'a Utf8Path,
    pub variables: &'a BTreeMap<String, String>,
    pub cpu: &'a dyn Fn() -> String,
}

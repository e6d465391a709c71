//! The index of an exported cache. Such a file is a tar of the index, and then of an archive for
//! each entry and source.

use super::{packed_archive::PackedArchive, remote_record::RemoteRecord};
use crate::{model::Digest, store::SourceRecord};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    /// Each entry comes after its dependencies.
    pub entries: Vec<RemoteRecord>,
    pub sources: Vec<PackedSource>,
    /// The last seen commits of followed branches travel too, as no lock file holds them.
    pub heads: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedSource {
    pub id: Digest,
    pub archive: PackedArchive,
    pub record: SourceRecord,
}

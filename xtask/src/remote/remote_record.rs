//! An entry as it travels: all that another store needs to judge it, before it takes the archive.

use super::{
    packed_archive::{Damage, PackedArchive},
    relocation::{self, Embedding, Renames},
};
use crate::{
    files::{self, Inventory},
    model::{Cancel, Digest, Result},
    store::{Entry, EntryRef, Record, Store},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// This is the version of a remote's files, and of an exported archive.
pub const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct RemoteRecord {
    pub format: u32,
    pub archive: PackedArchive,
    pub embedding: Embedding,
    pub record: Record,
}

pub enum Refusal {
    Damaged(Damage),
    /// It can't work in this store, for this reason.
    Unfit(String),
}

/// Returns the folder of a remote that holds all the builds of a key.
pub fn key_folder(package: &str, key: &Digest) -> String {
    format!("v{FORMAT}/{package}/{key}")
}

pub fn record_name(package: &str, key: &Digest, number: usize) -> String {
    format!("{}/{number}.json", key_folder(package, key))
}

impl RemoteRecord {
    pub fn pack(record: &Record, archive: &Utf8Path, cancel: &Cancel) -> Result<Self> {
        let archive = PackedArchive::pack(&record.prefix, &record.files, archive, cancel)?;
        Ok(Self {
            format: FORMAT,
            archive,
            embedding: Embedding::of(record, cancel)?,
            record: record.clone(),
        })
    }

    pub fn archive_name(&self) -> String {
        let folder = key_folder(&self.record.package, &self.record.key);
        format!("{folder}/{}", self.archive.file_name())
    }

    pub fn is_well_formed(&self) -> bool {
        self.format == FORMAT && self.record.format == Record::FORMAT && self.record.is_well_named()
    }

    /// Returns a package that it was built against, of which `ours` has another build.
    pub fn differing_dependency<'a>(
        &self,
        ours: &'a BTreeMap<String, EntryRef>,
    ) -> Option<&'a String> {
        for (name, our_entry) in ours {
            let their_entry = self.record.transitive_deps.get(name);
            if their_entry.map(EntryRef::as_built) != Some(our_entry.as_built()) {
                return Some(name);
            }
        }
        None
    }

    fn renames(
        &self,
        store: &Store,
        transitive_deps: &BTreeMap<String, EntryRef>,
        entry: &str,
    ) -> Renames {
        let record = &self.record;
        let mut renames = Vec::new();
        for (name, theirs) in &record.transitive_deps {
            if let Some(ours) = transitive_deps.get(name) {
                renames.push((theirs.entry.clone(), ours.entry.clone()));
            }
        }
        renames.push((record.entry.clone(), entry.into()));
        renames.push((format!("{}/", record.store_root()), format!("{}/", store.root())));
        renames.retain(|(old, new)| old != new);
        renames
    }

    /// Says why the build can't lie in this store under the name `entry`.
    pub fn obstacle(
        &self,
        store: &Store,
        transitive_deps: &BTreeMap<String, EntryRef>,
        entry: &str,
    ) -> Option<String> {
        if self.renames(store, transitive_deps, entry).is_empty() {
            return None;
        }
        if let Some(obstacle) = &self.embedding.obstacle {
            return Some(obstacle.clone());
        }
        if let Some(file) = self.embedding.texts.first()
            && !relocation::is_plain(store.root())
        {
            return Some(format!("{} would need quotes in {file}", store.root()));
        }
        None
    }

    /// Makes it an entry of this store, on top of the entries `transitive_deps`.
    pub fn adopt(
        &self,
        store: &Store,
        archive: &Utf8Path,
        transitive_deps: &BTreeMap<String, EntryRef>,
        cancel: &Cancel,
    ) -> Result<Result<Entry, Refusal>> {
        let theirs = &self.record;
        let claim = match store.claim_exactly(&theirs.package, theirs.entry.clone())? {
            Some(claim) => claim,
            None => store.claim(&theirs.package, &theirs.key)?,
        };
        let unpacked = match self.obstacle(store, transitive_deps, &claim.entry) {
            Some(obstacle) => Err(Refusal::Unfit(obstacle)),
            None => self
                .archive
                .unpack(archive, &theirs.files, &claim.prefix, cancel)?
                .map_err(Refusal::Damaged),
        };
        let work = claim.work.clone();
        if let Err(refusal) = unpacked {
            // Giving up the claim removes the prefix, but would leave the work folder.
            drop(claim);
            files::remove(&work)?;
            return Ok(Err(refusal));
        }
        let renames = self.renames(store, transitive_deps, &claim.entry);
        self.embedding.rewrite(theirs, &claim.prefix, &renames)?;
        let files = Inventory::of(&claim.prefix, &mut store.hashes(&claim.entry), cancel)?;
        let record = Record {
            entry: claim.entry.clone(),
            prefix: claim.prefix.clone(),
            contents: files.digest(),
            origin: Some(theirs.reference().as_built().clone()),
            transitive_deps: transitive_deps.clone(),
            files,
            ..theirs.clone()
        };
        let entry = store.publish(claim, record, cancel)?;
        files::remove(&work)?;
        Ok(Ok(entry))
    }
}

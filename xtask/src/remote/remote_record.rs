//! An entry as it travels: all that another store needs to judge it, before it takes the archive.

use super::{
    packed_archive::{Damage, PackedArchive},
    relocation::{self, Embedding, Renames},
};
use crate::{
    files::{self, Inventory},
    model::{Cancel, Result},
    store::{Entry, EntryRef, Record, Store},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Of a remote's files, and of an exported archive.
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

    pub fn is_well_formed(&self) -> bool {
        self.format == FORMAT && self.record.format == Record::FORMAT && self.record.is_well_named()
    }

    /// A package that it was built against, of which `ours` has another build.
    pub fn differing_dependency<'a>(
        &self,
        ours: &'a BTreeMap<String, EntryRef>,
    ) -> Option<&'a String> {
        let is_same = |name, ours: &EntryRef| {
            self.record
                .transitive_deps
                .get(name)
                .is_some_and(|theirs| theirs.as_built() == ours.as_built())
        };
        ours.iter().find(|(name, ours)| !is_same(*name, ours)).map(|(name, _)| name)
    }

    fn renames(
        &self,
        store: &Store,
        transitive_deps: &BTreeMap<String, EntryRef>,
        entry: &str,
    ) -> Renames {
        let record = &self.record;
        let names = record.transitive_deps.iter().filter_map(|(name, old)| {
            Some((old.entry.clone(), transitive_deps.get(name)?.entry.clone()))
        });
        let roots = (format!("{}/", record.store_root()), format!("{}/", store.root()));
        names
            .chain([(record.entry.clone(), entry.into()), roots])
            .filter(|(old, new)| old != new)
            .collect()
    }

    /// Why it can't lie in this store under the name `entry`.
    pub fn obstacle(
        &self,
        store: &Store,
        transitive_deps: &BTreeMap<String, EntryRef>,
        entry: &str,
    ) -> Option<String> {
        let needs_quotes = !self.embedding.texts.is_empty() && !relocation::is_plain(store.root());
        let unquoted = || {
            needs_quotes.then(|| {
                format!("{} would need quotes in {}", store.root(), self.embedding.texts[0])
            })
        };
        self.embedding
            .obstacle
            .clone()
            .or_else(unquoted)
            .filter(|_| !self.renames(store, transitive_deps, entry).is_empty())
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
            drop(claim);
            return Ok(files::remove(&work).map(|()| Err(refusal))?);
        }
        self.embedding.rewrite(
            theirs,
            &claim.prefix,
            &self.renames(store, transitive_deps, &claim.entry),
        )?;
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

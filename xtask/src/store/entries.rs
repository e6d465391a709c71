//! Finding a valid entry for a key, and making a new one.

use super::{EntryQuery, EntryRef, Record, Store};
use crate::{
    files::{self, SharedLock},
    model::{Cancel, Change, Digest, InputValues, Reason, Result},
    process,
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, io};

/// An entry is safe from `gc` for as long as it is held.
pub struct Entry {
    pub record: Record,
    _in_use: SharedLock,
}

pub enum Lookup {
    Hit(Box<Entry>),
    /// The reason says what is wrong with the key's entries, if it has any.
    Miss(Option<Reason>),
}

/// A claim holds an entry's folder while it is being built. If the claim is dropped unpublished,
/// the folder is removed.
pub struct Claim {
    pub entry: String,
    pub prefix: Utf8PathBuf,
    pub work: Utf8PathBuf,
    in_use: Option<SharedLock>,
}

/// A builder writes down who it is, so that a dead one's leavings can be told from a live one's
/// work.
#[derive(Serialize, Deserialize)]
pub(super) struct Builder {
    pub host: String,
    pub pid: u32,
    pub guardian: Option<u32>,
}

pub(super) const BUILDER_FILE: &str = "builder.json";

impl Store {
    pub fn entry_name(package: &str, key: &Digest, number: usize) -> String {
        format!("{package}-{}-{number}", key.short())
    }

    /// Records of a later format belong to a later release, and are left alone.
    pub(super) fn read_record(file: &Utf8Path) -> Option<Record> {
        let is_named_right = |record: &Record| file.file_stem() == Some(&record.entry);
        files::read_json(file)
            .filter(|record: &Record| record.format == Record::FORMAT && is_named_right(record))
    }

    fn record_files(&self, package: &str, key: Option<&Digest>) -> Vec<Utf8PathBuf> {
        let start = format!("{package}-{}", key.map_or("", Digest::short));
        let mut found = files::children(&self.root.join("records").join(package));
        found.retain(|file| file.file_name().is_some_and(|name| name.starts_with(&start)));
        found
    }

    /// Says whether there is a build from these inputs, which may yet not suit this machine.
    pub fn may_have(&self, package: &str, key: &Digest, inputs: &InputValues) -> bool {
        let files = self.record_files(package, Some(key));
        let mut records = files.iter().filter_map(|file| Self::read_record(file));
        records.any(|record| record.changes_in(inputs).is_empty())
    }

    pub fn records(&self) -> Vec<Record> {
        let packages = files::children(&self.root.join("records"));
        packages
            .iter()
            .flat_map(|folder| files::children(folder))
            .filter_map(|file| Self::read_record(&file))
            .collect()
    }

    pub fn find(&self, query: &EntryQuery) -> Lookup {
        let mut reason = None;
        for file in self.record_files(query.package, Some(query.key)) {
            // The lock comes first, so that `gc` can't remove what has just been found good.
            let in_use =
                SharedLock::take(&self.use_lock_file(file.file_stem().unwrap_or_default()));
            let Some(record) = Self::read_record(&file).filter(|record| record.key == *query.key)
            else {
                if reason.is_none() && file.exists() {
                    reason = Some(Reason::RecordUnreadable(file));
                }
                continue;
            };
            match self.fault(&record, query) {
                None => return Lookup::Hit(Box::new(Entry { record, _in_use: in_use })),
                fault => reason = fault,
            }
        }
        Lookup::Miss(reason)
    }

    fn fault(&self, record: &Record, query: &EntryQuery) -> Option<Reason> {
        if record.prefix != self.prefix(&record.entry) {
            return Some(Reason::StoreMoved { built_for: record.prefix.clone() });
        }
        for (name, entry) in &query.transitive_deps {
            if record.transitive_deps.get(name) != Some(entry) {
                return Some(Reason::BuiltAgainstOther(name.clone()));
            }
        }
        let mut hashes = self.hashes(&record.entry);
        if let Some(damage) = record.files.damage(&record.prefix, &mut hashes) {
            return Some(Reason::EntryDamaged(damage));
        }
        query.difference_from(record, &mut hashes)
    }

    /// Returns this store's own whole copy of a build that another store made, on the given
    /// entries.
    pub fn copy_of(
        &self,
        theirs: &Record,
        transitive_deps: &BTreeMap<String, EntryRef>,
    ) -> Option<Record> {
        let files = self.record_files(&theirs.package, Some(&theirs.key));
        files.iter().filter_map(|file| Self::read_record(file)).find(|ours| {
            ours.reference().as_built() == theirs.reference().as_built()
                && ours.serves_all_that(theirs)
                && ours.transitive_deps == *transitive_deps
                && ours.prefix == self.prefix(&ours.entry)
                && ours.files.damage(&ours.prefix, &mut self.hashes(&ours.entry)).is_none()
        })
    }

    /// Reads all of the entry's files, and says how they differ from its record.
    pub fn verify(&self, record: &Record) -> Option<String> {
        let _ = self.forget_hashes(&record.entry);
        record.files.damage(&self.prefix(&record.entry), &mut self.hashes(&record.entry))
    }

    /// Returns the package's entry whose inputs differ least, the last used among equals. With a
    /// `checkout`, only those count that it has used.
    pub fn nearest(
        &self,
        package: &str,
        inputs: &InputValues,
        checkout: Option<&Utf8Path>,
    ) -> Option<(String, Vec<Change>)> {
        const LOOKED_AT: usize = 50;
        #[derive(Deserialize)]
        struct Head {
            entry: String,
            inputs: InputValues,
        }
        let mut candidates = self.record_files(package, None);
        if let Some(used) = checkout.map(|root| self.items_used_by(root)) {
            candidates.retain(|file| file.file_stem().is_some_and(|entry| used.contains(entry)));
        }
        candidates.sort_by_cached_key(|file| files::age(file));
        let heads =
            candidates.iter().take(LOOKED_AT).filter_map(|file| files::read_json::<Head>(file));
        heads
            .map(|head| (head.entry, inputs.changes_since(&head.inputs)))
            .min_by_key(|(_, changes)| changes.len())
    }

    pub fn mark_used(&self, record: &Record) {
        let _ = files::touch(&self.record_file(&record.package, &record.entry));
    }

    pub fn mark_source_used(&self, name: &str) {
        let _ = files::touch(&self.source_folder(name).record_file());
    }

    /// Returns the name that `claim` would take after this many earlier claims.
    pub fn next_entry(&self, package: &str, key: &Digest, earlier: usize) -> String {
        let names = (0..).map(|number| Self::entry_name(package, key, number));
        let mut free = names.filter(|entry| !self.record_file(package, entry).exists());
        free.nth(earlier).unwrap_or_default()
    }

    /// Takes the lowest free number, so that paths repeat and a compiler cache hits.
    pub fn claim(&self, package: &str, key: &Digest) -> Result<Claim> {
        let mut number = 0;
        loop {
            let entry = Self::entry_name(package, key, number);
            if let Some(claim) = self.claim_exactly(package, entry)? {
                return Ok(claim);
            }
            number += 1;
        }
    }

    /// Returns `None` if the name is taken.
    pub fn claim_exactly(&self, package: &str, entry: String) -> Result<Option<Claim>> {
        if self.record_file(package, &entry).exists() {
            return Ok(None);
        }
        self.prepare()?;
        fs::create_dir_all(self.root.join("entries"))?;
        self.reclaim(package, &entry)?;
        let in_use = Some(SharedLock::take(&self.use_lock_file(&entry)));
        match fs::create_dir(self.prefix(&entry)) {
            Err(taken) if taken.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            made => made?,
        }
        let claim =
            Claim { prefix: self.prefix(&entry), work: self.work_folder(&entry), entry, in_use };
        files::make_empty_folder(&claim.work)?;
        let builder = Builder {
            host: self.host.clone(),
            pid: std::process::id(),
            guardian: process::guardian_pid(),
        };
        files::write_json(&claim.work.join(BUILDER_FILE), &builder)?;
        files::make_empty_folder(&self.log_folder(&claim.entry))?;
        Ok(Some(claim))
    }

    pub fn publish(&self, mut claim: Claim, record: Record, cancel: &Cancel) -> Result<Entry> {
        cancel.check()?;
        let text = serde_json::to_vec_pretty(&record).map_err(io::Error::from)?;
        files::write_atomically(&self.record_file(&record.package, &record.entry), text)?;
        let in_use = claim
            .in_use
            .take()
            .unwrap_or_else(|| SharedLock::take(&self.use_lock_file(&claim.entry)));
        Ok(Entry { record, _in_use: in_use })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.in_use.is_some() {
            // The work folder stays, so that the failed command can be pasted and run again.
            let _ = files::remove(&self.prefix);
        }
    }
}

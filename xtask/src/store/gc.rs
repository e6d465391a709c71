//! Keeping the store small: garbage goes, then the least recently used, but never what a run is
//! using.

use super::{
    Store,
    contents::{Stored, StoredKind},
    sweep::PATIENCE,
};
use crate::{
    files::{self, Lock},
    model::{Cancel, Result},
};
use camino::Utf8Path;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub const DEFAULT_SIZE_LIMIT: u64 = 20 << 30;

#[derive(Clone, Copy)]
pub struct SizeLimit<'a> {
    pub bytes: u64,
    /// If the limit is only this checkout's, what others use is held to their own limits.
    pub checkout: Option<&'a Utf8Path>,
}

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub size: SizeLimit<'a>,
    pub age: Option<Duration>,
}

impl Store {
    /// Returns what was removed, or with `dry_run` what would be.
    pub fn gc(&self, limits: Limits, dry_run: bool, cancel: &Cancel) -> Result<Vec<Stored>> {
        if !self.root.join("CACHEDIR.TAG").exists() {
            return Ok(Vec::new());
        }
        if !dry_run {
            self.sweep()?;
        }
        let limits_of_others = match limits.size.checkout {
            Some(root) => self.limits_of_others(root),
            None => BTreeMap::new(),
        };
        let mut left = self.contents();
        let mut removed = Vec::new();
        let mut in_use = BTreeSet::new();
        loop {
            cancel.check()?;
            let size = Stored::total_size(&left);
            let needed: BTreeSet<&String> = left.iter().flat_map(|stored| &stored.needs).collect();
            let is_due = |stored: &Stored| {
                let theirs = limits_of_others.get(&stored.name).copied().unwrap_or_default();
                let age = stored.last_used.elapsed().unwrap_or_default();
                size > limits.size.bytes.max(theirs) || limits.age.is_some_and(|limit| age > limit)
            };
            let is_free = |name: &String| !needed.contains(name) && !in_use.contains(name);
            let next = left.iter().position(|stored| is_due(stored) && is_free(&stored.name));
            let Some(index) = next else { break };

            if self.evict(&left[index], dry_run)? {
                removed.push(left.remove(index));
            } else {
                in_use.insert(left[index].name.clone());
            }
        }
        if !dry_run {
            self.sweep_objects()?;
        }
        Ok(removed)
    }

    /// Returns false if the item is in use.
    fn evict(&self, stored: &Stored, dry_run: bool) -> Result<bool> {
        let lock_file = if stored.is_saved_work() {
            self.saved_lock_file()
        } else {
            self.use_lock_file(&stored.name)
        };
        let Some(lock) = Lock::try_take(&lock_file)? else { return Ok(false) };
        if !lock.is_kernel_lock() && stored.last_used.elapsed().unwrap_or_default() < PATIENCE {
            return Ok(false);
        }
        if dry_run {
            return Ok(true);
        }
        // The record goes first: if we are killed, what is left is plain garbage.
        match stored.kind {
            StoredKind::Entry => {
                files::remove(&self.record_file(&stored.package, &stored.name))?;
                self.remove_entry_folders(&stored.name)?;
            }
            StoredKind::Source => {
                let folder = self.source_folder(&stored.name);
                files::remove(&folder.record_file())?;
                files::remove(&folder.path)?;
                self.forget_hashes(&stored.name)?;
            }
            StoredKind::Build | StoredKind::Tests | StoredKind::Tidy => {
                self.forget_saved(&stored.name)?
            }
        }
        files::remove(&self.log_folder(&stored.name))?;
        Ok(true)
    }
}

//! Keeping the store small: garbage goes, then the least recently used, but never what a run is
//! using.

use super::{
    Record, SourceFolder, Store,
    entries::{BUILDER_FILE, Builder, is_short_digest, package_of},
};
use crate::{
    files::{self, Lock},
    model::{Cancel, Result, words},
    process,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::{Duration, SystemTime},
};

pub const DEFAULT_SIZE_LIMIT: u64 = 20 << 30;
/// Where locks can't show who uses a thing, as from another host, it is left alone for this long.
const PATIENCE: Duration = Duration::from_secs(2 * 24 * 3600);

words!(StoredKind { Entry = "entry", Source = "source" });

#[derive(Clone, Debug)]
pub struct Stored {
    pub kind: StoredKind,
    /// Its folder's name.
    pub name: String,
    pub package: String,
    pub size: u64,
    pub last_used: SystemTime,
    /// The names of the entries and the source that it was built on.
    needs: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub size: u64,
    pub age: Option<Duration>,
}

impl Store {
    /// The least recently used first.
    pub fn contents(&self) -> Vec<Stored> {
        let entry = |record: Record| {
            let source = record.source.iter().map(|id| id.short().to_owned());
            Some(Stored {
                kind: StoredKind::Entry,
                size: record.files.size(),
                last_used: files::modified(&self.record_file(&record.package, &record.entry))?,
                needs: record
                    .transitive_deps
                    .into_values()
                    .map(|transitive_deps| transitive_deps.entry)
                    .chain(source)
                    .collect(),
                name: record.entry,
                package: record.package,
            })
        };
        let source = |folder: SourceFolder| {
            let record = folder.record()?;
            Some(Stored {
                kind: StoredKind::Source,
                name: folder.path.file_name()?.into(),
                package: record.package,
                size: record.files.size(),
                last_used: files::modified(&folder.record_file())?,
                needs: Vec::new(),
            })
        };
        let sources = self.source_folders().filter_map(source);
        let mut all: Vec<Stored> =
            self.records().into_iter().filter_map(entry).chain(sources).collect();
        all.sort_by_key(|stored| stored.last_used);
        all
    }

    fn source_folders(&self) -> impl Iterator<Item = SourceFolder> {
        let all = files::children(&self.source_folder("").path).into_iter();
        all.filter(|folder| folder.file_name().is_some_and(is_short_digest))
            .map(|path| SourceFolder { path })
    }

    /// Returns what was removed, or with `dry_run` what would be.
    pub fn gc(&self, limits: Limits, dry_run: bool, cancel: &Cancel) -> Result<Vec<Stored>> {
        if !self.root.join("CACHEDIR.TAG").exists() {
            return Ok(Vec::new());
        }
        if !dry_run {
            self.sweep()?;
        }
        let mut left = self.contents();
        let mut size: u64 = left.iter().map(|stored| stored.size).fold(0, u64::saturating_add);
        let mut users: BTreeMap<String, usize> = BTreeMap::new();
        left.iter()
            .flat_map(|stored| &stored.needs)
            .for_each(|name| *users.entry(name.clone()).or_default() += 1);
        let (mut removed, mut busy) = (Vec::new(), BTreeSet::new());
        loop {
            cancel.check()?;
            let is_due = |stored: &Stored| {
                let age = stored.last_used.elapsed().unwrap_or_default();
                size > limits.size || limits.age.is_some_and(|limit| age > limit)
            };
            let is_free = |stored: &Stored| {
                users.get(&stored.name).is_none_or(|count| *count == 0)
                    && !busy.contains(&stored.name)
            };
            let Some(index) = left.iter().position(|stored| is_due(stored) && is_free(stored))
            else {
                return Ok(removed);
            };
            if !self.evict(&left[index], dry_run)? {
                busy.insert(left[index].name.clone());
                continue;
            }
            let stored = left.remove(index);
            size = size.saturating_sub(stored.size);
            stored
                .needs
                .iter()
                .for_each(|name| drop(users.entry(name.clone()).and_modify(|count| *count -= 1)));
            removed.push(stored);
        }
    }

    /// Returns false if it is in use.
    fn evict(&self, stored: &Stored, dry_run: bool) -> Result<bool> {
        let Some(lock) = Lock::try_take(&self.use_lock_file(&stored.name))? else {
            return Ok(false);
        };
        if !lock.is_kernel_lock() && stored.last_used.elapsed().unwrap_or_default() < PATIENCE {
            return Ok(false);
        }
        if !dry_run {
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
                }
            }
            files::remove(&self.log_folder(&stored.name))?;
        }
        Ok(true)
    }

    /// The prefix goes last, as its absence is what lets a builder take the name.
    fn remove_entry_folders(&self, entry: &str) -> io::Result<()> {
        self.forget_hashes(entry)?;
        files::remove(&self.work_folder(entry))?;
        files::remove(&self.prefix(entry))
    }

    /// Clears away an unpublished entry's folders, unless its builder may be alive.
    pub(super) fn reclaim(&self, package: &str, entry: &str) -> Result<()> {
        let (prefix, work) = (self.prefix(entry), self.work_folder(entry));
        if !prefix.exists() && !work.exists() {
            return Ok(());
        }
        let Some(lock) = Lock::try_take(&self.use_lock_file(entry))? else { return Ok(()) };
        let is_old = files::age(&prefix).max(files::age(&work)) > PATIENCE;
        let is_dead = match files::read_json::<Builder>(&work.join(BUILDER_FILE)) {
            Some(builder)
                if builder.host == self.host
                    && (lock.is_kernel_lock() || !process::is_running(builder.pid)) =>
            {
                process::await_guardian(builder.guardian);
                true
            }
            Some(_) => is_old,
            None => {
                is_old
                    || (lock.is_kernel_lock()
                        && (prefix.read_dir().is_err() || !files::children(&prefix).is_empty()))
            }
        };
        if is_dead && !self.record_file(package, entry).exists() {
            // Another user's leavings may be beyond us. The next number will do.
            let _ = self.remove_entry_folders(entry);
        }
        Ok(())
    }

    /// Removes what killed and failed runs left behind.
    fn sweep(&self) -> Result<()> {
        let folders =
            ["entries", "work"].iter().flat_map(|folder| files::children(&self.root.join(folder)));
        for entry in folders
            .filter_map(|folder| folder.file_name().map(String::from))
            .collect::<BTreeSet<_>>()
        {
            if let Some(package) =
                package_of(&entry).filter(|package| !self.record_file(package, &entry).exists())
            {
                self.reclaim(package, &entry)?;
            }
        }
        for folder in files::children(&self.root.join("scratch")) {
            let mut owner = folder.file_name().unwrap_or_default().split('@');
            let (Some(host), Some(Ok(pid))) = (owner.next(), owner.next().map(str::parse)) else {
                continue;
            };
            if files::age(&folder) > PATIENCE || (host == self.host && !process::is_running(pid)) {
                let _ = files::remove(&folder);
            }
        }
        for folder in self.source_folders().filter(|folder| !folder.record_file().exists()) {
            let _ = files::remove(&folder.path);
        }
        for folder in files::children(&self.root.join("logs")) {
            let name = folder.file_name().unwrap_or_default();
            let has_subject = self.prefix(name).exists() || self.source_folder(name).path.exists();
            if !has_subject && files::age(&folder) > PATIENCE {
                let _ = files::remove(&folder);
            }
        }
        Ok(())
    }
}

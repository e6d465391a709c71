//! Clearing away what killed and failed runs have left in the store.

use super::{
    Store,
    entries::{BUILDER_FILE, Builder},
    names::package_of,
};
use crate::{
    files::{self, Lock},
    model::Result,
    process,
};
use camino::Utf8Path;
use std::{collections::BTreeSet, io, time::Duration};

/// Where locks can't show who uses a thing, as from another host, it is left alone for this long.
pub const PATIENCE: Duration = Duration::from_secs(2 * 24 * 3600);

impl Store {
    pub(super) fn sweep(&self) -> Result<()> {
        let mut entries = BTreeSet::new();
        for parent in ["entries", "work"] {
            for folder in files::children(&self.root.join(parent)) {
                entries.extend(folder.file_name().map(String::from));
            }
        }
        for entry in entries {
            if let Some(package) = package_of(&entry)
                && !self.record_file(package, &entry).exists()
            {
                self.reclaim(package, &entry)?;
            }
        }

        // What follows may belong to another user, so a failure to remove it is no error.
        for folder in files::children(&self.root.join("scratch")) {
            if self.is_abandoned_scratch(&folder) {
                let _ = files::remove(&folder);
            }
        }
        for folder in self.source_folders() {
            if !folder.record_file().exists() {
                let _ = files::remove(&folder.path);
            }
        }
        for folder in files::children(&self.root.join("logs")) {
            let subject = folder.file_name().unwrap_or_default();
            if !self.holds(subject) && files::age(&folder) > PATIENCE {
                let _ = files::remove(&folder);
            }
        }
        for file in files::children(&self.large_files_folder()) {
            if files::age(&file) > PATIENCE {
                let _ = files::remove(&file);
            }
        }
        self.forget_idle_checkouts();
        Ok(())
    }

    /// A scratch folder's name starts with its owner's host and process id.
    fn is_abandoned_scratch(&self, folder: &Utf8Path) -> bool {
        let mut owner = folder.file_name().unwrap_or_default().split('@');
        let (Some(host), Some(Ok(pid))) = (owner.next(), owner.next().map(str::parse)) else {
            return false;
        };
        files::age(folder) > PATIENCE || (host == self.host && !process::is_running(pid))
    }

    /// Clears away an unpublished entry's folders, unless its builder may be alive.
    pub(super) fn reclaim(&self, package: &str, entry: &str) -> Result<()> {
        if !self.prefix(entry).exists() && !self.work_folder(entry).exists() {
            return Ok(());
        }
        let Some(lock) = Lock::try_take(&self.use_lock_file(entry))? else { return Ok(()) };
        if self.is_builder_gone(entry, &lock) && !self.record_file(package, entry).exists() {
            // Another user's folders may be beyond us. The next number will do.
            let _ = self.remove_entry_folders(entry);
        }
        Ok(())
    }

    /// `lock` is the entry's, which a living builder would hold if the file system has such locks.
    fn is_builder_gone(&self, entry: &str, lock: &Lock) -> bool {
        let prefix = self.prefix(entry);
        let work = self.work_folder(entry);
        let is_old = files::age(&prefix).max(files::age(&work)) > PATIENCE;
        let Some(builder) = files::read_json::<Builder>(&work.join(BUILDER_FILE)) else {
            // A builder makes the empty prefix a moment before it writes its name.
            let may_be_starting = prefix.read_dir().is_ok() && files::children(&prefix).is_empty();
            return is_old || (lock.is_kernel_lock() && !may_be_starting);
        };
        let is_known_dead = lock.is_kernel_lock() || !process::is_running(builder.pid);
        if builder.host == self.host && is_known_dead {
            process::await_guardian(builder.guardian);
            return true;
        }
        is_old
    }

    /// The prefix goes last, as its absence is what lets a builder take the name.
    pub(super) fn remove_entry_folders(&self, entry: &str) -> io::Result<()> {
        self.forget_hashes(entry)?;
        files::remove(&self.work_folder(entry))?;
        files::remove(&self.prefix(entry))
    }
}

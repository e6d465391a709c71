//! The contents of saved files, each kept once under its digest.

use super::{Store, saved::Saved, sweep::PATIENCE};
use crate::{
    files::{self, Lock},
    model::Digest,
};
use camino::Utf8PathBuf;
use std::{
    collections::HashSet,
    io::{self, Read},
};

impl Store {
    pub fn object_file(&self, digest: &Digest) -> Utf8PathBuf {
        self.reuse_folder().join("objects").join(&digest.as_str()[..2]).join(digest.as_str())
    }

    pub fn has_object(&self, digest: &Digest, size: u64) -> bool {
        self.object_file(digest).metadata().is_ok_and(|file| file.len() == size)
    }

    pub fn has_objects_of(&self, saved: &Saved) -> bool {
        saved.objects().into_iter().all(|(digest, size)| self.has_object(digest, size))
    }

    /// The digest is taken on trust here. Whoever uses an object compares it.
    pub fn add_object(&self, digest: &Digest, mut contents: impl Read) -> io::Result<()> {
        let file = self.object_file(digest);
        let mut draft = files::draft_beside(&file)?;
        io::copy(&mut contents, draft.as_file_mut())?;
        draft.persist(file)?;
        Ok(())
    }

    /// Drops an object that is damaged, so that the next save adds it again.
    pub fn discard_object(&self, digest: &Digest) {
        let _ = files::remove(&self.object_file(digest));
    }

    /// Says whether a record's objects all have the digests that it lists.
    pub fn verify_saved(&self, saved: &Saved) -> bool {
        let wanted: Vec<&Digest> = saved.objects().into_keys().collect();
        let paths: Vec<Utf8PathBuf> = wanted.iter().map(|it| self.object_file(it)).collect();
        let mut is_whole = true;
        for (wanted, found) in wanted.into_iter().zip(files::digests(&paths)) {
            if found.as_ref() != Some(wanted) {
                self.discard_object(wanted);
                is_whole = false;
            }
        }
        is_whole
    }

    /// Removes the records that can't be read, and the objects that no record needs.
    pub(super) fn sweep_objects(&self) -> io::Result<()> {
        if !self.reuse_folder().exists() {
            return Ok(());
        }
        let Some(lock) = Lock::try_take(&self.saved_lock_file())? else { return Ok(()) };
        let mut needed = HashSet::new();
        for name in self.saved_names("") {
            let Some(saved) = self.saved(&name) else { continue };
            needed.insert(self.saved_file(&name));
            needed.extend(saved.objects().into_keys().map(|digest| self.object_file(digest)));
        }
        for file in files::walk(&self.reuse_folder(), |_| true) {
            // Without the kernel's locks, another run may be about to list a new object.
            if !needed.contains(&file) && (lock.is_kernel_lock() || files::age(&file) > PATIENCE) {
                // It may be another user's.
                let _ = files::remove(&file);
            }
        }
        Ok(())
    }
}

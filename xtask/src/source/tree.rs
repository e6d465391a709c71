//! The pristine copies of sources in the store: finding one, checking it, and adding one.

use super::{context::Sources, git};
use crate::{
    files::{self, FileHashes, Inventory, SharedLock},
    model::{Digest, PinnedSource, Result},
    store::{SourceFolder, SourceRecord, Store},
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;

/// A source in the store. It has been checked, and is safe from `gc` for as long as it is held.
pub struct Tree {
    pub folder: Utf8PathBuf,
    pub record: SourceRecord,
    _in_use: SharedLock,
}

pub(super) enum TreeLookup {
    Whole(Tree),
    /// The files differ from their record, in this way.
    Damaged(String),
    Missing,
}

impl Tree {
    /// Replaces whatever is at `folder`.
    pub fn copy_to(&self, folder: &Utf8Path) -> Result<()> {
        files::remove(folder)?;
        self.record.files.copy(&self.folder, folder)?;
        if self.record.files.0.contains_key(".git/index") {
            git::refresh_copy(folder);
        }
        Ok(())
    }
}

impl Sources<'_> {
    fn folder_of(&self, source: &PinnedSource) -> SourceFolder {
        self.store.source_folder(source.id().short())
    }

    pub fn tree_folder(&self, source: &PinnedSource) -> Utf8PathBuf {
        self.folder_of(source).tree()
    }

    /// This doesn't check the files, and so costs one `stat`.
    pub fn is_stored(&self, source: &PinnedSource) -> bool {
        self.folder_of(source).record_file().exists()
    }

    /// Returns a number that grows with the number of files, and costs one `stat`. It is zero for
    /// a source that isn't stored.
    pub fn listing_size(&self, source: &PinnedSource) -> u64 {
        self.folder_of(source).record_file().metadata().map_or(0, |metadata| metadata.len())
    }

    /// Tells whether the store has the source with all its files as recorded.
    pub fn is_whole(&self, id: &Digest) -> bool {
        matches!(self.look_up(id), TreeLookup::Whole(_))
    }

    pub(super) fn look_up(&self, id: &Digest) -> TreeLookup {
        let name = id.short();
        let folder = self.store.source_folder(name);
        if !folder.path.exists() {
            return TreeLookup::Missing;
        }
        let in_use = SharedLock::take(&self.store.use_lock_file(name));
        let Some(record) = folder.record() else { return TreeLookup::Missing };
        if let Some(damage) = record.files.damage(&folder.tree(), &mut self.store.hashes(name)) {
            return TreeLookup::Damaged(damage);
        }
        self.store.mark_source_used(name);
        TreeLookup::Whole(Tree { folder: folder.tree(), record, _in_use: in_use })
    }

    /// Records a tree that has just been fetched into a scratch folder, and moves it in.
    pub(super) fn add(
        &self,
        source: &PinnedSource,
        package: &str,
        tree: &Utf8Path,
    ) -> Result<Tree> {
        let record = SourceRecord {
            format: SourceRecord::FORMAT,
            package: package.into(),
            identity: source.identity(),
            files: Inventory::of(tree, &mut FileHashes::default(), self.cancel)?,
        };
        self.adopt(&source.id(), record, tree)
    }

    /// Moves in a tree that lies in a scratch folder. Nothing is embedded in a source, so unlike an
    /// entry it can be renamed into place.
    pub fn adopt(&self, id: &Digest, record: SourceRecord, tree: &Utf8Path) -> Result<Tree> {
        let staged = SourceFolder { path: tree.with_file_name("staged") };
        files::write_json(&staged.record_file(), &record)?;
        fs::rename(tree, staged.tree())?;

        let folder = self.store.source_folder(id.short());
        let in_use = SharedLock::take(&self.store.use_lock_file(id.short()));
        if !self.is_whole(id) {
            fs::create_dir_all(folder.path.with_file_name(""))?;
            // A damaged copy moves to the scratch folder, and is removed with it.
            let _ = fs::rename(&folder.path, tree.with_file_name("damaged"));
            // Without locks, another run may have put the same tree there just now.
            if let Err(cause) = fs::rename(&staged.path, &folder.path)
                && !self.is_whole(id)
            {
                return Err(cause.into());
            }
            self.store.mark_source_used(id.short());
        }
        Ok(Tree { folder: folder.tree(), record, _in_use: in_use })
    }

    /// Lists a folder of the user's. Its digests are remembered, so that only edited files are
    /// read.
    pub(super) fn list_local_folder(&self, folder: &Utf8Path) -> Result<Inventory> {
        let subject = format!("folder-{}", Digest::of(folder.as_str()).short());
        Inventory::of_source(folder, &mut self.store.hashes(&subject), self.cancel)
    }
}

/// Reads all the files of a stored source, and returns how they differ from its record.
pub fn verify(store: &Store, name: &str) -> Option<String> {
    let folder = store.source_folder(name);
    let _ = store.forget_hashes(name);
    folder.record()?.files.damage(&folder.tree(), &mut store.hashes(name))
}

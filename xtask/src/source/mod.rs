//! Sources: deciding exactly what each one is, and keeping one pristine copy of it in the store.

mod archive;
mod download;
mod git;
mod lock_file;
mod pin;
mod session;

pub use pin::{PinMode, Pins};

use crate::{
    files::{self, FileHashes, Inventory, Lock, SharedLock},
    model::{Cancel, Digest, Error, Events, Location, PinnedSource, Result, UnitId},
    store::{SourceFolder, SourceRecord, Store},
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use session::Session;
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub store: &'a Store,
    /// The manifest's folder.
    pub root: &'a Utf8Path,
    pub offline: bool,
    pub events: Events<'a>,
    pub cancel: &'a Cancel,
}

/// On whose behalf a source is fetched.
#[derive(Clone, Copy)]
pub struct FetchRequest<'a> {
    pub package: &'a str,
    pub unit: Option<UnitId>,
    pub log: Option<&'a Utf8Path>,
    pub deadline: Option<Instant>,
}

/// A source in the store, checked, and safe from `gc` for as long as it is held.
pub struct Tree {
    pub folder: Utf8PathBuf,
    pub record: SourceRecord,
    _in_use: SharedLock,
}

impl Tree {
    pub fn copy_to(&self, folder: &Utf8Path) -> Result<()> {
        files::remove(folder)?;
        Ok(self.record.files.copy(&self.folder, folder)?)
    }
}

impl Sources<'_> {
    pub fn tree_folder(&self, source: &PinnedSource) -> Utf8PathBuf {
        self.store.source_folder(source.id().short()).tree()
    }

    pub fn is_stored(&self, source: &PinnedSource) -> bool {
        self.store.source_folder(source.id().short()).record_file().exists()
    }

    /// Grows with the number of files, and costs one `stat`. Zero for a source that isn't stored.
    pub fn listing_size(&self, source: &PinnedSource) -> u64 {
        self.store
            .source_folder(source.id().short())
            .record_file()
            .metadata()
            .map_or(0, |metadata| metadata.len())
    }

    pub fn obtain(&self, source: &PinnedSource, request: FetchRequest) -> Result<Tree> {
        let tree =
            self.obtain_tree(source, request).map_err(|error| error.at(&source.source.origin))?;
        let subdir = &source.source.subdir;
        if !tree.folder.join(subdir).is_dir() {
            let folders = files::children(&tree.folder).into_iter().filter(|path| path.is_dir());
            let error = Error::input(format!(
                "the source of `{}` has no folder `{subdir}`",
                request.package
            ));
            let help = crate::model::suggest(
                subdir.as_str(),
                folders.filter_map(|path| path.file_name().map(String::from)),
            );
            return Err(error.at(&source.source.origin).help(format!("correct `subdir`; {help}")));
        }
        Ok(tree)
    }

    fn obtain_tree(&self, source: &PinnedSource, request: FetchRequest) -> Result<Tree> {
        let id = source.id();
        if let Ok(tree) = self.stored(&id) {
            return Ok(tree);
        }
        self.store.prepare()?;
        let purpose = format!("fetching {}", request.package);
        let _fetching = Lock::wait(
            &self.store.lock_file(&format!("{}.fetch", id.short())),
            &purpose,
            self.events,
            self.cancel,
        )?;
        match self.stored(&id) {
            Ok(tree) => return Ok(tree),
            Err(Some(damage)) => {
                let text = format!(
                    "the stored source of `{}` is damaged ({damage}), and is fetched again",
                    request.package
                );
                (self.events)(crate::model::Event::Note(text));
            }
            Err(None) => {}
        }
        let session = Session::start(*self, request)?;
        let tree = session.scratch.join("tree");
        if source.patches.is_empty() {
            self.fetch(source, &session, &tree)?;
        } else {
            self.obtain_tree(&source.unpatched(), request)?.copy_to(&tree)?;
            source
                .source
                .patches
                .iter()
                .try_for_each(|patch| git::apply(&session, patch, &tree))?;
        }
        self.keep(source, &session, &tree)
    }

    fn fetch(&self, source: &PinnedSource, session: &Session, tree: &Utf8Path) -> Result<()> {
        match &source.source.location {
            Location::Git { url, reference, submodules, .. } => {
                git::check_out(session, url, reference, &source.pin, *submodules, tree)
            }
            Location::Path(folder) => {
                let files =
                    Inventory::of_source(folder, &mut self.folder_hashes(folder), self.cancel)?;
                files.copy(folder, tree)?;
                if Inventory::of(tree, &mut FileHashes::default(), self.cancel)?.digest().as_str()
                    != source.pin
                {
                    return Err(Error::failed(format!("{folder} changed while it was being read"))
                        .help("run again"));
                }
                Ok(())
            }
            location => {
                let (file, found) = download::archive(session, location)?;
                if found.as_str() != source.pin {
                    let package = session.request.package;
                    let cause = format!(
                        "the archive of `{package}` has the wrong checksum\nexpected {}\n   found {found}",
                        source.pin
                    );
                    return Err(Error::input(cause).help(format!(
                        "if you trust the new archive, correct `sha256`, or for a pin in xtask.lock run `xtask update {package}`"
                    )));
                }
                archive::unpack(&file, tree, self.cancel)
            }
        }
    }

    fn keep(&self, source: &PinnedSource, session: &Session, tree: &Utf8Path) -> Result<Tree> {
        let files = Inventory::of(tree, &mut FileHashes::default(), self.cancel)?;
        let record = SourceRecord {
            format: 1,
            package: session.request.package.into(),
            identity: source.identity(),
            files,
        };
        self.adopt(&source.id(), record, tree)
    }

    /// Moves in a tree that lies in a scratch folder. Nothing is embedded in a source, so unlike an
    /// entry it can be renamed into place.
    pub fn adopt(&self, id: &Digest, record: SourceRecord, tree: &Utf8Path) -> Result<Tree> {
        let (staged, folder) =
            (SourceFolder(tree.with_file_name("staged")), self.store.source_folder(id.short()));
        files::write_json(&staged.record_file(), &record)?;
        fs::rename(tree, staged.tree())?;
        let in_use = SharedLock::take(&self.store.use_lock_file(id.short()));
        if self.stored(id).is_err() {
            fs::create_dir_all(folder.0.with_file_name(""))?;
            let _ = fs::rename(&folder.0, tree.with_file_name("damaged"));
            // Without locks, another run may have put the same tree there just now.
            fs::rename(&staged.0, &folder.0)
                .or_else(|cause| self.stored(id).map(drop).map_err(|_| cause))?;
        }
        Ok(Tree { folder: folder.tree(), record, _in_use: in_use })
    }

    /// The error says how the tree is damaged, if it is there at all.
    pub fn stored(&self, id: &Digest) -> Result<Tree, Option<String>> {
        let folder = self.store.source_folder(id.short());
        if !folder.0.exists() {
            return Err(None);
        }
        let in_use = SharedLock::take(&self.store.use_lock_file(id.short()));
        let record = folder.record().ok_or(None)?;
        if let Some(damage) =
            record.files.damage(&folder.tree(), &mut self.store.hashes(id.short()))
        {
            return Err(Some(damage));
        }
        let _ = files::touch(&folder.record_file());
        Ok(Tree { folder: folder.tree(), record, _in_use: in_use })
    }

    fn folder_hashes(&self, folder: &Utf8Path) -> FileHashes {
        self.store.hashes(&format!("folder-{}", Digest::of(folder.as_str()).short()))
    }
}

/// How a stored source differs from its record, by reading all its files.
pub fn verify(store: &Store, name: &str) -> Option<String> {
    let folder = store.source_folder(name);
    let _ = store.forget_hashes(name);
    folder.record()?.files.damage(&folder.tree(), &mut store.hashes(name))
}

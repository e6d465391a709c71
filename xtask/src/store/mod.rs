//! The cache that variants and checkouts share: built dependencies, their sources, projects'
//! saved work, and what was learnt of each host.

mod checkouts;
mod contents;
mod entries;
mod gc;
mod names;
mod objects;
mod query;
mod record;
mod saved;
mod source_folder;
mod sweep;

pub use contents::{Stored, StoredKind};
pub use entries::{Claim, Entry, Lookup};
pub use gc::{DEFAULT_SIZE_LIMIT, Limits, SizeLimit};
pub use names::{EntryRef, is_short_digest};
pub use query::EntryQuery;
pub use record::Record;
pub use saved::{Saved, SavedItem, SavedKey, SavedKind};
pub use source_folder::{SourceFolder, SourceRecord};

use crate::{
    files::{self, FileHashes},
    model::{Error, Result, variable},
};
use camino::{Utf8Path, Utf8PathBuf};
use etcetera::BaseStrategy;

/// A layout that old releases can't share gets a folder of its own.
const LAYOUT: &str = "v1";

#[derive(Clone, Debug)]
pub struct Store {
    root: Utf8PathBuf,
    host: String,
}

impl Store {
    /// Nothing is made until something is written.
    pub fn locate(cwd: &Utf8Path) -> Result<Self> {
        let folder = match variable("XTASK_CACHE_DIR") {
            Some(typed) => files::user_path(cwd, &typed),
            None => {
                let homeless = |_| {
                    Error::input("there is no home directory for the cache")
                        .help("set XTASK_CACHE_DIR")
                };
                files::utf8(etcetera::choose_base_strategy().map_err(homeless)?.cache_dir())?
                    .join("cmake-xtask")
            }
        };
        if folder.exists() && !folder.is_dir() {
            return Err(Error::input(format!("the cache {folder} is not a directory"))
                .help("point XTASK_CACHE_DIR at one"));
        }
        Ok(Self::at(&folder))
    }

    pub fn at(folder: &Utf8Path) -> Self {
        Self { root: files::real_path(folder).join(LAYOUT), host: files::host_name() }
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Call this before adding to the store.
    pub fn prepare(&self) -> Result<()> {
        let write = || {
            files::mark_as_generated(&self.root)
                .and_then(|()| files::draft_beside(&self.root.join("probe")))
        };
        write().map(drop).map_err(|cause| {
            Error::from(cause).context(format!("can't write to the cache {}", self.root))
        })
    }

    pub fn is_writable(&self) -> bool {
        let nearest = self.root.ancestors().find(|folder| folder.exists()).unwrap_or(&self.root);
        rustix::fs::access(nearest.as_str(), rustix::fs::Access::WRITE_OK).is_ok()
    }

    pub fn lock_file(&self, name: &str) -> Utf8PathBuf {
        self.root.join("locks").join(name)
    }

    fn host_folder(&self) -> Utf8PathBuf {
        self.root.join("hosts").join(&self.host)
    }

    /// Returns a file in which this host remembers something that it could find out again.
    pub fn host_cache_file(&self, name: &str) -> Utf8PathBuf {
        self.host_folder().join(format!("{name}.json"))
    }

    fn large_files_folder(&self) -> Utf8PathBuf {
        self.host_folder().join("large-files")
    }

    /// From now on, this process trusts the digests that earlier runs took of large files. So
    /// `cache verify` must not call this.
    pub fn remember_large_files(&self) {
        // The end-to-end tests have a store each, and would otherwise each read the compiler anew.
        let shared = variable("XTASK_TEST_DIGESTS").map(Utf8PathBuf::from);
        files::remember_large_files_in(shared.unwrap_or_else(|| self.large_files_folder()));
    }

    pub fn hashes(&self, subject: &str) -> FileHashes {
        FileHashes::open(self.host_cache_file(&format!("hashes/{subject}")))
    }

    /// After this, its files are read again, but for large ones that are remembered by themselves.
    pub fn forget_hashes(&self, subject: &str) -> std::io::Result<()> {
        files::remove(&self.host_cache_file(&format!("hashes/{subject}")))
    }

    /// `name` is the short form of the source's id.
    pub fn source_folder(&self, name: &str) -> SourceFolder {
        SourceFolder { path: self.root.join("sources").join(name) }
    }

    /// The last seen commits of followed branches are kept here.
    pub fn heads_folder(&self) -> Utf8PathBuf {
        self.root.join("heads")
    }

    /// Returns a folder on the store's own file system, so that what is made there can be renamed
    /// into place.
    pub fn scratch(&self) -> Result<(tempfile::TempDir, Utf8PathBuf)> {
        self.prepare()?;
        let parent = self.root.join("scratch");
        fs_err::create_dir_all(&parent)?;
        let owner = format!("{}@{}@", self.host, std::process::id());
        let shared = std::os::unix::fs::PermissionsExt::from_mode(0o777);
        let folder =
            tempfile::Builder::new().prefix(&owner).permissions(shared).tempdir_in(parent)?;
        let path = files::utf8(folder.path().into())?;
        Ok((folder, path))
    }

    pub fn log_folder(&self, subject: &str) -> Utf8PathBuf {
        self.root.join("logs").join(subject)
    }

    pub fn prefix(&self, entry: &str) -> Utf8PathBuf {
        self.root.join("entries").join(entry)
    }

    /// Says whether there is an entry, a source or saved work of this name.
    fn holds(&self, name: &str) -> bool {
        self.prefix(name).exists()
            || self.source_folder(name).path.exists()
            || self.saved_file(name).exists()
    }

    pub fn work_folder(&self, entry: &str) -> Utf8PathBuf {
        self.root.join("work").join(entry)
    }

    fn record_file(&self, package: &str, entry: &str) -> Utf8PathBuf {
        self.root.join("records").join(package).join(format!("{entry}.json"))
    }

    /// Every run that uses the entry or source holds this lock, shared.
    pub fn use_lock_file(&self, subject: &str) -> Utf8PathBuf {
        self.lock_file(&format!("{subject}.use"))
    }
}

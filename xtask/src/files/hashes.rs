//! File digests, remembered so that an unchanged file costs one `stat`.

use super::large_files;
use crate::model::Digest;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// What `stat` says of a file. No program can set a ctime, so an edit that keeps the size and the
/// mtime still shows. The times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "(u64, i64, i64, u64)", into = "(u64, i64, i64, u64)")]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    changed: i64,
    inode: u64,
}

const NANOS: i64 = 1_000_000_000;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let nanos =
            |seconds: i64, fraction: i64| seconds.wrapping_mul(NANOS).wrapping_add(fraction);
        Self {
            size: metadata.len(),
            modified: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanos(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        }
    }

    pub fn of_path(path: &Utf8Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }

    pub fn changed_at(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed.max(0).unsigned_abs())
    }

    /// Says whether its file system keeps only whole seconds.
    pub fn is_coarse(self) -> bool {
        self.changed % NANOS == 0
    }

    /// A second edit within one tick of the file system's clock would get the same stamp.
    pub fn is_settled(self) -> bool {
        let tick =
            if self.is_coarse() { Duration::from_secs(2) } else { Duration::from_millis(20) };
        self.changed_at().elapsed().is_ok_and(|age| age > tick)
    }
}

// Thousands of stamps are stored, so each is a short list without the fields' names.
impl From<(u64, i64, i64, u64)> for Stamp {
    fn from((size, modified, changed, inode): (u64, i64, i64, u64)) -> Self {
        Self { size, modified, changed, inode }
    }
}

impl From<Stamp> for (u64, i64, i64, u64) {
    fn from(stamp: Stamp) -> Self {
        (stamp.size, stamp.modified, stamp.changed, stamp.inode)
    }
}

/// Returns the digest of each regular file that can be read. A build that ran on many cores has
/// written more than one core could read in good time.
pub fn digests(files: &[Utf8PathBuf]) -> Vec<Option<Digest>> {
    const FILES_PER_THREAD: usize = 4;
    super::on_all_cores(files, FILES_PER_THREAD, |file| FileHashes::default().digest(file).ok())
}

/// These are the digests for one subject, such as an entry or a project. It is only a
/// memory: losing it costs time. The default one has no file of its own. All of them share the
/// digests of `large_files`.
#[derive(Default)]
pub struct FileHashes {
    file: Option<Utf8PathBuf>,
    known: HashMap<String, (Stamp, Digest)>,
    changed: bool,
}

impl FileHashes {
    pub fn open(file: Utf8PathBuf) -> Self {
        Self {
            known: super::read_json(&file).unwrap_or_default(),
            file: Some(file),
            changed: false,
        }
    }

    pub fn digest(&mut self, path: &Utf8Path) -> io::Result<Digest> {
        self.digest_with(path, &fs_err::metadata(super::on_disk(path))?)
    }

    pub fn digest_with(&mut self, path: &Utf8Path, metadata: &Metadata) -> io::Result<Digest> {
        let stamp = Stamp::of(metadata);
        if let Some(digest) = self.recall(path.as_str(), stamp) {
            large_files::share(path, stamp, digest);
            return Ok(digest.clone());
        }
        if !metadata.is_file() {
            return Err(io::Error::other(format!("{path} is not a regular file")));
        }
        let read = || Digest::of_reader(fs_err::File::open(super::on_disk(path))?);
        // This is decided before reading: the file could settle while a second edit is missed.
        if !stamp.is_settled() {
            return read();
        }
        let digest = large_files::read_once(path, stamp, read)?;
        self.remember(path.to_string(), stamp, digest.clone());
        Ok(digest)
    }

    /// Returns what was remembered under this name, if that was for the same stamp.
    pub fn recall(&self, name: &str, stamp: Stamp) -> Option<&Digest> {
        self.known.get(name).filter(|(known, _)| *known == stamp).map(|(_, digest)| digest)
    }

    /// The stamp must have settled before whatever it vouches for was read.
    pub fn remember(&mut self, name: String, stamp: Stamp, digest: Digest) {
        self.known.insert(name, (stamp, digest));
        self.changed = true;
    }
}

impl Drop for FileHashes {
    fn drop(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|_| self.changed) {
            let _ = super::write_json(file, &self.known);
        }
    }
}

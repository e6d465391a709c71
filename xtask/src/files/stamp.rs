//! Telling whether a file may have changed, without reading it.

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::{
    fs::Metadata,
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

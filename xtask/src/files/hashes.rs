//! File digests, remembered so that an unchanged file costs one `stat`.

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

/// Size, mtime, ctime and inode. No program can set a ctime, so an edit that keeps size and mtime
/// still shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, i64, i64, u64);

const NANOS: i64 = 1_000_000_000;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let nanos =
            |seconds: i64, fraction: i64| seconds.wrapping_mul(NANOS).wrapping_add(fraction);
        let (mtime, ctime) = (
            nanos(metadata.mtime(), metadata.mtime_nsec()),
            nanos(metadata.ctime(), metadata.ctime_nsec()),
        );
        Self(metadata.len(), mtime, ctime, metadata.ino())
    }

    pub fn of_path(path: &Utf8Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }

    pub fn changed_at(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.2.max(0).unsigned_abs())
    }

    /// A second edit within one tick of the file system's clock would get the same stamp.
    pub fn is_settled(self) -> bool {
        let tick =
            if self.2 % NANOS == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        self.changed_at().elapsed().is_ok_and(|age| age > tick)
    }
}

/// The digests for one subject, such as an entry or a project. It is only a memory: losing it costs
/// time. The default one remembers nothing beyond its own life.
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
        self.digest_with(path, &fs_err::metadata(path)?)
    }

    pub(super) fn digest_with(
        &mut self,
        path: &Utf8Path,
        metadata: &Metadata,
    ) -> io::Result<Digest> {
        let stamp = Stamp::of(metadata);
        if let Some((_, digest)) =
            self.known.get(path.as_str()).filter(|(known, _)| *known == stamp)
        {
            return Ok(digest.clone());
        }
        if !metadata.is_file() {
            return Err(io::Error::other(format!("{path} is not a regular file")));
        }
        // Decided before reading: the file could settle while a second edit is being missed.
        let settled = stamp.is_settled();
        let digest = Digest::of_reader(fs_err::File::open(path)?)?;
        if settled {
            self.known.insert(path.to_string(), (stamp, digest.clone()));
            self.changed = true;
        }
        Ok(digest)
    }
}

impl Drop for FileHashes {
    fn drop(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|_| self.changed) {
            let _ = super::write_json(file, &self.known);
        }
    }
}

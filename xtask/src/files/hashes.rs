//! File digests, remembered so that an unchanged file costs one `stat`.

use super::{large_files, stamp::Stamp};
use crate::model::Digest;
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::HashMap, fs::Metadata, io};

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

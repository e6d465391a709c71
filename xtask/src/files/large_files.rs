//! Reading each large file only once.
//!
//! A compiler and its libraries come to hundreds of megabytes, and every package reads them. So the
//! whole process shares their digests, and a later run finds the largest ones in the store.

use super::stamp::Stamp;
use crate::model::Digest;
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::HashMap,
    io,
    sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError},
    time::Duration,
};

const SIZE_TO_SHARE: u64 = 256 << 10;
const SIZE_TO_REMEMBER: u64 = 1 << 20;
/// A younger file is likely to be this build's own, which no other build will read.
const AGE_TO_REMEMBER: Duration = Duration::from_secs(60);

type Place = Arc<Mutex<Option<Digest>>>;

static MEMORY_FOLDER: OnceLock<Utf8PathBuf> = OnceLock::new();

pub fn remember_large_files_in(folder: Utf8PathBuf) {
    MEMORY_FOLDER.get_or_init(|| folder);
}

fn place(path: &Utf8Path, stamp: Stamp) -> Option<Place> {
    static PLACES: LazyLock<Mutex<HashMap<(String, Stamp), Place>>> = LazyLock::new(Mutex::default);
    if stamp.size < SIZE_TO_SHARE {
        return None;
    }
    let mut places = PLACES.lock().unwrap_or_else(PoisonError::into_inner);
    Some(places.entry((path.to_string(), stamp)).or_default().clone())
}

pub(super) fn share(path: &Utf8Path, stamp: Stamp, digest: &Digest) {
    // If the place is locked, another thread is about to fill it.
    if let Some(place) = place(path, stamp)
        && let Ok(mut known) = place.try_lock()
    {
        known.get_or_insert_with(|| digest.clone());
    }
}

/// The stamp must have settled.
pub(super) fn read_once(
    path: &Utf8Path,
    stamp: Stamp,
    read: impl FnOnce() -> io::Result<Digest>,
) -> io::Result<Digest> {
    let Some(place) = place(path, stamp) else { return read() };
    // A second thread that wants the same file waits here for the first.
    let mut known = place.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(digest) = &*known {
        return Ok(digest.clone());
    }
    let is_worth_remembering = stamp.size >= SIZE_TO_REMEMBER
        && stamp.changed_at().elapsed().is_ok_and(|age| age > AGE_TO_REMEMBER);
    let digest = match MEMORY_FOLDER.get() {
        Some(folder) if is_worth_remembering => recall_or_read(folder, path, stamp, read)?,
        _ => read()?,
    };
    Ok(known.insert(digest).clone())
}

/// Each path has a memory of its own, so that runs at once lose none of each other's.
fn recall_or_read(
    folder: &Utf8Path,
    path: &Utf8Path,
    stamp: Stamp,
    read: impl FnOnce() -> io::Result<Digest>,
) -> io::Result<Digest> {
    let name = Digest::of(path.as_str());
    let memory = folder.join(format!("{}.json", name.short()));
    if let Some((known, digest)) = super::read_json::<(Stamp, Digest)>(&memory)
        && known == stamp
    {
        return Ok(digest);
    }
    let digest = read()?;
    // A store may be read-only, which only costs time.
    let _ = super::write_json(&memory, &(stamp, &digest));
    Ok(digest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remembered_digest_holds_only_for_the_same_path_and_stamp() {
        let folder = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(folder.path()).unwrap();
        let digest = |path: &str, changed: i64, contents: &str| {
            let stamp = Stamp::from((SIZE_TO_REMEMBER, 1, changed, 1));
            recall_or_read(folder, path.into(), stamp, || Ok(Digest::of(contents))).unwrap()
        };
        assert_eq!(digest("/cc1", 1, "first"), Digest::of("first"));
        assert_eq!(digest("/cc1", 1, "never read"), Digest::of("first"));
        assert_eq!(digest("/ld", 1, "another file"), Digest::of("another file"));
        assert_eq!(digest("/cc1", 2, "upgraded"), Digest::of("upgraded"));
    }
}

//! All that deciding about a project asks of the disk. Tests answer from memory.

use crate::{
    driver::{cmake, trace::Glob},
    files::{self, FileHashes},
    model::Digest,
    plan::ProjectTree,
    store::FileDigests,
};
use camino::{Utf8Path, Utf8PathBuf};

pub trait Disk: FileDigests {
    fn exists(&self, path: &Utf8Path) -> bool;
    fn glob(&self, glob: &Glob) -> Vec<Utf8PathBuf>;
    /// Says whether another CMake build, such as an ExternalProject's, lies in the build folder.
    fn has_nested_build(&self, build: &Utf8Path) -> bool;
}

/// Opens the project's memory of digests, which makes an unchanged file cost one `stat`.
pub fn open_hashes(tree: &ProjectTree) -> FileHashes {
    FileHashes::open(tree.state.join("hashes.json"))
}

pub struct RealDisk<'a>(pub &'a mut FileHashes);

impl FileDigests for RealDisk<'_> {
    fn digest_of(&mut self, path: &Utf8Path) -> Option<Digest> {
        self.0.digest_of(path)
    }
}

impl Disk for RealDisk<'_> {
    fn exists(&self, path: &Utf8Path) -> bool {
        path.exists()
    }

    fn glob(&self, glob: &Glob) -> Vec<Utf8PathBuf> {
        glob.matches().into_iter().collect()
    }

    fn has_nested_build(&self, build: &Utf8Path) -> bool {
        // FetchContent's and CMake's own little builds compile nothing that is kept.
        let enter = |folder: &Utf8Path| {
            !folder.as_str().ends_with("-subbuild") && folder.file_name() != Some("CMakeFiles")
        };
        files::walk(build, enter)
            .any(|file| file.file_name() == Some(cmake::CACHE_FILE) && file.parent() != Some(build))
    }
}

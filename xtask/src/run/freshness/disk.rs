//! All that deciding about a project asks of the disk. Tests answer from memory.

use crate::{
    driver::cmake,
    files::{self, FileHashes},
    observe::{Answers, Prober},
    plan::ProjectTree,
};
use camino::Utf8Path;

pub trait Disk: Answers {
    fn exists(&self, path: &Utf8Path) -> bool;
    /// Says whether another CMake build, such as an ExternalProject's, lies in the build folder.
    fn has_nested_build(&self, build: &Utf8Path) -> bool;
}

/// Opens the project's memory of digests, which makes an unchanged file cost one `stat`.
pub fn open_hashes(tree: &ProjectTree) -> FileHashes {
    FileHashes::open(tree.state.join("hashes.json"))
}

/// Opens the memory of digests for `--reuse`. It is kept apart, as it holds all that was built.
pub fn open_hashes_for_reuse(tree: &ProjectTree) -> FileHashes {
    FileHashes::open(tree.state.join("reuse-hashes.json"))
}

impl Disk for Prober<'_> {
    fn exists(&self, path: &Utf8Path) -> bool {
        path.exists()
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

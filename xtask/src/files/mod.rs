//! File-system work that several layers share.

mod hashes;
mod inventory;
mod lock;
mod rewrite;
mod zstd;

pub use hashes::{FileHashes, Stamp};
pub use inventory::{Inventory, Item};
pub use lock::{Lock, SharedLock};
pub use rewrite::{rewrite, rewrite_with};
pub use zstd::{ZstdReader, ZstdWriter};

use crate::model::{Error, Result};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use fs_err as fs;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};
use walkdir::WalkDir;

pub const COMPILE_COMMANDS: &str = "compile_commands.json";

pub fn utf8(path: PathBuf) -> Result<Utf8PathBuf> {
    Utf8PathBuf::from_path_buf(path).map_err(|path| {
        Error::input(format!("the path {} is not valid UTF-8", path.display())).help("rename it")
    })
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize(path: &Utf8Path) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Utf8Component::CurDir, _)
            | (Utf8Component::ParentDir, Some(Utf8Component::RootDir)) => {}
            (Utf8Component::ParentDir, Some(Utf8Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

/// A path as a user typed it: relative to `base`, or to the home folder after `~`.
pub fn user_path(base: &Utf8Path, typed: &str) -> Utf8PathBuf {
    let in_home = typed.strip_prefix("~/").or((typed == "~").then_some(""));
    match (in_home, std::env::var("HOME")) {
        (Some(rest), Ok(home)) => normalize(&Utf8Path::new(&home).join(rest)),
        _ => normalize(&base.join(typed)),
    }
}

/// Resolves the links in as much of the path as exists, so that one folder has one spelling.
pub fn real_path(path: &Utf8Path) -> Utf8PathBuf {
    match (path.canonicalize_utf8(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (Err(_), Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.into(),
    }
}

/// Whether a relative path stays below the folder that it starts from.
pub fn stays_inside(path: &Utf8Path) -> bool {
    path.is_relative() && !normalize(path).starts_with("..")
}

pub fn read_lossy(file: &Utf8Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(file)?).into_owned())
}

/// `None` for a file that is missing or damaged: callers can make it again.
pub fn read_json<T: DeserializeOwned>(file: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

pub fn write_json(file: &Utf8Path, value: &impl Serialize) -> io::Result<()> {
    write_atomically(file, serde_json::to_vec(value)?)
}

/// Readers see the old contents or the new, never a part.
pub fn write_atomically(file: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = draft_beside(file)?;
    draft.write_all(contents.as_ref())?;
    draft.persist(file)?;
    Ok(())
}

/// A temporary file to be renamed to `file`. The umask decides who may read it, so that a store can
/// be shared.
pub fn draft_beside(file: &Utf8Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = file.parent().unwrap_or(Utf8Path::new("."));
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Removes a file, a link or a whole folder, read-only parts included. It need not exist.
pub fn remove(path: &Utf8Path) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    let result = if metadata.is_dir() {
        fs::remove_dir_all(path).or_else(|_| {
            for folder in
                WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
            {
                let _ = std::fs::set_permissions(folder.path(), Permissions::from_mode(0o700));
            }
            fs::remove_dir_all(path)
        })
    } else {
        fs::remove_file(path)
    };
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn make_empty_folder(folder: &Utf8Path) -> io::Result<()> {
    remove(folder)?;
    fs::create_dir_all(folder)
}

/// What a folder holds directly, sorted. A missing folder holds nothing.
pub fn children(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(camino::Utf8DirEntry::into_path).collect();
    paths.sort();
    paths
}

/// Every readable file and link below `root`, entering only the folders that `enter` accepts.
pub fn walk(
    root: &Utf8Path,
    enter: impl Fn(&Utf8Path) -> bool,
) -> impl Iterator<Item = Utf8PathBuf> {
    WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(move |entry| {
            !entry.file_type().is_dir() || Utf8Path::from_path(entry.path()).is_some_and(&enter)
        })
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| Utf8PathBuf::from_path_buf(entry.into_path()).ok())
}

/// False for version control, caches and build trees, which no source includes.
pub fn is_source_folder(folder: &Utf8Path) -> bool {
    !matches!(folder.file_name(), Some(".git" | ".hg" | ".svn"))
        && !["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|marker| folder.join(marker).exists())
}

/// Marks a folder as one that can be made again, for backup programs, git and `is_source_folder`.
pub fn mark_as_generated(folder: &Utf8Path) -> io::Result<()> {
    if !folder.join("CACHEDIR.TAG").exists() {
        write_atomically(&folder.join(".gitignore"), "*\n")?;
        write_atomically(
            &folder.join("CACHEDIR.TAG"),
            "Signature: 8a477f597d28d172789f06886806bc55\n# Made by xtask.\n",
        )?;
    }
    Ok(())
}

pub fn size_of(path: &Utf8Path) -> u64 {
    walk(path, |_| true)
        .filter_map(|file| file.symlink_metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

pub fn modified(path: &Utf8Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// Time since the last change. Zero for a missing path, or one from a clock that runs ahead.
pub fn age(path: &Utf8Path) -> Duration {
    modified(path).and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

pub fn set_modified(file: &Utf8Path, time: SystemTime) -> io::Result<()> {
    fs::File::open(file)?.set_modified(time)
}

/// Sets a file's time to now. Unlike a chosen time, that works on a file that another user owns.
pub fn touch(file: &Utf8Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(rustix::fs::utimensat(
        CWD,
        file.as_str(),
        &Timestamps { last_access: now, last_modification: now },
        AtFlags::empty(),
    )?)
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().replace(['/', ' '], "-")
}

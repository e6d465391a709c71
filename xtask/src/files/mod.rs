//! File-system work that several layers share.

mod hashes;
mod inventory;
mod large_files;
mod lock;
mod names;
mod parallel;
mod reading;
mod rewrite;
mod stamp;
mod zstd;

pub use hashes::{FileHashes, digests};
pub use inventory::{Inventory, Item};
pub use large_files::remember_large_files_in;
pub use lock::{Lock, SharedLock};
pub use names::{as_listed, on_disk};
pub use parallel::{on_all_cores, side_by_side};
pub use reading::{WRITTEN_FILE_LIMIT, holds, in_pieces, read_at_most, read_json, read_lossy};
pub use rewrite::{rewrite, rewrite_with};
pub use stamp::Stamp;
pub use zstd::{ZstdReader, ZstdWriter};

use crate::model::{Error, Result};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use fs_err as fs;
use serde::Serialize;
use std::{
    collections::BTreeSet,
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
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

/// Drops `..` from a path, unless a symbolic link gives it another meaning.
pub fn tidy(path: &Utf8Path) -> Utf8PathBuf {
    let normal = normalize(path);
    if !path.as_str().contains("..") {
        return normal;
    }
    // Only the part up to the last `..` is in doubt, and links after it must stay as they are.
    let Some(head) = path.ancestors().find(|head| head.ends_with("..")) else { return normal };
    match (head.canonicalize_utf8(), path.strip_prefix(head)) {
        (Ok(real), Ok(tail)) if real != real_path(&normalize(head)) => normalize(&real.join(tail)),
        _ => normal,
    }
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

/// Returns where a path lies, and where it leads. The two differ if it is itself a link.
pub fn real_paths(path: &Utf8Path) -> [Utf8PathBuf; 2] {
    let folder = real_path(path.parent().unwrap_or(path));
    [folder.join(path.file_name().unwrap_or_default()), real_path(path)]
}

/// Whether a relative path stays below the folder that it starts from.
pub fn stays_inside(path: &Utf8Path) -> bool {
    path.is_relative() && !normalize(path).starts_with("..")
}

/// Says whether a path lies inside a folder. Both must be normal. This is many times quicker than
/// `starts_with`, which counts for the thousands of paths in a build.
pub fn is_below(path: &Utf8Path, folder: &Utf8Path) -> bool {
    let rest = path.as_str().strip_prefix(folder.as_str().trim_end_matches('/'));
    rest.is_some_and(|rest| rest.starts_with('/'))
}

/// Unlike `exists`, this is also true of a link that leads nowhere.
pub fn is_there(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Says whether a folder above a path is a symbolic link, so that the path may lie anywhere.
pub fn is_behind_a_link(path: &Utf8Path) -> bool {
    path.parent().is_some_and(|folder| real_path(folder) != folder)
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
    let name = on_disk(path);
    let Ok(metadata) = name.symlink_metadata() else { return Ok(()) };
    let result = if metadata.is_dir() {
        fs::remove_dir_all(&name).or_else(|_| {
            make_folders_writable(path);
            fs::remove_dir_all(&name)
        })
    } else {
        fs::remove_file(&name)
    };
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Lets the owner move and remove all that lies in a folder.
pub fn make_folders_writable(top: &Utf8Path) {
    for entry in WalkDir::new(on_disk(top)).into_iter().flatten() {
        let Ok(metadata) = entry.path().symlink_metadata() else { continue };
        if metadata.is_dir() && metadata.mode() & 0o700 != 0o700 {
            let mode = Permissions::from_mode(metadata.mode() | 0o700);
            let _ = std::fs::set_permissions(entry.path(), mode);
        }
    }
}

/// Removes these files, and these folders unless something else has come to use them. A `.git`
/// folder is of no use in part, so it goes whole. What lies behind a link may be the user's, and
/// stays.
pub fn remove_listed(paths: &BTreeSet<Utf8PathBuf>) -> io::Result<()> {
    // Going backwards, a folder comes after what it holds.
    for path in paths.iter().rev().filter(|path| !is_behind_a_link(path)) {
        if path.is_dir() && !path.is_symlink() && !path.ends_with(".git") {
            let _ = std::fs::remove_dir(path);
        } else {
            remove(path)?;
        }
    }
    Ok(())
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

/// Returns the source folders below `root`, down to this depth.
pub fn source_folders_below(root: &Utf8Path, depth: usize) -> Vec<Utf8PathBuf> {
    let is_source = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir()
            && Utf8Path::from_path(entry.path()).is_some_and(is_source_folder)
    };
    let entries = WalkDir::new(root).max_depth(depth).into_iter().filter_entry(is_source).flatten();
    entries.skip(1).filter_map(|entry| Utf8PathBuf::from_path_buf(entry.into_path()).ok()).collect()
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

/// Says whether a file or a folder may have been edited since this time.
///
/// Its ctime shows any edit, even one that keeps the mtime. But a build that links to a file, or
/// makes a script executable, moves the ctime too.
pub fn has_changed_since(path: &Utf8Path, time: SystemTime) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let is_earlier = |moment: io::Result<SystemTime>| moment.is_ok_and(|moment| moment < time);
    let is_old_script = metadata.mode() & 0o100 != 0 && is_earlier(metadata.created());
    let has_other_cause = metadata.is_file() && (metadata.nlink() > 1 || is_old_script);
    Stamp::of(&metadata).changed_at() >= time
        && !(has_other_cause && is_earlier(metadata.modified()))
}

pub fn is_disk_full(path: &Utf8Path) -> bool {
    let Ok(disk) = rustix::fs::statvfs(path.as_str()) else { return false };
    disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < 1 << 16
}

/// Time since the last change. Zero for a missing path, or one from a clock that runs ahead.
pub fn age(path: &Utf8Path) -> Duration {
    modified(path).and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// `nanoseconds` counts from 1970, as in a `Stamp`. A symbolic link is never followed.
pub fn set_modified(file: &Utf8Path, nanoseconds: i64) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
    const NANOS: i64 = 1_000_000_000;
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec {
            tv_sec: nanoseconds.div_euclid(NANOS),
            tv_nsec: nanoseconds.rem_euclid(NANOS) as _,
        },
    };
    Ok(rustix::fs::utimensat(CWD, &*on_disk(file), &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Says whether the path is a file's only name. Through a link of either kind, setting its time
/// would touch another file, which may be the user's.
pub fn is_sole_name(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 1)
        && !is_behind_a_link(path)
}

/// Sets a file's time to now. Unlike a chosen time, that works on a file that another user owns.
pub fn touch(file: &Utf8Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(rustix::fs::utimensat(
        CWD,
        &*on_disk(file),
        &Timestamps { last_access: now, last_modification: now },
        AtFlags::empty(),
    )?)
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().replace(['/', ' '], "-")
}

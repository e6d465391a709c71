//! Where an install holds its store's path. Text can be rewritten for another store; a binary is
//! never patched.

use crate::{
    files::{self, Item},
    model::{Cancel, Result},
    store::Record,
};
use camino::Utf8Path;
use fs_err as fs;
use memchr::memmem;
use object::{Object, ObjectSection, ReadCache, read::archive::ArchiveFile};
use serde::{Deserialize, Serialize};
use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

const SOURCE_ENDINGS: [&str; 20] = [
    "c", "cc", "cpp", "cxx", "c++", "cu", "hip", "f", "f90", "f03", "h", "hh", "hpp", "hxx", "cuh",
    "inl", "ipp", "tcc", "inc", "def",
];
/// Only debuggers read the sections whose names start with these.
const UNLOADED: [&str; 6] =
    [".debug", ".zdebug", "__debug", ".comment", ".strtab", ".GCC.command.line"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Embedding {
    /// These text files and links name the store or an entry.
    pub texts: Vec<String>,
    /// This says why the entry works only where it is.
    pub obstacle: Option<String>,
}

/// Each pair is an old text, and what stands for it in the new store.
pub type Renames = Vec<(String, String)>;

/// A script or a .pc file would have to quote any other path, in a way that can't be known.
pub fn is_plain(root: &Utf8Path) -> bool {
    root.as_str().chars().all(|c| c.is_alphanumeric() || "/-_.+@".contains(c))
}

impl Embedding {
    pub fn of(record: &Record, cancel: &Cancel) -> Result<Self> {
        let root = format!("{}/", record.store_root());
        let mut entries: Vec<&str> =
            record.transitive_deps.values().map(|dependency| dependency.entry.as_str()).collect();
        entries.push(&record.entry);
        let mut embedding = Self::default();
        for (name, item) in &record.files.0 {
            cancel.check()?;
            let names_store = |bytes: &[u8]| {
                holds(bytes, &root) || entries.iter().any(|entry| holds(bytes, entry))
            };
            let mut is_named = false;
            let mut is_binary = false;
            match item {
                Item::Folder => {}
                Item::Link(target) => is_named = names_store(target.as_str().as_bytes()),
                Item::File { .. } => {
                    let file = fs::File::open(files::on_disk(&record.prefix.join(name)))?;
                    files::in_pieces(cancel.reader(&file), |piece| {
                        is_binary |= memchr::memchr(0, piece).is_some();
                        is_named |= !is_binary && names_store(piece);
                        Ok(())
                    })?;
                    if is_binary
                        && embedding.obstacle.is_none()
                        && let Some(path) = needed_path_in(&file, &root, &entries, cancel)?
                    {
                        embedding.obstacle = Some(format!("{name} needs {path}"));
                    }
                }
            }
            if is_named && !is_binary {
                embedding.texts.push(name.clone());
            }
        }
        if embedding.obstacle.is_none()
            && !embedding.texts.is_empty()
            && !is_plain(record.store_root())
        {
            embedding.obstacle = Some(format!("its files may hold {root} in a quoted form"));
        }
        Ok(embedding)
    }

    /// `record` lists what was unpacked into `prefix`.
    pub fn rewrite(&self, record: &Record, prefix: &Utf8Path, renames: &Renames) -> Result<()> {
        for name in &self.texts {
            let path = prefix.join(name);
            match record.files.0.get(name) {
                Some(Item::File { .. }) => rewrite_text(&path, renames)?,
                Some(Item::Link(target)) => {
                    let target = rename_all(target.as_str().into(), renames);
                    files::remove(&path)?;
                    let target = String::from_utf8_lossy(&target);
                    let target = files::on_disk(target.as_ref().into());
                    fs::os::unix::fs::symlink(target, files::on_disk(&path))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn rewrite_text(path: &Utf8Path, renames: &Renames) -> io::Result<()> {
    let original = fs::File::open(files::on_disk(path))?;
    let permissions = original.metadata()?.permissions();
    // The original can still be read, since it is open.
    files::remove(path)?;
    let mut rewritten = fs::File::create(files::on_disk(path))?;
    rewritten.set_permissions(permissions)?;
    files::in_pieces(original, |piece| rewritten.write_all(&rename_all(piece.into(), renames)))
}

fn holds(bytes: &[u8], text: impl AsRef<[u8]>) -> bool {
    memmem::find(bytes, text.as_ref()).is_some()
}

fn rename_all(mut bytes: Vec<u8>, renames: &Renames) -> Vec<u8> {
    for (old, new) in renames {
        bytes = replace(&bytes, old, new);
    }
    bytes
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut result = Vec::new();
    let mut done = 0;
    for start in memmem::find_iter(bytes, old) {
        result.extend_from_slice(&bytes[done..start]);
        result.extend_from_slice(new.as_bytes());
        done = start + old.len();
    }
    result.extend_from_slice(&bytes[done..]);
    result
}

/// Describes the first path in the store that a program could use. Debug information can't be used,
/// nor the name of a source file, as `assert` and the sanitizers keep for their messages.
fn needed_path_in(
    mut binary: &fs::File,
    root: &str,
    entries: &[&str],
    cancel: &Cancel,
) -> io::Result<Option<String>> {
    let mut found = None;
    for part in loaded_parts(binary)? {
        binary.seek(SeekFrom::Start(part.start))?;
        files::in_pieces(cancel.reader(binary.take(part.end - part.start)), |piece| {
            found = found.take().or_else(|| needed_path(piece, root, entries));
            Ok(())
        })?;
    }
    Ok(found)
}

fn needed_path(mut rest: &[u8], root: &str, entries: &[&str]) -> Option<String> {
    while let Some(start) = memmem::find(rest, root.as_bytes()) {
        let tail = &rest[start + root.len()..];
        let length = tail.iter().position(|byte| ends_a_path(*byte)).unwrap_or(tail.len());
        let inside = String::from_utf8_lossy(&tail[..length]);
        if !is_source_file(root, &inside) {
            return Some(format!("the path {root}{inside}"));
        }
        if let Some(found) = hidden_entry(&rest[..start], entries) {
            return Some(found);
        }
        rest = &tail[length..];
    }
    hidden_entry(rest, entries)
}

fn ends_a_path(byte: u8) -> bool {
    byte <= b' ' || b":;,()\"'".contains(&byte)
}

/// A path may be relative, or cut into the eight-byte operands of instructions. Eight digits of the
/// key show either way.
fn hidden_entry(bytes: &[u8], entries: &[&str]) -> Option<String> {
    for entry in entries {
        let key = entry.rsplit('-').nth(1).unwrap_or_default();
        if key.as_bytes().windows(8).any(|digits| holds(bytes, digits)) {
            return Some(format!("a path in {entry}"));
        }
    }
    None
}

/// Says whether the path is of a file that was compiled. An installed file outside include/ doesn't
/// count, as it may be one that the program reads.
fn is_source_file(root: &str, inside: &str) -> bool {
    let is_header = inside.contains("/include/");
    match Utf8Path::new(inside).extension() {
        Some(ending) => {
            (is_header || !inside.starts_with("entries/"))
                && SOURCE_ENDINGS.contains(&ending.to_lowercase().as_str())
        }
        None => is_header && Utf8Path::new(root).join(inside).is_file(),
    }
}

/// Returns what lies between the sections that only debuggers read.
fn loaded_parts(binary: &fs::File) -> io::Result<Vec<Range<u64>>> {
    let size = binary.metadata()?.len();
    let mut parts = Vec::new();
    let mut start = 0;
    for unloaded in unloaded_ranges(binary, size) {
        parts.push(start..unloaded.start);
        start = start.max(unloaded.end);
    }
    parts.push(start..size);
    parts.retain(|part| !part.is_empty());
    Ok(parts)
}

/// The ranges are sorted. `binary` may be an object file, a program, or a static or shared library.
fn unloaded_ranges(binary: &fs::File, size: u64) -> Vec<Range<u64>> {
    let members = match ArchiveFile::parse(&ReadCache::new(binary)) {
        Ok(archive) => {
            archive.members().map_while(Result::ok).map(|member| member.file_range()).collect()
        }
        Err(_) => vec![(0, size)],
    };
    let mut ranges = Vec::new();
    for (base, size) in members {
        // A cache keeps all that is read through it, so each member gets its own.
        let cache = ReadCache::new(binary);
        let Ok(object) = object::File::parse(cache.range(base, size)) else { continue };
        for section in object.sections() {
            if let Ok(name) = section.name()
                && UNLOADED.iter().any(|start| name.starts_with(start))
                && let Some((offset, size)) = section.file_range()
            {
                let start = base.saturating_add(offset);
                ranges.push(start..start.saturating_add(size));
            }
        }
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

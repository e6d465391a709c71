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
use object::{Object, ObjectSection, read::archive::ArchiveFile};
use serde::{Deserialize, Serialize};
use std::{io::Write, ops::Range};

const SOURCE_ENDINGS: [&str; 20] = [
    "c", "cc", "cpp", "cxx", "c++", "cu", "hip", "f", "f90", "f03", "h", "hh", "hpp", "hxx", "cuh",
    "inl", "ipp", "tcc", "inc", "def",
];
/// Sections that only debuggers read.
const UNLOADED: [&str; 6] =
    [".debug", ".zdebug", "__debug", ".comment", ".strtab", ".GCC.command.line"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Embedding {
    /// Text files and links that name the store or an entry.
    pub texts: Vec<String>,
    /// Why the entry works only where it is.
    pub obstacle: Option<String>,
}

/// Old text, and what stands for it in the new store.
pub type Renames = Vec<(String, String)>;

/// A script or a .pc file would have to quote any other path, in a way that can't be known.
pub fn is_plain(root: &Utf8Path) -> bool {
    root.as_str().chars().all(|c| c.is_alphanumeric() || "/-_.+@".contains(c))
}

impl Embedding {
    pub fn of(record: &Record, cancel: &Cancel) -> Result<Self> {
        let root = format!("{}/", record.store_root());
        let entries: Vec<&String> = record
            .transitive_deps
            .values()
            .map(|transitive_deps| &transitive_deps.entry)
            .chain([&record.entry])
            .collect();
        let mut embedding = Self::default();
        for (name, item) in &record.files.0 {
            cancel.check()?;
            let bytes = match item {
                Item::Folder => continue,
                Item::Link(target) => target.as_str().into(),
                Item::File { .. } => fs::read(record.prefix.join(name))?,
            };
            if memchr::memchr(0, &bytes).is_some() {
                let needs = |path| format!("{name} needs {path}");
                embedding.obstacle =
                    embedding.obstacle.or_else(|| needed_path(&bytes, &root, &entries).map(needs));
            } else if entries
                .iter()
                .chain([&&root])
                .any(|needle| memmem::find(&bytes, needle.as_bytes()).is_some())
            {
                embedding.texts.push(name.clone());
            }
        }
        if !embedding.texts.is_empty() && !is_plain(record.store_root()) {
            embedding.obstacle.get_or_insert(format!("its files may hold {root} in a quoted form"));
        }
        Ok(embedding)
    }

    /// `record` lists what was unpacked into `prefix`.
    pub fn rewrite(&self, record: &Record, prefix: &Utf8Path, renames: &Renames) -> Result<()> {
        let renamed = |bytes: Vec<u8>| {
            renames.iter().fold(bytes, |bytes, (old, new)| replace(&bytes, old, new))
        };
        for name in &self.texts {
            let path = prefix.join(name);
            match record.files.0.get(name) {
                Some(Item::File { .. }) => {
                    let text = renamed(fs::read(&path)?);
                    fs::OpenOptions::new()
                        .write(true)
                        .truncate(true)
                        .open(&path)?
                        .write_all(&text)?;
                }
                Some(Item::Link(target)) => {
                    files::remove(&path)?;
                    fs::os::unix::fs::symlink(
                        &*String::from_utf8_lossy(&renamed(target.as_str().into())),
                        &path,
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for start in memmem::find_iter(bytes, old) {
        result.extend_from_slice(&bytes[done..start]);
        result.extend_from_slice(new.as_bytes());
        done = start + old.len();
    }
    result.extend_from_slice(&bytes[done..]);
    result
}

/// The first path in the store that a program could use. Debug information can't be used, nor the
/// name of a source file, as `assert` and the sanitizers keep for their messages.
fn needed_path(binary: &[u8], root: &str, entries: &[&String]) -> Option<String> {
    let mut searched = 0;
    for unloaded in
        unloaded_ranges(binary).into_iter().chain(std::iter::once(binary.len()..binary.len()))
    {
        let mut rest = binary.get(searched..unloaded.start).unwrap_or_default();
        while let Some(start) = memmem::find(rest, root.as_bytes()) {
            let tail = &rest[start + root.len()..];
            let length = tail
                .iter()
                .position(|byte| *byte <= b' ' || b":;,()\"'".contains(byte))
                .unwrap_or(tail.len());
            let inside = String::from_utf8_lossy(&tail[..length]);
            if !is_source_file(root, &inside) {
                return Some(format!("the path {root}{inside}"));
            }
            if let Some(found) = hidden_entry(&rest[..start], entries) {
                return Some(found);
            }
            rest = &tail[length..];
        }
        if let Some(found) = hidden_entry(rest, entries) {
            return Some(found);
        }
        searched = searched.max(unloaded.end);
    }
    None
}

/// A path may be relative, or cut into the eight-byte operands of instructions. Eight digits of the
/// key show either way.
fn hidden_entry(bytes: &[u8], entries: &[&String]) -> Option<String> {
    let shows = |entry: &&&String| {
        let key = entry.rsplit('-').nth(1).unwrap_or_default();
        key.as_bytes().windows(8).any(|digits| memmem::find(bytes, digits).is_some())
    };
    entries.iter().find(shows).map(|entry| format!("a path in {entry}"))
}

/// Of those that were compiled: an installed file outside include/ may be one that the program
/// reads.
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

/// In order, for an object file, a program, or a static or shared library.
fn unloaded_ranges(binary: &[u8]) -> Vec<Range<usize>> {
    let members = match ArchiveFile::parse(binary) {
        Ok(archive) => {
            archive.members().map_while(Result::ok).map(|member| member.file_range()).collect()
        }
        Err(_) => vec![(0, binary.len() as u64)],
    };
    let range = |start: u64, size: u64| start as usize..start.saturating_add(size) as usize;
    let mut ranges = Vec::new();
    for (base, size) in members {
        let Some(Ok(object)) = binary.get(range(base, size)).map(object::File::parse) else {
            continue;
        };
        let is_unloaded = |name: &str| UNLOADED.iter().any(|start| name.starts_with(start));
        let sections = object.sections().filter(|section| section.name().is_ok_and(is_unloaded));
        ranges.extend(
            sections
                .filter_map(|section| section.file_range())
                .map(|(start, size)| range(base.saturating_add(start), size)),
        );
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

//! What `--reuse` saves of a project: its build, its tests' results and clang-tidy's findings.
//!
//! Each is a record that lists files by their digests. The contents are `objects`, which all
//! records share, so a new record costs only the files that are new. Each branch has records of its
//! own, and replaces only those.

use super::Store;
use crate::{
    files::{self, SharedLock},
    model::{Digest, InputValues, words},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BTreeMap, io};

const FORMAT: u32 = 1;
/// Another format must get another folder, or each release would sweep the other's objects away.
const FOLDER: &str = "reuse-1";

words!(SavedKind { Build = "build", Tests = "tests", Tidy = "tidy" });

/// Saved work can serve only a run with the same key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedKey {
    pub kind: SavedKind,
    pub package: String,
    pub variant: String,
    /// These are the paths, the machine, and all else that no later work could make up for.
    pub fit: InputValues,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    format: u32,
    pub key: SavedKey,
    pub branch: String,
    /// Two records with one identity hold the same work, though their files' times may differ.
    pub identity: Digest,
    /// A folder sorts before what it holds. The paths are relative and `as_listed`.
    pub items: BTreeMap<String, SavedItem>,
    /// Each file of the user's maps to its digest, and to how many commands read it.
    pub sources: BTreeMap<String, (Digest, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedItem {
    Folder { mode: u32 },
    Link(Utf8PathBuf),
    File { sha256: Digest, size: u64, mode: u32, modified: i64 },
}

impl SavedKey {
    /// The names of all this variant's records start with this, whatever they fit.
    pub fn family_name(&self) -> String {
        let family = Digest::of_parts([self.kind.to_string(), self.variant.clone()]);
        format!("{}-{}", self.package, &family.short()[..8])
    }

    /// The names of all branches' records start with this.
    pub fn name(&self) -> String {
        let fit = Digest::of_parts(self.fit.iter().flat_map(|(name, value)| [name, value]));
        format!("{}-{}", self.family_name(), fit.short())
    }

    pub fn name_for(&self, branch: &str) -> String {
        format!("{}-{}", self.name(), Digest::of(branch).short())
    }
}

impl Saved {
    pub fn new(key: SavedKey, branch: String, identity: Digest) -> Self {
        Self {
            format: FORMAT,
            key,
            branch,
            identity,
            items: BTreeMap::new(),
            sources: BTreeMap::new(),
        }
    }

    pub fn name(&self) -> String {
        self.key.name_for(&self.branch)
    }

    /// Returns the size of each object that it needs.
    pub fn objects(&self) -> BTreeMap<&Digest, u64> {
        let mut objects = BTreeMap::new();
        for item in self.items.values() {
            if let SavedItem::File { sha256, size, .. } = item {
                objects.insert(sha256, *size);
            }
        }
        objects
    }

    /// A record may come from anywhere, and unpacking it must write nothing beyond its folder.
    pub fn is_well_formed(&self) -> bool {
        let is_in_a_folder = |name: &String| {
            let (folder, last) = name.rsplit_once('/').unwrap_or(("", name));
            let is_plain = !["", ".", ".."].contains(&last) && !name.starts_with('/');
            is_plain
                && (folder.is_empty()
                    || matches!(self.items.get(folder), Some(SavedItem::Folder { .. })))
        };
        self.format == FORMAT && self.items.keys().all(is_in_a_folder)
    }
}

impl Store {
    pub(super) fn reuse_folder(&self) -> Utf8PathBuf {
        self.root.join(FOLDER)
    }

    pub(super) fn saved_file(&self, name: &str) -> Utf8PathBuf {
        self.reuse_folder().join("saved").join(format!("{name}.json"))
    }

    /// While this is held, `gc` leaves all saved work alone.
    pub fn hold_saved(&self) -> SharedLock {
        SharedLock::take(&self.use_lock_file(FOLDER))
    }

    pub(super) fn saved_lock_file(&self) -> Utf8PathBuf {
        self.use_lock_file(FOLDER)
    }

    /// Returns the names that start so, with the most recently used first.
    pub fn saved_names(&self, start: &str) -> Vec<String> {
        let mut all = files::children(&self.reuse_folder().join("saved"));
        all.retain(|file| file.extension() == Some("json") && name_of(file).starts_with(start));
        all.sort_by_cached_key(|file| Reverse(files::modified(file)));
        all.iter().map(|file| name_of(file).to_owned()).collect()
    }

    /// Returns `None` for a record that is missing or damaged.
    pub fn saved(&self, name: &str) -> Option<Saved> {
        let saved: Saved = files::read_json(&self.saved_file(name))?;
        (saved.is_well_formed() && saved.name() == name).then_some(saved)
    }

    /// Its objects must be in the store already.
    pub fn save(&self, saved: &Saved) -> io::Result<()> {
        files::write_json(&self.saved_file(&saved.name()), saved)
    }

    /// A store that is only readable can't be trimmed either, so a failure here is no matter.
    pub fn note_use_of_saved(&self, saved: &Saved) {
        let _ = files::touch(&self.saved_file(&saved.name()));
    }

    pub fn forget_saved(&self, name: &str) -> io::Result<()> {
        files::remove(&self.saved_file(name))
    }
}

fn name_of(file: &Utf8Path) -> &str {
    file.file_stem().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_well_formed(items: &[(&str, SavedItem)]) -> bool {
        let key = SavedKey {
            kind: SavedKind::Build,
            package: "app".into(),
            variant: "default".into(),
            fit: InputValues::default(),
        };
        let mut saved = Saved::new(key, "main".into(), Digest::of(""));
        saved.items = items.iter().map(|(name, item)| (name.to_string(), item.clone())).collect();
        saved.is_well_formed()
    }

    #[test]
    fn a_record_may_name_nothing_beyond_its_folder() {
        use SavedItem::Link;
        const FOLDER: SavedItem = SavedItem::Folder { mode: 0o755 };
        assert!(is_well_formed(&[("a", FOLDER), ("a/b", Link("/etc".into()))]));
        assert!(!is_well_formed(&[("a", Link("/etc".into())), ("a/b", FOLDER)]));
        assert!(!is_well_formed(&[("a", FOLDER), ("a/..", FOLDER), ("a/../..", FOLDER)]));
        assert!(!is_well_formed(&[("/a", FOLDER)]));
        assert!(!is_well_formed(&[("a/b", FOLDER)]));
    }
}

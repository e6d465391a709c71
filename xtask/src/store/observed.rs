//! The half of a fingerprint that is known only after a build: what it took from the machine.

use crate::{
    files::{FileHashes, Stamp},
    model::{Change, Digest, FileChange, InputValues, Reason},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::SystemTime};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObservedInputs {
    /// A relative path starts at the manifest's folder, so that each checkout answers for its own
    /// copy. A file that changed while the build ran has no digest.
    pub files: BTreeMap<Utf8PathBuf, Option<Digest>>,
    /// These variables were consulted, and had these values or none.
    pub env: BTreeMap<String, Option<String>>,
    /// The CPU is recorded if the build chose `-march=native` by itself.
    pub cpu: Option<String>,
}

/// Tells what files hold now. Tests of freshness answer from a table instead of the disk.
pub trait FileDigests {
    /// A file that is missing or can't be read has none.
    fn digest_of(&mut self, path: &Utf8Path) -> Option<Digest>;
}

impl FileDigests for FileHashes {
    fn digest_of(&mut self, path: &Utf8Path) -> Option<Digest> {
        self.digest(path).ok()
    }
}

pub struct ChangedFile {
    pub path: Utf8PathBuf,
    pub reason: Reason,
}

impl ObservedInputs {
    /// Records the files that a build read. `started` is when it began, so that an edit made while
    /// it ran isn't taken for what it read. Files that the build wrote itself are given no time.
    pub fn replace_files(
        &mut self,
        paths: impl IntoIterator<Item = Utf8PathBuf>,
        root: &Utf8Path,
        started: Option<SystemTime>,
        hashes: &mut FileHashes,
    ) {
        let before = std::mem::take(&mut self.files);
        for path in paths {
            let Ok(digest) = hashes.digest(&path) else { continue };
            let Some(stamp) = Stamp::of_path(&path) else { continue };
            let name = path.strip_prefix(root).unwrap_or(&path).to_owned();
            let is_older_than_build = started.is_none_or(|started| stamp.changed_at() < started);
            let is_as_before = before.get(&name).and_then(Option::as_ref) == Some(&digest);
            self.files.insert(name, (is_older_than_build || is_as_before).then_some(digest));
        }
    }

    /// Takes the files as they are now. That is right once all that was made from them is gone.
    pub fn refresh(&mut self, root: &Utf8Path, hashes: &mut FileHashes) {
        for (name, digest) in &mut self.files {
            *digest = hashes.digest_of(&root.join(name));
        }
        self.files.retain(|_, digest| digest.is_some());
    }

    /// Yields each file whose contents differ now. It is lazy, as some callers need only the first.
    pub fn changed_files<'a>(
        &'a self,
        root: &'a Utf8Path,
        digests: &'a mut dyn FileDigests,
    ) -> impl Iterator<Item = ChangedFile> + 'a {
        self.files.iter().filter_map(move |(name, old)| {
            let path = root.join(name);
            let change = match (old, digests.digest_of(&path)) {
                (Some(old), Some(new)) if *old == new => return None,
                (Some(old), Some(new)) => FileChange::Edited { old: old.clone(), new },
                (None, Some(_)) => FileChange::EditedDuringBuild,
                (_, None) => FileChange::Removed,
            };
            Some(ChangedFile { path, reason: Reason::FileChanged { name: name.clone(), change } })
        })
    }

    /// Returns the first recorded variable that differs now, or else the CPU if that does.
    pub fn changed_machine(
        &self,
        variables: &BTreeMap<String, String>,
        native_cpu: &dyn Fn() -> String,
    ) -> Option<Reason> {
        for (name, old) in &self.env {
            let new = variables.get(name).map(|value| InputValues::variable(name, value));
            if *old != new {
                let name = format!("env.{name}");
                return Some(Reason::MachineChanged(Change { name, old: old.clone(), new }));
            }
        }
        let old = self.cpu.clone()?;
        let new = native_cpu();
        if old == new {
            return None;
        }
        let name = "the native CPU".into();
        Some(Reason::MachineChanged(Change { name, old: Some(old), new: Some(new) }))
    }

    /// Returns the first way in which this machine differs from the one that the build saw.
    pub fn difference(&self, query: &super::EntryQuery, hashes: &mut FileHashes) -> Option<Reason> {
        match self.changed_files(query.root, hashes).next() {
            Some(file) => Some(file.reason),
            None => self.changed_machine(query.variables, query.cpu),
        }
    }
}

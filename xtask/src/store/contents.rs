//! What the store holds, as `xtask cache list` shows it and as `gc` weighs it.

use super::{Record, SavedKind, SourceFolder, Store, names::is_short_digest};
use crate::{files, model::words};
use std::{collections::HashSet, time::SystemTime};

words!(StoredKind {
    Entry = "entry",
    Source = "source",
    Build = "build",
    Tests = "tests",
    Tidy = "tidy",
});

#[derive(Clone, Debug)]
pub struct Stored {
    pub kind: StoredKind,
    /// This is the name of its folder or its record.
    pub name: String,
    pub package: String,
    pub size: u64,
    pub last_used: SystemTime,
    /// It was built on the entries and the source with these names.
    pub(super) needs: Vec<String>,
}

impl Stored {
    pub fn is_saved_work(&self) -> bool {
        matches!(self.kind, StoredKind::Build | StoredKind::Tests | StoredKind::Tidy)
    }

    pub fn total_size(items: &[Self]) -> u64 {
        items.iter().map(|stored| stored.size).fold(0, u64::saturating_add)
    }
}

impl Store {
    /// The least recently used comes first.
    pub fn contents(&self) -> Vec<Stored> {
        let mut all = Vec::new();
        all.extend(self.records().into_iter().filter_map(|record| self.stored_entry(record)));
        all.extend(self.source_folders().filter_map(|folder| stored_source(&folder)));
        all.extend(self.stored_work().into_iter().rev());
        all.sort_by_key(|stored| stored.last_used);
        all
    }

    /// An object counts towards the most recently used record that lists it, since that record is
    /// the last of them to be evicted.
    fn stored_work(&self) -> Vec<Stored> {
        let mut counted = HashSet::new();
        let mut all = Vec::new();
        for name in self.saved_names("") {
            let Some(saved) = self.saved(&name) else { continue };
            let Some(last_used) = files::modified(&self.saved_file(&name)) else { continue };
            let mut size: u64 = 0;
            for (digest, object_size) in saved.objects() {
                if counted.insert(digest.clone()) {
                    size = size.saturating_add(object_size);
                }
            }
            let kind = match saved.key.kind {
                SavedKind::Build => StoredKind::Build,
                SavedKind::Tests => StoredKind::Tests,
                SavedKind::Tidy => StoredKind::Tidy,
            };
            let package = saved.key.package;
            all.push(Stored { kind, name, package, size, last_used, needs: Vec::new() });
        }
        all
    }

    fn stored_entry(&self, record: Record) -> Option<Stored> {
        let last_used = files::modified(&self.record_file(&record.package, &record.entry))?;
        let mut needs: Vec<String> =
            record.transitive_deps.into_values().map(|dep| dep.entry).collect();
        if let Some(source) = &record.source {
            needs.push(source.short().into());
        }
        Some(Stored {
            kind: StoredKind::Entry,
            size: record.files.size(),
            last_used,
            needs,
            name: record.entry,
            package: record.package,
        })
    }

    pub(super) fn source_folders(&self) -> impl Iterator<Item = SourceFolder> {
        let all = files::children(&self.source_folder("").path).into_iter();
        all.filter(|folder| folder.file_name().is_some_and(is_short_digest))
            .map(|path| SourceFolder { path })
    }
}

fn stored_source(folder: &SourceFolder) -> Option<Stored> {
    let record = folder.record()?;
    Some(Stored {
        kind: StoredKind::Source,
        name: folder.path.file_name()?.into(),
        package: record.package,
        size: record.files.size(),
        last_used: files::modified(&folder.record_file())?,
        needs: Vec::new(),
    })
}

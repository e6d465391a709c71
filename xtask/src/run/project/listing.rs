//! Finding what some work made in our folders, by listing them before and after it.

use crate::files::Stamp;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use walkdir::WalkDir;

/// Each file or link maps to its size and its time. A folder has neither, as those change with
/// what it holds.
#[derive(Serialize, Deserialize)]
pub struct Listing(HashMap<String, Option<(u64, i64)>>);

#[derive(Default, Serialize, Deserialize)]
pub struct Difference {
    pub made: BTreeSet<Utf8PathBuf>,
    /// These were there before, and have been changed or removed.
    pub altered: BTreeSet<Utf8PathBuf>,
}

impl Listing {
    /// What `is_skipped` picks is left out, with all that it holds.
    pub fn of(folders: &[&Utf8Path], is_skipped: &dyn Fn(&Utf8Path) -> bool) -> Self {
        let mut items = HashMap::new();
        for top in folders {
            let is_wanted = |entry: &walkdir::DirEntry| {
                Utf8Path::from_path(entry.path()).is_some_and(|path| !is_skipped(path))
            };
            for entry in WalkDir::new(top).min_depth(1).into_iter().filter_entry(is_wanted) {
                let Ok(entry) = entry else { continue };
                let Ok(metadata) = entry.path().symlink_metadata() else { continue };
                let stamp = Stamp::of(&metadata);
                let item = (!metadata.is_dir()).then_some((stamp.size, stamp.modified));
                items.insert(entry.path().to_string_lossy().into_owned(), item);
            }
        }
        Self(items)
    }

    pub fn holds(&self, path: &Utf8Path) -> bool {
        self.0.contains_key(path.as_str())
    }

    pub fn since(&self, before: &Self) -> Difference {
        let mut difference = Difference::default();
        for path in self.0.keys().filter(|path| !before.0.contains_key(*path)) {
            difference.made.insert(path.into());
        }
        for (path, item) in &before.0 {
            if self.0.get(path) != Some(item) {
                difference.altered.insert(path.into());
            }
        }
        difference
    }
}

/// Says whether a path is one of the notes that Ninja and CTest keep in a build folder.
pub fn is_tools_own(path: &Utf8Path, build: &Utf8Path) -> bool {
    let Some(inside) = path.as_str().strip_prefix(build.as_str()) else { return false };
    ["/.ninja_", "/Testing/Temporary/Last", "/Testing/Temporary/CTest"]
        .iter()
        .any(|start| inside.starts_with(start))
}

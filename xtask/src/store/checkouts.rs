//! Which checkouts use which items of the store, and what size each of them allows it.
//!
//! Checkouts share one store, but each has its own `cache.max-size`. Without these records, a small
//! limit in one manifest would evict what every other checkout had built.

use super::Store;
use crate::{files, model::Digest};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Checkout {
    format: u32,
    root: Utf8PathBuf,
    size_limit: u64,
    /// Its runs have used the entries and sources with these names.
    items: BTreeSet<String>,
}

impl Store {
    fn checkouts_folder(&self) -> Utf8PathBuf {
        self.root.join("checkouts")
    }

    fn checkout_file(&self, root: &Utf8Path) -> Utf8PathBuf {
        self.checkouts_folder().join(format!("{}.json", Digest::of(root.as_str()).short()))
    }

    pub(super) fn items_used_by(&self, root: &Utf8Path) -> BTreeSet<String> {
        read(&self.checkout_file(root)).map(|checkout| checkout.items).unwrap_or_default()
    }

    /// Adds the named items to those that the checkout at `root` is known to use.
    pub fn note_use(
        &self,
        root: &Utf8Path,
        size_limit: u64,
        mut items: BTreeSet<String>,
    ) -> io::Result<()> {
        let file = self.checkout_file(root);
        let old = read(&file);
        if let Some(old) = &old {
            if old.size_limit == size_limit && items.is_subset(&old.items) {
                return Ok(());
            }
            items.extend(old.items.iter().filter(|name| self.holds(name)).cloned());
        }
        if items.is_empty() {
            return Ok(());
        }
        files::write_json(&file, &Checkout { format: FORMAT, root: root.into(), size_limit, items })
    }

    /// Returns, for each item that another checkout uses, the largest limit of any such checkout.
    pub(super) fn limits_of_others(&self, own_root: &Utf8Path) -> BTreeMap<String, u64> {
        let mut limits = BTreeMap::new();
        for checkout in files::children(&self.checkouts_folder()).iter().filter_map(|f| read(f)) {
            if checkout.root == own_root || !checkout.root.exists() {
                continue;
            }
            for item in checkout.items {
                let limit = limits.entry(item).or_default();
                *limit = checkout.size_limit.max(*limit);
            }
        }
        limits
    }

    /// Removes the records of checkouts that use nothing that the store still holds.
    pub(super) fn forget_idle_checkouts(&self) {
        for file in files::children(&self.checkouts_folder()) {
            if read(&file).is_some_and(|old| !old.items.iter().any(|name| self.holds(name))) {
                let _ = files::remove(&file);
            }
        }
    }
}

fn read(file: &Utf8Path) -> Option<Checkout> {
    files::read_json(file).filter(|checkout: &Checkout| checkout.format == FORMAT)
}

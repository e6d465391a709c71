//! What is written down about a finished build. Its appearance is what publishes an entry.

use super::{EntryRef, names::package_of};
use crate::{
    files::Inventory,
    model::{Change, Digest, InputValues},
    observe::ObservedInputs,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Record {
    pub format: u32,
    pub package: String,
    pub key: Digest,
    /// The entry's folder has this name: `<package>-<key>-<n>`.
    pub entry: String,
    /// The install has this path embedded in it.
    pub prefix: Utf8PathBuf,
    pub inputs: InputValues,
    pub files: Inventory,
    /// This is the digest of `files`, which the entries that depend on this one compare.
    pub contents: Digest,
    #[serde(rename = "beneath")]
    pub transitive_deps: BTreeMap<String, EntryRef>,
    #[serde(rename = "outside")]
    pub observed: ObservedInputs,
    /// The store knows the entry's source by this id.
    pub source: Option<Digest>,
    pub unused_options: Vec<String>,
    /// The key leaves these inputs out and the build never used them, so any values will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_inputs: Vec<String>,
    /// An entry that came from another store keeps here the `contents` that it was built with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Digest>,
}

impl Record {
    pub const FORMAT: u32 = 1;

    pub fn reference(&self) -> EntryRef {
        EntryRef {
            entry: self.entry.clone(),
            contents: self.contents.clone(),
            origin: self.origin.clone(),
        }
    }

    /// Returns how `inputs` differ from those that the build used. With the same key, only optional
    /// inputs can.
    pub fn changes_in(&self, inputs: &InputValues) -> Vec<Change> {
        let mut changes = inputs.changes_since(&self.inputs);
        changes.retain(|change| !self.unused_inputs.contains(&change.name));
        changes
    }

    /// Says whether this build serves every machine and variant that `other` does.
    pub fn serves_all_that(&self, other: &Self) -> bool {
        self.observed == other.observed
            && self.unused_inputs == other.unused_inputs
            && self.changes_in(&other.inputs).is_empty()
    }

    /// Says whether a record from elsewhere names only folders of its own.
    pub fn is_well_named(&self) -> bool {
        let is_plain = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains('/');
        let is_entry_of =
            |package: &str, entry: &str| is_plain(entry) && package_of(entry) == Some(package);
        is_entry_of(&self.package, &self.entry)
            && self.entry.contains(self.key.short())
            && self.prefix.ends_with(&self.entry)
            && self.store_root().is_absolute()
            && self
                .transitive_deps
                .iter()
                .all(|(package, dependency)| is_entry_of(package, &dependency.entry))
    }

    /// Returns the root of the store that the entry was made for.
    pub fn store_root(&self) -> &Utf8Path {
        self.prefix.ancestors().nth(2).unwrap_or(&self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    fn file_of_size(size: u64) -> serde_json::Value {
        json!({ "file": { "size": size, "sha256": "c".repeat(64), "executable": false } })
    }

    fn is_one_plain_name(name: &str) -> bool {
        let components: Vec<_> = Utf8Path::new(name).components().collect();
        matches!(components[..], [camino::Utf8Component::Normal(_)])
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_record_that_is_read_comes_back_the_same_and_names_no_folder_but_its_own(
            package in "(dep|\\.\\.|/|-|é){0,3}",
            entry in "(dep|\\.\\.|/|-|é){0,3}(-aaaaaaaaaaaaaaaa)?(-0|-x)?",
            key in "a{64}|A{64}|é{32}|a{0,3}",
            sizes: [u64; 2],
        ) {
            let written = json!({
                "format": 1,
                "package": package,
                "key": key,
                "entry": entry,
                "prefix": format!("/store/entries/{entry}"),
                "inputs": {},
                "files": { "a": file_of_size(sizes[0]), "b": file_of_size(sizes[1]) },
                "contents": "c".repeat(64),
                "beneath": {},
                "outside": { "files": {}, "env": {}, "cpu": null },
                "source": null,
                "unused-options": [],
            });
            let Ok(record) = serde_json::from_value::<Record>(written) else { return Ok(()) };
            let text = serde_json::to_string(&record).unwrap();
            let again: Record = serde_json::from_str(&text).unwrap();
            assert_eq!(again.reference(), record.reference());
            assert_eq!(again.files, record.files);
            assert!(record.files.size() >= sizes[0]);
            assert_eq!(record.key.short().len(), 16);
            if record.is_well_named() {
                assert!(is_one_plain_name(&record.entry), "{entry}");
                assert!(is_one_plain_name(&record.package), "{package}");
            }
        }
    }
}

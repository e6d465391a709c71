//! What is written down about a finished build. Its appearance is what publishes an entry.

use super::ObservedInputs;
use crate::{
    files::Inventory,
    model::{Digest, InputValues},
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
    /// The folder's name: `<package>-<key>-<n>`.
    pub entry: String,
    /// The path that the install has embedded.
    pub prefix: Utf8PathBuf,
    pub inputs: InputValues,
    pub files: Inventory,
    /// Of `files`, for entries above to compare.
    pub contents: Digest,
    #[serde(rename = "beneath")]
    pub transitive_deps: BTreeMap<String, EntryRef>,
    #[serde(rename = "outside")]
    pub observed: ObservedInputs,
    /// The id of its source in the store.
    pub source: Option<Digest>,
    pub unused_options: Vec<String>,
    /// Of an entry that came from another store: its `contents` where it was built.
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

    /// Whether a record from elsewhere names only folders of its own.
    pub fn is_well_named(&self) -> bool {
        let is_plain = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains('/');
        let is_entry_of = |package: &str, entry: &str| {
            is_plain(entry) && super::entries::package_of(entry) == Some(package)
        };
        is_entry_of(&self.package, &self.entry)
            && self.entry.contains(self.key.short())
            && self.prefix.ends_with(&self.entry)
            && self.store_root().is_absolute()
            && self
                .transitive_deps
                .iter()
                .all(|(package, transitive_deps)| is_entry_of(package, &transitive_deps.entry))
    }

    /// The root of the store that it was made for.
    pub fn store_root(&self) -> &Utf8Path {
        self.prefix.ancestors().nth(2).unwrap_or(&self.prefix)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryRef {
    pub entry: String,
    pub contents: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Digest>,
}

impl EntryRef {
    /// Names one build in every store that it has travelled to.
    pub fn as_built(&self) -> &Digest {
        self.origin.as_ref().unwrap_or(&self.contents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_record_that_is_read_comes_back_the_same_and_names_no_folder_but_its_own(
            package in "(dep|\\.\\.|/|-|é){0,3}",
            entry in "(dep|\\.\\.|/|-|é){0,3}(-aaaaaaaaaaaaaaaa)?(-0|-x)?",
            key in "a{64}|A{64}|é{32}|a{0,3}",
            sizes: [u64; 2],
        ) {
            let (digest, file) = ("c".repeat(64), |size| json!({ "file": { "size": size, "sha256": "c".repeat(64), "executable": false } }));
            let written = json!({
                "format": 1, "package": package, "key": key, "entry": entry, "prefix": format!("/store/entries/{entry}"), "inputs": {},
                "files": { "a": file(sizes[0]), "b": file(sizes[1]) }, "contents": digest, "beneath": {},
                "outside": { "files": {}, "env": {}, "cpu": null }, "source": null, "unused-options": [],
            });
            let Ok(record) = serde_json::from_value::<Record>(written) else { return Ok(()) };
            let again: Record = serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap();
            assert_eq!((again.reference(), &again.files), (record.reference(), &record.files));
            assert!(record.files.size() >= sizes[0] && record.key.short().len() == 16);
            let stays_put = |name: &str| matches!(Utf8Path::new(name).components().collect::<Vec<_>>()[..], [camino::Utf8Component::Normal(_)]);
            assert!(!record.is_well_named() || (stays_put(&record.entry) && stays_put(&record.package)), "{package} {entry}");
        }
    }
}

//! What is written down about a finished build. Its appearance is what publishes an entry.

use crate::{
    files::{FileHashes, Inventory, Stamp},
    model::{Digest, Inputs},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::SystemTime};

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
    pub inputs: Inputs,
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

/// What a build took from the machine that its key couldn't foresee.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObservedInputs {
    /// A relative path starts at the manifest's folder, so that each checkout answers for its own
    /// copy. There is no digest for a file that changed while the build ran.
    pub files: BTreeMap<Utf8PathBuf, Option<Digest>>,
    /// Variables that its `find_package` calls consulted.
    pub env: BTreeMap<String, Option<String>>,
    /// Set if the build chose `-march=native` by itself.
    pub cpu: Option<String>,
}

impl ObservedInputs {
    /// Records the files that a build read which began at `since`, or with no time, files that it
    /// wrote itself.
    pub fn replace_files(
        &mut self,
        paths: impl IntoIterator<Item = Utf8PathBuf>,
        root: &Utf8Path,
        since: Option<SystemTime>,
        hashes: &mut FileHashes,
    ) {
        let before = std::mem::take(&mut self.files);
        for path in paths {
            let (Ok(digest), Some(stamp)) = (hashes.digest(&path), Stamp::of_path(&path)) else {
                continue;
            };
            let name = path.strip_prefix(root).unwrap_or(&path).to_owned();
            let was_steady = since.is_none_or(|since| stamp.changed_at() < since)
                || before.get(&name) == Some(&Some(digest.clone()));
            self.files.insert(name, was_steady.then_some(digest));
        }
    }

    /// Takes the files as they are now, once all that was made from them is thrown away.
    pub fn refresh(&mut self, root: &Utf8Path, hashes: &mut FileHashes) {
        self.files
            .iter_mut()
            .for_each(|(name, digest)| *digest = hashes.digest(&root.join(name)).ok());
        self.files.retain(|_, digest| digest.is_some());
    }

    /// Each file whose contents differ now, and a sentence that says how.
    pub fn changed_files<'a>(
        &'a self,
        root: &'a Utf8Path,
        hashes: &'a mut FileHashes,
    ) -> impl Iterator<Item = (Utf8PathBuf, String)> + 'a {
        self.files.iter().filter_map(move |(name, old)| {
            let path = root.join(name);
            let how = match (old, hashes.digest(&path)) {
                (Some(old), Ok(new)) if *old == new => return None,
                (Some(old), Ok(new)) => format!("changed: `{}` -> `{}`", old.short(), new.short()),
                (None, Ok(_)) => "changed during the last build".into(),
                (_, Err(_)) => "is gone".into(),
            };
            Some((path, format!("{name} {how}")))
        })
    }

    /// The first way in which this machine differs from the one that the build saw.
    pub fn difference(&self, query: &super::EntryQuery, hashes: &mut FileHashes) -> Option<String> {
        let file = self.changed_files(query.root, hashes).next();
        file.map(|(_, how)| how).or_else(|| self.changed_machine(query.variables, query.cpu))
    }

    pub fn changed_machine(
        &self,
        variables: &BTreeMap<String, String>,
        cpu: &dyn Fn() -> String,
    ) -> Option<String> {
        let change = |name: String, old: &Option<String>, new: Option<String>| {
            (*old != new).then(|| crate::model::Change { name, old: old.clone(), new }.to_string())
        };
        let variable = self.env.iter().find_map(|(name, old)| {
            change(
                format!("env.{name}"),
                old,
                variables.get(name).map(|value| Inputs::variable(name, value)),
            )
        });
        variable.or_else(|| {
            change("the native CPU".into(), &self.cpu, self.cpu.as_ref().map(|_| cpu()))
        })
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

//! One file that carries entries and sources to a machine with no network: a tar of an index, and
//! of a parcel for each.

use super::{
    packed_archive::{self, PackedArchive},
    remote_record::{FORMAT, Refusal, RemoteRecord},
};
use crate::{
    files,
    model::{Cancel, Digest, Error, Event, Result},
    source::{Sources, Tree},
    store::{self, EntryRef, Record, SourceRecord},
};
use camino::Utf8Path;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, io};

const INDEX: &str = "index.json";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// Each comes after those beneath it.
    entries: Vec<RemoteRecord>,
    sources: Vec<PackedSource>,
    /// The last seen commits of followed branches, which no lock file holds.
    heads: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct PackedSource {
    id: Digest,
    archive: PackedArchive,
    record: SourceRecord,
}

/// What goes into an archive.
pub struct Export<'a> {
    /// Each comes after those beneath it.
    pub entries: Vec<&'a Record>,
    pub sources: &'a BTreeMap<Digest, Tree>,
}

#[derive(Default)]
pub struct Imported {
    pub entries: usize,
    pub sources: usize,
}

impl Export<'_> {
    pub fn write(&self, store: &store::Store, into: impl io::Write, cancel: &Cancel) -> Result<()> {
        let (_cleanup, scratch) = store.scratch()?;
        let (packed, mut index) = (
            scratch.join("packed"),
            Index {
                format: FORMAT,
                entries: Vec::new(),
                sources: Vec::new(),
                heads: BTreeMap::new(),
            },
        );
        let keep = |packed_archive: &PackedArchive| {
            fs::rename(&packed, scratch.join(packed_archive.file_name()))
        };
        for record in &self.entries {
            let remote_record = RemoteRecord::pack(record, &packed, cancel)?;
            keep(&remote_record.archive)?;
            index.entries.push(remote_record);
        }
        for (id, tree) in self.sources {
            let archive = PackedArchive::pack(&tree.folder, &tree.record.files, &packed, cancel)?;
            keep(&archive)?;
            index.sources.push(PackedSource {
                id: id.clone(),
                archive,
                record: tree.record.clone(),
            });
        }
        for head in files::children(&store.heads_folder()) {
            let is_carried = |commit: &String| {
                self.sources.values().any(|tree| tree.record.identity.contains(commit))
            };
            index.heads.extend(
                head.file_name()
                    .map(String::from)
                    .zip(fs::read_to_string(&head).ok().filter(is_carried)),
            );
        }
        let parcels = files::children(&scratch);
        files::write_json(&scratch.join(INDEX), &index)?;
        let mut builder = tar::Builder::new(into);
        for part in std::iter::once(scratch.join(INDEX)).chain(parcels) {
            let mut header =
                packed_archive::header(tar::EntryType::Regular, 0o644, fs::metadata(&part)?.len());
            builder.append_data(
                &mut header,
                part.file_name().unwrap_or_default(),
                cancel.reader(fs::File::open(&part)?),
            )?;
        }
        Ok(builder.finish()?)
    }
}

/// An entry that can't work at this store's path is left out with a warning; its source is there to
/// build it from.
pub fn import(sources: Sources, file: &Utf8Path) -> Result<Imported> {
    let (store, (_cleanup, scratch)) = (sources.store, sources.store.scratch()?);
    let index = spread(file, &scratch, sources.cancel)?;
    let damaged = |package: &str, how: String| {
        Error::input(format!("`{package}` in {file} is damaged: {how}"))
            .help("copy the file again, or export it again")
    };
    let mut imported = Imported::default();
    for PackedSource { id, archive, record } in index.sources {
        if !sources.is_whole(&id) {
            let tree = scratch.join(id.short()).join("tree");
            let unpacked = archive.unpack(
                &scratch.join(archive.file_name()),
                &record.files,
                &tree,
                sources.cancel,
            )?;
            unpacked.map_err(|how| damaged(&record.package, how))?;
            sources.adopt(&id, record, &tree)?;
        }
        imported.sources += 1;
    }
    for (name, commit) in index.heads.iter().filter(|(name, _)| store::is_short_digest(name)) {
        files::write_atomically(&store.heads_folder().join(name), commit)?;
    }
    let mut ours: BTreeMap<&str, EntryRef> = BTreeMap::new();
    for remote_record in &index.entries {
        let theirs = &remote_record.record;
        let transitive_deps = theirs.transitive_deps.iter().map(|(name, theirs)| {
            match ours.get(theirs.entry.as_str()) {
                Some(entry) => Ok((name.clone(), entry.clone())),
                None => Err(Refusal::Unfit(format!("`{name}` beneath it was left out"))),
            }
        });
        let adopted = match transitive_deps.collect::<Result<BTreeMap<_, _>, _>>() {
            Err(refusal) => Err(refusal),
            Ok(transitive_deps) => match store.copy_of(theirs, &transitive_deps) {
                Some(record) => Ok(record),
                None => remote_record
                    .adopt(
                        store,
                        &scratch.join(remote_record.archive.file_name()),
                        &transitive_deps,
                        sources.cancel,
                    )?
                    .map(|entry| entry.record),
            },
        };
        match adopted {
            Ok(record) => {
                ours.insert(&theirs.entry, record.reference());
                imported.entries += 1;
            }
            Err(Refusal::Damaged(how)) => return Err(damaged(&theirs.package, how)),
            Err(Refusal::Unfit(why)) => {
                let warning =
                    Error::failed(format!("the build of `{}` is left out: {why}", theirs.package));
                let top = theirs.store_root().parent().unwrap_or(theirs.store_root());
                (sources.events)(Event::Warning(warning.help(format!(
                    "it will be built from its source; with XTASK_CACHE_DIR={top} it would fit"
                ))));
            }
        }
    }
    Ok(imported)
}

/// Writes the parcels into a folder, and returns the index.
fn spread(file: &Utf8Path, folder: &Utf8Path, cancel: &Cancel) -> Result<Index> {
    let wrong = |cause: &dyn std::fmt::Display| {
        Error::input(format!("{file} is cut short, or is no exported cache: {}", cause.to_string().escape_debug()))
            .help("give the whole file that `xtask cache export` wrote, unpacked if it was compressed since")
    };
    let opened = fs::File::open(file)
        .map_err(|cause| Error::input(cause.to_string()).help("check the file's name"))?;
    let mut archive = tar::Archive::new(cancel.reader(io::BufReader::new(opened)));
    let mut parts = archive.entries().map_err(|cause| wrong(&cause))?;
    // The parser's own message would quote the bytes.
    let first = parts
        .next()
        .ok_or_else(|| wrong(&"it is empty"))?
        .map_err(|_| wrong(&"its start is not that of a tar file"))?;
    let document: serde_json::Value =
        serde_json::from_reader(first).map_err(|cause| wrong(&cause))?;
    if document["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        return Err(
            Error::input(format!("{file} was exported by a later xtask")).help("upgrade this one")
        );
    }
    let index: Index = serde_json::from_value(document).map_err(|cause| wrong(&cause))?;
    if !index.entries.iter().all(RemoteRecord::is_well_formed) {
        return Err(wrong(&"an entry is misnamed"));
    }
    let parcels = index
        .entries
        .iter()
        .map(|remote_record| &remote_record.archive)
        .chain(index.sources.iter().map(|source| &source.archive));
    let mut awaited: BTreeMap<String, u64> =
        parcels.map(|packed_archive| (packed_archive.file_name(), packed_archive.size)).collect();
    for part in parts {
        cancel.check()?;
        let mut part = part.map_err(|cause| wrong(&cause))?;
        let name = String::from_utf8_lossy(&part.path_bytes()).into_owned();
        if let Some(size) = awaited.remove(&name)
            && io::copy(&mut part, &mut fs::File::create(folder.join(&name))?)? != size
        {
            return Err(wrong(&format!("{name} has the wrong length")));
        }
    }
    awaited.keys().next().map_or(Ok(index), |name| Err(wrong(&format!("{name} is missing"))))
}

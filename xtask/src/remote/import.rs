//! Reading an exported cache into the store.

use super::{
    export_index::{Index, PackedSource},
    remote_record::{FORMAT, Refusal, RemoteRecord},
};
use crate::{
    files,
    model::{Cancel, Error, Event, Result},
    source::Sources,
    store::{self, EntryRef, Record},
};
use bytesize::ByteSize;
use camino::Utf8Path;
use fs_err as fs;
use std::{collections::BTreeMap, fmt::Display, io};

const INDEX_LIMIT: u64 = 256 << 20;

#[derive(Default)]
pub struct Imported {
    pub entries: usize,
    pub sources: usize,
}

/// An entry that can't work at this store's path is left out with a warning; its source is there to
/// build it from.
pub fn import(sources: Sources, file: &Utf8Path) -> Result<Imported> {
    let store = sources.store;
    let (_cleanup, scratch) = store.scratch()?;
    let index = extract(file, &scratch, sources.cancel)?;
    let mut imported = Imported::default();

    for PackedSource { id, archive, record } in index.sources {
        if !sources.is_whole(&id) {
            let packed = scratch.join(archive.file_name());
            let tree = scratch.join(id.short()).join("tree");
            if let Err(how) = archive.unpack(&packed, &record.files, &tree, sources.cancel)? {
                return Err(damaged(file, &record.package, &how));
            }
            sources.adopt(&id, record, &tree)?;
        }
        imported.sources += 1;
    }
    for (name, commit) in &index.heads {
        if store::is_short_digest(name) {
            files::write_atomically(&store.heads_folder().join(name), commit)?;
        }
    }

    let mut adopted = BTreeMap::new();
    for entry in &index.entries {
        let theirs = &entry.record;
        match import_entry(&sources, entry, &adopted, &scratch)? {
            Ok(ours) => {
                adopted.insert(theirs.entry.clone(), ours.reference());
                imported.entries += 1;
            }
            Err(Refusal::Damaged(how)) => return Err(damaged(file, &theirs.package, &how)),
            Err(Refusal::Unfit(why)) => (sources.events)(Event::Warning(left_out(theirs, &why))),
        }
    }
    Ok(imported)
}

/// `adopted` maps the exporting store's name for each earlier entry to this store's copy of it.
fn import_entry(
    sources: &Sources,
    entry: &RemoteRecord,
    adopted: &BTreeMap<String, EntryRef>,
    archives: &Utf8Path,
) -> Result<Result<Record, Refusal>> {
    let mut transitive_deps = BTreeMap::new();
    for (name, theirs) in &entry.record.transitive_deps {
        let Some(ours) = adopted.get(&theirs.entry) else {
            return Ok(Err(Refusal::Unfit(format!("`{name}`, which it needs, was left out"))));
        };
        transitive_deps.insert(name.clone(), ours.clone());
    }
    if let Some(record) = sources.store.copy_of(&entry.record, &transitive_deps) {
        return Ok(Ok(record));
    }
    let archive = archives.join(entry.archive.file_name());
    let outcome = entry.adopt(sources.store, &archive, &transitive_deps, sources.cancel)?;
    Ok(outcome.map(|ours| ours.record))
}

/// Writes the archives into a folder, and returns the index.
fn extract(file: &Utf8Path, folder: &Utf8Path, cancel: &Cancel) -> Result<Index> {
    let opened = fs::File::open(file)
        .map_err(|cause| Error::input(cause.to_string()).help("check the file's name"))?;
    let mut tar = tar::Archive::new(cancel.reader(io::BufReader::new(opened)));
    let mut members = tar.entries().map_err(|cause| malformed(file, cause))?;
    let index = match members.next() {
        Some(Ok(first)) if first.size() > INDEX_LIMIT => {
            return Err(malformed(file, format!("its index is over {}", ByteSize(INDEX_LIMIT))));
        }
        Some(Ok(first)) => read_index(file, first)?,
        // The parser's own message would quote the bytes.
        Some(Err(_)) => return Err(malformed(file, "its start is not that of a tar file")),
        None => return Err(malformed(file, "it is empty")),
    };

    let mut expected_sizes = BTreeMap::new();
    for entry in &index.entries {
        expected_sizes.insert(entry.archive.file_name(), entry.archive.size);
    }
    for source in &index.sources {
        expected_sizes.insert(source.archive.file_name(), source.archive.size);
    }
    for member in members {
        cancel.check()?;
        let mut member = member.map_err(|cause| malformed(file, cause))?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let Some(expected_size) = expected_sizes.remove(&name) else { continue };
        let size = io::copy(&mut member, &mut fs::File::create(folder.join(&name))?)?;
        if size != expected_size {
            return Err(malformed(file, format!("{name} has the wrong length")));
        }
    }
    if let Some(name) = expected_sizes.keys().next() {
        return Err(malformed(file, format!("{name} is missing")));
    }
    Ok(index)
}

fn read_index(file: &Utf8Path, json: impl io::Read) -> Result<Index> {
    let document: serde_json::Value =
        serde_json::from_reader(json).map_err(|cause| malformed(file, cause))?;
    if document["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        let message = format!("{file} was exported by a later xtask");
        return Err(Error::input(message).help("upgrade this one"));
    }
    let index: Index = serde_json::from_value(document).map_err(|cause| malformed(file, cause))?;
    if !index.entries.iter().all(RemoteRecord::is_well_formed) {
        return Err(malformed(file, "an entry is misnamed"));
    }
    Ok(index)
}

fn malformed(file: &Utf8Path, cause: impl Display) -> Error {
    let cause = cause.to_string();
    let message =
        format!("{file} is cut short, or is not an exported cache: {}", cause.escape_debug());
    let help = "give the whole file that `xtask cache export` wrote, \
                unpacked if it was compressed since";
    Error::input(message).help(help)
}

fn damaged(file: &Utf8Path, package: &str, how: &str) -> Error {
    Error::input(format!("`{package}` in {file} is damaged: {how}"))
        .help("copy the file again, or export it again")
}

fn left_out(theirs: &Record, why: &str) -> Error {
    let top = theirs.store_root().parent().unwrap_or(theirs.store_root());
    let help = format!("it will be built from its source; with XTASK_CACHE_DIR={top} it would fit");
    Error::failed(format!("the build of `{}` is left out: {why}", theirs.package)).help(help)
}

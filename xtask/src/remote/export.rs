//! Writing the one file that carries entries and sources to a machine with no network.

use super::{
    export_index::{Index, PackedSource},
    packed_archive::{self, PackedArchive},
    remote_record::{FORMAT, RemoteRecord},
};
use crate::{
    files,
    model::{Cancel, Digest, Result},
    source::Tree,
    store::{Record, Store},
};
use camino::Utf8Path;
use fs_err as fs;
use std::{collections::BTreeMap, io};

pub struct Export<'a> {
    /// Each entry comes after its dependencies.
    pub entries: Vec<&'a Record>,
    pub sources: &'a BTreeMap<Digest, Tree>,
}

impl Export<'_> {
    pub fn write(&self, store: &Store, into: impl io::Write, cancel: &Cancel) -> Result<()> {
        let (_cleanup, scratch) = store.scratch()?;
        let index = Index {
            format: FORMAT,
            entries: self.pack_entries(&scratch, cancel)?,
            sources: self.pack_sources(&scratch, cancel)?,
            heads: self.carried_heads(store),
        };
        let index_file = scratch.join("index.json");
        let mut members = vec![index_file.clone()];
        members.extend(files::children(&scratch));
        files::write_json(&index_file, &index)?;

        let mut builder = tar::Builder::new(into);
        for file in members {
            let size = fs::metadata(&file)?.len();
            let mut header = packed_archive::header(tar::EntryType::Regular, 0o644, size);
            let contents = cancel.reader(fs::File::open(&file)?);
            builder.append_data(&mut header, file.file_name().unwrap_or_default(), contents)?;
        }
        Ok(builder.finish()?)
    }

    fn pack_entries(&self, folder: &Utf8Path, cancel: &Cancel) -> Result<Vec<RemoteRecord>> {
        // An archive's name is its checksum, which is known only once it is written.
        let draft = folder.join("packed");
        let mut entries = Vec::new();
        for record in &self.entries {
            let entry = RemoteRecord::pack(record, &draft, cancel)?;
            fs::rename(&draft, folder.join(entry.archive.file_name()))?;
            entries.push(entry);
        }
        Ok(entries)
    }

    fn pack_sources(&self, folder: &Utf8Path, cancel: &Cancel) -> Result<Vec<PackedSource>> {
        let draft = folder.join("packed");
        let mut sources = Vec::new();
        for (id, tree) in self.sources {
            let archive = PackedArchive::pack(&tree.folder, &tree.record.files, &draft, cancel)?;
            fs::rename(&draft, folder.join(archive.file_name()))?;
            sources.push(PackedSource { id: id.clone(), archive, record: tree.record.clone() });
        }
        Ok(sources)
    }

    /// Returns the heads of those followed branches whose commits are among the sources.
    fn carried_heads(&self, store: &Store) -> BTreeMap<String, String> {
        let mut heads = BTreeMap::new();
        for file in files::children(&store.heads_folder()) {
            if let Some(name) = file.file_name()
                && let Ok(commit) = fs::read_to_string(&file)
                && self.sources.values().any(|tree| tree.record.identity.contains(&commit))
            {
                heads.insert(name.to_owned(), commit);
            }
        }
        heads
    }
}

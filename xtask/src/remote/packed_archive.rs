//! A folder as a tar.zst. Its inventory travels beside it, and alone decides what unpacking makes.

use crate::{
    files::{self, Inventory, Item, ZstdReader, ZstdWriter},
    model::{Cancel, Digest, Result},
};
use camino::Utf8Path;
use fs_err::{self as fs, os::unix::fs::OpenOptionsExt};
use serde::{Deserialize, Serialize};
use std::io::{self, BufReader, Read, Write};
use tar::{EntryType, Header};

#[derive(Clone, Serialize, Deserialize)]
pub struct PackedArchive {
    pub sha256: Digest,
    pub size: u64,
}

/// The text says how an archive is wrong.
pub type Damage = String;

impl PackedArchive {
    pub fn file_name(&self) -> String {
        format!("{}.tar.zst", self.sha256)
    }

    /// The same files give the same bytes.
    pub fn pack(
        folder: &Utf8Path,
        inventory: &Inventory,
        archive: &Utf8Path,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut builder = tar::Builder::new(ZstdWriter::new(fs::File::create(archive)?));
        for (name, item) in &inventory.0 {
            let name = &files::on_disk(name.as_str().into());
            match item {
                Item::Folder => {
                    let mut header = header(EntryType::Directory, 0o755, 0);
                    builder.append_data(&mut header, name, io::empty())?;
                }
                Item::Link(target) => {
                    let mut header = header(EntryType::Symlink, 0o777, 0);
                    builder.append_link(&mut header, name, files::on_disk(target))?;
                }
                Item::File { size, executable, .. } => {
                    let mode = if *executable { 0o755 } else { 0o644 };
                    let mut header = header(EntryType::Regular, mode, *size);
                    let contents = fs::File::open(folder.join_os(name))?.take(*size);
                    builder.append_data(&mut header, name, cancel.reader(contents))?;
                }
            }
        }
        builder.into_inner()?.flush()?;
        Self::of(archive)
    }

    fn of(archive: &Utf8Path) -> Result<Self> {
        Ok(Self {
            sha256: Digest::of_reader(fs::File::open(archive)?)?,
            size: fs::metadata(archive)?.len(),
        })
    }

    /// `folder` must be empty.
    pub fn unpack(
        &self,
        archive: &Utf8Path,
        inventory: &Inventory,
        folder: &Utf8Path,
        cancel: &Cancel,
    ) -> Result<Result<(), Damage>> {
        if Self::of(archive)?.sha256 != self.sha256 {
            return Ok(Err("its archive has the wrong checksum".into()));
        }
        if let Some(name) = inventory.0.keys().find(|name| !lies_in_a_folder_of(inventory, name)) {
            return Ok(Err(format!("its item `{name}` leads outside its directory")));
        }
        fs::create_dir_all(folder)?;
        for (name, item) in &inventory.0 {
            let path = folder.join_os(files::on_disk(name.as_str().into()));
            match item {
                Item::Folder => fs::create_dir(path)?,
                Item::Link(target) => fs::os::unix::fs::symlink(files::on_disk(target), path)?,
                Item::File { .. } => {}
            }
        }
        let unpacked = write_files(archive, inventory, folder, cancel);
        cancel.check()?;
        if let Err(cause) = unpacked {
            // A full disk is no fault of the archive.
            if matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
                return Err(cause.into());
            }
            return Ok(Err(format!("its archive can't be unpacked: {cause}")));
        }
        match inventory.damage(folder, &mut files::FileHashes::default()) {
            Some(damage) => Ok(Err(damage)),
            None => Ok(Ok(())),
        }
    }
}

pub fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// If every item lies in a listed folder, nothing is written through a link or above the top.
fn lies_in_a_folder_of(inventory: &Inventory, name: &str) -> bool {
    if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return false;
    }
    match name.rsplit_once('/') {
        Some((parent, _)) => inventory.0.get(parent) == Some(&Item::Folder),
        None => true,
    }
}

fn write_files(
    archive: &Utf8Path,
    inventory: &Inventory,
    folder: &Utf8Path,
    cancel: &Cancel,
) -> io::Result<()> {
    // The limit leaves room for every header, with the longest names. An archive that unpacks to
    // more is cut off.
    let limit = inventory.size().saturating_add((inventory.0.len() as u64 + 1) * (16 << 10));
    let reader = ZstdReader::new(BufReader::new(fs::File::open(archive)?));
    for entry in tar::Archive::new(cancel.reader(reader.take(limit))).entries()? {
        let mut entry = entry?;
        let name = files::as_listed(entry.path()?);
        if let Some(Item::File { executable, size, .. }) = inventory.0.get(name.as_str()) {
            let mode = if *executable { 0o777 } else { 0o666 };
            let mut file = fs::OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(files::on_disk(&folder.join(name)))?;
            io::copy(&mut entry.by_ref().take(*size), &mut file)?;
        }
    }
    Ok(())
}

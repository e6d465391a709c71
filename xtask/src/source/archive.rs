//! Unpacking tar and zip archives, and refusing those that reach outside their folder or never end.

use super::members::Members;
use crate::{
    files::{self, on_disk},
    model::{Cancel, Error, ErrorKind, Result, Unpacking, variable},
};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use fs_err::{self as fs, os::unix::fs::OpenOptionsExt};
use std::{
    io::{self, BufReader, Read, Seek},
    os::unix::fs::MetadataExt,
};
use tar::EntryType;

const DEFAULT_SIZE_LIMIT: u64 = 32 << 30;
const LIMIT_VARIABLE: &str = "XTASK_MAX_UNPACKED_SIZE";
const MAX_ITEMS: usize = 2_000_000;
const MAX_LINK_LENGTH: u64 = 4096;
/// At most this much is read of what follows the last entry of a tar file.
const MAX_TRAILER_SIZE: u64 = 1 << 20;

/// Unpacks to `tree`. An archive that holds one folder gives that folder's contents.
pub fn unpack(archive: &Utf8Path, how: &Unpacking, tree: &Utf8Path, cancel: &Cancel) -> Result<()> {
    if let Unpacking::KeptAs(name) = how {
        fs::create_dir_all(tree)?;
        io::copy(&mut fs::File::open(archive)?, &mut fs::File::create(tree.join(name))?)?;
        return Ok(());
    }
    let mut unpacker = Unpacker {
        folder: tree.with_extension("unpacked"),
        size_limit: size_limit()?,
        cancel: cancel.clone(),
        size: 0,
        items: 0,
        symlinks: Vec::new(),
    };
    fs::create_dir_all(&unpacker.folder)?;

    // The first bytes tell the format, since a download's name may not.
    let mut file = BufReader::new(fs::File::open(archive)?);
    let mut magic = Vec::new();
    file.by_ref().take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match magic[..] {
        [b'P', b'K', 3 | 5, _] => unpacker.add_zip(file)?,
        [0x1f, 0x8b, ..] => unpacker.add_compressed_tar(Members::gzip(file))?,
        [0xfd, b'7', b'z', b'X'] => {
            unpacker.add_compressed_tar(lzma_rust2::XzReader::new(file, true))?
        }
        [b'B', b'Z', b'h', _] => unpacker.add_compressed_tar(Members::bzip2(file))?,
        [0x28, 0xb5, 0x2f, 0xfd] => unpacker.add_compressed_tar(files::ZstdReader::new(file))?,
        _ => unpacker.add_plain_tar(file)?,
    }
    unpacker.finish(how, tree)
}

fn size_limit() -> Result<u64> {
    match variable(LIMIT_VARIABLE) {
        Some(text) => crate::config::size(&text).map_err(|error| error.context(LIMIT_VARIABLE)),
        None => Ok(DEFAULT_SIZE_LIMIT),
    }
}

struct Unpacker {
    folder: Utf8PathBuf,
    size_limit: u64,
    cancel: Cancel,
    /// The bytes and the items that have been unpacked so far.
    size: u64,
    items: usize,
    /// These are made last, so that nothing is ever written through one.
    symlinks: Vec<Symlink>,
}

struct Symlink {
    path: Utf8PathBuf,
    target: Utf8PathBuf,
}

impl Unpacker {
    fn add_compressed_tar(&mut self, reader: impl Read) -> Result<()> {
        self.add_tar(reader).map(drop)
    }

    /// With no checksum to show it, a file that was cut between two entries would pass for whole.
    fn add_plain_tar(&mut self, file: impl Read) -> Result<()> {
        // A whole one ends with two blocks of zeros, and reading its entries takes only the first.
        if self.add_tar(file)? == 0 && self.items > 0 {
            return Err(unreadable(io::Error::other("it lacks the mark that ends a tar file")));
        }
        Ok(())
    }

    /// Returns the number of bytes that follow the entries.
    fn add_tar(&mut self, reader: impl Read) -> Result<u64> {
        let mut archive = tar::Archive::new(self.cancel.reader(reader));
        for entry in archive.entries().map_err(unreadable)? {
            self.add_tar_entry(entry.map_err(unreadable)?)?;
        }
        // The compression's own checksum comes after the last entry.
        let mut trailer = archive.into_inner().take(MAX_TRAILER_SIZE);
        io::copy(&mut trailer, &mut io::sink()).map_err(unreadable)
    }

    fn add_tar_entry(&mut self, entry: tar::Entry<impl Read>) -> Result<()> {
        let name = files::as_listed(entry.path().map_err(unreadable)?);
        let target = entry.link_name().map_err(unreadable)?.map(files::as_listed);
        match (entry.header().entry_type(), target) {
            (EntryType::Directory, _) => self.add_folder(&name),
            (EntryType::Symlink, Some(target)) => self.add_symlink(&name, target),
            (EntryType::Link, Some(target)) => self.add_hard_link(&name, &target),
            (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                let mode = entry.header().mode().unwrap_or(0);
                self.add_file(&name, mode, entry.size(), entry)
            }
            // Devices, pipes and global headers are no part of a source.
            _ => Ok(()),
        }
    }

    fn add_zip(&mut self, reader: impl Read + Seek) -> Result<()> {
        let mut archive = zip::ZipArchive::new(reader).map_err(unreadable)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(unreadable)?;
            let name = Utf8PathBuf::from(entry.name());
            // The Finder adds this beside the folder that it was asked to pack.
            if name.starts_with("__MACOSX") {
                continue;
            }
            if entry.is_dir() {
                self.add_folder(&name)?;
            } else if entry.is_symlink() {
                let target = io::read_to_string(entry.take(MAX_LINK_LENGTH)).map_err(unreadable)?;
                self.add_symlink(&name, target.into())?;
            } else {
                let mode = entry.unix_mode().unwrap_or(0);
                self.add_file(&name, mode, entry.size(), self.cancel.reader(entry))?;
            }
        }
        Ok(())
    }

    /// Counts and checks an item, makes the folders above it, and returns its path.
    fn prepare_path(&mut self, name: &Utf8Path) -> Result<Utf8PathBuf> {
        self.items += 1;
        if self.items > MAX_ITEMS {
            return Err(Error::input(format!("the archive holds more than {MAX_ITEMS} files"))
                .help("unpack it, and use `path`"));
        }
        if !files::stays_inside(name) {
            return Err(leads_outside(name));
        }
        let path = self.folder.join(files::normalize(name));
        fs::create_dir_all(on_disk(path.parent().unwrap_or(&path)))?;
        Ok(path)
    }

    fn add_folder(&mut self, name: &Utf8Path) -> Result<()> {
        Ok(fs::create_dir_all(on_disk(&self.prepare_path(name)?))?)
    }

    fn add_symlink(&mut self, name: &Utf8Path, target: Utf8PathBuf) -> Result<()> {
        let path = self.prepare_path(name)?;
        self.symlinks.push(Symlink { path, target });
        Ok(())
    }

    /// A hard link becomes a copy.
    fn add_hard_link(&mut self, name: &Utf8Path, target: &Utf8Path) -> Result<()> {
        let original = fs::File::open(on_disk(&self.prepare_path(target)?)).map_err(unreadable)?;
        let metadata = original.metadata()?;
        if files::normalize(name) == files::normalize(target) {
            // Copying a file onto itself would empty it.
            return Ok(());
        }
        self.add_file(name, metadata.mode(), metadata.len(), original)
    }

    fn add_file(
        &mut self,
        name: &Utf8Path,
        mode: u32,
        size: u64,
        contents: impl Read,
    ) -> Result<()> {
        self.size = self.size.saturating_add(size);
        if self.size > self.size_limit {
            let limit = ByteSize(self.size_limit);
            return Err(Error::input(format!("the archive expands to more than {limit}"))
                .help(format!("if that is right, raise the limit with {LIMIT_VARIABLE}")));
        }
        // Of the archive's mode only the executable bit counts. The umask decides the rest.
        let is_executable = mode & 0o100 != 0;
        let mut file = fs::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(if is_executable { 0o777 } else { 0o666 })
            .open(on_disk(&self.prepare_path(name)?))?;
        // One byte more is enough to show a file that is longer than its header says.
        let mut bounded = contents.take(size.saturating_add(1));
        let written = io::copy(&mut bounded, &mut file).map_err(unreadable)?;
        if written != size {
            return Err(unreadable(io::Error::other(format!("{name} has the wrong length"))));
        }
        Ok(())
    }

    fn finish(self, how: &Unpacking, tree: &Utf8Path) -> Result<()> {
        for Symlink { path, target } in &self.symlinks {
            // `prepare_path` made each link's parents as real folders, so a link with another
            // below it fails here.
            if fs::os::unix::fs::symlink(on_disk(target), on_disk(path)).is_err() {
                return Err(leads_outside(path.strip_prefix(&self.folder).unwrap_or(path)));
            }
        }
        let top = self.top_folder(how)?;
        for symlink in &self.symlinks {
            symlink.check_stays_inside(&top)?;
        }
        Ok(fs::rename(top, tree)?)
    }

    /// Returns the folder whose contents are the source.
    fn top_folder(&self, how: &Unpacking) -> Result<Utf8PathBuf> {
        let mut items = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            items.push(files::as_listed(entry?.path()));
        }
        match &items[..] {
            [] => Err(Error::input("the archive is empty").help("check that it is the right file")),
            [only] if is_wrapping_folder(only, how) => Ok(only.clone()),
            _ => Ok(self.folder.clone()),
        }
    }
}

impl Symlink {
    /// The target must stay inside both as it is written and with other links followed.
    fn check_stays_inside(&self, top: &Utf8Path) -> Result<()> {
        let name = self.path.strip_prefix(top).unwrap_or(&self.path);
        let as_written = name.with_file_name(&self.target);
        let resolved = files::real_path(&self.path.with_file_name(&self.target));
        if !files::stays_inside(&as_written) || !files::normalize(&resolved).starts_with(top) {
            return Err(leads_outside(name));
        }
        Ok(())
    }
}

/// A lone bin/, include/ or lib/ is a prefix's contents, and no wrapping.
fn is_wrapping_folder(path: &Utf8Path, how: &Unpacking) -> bool {
    let is_part_of_prefix =
        *how == Unpacking::Usual && matches!(path.file_name(), Some("bin" | "include" | "lib"));
    path.is_dir() && !path.is_symlink() && !is_part_of_prefix
}

/// Blames the archive, unless the cause is an interrupt or has a cure of its own, as a full disk
/// does.
fn unreadable(cause: impl Into<io::Error>) -> Error {
    let error = Error::from(cause.into());
    if error.help.is_some() || error.kind == ErrorKind::Interrupted {
        return error;
    }
    let cause = error.message.escape_debug();
    Error::input(format!("the archive is cut short, or is not an archive: {cause}")).help(
        "it must be a whole zip or tar file, plain or compressed with gzip, xz, bzip2 or zstd",
    )
}

fn leads_outside(name: &Utf8Path) -> Error {
    Error::input(format!("the archive's entry `{name}` leads outside its directory"))
        .help("don't trust this archive; get it again from its makers")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Unpacks a tar file of these empty files, and returns the files that the tree then holds.
    fn unpacked(names: &[&str]) -> Result<Vec<String>> {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(scratch.path()).unwrap();
        let mut builder = tar::Builder::new(Vec::new());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.set_size(0);
            builder.append_data(&mut header, name, io::empty()).unwrap();
        }
        fs::write(folder.join("archive"), builder.into_inner().unwrap()).unwrap();
        let tree = folder.join("tree");
        unpack(&folder.join("archive"), &Unpacking::Usual, &tree, &Cancel::default())?;
        let inventory = files::Inventory::of(&tree, &mut Default::default(), &Cancel::default())?;
        Ok(inventory.files().map(ToString::to_string).collect())
    }

    #[test]
    fn a_lone_folder_gives_its_contents() {
        assert_eq!(unpacked(&["zlib-1.3/a.c", "zlib-1.3/b.c"]).unwrap(), ["a.c", "b.c"]);
    }

    #[test]
    fn a_lone_include_folder_stays() {
        assert_eq!(unpacked(&["include/a.h"]).unwrap(), ["include/a.h"]);
    }

    #[test]
    fn an_empty_archive_is_refused() {
        assert_eq!(unpacked(&[]).unwrap_err().message, "the archive is empty");
    }
}

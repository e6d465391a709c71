//! Unpacking tar and zip archives, and refusing those that reach outside their folder or never end.

use crate::{
    files,
    model::{Cancel, Error, Result, variable},
};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use fs_err::{self as fs, os::unix::fs::OpenOptionsExt};
use std::io::{self, BufReader, Read, Seek};

const DEFAULT_SIZE_LIMIT: u64 = 32 << 30;
const LIMIT_VARIABLE: &str = "XTASK_MAX_UNPACKED_SIZE";
const MAX_ITEMS: usize = 2_000_000;

/// Unpacks to `tree`. An archive that holds one folder gives that folder's contents.
pub fn unpack(archive: &Utf8Path, tree: &Utf8Path, cancel: &Cancel) -> Result<()> {
    let limit = variable(LIMIT_VARIABLE).map(|text| crate::config::size(&text)).transpose();
    let limit = limit.map_err(|error| error.context(LIMIT_VARIABLE))?.unwrap_or(DEFAULT_SIZE_LIMIT);
    let mut output = Output {
        folder: tree.with_extension("unpacked"),
        limit,
        cancel: cancel.clone(),
        size: 0,
        items: 0,
        links: Vec::new(),
    };
    fs::create_dir_all(&output.folder)?;

    let (mut file, mut magic) = (BufReader::new(fs::File::open(archive)?), Vec::new());
    file.by_ref().take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match magic[..] {
        [b'P', b'K', 3 | 5, _] => output.add_zip(file),
        [0x1f, 0x8b, ..] => output.add_tar(flate2::bufread::MultiGzDecoder::new(file)),
        [0xfd, b'7', b'z', b'X'] => output.add_tar(lzma_rust2::XzReader::new(file, true)),
        [b'B', b'Z', b'h', _] => output.add_tar(bzip2::bufread::MultiBzDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd] => output.add_tar(files::ZstdReader::new(file)),
        _ => output.add_tar(file),
    }?;
    output.finish(tree)
}

struct Output {
    folder: Utf8PathBuf,
    limit: u64,
    cancel: Cancel,
    size: u64,
    items: usize,
    /// Made last, so that nothing is ever written through one.
    links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

fn unreadable(cause: impl Into<io::Error>) -> Error {
    let error = Error::from(cause.into());
    if error.help.is_some() || error.kind == crate::model::ErrorKind::Interrupted {
        return error;
    }
    Error::input(format!(
        "the archive is cut short, or is no archive: {}",
        error.message.escape_debug()
    ))
    .help("it must be a whole zip or tar file, plain or compressed with gzip, xz, bzip2 or zstd")
}

fn escapes(name: &Utf8Path) -> Error {
    Error::input(format!("the archive's entry `{name}` leads outside its folder"))
        .help("don't trust this archive; get it again from its makers")
}

impl Output {
    fn add_tar(&mut self, reader: impl Read) -> Result<()> {
        use tar::EntryType;
        let mut archive = tar::Archive::new(self.cancel.reader(reader));
        for entry in archive.entries().map_err(unreadable)? {
            let mut entry = entry.map_err(unreadable)?;
            let name = files::utf8(entry.path().map_err(unreadable)?.into())?;
            let target = entry
                .link_name()
                .map_err(unreadable)?
                .map(|target| files::utf8(target.into()))
                .transpose()?;
            match (entry.header().entry_type(), target) {
                (EntryType::Directory, _) => fs::create_dir_all(self.place(&name)?)?,
                (EntryType::Symlink, Some(target)) => self.add_link(&name, target)?,
                (EntryType::Link, Some(target)) => {
                    let original = fs::File::open(self.place(&target)?).map_err(unreadable)?;
                    let metadata = original.metadata()?;
                    let mode = std::os::unix::fs::MetadataExt::mode(&metadata);
                    if files::normalize(&name) != files::normalize(&target) {
                        self.add_file(&name, mode, metadata.len(), original)?;
                    }
                }
                (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                    self.add_file(
                        &name,
                        entry.header().mode().unwrap_or(0),
                        entry.size(),
                        &mut entry,
                    )?;
                }
                _ => {}
            }
        }
        // The compression's own checksum comes after the last entry.
        io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink())
            .map(drop)
            .map_err(unreadable)
    }

    fn add_zip(&mut self, reader: impl Read + Seek) -> Result<()> {
        let mut archive = zip::ZipArchive::new(reader).map_err(unreadable)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(unreadable)?;
            let name = Utf8PathBuf::from(entry.name());
            if entry.is_dir() {
                fs::create_dir_all(self.place(&name)?)?;
            } else if entry.is_symlink() {
                let target = io::read_to_string(entry.take(4096)).map_err(unreadable)?;
                self.add_link(&name, target.into())?;
            } else if !name.starts_with("__MACOSX") {
                self.add_file(
                    &name,
                    entry.unix_mode().unwrap_or(0),
                    entry.size(),
                    self.cancel.reader(&mut entry),
                )?;
            }
        }
        Ok(())
    }

    fn place(&mut self, name: &Utf8Path) -> Result<Utf8PathBuf> {
        self.items += 1;
        if self.items > MAX_ITEMS {
            return Err(Error::input(format!("the archive holds more than {MAX_ITEMS} files"))
                .help("unpack it, and use `path`"));
        }
        if !files::stays_inside(name) {
            return Err(escapes(name));
        }
        let path = self.folder.join(files::normalize(name));
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(path)
    }

    fn add_link(&mut self, name: &Utf8Path, target: Utf8PathBuf) -> Result<()> {
        let link = self.place(name)?;
        self.links.push((link, target));
        Ok(())
    }

    fn add_file(
        &mut self,
        name: &Utf8Path,
        mode: u32,
        size: u64,
        contents: impl Read,
    ) -> Result<()> {
        self.size = self.size.saturating_add(size);
        if self.size > self.limit {
            return Err(Error::input(format!(
                "the archive expands to more than {}",
                ByteSize(self.limit)
            ))
            .help(format!("if that is right, raise the limit with {LIMIT_VARIABLE}")));
        }
        let mode = if mode & 0o100 == 0 { 0o666 } else { 0o777 };
        let mut file = fs::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(mode)
            .open(self.place(name)?)?;
        if io::copy(&mut contents.take(size.saturating_add(1)), &mut file).map_err(unreadable)?
            != size
        {
            return Err(unreadable(io::Error::other(format!("{name} has the wrong length"))));
        }
        Ok(())
    }

    fn finish(self, tree: &Utf8Path) -> Result<()> {
        for (link, target) in &self.links {
            // `place` made each link's parents as real folders, so one that lies below another link
            // fails here.
            fs::os::unix::fs::symlink(target, link)
                .map_err(|_| escapes(link.strip_prefix(&self.folder).unwrap_or(link)))?;
        }
        let top = match &files::children(&self.folder)[..] {
            [] => {
                return Err(
                    Error::input("the archive is empty").help("check that it is the right file")
                );
            }
            // A lone bin/ or include/ is a prefix's contents, and no wrapping.
            [only]
                if only.is_dir()
                    && !only.is_symlink()
                    && !matches!(only.file_name(), Some("bin" | "include" | "lib")) =>
            {
                only.clone()
            }
            _ => self.folder.clone(),
        };
        for (link, target) in &self.links {
            let name = link.strip_prefix(&top).unwrap_or(link);
            let resolved = files::real_path(&link.with_file_name(target));
            if !files::stays_inside(&name.with_file_name(target))
                || !files::normalize(&resolved).starts_with(&top)
            {
                return Err(escapes(name));
            }
        }
        Ok(fs::rename(top, tree)?)
    }
}

//! The contents of a folder, as data that can be stored, checked and copied.

use super::{FileHashes, as_listed, on_disk, stays_inside};
use crate::model::{Cancel, Digest, Error, Result};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err::{self as fs, os::unix::fs::OpenOptionsExt};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, io, os::unix::fs::PermissionsExt, time::SystemTime};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    Folder,
    File { size: u64, sha256: Digest, executable: bool },
    Link(Utf8PathBuf),
}

/// Each relative path maps to its item. A folder sorts before what it holds. The paths are
/// `as_listed`, and so must go through `on_disk`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory(pub BTreeMap<String, Item>);

/// This is deeper than any real tree, and puts an end to links that lead in a circle.
const MAX_DEPTH: usize = 100;

impl Inventory {
    /// Lists everything in a folder of ours, and follows no link.
    pub fn of(root: &Utf8Path, hashes: &mut FileHashes, cancel: &Cancel) -> Result<Self> {
        let mut inventory = Self::default();
        inventory.add(root, Utf8Path::new(""), hashes, false, cancel)?;
        Ok(inventory)
    }

    /// Lists a user's source folder without its build trees and version control, and with what its
    /// outward links point to.
    pub fn of_source(root: &Utf8Path, hashes: &mut FileHashes, cancel: &Cancel) -> Result<Self> {
        let mut inventory = Self::default();
        inventory.add(root, Utf8Path::new(""), hashes, true, cancel)?;
        Ok(inventory)
    }

    /// Lists the files and links that this user can read, in somebody else's folder.
    pub fn of_readable(root: &Utf8Path, hashes: &mut FileHashes, cancel: &Cancel) -> Result<Self> {
        let mut inventory = Self::default();
        for path in super::walk(root, |_| true) {
            cancel.check()?;
            if let Ok(item) = Item::at(&path, hashes) {
                inventory.0.insert(path.strip_prefix(root).unwrap_or(&path).to_string(), item);
            }
        }
        Ok(inventory)
    }

    fn add(
        &mut self,
        root: &Utf8Path,
        folder: &Utf8Path,
        hashes: &mut FileHashes,
        is_source: bool,
        cancel: &Cancel,
    ) -> Result<()> {
        if folder.components().count() > MAX_DEPTH {
            return Err(Error::input(format!(
                "{root} holds directories more than {MAX_DEPTH} deep"
            ))
            .help("look for a symbolic link that leads back to a directory above it"));
        }
        cancel.check()?;
        for entry in fs::read_dir(on_disk(&root.join(folder)))? {
            let name = folder.join(as_listed(entry?.file_name()));
            let path = root.join(&name);
            let mut metadata = fs::symlink_metadata(on_disk(&path))?;
            if metadata.is_symlink() && is_source && name.ends_with(super::COMPILE_COMMANDS) {
                // It leads into a build, for an editor.
                continue;
            }
            if metadata.is_symlink() {
                let target = as_listed(fs::read_link(on_disk(&path))?);
                if is_source
                    && let Ok(outside) = on_disk(&path).metadata()
                    && !stays_inside(&folder.join(&target))
                    && !leads_back(&path)
                {
                    metadata = outside;
                } else {
                    self.0.insert(name.into(), Item::Link(target));
                    continue;
                }
            }
            if metadata.is_file() && !(is_source && name.ends_with(".git")) {
                self.0.insert(name.into(), Item::file(&path, &metadata, hashes)?);
            } else if metadata.is_dir() && (!is_source || super::is_source_folder(&path)) {
                let before = self.0.len();
                self.add(root, &name, hashes, is_source, cancel)?;
                // In a source, an empty folder is no content: git doesn't keep one, and `build/`
                // would be one.
                if !is_source || self.0.len() > before {
                    self.0.insert(name.into(), Item::Folder);
                }
            }
        }
        Ok(())
    }

    pub fn digest(&self) -> Digest {
        Digest::of_parts(self.0.iter().flat_map(|(name, item)| {
            let contents = match item {
                Item::Folder => "folder".to_owned(),
                Item::File { sha256, executable, .. } => format!("file {sha256} {executable}"),
                Item::Link(target) => format!("link {target}"),
            };
            [name.clone(), contents]
        }))
    }

    pub fn files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.0
            .iter()
            .filter(|(_, item)| **item != Item::Folder)
            .map(|(name, _)| Utf8Path::new(name))
    }

    pub fn size(&self) -> u64 {
        let mut total: u64 = 0;
        for item in self.0.values() {
            if let Item::File { size, .. } = item {
                // The sizes may come from a remote, and be anything.
                total = total.saturating_add(*size);
            }
        }
        total
    }

    /// Describes the first way in which `root` no longer holds these items.
    pub fn damage(&self, root: &Utf8Path, hashes: &mut FileHashes) -> Option<String> {
        for (name, item) in &self.0 {
            match Item::at(&root.join(name), hashes) {
                Ok(found) if found == *item => {}
                Ok(_) => return Some(format!("{name} was altered")),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Some(format!("{name} is missing"));
                }
                Err(error) => return Some(format!("{name} can't be read: {error}")),
            }
        }
        None
    }

    /// Every copy is writable and gets one mtime, so that Make never takes a shipped `configure`
    /// for out of date.
    pub fn copy(&self, from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
        let now = SystemTime::now();
        fs::create_dir_all(to)?;
        for (name, item) in &self.0 {
            let name = on_disk(name.as_str().into());
            let (original, path) = (from.join_os(&name), to.join_os(&name));
            match item {
                Item::Folder => fs::create_dir(path)?,
                Item::Link(target) => fs::os::unix::fs::symlink(on_disk(target), path)?,
                Item::File { executable, .. } => {
                    let mode = if *executable { 0o777 } else { 0o666 };
                    let copy = fs::OpenOptions::new()
                        .write(true)
                        .create_new(true)
                        .mode(mode)
                        .open(path)?;
                    io::copy(&mut fs::File::open(original)?.file(), &mut copy.file())?;
                    copy.set_modified(now)?;
                }
            }
        }
        Ok(())
    }
}

/// Says whether a link points at or above a folder that was passed on the way to it.
fn leads_back(link: &Utf8Path) -> bool {
    let target = super::real_path(link);
    link.ancestors().skip(1).any(|folder| super::real_path(folder).starts_with(&target))
}

impl Item {
    pub fn at(path: &Utf8Path, hashes: &mut FileHashes) -> io::Result<Self> {
        let metadata = on_disk(path).symlink_metadata()?;
        if metadata.is_dir() {
            Ok(Self::Folder)
        } else if metadata.is_symlink() {
            Ok(Self::Link(as_listed(on_disk(path).read_link()?)))
        } else {
            Self::file(path, &metadata, hashes)
        }
    }

    fn file(
        path: &Utf8Path,
        metadata: &std::fs::Metadata,
        hashes: &mut FileHashes,
    ) -> io::Result<Self> {
        let executable = metadata.permissions().mode() & 0o100 != 0;
        Ok(Self::File {
            size: metadata.len(),
            sha256: hashes.digest_with(path, metadata)?,
            executable,
        })
    }
}

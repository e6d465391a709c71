//! Replacing a file of the user's, so that a link to it and its mode stay.

use super::{draft_beside, real_path};
use crate::model::{Error, Result};
use camino::Utf8Path;
use std::{
    fs::File,
    io::{self, Write},
};

pub fn rewrite(file: &Utf8Path, contents: &str) -> Result<()> {
    rewrite_with(file, |draft| Ok(draft.write_all(contents.as_bytes())?))
}

/// Readers see the old contents or the new, never a part.
pub fn rewrite_with(file: &Utf8Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let real = real_path(file);
    let existing = real.symlink_metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Err(Error::input(format!(
            "{file} is a directory, a device, a pipe or a broken link"
        ))
        .help("only a plain file can be written here: name one, or move that away"));
    }
    let mut draft = draft_beside(&real)?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    write(draft.as_file_mut())?;
    draft.persist(&real).map_err(io::Error::from)?;
    Ok(())
}

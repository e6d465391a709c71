//! Names that aren't UTF-8, in a form that is.
//!
//! A source may hold such a name, as in its test data. In our lists each stray byte stands as a
//! character from the end of Unicode's last private plane, which no real name uses.

use camino::{Utf8Path, Utf8PathBuf};
use std::{
    borrow::Cow,
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

/// A stray byte stands as the character at this number plus its own.
const FIRST_ESCAPE: u32 = 0x10_FE00;

pub fn as_listed(path: impl AsRef<Path>) -> Utf8PathBuf {
    let mut text = String::new();
    for chunk in path.as_ref().as_os_str().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        let escape = |byte: &u8| char::from_u32(FIRST_ESCAPE + u32::from(*byte));
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text.into()
}

/// Undoes `as_listed`.
pub fn on_disk(path: &Utf8Path) -> Cow<'_, Path> {
    if path.as_str().is_ascii() {
        return path.as_std_path().into();
    }
    let mut bytes = Vec::new();
    for character in path.as_str().chars() {
        match u32::from(character).checked_sub(FIRST_ESCAPE) {
            Some(byte @ 0x80..=0xff) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    PathBuf::from(OsString::from_vec(bytes)).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn any_name_comes_back_as_it_was(bytes: Vec<u8>) {
            let name = PathBuf::from(OsString::from_vec(bytes));
            let listed = as_listed(&name);
            assert_eq!(on_disk(&listed).as_os_str(), name.as_os_str());
        }
    }
}

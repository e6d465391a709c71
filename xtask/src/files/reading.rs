//! Reading files of any size in bounded memory.

use bytesize::ByteSize;
use camino::Utf8Path;
use fs_err as fs;
use serde::de::DeserializeOwned;
use std::io::{self, Read};

/// No file that a person writes is larger than this.
pub const WRITTEN_FILE_LIMIT: u64 = 16 << 20;
/// No file that we or a build tool write, and that we then read whole, is larger than this.
const GENERATED_FILE_LIMIT: u64 = 1 << 30;

pub fn read_at_most(file: &Utf8Path, limit: u64) -> io::Result<Vec<u8>> {
    let opened = fs::File::open(file)?;
    // A device has no size to go by, and may never end.
    let size = opened.metadata()?.len();
    if size <= limit {
        let mut bytes = Vec::with_capacity(size as usize);
        if opened.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    let message = format!("{file} is larger than the limit of {}", ByteSize(limit));
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

pub fn read_lossy(file: &Utf8Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_at_most(file, GENERATED_FILE_LIMIT)?).into_owned())
}

/// Returns `None` for a file that is missing or damaged, since callers can make it again.
pub fn read_json<T: DeserializeOwned>(file: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&read_at_most(file, GENERATED_FILE_LIMIT).ok()?).ok()
}

/// A file that can't be read holds nothing.
pub fn holds(file: &Utf8Path, word: &str) -> bool {
    let Ok(opened) = fs::File::open(file) else { return false };
    let mut is_found = false;
    let _ = in_pieces(opened, |piece| {
        is_found |= memchr::memmem::find(piece, word.as_bytes()).is_some();
        Ok(())
    });
    is_found
}

/// Gives all that `reader` holds to `visit`, about a megabyte at a time. A piece ends after a line
/// end or a zero byte wherever it can, so that no path or word is cut in two.
pub fn in_pieces(
    mut reader: impl Read,
    mut visit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    const PIECE: usize = 1 << 20;
    const LONGEST_PIECE: usize = 32 * PIECE;
    let mut buffer = Vec::new();
    while reader.by_ref().take(PIECE as u64).read_to_end(&mut buffer)? == PIECE {
        let end = match memchr::memrchr2(0, b'\n', &buffer) {
            Some(last) => last + 1,
            None if buffer.len() < LONGEST_PIECE => continue,
            None => buffer.len(),
        };
        visit(&buffer[..end])?;
        buffer.drain(..end);
    }
    visit(&buffer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_end_with_lines_and_lose_nothing() {
        let text = "a line of some length\n".repeat(200_000);
        let mut pieces = Vec::new();
        let keep = |piece: &[u8]| {
            pieces.push(piece.to_vec());
            Ok(())
        };
        in_pieces(text.as_bytes(), keep).unwrap();
        assert!(pieces.len() > 1 && pieces.iter().all(|piece| piece.ends_with(b"\n")));
        assert_eq!(pieces.concat(), text.as_bytes());
    }
}

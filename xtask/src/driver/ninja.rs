//! The two logs that Ninja keeps in a build folder.
//!
//! `.ninja_log` has a row of text for each output, with the time and the command that made it.
//! `.ninja_deps` has what the compilers' depfiles said, again with a time for each output.

use crate::files;
use camino::Utf8Path;
use std::{collections::HashMap, io, ops::Range};

pub const LOG_FILE: &str = ".ninja_log";
const TIME_COLUMN: usize = 2;
const OUTPUT_COLUMN: usize = 3;

/// Drops these outputs from the log. Ninja then runs their commands, whatever the times say.
pub fn forget(build: &Utf8Path, is_forgotten: impl Fn(&Utf8Path) -> bool) -> io::Result<()> {
    edit_log(build, |row| !is_forgotten(&files::normalize(&build.join(&row[OUTPUT_COLUMN]))))
}

/// Puts every time in both logs, in nanoseconds, through `change`.
pub fn change_times(build: &Utf8Path, mut change: impl FnMut(i64) -> i64) -> io::Result<()> {
    edit_log(build, |row| {
        if let Ok(time) = row[TIME_COLUMN].parse() {
            row[TIME_COLUMN] = change(time).to_string();
        }
        true
    })?;
    let mut deps = DepsLog::read(build);
    let mut has_changed = false;
    for record in deps.records.values() {
        let Some(field) = deps.bytes[record.clone()][4..].first_chunk_mut() else { continue };
        let new = change(i64::from_le_bytes(*field)).to_le_bytes();
        has_changed |= new != *field;
        *field = new;
    }
    if has_changed {
        files::write_atomically(&build.join(DepsLog::FILE), deps.bytes)?;
    }
    Ok(())
}

/// `edit` may change a row's columns, and says whether the row stays.
fn edit_log(build: &Utf8Path, mut edit: impl FnMut(&mut Vec<String>) -> bool) -> io::Result<()> {
    let file = build.join(LOG_FILE);
    let Ok(old) = files::read_lossy(&file) else { return Ok(()) };
    let mut new = String::new();
    for line in old.lines() {
        let mut row: Vec<String> = line.split('\t').map(String::from).collect();
        if row.len() <= OUTPUT_COLUMN || edit(&mut row) {
            new.push_str(&row.join("\t"));
            new.push('\n');
        }
    }
    if new == old { Ok(()) } else { files::write_atomically(&file, new) }
}

/// This is version 4 of `.ninja_deps`: a header, and then records, each of a path or of an output.
/// An output's record is its number, its time, and the numbers of the paths that it was made from.
#[derive(Default)]
pub struct DepsLog {
    pub paths: Vec<String>,
    /// Each output's number maps to the bytes of its last record.
    records: HashMap<usize, Range<usize>>,
    numbers: HashMap<String, usize>,
    bytes: Vec<u8>,
}

impl DepsLog {
    pub const FILE: &str = ".ninja_deps";
    const OUTPUT_HEAD: usize = 12;

    /// A log that is missing is empty, and a damaged one ends where the damage begins.
    pub fn read(build: &Utf8Path) -> Self {
        Self::parse(std::fs::read(build.join(Self::FILE)).unwrap_or_default())
    }

    fn parse(bytes: Vec<u8>) -> Self {
        const HEADER: &[u8] = b"# ninjadeps\n\x04\0\0\0";
        const IS_OUTPUT: usize = 1 << 31;
        let mut log = Self::default();
        let mut start = if bytes.starts_with(HEADER) { HEADER.len() } else { bytes.len() };
        while let Some(head) = number(&bytes[start..]) {
            let range = start + 4..start + 4 + (head & !IS_OUTPUT);
            let Some(record) = bytes.get(range.clone()) else { break };
            if head & IS_OUTPUT == 0 {
                // A path is padded with zeros, and followed by a checksum.
                let path = String::from_utf8_lossy(&record[..record.len().saturating_sub(4)]);
                let path = path.trim_end_matches('\0').to_owned();
                log.numbers.insert(path.clone(), log.paths.len());
                log.paths.push(path);
            } else if let Some(output) = number(record)
                && record.len() >= Self::OUTPUT_HEAD
            {
                log.records.insert(output, range.clone());
            }
            start = range.end;
        }
        Self { bytes, ..log }
    }

    /// Yields the places in `paths` of what an output was made from. It is named as Ninja names it.
    pub fn inputs_of(&self, output: &str) -> impl Iterator<Item = usize> {
        let record = self.numbers.get(output).and_then(|number| self.records.get(number));
        let inputs =
            record.map_or(&[][..], |record| &self.bytes[record.clone()][Self::OUTPUT_HEAD..]);
        inputs.chunks(4).filter_map(number).filter(|input| *input < self.paths.len())
    }
}

fn number(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_damaged_log_names_no_input_that_it_has_no_path_for(tail: Vec<u8>) {
            let path = b"\x08\0\0\0a.o\0\xff\xff\xff\xff";
            let head = (12 + tail.len() as u32) | 1 << 31;
            let record = [&head.to_le_bytes()[..], &[0; 12], &tail, &tail].concat();
            let log = DepsLog::parse([b"# ninjadeps\n\x04\0\0\0", &path[..], &record].concat());
            assert_eq!(log.paths[0], "a.o");
            assert!(log.inputs_of("a.o").all(|input| input < log.paths.len()));
        }
    }
}

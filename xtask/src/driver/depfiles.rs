//! The files that a build read: headers from the compiler's own records, and libraries from link
//! lines.

use crate::files;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// For each file read, the objects that were compiled from it.
pub type Readers = BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>;

/// For builds that write no depfiles, these make gcc and clang append to files that
/// `in_build_folder` finds.
pub const TRACE_VARIABLES: [(&str, &str); 2] =
    [("SUNPRO_DEPENDENCIES", "xtask-gcc.d"), ("CC_PRINT_HEADERS_FILE", CLANG_TRACE)];
const CLANG_TRACE: &str = "xtask-clang.headers";

pub fn in_build_folder(build: &Utf8Path) -> Readers {
    // Few names are distinct, and resolving one takes system calls.
    let mut named: BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>> = BTreeMap::new();
    let mut add = |folder: &Utf8Path, read: &str, object: &Utf8Path| {
        named.entry(folder.join(read)).or_default().insert(object.into());
    };
    for file in files::walk(build, |folder| !matches!(folder.file_name(), Some(".cmake" | ".git")))
    {
        let folder = file.parent().unwrap_or(build);
        match (file.file_name(), file.extension()) {
            (Some(".ninja_deps"), _) => {
                for (object, reads) in ninja_deps(&std::fs::read(&file).unwrap_or_default()) {
                    reads.iter().for_each(|read| add(folder, read, &folder.join(&object)));
                }
            }
            (Some(CLANG_TRACE), _) => {
                super::logs::lines(&file).for_each(|read| add(folder, &read, &file))
            }
            (_, Some("d" | "dep" | "Po" | "Plo")) => {
                let text = files::read_lossy(&file).unwrap_or_default();
                // A custom command's depfile isn't named after its output.
                let target = text
                    .split_once(": ")
                    .map(|(target, _)| build.join(target.replace("\\ ", " ")))
                    .filter(|target| target.is_file());
                for read in prerequisites(&text) {
                    target
                        .iter()
                        .chain([&file.with_extension("")])
                        .for_each(|made| add(folder, &read, made));
                }
            }
            _ => {}
        }
    }
    let mut readers = Readers::new();
    for (path, objects) in named {
        readers.entry(tidy(&path)).or_default().extend(objects);
    }
    readers.retain(|path, _| path.is_file());
    readers
}

/// Drops `..` from a path, unless a symbolic link gives it another meaning.
pub fn tidy(path: &Utf8Path) -> Utf8PathBuf {
    let normal = files::normalize(path);
    if !path.as_str().contains("..") || files::real_path(&normal) == files::real_path(path) {
        normal
    } else {
        files::real_path(path)
    }
}

/// Ninja's log, version 4: a header, then records of a path or of one output's dependencies.
fn ninja_deps(bytes: &[u8]) -> Vec<(String, Vec<String>)> {
    let number =
        |bytes: &[u8]| bytes.first_chunk().map(|chunk| u32::from_le_bytes(*chunk) as usize);
    let (mut paths, mut outputs) = (Vec::new(), BTreeMap::new());
    let mut rest =
        bytes.strip_prefix(b"# ninjadeps\n").and_then(|rest| rest.get(4..)).unwrap_or_default();
    while let Some((head, (record, after))) =
        number(rest).and_then(|head| Some((head, rest[4..].split_at_checked(head & 0x7fff_ffff)?)))
    {
        if head >> 31 == 1 {
            outputs.insert(number(record), record.get(12..).unwrap_or_default());
        } else {
            paths.push(
                String::from_utf8_lossy(&record[..record.len().saturating_sub(4)])
                    .trim_end_matches('\0')
                    .to_owned(),
            );
        }
        rest = after;
    }
    let path = |id: Option<usize>| paths.get(id?).cloned();
    outputs
        .into_iter()
        .filter_map(|(id, reads)| {
            Some((path(id)?, reads.chunks(4).filter_map(|id| path(number(id))).collect()))
        })
        .collect()
}

/// The words of a Makefile fragment that aren't targets.
fn prerequisites(text: &str) -> impl Iterator<Item = String> {
    let (mut words, mut word, mut characters) =
        (BTreeSet::new(), String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => word.extend(characters.next()),
            ('\\', Some('\n')) | (' ' | '\t' | '\n', _) => {
                words.insert(std::mem::take(&mut word));
            }
            _ => word.push(character),
        }
    }
    words.insert(word);
    words.into_iter().filter(|word| !word.is_empty() && !word.ends_with(':'))
}

/// The libraries that a link line names, by path or by `-l`.
pub fn libraries<'a>(
    words: impl Iterator<Item = &'a str>,
    default_folders: &[Utf8PathBuf],
) -> BTreeSet<Utf8PathBuf> {
    let words: Vec<&str> = words.collect();
    let named = words
        .iter()
        .filter_map(|word| word.strip_prefix("-L"))
        .map(Utf8Path::new)
        .filter(|folder| folder.is_absolute());
    let folders: Vec<&Utf8Path> =
        named.chain(default_folders.iter().map(Utf8PathBuf::as_path)).collect();
    let find = |word: &str| match word.strip_prefix("-l") {
        Some(name) => {
            let names = ["so", "dylib", "a"].map(|extension| format!("lib{name}.{extension}"));
            folders
                .iter()
                .flat_map(|folder| names.iter().map(|name| folder.join(name)))
                .find(|file| file.is_file())
        }
        None => {
            let is_library = word.contains(".so")
                || [".a", ".dylib", ".o"].iter().any(|end| word.ends_with(end));
            Some(Utf8PathBuf::from(word))
                .filter(|file| is_library && file.is_absolute() && file.is_file())
        }
    };
    words
        .iter()
        .copied()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(find)
        .map(|file| tidy(&file))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depfile_keeps_escaped_spaces_and_drops_targets() {
        let found: Vec<_> =
            prerequisites("a.o: /x/a\\ b.c \\\n /x/$$y.h /x/\\#z.h\n/x/p.h:\n").collect();
        assert_eq!(found, ["/x/#z.h", "/x/$y.h", "/x/a b.c"]);
    }

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_damaged_ninja_log_gives_no_more_outputs_than_it_has_room_for(tail: Vec<u8>) {
            let log = [b"# ninjadeps\n\x04\0\0\0", &tail[..]].concat();
            assert!(ninja_deps(&log).len() <= tail.len() / 4);
        }
    }
}

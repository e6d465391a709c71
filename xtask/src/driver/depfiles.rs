//! The files that a build read, by the compilers' own records and by its link lines.

use super::{logs, ninja::DepsLog};
use crate::files;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// For builds that write no depfiles, these make gcc and clang append to files that `all_read`
/// finds.
pub const TRACE_VARIABLES: [(&str, &str); 2] =
    [("SUNPRO_DEPENDENCIES", "xtask-gcc.d"), ("CC_PRINT_HEADERS_FILE", CLANG_TRACE)];
const CLANG_TRACE: &str = "xtask-clang.headers";

/// Returns every file that any record in the build folder names.
pub fn all_read(build: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    let mut named = BTreeSet::new();
    let enter = |folder: &Utf8Path| !matches!(folder.file_name(), Some(".cmake" | ".git"));
    for file in files::walk(build, enter) {
        let folder = file.parent().unwrap_or(build);
        let names = match (file.file_name(), file.extension()) {
            (Some(DepsLog::FILE), _) => DepsLog::read(folder).paths,
            (Some(CLANG_TRACE), _) => logs::lines(&file).collect(),
            (_, Some("d" | "dep" | "Po" | "Plo")) => prerequisites(&file),
            _ => continue,
        };
        named.extend(names.iter().map(|name| folder.join(name)));
    }
    named.iter().map(|path| files::tidy(path)).filter(|path| path.is_file()).collect()
}

/// Returns the names in a depfile that aren't targets.
pub fn prerequisites(depfile: &Utf8Path) -> Vec<String> {
    let mut names = words(&files::read_lossy(depfile).unwrap_or_default());
    names.retain(|name| !name.ends_with(':'));
    names
}

/// Splits a piece of a Makefile into names.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => word.extend(characters.next()),
            ('\\', Some('\n')) | (' ' | '\t' | '\n', _) => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// Returns the libraries that a link line names, by path or by `-l`.
pub fn libraries<'a>(
    words: impl Iterator<Item = &'a str>,
    default_folders: &[Utf8PathBuf],
) -> BTreeSet<Utf8PathBuf> {
    let words: Vec<&str> = words.collect();
    let mut folders: Vec<&Utf8Path> =
        words.iter().filter_map(|word| word.strip_prefix("-L")).map(Utf8Path::new).collect();
    folders.retain(|folder| folder.is_absolute());
    folders.extend(default_folders.iter().map(Utf8PathBuf::as_path));

    let mut found = BTreeSet::new();
    for word in BTreeSet::from_iter(words) {
        let is_library =
            word.contains(".so") || [".a", ".dylib", ".o"].iter().any(|end| word.ends_with(end));
        if let Some(name) = word.strip_prefix("-l") {
            found.extend(find_library(name, &folders));
        } else if is_library && word.starts_with('/') && Utf8Path::new(word).is_file() {
            found.insert(files::tidy(word.into()));
        }
    }
    found
}

fn find_library(name: &str, folders: &[&Utf8Path]) -> Option<Utf8PathBuf> {
    for folder in folders {
        for extension in ["so", "dylib", "a"] {
            let file = folder.join(format!("lib{name}.{extension}"));
            if file.is_file() {
                return Some(files::tidy(&file));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_keeps_its_escaped_characters() {
        let found = super::words("a.o: /x/a\\ b.c \\\n /x/$$y.h /x/\\#z.h\n");
        assert_eq!(found, ["a.o:", "/x/a b.c", "/x/$y.h", "/x/#z.h"]);
    }
}

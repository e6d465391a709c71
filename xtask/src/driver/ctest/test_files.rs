//! The tests that CMake has written down for CTest.
//!
//! CTest's own listing leaves out the command of a test whose program isn't built, and that is just
//! what is wanted before a build. These files are CMake code, and their conditions are ignored
//! here, so what they give is only a guess.

use super::listing::{ListedTest, Property};
use crate::{
    files,
    model::{
        Digest,
        cmake_syntax::{self, Call},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io,
};

/// GoogleTest, Catch2 and doctest define a test with this in its name while a program isn't built.
const NOT_BUILT: &str = "_NOT_BUILT";
const COPIES: &str = "test-lists";

#[derive(Default)]
pub struct TestFiles {
    pub tests: Vec<ListedTest>,
    /// The files include others, as they do where programs are asked for their tests.
    pub has_discovery: bool,
    /// One of those is neither there nor among the copies.
    pub lacks_a_list: bool,
    /// They do more than write tests down, so only CTest can tell which tests there are.
    pub computes_tests: bool,
    copies: Utf8PathBuf,
    /// Each name maps to its test's place, and to the folder that defines it.
    places: HashMap<String, (usize, Utf8PathBuf)>,
    visited: HashSet<Utf8PathBuf>,
}

impl TestFiles {
    /// `notes` is our own folder for the project.
    pub fn read(build: &Utf8Path, notes: &Utf8Path) -> Self {
        let mut found = Self { copies: notes.join(COPIES), ..Self::default() };
        found.add_folder(build, build);
        found
    }

    /// CTest itself may write the lists of programs' tests, which then go with all else that tests
    /// leave. A copy is good enough for the next guess.
    pub fn keep_lists(left_by_tests: &BTreeSet<Utf8PathBuf>, notes: &Utf8Path) -> io::Result<()> {
        let is_list = |file: &&Utf8PathBuf| {
            file.extension() == Some("cmake")
                && file.file_name().is_some_and(|it| it.contains("_tests"))
        };
        for file in left_by_tests.iter().filter(is_list) {
            if let Ok(text) = std::fs::read(file) {
                files::write_atomically(&copy_of(file, &notes.join(COPIES)), text)?;
            }
        }
        Ok(())
    }

    /// Returns the target whose tests this one stands in for, until that is built.
    pub fn stands_in_for(test: &str) -> Option<&str> {
        Some(test.split_once(NOT_BUILT)?.0)
    }

    /// A relative WORKING_DIRECTORY starts at this folder.
    pub fn folder_of(&self, test: &str) -> Option<&Utf8Path> {
        Some(&self.places.get(test)?.1)
    }

    fn add_folder(&mut self, build: &Utf8Path, folder: &Utf8Path) {
        self.add_file(build, folder, &folder.join("CTestTestfile.cmake"));
    }

    fn add_file(&mut self, build: &Utf8Path, folder: &Utf8Path, file: &Utf8Path) {
        if !self.visited.insert(file.to_owned()) {
            return;
        }
        let text = files::read_lossy(file).unwrap_or_default();
        for Call { command, arguments } in cmake_syntax::calls(&text) {
            let words: Vec<String> = arguments.into_iter().map(literal).collect();
            match (command.as_str(), words.as_slice()) {
                ("add_test", [name, command @ ..]) => self.add_test(name, command, folder),
                ("set_tests_properties", words) => self.add_properties(words),
                ("subdirs", names) => {
                    for name in names {
                        self.add_folder(build, &files::normalize(&folder.join(name)));
                    }
                }
                // Our own amendments come in through a variable.
                ("include", [name, ..]) if !name.starts_with("$ENV") => {
                    self.has_discovery = true;
                    let included = folder.join(name);
                    if included.starts_with(build) && !name.contains('$') {
                        let copy = copy_of(&included, &self.copies);
                        match [included, copy].iter().find(|file| file.exists()) {
                            Some(file) => self.add_file(build, folder, file),
                            None => self.lacks_a_list = true,
                        }
                    } else {
                        self.computes_tests = true;
                    }
                }
                ("include" | "if" | "elseif" | "else" | "endif" | "set", _) => {}
                ("set_directory_properties", _) => {}
                _ => self.computes_tests = true,
            }
        }
    }

    fn add_test(&mut self, name: &str, command: &[String], folder: &Utf8Path) {
        let mut command = command.to_vec();
        if let Some(program) = command.first_mut().filter(|program| !program.starts_with('/')) {
            *program = files::normalize(&folder.join(&program)).into();
        }
        self.places.insert(name.into(), (self.tests.len(), folder.into()));
        self.tests.push(ListedTest { name: name.into(), command, properties: Vec::new() });
    }

    fn add_properties(&mut self, words: &[String]) {
        let Some(split) = words.iter().position(|word| word == "PROPERTIES") else { return };
        for (place, _) in words[..split].iter().filter_map(|name| self.places.get(name)) {
            let properties = &mut self.tests[*place].properties;
            for pair in
                words[split + 1..].chunks_exact(2).filter(|it| it[0] != "_BACKTRACE_TRIPLES")
            {
                let value = pair[1].split(';').collect();
                properties.push(Property { name: pair[0].clone(), value });
            }
        }
    }
}

fn copy_of(list: &Utf8Path, copies: &Utf8Path) -> Utf8PathBuf {
    copies.join(Digest::of(list.as_str()).short())
}

/// Returns what an argument stands for, given that it holds no variable.
fn literal(word: String) -> String {
    if let Some(inside) = word.strip_prefix('[') {
        let signs = inside.len() - inside.trim_start_matches('=').len();
        if inside[signs..].starts_with('[')
            && let Some(text) = word.get(signs + 2..word.len().saturating_sub(signs + 2))
        {
            return text.into();
        }
    }
    if !word.contains('\\') {
        return word;
    }
    let mut text = String::new();
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        text.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_bracket_argument_stands_for_its_text(text: String) {
            assert_eq!(literal(cmake_syntax::quote(&text)), text);
        }
    }
}

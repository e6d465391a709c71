//! What CMake code mentions, which stands in for the two things that the kernel can't show.
//!
//! The kernel doesn't see `getenv`, so a variable counts if the code names it. It sees that a
//! folder is listed, but not what for, so a name in that folder counts only if the code could ask
//! for it. Otherwise every package that is installed on the machine would rebuild every dependency.

use super::noise;
use crate::{
    files,
    model::cmake_syntax::{self, Call},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// In every pattern here, `*` stands for any text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Mentions {
    /// These are patterns for file names, in lower case.
    globs: BTreeSet<String>,
    /// `find_package` was asked for these, which are in lower case.
    packages: BTreeSet<String>,
    /// These are the variables whose names are computed, as in `$ENV{${name}_HOME}`.
    variable_patterns: BTreeSet<String>,
    /// Variables that match these never count.
    ignored_variables: BTreeSet<String>,
    /// This holds every word of the code, in lower case and between spaces. A library's name, or
    /// the computed part of a variable's, must be one of them.
    words: String,
}

pub fn is_cmake_code(path: &Utf8Path) -> bool {
    path.extension() == Some("cmake") || path.file_name() == Some("CMakeLists.txt")
}

impl Mentions {
    pub fn could_glob(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.globs.iter().any(|pattern| matches(pattern, &name)) || self.could_be_found(&name)
    }

    /// A glob that matches everything is taken to be meant for some other folder than this one.
    pub fn could_search_for(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let mut globs = self.globs.iter().filter(|glob| glob.contains(char::is_alphanumeric));
        self.could_be_found(&name) || globs.any(|pattern| matches(pattern, &name))
    }

    fn could_be_found(&self, name: &str) -> bool {
        let stem = [".so", ".a", ".dylib", ".tbd"].iter().find_map(|end| name.strip_suffix(end));
        match stem {
            Some(stem) => {
                self.has_word(stem) || stem.strip_prefix("lib").is_some_and(|s| self.has_word(s))
            }
            None => self.packages.iter().any(|package| name.starts_with(package)),
        }
    }

    fn has_word(&self, word: &str) -> bool {
        let between_spaces = format!(" {} ", word.to_lowercase());
        memchr::memmem::find(self.words.as_bytes(), between_spaces.as_bytes()).is_some()
    }

    pub fn is_ignored_variable(&self, name: &str) -> bool {
        self.ignored_variables.iter().any(|pattern| matches(pattern, name))
    }

    /// Says whether the code could have computed this variable's name.
    pub fn could_compute(&self, variable: &str) -> bool {
        let is_computed = |pattern: &String| {
            let start = pattern.split('*').next().unwrap_or_default();
            let end = pattern.rsplit('*').next().unwrap_or_default();
            let middle = variable.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
            // With several computed parts, there is no telling where one word ends.
            let has_several_parts = pattern.matches('*').count() > 1;
            matches(pattern, variable)
                && middle.is_some_and(|middle| {
                    self.has_word(middle)
                        || (has_several_parts && middle.split('_').all(|part| self.has_word(part)))
                })
        };
        self.variable_patterns.iter().any(is_computed)
            && !noise::is_personal_variable(variable)
            && !self.is_ignored_variable(variable)
    }
}

/// What the files that a command read mention, while they are being gone through.
#[derive(Default)]
pub struct Scan {
    mentions: Mentions,
    words: BTreeSet<String>,
    /// The package's own code names these variables.
    pub variables: BTreeSet<String>,
    /// CMake's own modules name these.
    pub variables_of_cmake: BTreeSet<String>,
    pub packages: BTreeSet<String>,
    /// The code asks for the size or the time of some file, so merely looking at one can matter.
    pub measures_files: bool,
}

impl Scan {
    /// Returns the variables that one file of a package's own names, or could compute of those that
    /// are set.
    pub fn variables_named_in(
        file: &Utf8Path,
        set: &BTreeMap<String, String>,
        ignored: &[String],
    ) -> BTreeSet<String> {
        let text = files::read_lossy(file).unwrap_or_default();
        let mut scan = Self::default();
        if text.contains("ENV") {
            scan.add_code(&text, false, true);
        }
        let mut names = std::mem::take(&mut scan.variables);
        let mentions = scan.finish(ignored, false);
        names.retain(|name| !mentions.is_ignored_variable(name) && !noise::is_shell_variable(name));
        names.extend(set.keys().filter(|name| mentions.could_compute(name)).cloned());
        names
    }

    pub fn add_file(&mut self, file: &Utf8Path) {
        let found_by_it = file.file_stem().and_then(|stem| stem.strip_prefix("Find"));
        self.packages
            .extend(found_by_it.filter(|name| !name.starts_with("Package")).map(String::from));
        let is_cmakes = noise::is_part_of_cmake(file);
        let text = files::read_lossy(file).unwrap_or_default();
        // Of CMake's own modules, only those that find packages name libraries.
        let is_searching = !is_cmakes || file.as_str().contains("/Find");
        if is_searching || text.contains("ENV") {
            self.add_code(&text, is_cmakes, is_searching);
        }
    }

    fn add_code(&mut self, text: &str, is_cmakes: bool, is_searching: bool) {
        for call in cmake_syntax::calls(text) {
            self.add_variables(&call, is_cmakes);
            if is_searching {
                self.add_file_operations(&call, is_cmakes);
                // An argument with a space in it is a message or a line of flags.
                for argument in call.arguments.iter().filter(|word| !word.contains(' ')) {
                    self.add_words(argument);
                }
            }
        }
    }

    pub fn add_words(&mut self, text: &str) {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_+-.".contains(c);
        for word in text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()) {
            self.words.insert(word.to_ascii_lowercase());
        }
    }

    fn add_variables(&mut self, call: &Call, is_cmakes: bool) {
        let mut names = Vec::new();
        for (index, argument) in call.arguments.iter().enumerate() {
            // The `find_*` commands take `ENV NAME` among their hints.
            if argument == "ENV" {
                names.extend(call.arguments.get(index + 1).map(|name| with_wildcards(name)));
            }
            for (start, opening) in argument.match_indices("ENV{") {
                let rest = with_wildcards(&argument[start + opening.len()..]);
                names.extend(rest.split('}').next().map(String::from));
            }
        }
        for name in names {
            if !name.contains('*') {
                let names =
                    if is_cmakes { &mut self.variables_of_cmake } else { &mut self.variables };
                names.insert(name);
            } else if !is_cmakes || name.contains(char::is_alphabetic) {
                self.mentions.variable_patterns.insert(name);
            }
        }
    }

    fn add_file_operations(&mut self, call: &Call, is_cmakes: bool) {
        let arguments: Vec<&str> = call.arguments.iter().map(String::as_str).collect();
        match (call.command.as_str(), arguments.as_slice()) {
            ("file", ["GLOB" | "GLOB_RECURSE", _, rest @ ..]) => self.add_globs(rest),
            ("file", ["COPY" | "INSTALL" | "ARCHIVE_CREATE", ..]) | ("aux_source_directory", _) => {
                self.mentions.globs.insert("*".into());
            }
            ("file", ["SIZE" | "TIMESTAMP", ..]) => self.measures_files |= !is_cmakes,
            _ => {}
        }
    }

    fn add_globs(&mut self, mut arguments: &[&str]) {
        loop {
            arguments = match arguments {
                [] => return,
                ["RELATIVE" | "LIST_DIRECTORIES", _, rest @ ..]
                | ["CONFIGURE_DEPENDS" | "FOLLOW_SYMLINKS", rest @ ..] => rest,
                [globs, rest @ ..] => {
                    for glob in globs.split(';') {
                        let has_wildcard = |segment: &&str| segment.contains(['*', '?', '[']);
                        let last = glob.rsplit('/').next();
                        for segment in glob.split('/').filter(has_wildcard).chain(last) {
                            self.mentions.globs.extend(name_patterns(segment));
                        }
                    }
                    rest
                }
            };
        }
    }

    /// `needs_words` says whether any folder was searched. The words are the bulk of a record.
    pub fn finish(self, ignored_variables: &[String], needs_words: bool) -> Mentions {
        let mut mentions = self.mentions;
        mentions.packages = self.packages.iter().map(|name| name.to_lowercase()).collect();
        mentions.ignored_variables = ignored_variables.iter().cloned().collect();
        if needs_words || !mentions.variable_patterns.is_empty() {
            mentions.words = format!(" {} ", Vec::from_iter(self.words).join(" "));
        }
        mentions
    }
}

/// Puts a `*` for each `${...}`.
fn with_wildcards(text: &str) -> String {
    let mut result = String::new();
    let mut depth = 0;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if character == '$' && characters.next_if_eq(&'{').is_some() {
            if depth == 0 && !result.ends_with('*') {
                result.push('*');
            }
            depth += 1;
        } else if depth == 0 {
            result.push(character);
        } else if character == '}' {
            depth -= 1;
        }
    }
    result
}

/// Returns patterns that match at least what this segment of a glob does.
fn name_patterns(segment: &str) -> Vec<String> {
    let pattern = with_wildcards(segment).replace('?', "*").to_lowercase();
    if pattern.contains(['$', '{', '}']) {
        return vec!["*".into()];
    }
    let Some((start, rest)) = pattern.split_once('[') else { return vec![pattern] };
    let Some((class, end)) = rest.rsplit_once(']') else { return vec![pattern] };
    if class.chars().all(char::is_alphanumeric) {
        return class.chars().map(|member| format!("{start}{member}{end}")).collect();
    }
    vec![format!("{start}*{end}")]
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(mut text) = text.strip_prefix(start) else { return false };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    for part in middle.split('*') {
        let Some((_, after)) = text.split_once(part) else { return false };
        text = after;
    }
    text.ends_with(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(code: &str) -> Scan {
        let mut scan = Scan::default();
        scan.add_code(code, false, true);
        scan
    }

    fn mentions(code: &str) -> Mentions {
        scan(code).finish(&["IGNORED_*".into()], true)
    }

    #[test]
    fn a_variable_is_named_in_any_of_cmakes_three_ways() {
        let code =
            "if(DEFINED ENV{A})\nset(x \"$ENV{B}/$ENV{C}\")\nfind_path(p h HINTS ENV D)\n#$ENV{E}";
        assert_eq!(Vec::from_iter(scan(code).variables), ["A", "B", "C", "D"]);
    }

    #[test]
    fn a_computed_name_must_be_made_of_the_codes_own_words() {
        let mentions = mentions("set(name Foo ignored)\nset(x $ENV{${name}_HOME})");
        assert!(mentions.could_compute("FOO_HOME"));
        for other in ["JAVA_HOME", "FOO_ROOT", "IGNORED_HOME"] {
            assert!(!mentions.could_compute(other), "{other}");
        }
    }

    #[test]
    fn only_names_that_a_glob_could_match_count() {
        let mentions = mentions("file(GLOB s RELATIVE ${d} ${d}/t[0-9]_*.C */${kind}.txt)");
        assert_eq!(Vec::from_iter(&mentions.globs), ["*", "*.txt", "t*_*.c"]);
        let mentions = self::mentions("file(GLOB s CONFIGURE_DEPENDS ${d}/src/*.c)");
        assert!(mentions.could_glob("a.c") && !mentions.could_glob("notes.md"));
    }

    #[test]
    fn a_library_counts_only_if_the_code_has_its_name() {
        let mentions = mentions("set(names hwloc)\nmessage(\"without ssl\")\nfile(GLOB all *)");
        assert!(mentions.could_search_for("libhwloc.so"));
        for other in ["libssl.so", "libhwloc.so.15", "python3"] {
            assert!(!mentions.could_search_for(other), "{other}");
        }
    }
}

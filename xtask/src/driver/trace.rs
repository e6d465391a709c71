//! What a configure did that CMake keeps no account of, read from its trace.

use crate::{files, model::Digest};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    io::{BufRead, BufReader},
};

pub fn arguments(file: &Utf8Path) -> [String; 3] {
    ["--trace-expand".into(), "--trace-format=json-v1".into(), format!("--trace-redirect={file}")]
}

#[derive(Default)]
pub struct Trace {
    pub read: BTreeSet<Utf8PathBuf>,
    pub written: BTreeSet<Utf8PathBuf>,
    pub globs: BTreeSet<Glob>,
    /// For each file that custom commands depend on, their outputs.
    pub custom_readers: BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>,
    pub custom_outputs: BTreeSet<Utf8PathBuf>,
    /// Where FetchContent and ExternalProject keep what they download.
    pub fetched: BTreeSet<Utf8PathBuf>,
    /// Stands for the calls that take targets out of the default build.
    pub exclusions: Option<Digest>,
    /// By source folder, as the build tree needn't mirror the source.
    binary_folders: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Glob {
    pub pattern: Utf8PathBuf,
    recursive: bool,
}

#[derive(Deserialize)]
struct Call {
    cmd: String,
    args: Vec<String>,
}

const WATCHED: [&str; 8] = [
    "add_custom_target",
    "add_subdirectory",
    "file",
    "configure_file",
    "aux_source_directory",
    "add_custom_command",
    "fetchcontent_declare",
    "externalproject_add",
];

pub fn read(file: &Utf8Path, source: &Utf8Path, build: &Utf8Path) -> Trace {
    let (mut trace, mut folder, mut exclusions) = (Trace::default(), source.to_owned(), Vec::new());
    let lines = std::fs::File::open(file)
        .map(BufReader::new)
        .into_iter()
        .flat_map(|reader| reader.split(b'\n').map_while(Result::ok));
    for line in lines {
        // Parsing all of a long trace would take longer than the configure did.
        let line = String::from_utf8_lossy(&line);
        let field = |name: &str| {
            line.rsplit_once(name).and_then(|(_, rest)| rest.split('"').next()).unwrap_or_default()
        };
        if let Some(list) = field("\"file\":\"")
            .strip_suffix("CMakeLists.txt")
            .filter(|_| !line.contains("/CMakeFiles/CMake"))
        {
            folder = serde_json::from_str(&format!("\"{list}\"")).unwrap_or(folder);
        }
        let is_exclusion = line.contains("EXCLUDE_FROM_ALL")
            && ["add_", "set_"]
                .iter()
                .any(|start| field("\"cmd\":\"").to_lowercase().starts_with(start));
        let is_question =
            ["EXISTS", "IS_DIRECTORY", "OPTIONAL"].iter().any(|word| line.contains(word))
                && ["if", "elseif", "include"]
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(field("\"cmd\":\"")));
        if !is_exclusion
            && !is_question
            && !WATCHED.iter().any(|name| name.eq_ignore_ascii_case(field("\"cmd\":\"")))
        {
            continue;
        }
        let Ok(call) = serde_json::from_str::<Call>(&line) else { continue };
        exclusions.extend(call.args.iter().filter(|_| is_exclusion).cloned());
        let words: Vec<&str> = call
            .args
            .iter()
            .flat_map(|argument| argument.split(';'))
            .filter(|word| !word.is_empty())
            .collect();
        let binary = folder.strip_prefix(source).map_or_else(
            |_| folder.clone(),
            |inside| if folder.starts_with(build) { folder.clone() } else { build.join(inside) },
        );
        let binary = trace.binary_folders.get(&folder).cloned().unwrap_or(binary);
        trace.add(&call.cmd.to_lowercase(), &words, &folder, &binary);
    }
    trace.exclusions = Some(Digest::of_parts(exclusions));
    trace
}

fn is_keyword(word: &str) -> bool {
    const KEYWORDS: &str = "APPEND BYPRODUCTS COMMAND COMMAND_EXPAND_LISTS COMMENT CONDITION \
        CONTENT DEPENDS DEPFILE DESTINATION DIRECTORY_PERMISSIONS FILES_MATCHING FILE_PERMISSIONS \
        FOLLOW_SYMLINK_CHAIN IMPLICIT_DEPENDS INPUT JOB_POOL MAIN_DEPENDENCY NO_SOURCE_PERMISSIONS \
        OUTPUT PATTERN REGEX SOURCES USES_TERMINAL USE_SOURCE_PERMISSIONS VERBATIM \
        WORKING_DIRECTORY";
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

/// The words between a keyword and the next.
fn values<'a>(words: &'a [&'a str], keyword: &'a str) -> impl Iterator<Item = &'a str> {
    let starts = words.iter().enumerate().filter(move |(_, word)| **word == keyword);
    starts.flat_map(|(index, _)| {
        words[index + 1..].iter().copied().take_while(|word| !is_keyword(word))
    })
}

impl Trace {
    /// Relative inputs start at `folder`, and most relative outputs at `binary`.
    fn add(&mut self, command: &str, words: &[&str], folder: &Utf8Path, binary: &Utf8Path) {
        let input = |word: &str| files::normalize(&folder.join(word));
        let output = |word: &str| files::normalize(&binary.join(word));
        match (command, words) {
            ("configure_file", [_, written, ..]) => self.written.extend([output(written)]),
            ("aux_source_directory", [listed, ..]) => {
                self.globs.extend([Glob { pattern: input(listed).join("*.*"), recursive: false }])
            }
            (
                "file",
                [
                    "READ" | "STRINGS" | "MD5" | "SHA1" | "SHA256" | "SHA512" | "SIZE"
                    | "COPY_FILE",
                    read,
                    ..,
                ],
            ) => self.read.extend([input(read)]),
            ("file", ["WRITE" | "APPEND", written, ..]) => self.written.extend([input(written)]),
            ("file", ["GENERATE" | "CONFIGURE", ..]) => {
                self.written.extend(values(words, "OUTPUT").take(1).map(output))
            }
            ("file", ["ARCHIVE_EXTRACT", ..]) => {
                self.read.extend(values(words, "INPUT").take(1).map(input))
            }
            ("file", [verb @ ("COPY" | "INSTALL"), ..]) => {
                for copied in values(words, verb).map(input) {
                    self.globs.extend(
                        copied
                            .is_dir()
                            .then(|| Glob { pattern: copied.join("*"), recursive: true }),
                    );
                    self.read.extend(
                        files::walk(&copied, files::is_source_folder).chain([copied.clone()]),
                    );
                }
            }
            ("file", [verb @ ("GLOB" | "GLOB_RECURSE"), _, rest @ ..]) => {
                let patterns = rest.iter().filter(|word| word.contains(['*', '?', '[']));
                self.globs.extend(patterns.map(|pattern| Glob {
                    pattern: input(pattern),
                    recursive: *verb == "GLOB_RECURSE",
                }));
            }
            ("add_subdirectory", [added, rest @ ..]) => {
                let named =
                    rest.first().filter(|word| !["EXCLUDE_FROM_ALL", "SYSTEM"].contains(*word));
                let mirrored =
                    input(added).strip_prefix(folder).map(|inside| binary.join(inside)).ok();
                self.binary_folders.extend(
                    named
                        .map(|name| output(name))
                        .or(mirrored)
                        .map(|built_in| (input(added), built_in)),
                );
            }
            // A name with no wildcard matches its file for as long as that exists.
            ("if" | "elseif", _) => {
                let asked =
                    words.windows(2).filter(|pair| ["EXISTS", "IS_DIRECTORY"].contains(&pair[0]));
                self.globs
                    .extend(asked.map(|pair| Glob { pattern: input(pair[1]), recursive: false }));
            }
            ("include", [file, ..]) => {
                self.globs.extend([Glob { pattern: input(file), recursive: false }])
            }
            ("add_custom_command" | "add_custom_target", _) => {
                let outputs: BTreeSet<_> = values(words, "OUTPUT")
                    .chain(values(words, "BYPRODUCTS"))
                    .map(output)
                    .collect();
                for read in values(words, "DEPENDS")
                    .chain(values(words, "MAIN_DEPENDENCY"))
                    .map(input)
                    .filter(|read| read.is_file())
                {
                    self.custom_readers.entry(read).or_default().extend(outputs.iter().cloned());
                }
                self.custom_outputs.extend(outputs);
            }
            ("fetchcontent_declare" | "externalproject_add", _) => {
                self.fetched.extend(values(words, "SOURCE_DIR").take(1).map(output))
            }
            _ => {}
        }
    }
}

impl Glob {
    /// What it matches now, outside build folders.
    pub fn matches(&self) -> Vec<Utf8PathBuf> {
        let is_fixed = |folder: &&Utf8Path| !folder.as_str().contains(['*', '?', '[']);
        if is_fixed(&self.pattern.as_path()) {
            return self.pattern.exists().then(|| self.pattern.clone()).into_iter().collect();
        }
        let (Some(base), Some(folder), Some(name)) = (
            self.pattern.ancestors().skip(1).find(is_fixed),
            self.pattern.parent(),
            self.pattern.file_name(),
        ) else {
            return Vec::new();
        };
        let translate = |glob: &str| {
            regex_lite::escape(glob)
                .replace("\\*", "[^/]*")
                .replace("\\?", "[^/]")
                .replace("\\[!", "[^")
                .replace("\\[", "[")
                .replace("\\]", "]")
                .replace("\\-", "-")
        };
        let between = if self.recursive { "(/.*)?" } else { "" };
        let Ok(regex) = regex_lite::Regex::new(&format!(
            "^{}{between}/{}$",
            translate(folder.as_str()),
            translate(name)
        )) else {
            return Vec::new();
        };
        let depth = if self.recursive {
            usize::MAX
        } else {
            self.pattern.components().count() - base.components().count()
        };
        let is_source = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir()
                || Utf8Path::from_path(entry.path()).is_some_and(files::is_source_folder)
        };
        let entries = walkdir::WalkDir::new(base)
            .follow_links(!self.recursive)
            .min_depth(1)
            .max_depth(depth)
            .into_iter()
            .filter_entry(is_source)
            .flatten();
        entries
            .filter_map(|entry| Utf8PathBuf::from_path_buf(entry.into_path()).ok())
            .filter(|path| regex.is_match(path.as_str()))
            .collect()
    }
}

//! What a configure used, read from CMake's trace where it can't be observed.

use crate::{
    files,
    observe::{Accesses, GitQuery, Write},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader},
};

pub fn arguments(file: &Utf8Path) -> [String; 3] {
    ["--trace-expand".into(), "--trace-format=json-v1".into(), format!("--trace-redirect={file}")]
}

#[derive(Deserialize)]
struct Call {
    cmd: String,
    args: Vec<String>,
    file: Utf8PathBuf,
    /// This is the depth of the call within its folder. A CMakeLists.txt itself is at 1.
    frame: usize,
    /// This counts the folders above as well. It came in CMake 3.25.
    global_frame: Option<usize>,
}

const WATCHED: [&str; 9] = [
    "add_subdirectory",
    "aux_source_directory",
    "configure_file",
    "elseif",
    "execute_process",
    "file",
    "find_program",
    "if",
    "include",
];

pub fn read(file: &Utf8Path, source: &Utf8Path, build: &Utf8Path, accesses: &mut Accesses) {
    let Ok(file) = File::open(file) else { return };
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    let mut reader = Reader { accesses, binary_folders: BTreeMap::new() };
    reader.binary_folders.insert(source.into(), build.into());
    // Each depth at which a folder's calls start maps to the last folder that was there.
    let mut folders = BTreeMap::new();
    for line in lines.filter(|line| is_worth_parsing(line)) {
        let Ok(call) = serde_json::from_str::<Call>(&line) else { continue };
        // A function works in its caller's folder, and not in that of the file that defines it.
        let depth = call.global_frame.map_or(0, |global| global.saturating_sub(call.frame));
        if call.frame == 1 && call.file.ends_with("CMakeLists.txt") && !is_trial(&call.file) {
            folders.insert(depth, call.file.with_file_name(""));
        }
        let folder = folders.get(&depth).map_or(source, Utf8PathBuf::as_path);
        let arguments = call.args.iter().flat_map(|argument| argument.split(';'));
        let words: Vec<&str> = arguments.filter(|word| !word.is_empty()).collect();
        reader.add(&call.cmd.to_lowercase(), &words, folder, build);
        // A configure that fails gives no other list of its files.
        if !reader.accesses.read.contains(&call.file) {
            reader.accesses.read.insert(call.file);
        }
    }
}

/// Says whether a file belongs to one of the little projects of `try_compile`.
fn is_trial(file: &Utf8Path) -> bool {
    file.as_str().contains("/CMakeFiles/")
}

/// Parsing all of a long trace would take longer than the configure did.
fn is_worth_parsing(line: &str) -> bool {
    let command = line.rsplit_once("\"cmd\":\"").and_then(|(_, rest)| rest.split('"').next());
    let command = command.unwrap_or_default().to_lowercase();
    let is_idle_condition =
        command.ends_with("if") && !line.contains("EXISTS") && !line.contains("IS_DIRECTORY");
    // Every folder has a first call at this depth, and a loop there is cheap to pass over.
    let may_enter_folder = line.contains("\"frame\":1,") && !["set", "string"].contains(&&*command);
    may_enter_folder || (WATCHED.contains(&command.as_str()) && !is_idle_condition)
}

/// Returns the words between a keyword and the next.
fn values<'a>(words: &[&'a str], keyword: &str) -> Vec<&'a str> {
    const KEYWORDS: [&str; 16] = [
        "COMMAND",
        "CONDITION",
        "CONTENT",
        "DESTINATION",
        "DOC",
        "ERROR_QUIET",
        "HINTS",
        "INPUT",
        "NAMES",
        "NAMES_PER_DIR",
        "OUTPUT",
        "OUTPUT_QUIET",
        "PATHS",
        "PATTERN",
        "REQUIRED",
        "TIMEOUT",
    ];
    const ENDINGS: [&str; 7] =
        ["_DIRECTORY", "_FATAL", "_FILE", "_PERMISSIONS", "_SUFFIXES", "_VARIABLE", "_WHITESPACE"];
    let is_keyword = |word: &str| {
        KEYWORDS.contains(&word)
            || word.starts_with("NO_")
            || ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    let after = words.iter().copied().skip_while(|word| *word != keyword).skip(1);
    after.take_while(|word| !is_keyword(word)).collect()
}

struct Reader<'a> {
    accesses: &'a mut Accesses,
    /// Each source folder maps to its build folder, which needn't mirror it.
    binary_folders: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

impl Reader<'_> {
    /// Relative inputs start at the source `folder`, and most relative outputs at its build folder.
    fn add(&mut self, command: &str, words: &[&str], folder: &Utf8Path, build: &Utf8Path) {
        let binary = self.binary_folders.get(folder).map_or(build, |known| known).to_owned();
        let input = |word: &str| files::normalize(&folder.join(word));
        let output = |word: &str| files::normalize(&binary.join(word));
        let accesses = &mut self.accesses;
        match (command, words) {
            ("add_subdirectory", [added, rest @ ..]) => {
                let named =
                    rest.first().filter(|word| !["EXCLUDE_FROM_ALL", "SYSTEM"].contains(word));
                let added = input(added);
                let mirrored = added.strip_prefix(folder).map_or("", Utf8Path::as_str);
                let built_in = output(named.map_or(mirrored, |name| name));
                self.binary_folders.insert(added, built_in);
            }
            ("aux_source_directory", [listed, ..]) => {
                accesses.searched.insert(input(listed));
            }
            ("configure_file", [_, written, ..]) => {
                accesses.written.insert(output(written), Write::Replaced);
            }
            ("execute_process", _) => self.add_process(words, build),
            ("file", [verb, rest @ ..]) => match (*verb, rest) {
                ("GENERATE" | "CONFIGURE", _) => {
                    for written in values(rest, "OUTPUT").iter().take(1) {
                        accesses.written.insert(output(written), Write::Replaced);
                    }
                }
                ("DOWNLOAD", [_, written, ..]) => {
                    accesses.downloaded.insert(output(written));
                }
                _ => self.add_file_operation(words, &input),
            },
            ("find_program", [_, first, ..]) => {
                let mut names = values(words, "NAMES");
                if names.is_empty() {
                    names.push(first);
                }
                names.retain(|name| !name.contains('/'));
                accesses.programs.extend(names.into_iter().map(String::from));
            }
            ("if" | "elseif", _) => {
                for pair in words.windows(2) {
                    if ["EXISTS", "IS_DIRECTORY"].contains(&pair[0]) {
                        accesses.probed.insert(input(pair[1]));
                    }
                }
            }
            ("include", [file, "OPTIONAL", ..]) => {
                accesses.probed.insert(input(file));
            }
            _ => {}
        }
    }

    fn add_file_operation(&mut self, words: &[&str], input: &dyn Fn(&str) -> Utf8PathBuf) {
        let accesses = &mut self.accesses;
        match words {
            ["READ" | "STRINGS" | "SIZE" | "TIMESTAMP" | "COPY_FILE", file, ..]
            | ["MD5" | "SHA1" | "SHA256" | "SHA512", file, ..] => {
                accesses.read.insert(input(file));
            }
            ["WRITE", file, ..] => {
                accesses.written.insert(input(file), Write::Replaced);
            }
            ["APPEND", file, ..] => {
                accesses.written.entry(input(file)).or_insert(Write::Amended);
            }
            ["ARCHIVE_EXTRACT", ..] => {
                accesses.read.extend(values(words, "INPUT").into_iter().take(1).map(input));
            }
            [verb @ ("COPY" | "INSTALL"), ..] => {
                for copied in values(words, verb) {
                    accesses.add_tree(&input(copied));
                }
            }
            [verb @ ("GLOB" | "GLOB_RECURSE"), _, patterns @ ..] => {
                for pattern in patterns.iter().filter(|word| word.contains(['*', '?', '['])) {
                    accesses.searched.extend(globbed(&input(pattern), *verb == "GLOB_RECURSE"));
                }
            }
            _ => {}
        }
    }

    /// Of what a program reads, we know only the files that its command line names.
    fn add_process(&mut self, words: &[&str], build: &Utf8Path) {
        let folder = build.join(values(words, "WORKING_DIRECTORY").first().unwrap_or(&""));
        let command = values(words, "COMMAND");
        let Some((program, arguments)) = command.split_first() else { return };
        let arguments: Vec<String> = arguments.iter().map(ToString::to_string).collect();
        let name = Utf8Path::new(program).file_name().unwrap_or_default();
        if name == "git" {
            self.accesses.queries.extend(GitQuery::recognise(&folder, &arguments));
            return;
        }
        if name == *program {
            self.accesses.programs.insert(name.into());
        }
        let skipped = usize::from(name == "cmake");
        for word in command.iter().skip(skipped).chain(&values(words, "INPUT_FILE")) {
            let path = files::normalize(&folder.join(word));
            if ["curl", "wget"].contains(&name) {
                self.accesses.downloaded.insert(path);
            } else if path.is_file() {
                self.accesses.read.insert(path);
            }
        }
    }
}

/// Returns the folders that a glob may look in.
fn globbed(pattern: &Utf8Path, is_recursive: bool) -> Vec<Utf8PathBuf> {
    let is_fixed = |folder: &&Utf8Path| !folder.as_str().contains(['*', '?', '[']);
    let Some(base) = pattern.ancestors().skip(1).find(is_fixed) else { return Vec::new() };
    let segments = pattern.components().count() - base.components().count();
    let depth = if is_recursive { usize::MAX } else { segments - 1 };
    let mut folders = vec![base.to_owned()];
    folders.extend(files::source_folders_below(base, depth));
    folders
}

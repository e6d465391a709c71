//! What a rule's command line tells of the files that it uses.

use crate::{
    driver::{build_graph::BuildRule, depfiles},
    files,
    observe::{self, Accesses, Write},
    run::{journal::BuildFolder, project_state::BuildRules},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::HashMap;

pub struct CommandLines<'a> {
    build: &'a Utf8Path,
    found: &'a BuildRules,
    /// Most words are flags that many rules share, so each is looked for on the disk only once.
    is_file: HashMap<String, bool>,
}

impl<'a> CommandLines<'a> {
    pub fn new(build: &'a Utf8Path, found: &'a BuildRules) -> Self {
        Self { build, found, is_file: HashMap::new() }
    }

    pub fn infer(&mut self, rule: &BuildRule, folder: &BuildFolder, accesses: &mut Accesses) {
        // Running ExternalProject's patch step alone would patch a patched source.
        if rule.outputs[0].as_str().ends_with("-patch") {
            return;
        }
        let words = rule.words();
        let mut folders = rule.working_folders();
        folders.push(self.build.into());

        accesses.read.extend(self.named_files(&words, &folders));
        if rule.is_compile() {
            accesses.written.extend(rule.depfile.clone().map(|file| (file, Write::Replaced)));
            return;
        }

        for command in words.split(|word| word == "&&") {
            add_copied_folders(command, &folders[0], accesses);
            for file in self.named_files(&names_written_by(command), &folders) {
                accesses.written.insert(file, Write::Replaced);
            }
            if let Some(name) = command.first().filter(|name| is_plain_name(name)) {
                let path_folders = observe::path_folders(&folder.variables);
                let mut candidates = path_folders.iter().map(|folder| folder.join(name));
                accesses.read.extend(candidates.find(|file| file.is_file()));
                accesses.programs.insert(name.clone());
            }
        }
        if self.found.artifacts.contains(&rule.outputs[0]) || self.build != folder.build {
            let words = words.iter().map(String::as_str);
            accesses.read.extend(depfiles::libraries(words, &self.found.library_folders));
            accesses.read.extend(self.found.link_tools.iter().cloned());
        }
    }

    /// A file's name may be a part of a word, as in `-Wl,--version-script=exports.map`.
    fn named_files(&mut self, words: &[String], folders: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
        let mut named = Vec::new();
        for part in words.iter().flat_map(|word| word.split([',', '=', ';', '<', '>'])) {
            let name = part.strip_prefix("-T").or(part.strip_prefix('@')).unwrap_or(part);
            if name.is_empty() || name.starts_with('-') {
                continue;
            }
            for path in folders.iter().map(|folder| folder.join(name)) {
                if *self.is_file.entry(path.to_string()).or_insert_with(|| path.is_file()) {
                    named.push(files::tidy(&path));
                    break;
                }
            }
        }
        named
    }
}

/// Returns the words that are sure to name a file that the command writes.
fn names_written_by(command: &[String]) -> Vec<String> {
    const WRITING_THE_LAST: [&str; 5] = ["cp", "mv", "touch", "copy", "copy_if_different"];
    let mut names = Vec::new();
    for (index, word) in command.iter().enumerate() {
        if [">", ">>", "-o", "-MF"].contains(&word.as_str()) {
            names.extend(command.get(index + 1).cloned());
        } else if word.starts_with('>') {
            names.push(word.clone());
        }
    }
    let verb = match command {
        [_, option, verb, ..] if option == "-E" => Some(verb),
        _ => command.first(),
    };
    if verb.is_some_and(|verb| WRITING_THE_LAST.contains(&verb.as_str())) {
        names.extend(command.last().cloned());
    }
    names
}

fn is_plain_name(word: &str) -> bool {
    word != "cd"
        && !word.starts_with('-')
        && word.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
}

fn add_copied_folders(command: &[String], cwd: &Utf8Path, accesses: &mut Accesses) {
    let [_, _, verb, sources @ .., destination] = command else { return };
    if !verb.starts_with("copy_directory") {
        return;
    }
    for source in sources.iter().map(|source| files::tidy(&cwd.join(source))) {
        accesses.add_tree(&source);
        for file in files::walk(&source, files::is_source_folder) {
            let copy = cwd.join(destination).join(file.strip_prefix(&source).unwrap_or(&file));
            accesses.written.insert(files::tidy(&copy), Write::Replaced);
        }
    }
}

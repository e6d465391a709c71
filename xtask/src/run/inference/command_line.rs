//! What a rule's command line tells of the files that it uses.

use crate::{
    driver::{build_graph::BuildRule, depfiles},
    files::{self, Stamp},
    observe::{self, Accesses, Write},
    run::{journal::BuildFolder, project_state::BuildRules},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    time::SystemTime,
};

pub struct CommandLines<'a> {
    build: &'a Utf8Path,
    rules: &'a [BuildRule],
    found: &'a BuildRules,
    declared_outputs: OnceCell<HashSet<&'a str>>,
    /// Most words are flags that many rules share, so each is looked for on the disk only once.
    is_file: HashMap<String, bool>,
}

impl<'a> CommandLines<'a> {
    pub fn new(build: &'a Utf8Path, rules: &'a [BuildRule], found: &'a BuildRules) -> Self {
        Self { build, rules, found, declared_outputs: OnceCell::new(), is_file: HashMap::new() }
    }

    /// The build began at `started`.
    pub fn infer(
        &mut self,
        rule: &BuildRule,
        started: SystemTime,
        folder: &BuildFolder,
        accesses: &mut Accesses,
    ) {
        let words = rule.words();
        let mut folders = rule.working_folders();
        folders.push(self.build.into());

        for file in self.named_files(&words, &folders) {
            if rule.outputs.contains(&file) {
                continue;
            }
            // An undeclared file of ours that is this new must be one that the command wrote.
            let is_written = folder.may_remove(&file)
                && Stamp::of_path(&file).is_some_and(|stamp| stamp.changed_at() >= started)
                && !self.is_declared_output(&file);
            if is_written {
                accesses.written.insert(file, Write::Replaced);
            } else {
                accesses.read.insert(file);
            }
        }
        if rule.is_compile() {
            return;
        }

        for command in words.split(|word| word == "&&") {
            add_copied_folders(command, &folders[0], accesses);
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

    fn is_declared_output(&self, file: &Utf8Path) -> bool {
        let all = || self.rules.iter().flat_map(|rule| &rule.outputs).map(|path| path.as_str());
        self.declared_outputs.get_or_init(|| all().collect()).contains(file.as_str())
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

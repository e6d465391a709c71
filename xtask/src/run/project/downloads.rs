//! Telling what a configure fetched from what it generated, so that the next one doesn't fetch it
//! again.
//!
//! Where FetchContent is left to fetch by itself, it keeps its own notes, and acts when it is asked
//! for something else. A project's own `if(NOT EXISTS ...)` doesn't, so what that guards is kept
//! only while the code that fetches it stays the same.

use crate::{
    driver::cmake,
    files,
    model::{
        Digest, Inputs,
        cmake_syntax::{self, Call},
    },
    observe::{self, Accesses},
    run::project_state::Downloads,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::SystemTime,
};

/// What the code that fetches may take from outside.
pub struct Settings<'a> {
    pub inputs: &'a Inputs,
    pub variables: &'a BTreeMap<String, String>,
}

impl Downloads {
    pub fn holds(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|path| self.managed.contains(path) || self.guarded.contains(path))
    }

    pub fn forget(&mut self, folders: &[Utf8PathBuf]) {
        self.managed.retain(|path| !folders.contains(path));
        self.guarded.retain(|path| !folders.iter().any(|folder| path.starts_with(folder)));
    }

    /// Takes what was fetched out of `made`, which is all that a configure made.
    pub fn take_from(
        &mut self,
        made: &mut BTreeSet<Utf8PathBuf>,
        build: &Utf8Path,
        accesses: &Accesses,
        started: SystemTime,
    ) {
        let is_inside = |path: &Utf8PathBuf| files::is_below(path, build);
        self.managed.extend(managed_folders(made, build).into_iter().filter(is_inside));
        made.retain(|path| !self.holds(path));

        let clones = made.iter().filter(|path| path.ends_with(".git"));
        let clones = clones.filter_map(|path| path.parent().map(Utf8Path::to_owned));
        self.guarded.extend(clones.filter(is_inside));
        // A download that failed leaves an empty file.
        let is_whole = |file: &&Utf8PathBuf| {
            file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
        };
        let downloaded: Vec<_> =
            accesses.downloaded.intersection(made).filter(is_whole).cloned().collect();
        if !downloaded.is_empty() {
            // One guard may cover both a download and its unpacking. An unpacked file has the time
            // that its archive gave it, as a copy has that of the file that was read.
            let copied: BTreeSet<_> = accesses.read.iter().map(|file| file.file_name()).collect();
            let is_unpacked = |file: &&Utf8PathBuf| {
                files::modified(file).is_some_and(|time| time < started)
                    && !file.is_dir()
                    && !copied.contains(&file.file_name())
            };
            self.guarded.extend(made.iter().filter(is_unpacked).cloned());
        }
        self.guarded.extend(downloaded);
        made.retain(|path| !self.holds(path));
    }

    /// `code` lists the files that the configure read.
    pub fn note_request(&mut self, code: &BTreeSet<Utf8PathBuf>, settings: &Settings) {
        if self.guarded.is_empty() {
            return;
        }
        let is_projects = |file: &&Utf8PathBuf| {
            observe::is_cmake_code(file)
                && !observe::is_part_of_cmake(file)
                && !file.as_str().contains("/CMakeFiles/")
                && !self.holds(file)
        };
        // A configure that failed early has read only some of the code.
        let read: Vec<_> = code.iter().filter(is_projects).cloned().collect();
        self.code.extend(read);
        self.request = Some(request(&self.code, settings));
    }

    pub fn remove_if_asked_for_otherwise(&mut self, settings: &Settings) -> io::Result<()> {
        if self.guarded.is_empty() || self.request == Some(request(&self.code, settings)) {
            return Ok(());
        }
        for path in std::mem::take(&mut self.guarded) {
            files::remove(&path)?;
        }
        Ok(())
    }
}

/// FetchContent runs a little ExternalProject build for each download, or since CMake 3.30 keeps
/// such a build's notes under CMakeFiles.
fn managed_folders(made: &BTreeSet<Utf8PathBuf>, build: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    for cache in made.iter().filter(|path| path.ends_with(cmake::CACHE_FILE)) {
        let Some(sub_build) = cache.parent().filter(|folder| *folder != build) else { continue };
        let lists = files::read_lossy(&sub_build.join("CMakeLists.txt")).unwrap_or_default();
        for call in cmake_syntax::calls(&lists) {
            if call.command == "externalproject_add" {
                folders.push(sub_build.to_owned());
                let named = call.arguments.windows(2).filter(|pair| pair[0] == "SOURCE_DIR");
                folders.extend(named.map(|pair| files::normalize(pair[1].as_str().into())));
            }
        }
    }
    for note in files::walk(&build.join("CMakeFiles/fc-stamp"), |_| true) {
        let text = files::read_lossy(&note).unwrap_or_default();
        let named = text.lines().filter_map(|line| line.strip_prefix("source_dir="));
        folders.extend(named.map(|folder| files::normalize(folder.into())));
    }
    folders
}

/// Returns a digest of the calls that fetch, and of all that sets the variables in them.
fn request(code: &BTreeSet<Utf8PathBuf>, settings: &Settings) -> Digest {
    let texts = code.iter().map(|file| files::read_lossy(file).unwrap_or_default());
    let calls: Vec<Call> = texts.flat_map(|text| cmake_syntax::calls(&text)).collect();
    let mut chosen: BTreeSet<usize> = (0..calls.len()).filter(|i| fetches(&calls[*i])).collect();
    let mut variables = BTreeSet::new();
    loop {
        let count = chosen.len();
        for argument in chosen.iter().flat_map(|index| &calls[*index].arguments) {
            let names = argument.split("${").skip(1).filter_map(|rest| rest.split('}').next());
            variables.extend(names);
        }
        for (index, call) in calls.iter().enumerate() {
            let is_variable = |name: &String| variables.contains(name.as_str());
            // A function's parameters are set by its callers.
            let is_called = chosen.iter().map(|index| &calls[*index]).any(|definition| {
                ["function", "macro"].contains(&definition.command.as_str())
                    && definition.arguments[0].to_lowercase() == call.command
            });
            let sets_version =
                call.command == "project" && variables.iter().any(|name| name.contains("_VERSION"));
            if is_called || sets_version || call.arguments.iter().any(is_variable) {
                chosen.insert(index);
            }
        }
        if chosen.len() == count {
            break;
        }
    }

    let mut parts: Vec<String> = chosen.iter().map(|i| calls[*i].arguments.join("\n")).collect();
    let text = parts.concat();
    for (name, value) in settings.variables {
        if text.contains(&format!("ENV{{{name}}}")) {
            parts.push(format!("{name}={value}"));
        }
    }
    for (name, input) in settings.inputs.iter() {
        if name.strip_prefix("options.").is_some_and(|name| variables.contains(name)) {
            parts.push(format!("{name}={}", input.value));
        }
    }
    Digest::of_parts(parts)
}

fn fetches(call: &Call) -> bool {
    const WORDS: [&str; 6] = ["clone", "checkout", "fetch", "curl", "wget", "tar"];
    match (call.command.as_str(), call.arguments.first().map(String::as_str)) {
        ("file", Some("DOWNLOAD" | "ARCHIVE_EXTRACT")) => true,
        ("execute_process", _) => call.arguments.iter().any(|word| WORDS.contains(&word.as_str())),
        _ => false,
    }
}

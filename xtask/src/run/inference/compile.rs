//! What a compiler read, by its depfile, and where a new header would take the place of one.

use crate::{
    driver::{build_graph::BuildRule, depfiles, fortran, ninja::DepsLog},
    files,
    observe::{Accesses, IdSet, SeenCommand, Write},
    run::journal::BuildRun,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::HashMap;

/// Thousands of sources share their headers, so each header is worked on only once.
pub struct Compiles<'a> {
    build: &'a Utf8Path,
    deps_log: Option<DepsLog>,
    /// Each name in a depfile maps to its path's number.
    ids: HashMap<String, u32>,
    /// For each search path, each header maps to the places where another could hide it.
    shadows: HashMap<Vec<Utf8PathBuf>, HashMap<u32, Vec<u32>>>,
}

impl<'a> Compiles<'a> {
    pub fn new(build: &'a Utf8Path) -> Self {
        Self { build, deps_log: None, ids: HashMap::new(), shadows: HashMap::new() }
    }

    /// The headers are returned by number, and the rest is added to `accesses`.
    pub fn infer(
        &mut self,
        rule: &BuildRule,
        run: &mut BuildRun,
        accesses: &mut Accesses,
    ) -> SeenCommand {
        let read = self.named_by_depfile(rule, run);
        if !rule.is_compile() {
            return SeenCommand { read, ..SeenCommand::unordered() };
        }
        let words = rule.words();
        let source = rule.inputs.first().and_then(|source| source.parent());
        let mut search_path: Vec<Utf8PathBuf> = source.into_iter().map(Into::into).collect();
        let cwd = rule.working_folders().pop().unwrap_or_else(|| self.build.into());
        search_path.extend(folders_after(&["-I", "-isystem", "-iquote"], &words, &cwd));

        if let Some(source) = rule.inputs.iter().find(|input| fortran::is_source(input)) {
            let given = folders_after(&["-J", "-module-dir", "-module"], &words, &cwd).pop();
            let modules = given.unwrap_or(cwd);
            search_path.push(modules.clone());
            let is_preprocessing = fortran::is_source(&rule.outputs[0]);
            let modules = (!is_preprocessing).then_some(modules.as_path());
            add_fortran(source, &search_path, modules, accesses);
        }

        let known = self.shadows.entry(search_path.clone()).or_default();
        let mut probed = Vec::new();
        for id in read.iter() {
            let places = known.entry(id).or_insert_with(|| {
                let places = shadowing_places(run.path(id), &search_path);
                places.iter().map(|place| run.id(place)).collect()
            });
            probed.extend_from_slice(places);
        }
        SeenCommand { read, probed: IdSet::from_iter(probed), ..SeenCommand::unordered() }
    }

    fn named_by_depfile(&mut self, rule: &BuildRule, run: &mut BuildRun) -> IdSet {
        let build = self.build;
        let ids = &mut self.ids;
        let mut id_of = |name: &String| match ids.get(name) {
            Some(id) => *id,
            None => *ids.entry(name.clone()).or_insert(run.id(&files::tidy(&build.join(name)))),
        };
        if let Some(depfile) = rule.depfile.as_ref().filter(|file| file.exists()) {
            return depfiles::prerequisites(depfile).iter().map(id_of).collect();
        }
        let log = self.deps_log.get_or_insert_with(|| DepsLog::read(build));
        let output = &rule.outputs[0];
        let name = output.strip_prefix(build).unwrap_or(output);
        log.inputs_of(name.as_str()).map(|input| id_of(&log.paths[input])).collect()
    }
}

/// Returns the folders that follow these options, in the same word or in the next.
fn folders_after(options: &[&str], words: &[String], cwd: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let folder = match options.iter().find_map(|option| word.strip_prefix(option)) {
            Some("") => words.get(index + 1).map(String::as_str),
            rest => rest,
        };
        folders.extend(folder.map(|folder| files::tidy(&cwd.join(folder))));
    }
    folders
}

/// A depfile doesn't say how a header was named, so every likely name is tried in every folder.
fn shadowing_places(header: &Utf8Path, search_path: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
    let mut names: Vec<&str> = header.file_name().into_iter().collect();
    names.extend(header.as_str().rsplit_once("/include/").map(|(_, name)| name));
    for folder in search_path {
        names.extend(header.strip_prefix(folder).map(Utf8Path::as_str));
    }
    names.sort_unstable();
    names.dedup();
    let mut places = Vec::new();
    for folder in search_path {
        places.extend(names.iter().map(|name| folder.join(name)).filter(|place| !place.exists()));
    }
    places
}

/// `modules` is where the modules that it defines are written, if this command writes them.
fn add_fortran(
    source: &Utf8Path,
    search_path: &[Utf8PathBuf],
    modules: Option<&Utf8Path>,
    accesses: &mut Accesses,
) {
    let names = fortran::names_in(source);
    if let Some(folder) = modules {
        for name in &names.provided {
            accesses.written.insert(folder.join(name), Write::Replaced);
        }
    }
    for name in &names.required {
        let is_module = name.ends_with("mod");
        if is_module && (modules.is_none() || names.provided.contains(name)) {
            continue;
        }
        for file in search_path.iter().map(|folder| files::tidy(&folder.join(name))) {
            if accesses.read.insert(file.clone()) && !is_module && file.is_file() {
                add_fortran(&file, search_path, modules, accesses);
            }
        }
    }
}

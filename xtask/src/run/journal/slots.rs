//! From the paths that a build's commands used to slots in the table.

use super::{
    record::BuildFolder,
    runs::{BuildRun, RuleRun},
    table::Table,
};
use crate::{
    files::{self, FileHashes},
    observe::{self, Audience, IdSet, Probe, Prober, Scan, SeenCommand, Write},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::HashSet;

/// Each vector maps a path's number in the build to the slots for one use of that path.
pub struct Slots {
    read: Vec<Vec<u32>>,
    probed: Vec<Vec<u32>>,
    listed: Vec<Option<u32>>,
    written: Vec<Option<u32>>,
    is_ours: Vec<bool>,
}

impl Slots {
    /// Paths are gone through in the order of their numbers, so that neighbours stay neighbours.
    pub fn assign(run: &BuildRun, table: &mut Table, folder: &BuildFolder) -> Self {
        let in_any = |field: fn(&SeenCommand) -> &IdSet| {
            IdSet::union(run.rules.iter().map(|rule| field(&rule.seen)))
        };
        let read = IdSet::union([&in_any(|seen| &seen.read), &in_any(|seen| &seen.measured)]);
        // `stat` tells a file's permissions too.
        let probed = IdSet::union([&in_any(|seen| &seen.probed), &in_any(|seen| &seen.measured)]);
        let listed = IdSet::union([&in_any(|seen| &seen.listed), &in_any(|seen| &seen.searched)]);
        let written = run.rules.iter().flat_map(|rule| rule.seen.written.keys().copied());
        let written: HashSet<u32> = written.collect();
        let bookkeeping: HashSet<u32> = run.bookkeeping.iter().copied().collect();

        let mut hashes = FileHashes::default();
        let mut probes = Probes {
            folder,
            prober: Prober::new(folder.root, &folder.variables, Audience::ThisFolder, &mut hashes),
            path_folders: observe::path_folders(&folder.variables),
        };
        let count = run.paths.len();
        let mut slots = Self {
            read: vec![Vec::new(); count],
            probed: vec![Vec::new(); count],
            listed: vec![None; count],
            written: vec![None; count],
            is_ours: vec![false; count],
        };
        for (index, seen) in run.paths.iter().enumerate() {
            let id = index as u32;
            let path = seen.path.as_path();
            let is_written = written.contains(&id);
            if !folder.scope.watches(path) || (bookkeeping.contains(&id) && !is_written) {
                continue;
            }
            slots.is_ours[index] =
                folder.holds(path) && !(is_written && files::is_behind_a_link(path));
            let is_in_clone = slots.is_ours[index] && path.as_str().contains("/.git/");
            if is_in_clone {
                // Git's own files change without anybody building. The folder goes as a whole.
                continue;
            }
            let mut add = |probes: Vec<Probe>| probes.into_iter().map(|p| table.add(p)).collect();
            if read.contains(id) {
                slots.read[index] = add(probes.of_read(path, seen.existed));
            }
            if probed.contains(id) {
                slots.probed[index] = add(probes.of_presence(path, seen.existed));
            }
            if listed.contains(id) && !folder.scope.is_temporary(path) {
                slots.listed[index] = Some(table.add(Probe::Listing(path.into())));
            }
            if is_written {
                slots.written[index] = of_output(path, folder).map(|probe| table.add(probe));
            }
        }
        slots
    }

    pub fn of_written(&self, id: u32) -> Option<u32> {
        self.written[id as usize]
    }

    pub fn of_probed(&self, id: u32) -> &[u32] {
        &self.probed[id as usize]
    }

    pub fn inputs(
        &self,
        seen: &SeenCommand,
        has_nested_build: bool,
        table: &mut Table,
        folder: &BuildFolder,
    ) -> IdSet {
        // A database is opened for writing even by a command that only reads it.
        let is_output = |id: &u32| {
            seen.written[id] == Write::Replaced
                || self.is_ours[*id as usize]
                || !seen.read.contains(*id)
        };
        let written: IdSet = seen.written.keys().copied().filter(is_output).collect();
        let is_input = |id: &u32| !written.contains(*id);
        let mut slots = Vec::new();
        for id in seen.read.iter().chain(seen.measured.iter()).filter(is_input) {
            slots.extend_from_slice(&self.read[id as usize]);
        }
        for id in seen.probed.iter().chain(seen.measured.iter()).filter(is_input) {
            slots.extend_from_slice(&self.probed[id as usize]);
        }
        for id in seen.listed.iter().chain(seen.searched.iter()).filter(is_input) {
            // Make lists the folder that it builds in.
            if !(has_nested_build && self.is_ours[id as usize]) {
                slots.extend(self.listed[id as usize]);
            }
        }
        if folder.scope.has_our_search_paths {
            slots.extend(seen.programs.iter().map(|name| table.add(Probe::Program(name.clone()))));
        }
        for query in seen.queries.iter().filter(|query| !folder.holds(&query.folder)) {
            slots.push(table.add(Probe::Query(query.clone())));
        }
        IdSet::from_iter(slots)
    }

    /// Outside our folders only the rule's own target counts. The rest may be the user's to edit,
    /// as a clone is.
    pub fn outputs(&self, run: &BuildRun, ran: &RuleRun) -> IdSet {
        let written = ran.seen.written.keys().copied();
        let outputs = written.filter(|id| self.is_output(*id, run, ran));
        outputs.filter_map(|id| self.of_written(id)).collect()
    }

    pub fn writes_elsewhere(&self, run: &BuildRun, ran: &RuleRun, folder: &BuildFolder) -> bool {
        let written = ran.seen.written.keys().copied();
        let mut others = written.filter(|id| !self.is_output(*id, run, ran)).map(|id| run.path(id));
        others.any(|path| folder.scope.watches(path) && files::is_there(path))
    }

    fn is_output(&self, id: u32, run: &BuildRun, ran: &RuleRun) -> bool {
        self.is_ours[id as usize] || ran.rule.target() == Some(run.path(id))
    }
}

/// What a command wrote and took away again is no output.
fn of_output(path: &Utf8Path, folder: &BuildFolder) -> Option<Probe> {
    if path.symlink_metadata().ok()?.is_file() {
        return Some(Probe::Contents(path.into()));
    }
    folder.may_remove(path).then(|| Probe::Presence(path.into()))
}

struct Probes<'a> {
    folder: &'a BuildFolder<'a>,
    prober: Prober<'a>,
    path_folders: Vec<Utf8PathBuf>,
}

impl Probes<'_> {
    fn of_read(&mut self, path: &Utf8Path, existed: bool) -> Vec<Probe> {
        if !path.is_file() {
            return self.of_presence(path, existed);
        }
        let mut probes = vec![Probe::Contents(path.into())];
        if observe::is_cmake_code(path) && !path.as_str().contains("/CMakeFiles/") {
            let ignored = &self.folder.scope.ignored_variables;
            let names = Scan::variables_named_in(path, &self.folder.variables, ignored);
            probes.extend(names.into_iter().map(Probe::Variable));
        }
        probes
    }

    fn of_presence(&mut self, path: &Utf8Path, existed: bool) -> Vec<Probe> {
        let scope = &self.folder.scope;
        // Our own folders come and go with what is built in them.
        let is_our_folder = path == self.folder.build || (self.folder.holds(path) && path.is_dir());
        if is_our_folder || scope.is_incidental(path) {
            return Vec::new();
        }
        let top = if existed { path } else { self.prober.top_of_missing(path) };
        let mut probes = vec![Probe::Presence(top.into())];
        if scope.has_our_search_paths
            && let Some(name) = observe::looked_up(path, &self.path_folders)
        {
            probes.push(Probe::Program(name.into()));
        }
        probes
    }
}

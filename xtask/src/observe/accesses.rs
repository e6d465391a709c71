//! All that a whole configure, step, install or dependency used, whether seen or inferred.

use super::{
    git_query::GitQuery,
    id_set::IdSet,
    observation::{Observation, SeenCommand, Write},
};
use crate::{files, model::Method};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The fields are those of a `SeenCommand`, by absolute path.
#[derive(Default)]
pub struct Accesses {
    pub method: Method,
    pub read: BTreeSet<Utf8PathBuf>,
    pub probed: BTreeSet<Utf8PathBuf>,
    pub listed: BTreeSet<Utf8PathBuf>,
    pub searched: BTreeSet<Utf8PathBuf>,
    pub written: BTreeMap<Utf8PathBuf, Write>,
    pub downloaded: BTreeSet<Utf8PathBuf>,
    pub programs: BTreeSet<String>,
    pub queries: BTreeSet<GitQuery>,
    pub read_by_queries: BTreeSet<Utf8PathBuf>,
    /// This says of each path that was seen whether something was there at the time.
    pub existed: HashMap<Utf8PathBuf, bool>,

    /// `find_package` was asked for these. Each maps to whether it was found among our own.
    pub packages: BTreeMap<String, bool>,
    /// CMake was given these values, which may name libraries or variables.
    pub option_values: Vec<String>,
}

impl Accesses {
    pub fn seen_in(observations: &[Observation]) -> Self {
        let mut accesses = Self {
            method: Method::Observed,
            read: paths_in(observations, &[|seen| &seen.read, |seen| &seen.measured]),
            probed: paths_in(observations, &[|seen| &seen.probed]),
            listed: paths_in(observations, &[|seen| &seen.listed]),
            searched: paths_in(observations, &[|seen| &seen.searched]),
            read_by_queries: paths_in(observations, &[|seen| &seen.read_by_queries]),
            ..Self::default()
        };
        for observation in observations {
            accesses.add_writes_and_lookups(observation);
        }
        accesses
    }

    /// Takes a file to be read, or a folder with all that it holds.
    pub fn add_tree(&mut self, path: &Utf8Path) {
        if path.is_dir() {
            self.listed.insert(path.into());
            self.listed.extend(files::source_folders_below(path, usize::MAX));
        }
        for file in files::walk(path, files::is_source_folder).chain([path.to_owned()]) {
            self.probed.insert(file.clone());
            self.read.insert(file);
        }
    }

    fn add_writes_and_lookups(&mut self, observation: &Observation) {
        let path = |id: u32| observation.paths[id as usize].path.clone();
        for command in &observation.commands {
            for (id, how) in &command.written {
                self.written.entry(path(*id)).or_insert(*how);
            }
            self.downloaded.extend(command.downloaded.iter().copied().map(path));
            self.programs.extend(command.programs.iter().cloned());
            self.queries.extend(command.queries.iter().cloned());
            if command.is_partial {
                self.method = Method::PartlyObserved;
            }
        }
        for seen in &observation.paths {
            self.existed.entry(seen.path.clone()).or_insert(seen.existed);
        }
    }
}

/// Returns the paths that any command has in one of these fields.
fn paths_in(
    observations: &[Observation],
    fields: &[fn(&SeenCommand) -> &IdSet],
) -> BTreeSet<Utf8PathBuf> {
    let mut paths: Vec<&Utf8Path> = Vec::new();
    for observation in observations {
        let commands = observation.commands.iter();
        let ids = IdSet::union(commands.flat_map(|seen| fields.iter().map(|field| field(seen))));
        paths.extend(ids.iter().map(|id| observation.paths[id as usize].path.as_path()));
    }
    // The standard library's paths have the same order as camino's, and compare many times faster.
    paths.sort_unstable_by_key(|path| path.as_std_path());
    paths.into_iter().map(Utf8Path::to_owned).collect()
}

//! Which files are a project's own sources, and not a dependency's, fetched or generated.

use super::{context::Run, journal::Journal, project_state::ProjectState};
use crate::{
    files,
    model::Location,
    plan::{ProjectTree, Unit},
};
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use std::collections::HashSet;

/// Where several folders are the same, the later of these decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// A project may compile files from anywhere in its checkout.
    Checkout,
    Foreign,
    Own,
}

pub struct OwnSources {
    /// The deepest of these that holds a file decides whose it is.
    folders: Vec<(Utf8PathBuf, Claim)>,
    generated: HashSet<Utf8PathBuf>,
    excluded: Vec<Regex>,
}

impl OwnSources {
    /// `exclude` holds regular expressions for paths.
    pub fn of(
        run: Run,
        unit: &Unit,
        tree: &ProjectTree,
        state: &ProjectState,
        exclude: &[String],
    ) -> Self {
        let variant = &run.plan.variants[unit.variants[0]];
        let top = unit.package.local_folder().map_or_else(|| tree.source_copy(), Into::into);
        let mut folders = vec![(run.root.to_owned(), Claim::Checkout), (top, Claim::Own)];
        let mut foreign = vec![run.store.root().to_owned(), variant.folder.clone()];
        for other in variant.units.iter().map(|id| &run.plan.units[*id].package) {
            if let Location::Path(folder) = &other.source.location {
                foreign.push(folder.clone());
            }
        }
        let downloads = &state.configure.downloads;
        foreign.extend(downloads.managed.iter().chain(&downloads.guarded).cloned());
        folders.extend(foreign.into_iter().map(|folder| (folder, Claim::Foreign)));
        for (folder, _) in &mut folders {
            *folder = files::real_path(folder);
        }

        let journal = Journal::read(&tree.journal());
        let mut generated: HashSet<_> =
            journal.outputs_by_rule().map(|(file, _)| file.to_owned()).collect();
        generated
            .extend(state.configure.written_outside.files.keys().map(|name| run.root.join(name)));
        let excluded = exclude.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect();
        Self { folders, generated, excluded }
    }

    /// The file's path must be a real one.
    pub fn holds(&self, file: &Utf8Path) -> bool {
        let around = self.folders.iter().filter(|(folder, _)| file.starts_with(folder));
        let deepest = around.max_by_key(|(folder, claim)| (folder.as_str().len(), *claim));
        let Some((folder, Claim::Own | Claim::Checkout)) = deepest else { return false };
        let name = file.strip_prefix(folder).unwrap_or(file).as_str();
        !self.generated.contains(file)
            && !self.excluded.iter().any(|pattern| pattern.is_match(name))
    }
}

//! Taking back what a run of the tests did, so that they can start over.

use super::records::Records;
use crate::{
    files,
    model::{Error, Result},
    observe::Probe,
    plan::ProjectTree,
    run::{job::Watch, project::leftovers},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeSet, io};

#[derive(Default)]
pub struct Undoing {
    /// These were there before the tests, which changed them. Nothing can bring them back.
    altered: BTreeSet<Utf8PathBuf>,
    /// A test read this one of them after the tests had started over.
    misread: Option<Utf8PathBuf>,
}

impl Undoing {
    /// Outside the build folder, a path goes only if a test was seen to make it from nothing.
    pub fn undo(&mut self, tree: &ProjectTree, watch: &Watch) -> io::Result<()> {
        leftovers::start_over(tree)?;
        let mut written = BTreeSet::new();
        for observation in &watch.observations {
            for command in observation.commands.iter().filter(|command| command.test.is_some()) {
                let paths = command.written.keys().map(|id| &observation.paths[*id as usize].path);
                written.extend(paths.cloned());
            }
        }
        let existed = watch.accesses().existed;
        let (old, new): (BTreeSet<_>, BTreeSet<_>) =
            written.into_iter().partition(|path| existed.get(path) != Some(&false));
        // A test that changed a file of the user's may have left its only copy under a new name.
        if old.iter().all(|path| path.starts_with(&tree.folders.build)) {
            files::remove_listed(&new)?;
        } else {
            self.altered.extend(new);
        }
        self.altered.extend(old);
        Ok(())
    }

    /// Looks at what the tests read in the run after an `undo`.
    pub fn check(&mut self, new: &Records, root: &Utf8Path) {
        if self.altered.is_empty() {
            return;
        }
        for probe in new.inputs.values().flat_map(|inputs| inputs.probes()) {
            if let Probe::Contents(name) = probe
                && self.altered.contains(&root.join(&name))
            {
                self.misread = Some(name);
            }
        }
    }

    /// Fails if the verdicts may not be those of a run from scratch.
    pub fn finish(self, label: &str) -> Result<()> {
        let Some(name) = self.misread else { return Ok(()) };
        Err(Error::failed(format!(
            "the tests of {label} had to start over, but their first run had changed {name}"
        ))
        .help("run them again with `--reuse=builds`, or have that test work on a copy"))
    }
}

//! Removing outputs that the build tool would wrongly take for up to date.

use super::State;
use crate::{driver::depfiles, files, run::TaskResult};
use camino::{Utf8Path, Utf8PathBuf};

impl State {
    pub(super) fn remove_artifacts(&self) -> TaskResult {
        Ok(self
            .artifacts
            .iter()
            .filter(|artifact| !artifact.is_dir())
            .try_for_each(|artifact| files::remove(artifact))?)
    }

    /// The build tool goes by mtime, which a restored or unpacked file may have kept.
    pub(super) fn remove_what_was_made_from(
        &mut self,
        changed: &[Utf8PathBuf],
        build: &Utf8Path,
    ) -> TaskResult {
        if changed.is_empty() {
            return Ok(());
        }
        let readers = depfiles::in_build_folder(build);
        let made: Vec<_> = changed
            .iter()
            .flat_map(|file| readers.get(file).into_iter().chain(self.custom_readers.get(file)))
            .flatten()
            .collect();
        made.iter()
            .filter(|file| file.starts_with(build))
            .try_for_each(|file| files::remove(file))?;
        // An ExternalProject builds only while it has no stamp that says it did.
        let is_nested = |file: &&Utf8PathBuf| {
            file.ancestors()
                .take_while(|folder| *folder != build)
                .any(|folder| folder.join("CMakeCache.txt").exists())
        };
        if made.iter().any(is_nested) {
            self.has_stale_nested_build = true;
            let is_stamp = |file: &Utf8PathBuf| {
                file.as_str().ends_with("-build")
                    && file.as_str().contains("-stamp/")
                    && !file.as_str().contains("-subbuild/")
            };
            files::walk(build, |_| true)
                .filter(is_stamp)
                .try_for_each(|stamp| files::remove(&stamp))?;
        }
        Ok(())
    }
}

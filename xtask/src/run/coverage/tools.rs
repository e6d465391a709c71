//! Having gcov or llvm-cov turn a project's counts into lines.

use crate::{
    driver::coverage::{self, GCOV_OPTIONS},
    files,
    model::{Coverage, Result, shell_join},
    plan::Unit,
    process,
    run::context::Run,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// gcov's output for a C++ object can be megabytes.
const OBJECTS_AT_ONCE: usize = 8;

pub fn with_extension(folder: &Utf8Path, extension: &str) -> Vec<Utf8PathBuf> {
    files::walk(folder, |_| true).filter(|file| file.extension() == Some(extension)).collect()
}

pub struct Reader<'a> {
    pub run: Run<'a>,
    pub unit: &'a Unit,
    pub build: &'a Utf8Path,
}

impl Reader<'_> {
    /// A tool runs where the compilers do, as it comes with them.
    fn ask(&self, argv: &[&str]) -> Result<String> {
        let command = self.unit.environment.command(argv).cwd(self.build);
        process::capture_while(&command, self.run.cancel, &mut || true)?.or_fail(argv[0])
    }

    /// An object that never ran has notes and no counts, and gcov gives zeros for it.
    pub fn by_gcov(&self, gcov: &Utf8Path) -> Result<Vec<Coverage>> {
        let mut notes = with_extension(self.build, "gcno");
        // CMake's own probes of the compiler leave notes without objects.
        notes.retain(|file| file.with_extension("o").exists());
        let read = |batch: &&[Utf8PathBuf]| {
            let mut argv = [&[gcov.as_str()], &GCOV_OPTIONS[..]].concat();
            argv.extend(batch.iter().map(|file| file.as_str()));
            coverage::read_gcov(&self.ask(&argv)?)
        };
        let batches = Vec::from_iter(notes.chunks(OBJECTS_AT_ONCE));
        files::on_all_cores(&batches, 1, read).into_iter().collect()
    }

    /// LLVM knows a function only by its name and shape, and so would mix up the `main` of one
    /// program with that of another. Each program and library is therefore read with just its own
    /// profiles. A static library has none, and gives the zeros for what no program links.
    pub fn by_llvm(
        &self,
        cov: &Utf8Path,
        profdata: &Utf8Path,
        folder: &Utf8Path,
        artifacts: &BTreeSet<Utf8PathBuf>,
    ) -> Result<Vec<Coverage>> {
        let with_head = |file: Utf8PathBuf| (coverage::head_of_profile(&file), file);
        let profiles = Vec::from_iter(with_extension(folder, "profraw").into_iter().map(with_head));
        let empty = folder.join("empty.proftext");
        files::write_atomically(&empty, "")?;

        let mut known_ids = BTreeSet::new();
        let mut binaries = Vec::new();
        for file in artifacts.iter().filter(|file| files::holds(file, "__llvm_covmap")) {
            // Two targets may come out the same, and their counts must be taken once.
            let id = coverage::build_id(file).filter(|id| known_ids.insert(id.clone()));
            binaries.push((file, id, folder.join(binaries.len().to_string())));
        }
        let read = |(file, id, scratch): &(&Utf8PathBuf, Option<Vec<u8>>, Utf8PathBuf)| {
            let is_its = |head: &[u8]| {
                id.as_ref().is_some_and(|id| memchr::memmem::find(head, id).is_some())
            };
            let own = profiles.iter().filter(|(head, _)| is_its(head)).map(|(_, profile)| profile);
            // There can be more of them than a command line holds.
            let list = scratch.with_extension("list");
            files::write_atomically(&list, shell_join(own.chain([&empty])))?;
            let merged = scratch.with_extension("profdata");
            self.ask(&[profdata.as_str(), "merge", "-o", merged.as_str(), &format!("@{list}")])?;
            let argv = [
                cov.as_str(),
                "export",
                "-format=lcov",
                "-instr-profile",
                merged.as_str(),
                file.as_str(),
            ];
            Ok(coverage::read_lcov(&self.ask(&argv)?))
        };
        files::on_all_cores(&binaries, 1, read).into_iter().collect()
    }
}

//! Hiding from the build tool the files that have a new time but their old contents.
//!
//! A file of ours just gets its old time back. We never touch the user's, so instead all that was
//! built is moved up to the present. The times keep their order, and so the build tool still runs
//! whatever it would have run for any other reason.

use super::record::{BuildFolder, Condition, Journal};
use crate::{
    driver::{cmake, ninja},
    files::{self, Stamp},
    observe::{IdSet, Probe},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    io,
    time::{Duration, SystemTime},
};

/// Some file systems keep no finer time than this, in nanoseconds.
const STEP: i64 = 1_000;
/// The kernel's clock for files lags by less than this.
const TICK: Duration = Duration::from_millis(10);

impl Journal {
    pub(super) fn hide_new_times(
        &mut self,
        old_times: &BTreeMap<u32, i64>,
        folder: &BuildFolder,
    ) -> io::Result<()> {
        let precompiled_from = self.inputs_of_precompiled_headers();
        // The store's files may be newer than a restored folder, and the table doesn't hold them.
        let mut must_move = folder.is_restored || self.has_work_from_the_future(folder);
        for (slot, old_time) in old_times {
            let Some(file) = self.table.path(*slot) else { continue };
            if !folder.holds(file) || !files::is_sole_name(file) {
                must_move = true;
                if precompiled_from.contains(*slot) {
                    self.redo_precompiled_headers(*slot);
                }
            } else if !cmake::is_compared_with_lists(file) {
                files::set_modified(file, *old_time)?;
                self.table.accept_new_stamp(*slot);
            }
        }
        if must_move {
            self.move_to_the_present(folder, &precompiled_from)?;
        }
        Ok(())
    }

    /// This happens when the clock is set back. What is built from now on would seem out of date.
    fn has_work_from_the_future(&self, folder: &BuildFolder) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        let mut latest = None;
        for (_, row) in self.table.rows() {
            if let (Probe::Contents(file), Some(stamp)) = (&row.probe, row.stamp)
                && stamp.modified > now
                && files::is_below(file, folder.build)
            {
                latest = latest.max(Some(stamp.modified));
            }
        }
        // A file server may just have a clock that is ahead of ours.
        latest.is_some_and(|latest| present(folder.build).is_ok_and(|now| latest > now.modified))
    }

    /// Clang refuses a precompiled header or module if one of its inputs has another time.
    fn inputs_of_precompiled_headers(&self) -> IdSet {
        let precompiled = self.precompiled_headers();
        let records = self.records.iter();
        let makers = records.filter(|record| precompiled.overlaps(&record.outputs));
        IdSet::union(makers.map(|record| &record.inputs))
    }

    fn precompiled_headers(&self) -> IdSet {
        let is_precompiled =
            |path: &Utf8Path| path.as_str().ends_with(".pch") || path.as_str().ends_with(".pcm");
        let rows = self.table.rows();
        rows.filter(|(_, row)| row.probe.path().is_some_and(is_precompiled))
            .map(|(slot, _)| slot)
            .collect()
    }

    fn redo_precompiled_headers(&mut self, input: u32) {
        let precompiled = self.precompiled_headers();
        for record in &mut self.records {
            if record.inputs.contains(input) && precompiled.overlaps(&record.outputs) {
                record.condition = record.condition.max(Condition::Stale);
            }
        }
    }

    fn move_to_the_present(&mut self, folder: &BuildFolder, spared: &IdSet) -> io::Result<()> {
        let now = present(folder.build)?;
        // Whole seconds are too few to keep the order in. The build tool then redoes some work.
        if now.is_coarse() {
            return Ok(());
        }
        let spared: HashSet<&Utf8Path> =
            spared.iter().filter_map(|slot| self.table.path(slot)).collect();
        let mut old_times: Vec<(Utf8PathBuf, i64)> = Vec::new();
        for file in files::walk(folder.build, |folder| !folder.ends_with(".git")) {
            if files::is_sole_name(&file)
                && !spared.contains(file.as_path())
                && let Some(stamp) = Stamp::of_path(&file)
            {
                old_times.push((file, stamp.modified));
            }
        }

        let logs = old_times.iter().filter(|(file, _)| file.ends_with(ninja::LOG_FILE));
        let ninja_folders: Vec<&Utf8Path> = logs.filter_map(|(log, _)| log.parent()).collect();
        let mut all_times: BTreeSet<i64> = old_times.iter().map(|(_, time)| *time).collect();
        for ninja_folder in &ninja_folders {
            ninja::change_times(ninja_folder, |time| {
                all_times.insert(time);
                time
            })?;
        }
        // Ninja writes 0 for an output that doesn't exist.
        all_times.remove(&0);
        let first = now.modified + STEP;
        let new_times: BTreeMap<i64, i64> =
            all_times.into_iter().zip((first..).step_by(STEP as usize)).collect();
        let new_time = |old: i64| new_times.get(&old).copied().unwrap_or(old);
        for (file, old) in &old_times {
            files::set_modified(file, new_time(*old))?;
        }
        for ninja_folder in ninja_folders {
            ninja::change_times(ninja_folder, new_time)?;
        }

        let is_ours = |file: &Utf8Path| files::is_below(file, folder.build);
        let rows = self.table.rows();
        let rows = rows.filter(|(_, row)| matches!(&row.probe, Probe::Contents(f) if is_ours(f)));
        for slot in rows.map(|(slot, _)| slot).collect::<Vec<_>>() {
            self.table.accept_new_stamp(slot);
        }
        // What is built next must be newer than all of this.
        std::thread::sleep(TICK);
        Ok(())
    }
}

/// Returns the stamp that a file written now would get.
fn present(folder: &Utf8Path) -> io::Result<Stamp> {
    Ok(Stamp::of(&tempfile::tempfile_in(folder)?.metadata()?))
}

//! Before a build: finding the stale commands, removing what they wrote, and making them run.

use super::{
    record::{BuildFolder, Condition, Journal, Record},
    table::Changes,
};
use crate::{
    driver::{build_graph::BuildRule, cmake, ninja},
    files,
    model::{Digest, Reason},
    observe::{Answer, IdSet, Probe, Rule, RuleName},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    io,
};

impl Journal {
    /// Marks the rules that a configure has dropped or changed, and removes the outputs that have
    /// no record. `rules` are all that our builds can reach now.
    pub fn follow_rules(&mut self, rules: &[BuildRule], folder: &BuildFolder) -> io::Result<()> {
        let mut unrecorded: BTreeMap<&str, &BuildRule> =
            rules.iter().map(|rule| (rule.outputs[0].as_str(), rule)).collect();
        for record in self.records.iter_mut().filter(|record| record.parent.is_none()) {
            let rule = match &record.rule.name {
                RuleName::Target(target) => unrecorded.remove(target.as_str()),
                RuleName::Line(_) => None,
            };
            if rule.is_none() || rule.map(|rule| Digest::of(&rule.recipe)) != record.recipe {
                record.condition = Condition::Gone;
            }
        }
        for output in unrecorded.values().flat_map(|rule| &rule.outputs) {
            if output.is_file() && folder.may_remove(output) {
                files::remove(output)?;
            }
        }
        self.table.is_modified = true;
        Ok(())
    }

    pub fn watch_cmake_inputs(&mut self, inputs: impl Iterator<Item = Utf8PathBuf>) {
        self.cmake_inputs = inputs.map(|file| self.table.add(Probe::Contents(file))).collect();
    }

    /// Compares every probe with the machine. Returns a change that makes a command stale.
    pub fn find_stale_work(&mut self, folder: &BuildFolder) -> io::Result<Option<Reason>> {
        let changes = self.table.refresh(&folder.variables, |_, _| true);
        let inputs = self.mark_readers(&changes);
        let outputs = self.mark_writers(&changes, folder);
        let reason = self.explain(&inputs, &outputs, &changes, folder.root);
        if folder.is_restored {
            for record in self.records.iter_mut().filter(|record| record.writes_elsewhere) {
                record.condition = record.condition.max(Condition::Stale);
            }
        }
        self.hide_new_times(&changes.old_times, folder)?;
        Ok(reason)
    }

    /// Returns the slots that made a fresh record stale.
    pub(super) fn mark_readers(&mut self, changes: &Changes) -> IdSet {
        let changed: IdSet = changes.old_answers.keys().copied().collect();
        let mut causes = Vec::new();
        for record in &mut self.records {
            let shared = changed.intersection(&record.inputs);
            if shared.is_empty() {
                continue;
            }
            if record.condition == Condition::Fresh {
                causes.push(shared);
            }
            record.condition = record.condition.max(Condition::Stale);
        }
        IdSet::union(&causes)
    }

    /// Returns the slots that made a fresh record stale.
    fn mark_writers(&mut self, changes: &Changes, folder: &BuildFolder) -> IdSet {
        // The build tool sees by itself that a target outside our folders is missing.
        let is_altered = |slot: &u32| {
            let Some(row) = self.table.row(*slot) else { return false };
            row.answer != Answer::Nothing || row.probe.path().is_some_and(|path| folder.holds(path))
        };
        let altered: IdSet = changes.old_answers.keys().copied().filter(is_altered).collect();
        let mut causes = Vec::new();
        for record in self.records.iter_mut().filter(|record| record.condition == Condition::Fresh)
        {
            let shared = altered.intersection(&record.outputs);
            if !shared.is_empty() {
                record.condition = Condition::Stale;
                causes.push(shared);
            }
        }
        IdSet::union(&causes)
    }

    /// Of several changes, this names the first by name. Records and slots are in the order in
    /// which parallel commands happened to run, which would give another message each time.
    fn explain(
        &self,
        inputs: &IdSet,
        outputs: &IdSet,
        changes: &Changes,
        root: &Utf8Path,
    ) -> Option<Reason> {
        let rows = inputs.iter().filter_map(|slot| Some((slot, self.table.row(slot)?)));
        if let Some((slot, row)) = rows.min_by_key(|(_, row)| &row.probe) {
            return Some(row.probe.explain(changes.old_answers.get(&slot)?, &row.answer, root));
        }
        let path = outputs.iter().filter_map(|slot| self.table.path(slot)).min()?;
        Some(Reason::OutputAltered(path.strip_prefix(root).unwrap_or(path).into()))
    }

    /// Says whether there was anything to remove.
    pub fn remove_stale_work(&mut self, folder: &BuildFolder) -> io::Result<bool> {
        if self.records.iter().all(|record| record.condition <= Condition::Waiting) {
            return Ok(false);
        }
        self.table.is_modified = true;
        while self.spread_conditions(folder) {}

        let staying = self.records.iter().filter(|record| record.condition != Condition::Gone);
        let read_by_others = IdSet::union(staying.map(|record| &record.inputs));
        let mut doomed = BTreeSet::new();
        let mut forced: BTreeMap<&Utf8Path, Vec<&Record>> = BTreeMap::new();
        for record in self.records.iter().filter(|record| record.condition > Condition::Waiting) {
            forced.entry(&record.rule.folder).or_default().push(record);
            for (slot, path) in self.outputs_of(record) {
                let goes = match record.condition {
                    Condition::Tainted | Condition::Gone => true,
                    Condition::Failed | Condition::Stale => !read_by_others.contains(slot),
                    _ => false,
                };
                if goes && folder.may_remove(path) {
                    doomed.insert(path.to_owned());
                }
            }
        }
        for (tools_folder, records) in forced {
            self.force(tools_folder, &records, folder)?;
        }
        files::remove_listed(&doomed)?;
        self.drop_cleaned_records();
        Ok(true)
    }

    pub(super) fn outputs_of(&self, record: &Record) -> impl Iterator<Item = (u32, &Utf8Path)> {
        record.outputs.iter().filter_map(|slot| Some((slot, self.table.path(slot)?)))
    }

    /// Passes each record's condition on to the records that it affects. Says whether any changed.
    fn spread_conditions(&mut self, folder: &BuildFolder) -> bool {
        let mut enclosing = HashSet::new();
        let mut emptied_parents = HashSet::new();
        let mut reconfigured_folders = HashSet::new();
        let mut remade = Vec::new();
        let mut tainting = Vec::new();
        for record in self.records.iter().filter(|record| record.condition > Condition::Waiting) {
            enclosing.extend(record.parent.clone());
            if record.condition >= Condition::Stale {
                emptied_parents.insert(record.rule.clone());
            }
            if record.condition == Condition::Enclosing {
                continue;
            }
            for (slot, path) in self.outputs_of(record) {
                if path.ends_with(cmake::CACHE_FILE) {
                    // A nested CMake would take its old settings from this file.
                    reconfigured_folders.extend(path.parent().map(Utf8Path::to_owned));
                    tainting.push(slot);
                } else if folder.may_remove(path) && !path.is_dir() {
                    remade.push(slot);
                }
            }
        }
        // What one command makes and another edits can only be made again by both.
        tainting.extend(self.with_several_writers(&IdSet::from_iter(remade)));
        let tainting = IdSet::from_iter(tainting);

        let mut has_changed = false;
        for record in &mut self.records {
            let is_orphan = record.parent.as_ref().is_some_and(|parent| {
                emptied_parents.contains(parent)
                    || reconfigured_folders.contains(&record.rule.folder)
            });
            let condition = if is_orphan {
                Condition::Gone
            } else if tainting.overlaps(&record.outputs) {
                Condition::Tainted
            } else if enclosing.contains(&record.rule) {
                Condition::Enclosing
            } else {
                continue;
            };
            has_changed |= condition > record.condition;
            record.condition = record.condition.max(condition);
        }
        has_changed
    }

    fn with_several_writers(&self, outputs: &IdSet) -> Vec<u32> {
        let mut seen = HashSet::new();
        let mut repeated = Vec::new();
        for slot in self.records.iter().flat_map(|record| record.outputs.iter()) {
            if outputs.contains(slot) && !seen.insert(slot) {
                repeated.push(slot);
            }
        }
        repeated
    }

    /// Makes the build tool that works in `tools_folder` run these rules.
    fn force(
        &self,
        tools_folder: &Utf8Path,
        records: &[&Record],
        folder: &BuildFolder,
    ) -> io::Result<()> {
        if tools_folder.join(ninja::LOG_FILE).exists() {
            let outputs = records.iter().flat_map(|record| self.outputs_of(record));
            let targets = records.iter().filter_map(|record| record.rule.target());
            let outputs = targets.chain(outputs.map(|(_, path)| path));
            let outputs: HashSet<&str> = outputs.map(Utf8Path::as_str).collect();
            return ninja::forget(tools_folder, |output| outputs.contains(output.as_str()));
        }
        for record in records {
            let Some(target) = record.rule.target().filter(|file| file.is_file()) else { continue };
            if folder.may_remove(target) {
                files::remove(target)?;
                cmake::forget_scanned_modules(target)?;
            } else if record.condition != Condition::Gone || record.parent.is_some() {
                // The rule is about to write this file anyway.
                files::set_modified(target, 1)?;
            }
        }
        Ok(())
    }

    /// A record is kept only for the sake of outputs that are still there, or of its nested build.
    fn drop_cleaned_records(&mut self) {
        self.records.retain(|record| record.condition != Condition::Gone);
        let parents: HashSet<Rule> =
            self.records.iter().filter_map(|record| record.parent.clone()).collect();
        let table = &self.table;
        self.records.retain_mut(|record| {
            if record.condition <= Condition::Waiting {
                return true;
            }
            record.condition = Condition::Waiting;
            let is_there = |slot: &u32| table.path(*slot).is_some_and(files::is_there);
            record.outputs = record.outputs.iter().filter(is_there).collect();
            !record.outputs.is_empty() || parents.contains(&record.rule)
        });
    }
}

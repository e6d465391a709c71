//! After a build: taking in what its commands did, and finding what it has itself made stale.

use super::{
    record::{BuildFolder, Condition, Journal, Record},
    runs::BuildRun,
    slots::Slots,
    table::{Changes, Row},
};
use crate::{
    driver::cmake,
    files::{self, Stamp},
    observe::{Answer, IdSet, Probe, Rule, SeenCommand, Write},
};
use camino::Utf8Path;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    io,
};

impl Journal {
    /// Returns the rules that must run, or run again, before this build can be believed.
    pub fn update(&mut self, run: &BuildRun, folder: &BuildFolder) -> io::Result<Vec<Rule>> {
        self.table.is_modified = true;
        let slots = Slots::assign(run, &mut self.table, folder);
        let mut new = self.records_of(run, &slots, folder);
        let changes = self.refresh_after(run, &new, &slots, folder);
        let was_due = self.records.iter().filter(|record| record.condition != Condition::Fresh);
        let was_due: HashSet<Rule> = was_due.map(|record| record.rule.clone()).collect();
        self.mark_readers(&changes);
        mark_premature_readers(run, &mut new, &slots, &changes);

        let places: HashMap<&Rule, usize> =
            run.rules.iter().enumerate().map(|(place, ran)| (&ran.rule, place)).collect();
        let mut leftovers = BTreeSet::new();
        for old in std::mem::take(&mut self.records) {
            match places.get(&old.rule) {
                Some(place) => {
                    let seen = &run.rules[*place].seen;
                    self.inherit(&old, &mut new[*place], seen, run, &mut leftovers);
                }
                None => self.records.push(old),
            }
        }
        let first_new = self.records.len();
        self.records.extend(new);
        self.remove_leftovers(&leftovers, folder)?;

        let mut due = Vec::new();
        let parents: HashSet<usize> = run.rules.iter().filter_map(|ran| ran.parent).collect();
        let mut useless = HashSet::new();
        for (index, record) in self.records.iter_mut().enumerate() {
            let place = index.checked_sub(first_new);
            let has_failed = place.is_some_and(|place| has_failed(run, &run.rules[place].seen));
            let is_newly_due = record.condition != Condition::Fresh
                && (place.is_some() || !was_due.contains(&record.rule));
            // After a failure, another round can help only a command that used out-of-date files.
            if is_newly_due
                && record.step_target == run.step_target
                && (run.has_succeeded || has_failed)
            {
                due.push(record.rule.clone());
            }
            if has_failed {
                record.condition = record.condition.max(Condition::Failed);
                let used = record.inputs.iter().filter_map(|slot| self.table.path(slot));
                self.used_by_failures.extend(used.map(Utf8Path::to_owned));
            }
            // The build tool runs a rule that leaves nothing behind every time.
            let leaves_nothing =
                record.outputs.is_empty() && !record.rule.target().is_some_and(Utf8Path::exists);
            if place.is_some_and(|place| leaves_nothing && !parents.contains(&place)) {
                useless.insert(record.rule.clone());
            }
        }
        self.records.retain(|record| !useless.contains(&record.rule));
        Ok(due)
    }

    /// The records are in the order of the run's rules.
    fn records_of(&mut self, run: &BuildRun, slots: &Slots, folder: &BuildFolder) -> Vec<Record> {
        let parents: HashSet<usize> = run.rules.iter().filter_map(|ran| ran.parent).collect();
        let privileged = run.privileged_program.as_ref().and_then(|program| run.find(program));
        let mut records = Vec::new();
        for (place, ran) in run.rules.iter().enumerate() {
            let lacked_privileges = privileged.is_some_and(|id| ran.seen.read.contains(id));
            records.push(Record {
                rule: ran.rule.clone(),
                recipe: ran.recipe.clone(),
                parent: ran.parent.map(|parent| run.rules[parent].rule.clone()),
                step_target: run.step_target.clone(),
                is_partial: ran.seen.is_partial,
                writes_elsewhere: slots.writes_elsewhere(run, ran, folder),
                inputs: slots.inputs(&ran.seen, parents.contains(&place), &mut self.table, folder),
                outputs: slots.outputs(run, ran),
                condition: if lacked_privileges { Condition::Tainted } else { Condition::Fresh },
            });
        }
        records
    }

    /// Answers the new probes, and those that the build may have changed. Any other change is the
    /// user's, and is left for the next run to find.
    fn refresh_after(
        &mut self,
        run: &BuildRun,
        new: &[Record],
        slots: &Slots,
        folder: &BuildFolder,
    ) -> Changes {
        let mut written: HashSet<&str> = HashSet::new();
        for id in run.rules.iter().flat_map(|ran| ran.seen.written.keys()) {
            written.insert(run.path(*id).as_str());
            written.extend(run.path(*id).parent().map(Utf8Path::as_str));
        }
        let is_the_builds = |row: &Row| {
            let path = row.probe.path();
            path.is_some_and(|path| folder.holds(path) || written.contains(path.as_str()))
        };
        let used = IdSet::union(new.iter().flat_map(|record| [&record.inputs, &record.outputs]));
        let changes = self.table.refresh(&folder.variables, |slot, row| {
            is_the_builds(row)
                || (row.answer == Answer::Unknown && row.stamp.is_none() && used.contains(slot))
        });

        // Nobody knows what a command saw of a file that was edited while the build ran.
        let time = |stamp: Option<Stamp>| stamp.map(|stamp| stamp.modified);
        let mut unknown = Vec::new();
        for slot in used.iter() {
            if let Some(row) = self.table.row(slot).filter(|row| !is_the_builds(row))
                && let Probe::Contents(path) | Probe::Listing(path) = &row.probe
                && (time(Stamp::of_path(path)) != time(row.stamp)
                    || files::has_changed_since(path, run.started))
            {
                unknown.push(slot);
            }
        }
        for (id, seen) in (0..).zip(&run.paths) {
            if let Some(slot) = slots.of_probed(id).first()
                && let Some(row) = self.table.row(*slot).filter(|row| !is_the_builds(row))
                && seen.existed != (row.answer != Answer::Nothing)
            {
                unknown.push(*slot);
            }
        }
        for slot in unknown {
            self.table.forget_answer(slot);
        }
        changes
    }

    /// Sorts the old outputs of a rule that ran again into those that it keeps and leftovers.
    fn inherit(
        &self,
        old: &Record,
        new: &mut Record,
        seen: &SeenCommand,
        run: &BuildRun,
        leftovers: &mut BTreeSet<u32>,
    ) {
        let is_same_work = old.condition == Condition::Fresh || has_failed(run, seen);
        let mut kept = Vec::new();
        for (slot, path) in self.outputs_of(old).filter(|(_, path)| files::is_there(path)) {
            let id = run.find(path);
            let is_in = |set: &IdSet| id.is_some_and(|id| set.contains(id));
            let was_looked_at = is_in(&seen.probed) || is_in(&seen.measured);
            let written = id.and_then(|id| seen.written.get(&id));
            // A command reads its old output to see whether the new one differs.
            let is_still_its =
                is_same_work || is_in(&seen.read) || (path.is_dir() && was_looked_at);
            if written.is_none() && is_still_its {
                kept.push(slot);
            } else if written.is_none() {
                leftovers.insert(slot);
            }

            let used_old_output = if has_failed(run, seen) {
                // A file may have stood where it now wants a folder, say.
                old.condition == Condition::Waiting
                    && old.rule.target() != Some(path)
                    && (was_looked_at || written.is_some())
            } else if path.ends_with(cmake::CACHE_FILE) {
                !is_same_work
            } else {
                written == Some(&Write::Amended)
                    || (written.is_none() && !is_still_its && was_looked_at)
            };
            if used_old_output {
                new.condition = Condition::Tainted;
            }
        }
        new.outputs = new.outputs.iter().chain(kept).collect();
        if is_same_work {
            // A command that finds its work done reads less than it did for that work.
            new.inputs = IdSet::union([&new.inputs, &old.inputs]);
        }
        new.inputs = std::mem::take(&mut new.inputs).without(&old.outputs);
    }

    fn remove_leftovers(&mut self, slots: &BTreeSet<u32>, folder: &BuildFolder) -> io::Result<()> {
        let still_made = IdSet::union(self.records.iter().map(|record| &record.outputs));
        let mut leftovers = BTreeSet::new();
        for slot in slots.iter().filter(|slot| !still_made.contains(**slot)) {
            let path = self.table.path(*slot).filter(|path| folder.may_remove(path));
            leftovers.extend(path.map(Utf8Path::to_owned));
        }
        if leftovers.is_empty() {
            return Ok(());
        }
        files::remove_listed(&leftovers)?;
        let changes = self.table.refresh(&folder.variables, |_, row| {
            row.probe.path().is_some_and(|path| leftovers.contains(path))
        });
        self.mark_readers(&changes);
        Ok(())
    }
}

/// Make may be told to ignore a command's failure.
fn has_failed(run: &BuildRun, seen: &SeenCommand) -> bool {
    !run.has_succeeded && !seen.has_succeeded
}

/// A command that doesn't declare a generated file may have read the last build's copy of it, just
/// before this build replaced that.
fn mark_premature_readers(run: &BuildRun, new: &mut [Record], slots: &Slots, changes: &Changes) {
    let mut first_writers: BTreeMap<u32, usize> = BTreeMap::new();
    for (place, ran) in run.rules.iter().enumerate() {
        for slot in ran.seen.written.keys().filter_map(|id| slots.of_written(*id)) {
            if matches!(changes.old_answers.get(&slot), Some(Answer::Digest(_))) {
                let first = first_writers.entry(slot).or_insert(place);
                if ran.seen.ended < run.rules[*first].seen.ended {
                    *first = place;
                }
            }
        }
    }
    let replaced: IdSet = first_writers.keys().copied().collect();
    for (place, record) in new.iter_mut().enumerate() {
        if !replaced.overlaps(&record.inputs) {
            continue;
        }
        let is_premature = |slot: u32| {
            first_writers.get(&slot).is_some_and(|writer| {
                run.rules[place].seen.started < run.rules[*writer].seen.ended
                    && !run.is_within(place, *writer)
                    && !run.is_within(*writer, place)
            })
        };
        if record.inputs.iter().any(is_premature) {
            record.condition = record.condition.max(Condition::Stale);
        }
    }
}

//! What the journal holds.

use super::table::{Row, Table};
use crate::{
    driver::cmake,
    files::{self, FileHashes, Stamp},
    model::Digest,
    observe::{Answer, IdSet, Probe, Rule, Scope},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::{self, Write},
    iter::successors,
};

/// Its file has the table on one line and the rest on another, so that two cores can share the
/// reading and the writing.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    pub(super) table: Table,
    pub(super) records: Vec<Record>,
    /// The build tool would run CMake again for a new time on one of these.
    pub(super) cmake_inputs: IdSet,
    /// The records follow the rules that the configure with this number wrote.
    pub configure_number: u64,
    /// These targets have been built by name, which a usual build may not do.
    pub named_targets: BTreeSet<String>,
    /// The records cover all of their rules. Otherwise they cover only their objects.
    pub keeps_named_targets: bool,
    /// The commands that failed in this run used or looked for these. They may have no record.
    #[serde(skip)]
    pub used_by_failures: Vec<Utf8PathBuf>,
    /// The last build succeeded.
    pub is_complete: bool,
    /// While Ninja's log has this stamp, nobody else has built in the folder.
    pub ninja_log: Option<Stamp>,
    /// The command line with this digest had no work when the files were last as the table says.
    idle_command: Option<Digest>,
}

/// The fingerprint of one rule's commands.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub rule: Rule,
    /// This is the digest of the rule's commands, if the build tool's files could be read.
    pub recipe: Option<Digest>,
    /// The rule belongs to a nested build, which this rule starts.
    pub parent: Option<Rule>,
    /// If a step last ran this rule, this is the target that the step built.
    pub step_target: Option<String>,
    pub is_partial: bool,
    /// It left something outside our folders that isn't its target, and that a new checkout lacks.
    pub writes_elsewhere: bool,
    pub inputs: IdSet,
    pub outputs: IdSet,
    pub condition: Condition,
}

/// Each condition calls for all that the one before it does, and more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Condition {
    Fresh,
    /// It has been cleaned, and the build tool will run it when it is next needed.
    Waiting,
    /// A command of its nested build is stale, so it must run.
    Enclosing,
    /// It failed, so its outputs are removed. Those that other commands read stay for now, since it
    /// may find them unchanged and leave them alone, which spares their readers.
    Failed,
    /// An input has changed, so its nested build is removed as well.
    Stale,
    /// Its old outputs would affect its new ones, so they go even if other commands read them.
    Tainted,
    /// The rule no longer exists as it was, so its record is dropped as well.
    Gone,
}

/// All that the journal needs to know of the project that it is kept for.
pub struct BuildFolder<'a> {
    pub root: &'a Utf8Path,
    pub build: &'a Utf8Path,
    pub prefix: &'a Utf8Path,
    pub scope: Scope<'a>,
    pub variables: BTreeMap<String, String>,
    /// The configure and the steps made these, so they aren't the build's to remove.
    pub protected: Vec<&'a BTreeSet<Utf8PathBuf>>,
    /// Nor is anything at or below these, which the configure fetched.
    pub fetched: Vec<&'a Utf8PathBuf>,
    /// These are the targets' programs and libraries, which may lie anywhere.
    pub artifacts: &'a BTreeSet<Utf8PathBuf>,
    /// It has just come from the store, and all around it may be new.
    pub is_restored: bool,
}

impl BuildFolder<'_> {
    pub fn holds(&self, path: &Utf8Path) -> bool {
        files::is_below(path, self.build) || files::is_below(path, self.prefix)
    }

    /// Any other file that a command writes may be one that the user keeps.
    pub fn may_remove(&self, path: &Utf8Path) -> bool {
        (self.holds(path) || self.artifacts.contains(path))
            && !self.protected.iter().any(|paths| paths.contains(path))
            && !self.fetched.iter().any(|fetched| path.starts_with(fetched))
            && !files::is_behind_a_link(path)
    }
}

impl Journal {
    /// A missing or damaged journal is an empty one, which vouches for nothing.
    pub fn read(file: &Utf8Path) -> Self {
        Self::parse(file).unwrap_or_default()
    }

    fn parse(file: &Utf8Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let (table, rest) = text.split_once('\n')?;
        let (table, rest) =
            files::side_by_side(|| serde_json::from_str(table), || serde_json::from_str(rest));
        Some(Self { table: table.ok()?, ..rest.ok()? })
    }

    pub fn write_if_modified(&mut self, file: &Utf8Path) -> io::Result<()> {
        if !self.table.is_modified && file.exists() {
            return Ok(());
        }
        let used = self.records.iter().flat_map(|record| [&record.inputs, &record.outputs]);
        self.table.keep_only(&IdSet::union(used.chain([&self.cmake_inputs])));
        let (table, rest) =
            files::side_by_side(|| serde_json::to_vec(&self.table), || serde_json::to_vec(self));
        let mut draft = files::draft_beside(file)?;
        for part in [&table?[..], b"\n", &rest?] {
            draft.write_all(part)?;
        }
        draft.persist(file)?;
        Ok(())
    }

    /// Does ahead of time a slow part of `update` that doesn't depend on the build.
    pub fn prepare_for_update(&mut self) {
        self.table.make_index();
    }

    pub fn is_fully_observed(&self) -> bool {
        self.records.iter().all(|record| !record.is_partial)
    }

    /// The table has all that the commands used or declared. While none of that has a new stamp,
    /// the build tool has no new cause to run one.
    pub fn is_known_to_be_idle(&self, command: &Digest) -> bool {
        self.idle_command.as_ref() == Some(command)
            && !self.table.is_modified
            && self.is_fully_observed()
    }

    pub fn note_idleness(&mut self, command: Option<Digest>) {
        self.table.is_modified |= self.idle_command != command;
        self.idle_command = command;
    }

    pub fn has_nested_build(&self) -> bool {
        self.records.iter().any(|record| record.parent.is_some())
    }

    pub fn nested_caches(&self) -> BTreeSet<Utf8PathBuf> {
        let nested = self.records.iter().filter(|record| record.parent.is_some());
        nested.map(|record| record.rule.folder.join(cmake::CACHE_FILE)).collect()
    }

    pub fn has_output(&mut self, path: &Utf8Path) -> bool {
        let probes = [Probe::Contents(path.into()), Probe::Presence(path.into())];
        let slots: Vec<u32> = probes.iter().filter_map(|probe| self.table.find(probe)).collect();
        slots.iter().any(|slot| self.records.iter().any(|record| record.outputs.contains(*slot)))
    }

    /// Yields the links to folders that the build has made.
    pub fn links_to_folders(&self) -> impl Iterator<Item = &Utf8Path> {
        let outputs = self.records.iter().flat_map(|record| record.outputs.iter());
        outputs.filter_map(|slot| match self.table.row(slot)? {
            Row { probe, answer: Answer::Folder { target: Some(_) }, .. } => probe.path(),
            _ => None,
        })
    }

    /// Yields each file that the build uses, with its digest.
    pub fn files(&self) -> impl Iterator<Item = (&Utf8Path, &Digest)> {
        self.table.rows().filter_map(|(_, row)| match (&row.probe, &row.answer) {
            (Probe::Contents(file), Answer::Digest(digest)) => Some((file.as_path(), digest)),
            _ => None,
        })
    }

    /// Returns each file that the build reads, with its digest and the number of its readers.
    pub fn inputs(&self) -> Vec<(&Utf8Path, &Digest, u32)> {
        let mut readers: HashMap<u32, u32> = HashMap::new();
        for slot in self.records.iter().flat_map(|record| record.inputs.iter()) {
            *readers.entry(slot).or_default() += 1;
        }
        let mut inputs = Vec::new();
        for (slot, count) in readers {
            if let Some(Row {
                probe: Probe::Contents(file), answer: Answer::Digest(digest), ..
            }) = self.table.row(slot)
            {
                inputs.push((file.as_path(), digest, count));
            }
        }
        inputs
    }

    /// Returns a digest of all the answers, which new times on the files don't change.
    pub fn digest_of_answers(&self) -> Digest {
        let answers: BTreeMap<&Probe, &Answer> =
            self.table.rows().map(|(_, row)| (&row.probe, &row.answer)).collect();
        Digest::of_json(&Vec::from_iter(answers))
    }

    /// Saves others from reading again the files that the journal has read.
    pub fn share_digests(&self, hashes: &mut FileHashes) {
        for (_, row) in self.table.rows().filter(|(_, row)| row.is_stamp_trusted) {
            if let (Probe::Contents(file), Answer::Digest(digest), Some(stamp)) =
                (&row.probe, &row.answer, row.stamp)
                && hashes.recall(file.as_str(), stamp).is_none()
            {
                hashes.remember(file.to_string(), stamp, digest.clone());
            }
        }
    }

    /// Each rule that has a record maps to whether its command is known to be due.
    pub fn due_rules(&self) -> HashMap<Rule, bool> {
        let is_due = |record: &Record| record.condition != Condition::Fresh;
        self.records.iter().map(|record| (record.rule.clone(), is_due(record))).collect()
    }

    pub fn has_due_rules(&self) -> bool {
        self.records.iter().any(|record| record.condition != Condition::Fresh)
    }

    /// Yields each file or link that the build has made, with the target of the rule that made it.
    pub fn outputs_by_rule(&self) -> impl Iterator<Item = (&Utf8Path, &Utf8Path)> {
        let is_made = |row: &&Row| !matches!(row.answer, Answer::Folder { target: None });
        self.with_outermost_targets().flat_map(move |(record, target)| {
            let rows = record.outputs.iter().filter_map(|slot| self.table.row(slot));
            rows.filter(is_made).filter_map(move |row| Some((row.probe.path()?, target)))
        })
    }

    /// Returns the paths that some rules used or looked for. Each is chosen by its target.
    pub fn paths_used_by(&self, is_chosen: impl Fn(&Utf8Path) -> bool) -> Vec<&Utf8Path> {
        let chosen = self.with_outermost_targets().filter(|(_, target)| is_chosen(target));
        let slots = IdSet::union(chosen.map(|(record, _)| &record.inputs));
        slots.iter().filter_map(|slot| self.table.path(slot)).collect()
    }

    /// A nested build's record comes with the target of the project's own rule that starts it.
    fn with_outermost_targets(&self) -> impl Iterator<Item = (&Record, &Utf8Path)> {
        let mut parents: HashMap<&Rule, &Rule> = HashMap::new();
        for record in &self.records {
            parents.extend(record.parent.as_ref().map(|parent| (&record.rule, parent)));
        }
        self.records.iter().filter_map(move |record| {
            let enclosing = successors(Some(&record.rule), |rule| parents.get(rule).copied());
            Some((record, enclosing.take(parents.len() + 1).last()?.target()?))
        })
    }

    /// Says whether nothing has written the file since it was last looked at.
    pub fn is_untouched(&mut self, file: &Utf8Path) -> bool {
        let slot = self.table.find(&Probe::Contents(file.into()));
        let recorded = slot.and_then(|slot| self.table.row(slot)?.stamp);
        recorded == Stamp::of_path(file)
    }
}

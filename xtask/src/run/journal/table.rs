//! Every probe that a build's commands made, each with its last answer. A probe's place in the
//! table is its *slot*.

use crate::{
    files::{self, FileHashes, Stamp},
    observe::{Answer, Answers, Audience, IdSet, Mentions, Probe, Prober},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    /// A slot that nothing uses any more is empty, so that the others keep their numbers.
    rows: Vec<Option<Row>>,
    /// These two are made only when a slot is asked for, which a run with no work never does.
    #[serde(skip)]
    index: HashMap<Probe, u32>,
    #[serde(skip)]
    empty_slots: Vec<u32>,
    #[serde(skip)]
    pub is_modified: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    #[serde(rename = "p")]
    pub probe: Probe,
    #[serde(rename = "a")]
    pub answer: Answer,
    /// This is the stamp of the path when it gave the answer, or of its folder if it was absent.
    #[serde(rename = "s")]
    pub stamp: Option<Stamp>,
    /// The answer holds for as long as the stamp does. That isn't so for a file that was very new.
    #[serde(rename = "t")]
    pub is_stamp_trusted: bool,
}

#[derive(Default)]
pub struct Changes {
    /// Each slot that has another answer now maps to its old one.
    pub old_answers: BTreeMap<u32, Answer>,
    /// Each file that has only got another time maps to its old one.
    pub old_times: BTreeMap<u32, i64>,
}

impl Table {
    pub fn row(&self, slot: u32) -> Option<&Row> {
        self.rows.get(slot as usize)?.as_ref()
    }

    pub fn rows(&self) -> impl Iterator<Item = (u32, &Row)> {
        (0..).zip(&self.rows).filter_map(|(slot, row)| Some((slot, row.as_ref()?)))
    }

    pub fn path(&self, slot: u32) -> Option<&Utf8Path> {
        self.row(slot)?.probe.path()
    }

    pub fn make_index(&mut self) {
        if !self.index.is_empty() || !self.empty_slots.is_empty() {
            return;
        }
        self.index.reserve(self.rows.len());
        for (slot, row) in self.rows.iter().enumerate().rev() {
            if let Some(row) = row {
                self.index.insert(row.probe.clone(), slot as u32);
            } else {
                self.empty_slots.push(slot as u32);
            }
        }
    }

    pub fn find(&mut self, probe: &Probe) -> Option<u32> {
        self.make_index();
        self.index.get(probe).copied()
    }

    /// A new slot has no known answer until it is refreshed.
    pub fn add(&mut self, probe: Probe) -> u32 {
        if let Some(slot) = self.find(&probe) {
            return slot;
        }
        let slot = self.empty_slots.pop().unwrap_or_else(|| {
            self.rows.push(None);
            self.rows.len() as u32 - 1
        });
        self.index.insert(probe.clone(), slot);
        self.set(
            slot,
            Row { probe, answer: Answer::Unknown, stamp: None, is_stamp_trusted: false },
        );
        slot
    }

    fn set(&mut self, slot: u32, row: Row) {
        self.rows[slot as usize] = Some(row);
        self.is_modified = true;
    }

    /// Whatever uses this slot will be stale the next time that it is refreshed.
    pub fn forget_answer(&mut self, slot: u32) {
        if let Some(row) = &mut self.rows[slot as usize] {
            row.answer = Answer::Unknown;
            row.is_stamp_trusted = false;
            self.is_modified = true;
        }
    }

    /// Call this after setting the time of a file, to save reading it again.
    pub fn accept_new_stamp(&mut self, slot: u32) {
        if let Some(row) = &mut self.rows[slot as usize] {
            row.stamp = row.probe.path().and_then(Stamp::of_path);
            self.is_modified = true;
        }
    }

    pub fn keep_only(&mut self, used: &IdSet) {
        for (slot, row) in (0..).zip(&mut self.rows) {
            if !used.contains(slot) {
                *row = None;
            }
        }
        self.index.clear();
        self.empty_slots.clear();
    }

    /// Asks the machine again for the slots that `is_wanted` picks.
    pub fn refresh(
        &mut self,
        variables: &BTreeMap<String, String>,
        is_wanted: impl Fn(u32, &Row) -> bool + Sync,
    ) -> Changes {
        let doubtful = self.doubtful_slots(is_wanted);
        let mut unread_files = Vec::new();
        for row in doubtful.iter().filter_map(|slot| self.row(*slot)) {
            if let Probe::Contents(file) = &row.probe {
                unread_files.push(file.clone());
            }
        }

        // Each stamp is taken before its answer, so that an edit in between shows next time.
        let file_stamps = unread_files.iter().map(|file| judge(Stamp::of_path(file)));
        let file_stamps: Vec<_> = file_stamps.collect();
        let mut files = files::digests(&unread_files).into_iter().zip(file_stamps);
        let mut hashes = FileHashes::default();
        let mut prober = Prober::new("/".into(), variables, Audience::ThisFolder, &mut hashes);
        let mut stamps = Stamps::default();
        let mut changes = Changes::default();
        for slot in doubtful {
            let Some(old) = self.row(slot) else { continue };
            let (answer, (stamp, is_stamp_trusted)) = match &old.probe {
                Probe::Contents(_) => {
                    let (digest, stamp) = files.next().unwrap_or_default();
                    (digest.map_or(Answer::Nothing, Answer::Digest), stamp)
                }
                probe => {
                    let answer = prober.answer(probe, &Mentions::default());
                    let stamp = judge(stamps.stamp_to_compare(probe, &answer));
                    let is_dangling = answer == Answer::Nothing
                        && probe.path().is_some_and(|path| path.is_symlink());
                    (answer, if is_dangling { (None, false) } else { stamp })
                }
            };
            if answer != old.answer {
                changes.old_answers.insert(slot, old.answer.clone());
            } else if (stamp, is_stamp_trusted) == (old.stamp, old.is_stamp_trusted) {
                continue;
            } else if let (Probe::Contents(_), Some(before), Some(now)) =
                (&old.probe, old.stamp, stamp)
                && before.modified != now.modified
            {
                changes.old_times.insert(slot, before.modified);
            }
            self.set(slot, Row { probe: old.probe.clone(), answer, stamp, is_stamp_trusted });
        }
        changes
    }

    /// Returns those of the wanted slots whose stamps don't vouch for their answers.
    fn doubtful_slots(&self, is_wanted: impl Fn(u32, &Row) -> bool + Sync) -> Vec<u32> {
        const ROWS_AT_A_TIME: usize = 256;
        let rows: Vec<(u32, &Row)> = self.rows().collect();
        let batches: Vec<_> = rows.chunks(ROWS_AT_A_TIME).collect();
        let found = files::on_all_cores(&batches, 1, |batch| {
            let mut stamps = Stamps::default();
            let mut doubtful = Vec::new();
            for (slot, row) in batch.iter().filter(|(slot, row)| is_wanted(*slot, row)) {
                if !row.is_stamp_trusted
                    || stamps.stamp_to_compare(&row.probe, &row.answer) != row.stamp
                {
                    doubtful.push(*slot);
                }
            }
            doubtful
        });
        found.concat()
    }
}

/// Returns the stamp, and whether it can be trusted.
fn judge(stamp: Option<Stamp>) -> (Option<Stamp>, bool) {
    (stamp, stamp.is_some_and(Stamp::is_settled))
}

/// Compilers look for many headers in few folders, and most files have two probes. So each stamp
/// is taken once.
#[derive(Default)]
struct Stamps {
    known: HashMap<String, Option<Stamp>>,
}

impl Stamps {
    fn stamp_to_compare(&mut self, probe: &Probe, answer: &Answer) -> Option<Stamp> {
        let mut path = probe.path()?.as_str();
        if matches!((probe, answer), (Probe::Presence(_), Answer::Nothing)) {
            path = &path[..=path.rfind('/')?];
        }
        if let Some(stamp) = self.known.get(path) {
            return *stamp;
        }
        let stamp = Stamp::of_path(path.into());
        self.known.insert(path.into(), stamp);
        stamp
    }
}

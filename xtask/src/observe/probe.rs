//! A question about the machine that a command was seen to ask, and its answer.

use super::{git_query::GitQuery, mentions::Mentions};
use crate::model::{Change, Digest, FileChange, Reason};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    cmp::Ordering,
    collections::BTreeSet,
    hash::{Hash, Hasher},
    path::Path,
};

/// A relative path starts at the manifest's folder, so that each checkout answers for its own copy.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    /// What does this file hold?
    Contents(Utf8PathBuf),
    /// Is anything at this path, and of what kind?
    Presence(Utf8PathBuf),
    /// What names does this folder hold?
    Listing(Utf8PathBuf),
    /// Which of its names could one of the CMake code's globs match?
    Glob(Utf8PathBuf),
    /// Which of its names could `find_package` or `find_library` be looking for?
    Search(Utf8PathBuf),
    /// Which program does this name lead to on PATH?
    Program(String),
    /// Where would `find_package` come across this package?
    Package(String),
    Variable(String),
    Query(GitQuery),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Nothing,
    Digest(Digest),
    /// `target` is where a path leads, if a symbolic link lies on the way.
    Folder {
        target: Option<Utf8PathBuf>,
    },
    File {
        target: Option<Utf8PathBuf>,
        mode: u32,
    },
    Names(BTreeSet<String>),
    Text(String),
    /// It changed while the command ran, so nobody knows what the command saw.
    Unknown,
}

/// Gives the answers of the present. Tests of freshness answer from a table instead of the disk.
pub trait Answers {
    fn answer(&mut self, probe: &Probe, mentions: &Mentions) -> Answer;

    fn still_gives(&mut self, probe: &Probe, old: &Answer, mentions: &Mentions) -> bool {
        self.answer(probe, mentions) == *old
    }

    /// Returns the first of these names at which there is something in the folder.
    fn first_present<'n>(&mut self, folder: &Utf8Path, names: &'n [String]) -> Option<&'n String> {
        names.iter().find(|name| {
            self.answer(&Probe::Presence(folder.join(name)), &Mentions::default())
                != Answer::Nothing
        })
    }
}

/// This is what probes are compared by. A build has many thousands of them, and the standard
/// library compares and hashes a path several times faster than camino does.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity<'a> {
    Contents(&'a Path),
    Presence(&'a Path),
    Listing(&'a Path),
    Glob(&'a Path),
    Search(&'a Path),
    Program(&'a str),
    Package(&'a str),
    Variable(&'a str),
    Query(&'a GitQuery),
}

impl PartialEq for Probe {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Ord for Probe {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Probe {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Probe {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl Probe {
    fn identity(&self) -> Identity<'_> {
        match self {
            Self::Contents(path) => Identity::Contents(path.as_std_path()),
            Self::Presence(path) => Identity::Presence(path.as_std_path()),
            Self::Listing(path) => Identity::Listing(path.as_std_path()),
            Self::Glob(path) => Identity::Glob(path.as_std_path()),
            Self::Search(path) => Identity::Search(path.as_std_path()),
            Self::Program(name) => Identity::Program(name),
            Self::Package(name) => Identity::Package(name),
            Self::Variable(name) => Identity::Variable(name),
            Self::Query(query) => Identity::Query(query),
        }
    }

    pub fn path(&self) -> Option<&Utf8Path> {
        match self {
            Self::Contents(path)
            | Self::Presence(path)
            | Self::Listing(path)
            | Self::Glob(path)
            | Self::Search(path) => Some(path),
            Self::Program(_) | Self::Package(_) | Self::Variable(_) | Self::Query(_) => None,
        }
    }

    /// Says in the user's terms how the answer went from `old` to `new`.
    pub fn explain(&self, old: &Answer, new: &Answer, root: &Utf8Path) -> Reason {
        let path = match self {
            Self::Program(name) => return Reason::ProgramChanged(name.clone()),
            Self::Package(name) => return Reason::PackageChanged(name.clone()),
            Self::Query(query) => return Reason::AnswerChanged(query.to_string()),
            Self::Variable(name) => {
                let name = format!("env.{name}");
                return Reason::MachineChanged(Change { name, old: old.text(), new: new.text() });
            }
            _ => self.path().unwrap_or(root),
        };
        let mut name = path.strip_prefix(root).unwrap_or(path).to_owned();
        let change = match (old, new) {
            (Answer::Names(old), Answer::Names(new)) => {
                let differing = old.symmetric_difference(new).next().cloned().unwrap_or_default();
                name.push(&differing);
                if new.contains(&differing) { FileChange::Added } else { FileChange::Dropped }
            }
            (_, Answer::Nothing) if matches!(self, Self::Contents(_)) => FileChange::Removed,
            (_, Answer::Nothing) => FileChange::Dropped,
            (Answer::Nothing, _) => FileChange::Added,
            (Answer::Unknown, _) => FileChange::EditedDuringBuild,
            (Answer::Digest(old), Answer::Digest(new)) => {
                FileChange::Edited { old: old.clone(), new: new.clone() }
            }
            _ => FileChange::Replaced,
        };
        Reason::FileChanged { name, change }
    }
}

impl Answer {
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            _ => None,
        }
    }
}

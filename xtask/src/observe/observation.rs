//! What the supervisor saw of one command and all that it started.

use super::{git_query::GitQuery, id_set::IdSet};
use crate::model::Digest;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// With this as its first argument, this program is the supervisor. The file for the observation
/// and the command follow. With nothing after it, the program only says whether it could observe.
pub const SUPERVISOR_ARGUMENT: &str = "--be-observer";
/// GNU Make sets this variable to a rule's target in that rule's commands, as it is asked to.
pub const MAKE_TARGET_VARIABLE: &str = "XTASK_RULE";
/// Each test that is observed has its number in this variable. CTest itself has a word there.
pub const TEST_VARIABLE: &str = "XTASK_OBSERVED_TEST";

/// If this file lies beside the one for the observation, it lists the only folders that the command
/// may write to.
pub fn fence_file(observation_file: &Utf8Path) -> Utf8PathBuf {
    observation_file.with_extension("fence")
}

#[derive(Default, Serialize, Deserialize)]
pub struct Observation {
    /// Everywhere else, a path is known by its place in this list.
    pub paths: Vec<SeenPath>,
    /// The first is the command that we started. The others are those that Ninja, Make or CTest
    /// ran.
    pub commands: Vec<SeenCommand>,
    /// This program was run, and would have gained privileges had it not been observed.
    pub privileged_program: Option<Utf8PathBuf>,
    /// The command couldn't be started, with this `errno`.
    pub start_error: Option<i32>,
    /// It tried to change these paths beyond its fence.
    pub refused: BTreeSet<Utf8PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct SeenPath {
    pub path: Utf8PathBuf,
    /// Something was there when the path was first used.
    pub existed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SeenCommand {
    pub rule: Option<Rule>,
    /// It is the test with this number. A test's use of a path is left out once it has replaced
    /// what was there.
    pub test: Option<usize>,
    /// It is a test, and connected to a server that is no part of it.
    pub has_reached_a_server: bool,
    /// The build tool that ran it was itself part of this command.
    pub parent: usize,
    /// These count the calls that came before its start and its end, and so order the commands.
    pub started: u64,
    pub ended: u64,
    pub has_succeeded: bool,
    /// Some of its work was done where it couldn't be seen, as in a compiler cache's server.
    pub is_partial: bool,

    /// It opened or ran these, or tried to.
    pub read: IdSet,
    /// It asked for the size and time of these, by which a program may judge their contents.
    pub measured: IdSet,
    /// It only asked whether these are there.
    pub probed: IdSet,
    pub listed: IdSet,
    /// CMake listed these folders, to match a glob or to find a package.
    pub searched: IdSet,
    pub written: BTreeMap<u32, Write>,
    /// It wrote these while it talked to a server.
    pub downloaded: BTreeSet<u32>,
    /// It looked these names up on PATH.
    pub programs: BTreeSet<String>,
    pub queries: BTreeSet<GitQuery>,
    /// Git read these to answer the queries.
    pub read_by_queries: IdSet,
}

impl SeenCommand {
    /// Returns a command that did nothing, to which what wasn't seen can be added.
    pub fn unordered() -> Self {
        Self { started: u64::MAX, has_succeeded: true, ..Self::default() }
    }

    /// Adds what a later command of the same rule did.
    pub fn absorb(&mut self, later: Self) {
        self.started = self.started.min(later.started);
        self.ended = self.ended.max(later.ended);
        self.has_succeeded &= later.has_succeeded;
        self.is_partial |= later.is_partial;
        for (ours, theirs) in [
            (&mut self.read, later.read),
            (&mut self.measured, later.measured),
            (&mut self.probed, later.probed),
            (&mut self.listed, later.listed),
            (&mut self.searched, later.searched),
        ] {
            *ours = if ours.is_empty() { theirs } else { IdSet::union([&*ours, &theirs]) };
        }
        for (id, how) in later.written {
            self.written.entry(id).or_insert(how);
        }
        self.programs.extend(later.programs);
        self.queries.extend(later.queries);
    }
}

/// What tells a build tool's command from the others, from one build to the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rule {
    /// The build tool ran in this folder.
    pub folder: Utf8PathBuf,
    pub name: RuleName,
}

impl Rule {
    pub fn target(&self) -> Option<&Utf8Path> {
        match &self.name {
            RuleName::Target(target) => Some(target),
            RuleName::Line(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RuleName {
    /// Ninja tells a command nothing of its outputs, so this is the digest of the command's line.
    Line(Digest),
    Target(Utf8PathBuf),
}

/// The first thing that a command did to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Write {
    /// It made or removed the file, so nothing of any earlier one is left.
    Replaced,
    /// It added to the file or changed a part, so the result depends on what was there.
    Amended,
}

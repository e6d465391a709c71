//! Why earlier work can't be used. Every rebuild states one of these.

use super::{Change, Digest};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Whether earlier work can be used. Each side holds what the caller needs to go on.
#[derive(Debug)]
pub enum Decision<F, S> {
    Fresh(F),
    Stale(S),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// These declared inputs differ from those of the earlier build.
    InputsChanged(Vec<Change>),
    /// A file that the earlier build read differs. One in the checkout is named from its root.
    FileChanged {
        name: Utf8PathBuf,
        change: FileChange,
    },
    /// A variable that the earlier build consulted differs, or the CPU that it was tuned for does.
    MachineChanged(Change),
    /// This name, which the earlier build looked up on PATH, leads to another program or to none.
    ProgramChanged(String),
    /// This package, which the earlier build looked for, has come, gone or moved.
    PackageChanged(String),
    /// This command, such as `git describe`, now says something else.
    AnswerChanged(String),
    /// The named package, which this one needs, has yet to be built.
    NeedNotBuilt(String),
    /// The named package has no pin, so neither its key nor any above it can be known.
    SourceNotPinned(String),
    /// What the earlier build got through FetchContent by this name is now pinned otherwise.
    PinMoved(String),

    // These apply to a dependency's entries in the store.
    RecordUnreadable(Utf8PathBuf),
    StoreMoved {
        built_for: Utf8PathBuf,
    },
    BuiltAgainstOther(String),
    EntryDamaged(String),
    RemoteUnfit(String),

    // These apply to a project's build folder.
    FreshRequested,
    LastRunKilled,
    NoRecord,
    ConfigureUnfinished,
    CMakeCacheGone,
    CMakeCacheEdited,
    BuiltUnobserved,
    /// Something other than the command that makes this file has changed or removed it.
    OutputAltered(Utf8PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileChange {
    Edited {
        old: Digest,
        new: Digest,
    },
    /// Nobody knows which of its contents the build read.
    EditedDuringBuild,
    Removed,
    /// It has appeared where the build listed a folder or found nothing.
    Added,
    /// The build only looked for it, and it has gone.
    Dropped,
    /// It has other permissions, is of another kind, or leads elsewhere.
    Replaced,
}

/// How a build's inputs came to be known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// They were worked out from what CMake and the compilers write down.
    #[default]
    Inferred,
    /// Some work was done out of sight, as by a compiler cache, and its inputs were inferred.
    PartlyObserved,
    Observed,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InputsChanged(changes) => f.write_str(&Change::summarize(changes)),
            Self::FileChanged { name, change } => write!(f, "{name} {change}"),
            Self::MachineChanged(change) => change.fmt(f),
            Self::ProgramChanged(name) => write!(f, "PATH now leads elsewhere for `{name}`"),
            Self::PackageChanged(name) => {
                write!(f, "the package {name}, which it looks for, was installed or removed")
            }
            Self::AnswerChanged(command) => write!(f, "`{command}` now says something else"),
            Self::BuiltUnobserved => f.write_str("it was built without the observer"),
            Self::OutputAltered(name) => write!(f, "{name} isn't as the build left it"),
            Self::NeedNotBuilt(package) => write!(f, "`{package}`, which it needs, is to be built"),
            Self::SourceNotPinned(package) => {
                write!(f, "the source of `{package}` isn't pinned yet")
            }
            Self::PinMoved(name) => write!(f, "the pin of `{name}`, which it fetches, has moved"),
            Self::RecordUnreadable(file) => write!(f, "its record {file} can't be read"),
            Self::StoreMoved { built_for } => {
                write!(f, "the store was moved, and the entry was built for {built_for}")
            }
            Self::BuiltAgainstOther(package) => {
                write!(f, "it was built against another build of `{package}`")
            }
            Self::EntryDamaged(how) => write!(f, "its entry is damaged: {how}"),
            Self::RemoteUnfit(why) => write!(f, "the remote's build doesn't suit: {why}"),
            Self::FreshRequested => f.write_str("--fresh was given"),
            Self::LastRunKilled => {
                f.write_str("the last run was killed, and may have left files cut short")
            }
            Self::NoRecord => f.write_str("nothing is known of its build directory"),
            Self::ConfigureUnfinished => f.write_str("its last configure didn't finish"),
            Self::CMakeCacheGone => f.write_str("its CMakeCache.txt is gone"),
            Self::CMakeCacheEdited => {
                f.write_str("its CMakeCache.txt was changed by something else")
            }
        }
    }
}

impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Edited { old, new } => {
                write!(f, "changed: `{}` -> `{}`", old.short(), new.short())
            }
            Self::EditedDuringBuild => f.write_str("changed during the last build"),
            Self::Removed => f.write_str("is gone"),
            Self::Added => f.write_str("was added, which it looks for"),
            Self::Dropped => f.write_str("was removed, which it looks for"),
            Self::Replaced => f.write_str("has other permissions, or leads elsewhere"),
        }
    }
}

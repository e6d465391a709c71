//! Why earlier work can't be used. Every rebuild states one of these.

use super::{Change, Digest};
use camino::Utf8PathBuf;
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
    /// A file has appeared where a project's configure globbed or looked for one.
    GlobMatchAdded(Utf8PathBuf),
    GlobMatchRemoved(Utf8PathBuf),
    /// The named package, which this one needs, has yet to be built.
    NeedNotBuilt(String),
    /// The named package has no pin, so neither its key nor any above it can be known.
    SourceNotPinned(String),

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
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InputsChanged(changes) => f.write_str(&Change::summarize(changes)),
            Self::FileChanged { name, change } => write!(f, "{name} {change}"),
            Self::MachineChanged(change) => change.fmt(f),
            Self::GlobMatchAdded(name) => write!(f, "{name} was added, which it looks for"),
            Self::GlobMatchRemoved(name) => write!(f, "{name} was removed, which it looks for"),
            Self::NeedNotBuilt(package) => write!(f, "`{package}` beneath it is to be built"),
            Self::SourceNotPinned(package) => {
                write!(f, "the source of `{package}` isn't pinned yet")
            }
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
            Self::NoRecord => f.write_str("nothing is known of its build folder"),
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
        }
    }
}

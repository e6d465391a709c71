//! Deciding whether earlier work is still good. A run, `xtask plan` and `xtask why` all ask here,
//! and nothing in this module changes anything.
//!
//! # Fingerprints
//!
//! Finished work leaves a fingerprint, which has two halves.
//!
//! - The **declared inputs** (`model::Inputs`) are known before anything runs: the source, the
//!   compilers, the flags, the options, the packages that it needs. `plan::recipe` writes each one
//!   as it puts the same value into a command, and gives it the cost of a change to it.
//! - The **observed inputs** (`store::ObservedInputs`) are known only afterwards: the headers that
//!   the compilers read, the files that CMake read, the libraries that it found, the variables that
//!   it consulted. Files are known by their contents, so an edit that keeps the mtime still shows.
//!
//! Work is fresh while both halves match what is there now. Otherwise it is stale, always with a
//! `model::Reason` to show the user. When in doubt, as after a killed run, it is stale.
//!
//! # Dependencies
//!
//! A dependency's fingerprint is in its record in the store. The digest of its declared inputs is
//! its key, which finds the candidate records, and the observed inputs pick among those. A stale
//! dependency is never repaired: it is built from nothing, into a new entry.
//!
//! # Projects
//!
//! A project's fingerprint is in its `ProjectState`, beside its build folder. That folder is kept,
//! so the decision also names the cheapest `Remedy` that gives what an empty folder would:
//!
//! | what changed | remedy |
//! | --- | --- |
//! | A source or header of the user's | `Recompile` what was made from it. |
//! | A step that follows the install | `Reinstall`, without what the old step made. |
//! | An option, a flag, a need, a system header, or what the configure read | `Reconfigure`. |
//! | A compiler, a system library, or anything else that no command line shows | `Wipe`. |
//!
//! The Configure task, which is a project's first, makes this one decision for all its tasks and
//! removes what is stale. The Build task then lets Ninja or Make make whatever is missing, and the
//! Install task runs if the files that it copies have changed. Tests always run.

mod dependency;
mod disk;
mod project;
#[cfg(test)]
mod tests;

pub use dependency::{DependencyQuery, is_fetch_fresh};
pub use disk::{RealDisk, open_hashes};
pub use project::{ProjectQuery, Remedy, Staleness};

//! Deciding whether earlier work is still good. A run, `xtask plan` and `xtask why` all ask here,
//! and it changes nothing but caches of digests and pins.
//!
//! # Fingerprints
//!
//! Finished work leaves a fingerprint, which has two halves.
//!
//! - The **declared inputs** (`model::Inputs`) are known before anything runs: the source, the
//!   compilers, the flags, the options, the packages that it needs. `plan::recipe` writes each one
//!   as it puts the same value into a command, and gives it the cost of a change to it.
//! - The **observed inputs** (`observe::ObservedInputs`) are known only afterwards: the files that
//!   the commands read or found absent, the folders that they listed, where PATH led them. Files
//!   are known by their contents, so an edit that keeps the mtime shows, and a `touch` doesn't.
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
//! | A step that follows the install | `Reinstall`, without what the old step made. |
//! | An option, a flag, a need, or what the configure read | `Reconfigure`. |
//! | A compiler, or any other setting that no command line shows | `Wipe`. |
//!
//! The Configure task, which is a project's first, makes this decision. Each command of the build
//! then has a fingerprint of its own, in `run::journal`, and so have the install and each step.
//! Tests have fingerprints only under `--reuse`, in `run::testing::reuse`.

mod dependency;
mod disk;
mod project;
#[cfg(test)]
mod tests;

pub use dependency::{DependencyQuery, is_fetch_fresh};
pub use disk::{open_hashes, open_hashes_for_reuse};
pub use project::{ProjectQuery, Remedy, Staleness};

//! Finding and keeping what `--reuse` saves, in the store and on the remote.
//!
//! Nothing here decides that saved work is still good. A `key` only finds candidates, and each
//! brings its own fingerprints. `project::restore` leaves those of a build to the journal, and
//! `testing::reuse` compares those of tests.

mod branches;
mod candidates;
mod document;
mod key;
mod saving;

pub use branches::branches;
pub use candidates::{Candidate, last_key, local_candidates, remote_candidates};
pub use document::{load_document, save_document};
pub use key::{build_key, explain_misfit, tests_key, tidy_key};
pub use saving::{keep, push, warn_on_failure};

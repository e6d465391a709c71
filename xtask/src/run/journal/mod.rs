//! A fingerprint for each command of a project's build.
//!
//! Ninja and Make decide what to run by the times of the files that they were told about. We leave
//! the running to them, and correct them on both sides:
//!
//! 1. Before the build, `clean` finds each command whose inputs hold something else now. It removes
//!    what that command wrote, and makes the build tool run it whatever the times say.
//! 2. `retime` hides from the build tool the files that have only got a new time.
//! 3. After the build, `update` takes in what each command was seen, or inferred, to use. The build
//!    may itself have changed a file that a command reads without declaring it. That command is
//!    then stale, and the build goes another round.
//!
//! The records share one `table` of probes with their answers, so a header that a thousand sources
//! include is looked at once. A fresh record's command saw exactly the answers in the table.

mod clean;
mod record;
mod retime;
mod runs;
mod slots;
mod table;
#[cfg(test)]
mod tests;
mod update;

pub use record::{BuildFolder, Journal};
pub use runs::BuildRun;

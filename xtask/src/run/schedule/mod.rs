//! Deciding when each task runs.
//!
//! The `scheduler` knows only the graph. The `dispatcher` adds the run's rules: what may run side
//! by side, and what a failure or a time limit stops. Both are told what happens, and neither
//! starts nor waits for anything. The `coordinator` is the one loop that does.

mod clocks;
mod coordinator;
mod dispatcher;
mod durations;
mod scheduler;
#[cfg(test)]
mod tests;

pub use coordinator::Coordinator;
pub use dispatcher::{Dispatcher, reason_to_stop};
pub use durations::Durations;

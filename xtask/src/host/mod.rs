//! Answers to what planning asks about the machine, each found out once.

mod compiler;
mod environment;
mod facts;
mod images;
mod memo;
mod prober;
mod probes;
mod resources;

pub use environment::{add_bundled_tools, remove_cargo_additions};
pub use facts::Host;
pub use resources::{available_memory, default_jobs, machine_cores};

//! Answers to what planning asks about the machine, each found out once.

mod answer_cache;
mod compiler;
mod environment;
mod facts;
mod images;
mod memo;
mod prober;
mod resources;
mod startup;

pub use facts::Host;
pub use resources::{available_memory, default_jobs, machine_cores};
pub use startup::{add_bundled_tools, remove_cargo_additions};

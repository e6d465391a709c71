//! A plan as a shell script, as JSON and as a graph.

mod graph;
mod json;
mod script;
mod shorthands;
mod source;

pub use graph::graph;
pub use json::json;
pub use script::script;

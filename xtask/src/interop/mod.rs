//! Files that other tools read: CI workflows, CMake's presets, and a project's first manifest.

mod github;
mod init;
mod user_presets;

pub use github::Workflow;
pub use init::init;
pub use user_presets::{export_presets, needed_by_exports};

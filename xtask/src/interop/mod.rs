//! Files that other tools read: CI workflows, CMake's presets, and a project's first manifest.

mod ci;
mod init;
mod install_source;
mod user_presets;

pub use ci::{CiSystem, ci_files};
pub use init::init;
pub use user_presets::{export_presets, needed_by_exports};

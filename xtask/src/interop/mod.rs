//! Files that other tools read: CI workflows, CMake's presets, and a project's first manifest.

mod github;

pub use github::Workflow;

//! `cmake:NAME`: a configure preset of CMake's own, as blocks of settings.
//!
//! `files` reads a project's `document`s, `inheritance` flattens a preset, `macros` and
//! `conditions` evaluate it, and `settings` translates it. `projects` does so for every project.

mod conditions;
mod document;
mod files;
mod inheritance;
mod macros;
mod projects;
mod settings;

pub use document::{VENDOR, read_document};
pub use files::{Presets as CMakePresets, USER_FILE as USER_PRESETS_FILE};
pub use projects::{PREFIX, ProjectPresets};

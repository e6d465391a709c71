//! Working out what commands used, where they couldn't be observed.
//!
//! The results have the form of an observation, so all that follows is the same either way. They
//! come from what CMake and the compilers write down, and so lack what nobody declares.

mod build;
mod command_line;
mod compile;
mod whole;

pub use build::{Goals, Inference};
pub use whole::{
    add_build, add_configure, add_files_in_settings, texts_with_command_lines, trace_file,
};

//! Builds, caches and tests CMake projects from declarative presets.
//!
//! The interface is the `xtask` command. This library exists so that a repository's own `xtask`
//! crate can be one line.

mod cli;
mod config;
mod driver;
mod ecosystem;
mod engine;
mod files;
mod host;
mod interop;
mod model;
mod net;
mod observe;
mod plan;
mod process;
mod remote;
mod report;
mod run;
mod source;
mod store;
#[cfg(test)]
mod style_tests;

/// Runs `xtask` with this process's arguments, and returns its exit code.
///
/// Call it first in `main`, before any thread starts: it edits the environment and handles signals.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

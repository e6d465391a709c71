//! End-to-end tests: the real binary, with the real CMake and compilers.
//!
//! Those marked `ignore` need what `scripts/test.sh --full` installs.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod support;

mod adoption;
mod analysis;
mod budget;
mod build_systems;
mod ci;
mod cmake_quirks;
mod commands;
mod configuring;
mod containers;
mod crashes;
mod ctest_quirks;
mod daily;
mod ecosystems;
mod example;
mod fetch_content;
mod findings;
mod formats;
mod incremental;
mod keys;
mod manifest_errors;
mod manual;
mod matrices;
mod odd_input;
mod optional_inputs;
mod pipelines;
mod plain_cmake;
mod planning;
mod processes;
mod random_edits;
mod remote;
mod reuse;
mod sanitizers;
mod secrets;
mod size_limit;
mod slurm;
mod sources;
mod staleness;
mod store;
mod test_cores;
mod test_phase;

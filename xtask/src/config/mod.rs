//! From TOML files to each package's typed settings in a variant.
//!
//! `vocabulary` describes every key once. Parsing, merging and the schema all walk that
//! description, over a tree whose every value knows where it was written. `settings` then reads the
//! merged tree into types.

mod ci;
mod cmake_presets;
mod composition;
mod condition;
mod container;
mod layers;
mod manifest;
mod matrix;
mod merge;
mod package;
mod parse;
mod reader;
mod remote;
mod resolve;
mod schema;
mod settings;
mod slurm;
mod substitute;
mod test_settings;
mod tree;
mod vocabulary;

pub use ci::{CiJob, CiSettings, Superseded, Trigger};
pub use cmake_presets::{CMakePresets, USER_PRESETS_FILE, VENDOR, read_document};
pub use condition::{CompilerName, Machine};
pub use container::{Container, Mount};
pub use manifest::{Definition, FILE_NAME, Manifest, project_name};
pub use package::{BuildSystem, Kind, Package};
pub use reader::size;
pub use remote::RemoteSettings;
pub use resolve::{Overrides, Variant};
pub use schema::schema;
pub use settings::{
    CacheValue, FlagKind, GpuVendor, Invocation, Position, Sanitizer, Settings, Step, StepAction,
    SyclImplementation,
};
pub use slurm::Allocation;
pub use test_settings::{TestCommand, TestJobs, TestSettings};
pub use tree::Leaf;

#[cfg(test)]
mod provenance_tests;
#[cfg(test)]
mod tests;

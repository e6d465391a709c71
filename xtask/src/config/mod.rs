//! From TOML files to each package's typed settings in a variant.
//!
//! The work goes in four stages, and each file imports only from its own stage or an earlier one.
//!
//! 1. **Trees.** `vocabulary` describes every key once. `parse`, `merge` and `schema` all walk that
//!    description, over a `tree` whose every value knows where it was written.
//! 2. **Types.** A `reader` turns a merged tree into `settings` and a `package`, and `substitute`
//!    fills in `${...}` on the way.
//! 3. **The manifest.** `discover` finds its files, and `load` gathers them into a `manifest`.
//! 4. **A variant.** `composition` turns its name into presets, `condition` decides their cases,
//!    `layers` says which tables reach each package, and `needs` puts the packages in order.
//!    `resolve` leads these, and returns the `variant`.
//!
//! To add a setting, add a row to the vocabulary, and a field with the line that reads it to
//! `Settings` or the like. `key_tests` fails if either is missing or misspelt.

mod analyses;
mod choices;
mod ci;
mod ci_job;
mod ci_values;
mod ci_vocabulary;
mod cmake_presets;
mod composition;
mod condition;
mod container;
mod cross;
mod definition;
mod discover;
mod guard;
mod layers;
mod lints;
mod load;
mod manifest;
mod matrix;
mod merge;
mod names;
mod needs;
mod options;
mod package;
mod parse;
mod parse_errors;
mod presets;
mod reader;
mod remote;
mod resolve;
mod resolver;
mod scalars;
mod schema;
mod settings;
mod shape;
mod slurm;
mod source;
mod step;
mod substitute;
mod test_settings;
mod toolchain;
mod tree;
mod validate;
mod variant;
mod view;
mod vocabulary;

pub use analyses::{CheckerSettings, TidySettings};
pub use choices::{
    BuildSystem, GpuVendor, Kind, Sanitizer, Superseded, SyclImplementation, Trigger,
};
pub use ci::CiSettings;
pub use ci_job::{CiPlace, Login, OwnAction, OwnStep, PlainJob};
pub use cmake_presets::{CMakePresets, USER_PRESETS_FILE, VENDOR, read_document};
pub use condition::{CompilerName, Machine};
pub use container::{Container, Mount};
pub use definition::Definition;
pub use layers::Overrides;
pub use lints::unreached_for_tables;
pub use manifest::Manifest;
pub use names::{FILE_NAME, project_name};
pub use options::CacheValue;
pub use package::Package;
pub use remote::RemoteSettings;
pub use scalars::{TestJobs, size};
pub use schema::schema;
pub use settings::{FlagKind, Settings};
pub use slurm::Allocation;
pub use step::{Invocation, Position, Step, StepAction};
pub use test_settings::{TestCommand, TestSettings};
pub use tree::Leaf;
pub use variant::Variant;

#[cfg(test)]
mod key_tests;
#[cfg(test)]
mod property_tests;
#[cfg(test)]
mod provenance_tests;
#[cfg(test)]
mod resolve_tests;
#[cfg(test)]
pub mod test_support;

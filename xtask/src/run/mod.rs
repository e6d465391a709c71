//! Carrying out a plan's tasks, or saying what doing so would do.
//!
//! `local` is the way in. It hands the tasks to `schedule`, which starts each one when its needs
//! are done and the `budget` has room. A task asks `freshness` what is out of date, runs its
//! commands through a `job`, and returns an `output` for the tasks that need it.

mod background;
mod bindings;
mod budget;
mod compile_commands;
mod configure;
mod content;
mod context;
mod coverage;
mod dependency;
mod exported_project;
mod fetch;
mod forecast;
mod freshness;
mod inference;
mod inspection;
mod job;
mod journal;
mod local;
mod nested_builds;
mod option_warnings;
mod optional_inputs;
mod output;
mod own_sources;
mod planned_commands;
mod project;
mod project_names;
mod project_state;
mod reuse;
mod schedule;
mod scope;
mod sharing;
mod slurm;
mod staging;
mod task_context;
mod test_choice;
mod testing;
mod tidy;
mod variant_folders;

pub use content::discover;
pub use context::{Options, Run};
pub use exported_project::{ExportedProject, ExportedTests, export_projects};
pub use forecast::{ExpectedWork, Forecast, forecast};
pub use inspection::{Inspection, KnownTest};
pub use local::run_locally;
pub use output::Outputs;
pub use planned_commands::{PlannedCommand, command_in, planned_commands};
pub use project_names::ProjectNames;
pub use sharing::{export, push};
pub use slurm::{JobRequest, Message, run_on_slurm};
pub use test_choice::{Shard, TestChoice, TestMode};
pub use testing::{TestForecast, debug, forecast_test};
pub use variant_folders::{clean, is_ours, marks_of_new_folders};

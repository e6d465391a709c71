//! The command line: one file for each command.

mod build;
mod cache;
mod ci;
mod clean;
mod complete;
mod completions;
mod doctor;
mod ending;
mod export_presets;
mod fetch;
mod global;
mod init;
mod inspections;
mod list;
mod paths;
mod plan;
mod run;
mod run_args;
mod schema;
mod selection_args;
mod show;
mod slurm_job;
// Keys hold the platform, so the snapshots are those of one.
#[cfg(test)]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod snapshot_tests;
mod test;
mod update;
mod why;
mod word;

use crate::{
    host,
    model::{ErrorKind, Result},
    observe::{self, Observer},
    process, report,
};
use clap::{CommandFactory, Parser, Subcommand};
use ending::Ending;
use global::Global;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  xtask init                                   Write an xtask.toml for this project
  xtask build --preset asan                    Build, install and test with AddressSanitizer
  xtask build --preset clang+tsan+kokkos-threads
  xtask build --matrix nightly --keep-going    Every variant of a matrix, as one graph
  xtask test solver                            Some of the tests, and only what they need
  xtask plan --preset asan                     The commands that would run
  xtask why kokkos                             What a dependency's key is made of";

/// Builds, caches and tests CMake projects from declarative presets
#[derive(Parser)]
#[command(name = "xtask", version, after_help = EXAMPLES)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Build),
    Test(test::Test),
    Plan(plan::Plan),
    List(list::List),
    Show(show::Show),
    Why(why::Why),
    Fetch(fetch::Fetch),
    Update(update::Update),
    Run(run::Run),
    #[command(subcommand)]
    Cache(cache::Cache),
    Doctor(doctor::Doctor),
    Init(init::Init),
    ExportPresets(export_presets::ExportPresets),
    #[command(subcommand)]
    Ci(ci::Ci),
    Clean(clean::Clean),
    Schema(schema::Schema),
    Completions(completions::Completions),
    #[command(hide = true)]
    Complete(complete::Complete),
    #[command(hide = true)]
    SlurmJob(slurm_job::SlurmJob),
}

impl Command {
    /// A command that changes nothing has nothing to put in order when it is interrupted.
    fn has_to_wind_down(&self) -> bool {
        !matches!(
            self,
            Self::Complete(_) | Self::List(_) | Self::Show(_) | Self::Plan(_) | Self::Why(_)
        )
    }
}

pub fn main() -> ExitCode {
    if process::serve_as_guardian() {
        return ExitCode::SUCCESS;
    }
    if let Some(code) = observe::serve() {
        return code;
    }
    host::remove_cargo_additions();
    host::add_bundled_tools();
    let Cli { mut global, command } = Cli::parse();
    let ending = dispatch(&mut global, command).unwrap_or_else(|error| {
        report::print_error(&error, &global.secrets);
        Ending::Failure(error.kind)
    });
    if let Some(signal) = global.cancel.signal() {
        return ExitCode::from(128 + signal as u8);
    }
    match ending {
        Ending::Success => ExitCode::SUCCESS,
        Ending::Failure(ErrorKind::Input) => ExitCode::from(2),
        Ending::Failure(_) => ExitCode::FAILURE,
    }
}

fn dispatch(global: &mut Global, command: Command) -> Result<Ending> {
    global.cancel = process::cancel_on_signals(command.has_to_wind_down())?;
    Observer::check_switch()?;
    for (name, value) in std::env::vars_os() {
        global.secrets.learn(&name.to_string_lossy(), &value.to_string_lossy());
    }
    match command {
        Command::Build(command) => command.run(global),
        Command::Test(command) => command.run(global),
        Command::Plan(command) => command.run(global),
        Command::List(command) => command.run(global),
        Command::Show(command) => command.run(global),
        Command::Why(command) => command.run(global),
        Command::Fetch(command) => command.run(global),
        Command::Update(command) => command.run(global),
        Command::Run(command) => command.run(global),
        Command::Cache(command) => command.run(global),
        Command::Doctor(command) => command.run(global),
        Command::Init(command) => command.run(global),
        Command::ExportPresets(command) => command.run(global),
        Command::Schema(command) => command.run(global),
        Command::Completions(command) => command.run(global, &Cli::command()),
        Command::Complete(command) => command.run(global, &Cli::command()),
        Command::Ci(command) => command.run(global),
        Command::Clean(command) => command.run(global),
        Command::SlurmJob(command) => command.run(global),
    }
}

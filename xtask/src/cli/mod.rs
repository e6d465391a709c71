//! The command line: one file for each command.

mod arguments;
mod build;
mod cache;
mod ci;
mod clean;
mod describe;
mod doctor;
mod export_presets;
mod fetch;
mod init;
mod list;
mod plan;
mod run;
mod show;
mod slurm_job;
// Keys hold the platform, so the snapshots are those of one.
#[cfg(test)]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod snapshot_tests;
mod test;
mod update;
mod why;

use crate::{
    engine::Workspace,
    files, host,
    model::{Cancel, Error, ErrorKind, Event, Result},
    process,
    report::{self, Reporter, Verbosity},
};
use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};
use std::{io::Write, process::ExitCode};

const EXAMPLES: &str = "\
Examples:
  xtask init                                   Write an xtask.toml for this project
  xtask build --preset asan                    Build, install and test with AddressSanitizer
  xtask build --preset clang+tsan+kokkos-threads
  xtask build --matrix nightly --keep-going    Every variant of a matrix, as one graph
  xtask test -R solver --shard 1/4             Some of the tests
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

#[derive(Args)]
#[command(next_help_heading = "General")]
struct Global {
    /// The manifest [default: the nearest xtask.toml at or above this folder]
    #[arg(long, global = true, value_name = "FILE")]
    manifest: Option<Utf8PathBuf>,
    /// Show every command and its output
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    verbose: bool,
    /// Show only warnings and failures
    #[arg(short, long, global = true)]
    quiet: bool,
    #[arg(skip)]
    cancel: Cancel,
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
    Schema(describe::Schema),
    Completions(describe::Completions),
    #[command(hide = true)]
    SlurmJob(slurm_job::SlurmJob),
}

/// How a command failed, if it did. It has told the user already.
type Ending = Option<ErrorKind>;

pub fn main() -> ExitCode {
    if process::serve_as_guardian() {
        return ExitCode::SUCCESS;
    }
    host::remove_cargo_additions();
    let Cli { mut global, command } = Cli::parse();
    let ending = dispatch(&mut global, command).unwrap_or_else(|error| {
        report::print_error(&error);
        Some(error.kind)
    });
    ExitCode::from(match (global.cancel.signal(), ending) {
        (Some(signal), _) => 128 + signal as u8,
        (None, None) => 0,
        (None, Some(ErrorKind::Input)) => 2,
        (None, Some(_)) => 1,
    })
}

fn dispatch(global: &mut Global, command: Command) -> Result<Ending> {
    global.cancel = process::cancel_on_signals()?;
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
        Command::Schema(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Ci(command) => command.run(global),
        Command::Clean(command) => command.run(global),
        Command::SlurmJob(command) => command.run(global),
    }
}

impl Global {
    fn workspace(&self) -> Result<Workspace> {
        Workspace::open(self.manifest.as_deref(), &current_folder()?, &self.cancel)
    }

    fn reporter(&self) -> Reporter {
        Reporter::new(match (self.verbose, self.quiet) {
            (true, _) => Verbosity::Verbose,
            (_, true) => Verbosity::Quiet,
            _ => Verbosity::Normal,
        })
    }

    /// For commands that only have the odd line to say.
    fn events(&self) -> impl Fn(Event) + Sync + use<> {
        let reporter = self.reporter();
        move |event| reporter.handle(event)
    }
}

fn current_folder() -> Result<Utf8PathBuf> {
    let gone = |cause| {
        Error::input(format!("the current folder can't be used: {cause}"))
            .help("change to one that exists")
    };
    files::utf8(std::env::current_dir().map_err(gone)?)
}

/// Data goes to standard output. A reader that has had enough, as `head` does, is no error.
fn print(text: impl std::fmt::Display) -> Result<Ending> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(None),
    }
}

fn print_json(mut document: serde_json::Value) -> Result<Ending> {
    document["format"] = 1.into();
    print(format_args!("{document:#}"))
}

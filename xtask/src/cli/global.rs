//! The flags that every command takes, and what is made from them.

use crate::{
    engine::Workspace,
    files,
    model::{Cancel, Error, Event, Result},
    report::{Reporter, Verbosity},
};
use camino::Utf8PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct Global {
    /// The manifest [default: the nearest xtask.toml at or above this folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub manifest: Option<Utf8PathBuf>,
    /// Show every command and its output
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Show only warnings and failures
    #[arg(short, long, global = true)]
    quiet: bool,
    #[arg(skip)]
    pub cancel: Cancel,
}

impl Global {
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::open(self.manifest.as_deref(), &current_folder()?, &self.cancel)
    }

    pub fn reporter(&self) -> Reporter {
        Reporter::new(match (self.verbose, self.quiet) {
            (true, _) => Verbosity::Verbose,
            (_, true) => Verbosity::Quiet,
            _ => Verbosity::Normal,
        })
    }

    /// A command that has only the odd line to say needs no summary, and sends its events here.
    pub fn events(&self) -> impl Fn(Event) + Sync + use<> {
        let reporter = self.reporter();
        move |event| reporter.handle(event)
    }
}

pub fn current_folder() -> Result<Utf8PathBuf> {
    match std::env::current_dir() {
        Ok(folder) => files::utf8(folder),
        Err(cause) => Err(Error::input(format!("the current folder can't be used: {cause}"))
            .help("change to one that exists")),
    }
}

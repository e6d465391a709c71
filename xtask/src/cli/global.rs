//! The flags that every command takes, and what is made from them.

use super::{ending::Ending, paths::current_folder};
use crate::{
    engine::Workspace,
    model::{Cancel, Event, Result, Secrets},
    report::{Reporter, Verbosity},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::Value;
use std::io::{self, Write};

#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct Global {
    /// The manifest [default: the nearest xtask.toml at or above this directory]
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
    #[arg(skip)]
    pub secrets: Secrets,
}

impl Global {
    pub fn workspace(&self) -> Result<Workspace> {
        self.workspace_at(self.manifest.as_deref(), &current_folder()?)
    }

    pub fn workspace_at(&self, manifest: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Workspace> {
        Workspace::open(manifest, cwd, &self.cancel, &self.secrets)
    }

    pub fn reporter(&self) -> Reporter {
        let verbosity = match (self.verbose, self.quiet) {
            (true, _) => Verbosity::Verbose,
            (_, true) => Verbosity::Quiet,
            _ => Verbosity::Normal,
        };
        Reporter::new(verbosity, &self.secrets)
    }

    /// A command that has only the odd line to say needs no summary, and sends its events here.
    pub fn events(&self) -> impl Fn(Event) + Sync + use<> {
        let reporter = self.reporter();
        move |event| reporter.handle(event)
    }

    /// All data goes to standard output through this. A reader that has had enough, as `head` does,
    /// is no error.
    pub fn print(&self, text: impl ToString) -> Result<Ending> {
        match writeln!(io::stdout(), "{}", self.secrets.hide(&text.to_string())) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
            _ => Ok(Ending::Success),
        }
    }

    pub fn print_json(&self, document: impl Serialize) -> Result<Ending> {
        let mut value = serde_json::to_value(document).map_err(io::Error::from)?;
        value["format"] = 1.into();
        self.hide_in(&mut value);
        self.print(format_args!("{value:#}"))
    }

    /// Once it is escaped for JSON, a secret may no longer be recognised.
    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.secrets.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in(field)),
            _ => {}
        }
    }
}

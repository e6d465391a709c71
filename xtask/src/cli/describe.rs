//! The commands that describe xtask to an editor or a shell.

use super::{ending::Ending, global::Global};
use crate::{config, model::Result};

/// Print the manifest's JSON Schema, for editors
#[derive(clap::Args)]
pub struct Schema;

impl Schema {
    pub fn run(self, global: &Global) -> Result<Ending> {
        global.print(format_args!("{:#}", config::schema()))
    }
}

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask completions bash > ~/.local/share/bash-completion/completions/xtask
  xtask completions zsh > ~/.zfunc/_xtask
  xtask completions fish > ~/.config/fish/completions/xtask.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, global: &Global, whole: &clap::Command) -> Result<Ending> {
        // The generator would offer hidden commands too.
        let shown = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut public =
            clap::Command::new("xtask").args(whole.get_arguments().cloned()).subcommands(shown);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut public, "xtask", &mut script);
        global.print(String::from_utf8_lossy(&script).trim_end())
    }
}

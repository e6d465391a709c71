use super::{ending::Ending, global::Global};
use crate::model::Result;
use clap_complete::Shell;

/// The generated scripts know only what every project has in common. So each first asks
/// `xtask complete`, which prints the possible endings of the word if it is to be a project's name.
const FUNCTION_START: &str = "_xtask() {\n";
const BASH_NAMES: &str = r#"    local endings ending
    if endings=$("$1" complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null && echo .); then
        COMPREPLY=()
        while IFS= read -r ending; do
            [ -z "$ending" ] || printf -v ending %q "$ending"
            COMPREPLY+=("$2$ending")
        done < <(printf %s "${endings%.}")
        return 0
    fi
"#;
const ZSH_NAMES: &str = r#"    local endings
    if endings=$("$words[1]" complete "$words[1,CURRENT-1] $PREFIX" 2>/dev/null); then
        [[ -z $endings ]] || compadd -- "$PREFIX"${(f)^endings}
        return
    fi
"#;
const FISH_NAMES: &str = "
set -l is_a_name 'xtask complete (commandline -cp) >/dev/null 2>&1'
set -l names '(commandline -ct)(xtask complete (commandline -cp))'
complete -c xtask -n $is_a_name -f -a $names
complete -c xtask -n $is_a_name -x -a $names -s p -l preset -s m -l matrix -l only -l target";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask completions bash > ~/.local/share/bash-completion/completions/xtask
  xtask completions zsh > ~/.zfunc/_xtask
  xtask completions fish > ~/.config/fish/completions/xtask.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, global: &Global, whole: &clap::Command) -> Result<Ending> {
        // The generator would offer hidden commands too.
        let shown = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut public =
            clap::Command::new("xtask").args(whole.get_arguments().cloned()).subcommands(shown);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut public, "xtask", &mut script);
        let script = String::from_utf8_lossy(&script);
        let first =
            |code: &str| script.replacen(FUNCTION_START, &format!("{FUNCTION_START}{code}"), 1);
        let script = match self.shell {
            Shell::Bash => first(BASH_NAMES),
            Shell::Zsh => first(ZSH_NAMES),
            Shell::Fish => format!("{script}{FISH_NAMES}"),
            _ => script.into_owned(),
        };
        global.print(script.trim_end())
    }
}

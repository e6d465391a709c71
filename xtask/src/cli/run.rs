use super::{Ending, Global, arguments::SelectionArgs, current_folder};
use crate::{
    model::{Error, Event, Phase, Result},
    process,
    run::{ExpectedWork, Options},
};
use std::io::IsTerminal;

/// Run a command, such as a debugger or a shell, in the environment of a variant's tests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask run --preset asan -- gdb build/asan/solver/solver
  xtask run --preset mpich -- bash")]
pub struct Run {
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let (options, events) = (Options::until(Phase::Test), global.events());
        let (workspace, plan) = self.selection_args.look(global, &options)?;
        let ([variant], Some(last)) = (&plan.variants[..], plan.units.len().checked_sub(1)) else {
            return Err(Error::input("`run` needs one variant, with a package in it")
                .help("give one `--preset`"));
        };
        let run = workspace.run(&plan, &options, &events);
        run.write_support_files()?;
        let forecasts = run.forecast();
        if forecasts.iter().any(|forecast| {
            matches!(forecast.expected_work, ExpectedWork::Build | ExpectedWork::Unknown)
        }) {
            events(Event::Warning(
                Error::input(format!("`{}` isn't built as it is now set", variant.name))
                    .help("run `xtask build` with the same presets"),
            ));
        }
        let command = run.command_in(last, &forecasts[last], &self.command).cwd(current_folder()?);
        Err(process::replace_with(&command.with_run_option(if std::io::stdin().is_terminal() {
            "-it"
        } else {
            "-i"
        })))
    }
}

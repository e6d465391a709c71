use super::{ending::Ending, global::Global, paths::current_folder, selection_args::SelectionArgs};
use crate::{
    model::{Error, Event, Phase, Result},
    process,
    run::{self, ExpectedWork, Forecast, Options},
};
use std::io::IsTerminal;

/// Run a command, such as a debugger or a shell, in the environment of a variant's tests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask run --preset asan -- gdb build/asan/solver/solver
  xtask run --preset mpich -- bash")]
pub struct Run {
    /// The program to run, and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let (workspace, plan) = self.selection_args.look(global, Phase::Test)?;
        if plan.variants.len() != 1 || plan.units.is_empty() {
            return Err(Error::input("`run` needs one variant, with a package in it")
                .help("give one `--preset`"));
        }
        let options = Options::default();
        let events = global.events();
        let run = workspace.run(&plan, &options, &events);
        run.write_support_files()?;

        let forecasts = run::forecast(run);
        if !forecasts.iter().all(is_built) {
            let message =
                format!("`{}` hasn't been built with these settings", plan.variants[0].name);
            let help = "run `xtask build` with the same presets";
            events(Event::Warning(Error::input(message).help(help)));
        }

        // The last unit comes after all that it needs, and so sees the most.
        let last = plan.units.len() - 1;
        let interactive = if std::io::stdin().is_terminal() { "-it" } else { "-i" };
        let command = run::command_in(run, last, &forecasts[last], &self.command);
        Err(process::replace_with(&command.cwd(current_folder()?).with_run_option(interactive)))
    }
}

fn is_built(forecast: &Forecast) -> bool {
    matches!(forecast.expected_work, ExpectedWork::Cached | ExpectedWork::Incremental)
}

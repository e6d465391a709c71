use super::{
    Ending, Global,
    arguments::{SelectionArgs, word},
    print, print_json,
};
use crate::{
    model::{Event, Phase, Result},
    report,
    run::Options,
};

/// Show what would run, as commands to paste; builds nothing and uses no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask plan --preset kokkos-cuda+cuda-90
  xtask plan --matrix ci --graph")]
pub struct Plan {
    /// Stop after this phase
    #[arg(long, value_name = "PHASE", default_value = "test", value_parser = word::<Phase>())]
    until: Phase,
    /// The job count to show
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the graph of packages, for Mermaid
    #[arg(long, conflicts_with = "json")]
    graph: bool,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Plan {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let options = Options { jobs: self.jobs.map(usize::from), ..Options::until(self.until) };
        let ((workspace, plan), events) =
            (self.selection_args.look(global, &options)?, global.events());
        plan.warnings.iter().for_each(|warning| events(Event::Warning(warning.clone())));
        if self.graph {
            return print(report::plan_graph(&plan));
        }
        let run = workspace.run(&plan, &options, &events);
        // The commands name these files.
        run.write_support_files().unwrap_or_else(|error| events(Event::Warning(error)));
        if self.json { print_json(report::plan_json(run)) } else { print(report::plan_script(run)) }
    }
}

use super::{ending::Ending, global::Global, selection_args::SelectionArgs, word::word};
use crate::{
    model::{Event, Phase, Result},
    report,
    run::Options,
};

/// Print the commands that a build would run, without running them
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
        let (workspace, plan) = self.selection_args.look(global, self.until)?;
        let events = global.events();
        for warning in &plan.warnings {
            events(Event::Warning(warning.clone()));
        }
        if self.graph {
            return global.print(report::plan_graph(&plan));
        }
        let options = Options { jobs: self.jobs.map(usize::from), ..Options::default() };
        let run = workspace.run(&plan, &options, &events);
        // The commands name these files.
        if let Err(error) = run.write_support_files() {
            events(Event::Warning(error));
        }
        if self.json {
            global.print_json(report::plan_json(run))
        } else {
            global.print(report::plan_script(run))
        }
    }
}

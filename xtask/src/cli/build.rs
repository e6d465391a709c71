use super::{
    ending::Ending, global::Global, run_args::RunArgs, selection_args::SelectionArgs, word::word,
};
use crate::{
    model::{Phase, Result},
    plan::Goal,
    run::TestChoice,
};

/// Build the dependencies, then configure, build, install and test the projects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask build --preset asan+ubsan
  xtask build --preset cmake:dev --until build
  xtask build --matrix ci --keep-going --html report.html
  xtask build --matrix gpus --on slurm")]
pub struct Build {
    /// Stop after this phase
    #[arg(long, value_name = "PHASE", default_value = "test", value_parser = word::<Phase>())]
    until: Phase,
    /// Fail, and not only warn, if a project defines no tests
    #[arg(long)]
    require_tests: bool,
    #[command(flatten)]
    selection_args: SelectionArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Build {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let tests = TestChoice { requires_tests: self.require_tests, ..TestChoice::default() };
        self.run_args.run(global, &self.selection_args, Goal::Until(self.until), tests)
    }
}

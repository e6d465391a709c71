use super::{ending::Ending, global::Global, run_args::RunArgs, selection_args::SelectionArgs};
use crate::{
    model::{Phase, Result},
    plan::Goal,
    run::TestChoice,
};

/// Get every source, so that a later build can be offline
#[derive(clap::Args)]
pub struct Fetch {
    #[command(flatten)]
    selection_args: SelectionArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Fetch {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let goal = Goal::Until(Phase::Fetch);
        self.run_args.run(global, &self.selection_args, goal, TestChoice::default())
    }
}

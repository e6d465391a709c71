use super::{
    Ending, Global,
    arguments::{RunArgs, SelectionArgs},
};
use crate::{
    model::{Phase, Result},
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
        self.run_args.run(global, &self.selection_args, Phase::Fetch, TestChoice::default())
    }
}

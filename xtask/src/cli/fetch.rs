use super::{
    ending::Ending,
    global::Global,
    run_args::{RunArgs, RunRequest},
    selection_args::SelectionArgs,
};
use crate::{
    model::{Phase, Result},
    plan::Goal,
};

/// Download every source, so that a later build can run offline
#[derive(clap::Args)]
pub struct Fetch {
    #[command(flatten)]
    selection_args: SelectionArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Fetch {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let request = RunRequest::new(Goal::Until(Phase::Fetch));
        let (ending, _) = self.run_args.run(global, &self.selection_args, request)?;
        Ok(ending)
    }
}

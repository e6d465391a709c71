use super::{
    Ending, Global,
    arguments::{Running, Selecting},
};
use crate::{
    model::{Phase, Result},
    run::TestChoice,
};

/// Get every source, so that a later build can be offline
#[derive(clap::Args)]
pub struct Fetch {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    running: Running,
}

impl Fetch {
    pub fn run(self, global: &Global) -> Result<Ending> {
        self.running.run(global, &self.selecting, Phase::Fetch, TestChoice::default())
    }
}

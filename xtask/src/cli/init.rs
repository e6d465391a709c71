use super::{ending::Ending, global::Global};
use crate::{interop, model::Result};

/// Write an xtask.toml for this CMake project
#[derive(clap::Args)]
pub struct Init {
    /// Also add the files that make `cargo xtask` work here, and an onboarding script
    #[arg(long)]
    cargo: bool,
}

impl Init {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let workspace = global.workspace()?;
        interop::init(&workspace.manifest, &*workspace.facts, self.cargo, &global.events())?;
        Ok(Ending::Success)
    }
}

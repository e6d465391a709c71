use super::{Ending, Global, arguments::SelectionArgs};
use crate::{
    model::{Error, Phase, Result},
    run::Options,
    source::PinMode,
};

/// Move the pins in xtask.lock to what their refs and URLs give now
#[derive(clap::Args)]
pub struct Update {
    /// Only these packages' pins
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Update {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let workspace = global.workspace()?;
        let known = workspace.manifest.package_names();
        if let Some(unknown) = self.packages.iter().find(|name| !known.contains(*name)) {
            return Err(Error::unknown("package", unknown, known));
        }
        let mode = |name: &str| {
            if self.packages.is_empty() || self.packages.iter().any(|named| named == name) {
                PinMode::Update
            } else {
                PinMode::Look
            }
        };
        let plan = workspace.plan(
            &self.selection_args.selection()?,
            &Options::until(Phase::Fetch),
            &mode,
            &global.events(),
        )?;
        match self
            .packages
            .iter()
            .find(|name| plan.units.iter().all(|unit| unit.package.name != **name))
        {
            Some(absent) => {
                Err(Error::input(format!("`{absent}` takes no part in the chosen variants"))
                    .help("add a `--preset` that needs it"))
            }
            None => Ok(None),
        }
    }
}

use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    engine::Pinning,
    model::{Error, Phase, Result},
    plan::Goal,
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
        let selection = self.selection_args.selection()?;
        let pinning = Pinning { packages: &self.packages, ..Pinning::all(PinMode::Update) };
        let plan =
            workspace.plan(&selection, Goal::Until(Phase::Fetch), pinning, &global.events())?;
        for name in &self.packages {
            if !plan.units.iter().any(|unit| unit.name() == name) {
                return Err(Error::input(format!("`{name}` takes no part in the chosen variants"))
                    .help("add a `--preset` that needs it"));
            }
        }
        Ok(Ending::Success)
    }
}

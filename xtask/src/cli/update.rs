use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    engine::Pinning,
    model::{Error, Phase, Result},
    plan::Goal,
    source::{ContentPins, PinMode},
};

/// Update the commits and checksums that xtask.lock pins
#[derive(clap::Args)]
pub struct Update {
    /// Update only these packages or FetchContent names
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Update {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let workspace = global.workspace()?;
        let events = global.events();
        let sources = workspace.sources(false, &events);
        let fetched = ContentPins::names(sources)?;
        let known = workspace.manifest.package_names() | &fetched;
        if let Some(unknown) = self.packages.iter().find(|name| !known.contains(*name)) {
            return Err(Error::unknown("package", unknown, known));
        }
        let selection = self.selection_args.selection()?;
        let pinning = Pinning { packages: &self.packages, ..Pinning::all(PinMode::Update) };
        let plan = workspace.plan(&selection, Goal::Until(Phase::Fetch), pinning, &events)?;
        for name in self.packages.iter().filter(|name| !fetched.contains(*name)) {
            if !plan.units.iter().any(|unit| unit.name() == name) {
                return Err(Error::input(format!("`{name}` isn't built by the chosen variants"))
                    .help("add a `--preset` that needs it"));
            }
        }
        ContentPins::update(sources, &self.packages)?;
        Ok(Ending::Success)
    }
}

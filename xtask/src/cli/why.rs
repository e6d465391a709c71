use super::{Ending, Global, arguments::SelectionArgs, print, print_json};
use crate::{
    model::{Error, Phase, Result},
    plan::Unit,
    report,
    run::{ExpectedWork, Forecast, Options},
};
use serde_json::json;

/// Explain whether a package would be built: its inputs, and how they differ from the nearest
/// earlier build
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask why kokkos --preset debug")]
pub struct Why {
    package: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Why {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let options = Options::until(Phase::Install);
        let (workspace, plan) = self.selection_args.look(global, &options)?;
        let forecasts = workspace.run(&plan, &options, &global.events()).forecast();
        let found: Vec<_> = plan
            .units
            .iter()
            .zip(&forecasts)
            .filter(|(unit, _)| unit.package.name == self.package)
            .collect();
        if found.is_empty() {
            let names: std::collections::BTreeSet<_> =
                plan.units.iter().map(|unit| &unit.package.name).collect();
            let unneeded =
                Error::input(format!("`{}` takes no part in the chosen variants", self.package))
                    .help("choose a preset in which a project needs it");
            let is_declared = workspace.manifest.package_names().contains(&self.package);
            return Err(if is_declared {
                unneeded
            } else {
                Error::unknown("package", &self.package, names)
            });
        }
        if self.json {
            return print_json(document(&plan, &found));
        }
        print(
            found
                .iter()
                .map(|(unit, forecast)| account(&plan.label(unit), unit, forecast))
                .collect::<Vec<_>>()
                .join("\n\n"),
        )
    }
}

fn account(label: &str, unit: &Unit, forecast: &Forecast) -> String {
    let verdict = match (forecast.expected_work, &forecast.reason) {
        (ExpectedWork::Cached, _) => format!("is cached in {}", forecast.folders().prefix),
        (ExpectedWork::Incremental, _) => "is configured, and would be built incrementally".into(),
        (ExpectedWork::Unknown, reason) => {
            format!(
                "can't be judged yet: {}; `xtask fetch` pins it",
                reason.as_deref().unwrap_or_default()
            )
        }
        (ExpectedWork::Build, reason) => {
            format!(
                "would be built: {}",
                reason.as_deref().unwrap_or("there is no earlier build of it")
            )
        }
    };
    let rows: Vec<_> =
        forecast.inputs.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect();
    let title =
        unit.shown_key().map_or("Its inputs".into(), |key| format!("Its key, {key}, is made of"));
    let mut text = format!("{label} {verdict}\n\n{title}:\n{}", report::table(&rows, 0..0));
    if let Some((name, changes)) =
        forecast.nearest.as_ref().filter(|(_, changes)| !changes.is_empty())
    {
        text.push_str(&format!("\n\nAgainst {name}:"));
        text.extend(changes.iter().map(|change| format!("\n  {change}")));
    }
    text
}

pub fn document(plan: &crate::plan::Plan, found: &[(&Unit, &Forecast)]) -> serde_json::Value {
    let row = |(unit, forecast): &(&Unit, &Forecast)| {
        json!({
            "name": unit.package.name,
            "variants": unit.variants.iter().map(|index| &plan.variants[*index].name).collect::<Vec<_>>(),
            "key": unit.shown_key(),
            "prospect": forecast.expected_work,
            "reason": forecast.reason,
            "inputs": forecast.inputs,
            "nearest": forecast.nearest.as_ref().map(|(name, changes)| json!({ "name": name, "changes": changes })),
        })
    };
    json!({ "packages": found.iter().map(row).collect::<Vec<_>>() })
}

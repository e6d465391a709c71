use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    config::Manifest,
    model::{Change, Error, InputValues, Phase, Reason, Result},
    plan::{Plan, Unit},
    report,
    run::{self, ExpectedWork, Forecast, Options},
};
use serde::Serialize;
use std::collections::BTreeSet;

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
        let (workspace, plan) = self.selection_args.look(global, Phase::Install)?;
        let forecasts = run::forecast(workspace.run(&plan, &Options::default(), &global.events()));
        let mut found: Vec<(&Unit, &Forecast)> = plan.units.iter().zip(&forecasts).collect();
        found.retain(|(unit, _)| unit.name() == self.package);
        if found.is_empty() {
            return Err(self.not_found(&workspace.manifest, &plan));
        }
        if self.json {
            return global.print_json(document(&plan, &found));
        }
        let accounts: Vec<String> = found
            .iter()
            .map(|(unit, forecast)| account(&plan.label(unit), unit, forecast))
            .collect();
        global.print(accounts.join("\n\n"))
    }

    fn not_found(&self, manifest: &Manifest, plan: &Plan) -> Error {
        if manifest.package_names().contains(&self.package) {
            return Error::input(format!(
                "`{}` takes no part in the chosen variants",
                self.package
            ))
            .help("choose a preset in which a project needs it");
        }
        let names: BTreeSet<&str> = plan.units.iter().map(Unit::name).collect();
        Error::unknown("package", &self.package, names)
    }
}

fn account(label: &str, unit: &Unit, forecast: &Forecast) -> String {
    let reason = match &forecast.reason {
        Some(reason) => reason.to_string(),
        None => "there is no earlier build of it".into(),
    };
    let verdict = match forecast.expected_work {
        ExpectedWork::Cached => format!("is cached in {}", forecast.folders().prefix),
        ExpectedWork::Incremental => "is configured, and would be built incrementally".into(),
        ExpectedWork::Unknown => format!("can't be judged yet: {reason}; `xtask fetch` pins it"),
        ExpectedWork::Build => format!("would be built: {reason}"),
    };
    let title = match unit.short_key() {
        Some(key) => format!("Its key, {key}, is made of"),
        None => "Its inputs".into(),
    };
    let rows: Vec<_> =
        forecast.inputs.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect();
    let mut text = format!("{label} {verdict}\n\n{title}:\n{}", report::table(&rows, 0..0));
    if let Some((name, changes)) = &forecast.nearest
        && !changes.is_empty()
    {
        text.push_str(&format!("\n\nAgainst {name}:"));
        for change in changes {
            text.push_str(&format!("\n  {change}"));
        }
    }
    text
}

#[derive(Serialize)]
pub struct Document<'a> {
    packages: Vec<Explained<'a>>,
}

#[derive(Serialize)]
struct Explained<'a> {
    name: &'a str,
    variants: Vec<&'a str>,
    key: Option<&'a str>,
    prospect: ExpectedWork,
    reason: Option<String>,
    inputs: &'a InputValues,
    nearest: Option<Nearest<'a>>,
}

#[derive(Serialize)]
struct Nearest<'a> {
    name: &'a str,
    changes: &'a [Change],
}

pub fn document<'a>(plan: &'a Plan, found: &[(&'a Unit, &'a Forecast)]) -> Document<'a> {
    let packages = found.iter().map(|(unit, forecast)| Explained {
        name: unit.name(),
        variants: unit.variants.iter().map(|index| plan.variants[*index].name.as_str()).collect(),
        key: unit.short_key(),
        prospect: forecast.expected_work,
        reason: forecast.reason.as_ref().map(Reason::to_string),
        inputs: &forecast.inputs,
        nearest: forecast.nearest.as_ref().map(|(name, changes)| Nearest { name, changes }),
    });
    Document { packages: packages.collect() }
}

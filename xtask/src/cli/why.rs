use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    config::Manifest,
    model::{Change, Error, InputValues, Phase, Reason, Result},
    plan::{Plan, Unit},
    report,
    run::{self, ExpectedWork, Forecast, Options, TestForecast},
};
use serde::Serialize;
use std::collections::BTreeSet;

/// Explain why a package would be rebuilt, or why `--reuse` would run a test
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask why kokkos --preset debug
  xtask why solver.converges")]
pub struct Why {
    /// The name of a package or a test
    #[arg(value_name = "PACKAGE OR TEST")]
    name: String,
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
        found.retain(|(unit, _)| unit.name() == self.name);
        if found.is_empty() {
            let error = self.not_found(&workspace.manifest, &plan);
            return self.explain_test(global)?.ok_or(error);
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

    /// Returns nothing if no project that is built has a test of this name.
    fn explain_test(&self, global: &Global) -> Result<Option<Ending>> {
        let (workspace, plan) = self.selection_args.look(global, Phase::Test)?;
        let options = Options::default();
        let events = global.events();
        let mut tests = Vec::new();
        let mut accounts = Vec::new();
        for unit in &plan.units {
            let run = workspace.run(&plan, &options, &events);
            let Some(forecast) = run::forecast_test(run, unit, &self.name)? else { continue };
            accounts.push(account_of_test(&self.name, &plan.label(unit), &forecast));
            tests.push(ExplainedTest {
                name: &self.name,
                package: unit.name(),
                variant: &plan.variants[unit.variants[0]].name,
                reused: forecast.cause.is_none(),
                reason: forecast.cause,
                last_reason: forecast.last_cause,
            });
        }
        if tests.is_empty() {
            Ok(None)
        } else if self.json {
            global.print_json(TestDocument { tests }).map(Some)
        } else {
            global.print(accounts.join("\n\n")).map(Some)
        }
    }

    fn not_found(&self, manifest: &Manifest, plan: &Plan) -> Error {
        if manifest.package_names().contains(&self.name) {
            return Error::input(format!("`{}` isn't built by the chosen variants", self.name))
                .help("choose a preset in which a project needs it");
        }
        let names: BTreeSet<&str> = plan.units.iter().map(Unit::name).collect();
        Error::unknown("package", &self.name, names)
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

fn account_of_test(name: &str, label: &str, forecast: &TestForecast) -> String {
    let mut text = format!("As {label} is built now, its test `{name}` would ");
    match &forecast.cause {
        Some(cause) => text.push_str(&format!("run: {cause}")),
        None => text.push_str("be reused"),
    }
    if let Some(cause) = &forecast.last_cause {
        text.push_str(&format!("\nThe reason that it last ran: {cause}"));
    }
    text
}

#[derive(Serialize)]
struct TestDocument<'a> {
    tests: Vec<ExplainedTest<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct ExplainedTest<'a> {
    name: &'a str,
    package: &'a str,
    variant: &'a str,
    reused: bool,
    reason: Option<String>,
    last_reason: Option<String>,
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

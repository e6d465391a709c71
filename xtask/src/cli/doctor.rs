use super::{ending::Ending, global::Global, paths::current_folder, selection_args::SelectionArgs};
use crate::{
    config::FILE_NAME,
    engine::{Pinning, Selection, Workspace},
    files, host,
    model::{EnvSpec, Error, ErrorKind, Events, Phase, ProbeLifetime, Result},
    observe::Observer,
    plan::{Goal, Unit},
    report,
    source::PinMode,
};
use bytesize::ByteSize;
use std::collections::BTreeSet;

const PROGRAMS: [&str; 16] = [
    "cmake",
    "ninja",
    "make",
    "git",
    "gcc",
    "g++",
    "clang++",
    "gfortran",
    "icpx",
    "nvcc",
    "hipcc",
    "acpp",
    "mpiexec",
    "ccache",
    "sccache",
    "nvidia-smi",
];

/// Show what this machine has, which presets can run on it, and how to fix those that can't
#[derive(clap::Args)]
pub struct Doctor {
    /// Print only the system packages that the chosen variants name, for this package manager
    #[arg(long, value_name = "MANAGER", value_parser = ["apt", "dnf", "brew"])]
    packages: Option<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Doctor {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let selection = self.selection_args.selection()?;
        if let Some(manager) = &self.packages {
            return self.print_packages(global, manager);
        }
        // Outside any project, the built-in presets are judged on an empty one.
        let empty = tempfile::tempdir()?;
        let workspace = if global.manifest.is_some() || is_inside_a_project()? {
            global.workspace()?
        } else {
            fs_err::write(empty.path().join("CMakeLists.txt"), "")?;
            global.workspace_at(None, &files::utf8(empty.path().into())?)?
        };
        let names = if selection.is_empty() {
            every_preset(&workspace, &global.events())
        } else {
            selection.variant_names(&workspace.manifest)?
        };

        let mut ready = Vec::new();
        let mut refusals = Vec::new();
        for name in names {
            let problems = problems(&workspace, &name, &selection);
            if problems.is_empty() {
                ready.push(name);
            } else {
                refusals.push(refusal(&name, &problems));
            }
        }
        global.cancel.check()?;

        let ready = if ready.is_empty() { "nothing".into() } else { ready.join(", ") };
        global
            .print(format_args!("This machine:\n{}\n\nCan run: {ready}", machine(&workspace)?))?;
        for refusal in &refusals {
            global.print(format_args!("\n{refusal}"))?;
        }
        // No machine can run every preset, so only one that was asked for is a failure.
        if selection.is_empty() || refusals.is_empty() {
            Ok(Ending::Success)
        } else {
            Ok(Ending::Failure(ErrorKind::Input))
        }
    }

    fn print_packages(&self, global: &Global, manager: &str) -> Result<Ending> {
        let (_, plan) = self.selection_args.look(global, Phase::Install)?;
        let named = plan.variants.iter().filter_map(|variant| variant.system_packages.get(manager));
        for name in named.flatten().collect::<BTreeSet<_>>() {
            global.print(name)?;
        }
        Ok(Ending::Success)
    }
}

fn is_inside_a_project() -> Result<bool> {
    for folder in current_folder()?.ancestors() {
        if folder.join(FILE_NAME).exists() || folder.join("CMakeLists.txt").exists() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns every preset and toolchain, CMake's own among them. `native` stands for each family.
fn every_preset(workspace: &Workspace, events: Events) -> Vec<String> {
    let mut definitions = workspace.manifest.definitions("preset");
    definitions.extend(workspace.manifest.definitions("toolchain"));
    definitions.extend(workspace.manifest.cmake_definitions(events));
    let names: BTreeSet<String> =
        definitions.iter().map(|definition| definition.name.replace('*', "native")).collect();
    names.into_iter().collect()
}

fn problems(workspace: &Workspace, variant: &str, selection: &Selection) -> Vec<Error> {
    let selection = Selection {
        presets: vec![variant.into()],
        matrices: Vec::new(),
        overrides: selection.overrides.clone(),
        ..Selection::default()
    };
    let goal = Goal::Until(Phase::Test);
    let plan = match workspace.plan(&selection, goal, Pinning::all(PinMode::Look), &|_| ()) {
        Ok(plan) => plan,
        Err(error) => return vec![error],
    };
    let mut problems: Vec<Error> =
        plan.variants.iter().flat_map(|variant| variant.problems.clone()).collect();
    let mut test_plans = plan.units.iter().filter_map(Unit::tests);
    problems.extend(test_plans.find_map(|tests| tests.additions.obstacle.clone()));
    problems
}

fn refusal(variant: &str, problems: &[Error]) -> String {
    let mut lines = vec![format!("Can't run {variant}:")];
    for problem in problems {
        lines.push(format!("  {}", problem.message));
        for line in problem.help.iter().flat_map(|help| help.lines()) {
            lines.push(format!("    {line}"));
        }
    }
    lines.join("\n")
}

fn machine(workspace: &Workspace) -> Result<String> {
    let facts = &workspace.facts;
    let here = facts.enter(&EnvSpec::default())?;
    let mut jobs = host::default_jobs().to_string();
    if let Some(bytes) = host::available_memory() {
        jobs.push_str(&format!(", {} of memory free", ByteSize(bytes)));
    }
    let mut rows =
        vec![vec!["jobs".into(), jobs], vec!["cache".into(), workspace.store.root().to_string()]];
    let observer = match Observer::find(facts.as_ref(), &here, &workspace.build_root) {
        Ok(_) => "on".into(),
        Err(obstacle) => format!("off, so inputs are inferred: {obstacle}"),
    };
    rows.push(vec!["observer".into(), observer]);
    for name in PROGRAMS {
        let found = match facts.program(&here, name) {
            Some(path) => format!("{path} {}", facts.version(&here, name).unwrap_or_default()),
            None => "-".into(),
        };
        rows.push(vec![name.into(), found]);
    }
    let query = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"];
    for gpu in facts.output(&here, &query, ProbeLifetime::EveryRun).unwrap_or_default().lines() {
        rows.push(vec!["GPU".into(), gpu.into()]);
    }
    Ok(report::table(&rows, 0..0))
}

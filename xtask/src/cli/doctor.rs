use super::{Ending, Global, arguments::SelectionArgs, current_folder, print};
use crate::{
    config::FILE_NAME,
    engine::{Selection, Workspace},
    files, host,
    model::{EnvSpec, Error, ErrorKind, Events, Phase, ProbeLifetime, Result},
    report,
    run::Options,
    source::PinMode,
};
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
            let (_, plan) = self.selection_args.look(global, &Options::until(Phase::Install))?;
            let names: BTreeSet<_> = plan
                .variants
                .iter()
                .filter_map(|variant| variant.system_packages.get(manager))
                .flatten()
                .collect();
            return names.into_iter().try_for_each(|name| print(name).map(drop)).map(|()| None);
        }
        // Outside any project, the built-in presets are judged on an empty one.
        let empty = tempfile::tempdir()?;
        let has_project = current_folder()?.ancestors().any(|folder| {
            [FILE_NAME, "CMakeLists.txt"].iter().any(|name| folder.join(name).exists())
        });
        let workspace = if has_project || global.manifest.is_some() {
            global.workspace()?
        } else {
            fs_err::write(empty.path().join("CMakeLists.txt"), "")?;
            Workspace::open(None, &files::utf8(empty.path().into())?, &global.cancel)?
        };
        let is_survey = selection.presets.is_empty() && selection.matrices.is_empty();
        let names = if is_survey {
            surveyed(&workspace, &global.events())
        } else {
            selection.variant_names(&workspace.manifest)?
        };
        let verdicts: Vec<_> =
            names.iter().map(|name| (name, problems(&workspace, name, &selection))).collect();
        global.cancel.check()?;

        let ready: Vec<&str> = verdicts
            .iter()
            .filter(|(_, problems)| problems.is_empty())
            .map(|(name, _)| name.as_str())
            .collect();
        let mut text = format!(
            "This machine:\n{}\n\nCan run: {}",
            machine(&workspace)?,
            if ready.is_empty() { "nothing".into() } else { ready.join(", ") }
        );
        for (name, problems) in verdicts.iter().filter(|(_, problems)| !problems.is_empty()) {
            text.push_str(&format!("\n\nCan't run {name}:"));
            for problem in problems {
                text.push_str(&format!("\n  {}", problem.message));
                text.extend(
                    problem
                        .help
                        .iter()
                        .flat_map(|help| help.lines())
                        .map(|line| format!("\n    {line}")),
                );
            }
        }
        print(text)?;
        Ok((!is_survey && ready.len() < names.len()).then_some(ErrorKind::Input))
    }
}

/// Every preset and toolchain, CMake's own among them, with `native` standing for each family.
fn surveyed(workspace: &Workspace, events: Events) -> Vec<String> {
    let definitions = ["preset", "toolchain"]
        .into_iter()
        .flat_map(|section| workspace.manifest.definitions(section));
    let definitions = definitions.chain(workspace.manifest.cmake_definitions(events));
    let names: BTreeSet<String> =
        definitions.map(|definition| definition.name.replace('*', "native")).collect();
    names.into_iter().collect()
}

fn problems(workspace: &Workspace, variant: &str, selection: &Selection) -> Vec<Error> {
    let selection = Selection {
        presets: vec![variant.into()],
        matrices: Vec::new(),
        overrides: selection.overrides.clone(),
    };
    match workspace.plan(&selection, &Options::until(Phase::Test), &|_| PinMode::Look, &|_| ()) {
        Ok(plan) => {
            let obstacles = plan
                .units
                .iter()
                .filter_map(|unit| unit.tests.as_ref()?.additions.obstacle.clone())
                .take(1);
            plan.variants
                .iter()
                .flat_map(|variant| variant.problems.clone())
                .chain(obstacles)
                .collect()
        }
        Err(error) => vec![error],
    }
}

fn machine(workspace: &Workspace) -> Result<String> {
    let (facts, here) = (&workspace.facts, workspace.facts.enter(&EnvSpec::default())?);
    let memory = host::available_memory()
        .map(|bytes| format!(", {} of memory free", bytesize::ByteSize(bytes)))
        .unwrap_or_default();
    let mut rows = vec![
        vec!["jobs".into(), format!("{}{memory}", host::default_jobs())],
        vec!["cache".into(), workspace.store.root().to_string()],
    ];
    for name in PROGRAMS {
        let version = facts.version(&here, name);
        let found = facts
            .program(&here, name)
            .map(|path| format!("{path} {}", version.unwrap_or_default()));
        rows.push(vec![name.into(), found.unwrap_or_else(|| "-".into())]);
    }
    let gpus = facts.output(
        &here,
        &["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"],
        ProbeLifetime::EveryRun,
    );
    rows.extend(
        gpus.iter().flat_map(|table| table.lines()).map(|gpu| vec!["GPU".into(), gpu.into()]),
    );
    Ok(report::table(&rows, 0..0))
}

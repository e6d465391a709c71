//! Running a plan as Slurm jobs: one for each dependency that variants share, and then one for each
//! variant.
//!
//! A job is this program again. It writes its events to a file, and the submitting process passes
//! them on as its own.

mod queue;
mod relay;
mod request;

pub use request::{JobRequest, Message};

use super::{ExpectedWork, Options, Run, TestChoice};
use crate::{
    config::{Manifest, Overrides},
    files,
    model::{Error, Event, Phase, Result, Role, UnitId},
    plan::ProjectTree,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

const KEEP_LOGS: Duration = Duration::from_secs(14 * 24 * 3600);

/// What one job does.
struct JobSpec {
    variant: usize,
    /// `None` for the whole variant.
    dependency: Option<UnitId>,
    /// The assignments that must succeed first.
    after: Vec<usize>,
}

impl Run<'_> {
    pub fn execute_on_slurm(
        self,
        manifest: &Manifest,
        overrides: &Overrides,
        build_root: &Utf8Path,
    ) -> Result<()> {
        let here = self.facts.enter(&Default::default())?;
        if let Some(missing) = ["sbatch", "squeue", "scancel"]
            .into_iter()
            .find(|name| self.facts.program(&here, name).is_none())
        {
            return Err(Error::input(format!("`--on slurm` needs {missing}, which wasn't found"))
                .help("run this on the cluster's login node"));
        }
        let unfetched = self.fetch_for_the_nodes()?;
        let folder = make_folder(&build_root.join(ProjectTree::STATE_FOLDER))?;
        // The nodes may not see this program where it is, and it may be rebuilt while a job waits.
        let program = folder.join("xtask");
        fs_err::copy(std::env::current_exe()?, &program)?;
        let request = |spec: &JobSpec| {
            let only = spec.dependency.map(|unit| vec![self.plan.units[unit].package.name.clone()]);
            let for_dependency = Options {
                until: Phase::Install,
                tests: TestChoice::default(),
                ..self.options.clone()
            };
            JobRequest {
                manifest: manifest.file.clone(),
                manifest_digest: manifest.digest.clone(),
                variant: self.plan.variants[spec.variant].name.clone(),
                options: Options {
                    live: false,
                    ..if only.is_some() { for_dependency } else { self.options.clone() }
                },
                overrides: Overrides {
                    only: only.unwrap_or_else(|| overrides.only.clone()),
                    ..overrides.clone()
                },
            }
        };
        let result =
            queue::Queue::new(self, &folder, &program).work_off(self.specs(), &request, &unfetched);
        files::remove(&program)?;
        result
    }

    /// Compute nodes often have no network. Returns the units whose source couldn't be had.
    fn fetch_for_the_nodes(self) -> Result<BTreeSet<UnitId>> {
        let failed = Mutex::new(BTreeSet::new());
        let events = |event: Event| {
            if let Event::Failed { unit, .. } | Event::Abandoned { unit, .. } = &event {
                failed.lock().unwrap_or_else(PoisonError::into_inner).insert(*unit);
            }
            (self.events)(event);
        };
        if !self.options.tests.no_build {
            let options = Options {
                until: Phase::Fetch,
                push: false,
                tests: TestChoice::default(),
                ..self.options.clone()
            };
            Run { options: &options, events: &events, ..self }.execute(&|| ())?;
        }
        Ok(failed.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn specs(self) -> Vec<JobSpec> {
        let (plan, forecasts, mut specs) = (self.plan, self.forecast(), Vec::<JobSpec>::new());
        let providing = |specs: &[JobSpec], is_needed: &dyn Fn(UnitId) -> bool| {
            (0..specs.len())
                .filter(|index| specs[*index].dependency.is_some_and(is_needed))
                .collect()
        };
        for (id, unit) in plan.units.iter().enumerate().filter(|_| !self.options.tests.no_build) {
            if unit.package.role == Role::Dependency
                && unit.variants.len() > 1
                && forecasts[id].expected_work != ExpectedWork::Cached
            {
                // The job of a variant that may fail exits with 0 when it does.
                let variant = unit
                    .variants
                    .iter()
                    .copied()
                    .min_by_key(|variant| plan.variants[*variant].allow_failure)
                    .unwrap_or_default();
                let after =
                    providing(&specs, &|other| unit.needs.values().any(|need| *need == other));
                specs.push(JobSpec { variant, dependency: Some(id), after });
            }
        }
        for (variant, planned) in plan.variants.iter().enumerate() {
            let after = providing(&specs, &|unit| planned.units.contains(&unit));
            specs.push(JobSpec { variant, dependency: None, after });
        }
        specs
    }
}

fn make_folder(state: &Utf8Path) -> Result<Utf8PathBuf> {
    files::mark_as_generated(state)?;
    let runs = state.join("slurm");
    files::children(&runs)
        .iter()
        .filter(|old| files::age(old) > KEEP_LOGS)
        .for_each(|old| drop(files::remove(old)));
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
    let folder = runs.join(format!("{now}-{}", std::process::id()));
    files::make_empty_folder(&folder)?;
    Ok(folder)
}

//! Running a plan as Slurm jobs: one for each dependency that variants share, and then one for each
//! variant.
//!
//! A job is this program again. It writes its events to a file, and the submitting process passes
//! them on as its own.

mod queue;
mod relay;
mod request;
mod spec;

pub use request::{JobRequest, Message};

use super::{
    context::{Options, Run},
    forecast::{ExpectedWork, forecast},
    local,
    test_choice::TestChoice,
};
use crate::{
    config::{Manifest, Overrides},
    files,
    model::{Error, Event, Phase, Result, UnitId},
    plan::{self, Goal, ProjectTree, Task},
};
use camino::{Utf8Path, Utf8PathBuf};
use queue::Queue;
use spec::JobSpec;
use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

const KEEP_LOGS: Duration = Duration::from_secs(14 * 24 * 3600);

/// Each node plans for itself, so it is given what the plan was made from.
pub fn run_on_slurm(
    run: Run,
    manifest: &Manifest,
    overrides: &Overrides,
    goal: Goal,
    build_root: &Utf8Path,
) -> Result<()> {
    let here = run.facts.enter(&Default::default())?;
    for name in ["sbatch", "squeue", "scancel"] {
        if run.facts.program(&here, name).is_none() {
            return Err(Error::input(format!("`--on slurm` needs {name}, which wasn't found"))
                .help("run this on the cluster's login node"));
        }
    }
    let unfetched = fetch_for_the_nodes(run)?;
    let folder = make_folder(&build_root.join(ProjectTree::STATE_FOLDER))?;
    // The nodes may not see this program where it is, and it may be rebuilt while a job waits.
    let program = folder.join("xtask");
    fs_err::copy(std::env::current_exe()?, &program)?;

    let request_for = |spec: &JobSpec| {
        let mut request = JobRequest {
            manifest: manifest.file.clone(),
            manifest_digest: manifest.digest.clone(),
            variant: run.plan.variants[spec.variant].name.clone(),
            overrides: overrides.clone(),
            goal,
            options: Options { live: false, ..run.options.clone() },
        };
        if let Some(unit) = spec.dependency {
            request.overrides.only = vec![run.plan.units[unit].name().into()];
            request.goal = Goal::Until(Phase::Install);
            request.options.tests = TestChoice::default();
            request.options.targets.clear();
        }
        request
    };
    let forecasts = forecast(run);
    let specs =
        spec::job_specs(run.plan, |unit| forecasts[unit].expected_work == ExpectedWork::Cached);
    let result = Queue::new(run, &folder, &program).run_all(specs, &request_for, &unfetched);
    files::remove(&program)?;
    result
}

/// Compute nodes often have no network, and their keys may differ from ours. So every source is
/// fetched here, cached build or not. Returns the units whose source couldn't be had.
fn fetch_for_the_nodes(run: Run) -> Result<BTreeSet<UnitId>> {
    let unfetched = Mutex::new(BTreeSet::new());
    let events = |event: Event| {
        if let Event::Failed { unit, .. } | Event::Abandoned { unit, .. } = &event {
            unfetched.lock().unwrap_or_else(PoisonError::into_inner).insert(*unit);
        }
        run.tell(event);
    };
    if run.plan.tasks.iter().any(Task::is_fetch) {
        let fetches = plan::tasks_for(&run.plan.units, Goal::Until(Phase::Fetch));
        local::run_tasks(Run { events: &events, ..run }, &fetches)?;
        run.cancel.check()?;
    }
    Ok(unfetched.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Makes a folder for this run's requests and logs, and removes those of old runs.
fn make_folder(state: &Utf8Path) -> Result<Utf8PathBuf> {
    files::mark_as_generated(state)?;
    let runs = state.join("slurm");
    for old in files::children(&runs) {
        if files::age(&old) > KEEP_LOGS {
            let _ = files::remove(&old);
        }
    }
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
    let folder = runs.join(format!("{now}-{}", std::process::id()));
    files::make_empty_folder(&folder)?;
    Ok(folder)
}

//! The order that `needs` puts jobs in.

use super::{
    pipeline::{Job, JobIndex, Kind},
    runner::RunnerSystem,
};
use crate::{
    config::{Manifest, Overrides},
    model::{Error, Result},
};
use std::collections::BTreeSet;

/// Fills in each job's `needs` and `needed_by`.
pub fn connect(manifest: &Manifest, jobs: &mut [Job]) -> Result<()> {
    for index in 0..jobs.len() {
        for (name, origin) in jobs[index].needs_as_written.clone() {
            let meant = names_meant_by(manifest, jobs, &name).map_err(|error| error.at(&origin))?;
            check_is_complete(jobs, &jobs[index], &meant).map_err(|error| error.at(&origin))?;
            if meant.contains(&jobs[index].subject) {
                if jobs[index].shape.kind.is_plain() {
                    let help = "a job hides a matrix of the same name, so rename one of them";
                    return Err(Error::input(format!("`{name}` needs itself"))
                        .at(&origin)
                        .help(help));
                }
                // `[ci]` may make all variants wait for some of them.
                continue;
            }
            for other in 0..jobs.len() {
                if jobs[other].shape.kind != Kind::Build && meant.contains(&jobs[other].subject) {
                    jobs[index].shape.needs.insert(other);
                    jobs[other].shape.needed_by.insert(index);
                }
            }
        }
    }
    for index in starting_order(jobs)? {
        inherit_conditions(jobs, index)?;
    }
    Ok(())
}

/// A plain job may publish, or stand for others in branch protection, so it must wait for all that
/// it names. For a variant the order only saves time, and one `[ci]` serves several workflows.
fn check_is_complete(jobs: &[Job], job: &Job, meant: &BTreeSet<String>) -> Result<()> {
    match meant.iter().find(|name| !jobs.iter().any(|other| other.subject == **name)) {
        Some(missing) if job.shape.kind.is_plain() => {
            let message = format!("`{}` needs `{missing}`, which its workflow lacks", job.name);
            Err(Error::input(message).help(
                "name only what the workflow has, or move the job into the `ci.jobs` of the matrix \
                 that has it",
            ))
        }
        _ => Ok(()),
    }
}

/// A skipped job says nothing of those before it. So what needs one must be skipped with it, which
/// for a variant would count as a pass.
fn inherit_conditions(jobs: &mut [Job], index: JobIndex) -> Result<()> {
    let mut needs = jobs[index].shape.needs.iter().map(|need| &jobs[*need]);
    let Some(conditional) = needs.find(|need| need.shape.kind.is_conditional()) else {
        return Ok(());
    };
    let message =
        format!("`{}` needs `{}`, which may be skipped", jobs[index].name, conditional.name);
    let Kind::Plain { condition, .. } = &mut jobs[index].shape.kind else {
        return Err(Error::input(message).help("move that job's `if` to its steps"));
    };
    condition.get_or_insert("success()".into());
    Ok(())
}

/// Returns the variants and plain jobs that a name stands for. Another workflow may have them.
fn names_meant_by(manifest: &Manifest, jobs: &[Job], name: &str) -> Result<BTreeSet<String>> {
    let only_itself = || Ok([name.trim().to_owned()].into());
    if jobs.iter().any(|job| job.subject == name) {
        return only_itself();
    }
    let mut known: Vec<String> = jobs.iter().map(|job| job.subject.clone()).collect();
    for matrix in manifest.definitions("matrix") {
        if matrix.name == name {
            return Ok(manifest.matrix(name)?.into_iter().collect());
        }
        known.extend(manifest.ci(Some(&matrix.name))?.jobs.into_iter().map(|job| job.name));
        known.push(matrix.name);
    }
    known.extend(manifest.ci(None)?.jobs.into_iter().map(|job| job.name));
    let is_variant = || manifest.resolve(name, &Overrides::default(), &RunnerSystem::OtherLinux);
    if known.iter().any(|it| it == name) || is_variant().is_ok() {
        return only_itself();
    }
    Err(Error::unknown("job, variant or matrix", name, BTreeSet::from_iter(known)))
}

/// Returns each job after those that it needs.
fn starting_order(jobs: &[Job]) -> Result<Vec<JobIndex>> {
    let mut order = Vec::new();
    let mut waiting: BTreeSet<JobIndex> = (0..jobs.len()).collect();
    loop {
        let is_free = |index: &&JobIndex| {
            let job = &jobs[**index];
            !job.shape.needs.iter().chain(&job.builder).any(|need| waiting.contains(need))
        };
        let free: BTreeSet<JobIndex> = waiting.iter().filter(is_free).copied().collect();
        if free.is_empty() {
            break;
        }
        waiting = &waiting - &free;
        order.extend(free);
    }
    if waiting.is_empty() {
        return Ok(order);
    }
    let names = Vec::from_iter(waiting.iter().map(|index| format!("`{}`", jobs[*index].name)));
    Err(Error::input(format!("these jobs could never start: {}", names.join(", ")))
        .help("their `needs` go in a circle; drop one"))
}

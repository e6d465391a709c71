//! The order that `needs` puts jobs in.

use super::{
    packages::RunnerSystem,
    pipeline::{Job, JobIndex, Kind},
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
            // `[ci]` may make all variants wait for some of them.
            if meant.contains(&jobs[index].subject) {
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
    check_no_circle(jobs)
}

/// Returns the variants and plain jobs that a name stands for. Another workflow may have them, and
/// then there is nothing to wait for.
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

fn check_no_circle(jobs: &[Job]) -> Result<()> {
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
    }
    if waiting.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(waiting.iter().map(|index| format!("`{}`", jobs[*index].name)));
    Err(Error::input(format!("these jobs could never start: {}", names.join(", ")))
        .help("their `needs` go in a circle; drop one"))
}

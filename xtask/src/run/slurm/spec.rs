//! Cutting a plan's tasks into Slurm jobs.

use crate::{
    model::UnitId,
    plan::{Plan, Work},
};

/// What one job does.
#[derive(Debug, PartialEq, Eq)]
pub struct JobSpec {
    pub variant: usize,
    /// The job builds only this dependency. Without one, it runs the whole variant.
    pub dependency: Option<UnitId>,
    /// These jobs must succeed first.
    pub after: Vec<usize>,
}

/// A dependency that variants share gets a job of its own, so that their nodes don't idle while one
/// of them builds it. Each variant's job then runs the rest of its tasks.
pub fn job_specs(plan: &Plan, is_cached: impl Fn(UnitId) -> bool) -> Vec<JobSpec> {
    let mut specs = Vec::new();
    for task in &plan.tasks {
        let unit = &plan.units[task.unit];
        let is_shared = matches!(task.work, Work::BuildDependency(_)) && unit.variants.len() > 1;
        if !is_shared || is_cached(task.unit) {
            continue;
        }
        // The job of a variant that may fail exits with 0 when it does, so another is preferred.
        let must_pass =
            unit.variants.iter().find(|variant| !plan.variants[**variant].allow_failure);
        let variant = *must_pass.unwrap_or(&unit.variants[0]);
        let deps: Vec<UnitId> = unit.transitive_deps.values().copied().collect();
        specs.push(JobSpec {
            variant,
            dependency: Some(task.unit),
            after: providers(&specs, &deps),
        });
    }
    for (index, variant) in plan.variants.iter().enumerate() {
        specs.push(JobSpec {
            variant: index,
            dependency: None,
            after: providers(&specs, &variant.units),
        });
    }
    specs
}

/// Returns the jobs that build any of these units.
fn providers(specs: &[JobSpec], units: &[UnitId]) -> Vec<usize> {
    let provides = |spec: &JobSpec| spec.dependency.is_some_and(|unit| units.contains(&unit));
    (0..specs.len()).filter(|index| provides(&specs[*index])).collect()
}

//! From the manifest to a pipeline.

use super::{
    installation::Installation,
    jobs,
    names::Ids,
    order,
    pipeline::{Job, Pipeline},
    runner::RunnerSystem,
    system::CiSystem,
    variant_jobs::VariantJobs,
    workflow::{Checkout, Choice, Workflow},
};
use crate::{
    config::{Manifest, Overrides},
    model::{Error, Result},
    plan::Planner,
};
use std::collections::BTreeSet;

/// `command` is the one that generates the pipeline's file.
pub fn pipeline<'a>(
    system: CiSystem,
    manifest: &'a Manifest,
    choice: &Choice,
    command: &str,
    warnings: &mut Vec<Error>,
) -> Result<Pipeline<'a>> {
    let settings = manifest.ci(choice.matrices.first().map(String::as_str))?;
    let workflow = Workflow {
        system,
        installation: Installation::choose(&settings, &manifest.root),
        settings,
        checkout: Checkout::of(manifest),
        stem: choice.stem(),
    };

    let mut jobs = Vec::new();
    let mut ids = Ids::default();
    for name in variant_names(manifest, choice)? {
        let variant = manifest.resolve(&name, &Overrides::default(), &RunnerSystem::OtherLinux)?;
        Planner::check(&variant)?;
        VariantJobs::new(&workflow, manifest, &variant)?.add_to(&mut jobs, &mut ids)?;
    }
    for plain in &workflow.settings.jobs {
        jobs::check_place(&workflow, &plain.place, &plain.name)?;
        jobs.push(jobs::plain(&workflow, plain, &mut ids));
    }
    if let Some(place) = &workflow.settings.check {
        jobs.push(jobs::check(&workflow, place, command, &mut ids));
    }
    check_names_differ(&jobs)?;
    order::connect(manifest, &mut jobs)?;

    warnings.extend(doubt_about_installing(&workflow.installation, &jobs));
    Ok(Pipeline { workflow, jobs })
}

fn doubt_about_installing(installation: &Installation, jobs: &[Job]) -> Option<Error> {
    let mut running_xtask = jobs.iter().filter(|job| !job.shape.kind.is_plain());
    let message = match installation {
        Installation::Unknown if running_xtask.next().is_some() => {
            "this xtask doesn't know where it came from, so the jobs can't install it".into()
        }
        Installation::Command(command) if command.starts_with("cargo ") => {
            let image = running_xtask.find_map(|job| job.runner.image.as_ref())?;
            format!("the jobs install xtask with Cargo, which the image `{image}` may lack")
        }
        _ => return None,
    };
    Some(
        Error::input(message)
            .help("set `ci.install` to a command that installs it, and run this again"),
    )
}

/// The file is everybody's, so one user's XTASK_PRESET has no say in it.
fn variant_names(manifest: &Manifest, choice: &Choice) -> Result<Vec<String>> {
    if choice.is_empty() {
        return Ok(vec![manifest.default_variant().into()]);
    }
    let mut names = choice.presets.clone();
    for matrix in &choice.matrices {
        if !manifest.has_only_plain_jobs(matrix) {
            names.extend(manifest.matrix(matrix)?);
        }
    }
    let mut seen = BTreeSet::new();
    names.retain(|name| seen.insert(name.trim().to_owned()));
    Ok(names)
}

/// One job's pass must not stand for another's.
fn check_names_differ(jobs: &[Job]) -> Result<()> {
    let mut seen = BTreeSet::new();
    match jobs.iter().find(|job| !seen.insert(&job.name)) {
        Some(job) => Err(Error::input(format!("two jobs would be named `{}`", job.name))
            .help("rename the one in `ci.jobs`, or the preset")),
        None if jobs.is_empty() => Err(Error::input("the workflow would have no job")
            .help("give its matrix some variants, or some `ci.jobs`")),
        None => Ok(()),
    }
}

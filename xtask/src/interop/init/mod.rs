//! `xtask init`: a project's first files. None that exists is touched.

mod cargo;
mod code;
mod manifest;
mod new_file;
mod survey;

use super::install_source::InstallSource;
use crate::{
    config::{self, FILE_NAME, Manifest},
    ecosystem,
    model::{EnvSpec, Error, Event, Events, Facts, ProbeLifetime, Result},
};
use camino::Utf8Path;
use new_file::NewFile;
use survey::Survey;

/// `found` is the project as it is understood without this command's work.
pub fn init(found: &Manifest, facts: &dyn Facts, with_cargo: bool, events: Events) -> Result<()> {
    let source = InstallSource::find();
    match &found.file {
        None => {
            let text = first_manifest(found, facts, &source, events)?;
            NewFile::new(FILE_NAME, text).create(&found.root, events)?;
        }
        // A project that has a manifest may still want the Cargo files.
        Some(_) if with_cargo => {}
        Some(file) => {
            let error = Error::input(format!("{file} exists already"));
            return Err(error.help("edit it, or move it away to start again"));
        }
    }
    if with_cargo {
        add_cargo_files(&found.root, &source, events)?;
    }
    let program = if with_cargo { "cargo xtask" } else { "xtask" };
    events(Event::Note(format!("next, run `{program} build --preset asan`")));
    Ok(())
}

fn add_cargo_files(root: &Utf8Path, source: &InstallSource, events: Events) -> Result<()> {
    for file in cargo::files(root, source) {
        file.create(root, events)?;
    }
    let message = match source {
        InstallSource::Registry { .. } | InstallSource::Git { .. } => return Ok(()),
        InstallSource::Folder(folder) => {
            format!("xtask/Cargo.toml takes xtask from {folder}, as this one was built there")
        }
        InstallSource::Release { .. } | InstallSource::Unknown => {
            "xtask/Cargo.toml has to guess where xtask's source is".into()
        }
    };
    let help = "before you commit it, name xtask's git URL there instead";
    events(Event::Warning(Error::input(message).help(help)));
    Ok(())
}

fn first_manifest(
    found: &Manifest,
    facts: &dyn Facts,
    source: &InstallSource,
    events: Events,
) -> Result<String> {
    let survey = Survey::of(&found.root);
    // A developer's own presets don't belong in a file that is committed.
    let cmake_presets = found
        .cmake_definitions(events)
        .into_iter()
        .filter(|preset| preset.file != config::USER_PRESETS_FILE)
        .map(|preset| preset.name)
        .collect();
    let context = manifest::Context {
        project: project_name(&found.root, &survey),
        cmake_presets,
        mpi: installed_mpi(facts, &survey)?,
        has_googletest: has_googletest(facts, &survey)?,
        has_submodules: found.root.join(".gitmodules").exists(),
        install: source.install_command(),
    };
    for question in survey.open_questions() {
        events(Event::Note(question));
    }
    Ok(manifest::text(&survey, &context))
}

/// The project is named after its folder, but must not take the name of one of its dependencies.
fn project_name(root: &Utf8Path, survey: &Survey) -> String {
    let name = config::project_name(root);
    let lower = name.to_lowercase();
    let is_dependency_name =
        ["kokkos", "kokkos-kernels", "adaptivecpp", "googletest"].contains(&lower.as_str());
    if is_dependency_name && !survey.defines_project(&lower.replace('-', "")) {
        format!("{name}-project")
    } else {
        name
    }
}

/// Only a project that looks for MPI is worth the probe.
fn installed_mpi(facts: &dyn Facts, survey: &Survey) -> Result<Option<&'static str>> {
    let environment = facts.enter(&EnvSpec::default())?;
    if survey.dependency("mpi").is_none() {
        return Ok(None);
    }
    let banner = facts.output(&environment, &["mpiexec", "--version"], ProbeLifetime::EveryRun);
    Ok(ecosystem::identify_mpi(&banner.unwrap_or_default()))
}

fn has_googletest(facts: &dyn Facts, survey: &Survey) -> Result<bool> {
    if manifest::wanted_googletest(survey).is_none() {
        return Ok(false);
    }
    let environment = facts.enter(&EnvSpec::default())?;
    let question = ["c++", "-include", "gtest/gtest.h", "-M", "-xc++", "/dev/null"];
    Ok(facts.output(&environment, &question, ProbeLifetime::EveryRun).is_some())
}

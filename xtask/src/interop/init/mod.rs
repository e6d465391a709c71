//! `xtask init`: a project's first files. None that exists is touched.

mod cargo;
mod manifest;
mod survey;

use crate::{
    config::{self, FILE_NAME, Manifest},
    ecosystem, files,
    model::{EnvSpec, Error, Event, Events, Facts, ProbeLifetime, Result},
};
use camino::Utf8Path;
use cargo::Provenance;
use fs_err::os::unix::fs::OpenOptionsExt;
use std::io::Write;

struct NewFile {
    name: &'static str,
    text: String,
}

/// `found` is the project as it is understood without this command's work.
pub fn init(found: &Manifest, facts: &dyn Facts, with_cargo: bool, events: Events) -> Result<()> {
    let (root, provenance) = (&found.root, Provenance::find());
    match &found.file {
        Some(file) if !with_cargo => {
            return Err(Error::input(format!("{file} exists already"))
                .help("edit it, or move it away to start again"));
        }
        Some(_) => {}
        None => create(
            root,
            &NewFile { name: FILE_NAME, text: first_manifest(found, facts, &provenance, events)? },
            events,
        )?,
    }
    if with_cargo {
        cargo::files(root, &provenance).iter().try_for_each(|file| create(root, file, events))?;
        if let Provenance::Folder(folder) = provenance {
            let warning = Error::input(format!(
                "xtask/Cargo.toml takes xtask from {folder}, as this one was built there"
            ));
            events(Event::Warning(
                warning.help("before you commit it, name a git URL or a version instead"),
            ));
        }
    }
    events(Event::Note(format!(
        "next, run `{}xtask build --preset asan`",
        if with_cargo { "cargo " } else { "" }
    )));
    Ok(())
}

fn first_manifest(
    found: &Manifest,
    facts: &dyn Facts,
    provenance: &Provenance,
    events: Events,
) -> Result<String> {
    let survey = survey::Survey::of(&found.root);
    let presets = found.cmake_definitions(events);
    let here = facts.enter(&EnvSpec::default())?;
    let banner = survey
        .wanted
        .get("mpi")
        .and_then(|_| facts.output(&here, &["mpiexec", "--version"], ProbeLifetime::EveryRun))
        .unwrap_or_default();
    let mut project = config::project_name(&found.root);
    if ["kokkos", "kokkos-kernels", "adaptivecpp"].contains(&project.to_lowercase().as_str())
        && !survey.projects.contains(&project.to_lowercase().replace('-', ""))
    {
        project.push_str("-project");
    }
    let circumstances = manifest::Circumstances {
        project: &project,
        cmake_presets: presets
            .into_iter()
            .filter(|row| row.file != config::USER_PRESETS_FILE)
            .map(|row| row.name)
            .collect(),
        mpi: ecosystem::identify_mpi(&banner),
        has_submodules: found.root.join(".gitmodules").exists(),
        install: provenance.install_command(),
    };
    Ok(manifest::text(&survey, &circumstances))
}

fn create(root: &Utf8Path, NewFile { name, text }: &NewFile, events: Events) -> Result<()> {
    let file = root.join(name);
    if file.symlink_metadata().is_ok() {
        if !files::read_lossy(&file).is_ok_and(|present| present == *text) {
            let warning = Error::input(format!("{name} exists, and is left as it is"));
            let is_short = text.lines().count() < 15;
            events(Event::Warning(if is_short {
                warning.help(format!("it needs:\n{}", text.trim_end()))
            } else {
                warning
            }));
        }
        return Ok(());
    }
    fs_err::create_dir_all(file.with_file_name(""))?;
    let mode = if text.starts_with("#!") { 0o777 } else { 0o666 };
    fs_err::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(&file)?
        .write_all(text.as_bytes())?;
    events(Event::status("Created", file));
    Ok(())
}

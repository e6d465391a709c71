//! Configuring with CMake, and checking that it did what was asked. It often exits with 0 when it
//! didn't.

use super::{Shared, TaskResult, job::Job};
use crate::{
    driver::{
        cmake::{self, CacheEntry},
        file_api::{self, Model},
        logs,
    },
    files,
    model::{Error, Event, Failure, Phase, Role},
    plan::{Action, CMakeRequest},
    process::Exit,
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

pub struct Configured {
    pub model: Model,
    pub cache: BTreeMap<String, CacheEntry>,
    pub unused_options: Vec<String>,
    /// Options that the project forced to another value, each with that value.
    pub overruled: Vec<(String, String)>,
}

pub fn check_source(job: &Job) -> TaskResult {
    for check in &job.unit.recipe.source_checks {
        if let Ok(text) = files::read_lossy(&job.bindings.own.source.join(check.file)) {
            (check.check)(&text)?;
        }
    }
    Ok(())
}

/// `more` is added to the command line.
pub fn configure(
    job: &mut Job,
    action: &Action,
    request: &CMakeRequest,
    more: &[String],
) -> TaskResult<Configured> {
    let folders = job.bindings.own.clone();
    file_api::request(&folders.build)?;
    let mut ran = job.attempt(action, &|command| command.args(more))?;
    let (complaint, remedy) = cmake::TOO_OLD;
    if ran.exit != Exit::SUCCESS && ran.output().mentions(&[complaint]) {
        if job.unit.package.role == Role::Project {
            let mut failure = job.failure(action, &ran);
            failure.error.help =
                Some(format!("raise its cmake_minimum_required, or pass `{remedy}`"));
            return Err(failure);
        }
        job.tell(Event::Note(format!(
            "{} declares a CMake minimum below 3.5, so it is configured with {remedy}",
            job.label()
        )));
        cmake::forget_configuration(&folders.build)?;
        ran = job.attempt(action, &|command| command.args([remedy]))?;
    }
    if ran.exit != Exit::SUCCESS {
        return Err(job.failure(action, &ran));
    }
    let (model, cache) =
        (file_api::read(&folders.source, &folders.build)?, cmake::read_cache(&folders.build)?);
    let checks = || {
        check_compilers(job, request, &model)?;
        check_flags(job, request, &model)?;
        check_packages(job, request, &cache)?;
        check_prefix(job, &cache)
    };
    let log = job.log_of(Phase::Configure);
    checks().map_err(|error| {
        Box::new(Failure {
            error,
            excerpt: String::new(),
            log: Some(log.clone()),
            command: Some(ran.shown.clone()),
        })
    })?;

    let is_watched =
        |name: &String| request.options.get(name).is_some_and(|option| option.origin.is_some());
    let forced = |(name, option): (&String, &crate::config::CacheValue)| {
        let entry = cache.get(name).filter(|entry| !entry.cache_type.ends_with("PATH"))?;
        let value = model
            .build_type
            .as_ref()
            .filter(|_| name == "CMAKE_BUILD_TYPE")
            .unwrap_or(&entry.value);
        let asked = job.bindings.bind(&option.value, 1);
        let is_same = cmake::same_value(value, &asked)
            || (name == "CMAKE_BUILD_TYPE" && value.eq_ignore_ascii_case(&asked));
        (!is_same).then(|| (name.clone(), value.clone()))
    };
    let watched =
        request.options.iter().filter(|(name, _)| is_watched(name) || *name == "CMAKE_BUILD_TYPE");
    let overruled = watched.filter_map(forced).collect();
    let unused_options =
        cmake::unused_options(logs::lines(&log)).into_iter().filter(is_watched).collect();
    Ok(Configured { model, cache, unused_options, overruled })
}

fn check_compilers(job: &Job, request: &CMakeRequest, model: &Model) -> Result<(), Error> {
    for (language, command) in &request.compilers {
        let (Some(used), asked) =
            (model.compilers.get(language.cmake_name()), job.bindings.bind(command, 1))
        else {
            continue;
        };
        let program =
            shlex::split(&asked).and_then(|words| words.into_iter().next()).unwrap_or_default();
        let is_used = |name: &str| {
            used.ends_with(name) || files::real_path(used) == files::real_path(name.into())
        };
        if !used.as_str().is_empty() && !is_used(&asked) && !is_used(&program) {
            let message =
                format!("{} was to be compiled with {asked}, but CMake chose {used}", job.label());
            return Err(Error::failed(message).help(format!(
                "the project or a toolchain file sets CMAKE_{}_COMPILER; remove that, or ask for no other",
                language.cmake_name()
            )));
        }
    }
    Ok(())
}

fn check_flags(job: &Job, request: &CMakeRequest, model: &Model) -> Result<(), Error> {
    for (language, required) in &request.required_flags {
        for target in &model.targets {
            let mut compilations =
                target.compilations.iter().filter(|(name, _)| name == language.cmake_name());
            if let Some(flag) = compilations
                .find_map(|(_, flags)| required.iter().find(|flag| !flags.contains(flag)))
            {
                let message = format!(
                    "the target `{}` of {} would be compiled without {flag}",
                    target.name,
                    job.label()
                );
                return Err(Error::failed(message).help("the project discards the flags that it is given; make it append to CMAKE_<LANG>_FLAGS, and leave CMAKE_PROJECT_INCLUDE alone"));
            }
        }
    }
    Ok(())
}

fn check_packages(
    job: &Job,
    request: &CMakeRequest,
    cache: &BTreeMap<String, CacheEntry>,
) -> Result<(), Error> {
    let found = cache
        .iter()
        .filter(|(name, entry)| entry.cache_type == "PATH" && !request.options.contains_key(*name));
    for (package, folder) in found
        .filter_map(|(name, entry)| Some((name.strip_suffix("_DIR")?, Utf8Path::new(&entry.value))))
    {
        let lower = package.to_lowercase();
        let mut makers = job
            .shared
            .needed(job.id)
            .filter(|(name, made)| made.packages.contains(&lower) || name.to_lowercase() == lower)
            .peekable();
        let Some((name, made)) = makers.peek().copied() else { continue };
        let is_config = files::children(folder)
            .iter()
            .any(|file| cmake::config_package(file).as_ref() == Some(&lower));
        if is_config
            && !makers.any(|(_, made)| folder.starts_with(&made.folders.prefix))
            && !folder.starts_with(&job.bindings.own.build)
        {
            let help = match made.packages.contains(&lower) {
                true => format!(
                    "check that `{name}` has the version that find_package asks for, and that no {package}_ROOT points elsewhere"
                ),
                false => format!(
                    "`{name}` installs no {package}Config.cmake under {}; check its options",
                    made.folders.prefix
                ),
            };
            return Err(Error::failed(format!(
                "{} found {package} in {folder}, and not the `{name}` that it needs",
                job.label()
            ))
            .help(help));
        }
    }
    Ok(())
}

fn check_prefix(job: &Job, cache: &BTreeMap<String, CacheEntry>) -> Result<(), Error> {
    match cache.get("CMAKE_INSTALL_PREFIX").filter(|entry| job.unit.package.settings.install && Utf8Path::new(&entry.value) != job.bindings.own.prefix) {
        Some(forced) => Err(Error::failed(format!("{} forces its install prefix to {}", job.label(), forced.value))
            .help("make it do so only if CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT; for a project, `install = false` will do")),
        None => Ok(()),
    }
}

/// Repeated on every run, though CMake says its part only once.
pub fn report_options(job: &Job, unused: &[String], overruled: &[(String, String)]) {
    let _ = job.shared.units[job.id].unused_options.set(unused.into());
    for (name, value) in overruled {
        let origin =
            job.unit.package.settings.options.get(name).and_then(|option| option.origin.as_ref());
        let warning =
            Error::input(format!("{} overrules {name}, and sets it to `{value}`", job.label()))
                .at(origin);
        job.tell(Event::Warning(warning.help("look for a `set` of it in the project")));
    }
}

/// A preset's option reaches every project, and is wrong only if none of them reads it.
pub fn warn_of_unused_options(shared: &Shared) {
    let (mut unused, mut used) = (BTreeMap::new(), BTreeSet::new());
    for (unit, status) in shared.run.plan.units.iter().zip(&shared.units) {
        for (name, origin) in unit
            .package
            .settings
            .options
            .iter()
            .filter_map(|(name, option)| Some((name, option.origin.as_ref()?)))
        {
            let written = (name, &origin.file.name, origin.span.start);
            match status.unused_options.get() {
                Some(names) if names.contains(name) => {
                    unused.entry(written).or_insert((origin, &unit.package.name));
                }
                _ => drop(used.insert(written)),
            }
        }
    }
    for ((name, ..), (origin, package)) in
        unused.into_iter().filter(|(written, _)| !used.contains(written))
    {
        let warning =
            Error::input(format!("`{package}` never reads the option `{name}`")).at(origin);
        (shared.run.events)(Event::Warning(
            warning.help("check its spelling and case against the project's CMakeLists.txt"),
        ));
    }
}

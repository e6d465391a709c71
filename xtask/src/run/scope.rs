//! Which of the things that a job uses are its inputs, and making a fingerprint of those.

use super::job::Job;
use crate::{
    files::FileHashes,
    model::{Language, Word},
    observe::{self, Accesses, Audience, ObservedInputs, Prober, Scope},
    plan::RunsIn,
};
use std::time::SystemTime;

/// These steer how a build is run, and not what it makes.
const DRIVING_VARIABLES: [&str; 9] = [
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "CMAKE_EXPORT_COMPILE_COMMANDS",
    "CMAKE_GENERATOR*",
    "CMAKE_*_COMPILER_LAUNCHER",
    "CMAKE_*_LINKER_LAUNCHER",
    "CTEST_*",
    "DESTDIR",
    "MAKEFLAGS",
    "XTASK_*",
];
/// A dependency's key has CMake's version, and the others make no difference to what is installed.
const DRIVING_PROGRAMS: [&str; 9] =
    ["cmake", "ninja", "ninja-build", "samu", "make", "gmake", "smake", "ccache", "sccache"];

/// Returns the scope of a command that works on what the build made. The store is left out, since
/// its entries never change, and the ones that are used are declared inputs.
pub fn with_own_folders<'a>(job: &Job<'a>) -> Scope<'a> {
    let unit = job.unit;
    let source = &job.bindings.own.source;
    let mut scope = Scope {
        environment: &unit.environment,
        users_folders: vec![job.run.root.into(), source.clone()],
        excluded: vec![job.run.store.root().into(), job.log_folder.clone()],
        included: Vec::new(),
        ignored_variables: DRIVING_VARIABLES.map(String::from).into(),
        ignored_programs: Vec::new(),
        has_our_search_paths: unit.environment.wrapper.is_none(),
    };
    let request = unit.recipe.cmake_request();
    scope.excluded.extend(request.and_then(|request| request.toolchain_file.clone()));
    scope.ignored_variables.extend(unit.package.settings.unkeyed_env.iter().cloned());
    scope.ignored_variables.extend(unit.recipe.env.keys().cloned());
    // A compiler is keyed by what it is, and not by its name.
    let compilers = Language::ALL.iter().map(|language| language.compiler_variable().into());
    scope.ignored_variables.extend(compilers);

    if unit.as_dependency().is_some() {
        scope.ignored_programs = DRIVING_PROGRAMS.map(String::from).into();
    } else if source.starts_with(&job.log_folder) {
        scope.included.push(source.clone());
    }
    scope
}

/// Returns the scope of work that fills the job's own folders from nothing.
pub fn without_own_folders<'a>(job: &Job<'a>) -> Scope<'a> {
    let mut scope = with_own_folders(job);
    scope.excluded.extend([job.bindings.own.build.clone(), job.bindings.own.prefix.clone()]);
    scope
}

/// Returns the scope of a project's tests. They have no declared inputs from the store, so what
/// they use of it is watched. Our own folder holds only what we give each test afresh.
pub fn of_tests<'a>(job: &Job<'a>) -> Scope<'a> {
    let (environment, _) = job.unit.surroundings(RunsIn::Tests);
    let mut scope = with_own_folders(job);
    scope.users_folders.push(job.bindings.own.build.clone());
    Scope { environment, excluded: vec![job.log_folder.clone()], ..scope }
}

/// Makes the fingerprint of work that began at `started`.
pub fn fingerprint(
    job: &Job,
    accesses: &Accesses,
    scope: &Scope,
    started: SystemTime,
    hashes: &mut FileHashes,
) -> ObservedInputs {
    let audience = match job.unit.as_dependency() {
        Some(_) => Audience::Anyone,
        None => Audience::ThisFolder,
    };
    let variables = job.run.variables(job.unit);
    let mut prober = Prober::new(job.run.root, &variables, audience, hashes);
    observe::capture(accesses, scope, started, &mut prober)
}

/// Says whether a fingerprint of one of the job's project's commands still holds.
pub fn still_holds(job: &Job, inputs: &ObservedInputs, hashes: &mut FileHashes) -> bool {
    let variables = job.run.variables(job.unit);
    let mut prober = Prober::new(job.run.root, &variables, Audience::ThisFolder, hashes);
    inputs.difference(job.run.root, &variables, &mut prober).is_none()
}

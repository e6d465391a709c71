//! The variables that a package's commands see: inherited, then the manifest's, then those of
//! modules and setup.

use crate::{
    model::{Cancel, Command, EnvChanges, EnvSpec, Environment, Error, Result},
    process,
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, env};

type Variables = BTreeMap<String, String>;

/// Inherited, these would redirect an install, or overrule the job budget, the generator or the
/// repository in use.
const REMOVED: [&str; 19] = [
    "DESTDIR",
    "CMAKE_INSTALL_MODE",
    "CMAKE_INSTALL_PREFIX",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "CTEST_PARALLEL_LEVEL",
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "GNUMAKEFLAGS",
    "CARGO_MAKEFLAGS",
    "NINJA_STATUS",
    "CMAKE_GENERATOR",
    "CMAKE_GENERATOR_PLATFORM",
    "CMAKE_GENERATOR_TOOLSET",
    "CMAKE_CONFIGURATION_TYPES",
    "CTEST_NO_TESTS_ACTION",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];

pub fn enter(spec: &EnvSpec, id: usize, cancel: &Cancel) -> Result<Environment> {
    let inherited = inherited_variables();
    let mut environment =
        Environment { id, wrapper: spec.wrapper.clone(), ..Environment::default() };
    for name in REMOVED {
        if inherited.contains_key(name) {
            environment.changes.insert(name.to_owned(), None);
        }
    }
    environment.changes.extend(spec.env.clone());

    if let Some(container) = environment.container() {
        // Docker would make a missing folder as root.
        for folder in &container.to_make {
            fs_err::create_dir_all(folder)?;
        }
    }
    if !spec.modules.is_empty() || spec.setup.is_some() {
        activate(&mut environment, spec, cancel)?;
    } else if spec.wrapper.is_some() {
        environment.variables = variables_behind_wrapper(&environment, cancel)?;
    } else {
        environment.variables = with_changes(inherited, &environment.changes);
    }
    if environment.container().is_some() {
        let command = environment.command(["cat", "/proc/self/mountinfo"]);
        let table =
            process::capture(&command, cancel)?.or_fail("listing the container's mounts")?;
        environment.mounts = mount_points(&table);
    }
    Ok(environment)
}

fn inherited_variables() -> Variables {
    let mut variables = Variables::new();
    for (name, value) in env::vars_os() {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
        {
            variables.insert(name, value);
        }
    }
    variables
}

fn with_changes(mut variables: Variables, changes: &EnvChanges) -> Variables {
    for (name, value) in changes {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
    variables
}

fn variables_behind_wrapper(environment: &Environment, cancel: &Cancel) -> Result<Variables> {
    let command = environment.command(["sh", "-c", r"printf '\0@@before\0'; env -0"]);
    let listing = if environment.container().is_some() {
        let help = "check its `args`, `mounts` and `gpus`; the image must have `sh` and `env`";
        list_variables(&command, "starting the container", help, cancel)?
    } else {
        let help = "a `wrapper` must run the command in its last arguments";
        list_variables(&command, "the wrapper", help, cancel)?
    };
    Ok(parse(&listing))
}

/// Loads the modules and sources the setup script in a shell, and keeps what they changed.
fn activate(environment: &mut Environment, spec: &EnvSpec, cancel: &Cancel) -> Result<()> {
    let setup = spec.setup.as_ref().map_or("", |file| file.as_str());
    let command = environment
        .command(["bash", "-c", include_str!("activate.sh"), "activate", setup])
        .args(&spec.modules);
    let help = "check its `modules` with `module avail`, and its `setup` script";
    let listings = list_variables(&command, "setting up the toolchain", help, cancel)?;
    let Some((before, after)) = listings.split_once("\0@@after\0") else {
        let help = "a script that is sourced must use `return`, and not `exit`";
        return Err(Error::input(format!("{setup} ended the shell")).help(help));
    };
    environment.variables = parse(after);
    record_changes(environment, &parse(before));
    Ok(())
}

/// The engine, the site and the user's arguments may all add to the mounts that we ask for.
fn mount_points(table: &str) -> Vec<Utf8PathBuf> {
    let mut points = Vec::new();
    for row in table.lines() {
        if let Some(point) = row.split(' ').nth(4)
            && point != "/"
        {
            let unescaped =
                point.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\134", r"\");
            points.push(unescaped.into());
        }
    }
    points
}

/// Returns what the command prints after its marker, as a wrapper may print things of its own.
fn list_variables(command: &Command, doing: &str, help: &str, cancel: &Cancel) -> Result<String> {
    let answer = process::capture(command, cancel)?
        .or_fail(doing)
        .map_err(|error| Error::input(error.message).help(help))?;
    let (_, variables) = answer
        .split_once("\0@@before\0")
        .ok_or_else(|| Error::input(format!("{doing} ran nothing")).help(help))?;
    Ok(variables.into())
}

fn parse(listing: &str) -> Variables {
    listing
        .split('\0')
        .filter_map(|row| row.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// The shell and the module system keep notes of their own, which differ from run to run and mean
/// nothing to a build.
fn is_bookkeeping(name: &str) -> bool {
    ["_", "BASH_", "LMOD_", "MODULES_", "MODULEPATH", "MODULESHOME"]
        .iter()
        .any(|start| name.starts_with(start))
        || ["PWD", "OLDPWD", "SHLVL", "MANPATH", "INFOPATH"].contains(&name)
}

fn record_changes(environment: &mut Environment, before: &Variables) {
    for name in before.keys() {
        if !is_bookkeeping(name) && !environment.variables.contains_key(name) {
            environment.changes.insert(name.clone(), None);
        }
    }
    for (name, value) in &environment.variables {
        if is_bookkeeping(name) || before.get(name) == Some(value) {
            continue;
        }
        let old: Vec<&str> =
            before.get(name).map(|old| old.split(':').collect()).unwrap_or_default();
        let added: Vec<&str> = value.split(':').filter(|item| !old.contains(item)).collect();
        environment.activated.insert(name.clone(), added.join(":"));
        environment.changes.insert(name.clone(), Some(value.clone()));
    }
}

//! The variables that a package's commands see: inherited, then the manifest's, then those of
//! modules and setup.

use crate::{
    model::{Cancel, Command, EnvSpec, Environment, Error, Result},
    process,
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, env, path::PathBuf};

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
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let mut variables: Variables = env::vars_os().filter_map(text).collect();
    let removed = REMOVED
        .into_iter()
        .filter(|name| variables.contains_key(*name))
        .map(|name| (name.to_owned(), None));
    let changes = removed.chain(spec.env.clone()).collect();
    let mut environment =
        Environment { id, wrapper: spec.wrapper.clone(), changes, ..Environment::default() };

    for folder in environment.container().iter().flat_map(|container| &container.to_make) {
        // Docker would make a missing one as root.
        fs_err::create_dir_all(folder)?;
    }
    if !spec.modules.is_empty() || spec.setup.is_some() {
        let setup = spec.setup.as_ref().map_or("", |file| file.as_str());
        let command = environment
            .command(["bash", "-c", include_str!("activate.sh"), "activate", setup])
            .args(&spec.modules);
        let answer = ask(
            &command,
            "setting up the toolchain",
            "check its `modules` with `module avail`, and its `setup` script",
            cancel,
        )?;
        let (before, after) = answer.split_once("\0@@after\0").ok_or_else(|| {
            Error::input(format!("{setup} ended the shell"))
                .help("a script that is sourced must use `return`, and not `exit`")
        })?;
        environment.variables = parse(after);
        activate(&mut environment, &parse(before));
    } else if spec.wrapper.is_some() {
        let command = environment.command(["sh", "-c", r"printf '\0@@before\0'; env -0"]);
        let (doing, help) = match environment.container() {
            Some(_) => (
                "starting the container",
                "check its `args`, `mounts` and `gpus`; the image must have `sh` and `env`",
            ),
            None => ("the wrapper", "a `wrapper` must run the command in its last arguments"),
        };
        environment.variables = parse(&ask(&command, doing, help, cancel)?);
    } else {
        for (name, value) in &environment.changes {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        environment.variables = variables;
    }
    if environment.container().is_some() {
        environment.mounts = mount_points(
            &process::capture(&environment.command(["cat", "/proc/self/mountinfo"]), cancel)?
                .or_fail("listing the container's mounts")?,
        );
    }
    Ok(environment)
}

/// The engine, the site and the user's arguments may all add to those that we ask for.
fn mount_points(table: &str) -> Vec<Utf8PathBuf> {
    let unescaped = |field: &str| {
        [(r"\040", " "), (r"\011", "\t"), (r"\134", r"\")]
            .iter()
            .fold(field.to_owned(), |path, (code, plain)| path.replace(code, plain))
    };
    table
        .lines()
        .filter_map(|row| row.split(' ').nth(4))
        .filter(|point| *point != "/")
        .map(|point| unescaped(point).into())
        .collect()
}

fn ask(command: &Command, doing: &str, help: &str, cancel: &Cancel) -> Result<String> {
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

/// The shell's and the module system's own notes, which differ from run to run and mean nothing to
/// a build.
fn is_bookkeeping(name: &str) -> bool {
    ["_", "BASH_", "LMOD_", "MODULES_", "MODULEPATH", "MODULESHOME"]
        .iter()
        .any(|start| name.starts_with(start))
        || ["PWD", "OLDPWD", "SHLVL", "MANPATH", "INFOPATH"].contains(&name)
}

fn activate(environment: &mut Environment, before: &Variables) {
    for name in before
        .keys()
        .filter(|name| !is_bookkeeping(name) && !environment.variables.contains_key(*name))
    {
        environment.changes.insert(name.clone(), None);
    }
    for (name, value) in environment
        .variables
        .iter()
        .filter(|(name, value)| !is_bookkeeping(name) && before.get(*name) != Some(value))
    {
        let old: Vec<&str> =
            before.get(name).map(|old| old.split(':').collect()).unwrap_or_default();
        let added: Vec<&str> = value.split(':').filter(|item| !old.contains(item)).collect();
        environment.activated.insert(name.clone(), added.join(":"));
        environment.changes.insert(name.clone(), Some(value.clone()));
    }
}

/// `cargo run` puts its own folders on the library path, which would give `cargo xtask` other keys
/// than `xtask`.
#[allow(unsafe_code)]
pub fn remove_cargo_additions() {
    let own_folder =
        env::current_exe().ok().and_then(|program| program.parent().map(PathBuf::from));
    let (Some(own_folder), Some(_)) = (own_folder, env::var_os("CARGO_MANIFEST_DIR")) else {
        return;
    };
    let is_cargos = |folder: &PathBuf| {
        folder.starts_with(&own_folder)
            || folder.join("rustlib").exists()
            || folder.iter().any(|part| part == "rustlib")
    };
    let Some(path) = env::var_os("LD_LIBRARY_PATH") else { return };
    let kept = env::join_paths(env::split_paths(&path).filter(|folder| !is_cargos(folder)))
        .unwrap_or(path);
    // SAFETY: `main` calls this before any other thread exists.
    unsafe {
        if kept.is_empty() {
            env::remove_var("LD_LIBRARY_PATH")
        } else {
            env::set_var("LD_LIBRARY_PATH", kept)
        }
    }
}

//! MPI: compiler wrappers and a launcher that all come from one install.

use super::{
    additions::{Additions, TestCheck},
    context::Context,
    optional_inputs::OptionalInputs,
};
use crate::model::{Error, ProbeLifetime, Result, Template, Version, shell_quote};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

struct Implementation {
    name: &'static str,
    /// Its `mpiexec --version` says one of these.
    banners: &'static [&'static str],
    /// Systems that offer several MPIs keep its programs in one of these.
    folders: &'static [&'static str],
}

const IMPLEMENTATIONS: [Implementation; 2] = [
    Implementation {
        name: "openmpi",
        banners: &["Open MPI", "OpenRTE"],
        folders: &[
            "/usr/lib64/openmpi/bin",
            "/opt/homebrew/opt/open-mpi/bin",
            "/usr/local/opt/open-mpi/bin",
        ],
    },
    Implementation {
        name: "mpich",
        banners: &["HYDRA"],
        folders: &[
            "/usr/lib64/mpich/bin",
            "/opt/homebrew/opt/mpich/bin",
            "/usr/local/opt/mpich/bin",
        ],
    },
];

/// Returns the `mpi` setting for the MPI whose `mpiexec --version` says this.
pub fn identify(banner: &str) -> Option<&'static str> {
    IMPLEMENTATIONS
        .iter()
        .find(|known| known.banners.iter().any(|sign| banner.contains(sign)))
        .map(|known| known.name)
}

/// Each row has a program's name, the option that FindMPI reads, and the variable that `configure`
/// scripts read.
const PROGRAMS: [(&str, &str, &str); 4] = [
    ("mpicc", "MPI_C_COMPILER", "MPICC"),
    ("mpicxx", "MPI_CXX_COMPILER", "MPICXX"),
    ("mpifort", "MPI_Fortran_COMPILER", "MPIFC"),
    ("mpiexec", "MPIEXEC_EXECUTABLE", "MPIEXEC"),
];

pub const OPTIONAL: OptionalInputs = OptionalInputs {
    names: &[
        "mpi",
        "options.MPI_C_COMPILER",
        "options.MPI_CXX_COMPILER",
        "options.MPI_Fortran_COMPILER",
        "options.MPIEXEC_EXECUTABLE",
    ],
    signs: &[
        "MPI_C_",
        "MPI_CXX_",
        "MPI_Fortran_",
        "MPI_${",
        "MPICC",
        "MPICXX",
        "MPIFC",
        "MPIEXEC",
        "mpicc",
        "mpicxx",
        "mpifort",
        "mpiexec",
        "mpirun",
    ],
    language: None,
};

struct Install {
    folder: Utf8PathBuf,
    /// Each program's name ends in this, such as Debian's `.mpich`.
    suffix: String,
    banner: String,
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(choice) = &context.settings().mpi else { return Ok(()) };
    additions.inputs.set("mpi", choice);
    additions.tests.has_ranks = true;
    let install = find(context, choice).inspect_err(|problem| {
        let caution = problem.clone().context("xtask couldn't check that two MPI ranks meet");
        additions.tests.caution = Some(caution);
    })?;
    let name = identify(&install.banner).unwrap_or("mpi");
    let version = Version::find(&install.banner).unwrap_or_default();
    additions.inputs.set("mpi", format!("{name} {version}"));

    let mut shims = Vec::new();
    for (program, option, variable) in PROGRAMS {
        let file = format!("{}/{program}{}", install.folder, install.suffix);
        let Some(path) = context.facts.program(context.environment, &file) else { continue };
        additions.option(option, &path);
        additions.variable(variable, &path);
        let shim = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(path.as_str()));
        if program == "mpiexec" {
            shims.push(("mpirun", shim.clone()));
        }
        shims.push((program, shim));
    }
    // With the shims on PATH, a test that says plain `mpiexec` gets this one too.
    let folder = additions.support(context.support_folder, &shims);
    additions.path.push(folder);

    if name == "openmpi" {
        relax_open_mpi(context, additions);
    }
    if context.test_environment.is_some() {
        check_that_ranks_meet(context, additions);
    }
    Ok(())
}

/// Under a launcher that doesn't suit the library, each rank is alone in its world, and tests pass
/// without having sent a message.
fn check_that_ranks_meet(context: &Context, additions: &mut Additions) {
    const SCRIPT: &str = r#""$1" -o two-ranks "$0" && exec "$2" -n 2 ./two-ranks"#;
    let files = [("two_ranks.c", include_str!("two_ranks.c").to_owned())];
    let source = additions.support(context.support_folder, &files).join(files[0].0);
    let mut argv: Vec<Template> = vec!["sh".into(), "-c".into(), SCRIPT.into(), (&source).into()];
    for option in ["MPI_C_COMPILER", "MPIEXEC_EXECUTABLE"] {
        let users = context.settings().options.get(option).map(|option| &option.value);
        argv.extend(users.or(additions.options.get(option)).cloned());
    }
    let help = "its launcher and its library don't agree, as in Ubuntu 24.04's MPICH: use another \
                build of it, or another MPI";
    additions.tests.checks.push(TestCheck {
        claim: "that two MPI ranks meet",
        argv,
        env: BTreeMap::new(),
        is_proved_by: |output| output.contains("ranks that met: 2"),
        failure: context.problem("mpi", "this MPI starts each rank in a world of its own", help),
        is_fatal: true,
    });
}

/// A laptop has fewer cores than most test suites have ranks, and a container may run as root.
fn relax_open_mpi(context: &Context, additions: &mut Additions) {
    let env = &mut additions.tests.env;
    env.insert("OMPI_MCA_rmaps_base_oversubscribe".into(), "1".into());
    env.insert("PRTE_MCA_rmaps_default_mapping_policy".into(), ":oversubscribe".into());
    let is_in_container = context.test_environment.is_some_and(|tests| tests.container().is_some());
    if context.facts.is_root() || is_in_container {
        env.insert("OMPI_ALLOW_RUN_AS_ROOT".into(), "1".into());
        env.insert("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM".into(), "1".into());
    }
}

/// `choice` is a prefix, or the name of an implementation.
fn find(context: &Context, choice: &str) -> Result<Install> {
    if choice.contains('/') {
        return install_of(context, &format!("{choice}/bin/mpiexec")).ok_or_else(|| {
            let message = format!("{choice}/bin has no working mpiexec and mpicc");
            context.problem("mpi", message, "name the prefix of an MPI install")
        });
    }
    let name = choice.to_lowercase().replace(['-', ' '], "");
    let Some(implementation) = IMPLEMENTATIONS.iter().find(|known| known.name == name) else {
        let error = Error::unknown("MPI", choice, IMPLEMENTATIONS.map(|known| known.name));
        return Err(error.at(context.package.origin("mpi")));
    };
    for launcher in candidate_launchers(context, implementation) {
        if let Some(install) = install_of(context, &launcher)
            && identify(&install.banner) == Some(implementation.name)
        {
            return Ok(install);
        }
    }
    let message = format!("{name} isn't installed here: none of its mpiexec and mpicc were found");
    let help = "install it or load its module, or set `mpi` to its prefix";
    Err(Error::input(message).help(help).for_lack_of_a_package())
}

/// A launcher that a module put on PATH comes first. Debian's plain names come last, as they are
/// links that can point at different MPIs.
fn candidate_launchers(context: &Context, implementation: &Implementation) -> Vec<String> {
    let mut launchers = Vec::new();
    if let Some(path) = context.facts.program(context.environment, "mpiexec")
        && !["/usr/bin/mpiexec", "/bin/mpiexec"].contains(&path.as_str())
    {
        launchers.push(path.into_string());
    }
    launchers.push(format!("mpiexec.{}", implementation.name));
    for folder in implementation.folders {
        launchers.push(format!("{folder}/mpiexec"));
    }
    launchers.push("mpiexec".into());
    launchers
}

/// Returns `None` unless the launcher works and has an mpicc beside it.
fn install_of(context: &Context, launcher: &str) -> Option<Install> {
    let launcher = context.facts.program(context.environment, launcher)?;
    let folder = launcher.parent()?.to_owned();
    let suffix = launcher.file_name()?.strip_prefix("mpiexec")?.to_owned();
    context.facts.program(context.environment, &format!("{folder}/mpicc{suffix}"))?;
    let probe = [launcher.as_str(), "--version"];
    let banner =
        context.facts.output(context.environment, &probe, ProbeLifetime::WhileUnchanged)?;
    Some(Install { folder, suffix, banner })
}

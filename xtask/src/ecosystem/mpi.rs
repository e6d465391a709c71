//! MPI: compiler wrappers and a launcher that all come from one install.

use super::{Additions, Context};
use crate::model::{Error, ProbeLifetime, Result, Version, shell_quote};
use camino::Utf8PathBuf;

struct Implementation {
    name: &'static str,
    /// What its `mpiexec --version` says.
    banners: &'static [&'static str],
    /// Where systems that offer several MPIs keep its programs.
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

/// The `mpi` setting for the one whose `mpiexec --version` says this.
pub fn identify(banner: &str) -> Option<&'static str> {
    IMPLEMENTATIONS
        .iter()
        .find(|known| known.banners.iter().any(|sign| banner.contains(sign)))
        .map(|known| known.name)
}

/// Each program's name, the option that FindMPI reads, and the variable that `configure` scripts
/// read.
const PROGRAMS: [(&str, &str, &str); 4] = [
    ("mpicc", "MPI_C_COMPILER", "MPICC"),
    ("mpicxx", "MPI_CXX_COMPILER", "MPICXX"),
    ("mpifort", "MPI_Fortran_COMPILER", "MPIFC"),
    ("mpiexec", "MPIEXEC_EXECUTABLE", "MPIEXEC"),
];

struct Install {
    folder: Utf8PathBuf,
    /// Such as Debian's `.mpich`.
    suffix: String,
    banner: String,
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(choice) = &context.settings().mpi else { return Ok(()) };
    additions.inputs.set("mpi", choice);
    let install = find(context, choice)?;
    let name = identify(&install.banner).unwrap_or("mpi");
    additions
        .inputs
        .set("mpi", format!("{name} {}", Version::find(&install.banner).unwrap_or_default()));

    let mut shims = Vec::new();
    for (program, option, variable) in PROGRAMS {
        let Some(path) = context.facts.program(
            context.environment,
            &format!("{}/{program}{}", install.folder, install.suffix),
        ) else {
            continue;
        };
        additions.option(option, &path);
        additions.env.insert(variable.into(), (&path).into());
        let shim = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(path.as_str()));
        shims.extend((program == "mpiexec").then(|| ("mpirun", shim.clone())));
        shims.push((program, shim));
    }
    // So that a test which says plain `mpiexec` gets this one too.
    let folder = additions.support(context.support_folder, &shims);
    additions.path.push(folder);

    if name == "openmpi" {
        // A laptop has fewer cores than most test suites have ranks, and a container may run as
        // root.
        let is_in_container =
            context.test_environment.is_some_and(|place| place.container().is_some());
        let crowded = [
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
        ];
        let as_root = [("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]
            .into_iter()
            .filter(|_| context.facts.is_root() || is_in_container);
        additions.tests.env.extend(
            crowded.into_iter().chain(as_root).map(|(name, value)| (name.into(), value.into())),
        );
    }
    Ok(())
}

fn find(context: &Context, choice: &str) -> Result<Install> {
    let install = |launcher: &str| {
        let launcher = context.facts.program(context.environment, launcher)?;
        let (folder, suffix) = (
            launcher.parent()?.to_owned(),
            launcher.file_name()?.strip_prefix("mpiexec")?.to_owned(),
        );
        context.facts.program(context.environment, &format!("{folder}/mpicc{suffix}"))?;
        let banner = context.facts.output(
            context.environment,
            &[launcher.as_str(), "--version"],
            ProbeLifetime::WhileUnchanged,
        )?;
        Some(Install { folder, suffix, banner })
    };
    if choice.contains('/') {
        let missing = || {
            context.problem(
                "mpi",
                format!("{choice}/bin has no working mpiexec and mpicc"),
                "name the prefix of an MPI install",
            )
        };
        return install(&format!("{choice}/bin/mpiexec")).ok_or_else(missing);
    }
    let wanted = choice.to_lowercase().replace(['-', ' '], "");
    let Some(implementation) = IMPLEMENTATIONS.iter().find(|known| known.name == wanted) else {
        return Err(Error::unknown("MPI", choice, IMPLEMENTATIONS.map(|known| known.name))
            .at(context.package.origin("mpi")));
    };
    // One that a module put on PATH comes first. Debian's plain names are links that can point at
    // different MPIs.
    let on_path = context
        .facts
        .program(context.environment, "mpiexec")
        .filter(|path| !["/usr/bin/mpiexec", "/bin/mpiexec"].contains(&path.as_str()));
    let elsewhere = implementation.folders.iter().map(|folder| format!("{folder}/mpiexec"));
    let candidates = on_path
        .map(String::from)
        .into_iter()
        .chain([format!("mpiexec.{wanted}")])
        .chain(elsewhere)
        .chain(["mpiexec".into()]);
    let mut installs = candidates.filter_map(|launcher| install(&launcher));
    installs.find(|install| identify(&install.banner) == Some(implementation.name)).ok_or_else(
        || {
            Error::input(format!(
                "{wanted} isn't installed here: none of its mpiexec and mpicc were found"
            ))
            .help("install it or load its module, or set `mpi` to its prefix")
            .for_lack_of_a_package()
        },
    )
}

//! The real Open MPI and MPICH.

use super::bare_app;
use crate::support::{REPOSITORY, Sandbox};
use insta::assert_snapshot;

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn two_ranks_see_a_world_of_two_under_each_mpi_also_with_asan() {
    let sandbox = Sandbox::new().in_repository("examples/mpi").with_local_mpi();
    assert_eq!(sandbox.ok("build --matrix all").tests("passed").len(), 4);
    for (variant, library) in [("openmpi", "libmpi.so"), ("mpich_asan", "libmpich.so")] {
        let libraries = sandbox.sh(&format!("ldd {}/build/{variant}/ring/ring", sandbox.top));
        assert!(libraries.contains(library), "{libraries}");
    }
    sandbox.ok("run --preset mpich -- mpirun -n 2 ring").says("rank 1 of 2");
    sandbox.ok("run --preset openmpi -- mpiexec -n 2 ring").says("rank 1 of 2");
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn the_suppressions_for_mpi_leave_the_users_own_leak_in_sight() {
    let sandbox = Sandbox::new().with_local_mpi();
    sandbox.sh(&format!("cp {REPOSITORY}/examples/mpi/* ."));
    let leak_and_finalize = r"
        for (int i = 0; i < 9; i++) { void *volatile lost = malloc(77); }
        MPI_Finalize";
    sandbox.write("ring.c", sandbox.read("ring.c").replace("  MPI_Finalize", leak_and_finalize));
    let run = sandbox.fails("build -k --preset openmpi+asan --preset mpich+asan").says("ring.c:");
    assert_eq!(run.tests("failed").len(), 2);
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn the_mpi_is_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build --preset openmpi");
    let run = sandbox.ok("build --preset mpich").outcome("dep", "built");
    // The changes after the first are the paths of this machine's MPI programs.
    assert_snapshot!(run.messages().split(';').next().unwrap(), @r"
    Rebuilding dep: mpi changed: `openmpi [VERSION]` -> `mpich [VERSION]`
    ");
}

const SITE_PRESET: &str = "[preset.site]\nmpi = '../mpi'";

#[test]
#[ignore = "needs MPICH"]
fn the_mpi_may_be_a_prefix() {
    let sandbox = bare_app(SITE_PRESET);
    sandbox.sh("mkdir -p ../mpi/bin");
    for name in ["mpicc", "mpiexec"] {
        sandbox.sh(&format!("ln -s $(command -v {name}.mpich) ../mpi/bin/{name}"));
    }
    let planned = sandbox.planned("--preset site", "app");
    assert_eq!(planned.options()["MPIEXEC_EXECUTABLE"], sandbox.top.join("mpi/bin/mpiexec"));
}

#[test]
fn a_prefix_without_an_mpi_is_refused() {
    assert_snapshot!(bare_app(SITE_PRESET).refuses("build --preset site").messages(), @"
    error: [TMP]/mpi/bin has no working mpiexec and mpicc
     --> xtask.toml:4:7
      |
    4 | mpi = '../mpi'
      |       ^^^^^^^^
      |
      = help: name the prefix of an MPI install
    ");
}

#[test]
fn an_unknown_mpi_is_refused() {
    assert_snapshot!(bare_app("mpi = 'mpitch'").refuses("build").messages(), @"
    error: unknown MPI `mpitch`
     --> xtask.toml:3:7
      |
    3 | mpi = 'mpitch'
      |       ^^^^^^^^
      |
      = help: did you mean `mpich`?
    ");
}

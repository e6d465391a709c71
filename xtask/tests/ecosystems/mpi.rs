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
fn a_launcher_under_which_ranks_do_not_meet_fails_the_tests() {
    let sandbox = bare_app("mpi = 'openmpi'").with_local_mpi();
    sandbox.ok("test").has_no_messages();
    let run = sandbox.refuses("test -D MPIEXEC_EXECUTABLE=mpiexec.mpich");
    assert_snapshot!(run.messages(), @"
    Reconfiguring app: options.MPIEXEC_EXECUTABLE changed: `/usr/bin/mpiexec.openmpi` ->
        `mpiexec.mpich`
    error: this MPI starts each rank in a world of its own
     --> xtask.toml:3:7
      |
    3 | mpi = 'openmpi'
      |       ^^^^^^^^^
      |
      = help: its launcher and its library don't agree, as in Ubuntu 24.04's MPICH: use another
        build of it, or another MPI
    warning: `app` never reads the option `MPIEXEC_EXECUTABLE`
    --> -D
     = help: check its spelling and case against the project's CMakeLists.txt
    ");
}

#[test]
#[ignore = "needs MPICH"]
fn a_launcher_that_can_not_be_tried_is_a_warning() {
    let sandbox = bare_app("mpi = 'mpich'\noptions.MPIEXEC_EXECUTABLE = 'false'");
    assert_snapshot!(sandbox.ok("test").messages(), @"
    warning: xtask couldn't check that two MPI ranks meet for app
     |
     = help: its attempt is at the top of [TMP]/checkout/build/default/.xtask/app/test.log
    warning: `app` never reads the option `MPIEXEC_EXECUTABLE`
     --> xtask.toml:4:30
      |
    4 | options.MPIEXEC_EXECUTABLE = 'false'
      |                              ^^^^^^^
      |
      = help: check its spelling and case against the project's CMakeLists.txt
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

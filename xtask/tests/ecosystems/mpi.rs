use crate::support::{REPOSITORY, Sandbox, fixtures::*};

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn two_ranks_see_a_world_of_two_under_each_mpi_also_with_asan() {
    let sandbox = Sandbox::new().in_repository("examples/mpi").with_local_mpi();
    assert_eq!(sandbox.ok("build --matrix all").tests("passed").len(), 4);
    for (variant, library) in [("openmpi", "libmpi.so"), ("mpich_asan", "libmpich.so")] {
        assert!(
            sandbox.sh(&format!("ldd {}/build/{variant}/ring/ring", sandbox.top)).contains(library)
        );
    }
    sandbox.ok("run --preset mpich -- mpirun -n 2 ring").says("rank 1 of 2");
    sandbox.ok("run --preset openmpi -- mpiexec -n 2 ring").says("rank 1 of 2");
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn the_suppressions_for_mpi_leave_the_users_own_leak_in_sight() {
    let sandbox = Sandbox::new().with_local_mpi();
    sandbox.sh(&format!("cp {REPOSITORY}/examples/mpi/* ."));
    sandbox.write(
        "ring.c",
        sandbox.read("ring.c").replace(
            "  MPI_Finalize",
            "  for (int i = 0; i < 9; i++) { void *volatile lost = malloc(77); }\n  MPI_Finalize",
        ),
    );
    assert_eq!(
        sandbox
            .fails("build -k --preset openmpi+asan --preset mpich+asan")
            .says("ring.c:")
            .tests("failed")
            .len(),
        2
    );
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn the_mpi_is_in_the_key_and_may_be_a_prefix() {
    let sandbox = Sandbox::new();
    sandbox
        .bare_app_and_dep()
        .append("xtask.toml", "[preset.site]\nmpi = '../mpi'")
        .ok("build --preset openmpi");
    sandbox.ok("build --preset mpich").outcome("dep", "built").says("mpi changed: `openmpi");
    sandbox.refuses("build --preset site").says("has no working mpiexec");
    sandbox.sh(
        "mkdir -p ../mpi/bin && for name in mpicc mpiexec; do ln -s $(command -v $name.mpich) ../mpi/bin/$name; done",
    );
    assert_eq!(
        sandbox.planned("--preset site", "app").options()["MPIEXEC_EXECUTABLE"],
        sandbox.top.join("mpi/bin/mpiexec")
    );
}

#[test]
fn an_unknown_mpi_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&format!("{APP}mpi = 'mpitch'"))
        .bare("app", "")
        .refuses("build")
        .says("did you mean `mpich`?");
}

use super::{checkout, sorted};
use crate::support::{
    fixtures::HEAD,
    items,
    plans::{Planned, words},
};

#[test]
fn the_plan_is_the_workflow() {
    let sandbox = checkout("kokkos-comm");
    let plan = sandbox.json("plan --matrix ci");
    assert_eq!(items(&plan["variants"]).count(), 2);
    let jobs = [
        ("Debug", "cmake\nopen-mpi\n", &["mpi", "files"][..]),
        ("Release", "cmake\nmpich\n", &["mpi"]),
    ];
    for (variant, (build_type, formulae, steps)) in items(&plan["variants"]).zip(jobs) {
        let (kokkos, comm) = (Planned::of(variant, "kokkos"), Planned::of(variant, "kokkos-comm"));
        assert_eq!(variant["timeout"], 300.0);
        assert_eq!(
            sandbox.ok(&format!("doctor --packages brew --preset {}", variant["name"])).stdout,
            formulae
        );
        assert!(
            kokkos.0["source"]
                .as_str()
                .unwrap()
                .starts_with("https://github.com/kokkos/kokkos.git at 4.2.00")
        );
        let options = |package: &Planned| package.options_of(&["Kokkos", "CMAKE_BUILD_TYPE"]);
        assert_eq!(
            options(&kokkos),
            sorted(&format!(
                "CMAKE_BUILD_TYPE={build_type} Kokkos_ENABLE_SERIAL=ON Kokkos_ENABLE_THREADS=ON \
                 Kokkos_ARCH_NATIVE=ON"
            ))
        );
        assert_eq!(
            options(&comm),
            sorted(&format!(
                "CMAKE_BUILD_TYPE={build_type} KokkosComm_ENABLE_TESTS=ON \
                 KokkosComm_ENABLE_PERFTESTS=ON"
            ))
        );
        assert!(kokkos.options_of(&["XTASK_ERRORS"]).is_empty());
        assert_eq!(comm.options_of(&["XTASK_ERRORS"]), ["XTASK_ERRORS_CXX=-Werror"]);
        assert_eq!(comm.options()["CMAKE_PREFIX_PATH"], kokkos.prefix());
        assert_eq!(
            comm.commands("configure")
                .filter_map(|command| command["name"].as_str())
                .collect::<Vec<_>>(),
            steps
        );
        assert!(
            words(&comm.main("build")["argv"]).contains(&"--verbose")
                && words(&comm.main("test")["argv"]).contains(&"-V")
        );
    }
}

#[test]
#[ignore = "needs Open MPI and MPICH, and builds Kokkos twice"]
fn it_runs_with_the_real_kokkos_and_both_mpis() {
    let sandbox = checkout("kokkos-comm").with_shared_store().with_local_mpi();
    // Other tests share the cores, and nothing here may hang on their speed.
    sandbox.write("xtask.local.toml", "preset.ci.timeout.total = '1h'").write(
        "CMakeLists.txt",
        format!(
            "{HEAD}project(comm CXX)\n\
             find_package(Kokkos REQUIRED)\n\
             find_package(MPI REQUIRED)\n\
             enable_testing()\n\
             add_executable(sum sum.cpp)\n\
             target_link_libraries(sum Kokkos::kokkos MPI::MPI_CXX)\n\
             foreach(kind TESTS PERFTESTS)\n\
             if(KokkosComm_ENABLE_${{kind}})\n\
             add_test(NAME ${{kind}} COMMAND mpirun -np 2 ./sum)\n\
             endif()\n\
             endforeach()"
        ),
    );
    sandbox.write(
        "sum.cpp",
        "#include <Kokkos_Core.hpp>\n\
         #include <mpi.h>\n\
         static_assert(std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::Threads>);\n\
         int main(int count, char **words) { MPI_Init(&count, &words); int one = 1; \
         { Kokkos::ScopeGuard guard; Kokkos::View<int> sum(\"sum\");\n\
         MPI_Allreduce(&one, sum.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); one = sum(); \
         } MPI_Finalize(); return one != 2; }",
    );
    let run =
        sandbox.ok(&format!("build --matrix ci --source kokkos={}/kokkos", sandbox.kokkos_4_4()));
    assert_eq!(run.tests("passed"), ["PERFTESTS", "PERFTESTS", "TESTS", "TESTS"]);
    assert!(
        sandbox.read("build/ci_mpich_release/.xtask/kokkos-comm/configure.log").contains("HYDRA")
    );
}

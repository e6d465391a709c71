//! The example at the top of this repository, on the real Kokkos.

use crate::support::{REPOSITORY, Sandbox, items};

#[test]
#[ignore = "fetches and builds Kokkos"]
fn the_example_passes_on_a_sanitized_kokkos_and_a_second_checkout_builds_no_dependency() {
    let sandbox = Sandbox::new().in_repository("");
    let run = sandbox.ok("build --preset asan");
    assert_eq!(run.tests("passed").len(), 5);
    assert!(
        sandbox
            .sh(&format!("nm {}/lib*/libkokkoscore.a", run.prefix("kokkos")))
            .contains("__asan_report_load")
    );
    // Without the scripts that fetch, it has no way to the network.
    let clone = sandbox.at(&sandbox.top).env("XTASK_BUILD_DIR", "");
    clone
        .sh(&format!("cp -R {REPOSITORY}/xtask.toml . && mkdir examples && cp -R {REPOSITORY}/examples/heat examples"));
    clone
        .ok("build --preset asan --until configure")
        .outcome("kokkos", "cached")
        .outcome("googletest", "cached");
}

#[test]
#[ignore = "needs clang, and builds Kokkos six times"]
fn the_example_passes_with_each_host_back_end_under_gcc_and_clang() {
    let sandbox =
        Sandbox::new().in_repository("").env("OMP_NUM_THREADS", 2).env("OMP_PROC_BIND", "false");
    // Unoptimised, which compiles in half the time.
    let variants = sandbox
        .ok("list --matrix backends")
        .stdout
        .lines()
        .map(|name| format!("--preset {name}+debug "))
        .collect::<String>();
    let run = sandbox.ok(&format!("build {variants}"));
    assert_eq!(run.tests("passed").len(), 30);
    let spaces = items(&run.report["variants"]).map(|variant| {
        let prefix = variant["packages"][2]["prefix"].as_str().unwrap();
        let compiler = if sandbox.read(format!("{prefix}/bin/heat-solve")).contains("clang version")
        {
            "clang"
        } else {
            "gcc"
        };
        format!(
            "{compiler} {}",
            sandbox.sh(&format!("{prefix}/bin/heat-solve 8 0.01")).split(':').next().unwrap()
        )
    });
    assert_eq!(
        spaces.collect::<Vec<_>>(),
        [
            "gcc Serial",
            "gcc Threads",
            "gcc OpenMP",
            "clang Serial",
            "clang Threads",
            "clang OpenMP"
        ]
    );
}

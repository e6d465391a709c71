//! The example at the top of this repository, on the real Kokkos.

use crate::support::{REPOSITORY, Sandbox, items};
use serde_json::Value;

#[test]
#[ignore = "fetches and builds Kokkos"]
fn the_example_passes_on_a_sanitized_kokkos_and_a_second_checkout_builds_no_dependency() {
    let sandbox = Sandbox::new().in_repository("");
    let run = sandbox.ok("build --preset asan");
    assert_eq!(run.tests("passed").len(), 5);
    let symbols = sandbox.sh(&format!("nm {}/lib*/libkokkoscore.a", run.prefix("kokkos")));
    assert!(symbols.contains("__asan_report_load"));

    // The copy lacks the scripts that fetch, so it has no way to the network.
    let copy = sandbox.at(&sandbox.top).env("XTASK_BUILD_DIR", "");
    copy.sh(&format!("cp -R {REPOSITORY}/xtask.toml ."));
    copy.sh(&format!("mkdir examples && cp -R {REPOSITORY}/examples/heat examples"));
    copy.ok("build --preset asan --until configure")
        .outcome("kokkos", "cached")
        .outcome("googletest", "cached");
}

/// Returns what built a variant's solver and what it runs on, as in "gcc Serial".
fn compiler_and_execution_space(sandbox: &Sandbox, variant: &Value) -> String {
    let prefix = variant["packages"][2]["prefix"].as_str().unwrap();
    let solver = format!("{prefix}/bin/heat-solve");
    let compiler = if sandbox.read(&solver).contains("clang version") { "clang" } else { "gcc" };
    let output = sandbox.sh(&format!("{solver} 8 0.01"));
    let space = output.split(':').next().unwrap();
    format!("{compiler} {space}")
}

#[test]
#[ignore = "needs clang, and builds Kokkos six times"]
fn the_example_passes_with_each_host_back_end_under_gcc_and_clang() {
    let sandbox =
        Sandbox::new().in_repository("").env("OMP_NUM_THREADS", 2).env("OMP_PROC_BIND", "false");
    // Debug builds compile in half the time.
    let names = sandbox.ok("list --matrix backends").stdout;
    let presets: String = names.lines().map(|name| format!("--preset {name}+debug ")).collect();
    let run = sandbox.ok(&format!("build {presets}"));
    assert_eq!(run.tests("passed").len(), 30);

    let solvers: Vec<_> = items(&run.report["variants"])
        .map(|variant| compiler_and_execution_space(&sandbox, variant))
        .collect();
    assert_eq!(solvers[..3], ["gcc Serial", "gcc Threads", "gcc OpenMP"]);
    assert_eq!(solvers[3..], ["clang Serial", "clang Threads", "clang OpenMP"]);
}

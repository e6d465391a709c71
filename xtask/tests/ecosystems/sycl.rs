//! DPC++ is real. AdaptiveCpp is the stand-in in stand-ins/adaptivecpp.

use crate::support::{REPOSITORY, Sandbox, tools};

fn stand_in() -> String {
    format!("{REPOSITORY}/xtask/tests/stand-ins/adaptivecpp")
}

#[test]
#[ignore = "needs DPC++"]
fn the_example_runs_under_dpcpp() {
    let sandbox = Sandbox::new()
        .in_repository("examples/sycl")
        .path_first(tools::prefix("dpcpp").join("bin"));
    sandbox.ok("test -v -- -V").says("sum of squares: 332833500");
    sandbox.refuses("build --preset dpcpp+gcc").says("is no DPC++");
}

#[test]
fn adaptivecpp_works_as_a_pinned_dependency_and_as_an_install() {
    let sandbox = Sandbox::new().in_repository("examples/sycl").with_cache("cache");
    let source = format!("--source adaptivecpp={}", stand_in());
    let run = sandbox
        .ok(&format!("test -v --preset acpp-omp+pinned {source} -- -V"))
        .says("targets=omp backends=omp mask=omp appdb=");
    let installed =
        sandbox.path_first(run.says("/build/acpp-omp_pinned/").prefix("adaptivecpp").join("bin"));
    installed.ok("test -v --preset acpp-omp -- -V").says("targets=omp backends=omp");
    installed.fails("build --preset acpp-generic").says("generic needs the full profile");
    sandbox
        .ok(&format!("test -v --preset acpp-generic+pinned {source} -- -V"))
        .says("targets=generic backends=omp mask=unset");
    sandbox.refuses("build --preset acpp-omp").says("AdaptiveCpp isn't installed here");
}

#[test]
fn adaptivecpp_works_as_a_project_with_gpu_targets_and_a_jit_cache_for_each_parallel_test() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("cp -R {REPOSITORY}/examples/sycl squares"));
    sandbox.append("squares/CMakeLists.txt", "add_test(NAME again COMMAND squares)").manifest(&format!(
        "[project.adaptivecpp]\npath = '{}'\n[project.squares]\npath = 'squares'\nneeds = ['adaptivecpp']\ntest = {{ jobs = 2, args = ['-V'] }}",
        stand_in()
    ));
    let run = sandbox
        .ok("build -v -j 2 --preset acpp-omp+acpp-hip+hip-gfx906+hip-gfx90a")
        .says("targets=omp;hip:gfx906,gfx90a backends=omp hip mask=omp;hip");
    let caches: std::collections::BTreeSet<_> = run
        .stderr
        .lines()
        .filter_map(|line| line.split_once("appdb="))
        .map(|(_, folder)| folder)
        .collect();
    assert_eq!(caches.len(), 2, "{run}");
    let planned = |package| sandbox.planned("--preset acpp-cuda+cuda-61+cuda-80", package);
    assert_eq!(planned("squares").options()["ACPP_TARGETS"], "cuda:sm_61,sm_80");
    assert_eq!(
        planned("adaptivecpp").options_of(&["WITH_CUDA", "WITH_ROCM"]),
        ["WITH_CUDA_BACKEND=ON", "WITH_ROCM_BACKEND=OFF"]
    );
    sandbox.refuses("build --preset acpp-hip").says("needs a GPU architecture");
}

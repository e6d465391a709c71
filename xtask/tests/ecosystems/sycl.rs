//! DPC++ is real. AdaptiveCpp is the stand-in in stand-ins/adaptivecpp, whose programs print how
//! they were built and run.

use crate::support::{REPOSITORY, Run, Sandbox, tools};
use insta::assert_snapshot;
use std::collections::BTreeSet;

fn stand_in() -> String {
    format!("{REPOSITORY}/xtask/tests/stand-ins/adaptivecpp")
}

fn example() -> Sandbox {
    Sandbox::new().in_repository("examples/sycl").with_cache("cache")
}

fn example_with_dpcpp() -> Sandbox {
    example().path_first(tools::prefix("dpcpp").join("bin"))
}

#[test]
#[ignore = "needs DPC++"]
fn the_example_runs_under_dpcpp() {
    example_with_dpcpp().ok("test -v -- -V").says("sum of squares: 332833500");
}

#[test]
#[ignore = "needs DPC++"]
fn another_compiler_is_refused_for_dpcpp() {
    let sandbox = example_with_dpcpp();
    let run = sandbox.refuses("build --preset dpcpp+gcc");
    let run = run.masking(sandbox.sh("command -v g++"), "[G++]");
    assert_snapshot!(run.messages(), @r"
    error: [G++] is no DPC++: it doesn't take -fsycl
     --> <built-in>/toolchains/gcc.toml:1:12
      |
    1 | [toolchain.gcc]
      |            ^^^
      |
      = help: use the `dpcpp` preset with no other toolchain after it, or name DPC++'s clang++
        in a toolchain
    ");
}

/// Tests the example with the stand-in as its dependency.
#[track_caller]
fn test_pinned(sandbox: &Sandbox, preset: &str) -> Run {
    sandbox.ok(&format!("test -v -p {preset}+pinned --source adaptivecpp={} -- -V", stand_in()))
}

#[test]
fn adaptivecpp_works_as_a_pinned_dependency_and_then_as_an_install() {
    let sandbox = example();
    let run = test_pinned(&sandbox, "acpp-omp").says(&format!(
        "targets=omp backends=omp mask=omp appdb={}/build/acpp-omp_pinned/",
        sandbox.top
    ));
    let installed = sandbox.path_first(run.prefix("adaptivecpp").join("bin"));
    installed.ok("test -v --preset acpp-omp -- -V").says("targets=omp backends=omp");
    installed.fails("build --preset acpp-generic").says("generic needs the full profile");
}

#[test]
fn a_pinned_adaptivecpp_is_built_for_the_generic_target() {
    test_pinned(&example(), "acpp-generic").says("targets=generic backends=omp mask=unset");
}

#[test]
fn a_missing_adaptivecpp_is_refused() {
    assert_snapshot!(example().refuses("build --preset acpp-omp").messages(), @"
    error: AdaptiveCpp isn't installed here, and the manifest doesn't build it
     |
     = help: add a [dependency.adaptivecpp] to the project's `needs`, or put an install's
        `acpp` on PATH
    ");
}

/// The stand-in is a project, and the example has two tests that run at once.
fn adaptivecpp_as_a_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("cp -R {REPOSITORY}/examples/sycl squares"));
    sandbox.append("squares/CMakeLists.txt", "add_test(NAME again COMMAND squares)");
    sandbox.manifest(&format!(
        r"
        [project.adaptivecpp]
        path = '{}'
        [project.squares]
        path = 'squares'
        needs = ['adaptivecpp']
        test = {{ jobs = 2, args = ['-V'] }}",
        stand_in()
    ));
    sandbox
}

#[test]
fn adaptivecpp_works_as_a_project_with_gpu_targets_and_a_jit_cache_for_each_parallel_test() {
    let run = adaptivecpp_as_a_project()
        .ok("build -v -j 2 --preset acpp-omp+acpp-hip+hip-gfx906+hip-gfx90a")
        .says("targets=omp;hip:gfx906,gfx90a backends=omp hip mask=omp;hip");
    let caches: BTreeSet<&str> =
        run.stderr.lines().filter_map(|line| line.split("appdb=").nth(1)).collect();
    assert_eq!(caches.len(), 2, "{run}");
}

#[test]
fn cuda_architectures_become_targets_and_turn_on_only_that_back_end() {
    let sandbox = adaptivecpp_as_a_project();
    let planned = |package| sandbox.planned("--preset acpp-cuda+cuda-61+cuda-80", package);
    assert_eq!(planned("squares").options()["ACPP_TARGETS"], "cuda:sm_61,sm_80");
    let back_ends = planned("adaptivecpp").options_of(&["WITH_CUDA", "WITH_ROCM"]);
    assert_eq!(back_ends, ["WITH_CUDA_BACKEND=ON", "WITH_ROCM_BACKEND=OFF"]);
}

#[test]
fn a_gpu_target_without_an_architecture_is_refused() {
    let run = adaptivecpp_as_a_project().refuses("build --preset acpp-hip");
    assert_snapshot!(run.messages(), @r#"
    error: the SYCL target `hip` needs a GPU architecture
      --> <built-in>/presets/sycl.toml:15:53
       |
    15 | sycl = { implementation = "adaptivecpp", targets = ["hip"] }
       |                                                     ^^^^^
       |
       = help: add one to the variant, as in `+hip-gfx90a`
    "#);
}

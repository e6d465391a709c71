//! AdaptiveCpp is the stand-in in stand-ins/adaptivecpp, whose programs print how they were built
//! and run. It fails as the real one does, which some tests show by taking a cure away again.

use crate::support::{REPOSITORY, Run, Sandbox};
use insta::assert_snapshot;
use std::collections::BTreeSet;

fn stand_in() -> String {
    format!("{REPOSITORY}/xtask/tests/stand-ins/adaptivecpp")
}

fn example() -> Sandbox {
    Sandbox::new().in_repository("examples/sycl").with_cache("cache")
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
fn the_first_manifest_passes_under_the_asan_that_it_suggests() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "cp {REPOSITORY}/examples/sycl/CMakeLists.txt {REPOSITORY}/examples/sycl/*.cpp ."
    ));
    sandbox.ok("init");
    let line = format!("build --preset asan --source adaptivecpp={}", stand_in());
    assert_eq!(sandbox.ok(&line).tests("passed"), ["squares"]);
    sandbox.env("ASAN_OPTIONS", "detect_odr_violation=2").fails(&line).says("odr-violation");
}

#[test]
fn a_debug_build_keeps_its_log_to_itself() {
    let sandbox = example();
    assert!(!test_pinned(&sandbox, "acpp-omp+debug").stderr.contains("[AdaptiveCpp Info]"));
    test_pinned(&sandbox.env("ACPP_DEBUG_LEVEL", 3), "acpp-omp+debug").says("[AdaptiveCpp Info]");
}

#[test]
#[ignore = "needs clang and LLVM's development files"]
fn the_generic_target_finds_its_llvm_and_works_under_asan() {
    let sandbox = example();
    test_pinned(&sandbox, "acpp-generic+pinned -p acpp-generic+asan")
        .says("targets=generic backends=omp mask=unset")
        .says("compiler=clang");
    assert_eq!(sandbox.entries().len(), 1, "both variants share one AdaptiveCpp");
}

#[test]
#[ignore = "needs clang and LLVM's development files"]
fn clang_can_not_load_a_plugin_that_has_a_sanitizer() {
    let sandbox = adaptivecpp_as_a_project();
    let by_hand = "[preset.by-hand]\nfor.adaptivecpp.flags.cxx = ['-fsanitize=address']";
    let run = sandbox.append("xtask.toml", by_hand).fails("build -p acpp-generic+asan+by-hand");
    run.says("FAILED: CMakeFiles/squares.dir/squares.cpp.o").says("ASan runtime");
}

/// Returns the example, with an AdaptiveCpp on PATH that was built under this preset.
fn with_installed(preset: &str) -> Sandbox {
    let sandbox = example();
    sandbox.path_first(test_pinned(&sandbox, preset).prefix("adaptivecpp").join("bin"))
}

#[test]
#[ignore = "needs clang"]
fn an_installed_adaptivecpp_compiles_for_the_cpu_with_the_toolchain() {
    let sandbox = with_installed("gcc+acpp-omp");
    sandbox.ok("test -v -p clang+acpp-omp -- -V").says("compiler=clang");
    sandbox.ok("test -v -p clang+acpp-omp -D ACPP_CPU_CXX= -- -V").says("compiler=gcc");
}

#[test]
#[ignore = "needs clang"]
fn the_variables_of_acpp_rebuild_and_those_of_its_library_do_not() {
    let sandbox = with_installed("gcc+acpp-omp");
    let line = "test -v -p acpp-omp -- -V";
    sandbox.ok(line).says("compiler=gcc");
    sandbox.env("ACPP_RT_SCHEDULER", "direct").ok(line).skips_configure("squares");
    sandbox.env("ACPP_CPU_CXX", "clang++-19").ok(line).says("compiler=clang");
}

#[test]
#[ignore = "needs clang and LLVM's development files"]
fn a_toolchain_that_acpp_would_not_use_is_refused() {
    let sandbox = with_installed("acpp-generic");
    sandbox.ok("test -p clang+acpp-generic");
    assert_snapshot!(sandbox.refuses("test -p gcc+acpp-generic").messages(), @r#"
    error: AdaptiveCpp would compile `squares` with /usr/lib/llvm-19/bin/clang++, and not with
        the toolchain's g++
     --> <built-in>/toolchains/gcc.toml:4:7
      |
    4 | cxx = "g++"
      |       ^^^^^
      |
      = help: choose that clang or no toolchain; only `acpp-omp` works with any compiler
    "#);
}

#[test]
#[ignore = "needs clang and LLVM's development files"]
fn a_variant_for_a_gpu_passes_only_on_one_or_if_it_is_told_to_use_the_cpu() {
    let sandbox = adaptivecpp_as_a_project();
    let line = "test -v -p acpp-generic+hip-gfx906";
    sandbox.env("STAND_IN_GPUS", "hip").ok(line).says("device=hip");
    assert_snapshot!(sandbox.refuses(line).messages(), @r#"
    warning: there is no AMD GPU here, so tests that need one will fail
     |
     = help: `--until install` builds without testing
    error: AdaptiveCpp finds no GPU for `omp;hip` here, and would run on the CPU
     |
     = help: check the driver, and that AdaptiveCpp has that back end. `--until install` builds
        without testing, and `test.env.ACPP_VISIBILITY_MASK = "omp"` tests on the CPU
    "#);
    // Without the check, the program would have passed.
    sandbox.ok("run -p acpp-generic+hip-gfx906 --only squares -- squares").says("device=cpu");
    sandbox.append("xtask.toml", "[preset.cpu]\ntest.env.ACPP_VISIBILITY_MASK = 'omp'");
    sandbox.ok(&format!("{line}+cpu")).says("device=cpu");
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
        test.enabled = false
        [project.squares]
        path = 'squares'
        needs = ['adaptivecpp']
        test = {{ jobs = 2, args = ['-V'] }}",
        stand_in()
    ));
    sandbox
}

#[test]
#[ignore = "needs clang and LLVM's development files"]
fn adaptivecpp_works_as_a_project_with_gpu_targets_and_a_jit_cache_for_each_parallel_test() {
    let run = adaptivecpp_as_a_project()
        .env("STAND_IN_GPUS", "hip")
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
      --> <built-in>/presets/sycl.toml:19:53
       |
    19 | sycl = { implementation = "adaptivecpp", targets = ["hip"] }
       |                                                     ^^^^^
       |
       = help: add one to the variant, as in `+hip-gfx90a`
    "#);
}

//! The toolkit is real. A script stands in for nvidia-smi.

use super::bare_app;
use crate::support::Sandbox;
use insta::assert_snapshot;

fn example() -> Sandbox {
    Sandbox::new().in_repository("examples/cuda").with_cuda(13)
}

/// What the example was compiled to.
struct Compiled {
    gpu_code: String,
    is_sanitized: bool,
}

fn compile_example(variant: &str) -> Compiled {
    let sandbox = example();
    let prefix = sandbox.ok(&format!("build --until install --preset {variant}")).prefix("saxpy");
    let symbols = sandbox.sh(&format!("nm {prefix}/../../saxpy/CMakeFiles/saxpy.dir/*.o"));
    Compiled {
        gpu_code: sandbox.gpu_code(&format!("{prefix}/bin/saxpy")),
        is_sanitized: symbols.contains("__asan_report"),
    }
}

#[test]
#[ignore = "needs CUDA 13"]
fn the_example_holds_exactly_the_requested_architectures() {
    let compiled = compile_example("cuda-80+cuda-90a+cuda-86-real+cuda-75-virtual");
    assert_eq!(compiled.gpu_code, "sm_80 sm_86 sm_90a");
    assert!(!compiled.is_sanitized);
}

#[test]
#[ignore = "needs CUDA 13"]
fn the_examples_host_code_is_sanitized() {
    let compiled = compile_example("cuda-100f+asan+ubsan");
    assert_eq!(compiled.gpu_code, "sm_100");
    assert!(compiled.is_sanitized);
}

#[test]
#[ignore = "needs CUDA 13"]
fn asan_leaves_the_shadow_gap_to_the_driver() {
    let planned = example().planned("--preset cuda-90+asan", "saxpy");
    assert!(planned.variable("test", "ASAN_OPTIONS").contains("protect_shadow_gap=0"));
}

/// nvidia-smi lists a GPU, so that this machine's own doesn't count, but none is visible.
fn without_gpu(settings: &str) -> Sandbox {
    bare_app(settings).with_cuda(13).with_nvidia_gpus(&["9.0"]).env("CUDA_VISIBLE_DEVICES", "")
}

/// Of two GPUs, only the one of compute capability 9.0 is visible. CUDA counts from the fastest.
fn with_visible_sm_90() -> Sandbox {
    bare_app("").with_cuda(13).with_nvidia_gpus(&["8.6", "9.0"]).env("CUDA_VISIBLE_DEVICES", "0")
}

fn planned_architectures(sandbox: &Sandbox, variant: &str) -> String {
    let planned = sandbox.planned(&format!("--preset {variant}"), "app");
    planned.options()["CMAKE_CUDA_ARCHITECTURES"].into()
}

#[test]
#[ignore = "needs CUDA 13"]
fn an_architecture_that_the_toolkit_has_dropped_is_refused() {
    assert_snapshot!(without_gpu("").refuses("build --preset cuda-61").messages(), @r"
    error: CUDA 13.0 can't compile for the architecture 61
     |
     = help: it takes 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121; the suffix `a`
        starts at 90, and `f` at 100
    ");
}

#[test]
#[ignore = "needs CUDA 13"]
fn a_suffix_that_the_architecture_lacks_is_refused() {
    assert_snapshot!(without_gpu("").refuses("build --preset cuda-80a").messages(), @r"
    error: CUDA 13.0 can't compile for the architecture 80a
     |
     = help: it takes 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121; the suffix `a`
        starts at 90, and `f` at 100
    ");
}

#[test]
#[ignore = "needs CUDA 13"]
fn native_is_refused_without_a_gpu() {
    assert_snapshot!(without_gpu("").refuses("build --preset cuda-native").messages(), @r"
    error: the CUDA architecture is `native`, but nvidia-smi shows no GPU
     |
     = help: name the architecture of the GPU that will run it, as in `cuda-80`
    ");
}

#[test]
#[ignore = "needs CUDA 13"]
fn spellings_of_one_architecture_count_once() {
    let sandbox = without_gpu("[preset.spelt]\ncuda.archs = ['sm_80', 8.0, 80, '8.6']");
    assert_eq!(planned_architectures(&sandbox, "spelt"), "80;86");
}

#[test]
#[ignore = "needs CUDA 13"]
fn tests_without_a_gpu_are_warned_of() {
    assert_snapshot!(without_gpu("").ok("build --preset cuda-90").messages(), @r"
    warning: there is no NVIDIA GPU here, so tests that need one will fail
     |
     = help: `--until install` builds without testing
    ");
}

#[test]
#[ignore = "needs CUDA 13"]
fn native_is_the_visible_gpus_architecture() {
    assert_eq!(planned_architectures(&with_visible_sm_90(), "cuda-native"), "90");
}

#[test]
#[ignore = "needs CUDA 13"]
fn machine_code_for_another_gpu_is_never_tested() {
    let run = with_visible_sm_90().refuses("build --preset cuda-80-real");
    assert_snapshot!(run.messages(), @r"
    error: code for the CUDA architecture 80-real can't run on this machine's GPU, which is 90
     |
     = help: build with `cuda-90` or `cuda-native`, or stop before the tests with `--until
        install`
    ");
    assert_eq!(run.tests("passed").len() + run.tests("failed").len(), 0);
}

#[test]
#[ignore = "needs CUDA 13"]
fn ptx_for_an_older_gpu_is_tested() {
    assert_eq!(with_visible_sm_90().ok("build --preset cuda-80").tests("passed"), ["fine"]);
}

#[test]
#[ignore = "needs CUDA 13"]
fn parallel_tests_each_get_one_of_the_visible_gpus_to_themselves() {
    let sandbox = bare_app("test.jobs = 6")
        .with_cuda(13)
        .with_nvidia_gpus(&["9.0"; 4])
        .env("CUDA_VISIBLE_DEVICES", "3,1");
    // The mkdir fails if another test holds the same GPU.
    let hold_gpu = format!(
        r"
        set -e
        cd {}
        mkdir gpu-$CUDA_VISIBLE_DEVICES
        echo $CUDA_VISIBLE_DEVICES >>used
        sleep 0.2
        rmdir gpu-$CUDA_VISIBLE_DEVICES",
        sandbox.top
    );
    let six_tests = r"
        foreach(n RANGE 5)
            add_test(NAME t${n} COMMAND ${CMAKE_SOURCE_DIR}/hold)
        endforeach()";
    sandbox.bare("app", six_tests).script("app/hold", &hold_gpu);
    sandbox.ok("build -j 6 --preset cuda-90");
    assert_eq!(sandbox.sh("sort ../used | xargs"), "1 1 1 3 3 3");
}

#[test]
fn a_missing_toolkit_is_refused() {
    let sandbox = bare_app("[toolchain.mine]\ncuda = '/nonexistent/nvcc'");
    assert_snapshot!(sandbox.refuses("build --preset mine+cuda-80").messages(), @"
    error: the CUDA compiler `/nonexistent/nvcc` wasn't found
     --> xtask.toml:4:8
      |
    4 | cuda = '/nonexistent/nvcc'
      |        ^^^^^^^^^^^^^^^^^^^
      |
      = help: install it, put it on PATH or load its module, or choose another toolchain
    ");
}

#[test]
fn a_nonsense_architecture_is_refused() {
    assert_snapshot!(bare_app("").refuses("build --preset cuda-ampere").messages(), @"
    error: `ampere` is not a CUDA architecture
     |
     = help: write a compute capability, such as 80, 90a, 86-real or native
    ");
}

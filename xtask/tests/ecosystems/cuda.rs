use crate::support::{Sandbox, fixtures::*};

#[test]
#[ignore = "needs CUDA 13"]
fn the_example_holds_exactly_the_requested_architectures_and_host_code_is_sanitized() {
    let sandbox = Sandbox::new().in_repository("examples/cuda").with_cuda(13);
    for (variant, code) in [
        ("cuda-80+cuda-90a+cuda-86-real+cuda-75-virtual", "sm_80 sm_86 sm_90a"),
        ("cuda-100f+asan+ubsan", "sm_100"),
    ] {
        let prefix =
            sandbox.ok(&format!("build --until install --preset {variant}")).prefix("saxpy");
        assert_eq!(sandbox.gpu_code(&format!("{prefix}/bin/saxpy")), code);
        assert_eq!(
            sandbox
                .sh(&format!("nm {prefix}/../../saxpy/CMakeFiles/saxpy.dir/*.o"))
                .contains("__asan_report"),
            variant.contains("asan")
        );
    }
    assert!(
        sandbox
            .planned("--preset cuda-90+asan", "saxpy")
            .variable("test", "ASAN_OPTIONS")
            .contains("protect_shadow_gap=0")
    );
}

#[test]
#[ignore = "needs CUDA 13"]
fn architectures_are_checked_against_the_toolkit_and_the_gpu() {
    let sandbox = Sandbox::new().with_cuda(13).env("CUDA_VISIBLE_DEVICES", "");
    sandbox
        .manifest(&format!("{APP}[preset.spelt]\ncuda.archs = ['sm_80', 8.0, 80, '8.6']"))
        .bare("app", "add_test(NAME fine COMMAND true)");
    sandbox
        .refuses("build --preset cuda-61")
        .says("can't compile for the architecture 61")
        .says("it takes 75, 80, 86");
    sandbox.refuses("build --preset cuda-80a").says("the suffix `a` starts at 90");
    sandbox.refuses("build --preset cuda-native").says("shows no GPU");
    assert_eq!(
        sandbox.planned("--preset spelt", "app").options()["CMAKE_CUDA_ARCHITECTURES"],
        "80;86"
    );
    sandbox.ok("build --preset cuda-90").says("there is no NVIDIA GPU here");

    let sandbox = sandbox.with_nvidia_gpus(&["8.6", "9.0"]).env("CUDA_VISIBLE_DEVICES", "1");
    assert_eq!(
        sandbox.planned("--preset cuda-native", "app").options()["CMAKE_CUDA_ARCHITECTURES"],
        "90"
    );
    sandbox
        .refuses("build --preset cuda-80-real")
        .says("80-real can't run on this machine's GPU, which is 90")
        .never_says("Tested");
    sandbox.ok("build --preset cuda-80");
}

#[test]
#[ignore = "needs CUDA 13"]
fn parallel_tests_each_get_one_of_the_visible_gpus_to_themselves() {
    let sandbox = Sandbox::new()
        .with_cuda(13)
        .with_nvidia_gpus(&["9.0"; 4])
        .env("CUDA_VISIBLE_DEVICES", "3,1");
    let hold = sandbox.script("hold", &format!("cd {}; mkdir gpu-$CUDA_VISIBLE_DEVICES && echo $CUDA_VISIBLE_DEVICES >>used && sleep 0.2 && rmdir gpu-$CUDA_VISIBLE_DEVICES", sandbox.top));
    sandbox.manifest(&format!("{APP}test.jobs = 6")).bare(
        "app",
        &format!("foreach(n RANGE 5)\nadd_test(NAME t${{n}} COMMAND {hold})\nendforeach()"),
    );
    sandbox.ok("build -j 6 --preset cuda-90");
    assert_eq!(sandbox.sh("sort ../used | xargs"), "1 1 1 3 3 3");
}

#[test]
fn a_missing_toolkit_and_a_nonsense_architecture_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}[toolchain.mine]\ncuda = '/nonexistent/nvcc'")).bare("app", "");
    sandbox
        .refuses("build --preset mine+cuda-80")
        .says("the CUDA compiler `/nonexistent/nvcc` wasn't found");
    sandbox.refuses("build --preset cuda-ampere").says("`ampere` is no CUDA architecture");
}

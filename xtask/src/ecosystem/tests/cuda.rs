use super::scenario::Scenario;
use crate::{config::FlagKind, model::Language};

const ARCHITECTURES: &str = "CMAKE_CUDA_ARCHITECTURES";
const CUDA: FlagKind = FlagKind::Compile(Language::Cuda);

#[test]
fn a_package_without_cuda_gets_nothing() {
    let app = Scenario::new("release").machine(|facts| facts.without_program("nvcc")).app();
    app.assert_no_problem();
    assert!(app.additions.options.is_empty() && app.additions.env.is_empty());
}

#[test]
fn each_architecture_is_listed_once_and_sets_go_last() {
    let archs = "cuda.archs = ['all-major', 'sm_90', '8.0', '90']";
    let app = Scenario::new("release").setting(archs).app();
    app.assert_no_problem();
    assert_eq!(app.option(ARCHITECTURES), Some("90;80;all-major"));
}

#[test]
fn native_means_the_visible_gpus() {
    let app = Scenario::new("cuda-native")
        .nvidia_gpus("0, 7.0, GPU-a\n1, 9.0, GPU-b\n2, 8.0, GPU-c\n")
        .machine(|facts| facts.with_variable("CUDA_VISIBLE_DEVICES", "1,2"))
        .app();
    assert_eq!(app.option(ARCHITECTURES), Some("70;80"));
}

#[test]
fn gpus_are_numbered_by_their_slots_only_if_cuda_is_told_to() {
    let app = Scenario::new("cuda-native")
        .nvidia_gpus("0, 7.0, GPU-a\n1, 9.0, GPU-b\n")
        .machine(|facts| facts.with_variable("CUDA_VISIBLE_DEVICES", "0"))
        .machine(|facts| facts.with_variable("CUDA_DEVICE_ORDER", "PCI_BUS_ID"))
        .app();
    assert_eq!(app.option(ARCHITECTURES), Some("70"));
}

#[test]
fn native_is_refused_without_a_gpu() {
    let app = Scenario::new("cuda-native").nvidia_gpus("").app();
    assert_eq!(
        app.only_problem().message,
        "the CUDA architecture is `native`, but nvidia-smi shows no GPU"
    );
}

#[test]
fn a_name_that_is_no_architecture_is_refused() {
    let app = Scenario::new("cuda-ampere").app();
    assert_eq!(app.only_problem().message, "`ampere` is not a CUDA architecture");
}

#[test]
fn an_architecture_that_the_toolkit_lacks_is_refused_with_those_that_it_has() {
    let app = Scenario::new("cuda-80+cuda-120").app();
    let problem = app.only_problem();
    assert_eq!(problem.message, "CUDA 12.6.85 can't compile for the architecture 120");
    assert!(problem.help.as_ref().unwrap().starts_with("it takes 70, 80, 90;"));
}

#[test]
fn a_suffix_that_is_newer_than_its_architecture_is_refused() {
    for arch in ["80a", "90f"] {
        let app = Scenario::new(&format!("cuda-{arch}")).app();
        assert!(app.only_problem().message.ends_with(&format!("the architecture {arch}")));
    }
}

#[test]
fn a_missing_toolkit_is_a_missing_package_and_the_architectures_are_still_planned() {
    let app = Scenario::new("cuda-80").machine(|facts| facts.without_program("nvcc")).app();
    assert!(app.only_problem().lacks_a_package);
    assert_eq!(app.option(ARCHITECTURES), Some("80"));
}

#[test]
fn a_toolkit_that_a_variable_names_wins_over_the_one_on_path() {
    let app = Scenario::new("cuda-80")
        .machine(|facts| facts.with_program("/site/cuda/bin/nvcc", "nvcc 13.0.0"))
        .machine(|facts| facts.with_variable("CUDA_HOME", "/site/cuda"))
        .app();
    assert_eq!(app.compiler(Language::Cuda).unwrap(), "/site/cuda/bin/nvcc");
    assert!(app.additions.inputs.get("compiler.cuda").unwrap().starts_with("nvcc 13.0.0"));
}

#[test]
fn a_link_to_nvcc_leads_to_the_toolkit_unless_it_lies_in_one() {
    let linked = Scenario::new("cuda-80")
        .machine(|facts| facts.with_link("/usr/bin/nvcc", "/opt/cuda-12/bin/nvcc"));
    assert_eq!(linked.app().option("CUDAToolkit_ROOT"), Some("/opt/cuda-12"));
    let inside = linked.machine(|facts| facts.with_program("ptxas", ""));
    assert_eq!(inside.app().option("CUDAToolkit_ROOT"), Some("/usr"));
}

#[test]
fn the_host_compiler_is_the_variants_unless_the_user_named_one() {
    let scenario = Scenario::new("cuda-80");
    assert_eq!(scenario.app().variable("CUDAHOSTCXX"), Some("/usr/bin/g++"));
    let named = scenario.machine(|facts| facts.with_variable("CUDAHOSTCXX", "g++-7"));
    assert_eq!(named.app().variable("CUDAHOSTCXX"), None);
}

#[test]
fn clang_as_the_cuda_compiler_gets_no_toolkit_and_no_host_compiler() {
    let app = Scenario::new("cuda-120").compiler(Language::Cuda, "clang++").app();
    app.assert_no_problem();
    assert_eq!(app.option("CUDAToolkit_ROOT"), None);
    assert_eq!(app.variable("CUDAHOSTCXX"), None);
}

#[test]
fn a_suffix_that_cmake_knows_goes_through_cmake() {
    let app = Scenario::new("cuda-90a").app();
    assert_eq!(app.option(ARCHITECTURES), Some("90a"));
    assert_eq!(app.flags(CUDA), "");
}

#[test]
fn a_suffix_that_is_newer_than_cmake_goes_to_nvcc_and_stays_in_the_key() {
    let app = Scenario::new("cuda-90a+cuda-80-real+cuda-70-virtual")
        .machine(|facts| facts.with_program("cmake", "cmake 3.25.0"))
        .app();
    assert_eq!(app.option(ARCHITECTURES), Some("OFF"));
    assert_eq!(app.additions.inputs.get("cuda.archs"), Some("90a;80-real;70-virtual"));
    assert_eq!(
        app.flags(CUDA),
        "--generate-code=arch=compute_90a,code=sm_90a \
         --generate-code=arch=compute_90a,code=compute_90a \
         --generate-code=arch=compute_80,code=sm_80 \
         --generate-code=arch=compute_70,code=compute_70"
    );
}

#[test]
fn tests_get_only_the_gpus_that_can_run_the_code() {
    let app = Scenario::new("cuda-80-real")
        .nvidia_gpus("0, 7.0, GPU-a\n1, 8.6, GPU-b\n2, 9.0, GPU-c\n")
        .app();
    assert_eq!(app.devices().unwrap(), "CUDA_VISIBLE_DEVICES=GPU-b");
    assert_eq!(app.test_variable("CUDA_VISIBLE_DEVICES"), Some("GPU-b"));
}

#[test]
fn gpus_keep_the_names_that_the_user_gave_up_to_the_first_unknown_one() {
    let app = Scenario::new("cuda-80")
        .nvidia_gpus("0, 8.0, GPU-aaa\n1, 8.0, GPU-bbb\n")
        .machine(|facts| facts.with_variable("CUDA_VISIBLE_DEVICES", "GPU-b, MIG-x,7,0"))
        .app();
    assert_eq!(app.devices().unwrap(), "CUDA_VISIBLE_DEVICES=GPU-b,MIG-x");
}

#[test]
fn code_for_another_gpu_is_an_obstacle_to_the_tests_and_not_to_the_build() {
    let app = Scenario::new("cuda-90").app();
    app.assert_no_problem();
    assert_eq!(
        app.additions.tests.obstacle.unwrap().message,
        "code for the CUDA architecture 90 can't run on this machine's GPU, which is 80"
    );
}

#[test]
fn having_no_gpu_is_only_a_caution() {
    let tests = Scenario::new("cuda-80").nvidia_gpus("No devices found\n").app().additions.tests;
    assert!(tests.caution.is_some() && tests.obstacle.is_none() && tests.devices.is_none());
}

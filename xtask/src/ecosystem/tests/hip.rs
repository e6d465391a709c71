use super::scenario::{CXX, Scenario};
use crate::model::Language;

fn with_hipcc(variant: &str) -> Scenario {
    Scenario::new(variant)
        .machine(|facts| facts.with_program("hipcc", "clang 17.0.0"))
        .compiler(Language::Cxx, "hipcc")
}

#[test]
fn the_architectures_are_sorted_and_go_to_cmake_and_to_rocms_packages() {
    let app = Scenario::new("hip-gfx90a+hip-gfx906").app();
    for option in ["CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS"] {
        assert_eq!(app.option(option), Some("gfx906;gfx90a"));
    }
    assert_eq!(app.flags(CXX), "");
}

#[test]
fn hipcc_is_told_the_architecture() {
    assert_eq!(with_hipcc("hip-gfx906").app().flags(CXX), "--offload-arch=gfx906");
}

#[test]
fn an_architecture_that_the_compiler_lacks_is_refused() {
    let scenario = with_hipcc("hip-gfx906+hip-gfx950");
    let app = scenario.machine(|facts| facts.refusing("--offload-arch=gfx950")).app();
    assert_eq!(
        app.only_problem().message,
        "/usr/bin/hipcc can't compile for the architecture gfx950"
    );
}

#[test]
fn a_name_that_is_no_architecture_is_refused() {
    for name in ["mi250", "gfx90", "gfxabc"] {
        let app = Scenario::new(&format!("hip-{name}")).app();
        assert_eq!(app.only_problem().message, format!("`{name}` is not a HIP architecture"));
    }
}

#[test]
fn native_means_the_visible_gpus_and_never_the_cpu() {
    let app = Scenario::new("hip-native")
        .amd_gpus("gfx000\ngfx906\ngfx90a\n")
        .machine(|facts| facts.with_variable("HIP_VISIBLE_DEVICES", "1"))
        .app();
    assert_eq!(app.option("GPU_TARGETS"), Some("gfx90a"));
}

#[test]
fn native_is_refused_without_a_gpu() {
    assert_eq!(
        Scenario::new("hip-native").app().only_problem().message,
        "the HIP architecture is `native`, but there is no AMD GPU here"
    );
}

#[test]
fn tests_get_the_gpus_of_the_same_processor_whatever_its_features() {
    let scenario = Scenario::new("release").setting("hip.archs = ['gfx90a:xnack+']");
    let app = scenario.amd_gpus("gfx906\ngfx90a\n").app();
    assert_eq!(app.devices().unwrap(), "HIP_VISIBLE_DEVICES=1");
}

#[test]
fn generic_code_is_tried_on_any_gpu() {
    let app = Scenario::new("hip-gfx9-generic").amd_gpus("gfx906\n").app();
    assert_eq!(app.devices().unwrap(), "HIP_VISIBLE_DEVICES=0");
}

#[test]
fn code_for_another_gpu_is_an_obstacle_that_names_the_right_preset() {
    let app = Scenario::new("hip-gfx906").amd_gpus("gfx90a\n").app();
    let obstacle = app.additions.tests.obstacle.unwrap();
    assert_eq!(
        obstacle.message,
        "code for gfx906 can't run on this machine's GPU, which is gfx90a"
    );
    assert!(obstacle.help.unwrap().starts_with("build with `hip-gfx90a` or `hip-native`"));
}

#[test]
fn the_gpus_that_slurm_leaves_are_numbered_from_0() {
    // One program lists every GPU, and another only those that are left.
    for listing in ["gfx906\ngfx906\ngfx90a\ngfx90a\n", "gfx90a\ngfx90a\n"] {
        let scenario = Scenario::new("hip-native").amd_gpus(listing);
        let app =
            scenario.machine(|facts| facts.with_variable("ROCR_VISIBLE_DEVICES", "2,3")).app();
        assert_eq!(app.option("GPU_TARGETS"), Some("gfx90a"));
        assert_eq!(app.devices().unwrap(), "HIP_VISIBLE_DEVICES=0,1");
    }
}

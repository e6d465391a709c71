use super::scenario::{CXX, Scenario};
use crate::model::Language;

fn on_adaptivecpp(variant: &str) -> Scenario {
    Scenario::new(variant).needing("adaptivecpp", "")
}

fn with_icpx(variant: &str) -> Scenario {
    Scenario::new(variant)
        .machine(|facts| facts.with_program("/intel/bin/icpx", "intel 2025.0.0"))
        .compiler(Language::Cxx, "/intel/bin/icpx")
}

#[test]
fn a_gpu_target_gets_the_variants_architectures() {
    let app = on_adaptivecpp("acpp-omp+acpp-cuda+cuda-80+cuda-90a-real").app();
    app.assert_no_problem();
    assert_eq!(app.option("ACPP_TARGETS"), Some("omp;cuda:sm_80,sm_90a"));
    assert_eq!(app.test_variable("ACPP_VISIBILITY_MASK"), Some("omp;cuda"));
}

#[test]
fn a_target_that_names_its_architecture_or_needs_none_stays_as_it_is() {
    let targets = "cuda.explicit-multipass:sm_61;cuda-nvcxx;omp.library-only";
    let app = on_adaptivecpp("release").preset(&format!("sycl.targets = ['{targets}']")).app();
    assert_eq!(app.option("ACPP_TARGETS"), Some(targets));
}

#[test]
fn a_gpu_target_without_an_architecture_is_refused() {
    let app = on_adaptivecpp("acpp-hip").app();
    assert_eq!(app.only_problem().message, "the SYCL target `hip` needs a GPU architecture");
}

#[test]
fn an_unknown_target_is_refused() {
    let app = on_adaptivecpp("release").preset("sycl.targets = ['CUDA']").app();
    assert_eq!(app.only_problem().message, "unknown AdaptiveCpp target `CUDA`");
}

#[test]
fn targets_without_an_implementation_are_refused() {
    let app = Scenario::new("release").setting("sycl.targets = ['omp']").app();
    assert_eq!(app.only_problem().message, "`sycl.targets` reaches no SYCL implementation");
}

#[test]
fn adaptivecpp_for_the_cpu_is_built_without_llvm_or_any_sdk() {
    let built = on_adaptivecpp("acpp-omp+cuda-80").package("adaptivecpp");
    assert_eq!(built.option("ACPP_COMPILER_FEATURE_PROFILE"), Some("none"));
    assert_eq!(built.option("WITH_CUDA_BACKEND"), Some("OFF"));
    assert_eq!(built.option("CUDA_TOOLKIT_ROOT_DIR"), None);
}

#[test]
fn the_generic_target_turns_on_the_back_ends_that_have_an_architecture() {
    let built = on_adaptivecpp("acpp-generic+cuda-80").package("adaptivecpp");
    assert_eq!(built.option("ACPP_COMPILER_FEATURE_PROFILE"), Some("full"));
    assert_eq!(built.option("WITH_CUDA_BACKEND"), Some("ON"));
    assert_eq!(built.option("WITH_ROCM_BACKEND"), Some("OFF"));
    assert_eq!(built.option("CUDA_TOOLKIT_ROOT_DIR"), Some("/usr"));
}

#[test]
fn the_generic_target_alone_sees_every_device() {
    let app = on_adaptivecpp("acpp-generic").app();
    assert_eq!(app.test_variable("ACPP_VISIBILITY_MASK"), None);
    assert_eq!(app.additions.tests.private_folders, ["ACPP_APPDB_DIR"]);
}

#[test]
fn a_package_that_does_not_need_the_built_adaptivecpp_gets_nothing() {
    let scenario = Scenario::new("acpp-omp").setting("needs = ['adaptivecpp', 'lib']");
    let lib = scenario.dependency("adaptivecpp", "").dependency("lib", "").package("lib");
    lib.assert_no_problem();
    assert!(lib.additions.options.is_empty());
}

#[test]
fn an_installed_adaptivecpp_is_found_through_its_compiler() {
    let app = Scenario::new("acpp-omp")
        .machine(|facts| facts.with_program("acpp", ""))
        .machine(|facts| facts.with_link("/usr/bin/acpp", "/opt/acpp/bin/acpp"))
        .app();
    assert_eq!(app.option("AdaptiveCpp_ROOT"), Some("/opt/acpp"));
}

#[test]
fn a_missing_adaptivecpp_is_refused_unless_the_user_points_at_one() {
    let scenario = Scenario::new("acpp-omp");
    assert!(scenario.app().only_problem().message.starts_with("AdaptiveCpp isn't installed"));
    scenario.setting("options.AdaptiveCpp_DIR = '/opt/acpp'").app().assert_no_problem();
}

#[test]
fn dpcpp_gets_a_triple_for_each_target_and_only_for_projects() {
    let scenario = with_icpx("dpcpp+cuda-80+hip-gfx906")
        .needing("lib", "")
        .preset("sycl.targets = ['omp', 'cuda', 'hip', 'spir64_gen']");
    assert_eq!(
        scenario.app().flags(CXX),
        "-fsycl -fsycl-targets=spir64,nvidia_gpu_sm_80,amd_gpu_gfx906,spir64_gen"
    );
    assert_eq!(scenario.package("lib").flags(CXX), "");
}

#[test]
fn a_compiler_that_is_no_dpcpp_is_refused() {
    let app = Scenario::new("dpcpp").machine(|facts| facts.refusing("-fsycl")).app();
    assert_eq!(app.only_problem().message, "/usr/bin/g++ is not DPC++: it doesn't take -fsycl");
}

#[test]
fn intels_libraries_go_after_the_users_even_without_sycl() {
    let app = with_icpx("release")
        .machine(|facts| facts.with_variable("LD_LIBRARY_PATH", "/mine"))
        .machine(|facts| facts.with_file("/intel/etc/OpenCL/vendors", ""))
        .app();
    assert_eq!(app.variable("LD_LIBRARY_PATH"), Some("/mine:/intel/lib"));
    assert_eq!(app.variable("OCL_ICD_VENDORS"), Some("/intel/etc/OpenCL/vendors"));
}

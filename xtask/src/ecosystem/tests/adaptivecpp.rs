use super::scenario::{CXX, Scenario};
use crate::model::{FakeFacts, Language};

/// Installs this major version of clang, with the development files that AdaptiveCpp needs.
fn with_llvm(facts: FakeFacts, major: u32) -> FakeFacts {
    let top = format!("/llvm{major}");
    let llvm_config = format!("llvm-config-{major}");
    facts
        .with_program(&llvm_config, "")
        .with_output(&llvm_config, "--cmakedir", &format!("{top}/cmake\n{top}/bin\n{top}/include"))
        .with_program(&format!("{top}/bin/clang++"), &format!("clang {major}.1.0"))
        .with_file(&format!("{top}/cmake/LLVMConfig.cmake"), "")
        .with_file(&format!("{top}/include/clang/AST/AST.h"), "")
}

/// The machine has LLVM 15 and 19, and its plain clang is 19.
fn pinned(variant: &str, tag: &str) -> Scenario {
    let scenario = Scenario::new(variant).needing("adaptivecpp", "");
    let scenario = scenario.preset(&format!("for.adaptivecpp.ref = '{tag}'"));
    scenario.machine(|facts| with_llvm(with_llvm(facts, 15), 19))
}

#[test]
fn the_newest_llvm_that_the_pinned_release_takes_is_chosen() {
    for (tag, folder) in [("v24.06.0", "/llvm15"), ("v25.10.0", "/llvm19"), ("develop", "/llvm19")]
    {
        let built = pinned("acpp-generic", tag).package("adaptivecpp");
        built.assert_no_problem();
        assert_eq!(built.option("LLVM_DIR").unwrap(), format!("{folder}/cmake"));
        assert_eq!(built.option("CLANG_EXECUTABLE_PATH").unwrap(), format!("{folder}/bin/clang++"));
    }
}

#[test]
fn the_llvm_is_that_of_the_toolchains_clang() {
    let scenario =
        pinned("acpp-generic", "v25.10.0").compiler(Language::Cxx, "/llvm15/bin/clang++");
    assert_eq!(scenario.package("adaptivecpp").option("LLVM_DIR"), Some("/llvm15/cmake"));
}

#[test]
fn a_clang_that_is_too_new_is_refused_unless_the_user_names_an_llvm() {
    let scenario = |lines: &str| {
        let scenario = Scenario::new("acpp-generic").needing("adaptivecpp", lines);
        scenario.preset("for.adaptivecpp.ref = 'v24.06.0'").compiler(Language::Cxx, "clang++")
    };
    assert_eq!(
        scenario("").package("adaptivecpp").only_problem().message,
        "AdaptiveCpp 24.06 takes LLVM 14 to 18, and /usr/bin/clang++ is clang 19"
    );
    scenario("options.LLVM_DIR = '/mine'").package("adaptivecpp").assert_no_problem();
}

#[test]
fn a_missing_llvm_is_refused_with_its_packages() {
    let built = Scenario::new("acpp-generic").needing("adaptivecpp", "").package("adaptivecpp");
    let help = built.only_problem().help.as_ref().unwrap();
    assert!(help.contains("clang-15 llvm-15-dev libclang-15-dev libomp-15-dev"), "{help}");
}

#[test]
fn only_an_adaptivecpp_without_a_plugin_gets_a_sanitizer() {
    let flags = |variant| pinned(variant, "v25.10.0").package("adaptivecpp").flags(CXX);
    assert!(flags("acpp-omp+asan").contains("-fsanitize=address"));
    assert_eq!(flags("acpp-generic+asan"), "");
}

#[test]
fn only_the_jit_needs_asan_to_leave_its_threads_alone() {
    let options = |variant| {
        let findings = pinned(variant, "v25.10.0").app().additions.tests.findings.unwrap();
        findings.options["ASAN_OPTIONS"].clone()
    };
    assert_eq!(options("acpp-omp+asan"), "print_summary=1:detect_odr_violation=1");
    assert!(options("acpp-generic+asan").ends_with(":use_sigaltstack=0:intercept_tls_get_addr=0"));
}

#[test]
fn nvcxx_needs_no_plugin() {
    let scenario = Scenario::new("release").needing("adaptivecpp", "");
    let built = scenario.preset("sycl.targets = ['omp;cuda-nvcxx']").package("adaptivecpp");
    assert_eq!(built.option("ACPP_COMPILER_FEATURE_PROFILE"), Some("none"));
    assert_eq!(built.option("WITH_CUDA_BACKEND"), Some("ON"));
}

#[test]
fn the_generic_target_gets_the_back_end_of_a_gpu_that_is_required() {
    let scenario = Scenario::new("acpp-generic").needing("adaptivecpp", "");
    let built = scenario.preset("for.adaptivecpp.requires.gpu = 'intel'").package("adaptivecpp");
    assert_eq!(built.option("WITH_OPENCL_BACKEND"), Some("ON"));
}

#[test]
fn a_mask_from_the_environment_that_hides_the_gpu_is_a_warning() {
    let scenario = pinned("acpp-cuda+cuda-80", "v25.10.0");
    assert_eq!(scenario.app().additions.tests.checks.len(), 1);
    let hidden = scenario.machine(|facts| facts.with_variable("ACPP_VISIBILITY_MASK", "omp"));
    let tests = hidden.app().additions.tests;
    assert!(tests.checks.is_empty() && tests.caution.unwrap().message.contains("hides the GPU"));
}

#[test]
fn ccache_is_told_of_adaptivecpp_its_clang_and_its_variables() {
    let check = |tag, variable| {
        let scenario = pinned("acpp-generic+ccache", tag);
        let app = scenario.machine(|facts| facts.with_variable(variable, "x")).app();
        app.additions.env["CCACHE_COMPILERCHECK"].to_string()
    };
    let usual = check("v25.10.0", "OTHER");
    assert!(usual.ends_with("${prefix.adaptivecpp}"), "{usual}");
    assert_ne!(check("v24.06.0", "OTHER"), usual);
    assert_ne!(check("v25.10.0", "HIPSYCL_OMP_CXX_FLAGS"), usual);
}

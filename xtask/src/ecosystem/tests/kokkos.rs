use super::scenario::{Outcome, Scenario};
use crate::{
    ecosystem,
    model::{Language, Result},
};

/// The forms in which Kokkos's releases declare their architectures.
const ARCH_FILE: &str = "\
    KOKKOS_ARCH_OPTION(ZEN3 HOST \"AMD Zen3\")
    declare_and_check_host_arch(SKX \"Skylake\")
    kokkos_arch_option(${ARCH} GPU \"any\")
    kokkos_arch_option(VOLTA70 GPU \"Volta\")
    kokkos_arch_option(AMPERE80 GPU \"Ampere\")
    list(APPEND SUPPORTED_AMD_ARCHS AMD_GFX906 VEGA906)";

fn on_kokkos(variant: &str) -> Scenario {
    Scenario::new(variant).needing("kokkos", "")
}

fn check_source(kokkos: &Outcome, text: &str) -> Result<()> {
    check_file(kokkos, "cmake/kokkos_arch.cmake", text)
}

fn check_file(kokkos: &Outcome, file: &str, text: &str) -> Result<()> {
    let mut checks = kokkos.additions.source_checks.iter().filter(|check| check.file == file);
    checks.try_for_each(|check| (check.check)(text))
}

#[test]
fn back_ends_and_architectures_become_options_of_kokkos_alone() {
    let scenario = on_kokkos("kokkos-openmp").preset("kokkos.archs = ['zen3']");
    let kokkos = scenario.package("kokkos");
    assert_eq!(kokkos.option("Kokkos_ENABLE_OPENMP"), Some("ON"));
    assert_eq!(kokkos.option("Kokkos_ARCH_ZEN3"), Some("ON"));
    assert!(scenario.app().additions.options.is_empty());
}

#[test]
fn a_gpu_architecture_gets_its_name_in_kokkos() {
    for (variant, option) in [
        ("kokkos-cuda+cuda-72", "Kokkos_ARCH_VOLTA72"),
        ("kokkos-cuda+cuda-75", "Kokkos_ARCH_TURING75"),
        ("kokkos-cuda+cuda-89", "Kokkos_ARCH_ADA89"),
        ("kokkos-cuda+cuda-90+cuda-90a", "Kokkos_ARCH_HOPPER90"),
        ("kokkos-hip+hip-gfx90a", "Kokkos_ARCH_AMD_GFX90A"),
    ] {
        assert_eq!(on_kokkos(variant).package("kokkos").option(option), Some("ON"), "{variant}");
    }
}

#[test]
fn a_gpu_back_end_without_an_architecture_gets_this_machines() {
    let scenario = on_kokkos("kokkos-cuda");
    assert_eq!(scenario.package("kokkos").option("Kokkos_ARCH_AMPERE80"), Some("ON"));
    assert_eq!(scenario.app().option("CMAKE_CUDA_ARCHITECTURES"), Some("80"));
}

#[test]
fn an_architecture_in_kokkoss_own_terms_needs_no_gpu() {
    for line in ["kokkos.archs = ['volta70']", "options.Kokkos_ARCH_VOLTA70 = true"] {
        let scenario = Scenario::new("kokkos-cuda").needing("kokkos", line).nvidia_gpus("");
        scenario.package("kokkos").assert_no_problem();
    }
}

#[test]
fn several_gpu_architectures_are_refused_with_a_matrix_for_them() {
    let kokkos = on_kokkos("kokkos-cuda+cuda-70+cuda-80").package("kokkos");
    let help = kokkos.only_problem().help.as_ref().unwrap();
    assert!(help.ends_with(r#"`axes = [["cuda-70", "cuda-80"]]`"#), "{help}");
}

#[test]
fn a_set_of_gpu_architectures_is_refused() {
    let kokkos = on_kokkos("kokkos-cuda+cuda-all").package("kokkos");
    assert!(kokkos.only_problem().message.contains("one GPU architecture at a time"));
}

#[test]
fn every_form_of_declaration_makes_an_architecture_known() {
    let scenario = on_kokkos("kokkos-hip+hip-gfx906").preset("kokkos.archs = ['zen3', 'skx']");
    check_source(&scenario.package("kokkos"), ARCH_FILE).unwrap();
}

#[test]
fn a_gpu_that_the_pinned_version_lacks_is_refused_with_those_of_its_vendor() {
    for (variant, choices) in
        [("kokkos-cuda+cuda-90", "AMPERE80, VOLTA70"), ("kokkos-hip+hip-gfx942", "AMD_GFX906")]
    {
        let error = check_source(&on_kokkos(variant).package("kokkos"), ARCH_FILE).unwrap_err();
        assert_eq!(error.help.unwrap(), format!("pin a newer Kokkos, or choose among {choices}"));
    }
}

#[test]
fn a_misspelt_cpu_gets_a_suggestion() {
    let kokkos = on_kokkos("release").preset("kokkos.archs = ['zen33']").package("kokkos");
    assert_eq!(check_source(&kokkos, ARCH_FILE).unwrap_err().help.unwrap(), "did you mean `ZEN3`?");
}

#[test]
fn a_list_of_architectures_in_an_unknown_form_refuses_nothing() {
    let kokkos = on_kokkos("kokkos-cuda+cuda-90").package("kokkos");
    check_source(&kokkos, "include(elsewhere.cmake)").unwrap();
}

#[test]
fn the_projects_standard_reaches_kokkos() {
    let kokkos = on_kokkos("release").setting("cxx-standard = 20").package("kokkos");
    assert_eq!(kokkos.option("CMAKE_CXX_STANDARD"), Some("20"));
}

#[test]
fn two_standards_on_one_kokkos_are_refused() {
    let scenario = Scenario::new("release").needing("kokkos", "cxx-standard = 17");
    assert_eq!(
        scenario.setting("cxx-standard = 20").app().only_problem().message,
        "`kokkos` is C++17 and `app` is C++20, but they share Kokkos"
    );
}

#[test]
fn a_standard_that_is_too_old_is_refused() {
    let app = on_kokkos("release").setting("cxx-standard = 11").app();
    assert_eq!(app.only_problem().message, "Kokkos can't be built as C++11");
}

#[test]
fn kokkos_uses_the_wrapper_in_its_source_and_the_project_the_installed_one() {
    let scenario = on_kokkos("kokkos-cuda+cuda-80");
    let kokkos = scenario.package("kokkos");
    assert_eq!(kokkos.compiler(Language::Cxx).unwrap(), "${source}/bin/nvcc_wrapper");
    let app = scenario.app();
    assert_eq!(app.compiler(Language::Cxx).unwrap(), "${prefix.kokkos}/bin/nvcc_wrapper");
    assert_eq!(app.variable("NVCC_WRAPPER_DEFAULT_COMPILER"), Some("/usr/bin/g++"));
    assert_eq!(app.variable("CUDA_ROOT"), Some("/usr"));
}

#[test]
fn clang_needs_no_wrapper() {
    let app = on_kokkos("kokkos-cuda+cuda-80").compiler(Language::Cxx, "clang++").app();
    assert_eq!(app.compiler(Language::Cxx), None);
}

#[test]
fn cuda_as_a_cmake_language_needs_no_wrapper() {
    let option = "options.Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE = true";
    let app = Scenario::new("kokkos-cuda+cuda-80").needing("kokkos", option).app();
    assert_eq!(app.compiler(Language::Cxx), None);
}

#[test]
fn the_hip_and_sycl_back_ends_choose_the_cxx_compiler() {
    for (variant, compiler) in
        [("kokkos-hip", Some("hipcc")), ("kokkos-sycl", Some("icpx")), ("kokkos-cuda", None)]
    {
        let settings = &on_kokkos(variant).variant().packages[0].settings;
        assert_eq!(ecosystem::default_compiler(settings, Language::Cxx), compiler);
        assert_eq!(ecosystem::default_compiler(settings, Language::C), None);
    }
}

#[test]
fn rival_back_ends_are_refused() {
    for (one, other) in [("openmp", "threads"), ("cuda", "hip"), ("hip", "sycl")] {
        let error = on_kokkos(&format!("kokkos-{other}+kokkos-{one}")).check().unwrap_err();
        assert_eq!(
            error.message,
            format!("Kokkos can't have both the {one} and {other} back ends")
        );
    }
}

#[test]
fn a_host_and_a_gpu_back_end_go_together() {
    assert!(on_kokkos("kokkos-openmp+kokkos-cuda").check().unwrap().is_empty());
}

#[test]
fn a_back_end_without_any_kokkos_is_refused() {
    let error = Scenario::new("kokkos-openmp").check().unwrap_err();
    assert_eq!(error.message, "`kokkos.backends` reaches no Kokkos");
}

#[test]
fn an_architecture_that_only_the_project_gets_is_refused() {
    let error = on_kokkos("release").setting("kokkos.archs = ['zen3']").check().unwrap_err();
    assert_eq!(error.message, "`kokkos.archs` reaches no Kokkos");
    assert_eq!(error.help.unwrap(), "set it in a preset, or in the table of `kokkos`");
}

#[test]
fn an_option_for_kokkos_on_the_project_is_warned_of_unless_kokkos_has_it_too() {
    let option = "options.Kokkos_ENABLE_DEBUG = true";
    assert_eq!(on_kokkos("release").setting(option).check().unwrap().len(), 1);
    let on_both = Scenario::new("release").needing("kokkos", option).setting(option);
    assert!(on_both.check().unwrap().is_empty());
}

#[test]
fn the_sycl_back_end_gets_either_vendors_architecture() {
    for (arch, option) in [("cuda-90", "HOPPER90"), ("hip-gfx90a", "AMD_GFX90A")] {
        let kokkos = on_kokkos(&format!("kokkos-sycl+{arch}")).package("kokkos");
        assert_eq!(kokkos.option(&format!("Kokkos_ARCH_{option}")), Some("ON"));
        assert_eq!(kokkos.option("Kokkos_ENABLE_UNSUPPORTED_ARCHS"), Some("ON"));
    }
}

#[test]
fn the_sycl_back_end_must_find_a_gpu_only_if_it_has_an_architecture() {
    let is_fatal = |variant| on_kokkos(variant).app().additions.tests.checks[0].is_fatal;
    assert!(is_fatal("kokkos-sycl+cuda-80") && !is_fatal("kokkos-sycl"));
}

#[test]
fn an_amd_architectures_features_replace_kokkoss_own_flag() {
    let scenario = on_kokkos("kokkos-hip").preset("hip.archs = ['gfx90a:xnack+']");
    let kokkos = scenario.package("kokkos");
    assert_eq!(kokkos.option("Kokkos_IMPL_AMDGPU_FLAGS"), Some("--offload-arch=gfx90a:xnack+"));
    assert!(check_source(&kokkos, "kokkos_option(IMPL_AMDGPU_FLAGS)").is_ok());
    assert!(check_source(&kokkos, "").is_err());
}

#[test]
fn an_apu_is_not_also_given_as_its_plain_gpu() {
    let scenario = on_kokkos("kokkos-hip+hip-gfx942").preset("kokkos.archs = ['amd_gfx942_apu']");
    let kokkos = scenario.package("kokkos");
    assert_eq!(kokkos.option("Kokkos_ARCH_AMD_GFX942_APU"), Some("ON"));
    assert_eq!(kokkos.option("Kokkos_ARCH_AMD_GFX942"), None);
}

#[test]
fn what_kokkos_leaves_out_of_a_gpu_is_a_warning() {
    let kokkos = on_kokkos("kokkos-cuda+cuda-90a").package("kokkos");
    let message = &kokkos.additions.warnings[0].message;
    assert_eq!(message, "Kokkos compiles for plain 90, without the features of 90a");
    assert!(on_kokkos("cuda-80").check().unwrap()[0].message.ends_with("runs on the CPU"));
    assert!(on_kokkos("kokkos-cuda+cuda-80").check().unwrap().is_empty());
}

#[test]
fn a_version_that_can_not_take_the_toolkit_or_the_standard_is_refused() {
    let refusal = |scenario: &Scenario, [major, minor, patch]: [u32; 3]| {
        let lists = format!(
            "set(Kokkos_VERSION_MAJOR {major}) set(Kokkos_VERSION_MINOR {minor})
             set(Kokkos_VERSION_PATCH {patch})"
        );
        check_file(&scenario.package("kokkos"), "CMakeLists.txt", &lists).err().map(|it| it.message)
    };
    let cuda_13 =
        on_kokkos("kokkos-cuda+cuda-80").machine(|facts| facts.with_program("nvcc", "nvcc 13.0"));
    assert_eq!(
        refusal(&cuda_13, [4, 7, 0]).unwrap(),
        "Kokkos 4.7.0 doesn't compile with CUDA 13.0"
    );
    assert_eq!(refusal(&cuda_13, [4, 7, 1]), None);
    let cxx_17 = on_kokkos("release").setting("cxx-standard = 17");
    assert_eq!(refusal(&cxx_17, [5, 0, 0]).unwrap(), "Kokkos 5.0.0 can't be built as C++17");
    assert_eq!(refusal(&cxx_17, [4, 7, 1]), None);
}

#[test]
fn a_back_end_whose_option_is_off_is_not_one() {
    let warnings = |value: &str| {
        let option = format!("options.Kokkos_ENABLE_CUDA = {value}");
        Scenario::new("cuda-80").needing("kokkos", &option).check().unwrap().len()
    };
    assert_eq!(["true", "false", "'FALSE'"].map(warnings), [0, 1, 1]);
}

//! Kokkos's settings, on an empty project of that name and on the real one.

use super::bare_app;
use crate::support::Sandbox;
use insta::assert_snapshot;

const APP_AND_KOKKOS: &str = "\
[project.app]
path = 'app'
needs = ['kokkos']
[dependency.kokkos]
path = 'kokkos'
";

/// Neither the app nor its Kokkos compiles anything.
fn with_empty_kokkos(presets: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP_AND_KOKKOS}{presets}"));
    sandbox.bare("app", "").bare_dependency("kokkos", "");
    sandbox
}

fn options_of_kokkos(sandbox: &Sandbox, variant: &str) -> Vec<String> {
    let planned = sandbox.planned(&format!("--preset {variant}"), "kokkos");
    planned.options_of(&["Kokkos", "CMAKE_CXX_STANDARD"])
}

#[test]
fn settings_become_kokkoss_options_and_the_standard_is_shared() {
    let sandbox =
        with_empty_kokkos("[preset.p]\nkokkos.archs = ['zen3']\nfor.app.cxx-standard = 20");
    let expected = [
        "CMAKE_CXX_STANDARD=20",
        "Kokkos_ARCH_ZEN3=ON",
        "Kokkos_ENABLE_OPENMP=ON",
        "Kokkos_ENABLE_SERIAL=ON",
    ];
    assert_eq!(options_of_kokkos(&sandbox, "p+kokkos-serial+kokkos-openmp"), expected);
}

#[test]
fn a_cuda_architecture_becomes_kokkoss_name_for_it() {
    let options = options_of_kokkos(&with_empty_kokkos(""), "kokkos-cuda+cuda-89");
    assert_eq!(options, ["Kokkos_ARCH_ADA89=ON", "Kokkos_ENABLE_CUDA=ON"]);
}

#[test]
fn a_hip_architecture_becomes_kokkoss_name_for_it() {
    let options = options_of_kokkos(&with_empty_kokkos(""), "kokkos-hip+hip-gfx90a");
    assert_eq!(options, ["Kokkos_ARCH_AMD_GFX90A=ON", "Kokkos_ENABLE_HIP=ON"]);
}

#[test]
fn the_sycl_back_end_chooses_the_apps_compiler() {
    let app = with_empty_kokkos("").planned("--preset kokkos-sycl", "app");
    assert!(app.variable("configure", "CXX").ends_with("icpx"));
}

#[test]
fn the_app_gets_none_of_kokkoss_options() {
    let app = with_empty_kokkos("").planned("--preset kokkos-openmp", "app");
    assert!(app.options_of(&["Kokkos"]).is_empty());
}

#[test]
fn two_standards_are_refused() {
    let sandbox =
        with_empty_kokkos("[preset.p]\nfor.app.cxx-standard = 20\nfor.kokkos.cxx-standard = 17");
    assert_snapshot!(sandbox.refuses("build --preset p").messages(), @"
    error: `kokkos` is C++17 and `app` is C++20, but they share Kokkos
     --> xtask.toml:7:24
      |
    7 | for.app.cxx-standard = 20
      |                        ^^
      |
      = help: set one `cxx-standard`, in a preset
    ");
}

#[test]
fn two_parallel_host_back_ends_are_refused() {
    let run = with_empty_kokkos("").refuses("build --preset kokkos-openmp+kokkos-threads");
    assert_snapshot!(run.messages(), @r#"
    error: Kokkos can't have both the openmp and threads back ends
     --> <built-in>/presets/kokkos.toml:7:20
      |
    7 | kokkos.backends = ["threads"]
      |                    ^^^^^^^^^
      |
      = help: build each in a variant of its own
    "#);
}

#[test]
fn a_plan_says_that_kokkos_takes_one_gpu_architecture() {
    let run = with_empty_kokkos("").ok("plan --preset kokkos-cuda+cuda-80+cuda-90");
    assert_snapshot!(run.output_lines_with("architecture"), @"
    # kokkos-cuda+cuda-80+cuda-90 can't run here: Kokkos compiles for one GPU architecture at a
        time, and this variant has several
    ");
}

#[test]
fn the_cuda_back_end_without_an_architecture_needs_a_gpu() {
    let sandbox = with_empty_kokkos("").env("CUDA_VISIBLE_DEVICES", "");
    assert_snapshot!(sandbox.refuses("build --preset kokkos-cuda").messages(), @"
    error: the CUDA architecture is `native`, but nvidia-smi shows no GPU
     |
     = help: name the architecture of the GPU that will run it, as in `cuda-80`
    ");
}

#[test]
fn an_option_that_cannot_reach_kokkos_is_warned_of() {
    let sandbox = with_empty_kokkos("[preset.stray]\noptions.Kokkos_ENABLE_OPENMP = true");
    assert_snapshot!(sandbox.ok("build --preset stray").messages(), @"
    warning: the option `Kokkos_ENABLE_OPENMP` is set on `app`, where it can't reach Kokkos
     --> xtask.toml:7:32
      |
    7 | options.Kokkos_ENABLE_OPENMP = true
      |                                ^^^^
      |
      = help: in a preset write `for.kokkos.options.Kokkos_ENABLE_OPENMP`
    warning: app defines no tests
     |
     = help: turn on its option for tests, and check that its top CMakeLists.txt calls
        enable_testing(); or set `test.enabled = false`
    warning: `app` never reads the option `Kokkos_ENABLE_OPENMP`
     --> xtask.toml:7:32
      |
    7 | options.Kokkos_ENABLE_OPENMP = true
      |                                ^^^^
      |
      = help: check its spelling and case against the project's CMakeLists.txt
    ");
}

#[test]
fn a_setting_that_reaches_no_kokkos_is_refused() {
    let sandbox =
        bare_app("kind = 'kokkos'\n[preset.p]\nfor.dependencies.kokkos.backends = ['openmp']");
    assert_snapshot!(sandbox.refuses("build --preset p").messages(), @"
    error: `kokkos.backends` reaches no Kokkos
     --> xtask.toml:5:37
      |
    5 | for.dependencies.kokkos.backends = ['openmp']
      |                                     ^^^^^^^^
      |
      = help: set it in a preset, or in the table of `app`
    ");
}

#[test]
fn nvcc_wrapper_goes_through_ccache_but_not_through_sccache() {
    let sandbox = with_empty_kokkos("[preset.sccache]\ncompiler-cache.program = 'sccache'");
    sandbox.write("kokkos/bin/nvcc_wrapper", "");
    let launchers = |cache: &str| {
        let planned = sandbox.planned(&format!("--preset kokkos-cuda+cuda-90+{cache}"), "kokkos");
        planned.options_of(&["CMAKE_CXX_COMPILER_LAUNCHER"]).len()
    };
    assert_eq!(launchers("ccache"), 1);
    assert_eq!(launchers("sccache"), 0);
}

#[test]
fn a_compiler_cache_is_left_off_where_kokkos_would_refuse_it() {
    let sandbox = bare_app("kind = 'kokkos'");
    let variant = "--preset kokkos-cuda+cuda-90+ccache";
    let run = sandbox.ok(&format!("plan {variant}"));
    assert_snapshot!(run.messages(), @"
    warning: ccache is left off for `app`, as it would break Kokkos's CUDA build
     |
     = help: ccache works with it where the compiler is nvcc_wrapper or clang
    ");
    // This is part of the name of CMake's variables, whether options or in the environment.
    assert!(!run.stdout.contains("LAUNCHER"), "{run}");
}

/// Returns the arguments that build the real Kokkos 4.4 in place of the manifest's.
fn real_kokkos(sandbox: &Sandbox) -> String {
    format!("--source kokkos={}/kokkos --until install", sandbox.kokkos_4_4())
}

#[test]
#[ignore = "needs the source of Kokkos"]
fn a_misspelt_architecture_is_refused_before_kokkos_is_configured() {
    let sandbox = with_empty_kokkos("[preset.typo]\nkokkos.archs = ['zen33']");
    let run = sandbox.refuses(&format!("build --preset typo {}", real_kokkos(&sandbox)));
    assert_snapshot!(run.messages(), @r"
    error: this version of Kokkos has no architecture ZEN33
     --> xtask.toml:7:17
      |
    7 | kokkos.archs = ['zen33']
      |                 ^^^^^^^
      |
      = help: did you mean `ZEN3`?
    ");
    run.skips_configure("kokkos");
}

#[test]
#[ignore = "needs CUDA 12, and the source of Kokkos"]
fn an_architecture_newer_than_the_pinned_version_is_refused() {
    let sandbox = with_empty_kokkos("").with_cuda(12);
    let line = format!("build --preset kokkos-cuda+cuda-87 {}", real_kokkos(&sandbox));
    assert_snapshot!(sandbox.refuses(&line).messages(), @"
    error: this version of Kokkos has no architecture AMPERE87
     |
     = help: pin a newer Kokkos, or choose among ADA89, AMPERE80, AMPERE86, HOPPER90, KEPLER30,
        KEPLER32, KEPLER35, KEPLER37, MAXWELL50, MAXWELL52, MAXWELL53, PASCAL60, PASCAL61,
        TURING75, VOLTA70, VOLTA72
    ");
}

#[test]
#[ignore = "needs CUDA 12, and the source of Kokkos"]
fn two_gpu_architectures_are_refused_with_a_matrix_as_the_cure() {
    let sandbox = with_empty_kokkos("").with_cuda(12);
    let line = format!("build --preset kokkos-cuda+cuda-80+cuda-90 {}", real_kokkos(&sandbox));
    assert_snapshot!(sandbox.refuses(&line).messages(), @r#"
    error: Kokkos compiles for one GPU architecture at a time, and this variant has several
     |
     = help: build each in a variant of its own, with a matrix: `axes = [["cuda-80",
        "cuda-90"]]`
    "#);
}

#[test]
#[ignore = "needs CUDA 12, and builds Kokkos"]
fn the_example_builds_for_sm_90_through_nvcc_wrapper() {
    let sandbox = Sandbox::new().in_repository("").with_cuda(12);
    let run = sandbox.ok(&format!(
        "build --preset kokkos-cuda+cuda-90+debug -D HEAT_TESTS=OFF {}",
        real_kokkos(&sandbox)
    ));
    for (package, library) in [("kokkos", "libkokkoscore.a"), ("heat", "libheat.a")] {
        assert_eq!(sandbox.gpu_code(&format!("{}/lib*/{library}", run.prefix(package))), "sm_90");
    }
}

#[test]
#[ignore = "builds Kokkos and Kokkos Kernels"]
fn kokkos_kernels_builds_on_the_cached_kokkos_and_a_consumer_runs() {
    let sandbox = Sandbox::new().with_shared_store();
    sandbox.kernels_consumer();
    sandbox.ok("build --only kokkos");
    sandbox.ok("build").outcome("kokkos", "cached");
    assert_eq!(sandbox.prints(""), "45");
}

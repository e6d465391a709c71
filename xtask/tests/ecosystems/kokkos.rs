use crate::support::Sandbox;

const WITH_KOKKOS: &str =
    "[project.app]\npath = 'app'\nneeds = ['kokkos']\n[dependency.kokkos]\npath = 'kokkos'\n";

fn planned_only(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{WITH_KOKKOS}{more}")).bare("app", "").bare_dependency("kokkos", "");
    sandbox
}

#[test]
fn settings_become_kokkoss_options_and_the_standard_is_shared() {
    let sandbox = planned_only(
        "[preset.p]\nkokkos.archs = ['zen3']\nfor.app.cxx-standard = 20\n[preset.clash]\nfor.kokkos.cxx-standard = 17",
    );
    let options = |variant: &str| {
        sandbox
            .planned(&format!("--preset {variant}"), "kokkos")
            .options_of(&["Kokkos", "CMAKE_CXX_STANDARD"])
    };
    assert_eq!(
        options("p+kokkos-serial+kokkos-openmp"),
        [
            "CMAKE_CXX_STANDARD=20",
            "Kokkos_ARCH_ZEN3=ON",
            "Kokkos_ENABLE_OPENMP=ON",
            "Kokkos_ENABLE_SERIAL=ON"
        ]
    );
    assert_eq!(options("kokkos-cuda+cuda-89"), ["Kokkos_ARCH_ADA89=ON", "Kokkos_ENABLE_CUDA=ON"]);
    assert_eq!(
        options("kokkos-hip+hip-gfx90a"),
        ["Kokkos_ARCH_AMD_GFX90A=ON", "Kokkos_ENABLE_HIP=ON"]
    );
    assert!(
        sandbox
            .planned("--preset kokkos-sycl", "app")
            .variable("configure", "CXX")
            .ends_with("icpx")
    );
    assert!(sandbox.planned("--preset kokkos-openmp", "app").options_of(&["Kokkos"]).is_empty());
    sandbox.refuses("build --preset p+clash").says("`kokkos` is C++17 and `app` is C++20");
}

#[test]
fn what_kokkos_cannot_do_is_refused_and_a_stray_option_is_warned_of() {
    let sandbox = planned_only("[preset.stray]\noptions.Kokkos_ENABLE_OPENMP = true");
    sandbox
        .refuses("build --preset kokkos-openmp+kokkos-threads")
        .says("both the openmp and threads back ends");
    sandbox.ok("plan --preset kokkos-cuda+cuda-80+cuda-90").says("one GPU architecture at a time");
    sandbox
        .env("CUDA_VISIBLE_DEVICES", "")
        .refuses("build --preset kokkos-cuda")
        .says("shows no GPU");
    sandbox
        .ok("build --preset stray")
        .says("where it can't reach Kokkos")
        .says("for.kokkos.options.Kokkos_ENABLE_OPENMP");
    let without_dependencies = "project.app = { path = 'app', kind = 'kokkos' }\npreset.p.for.dependencies.kokkos.backends = ['openmp']";
    sandbox
        .manifest(without_dependencies)
        .refuses("build --preset p")
        .says("`kokkos.backends` reaches no Kokkos");
}

#[test]
fn a_compiler_cache_is_left_off_where_kokkos_would_refuse_it() {
    let sandbox = planned_only("[preset.sccache]\ncompiler-cache.program = 'sccache'");
    sandbox.write("kokkos/bin/nvcc_wrapper", "");
    let launcher = |variant: &str| {
        sandbox
            .planned(&format!("--preset kokkos-cuda+cuda-90+{variant}"), "kokkos")
            .options_of(&["CMAKE_CXX_COMPILER_LAUNCHER"])
    };
    assert_eq!((launcher("ccache").len(), launcher("sccache").len()), (1, 0));
    sandbox
        .manifest("[project.app]\npath = 'app'\nkind = 'kokkos'")
        .ok("plan --preset kokkos-cuda+cuda-90+ccache")
        .says("ccache is left off for `app`")
        .never_says("LAUNCHER");
}

#[test]
#[ignore = "needs CUDA 12 and 13, and the source of Kokkos"]
fn architectures_are_checked_against_the_pinned_version() {
    let sandbox = planned_only("[preset.typo]\nkokkos.archs = ['zen33']");
    let source = format!("--source kokkos={}/kokkos --until install", sandbox.kokkos_4_4());
    sandbox
        .refuses(&format!("build --preset typo {source}"))
        .says("no architecture ZEN33")
        .says("did you mean `ZEN3`?")
        .never_says("Configuring");
    sandbox
        .with_cuda(13)
        .refuses(&format!("build --preset kokkos-cuda+cuda-100 {source}"))
        .says("no architecture BLACKWELL100")
        .says("HOPPER90");
    sandbox
        .with_cuda(12)
        .refuses(&format!("build --preset kokkos-cuda+cuda-80+cuda-90 {source}"))
        .says(r#"axes = [["cuda-80", "cuda-90"]]"#);
}

#[test]
#[ignore = "needs CUDA 12, and builds Kokkos"]
fn the_example_builds_for_sm_90_through_nvcc_wrapper() {
    let sandbox = Sandbox::new().in_repository("").with_cuda(12);
    let source = format!("--source kokkos={}/kokkos", sandbox.kokkos_4_4());
    let run = sandbox.ok(&format!(
        "build --preset kokkos-cuda+cuda-90+debug --until install -D HEAT_TESTS=OFF {source}"
    ));
    assert_eq!(
        sandbox.gpu_code(&format!("{}/lib*/libkokkoscore.a", run.prefix("kokkos"))),
        "sm_90"
    );
    assert_eq!(sandbox.gpu_code(&format!("{}/lib*/libheat.a", run.prefix("heat"))), "sm_90");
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

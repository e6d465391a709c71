use crate::support::{REPOSITORY, Sandbox, fixtures::*, items};
use insta::assert_snapshot;
use serde_json::json;

fn manifest_for(lists: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::named("Mon projét 1.0");
    sandbox.write("CMakeLists.txt", format!("\u{feff}{HEAD}{lists}").replace('\n', "\r\n"));
    sandbox.write("third_party/x/CMakeLists.txt", "find_package(AdaptiveCpp)").ok("init");
    for matrix in items(&sandbox.json("list")["matrices"]) {
        sandbox.ok(&format!("show --matrix {}", matrix["name"]));
    }
    let text = sandbox.read("xtask.toml");
    (sandbox, text)
}

/// Returns a manifest without its comments and empty lines.
fn settings_of(manifest: &str) -> String {
    let lines = manifest.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_plain_project_gets_a_short_manifest_that_turns_its_tests_on() {
    let tests = "option(P_BUILD_TESTS \"Build (all) tests\" OFF)\n\
                 option(P_BUILD_CUDA_TESTS \"\" OFF)\n\
                 if(P_BUILD_TESTS)\n\
                 enable_testing()\n\
                 add_test(NAME t COMMAND true)\n\
                 endif()";
    let (sandbox, text) = manifest_for(&format!(
        "project(p NONE)\n\
         # find_package(Kokkos)\n\
         #[[\n\
         find_package(MPI)]]\n\
         message(\"find_package(Kokkos)\")\n\
         {tests}"
    ));
    assert_snapshot!(settings_of(&text), @r#"
    [project."Mon-projét-1.0"]
    path = "."
    options.P_BUILD_TESTS = true
    [matrix.ci]
    include = ["release", "asan+ubsan+debug"]
    "#);
    assert!(text.lines().count() < 15, "{text}");
    assert_eq!(sandbox.ok("build --matrix ci").tests("passed"), ["t", "t"]);
}

#[test]
fn a_manifest_is_never_overwritten_even_from_a_subfolder() {
    let (sandbox, _) = manifest_for("project(p NONE)");
    sandbox.append("xtask.toml", "# mine");
    assert_snapshot!(sandbox.at("third_party").refuses("init").messages(), @"
    error: [TMP]/Mon projét 1.0/xtask.toml exists already
     |
     = help: edit it, or move it away to start again
    ");
    assert!(sandbox.read("xtask.toml").ends_with("# mine\n"));
}

#[test]
fn a_folder_with_no_cmake_project_is_refused() {
    assert_snapshot!(Sandbox::new().refuses("init").messages(), @"
    error: there is no xtask.toml or CMakeLists.txt in [TMP]/checkout or above it
     |
     = help: run this inside a CMake project, or name a manifest with `--manifest FILE`
    ");
}

#[test]
fn only_the_main_switch_for_tests_is_turned_on_however_it_is_declared() {
    let options = "option(MY_LIB_TESTS \"\" ${DEVELOPER})\n\
                   set(BUILD_TESTS OFF CACHE BOOL \"\")\n\
                   set(OTHERS_BUILD_TESTS OFF CACHE BOOL \"\")\n\
                   option(UNIT_TESTING \"\")\n\
                   option(VALGRIND_TESTS \"\" OFF)\n\
                   option(SKIP_TESTS \"\" OFF)\n\
                   option(X_NO_BUILD_TESTS \"\" OFF)\n\
                   option(BUILD_TESTING \"\" ON)";
    let (_, text) = manifest_for(&format!("project(my-lib NONE)\n{options}"));
    let set: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix("options.")?.strip_suffix(" = true"))
        .collect();
    assert_eq!(set, ["BUILD_TESTS", "MY_LIB_TESTS", "UNIT_TESTING"]);
    let (_, text) = manifest_for("project(Foo NONE)\noption(${PROJECT_NAME}_BUILD_TESTS \"\" OFF)");
    assert!(text.contains("options.Foo_BUILD_TESTS = true"), "{text}");
}

#[test]
fn known_dependencies_get_a_pinned_source_in_a_version_that_the_project_accepts() {
    for (wish, tag) in [
        ("", "4.5.01"),
        ("4.2 REQUIRED", "4.5.01"),
        ("4.2.1 EXACT", "4.2.01"),
        ("4.6...<5", "4.6.00"),
        ("3.4", "3.7.02"),
        ("5", "5.0.0"),
    ] {
        let (sandbox, _) =
            manifest_for(&format!("project(p CXX)\nFIND_PACKAGE (\n Kokkos {wish})"));
        let planned = sandbox.planned("", "kokkos");
        let source = planned.0["source"].as_str().unwrap();
        let expected = format!("https://github.com/kokkos/kokkos.git at {tag}");
        assert!(source.starts_with(&expected), "`{wish}` gave {source}");
    }
}

#[test]
fn a_projects_languages_and_packages_get_their_settings() {
    let (sandbox, text) = manifest_for(
        "project(p LANGUAGES CXX CUDA Fortran)\n\
         find_package(KokkosKernels)\n\
         find_package(MPI REQUIRED)",
    );
    // It names whichever MPI is installed.
    let text = text.replace(r#"mpi = "mpich""#, r#"mpi = "openmpi""#);
    assert_snapshot!(settings_of(&text), @r#"
    vars.kokkos = "4.5.01" # `--preset asan+kokkos=TAG` tries another.
    [dependency.kokkos]
    git = "https://github.com/kokkos/kokkos.git"
    ref = "${vars.kokkos}"
    [dependency.kokkos-kernels]
    git = "https://github.com/kokkos/kokkos-kernels.git"
    ref = "${vars.kokkos}"
    needs = ["kokkos"]
    [project."Mon-projét-1.0"]
    path = "."
    needs = ["kokkos", "kokkos-kernels"]
    mpi = "openmpi" # The presets `openmpi` and `mpich` choose another.
    requires.packages = { apt = ["libopenmpi-dev", "gfortran"], dnf = ["openmpi-devel", "gcc-gfortran"], brew = ["open-mpi", "gcc"] }
    [preset.cuda]
    description = "For this machine's GPU"
    inherits = ["kokkos-cuda", "cuda-native"]
    [matrix.ci]
    include = ["release", "asan+ubsan+debug", "release+kokkos-openmp"]
    "#);
    sandbox.ok("show -p cuda");
}

#[test]
fn a_project_is_not_made_its_own_dependency() {
    let (_, text) = manifest_for("project(Kokkos CXX)\nfind_package(Kokkos)");
    assert_snapshot!(settings_of(&text), @r#"
    [project."Mon-projét-1.0"]
    path = "."
    [matrix.ci]
    include = ["release", "asan+ubsan+debug"]
    "#);
}

#[test]
fn cmakes_presets_become_a_matrix() {
    let sandbox = Sandbox::new();
    let presets = json!({ "version": 3, "configurePresets": [
        { "name": "base", "hidden": true },
        { "name": "dev", "inherits": "base" },
        { "name": "windows", "condition": false },
    ]});
    sandbox
        .bare(".", "add_test(NAME t COMMAND true)")
        .write("CMakePresets.json", presets.to_string())
        .ok("init");
    assert_eq!(sandbox.ok("build --matrix cmake").report["variants"][0]["name"], "cmake:dev");
}

/// Runs `init` on an example. Git is told to take `repository` from a copy of `source`, which gets
/// the tag.
fn with_upstream(example: &str, repository: &str, source: &str, tag: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "cp -R {REPOSITORY}/examples/{example}/. . && rm -f xtask.toml && \
         cp -R {source} ../upstream"
    ));
    sandbox.commit("../upstream");
    sandbox.sh(&format!("git -C ../upstream tag {tag}"));
    let redirect = format!("url.{}/upstream.insteadOf", sandbox.top);
    sandbox
        .env("GIT_CONFIG_COUNT", 1)
        .env("GIT_CONFIG_KEY_0", redirect)
        .env("GIT_CONFIG_VALUE_0", format!("https://github.com/{repository}.git"))
}

#[test]
fn the_manifest_for_a_sycl_project_works_on_the_stand_in() {
    let sandbox = with_upstream(
        "sycl",
        "AdaptiveCpp/AdaptiveCpp",
        &format!("{REPOSITORY}/xtask/tests/stand-ins/adaptivecpp"),
        "v25.10.0",
    );
    sandbox.ok("init");
    sandbox.ok("test -v -- -V").says("targets=omp backends=omp");
}

#[test]
#[ignore = "builds Kokkos"]
fn the_manifest_for_a_kokkos_project_works() {
    let source = Sandbox::new().kokkos_4_4().join("kokkos");
    let sandbox = with_upstream("heat", "kokkos/kokkos", source.as_str(), "4.5.01");
    sandbox.ok("init");
    // Only the tests need GoogleTest, which is in the manifest unless this machine has it.
    let manifest = sandbox.read("xtask.toml");
    assert!(manifest.contains("[dependency.googletest]") || manifest.contains("libgmock-dev"));
    sandbox.manifest(&manifest.replace(r#", "googletest"]"#, "]"));
    let prefix = sandbox.ok("build -p debug -D HEAT_TESTS=OFF --until install").prefix("checkout");
    assert!(sandbox.sh(&format!("{prefix}/bin/heat-solve 8 0.01")).starts_with("Serial"));
}

#[test]
#[ignore = "needs MPI"]
fn the_manifest_for_an_mpi_project_works() {
    let sandbox = Sandbox::new()
        .env("OMPI_MCA_btl", "self,vader")
        .env("OMPI_MCA_oob_tcp_if_include", "lo")
        .env("UCX_TLS", "self,sm")
        .env("HYDRA_IFACE", "lo");
    sandbox.sh(&format!(
        "cp {REPOSITORY}/examples/mpi/CMakeLists.txt {REPOSITORY}/examples/mpi/ring.c ."
    ));
    sandbox.ok("init");
    assert_eq!(sandbox.ok("build").tests("passed").len(), 1);
}

#[test]
fn with_cargo_it_adds_only_what_is_missing() {
    let sandbox = Sandbox::new();
    sandbox
        .bare(".", "")
        .manifest("# mine")
        .write("Cargo.toml", "# mine")
        .write(".cargo/config.toml", "# mine");
    let run = sandbox.ok("init --cargo").masking(REPOSITORY, "[REPOSITORY]");
    assert_snapshot!(run.messages(), @r#"
    Created [TMP]/checkout/xtask/Cargo.toml
    Created [TMP]/checkout/xtask/.gitignore
    warning: .cargo/config.toml exists, and is left as it is
     |
     = help: it needs:
             [alias]
             xtask = "run --manifest-path xtask/Cargo.toml --"
    Created [TMP]/checkout/xtask/src/main.rs
    Created [TMP]/checkout/scripts/onboard.sh
    warning: xtask/Cargo.toml takes xtask from [REPOSITORY], as this one was built there
     |
     = help: before you commit it, name xtask's git URL there instead
    Note next, run `cargo xtask build --preset asan`
    "#);
    assert_eq!(sandbox.sh("cat xtask.toml Cargo.toml .cargo/config.toml"), "# mine".repeat(3));
    sandbox.sh("test -x scripts/onboard.sh && grep -q workspace xtask/Cargo.toml");
}

#[test]
fn with_cargo_it_hides_no_config_that_has_the_older_name() {
    let sandbox = Sandbox::new();
    sandbox.bare(".", "").manifest("# mine").write(".cargo/config", "# mine");
    let run = sandbox.ok("init --cargo").masking(REPOSITORY, "[REPOSITORY]");
    assert_snapshot!(run.messages(), @r#"
    Created [TMP]/checkout/Cargo.toml
    Created [TMP]/checkout/xtask/Cargo.toml
    warning: .cargo/config exists, and is left as it is
     |
     = help: it needs:
             [alias]
             xtask = "run --package xtask --"

             [build]
             target-dir = "build/.xtask/cargo"
    Created [TMP]/checkout/xtask/src/main.rs
    Created [TMP]/checkout/scripts/onboard.sh
    warning: xtask/Cargo.toml takes xtask from [REPOSITORY], as this one was built there
     |
     = help: before you commit it, name xtask's git URL there instead
    Note next, run `cargo xtask build --preset asan`
    "#);
    assert!(!sandbox.exists(".cargo/config.toml"));
}

#[test]
fn without_a_manifest_a_package_that_is_not_found_points_to_init() {
    let sandbox = Sandbox::new();
    sandbox.bare(".", "find_package(AdaptiveCpp REQUIRED)");
    sandbox.fails("build").says("`xtask init` writes a manifest");
    assert!(!sandbox.manifest("[project.p]").fails("build").stderr.contains("xtask init"));
}

#[test]
fn what_init_could_not_work_out_is_said_and_a_bundled_projects_needs_are_its_own() {
    let sandbox = Sandbox::new();
    sandbox.bare(
        ".",
        "include(cmake/versions.cmake)\nfind_package(Kokkos ${LEAST})\nfind_package(FFTW)",
    );
    sandbox.write("cmake/versions.cmake", "set(LEAST 5.0.0)").write("libs/json/LICENSE", "");
    sandbox.bare("libs/json", "option(BUILD_TESTS \"\" OFF)\nfind_package(Boost)");
    assert_snapshot!(sandbox.ok("init").messages(), @"
    Note the project may also look for FFTW: install what you need, or make it a dependency
    Created [TMP]/checkout/xtask.toml
    Note next, run `xtask build --preset asan`
    ");
    let manifest = sandbox.read("xtask.toml");
    assert!(manifest.contains(r#"vars.kokkos = "5.0.0""#) && !manifest.contains("BUILD_TESTS"));
}

use crate::support::{REPOSITORY, Sandbox, fixtures::*, items};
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

#[test]
fn a_plain_project_gets_a_short_manifest_that_turns_its_tests_on_and_is_never_overwritten() {
    let tests = "option(P_BUILD_TESTS \"Build (all) tests\" OFF)\noption(P_BUILD_CUDA_TESTS \"\" OFF)\nif(P_BUILD_TESTS)\nenable_testing()\nadd_test(NAME t COMMAND true)\nendif()";
    let (sandbox, text) = manifest_for(&format!(
        "project(p NONE)\n# find_package(Kokkos)\n#[[\nfind_package(MPI)]]\nmessage(\"find_package(Kokkos)\")\n{tests}"
    ));
    assert!(
        text.lines().count() < 15
            && !["kokkos", "mpi", "adaptivecpp", "CUDA"].iter().any(|word| text.contains(word)),
        "{text}"
    );
    assert_eq!(sandbox.ok("build --matrix ci").tests("passed"), ["t", "t"]);
    sandbox.append("xtask.toml", "# mine").at("third_party").refuses("init").says("exists already");
    assert!(sandbox.read("xtask.toml").ends_with("# mine\n"));
    Sandbox::new().refuses("init").says("inside a CMake project");
}

#[test]
fn only_the_main_switch_for_tests_is_turned_on_however_it_is_declared() {
    let options = "option(MY_LIB_TESTS \"\" ${DEVELOPER})\nset(B_BUILD_TESTS OFF CACHE BOOL \"\")\noption(UNIT_TESTING \"\")\n\
                   option(VALGRIND_TESTS \"\" OFF)\noption(SKIP_TESTS \"\" OFF)\noption(X_NO_BUILD_TESTS \"\" OFF)\noption(BUILD_TESTING \"\" ON)";
    let (_, text) = manifest_for(&format!("project(my-lib NONE)\n{options}"));
    let set: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix("options.")?.strip_suffix(" = true"))
        .collect();
    assert_eq!(set, ["B_BUILD_TESTS", "MY_LIB_TESTS", "UNIT_TESTING"]);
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
        sandbox.ok("plan").says(&format!("https://github.com/kokkos/kokkos.git at {tag}"));
    }
    let (sandbox, text) = manifest_for(
        "project(p LANGUAGES CXX CUDA Fortran)\nfind_package(KokkosKernels)\nfind_package(MPI REQUIRED)",
    );
    assert!(
        [
            "kokkos/kokkos-kernels.git",
            "mpi = ",
            "gfortran",
            r#"inherits = ["kokkos-cuda", "cuda-native"]"#
        ]
        .iter()
        .all(|part| text.contains(part)),
        "{text}"
    );
    sandbox.ok("show -p cuda");
    assert!(!manifest_for("project(Kokkos CXX)\nfind_package(Kokkos)").1.contains("[dependency"));
}

#[test]
fn cmakes_presets_become_a_matrix() {
    let sandbox = Sandbox::new();
    let presets = json!({ "version": 3, "configurePresets": [{ "name": "base", "hidden": true }, { "name": "dev", "inherits": "base" }, { "name": "windows", "condition": false }] });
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
    sandbox.sh(&format!("cp -R {REPOSITORY}/examples/{example}/. . && rm -f xtask.toml && cp -R {source} ../upstream"));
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
        "v24.06.0",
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
    sandbox
        .ok("init --cargo")
        .says(".cargo/config.toml exists")
        .says("run --manifest-path xtask/Cargo.toml");
    assert_eq!(sandbox.sh("cat xtask.toml Cargo.toml .cargo/config.toml"), "# mine".repeat(3));
    sandbox
        .sh("test -x scripts/onboard.sh && grep -q workspace xtask/Cargo.toml && mv .cargo/config.toml .cargo/config");
    sandbox.ok("init --cargo").says(".cargo/config exists");
    assert!(!sandbox.exists(".cargo/config.toml"));
}

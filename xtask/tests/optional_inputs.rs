//! A dependency is built once for every MPI and GPU, unless it could use them.

use crate::support::{Sandbox, fixtures::*, items, named};
use insta::assert_snapshot;

/// The presets `one` and `other` each choose an MPI, whose programs only print its name.
fn with_two_mpis(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut manifest = String::from("[project.app]\npath = 'app'\nneeds = ['dep']\n");
    manifest += "test.enabled = false\n[dependency.dep]\npath = 'dep'\n";
    for name in ["one", "other"] {
        for program in ["mpicc", "mpiexec"] {
            sandbox.script(&format!("../{name}/bin/{program}"), &format!("echo {name} 1.0"));
        }
        manifest += &format!("[preset.{name}]\nmpi = '../{name}'\n");
    }
    sandbox.manifest(&manifest).bare("app", "").bare_dependency("dep", body);
    sandbox
}

fn outcomes(sandbox: &Sandbox, variants: &[&str]) -> String {
    let outcome = |variant: &&str| {
        let run = sandbox.ok(&format!("build -p {variant}"));
        run.package("dep")["outcome"].as_str().unwrap().to_owned()
    };
    variants.iter().map(outcome).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_dependency_that_uses_neither_is_built_once_whichever_variant_comes_first() {
    for observe in ["on", "off"] {
        let sandbox = with_two_mpis("").env("XTASK_OBSERVE", observe);
        let variants = ["one", "other", "default", "hip-gfx906"];
        assert_eq!(outcomes(&sandbox, &variants), "built cached cached cached");
        assert_eq!(outcomes(&sandbox.with_cache("second"), &["default", "one"]), "built cached");
    }
}

#[test]
fn each_way_of_asking_for_the_mpi_gets_a_build_for_each() {
    for body in [
        "message(${MPI_C_COMPILER} .)",
        "set(language C)\nmessage(${MPI_${language}_COMPILER} .)",
        "message($ENV{MPICC} .)",
        "configure_file(config.h.in config.h)",
        "find_package(MPI)",
        "add_custom_target(wrapped ALL sh ${CMAKE_SOURCE_DIR}/compile)",
    ] {
        let sandbox = with_two_mpis(body);
        sandbox.write("dep/config.h.in", "@MPIEXEC_EXECUTABLE@");
        sandbox.script("dep/compile", "${MPICC:-true}");
        let variants = ["default", "one", "other", "one", "one+hip-gfx906"];
        assert_eq!(outcomes(&sandbox, &variants), "built built built cached cached", "{body}");
        let unobserved = sandbox.with_cache("second").env("XTASK_OBSERVE", "off");
        assert_eq!(outcomes(&unobserved, &variants[..2]), "built built", "{body}");
    }
}

#[test]
fn a_rebuild_names_the_optional_input_that_changed() {
    let sandbox = with_two_mpis("message(${GPU_TARGETS} .)");
    sandbox.ok("build -p hip-gfx906+one");
    assert_snapshot!(sandbox.ok("build -p hip-gfx90a+other").messages(), @"
    Rebuilding dep: options.AMDGPU_TARGETS changed: `gfx906` -> `gfx90a`;
        options.CMAKE_HIP_ARCHITECTURES changed: `gfx906` -> `gfx90a`; options.GPU_TARGETS
        changed: `gfx906` -> `gfx90a`
    ");
}

#[test]
fn a_dependency_on_one_that_uses_the_mpi_is_built_against_each() {
    let sandbox = with_two_mpis("");
    let manifest =
        sandbox.read("xtask.toml").replace("path = 'dep'", "path = 'dep'\nneeds = ['base']");
    sandbox.manifest(&format!("{manifest}[dependency.base]\npath = 'base'"));
    sandbox.bare_dependency("base", "message(${MPI_C_COMPILER})");
    assert_eq!(outcomes(&sandbox, &["one", "other", "one"]), "built built cached");
}

#[test]
fn a_remote_keeps_a_build_for_each_mpi_that_is_used() {
    let sandbox = with_two_mpis(
        "file(WRITE ${PROJECT_BINARY_DIR}/mpi ${MPI_C_COMPILER})
         install(FILES ${PROJECT_BINARY_DIR}/mpi DESTINATION .)",
    );
    let sandbox = sandbox.env("XTASK_REMOTE", sandbox.top.join("remote"));
    sandbox.ok("build -p one -p other --push");
    let elsewhere = sandbox.with_cache("elsewhere");
    for name in ["other", "one"] {
        let prefix =
            elsewhere.ok(&format!("build -p {name}")).outcome("dep", "restored").prefix("dep");
        assert_eq!(sandbox.read(prefix.join("mpi")), sandbox.top.join(name).join("bin/mpicc"));
    }
}

#[test]
fn a_plan_and_the_key_of_a_ci_cache_keep_the_mpis_apart() {
    let sandbox = with_two_mpis("");
    assert_ne!(sandbox.ok("cache key -p one").stdout, sandbox.ok("cache key -p other").stdout);
    let plan = sandbox.json("plan -p one -p other");
    let prefixes: Vec<_> =
        items(&plan["variants"]).map(|it| &named(&it["packages"], "dep")["prefix"]).collect();
    assert_ne!(prefixes[0], prefixes[1]);
}

#[test]
fn a_record_that_does_not_say_what_was_unused_serves_only_its_own_inputs() {
    let sandbox = with_two_mpis("");
    sandbox.ok("build");
    let file = sandbox.sh("ls ../cache/v1/records/dep/*.json");
    let mut record: serde_json::Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    assert!(record.as_object_mut().unwrap().remove("unused-inputs").is_some());
    sandbox.write(&file, record.to_string());
    assert_eq!(outcomes(&sandbox, &["default", "one"]), "cached built");
}

#[test]
#[ignore = "needs CUDA 13"]
fn only_a_dependency_that_enables_cuda_is_built_for_each_architecture() {
    let sandbox = Sandbox::new().with_cuda(13);
    sandbox.app_and_dep().manifest(&APP_AND_DEP.replace("needs", "test.enabled = false\nneeds"));
    assert_eq!(outcomes(&sandbox, &["cuda-80", "cuda-90", "default"]), "built cached cached");
    sandbox.library("dep", "enable_language(CUDA)", "1");
    assert_eq!(outcomes(&sandbox, &["cuda-80", "cuda-90"]), "built built");
}

#[test]
#[ignore = "needs Open MPI and MPICH, and builds Kokkos and GoogleTest"]
fn the_real_kokkos_needs_no_mpi_and_the_real_googletest_no_gpu() {
    let sandbox = Sandbox::new().in_repository(".").with_cuda(13);
    sandbox.ok("build --only kokkos --only googletest -p openmpi");
    sandbox.ok("build --only kokkos -p mpich").outcome("kokkos", "cached");
    sandbox.ok("build --only googletest -p mpich+cuda-90").outcome("googletest", "cached");
}

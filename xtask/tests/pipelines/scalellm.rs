use super::checkout;
use crate::support::{
    Sandbox,
    fixtures::HEAD,
    items,
    plans::{Planned, words},
    tools,
};

/// Stands in for the container: it takes the same flags, and lets no variable and no folder through
/// by itself.
fn container_script(sandbox: &Sandbox, path: &str) {
    let body = format!(
        "test \"$1\" = -ni && shift\n\
         if [ \"$1\" = -o ]; then gpus=$2; shift 2; fi\n\
         cd / && exec env -i HOME=\"$HOME\" GPUS=\"$gpus\" PATH={path}\"$PATH\" \"$@\""
    );
    sandbox.script("tools/run_in_docker.sh", &body);
}

#[test]
fn the_plan_is_the_workflow() {
    let sandbox = checkout("scalellm");
    container_script(&sandbox, "");
    let plan = sandbox.json("plan");
    let [variant] = &plan["variants"].as_array().unwrap()[..] else { panic!("{plan}") };
    let (project, script) =
        (Planned::of(variant, "scalellm"), sandbox.root.join("tools/run_in_docker.sh"));
    for command in items(&project.0["commands"]) {
        let more: &[&str] = if command["phase"] == "test" { &["-o", "--gpus=all"] } else { &[] };
        assert_eq!(words(&command["wrapper"]), [&[script.as_str(), "-ni"], more].concat());
    }
    let folders = [".vcpkg/bincache", ".ccache", ".deps"]
        .map(|folder| format!("{}/../../ci_cache/{folder}", sandbox.root));
    assert_eq!(
        words(&project.0["commands"][0]["argv"]),
        ["mkdir", "-p", &folders[0], &folders[1], &folders[2]]
    );
    for phase in ["configure", "build", "test"] {
        let variables =
            ["VCPKG_DEFAULT_BINARY_CACHE", "DEPENDENCES_ROOT", "BUILD_TYPE", "CCACHE_MAXSIZE"]
                .map(|name| project.variable(phase, name));
        assert_eq!(variables, [&folders[0], &folders[2], "Release", "25600Mi"]);
        assert_eq!(
            project.variable(phase, "CCACHE_DIR"),
            sandbox.top.join("checkout/runner/ci_cache/.ccache")
        );
    }
    assert!(
        project.line("configure", "cmake").contains("-G Ninja")
            && project.line("build", "cmake").ends_with("--target all")
    );
    assert_eq!(
        project.options_of(&["CMAKE_CUDA_ARCH", "CMAKE_BUILD_TYPE"]),
        ["CMAKE_BUILD_TYPE=Release", "CMAKE_CUDA_ARCHITECTURES=80"]
    );
    assert!(project.line("test", "ctest").contains("-C Release --output-on-failure"));
    assert_eq!(
        project.0["timeouts"],
        serde_json::json!({ "configure": 3600.0, "build": 3600.0, "test": 600.0 })
    );
    assert_eq!((&variant["timeout"], project.commands("install").count()), (&4200.0.into(), 0));
}

#[test]
#[ignore = "needs CUDA 13 and ccache"]
fn it_runs_through_the_wrapper_with_the_real_nvcc() {
    let sandbox = checkout("scalellm");
    container_script(&sandbox, &format!("{}/bin:", tools::prefix("cuda-13")));
    let lists = "project(llm CXX CUDA)\n\
                 enable_testing()\n\
                 if(NOT IS_DIRECTORY $ENV{VCPKG_DEFAULT_BINARY_CACHE} OR NOT \"$ENV{GPUS}\" \
                 STREQUAL \"\")\n\
                 message(FATAL_ERROR)\n\
                 endif()\n\
                 add_executable(kernels kernels.cu)\n\
                 add_test(NAME kernels COMMAND kernels)\n\
                 add_test(NAME gpus COMMAND sh -c \"test $GPUS = --gpus=all\")";
    sandbox.write("../source/CMakeLists.txt", format!("{HEAD}{lists}")).write(
        "../source/kernels.cu",
        "__global__ void attend(float *x) { *x = 1; }\nint main() {}",
    );
    assert_eq!(
        sandbox.ok("build --source scalellm=../source").tests("passed"),
        ["gpus", "kernels"]
    );
    assert_eq!(sandbox.gpu_code("build/ci/scalellm/kernels"), "sm_80");
    assert!(sandbox.sh("ccache -d ../../ci_cache/.ccache --print-stats").contains("cache_miss\t1"));
}

/// Like the project's own script, this one shares only the checkout and its cache.
#[test]
#[ignore = "needs Docker's engine"]
fn docker_runs_it_through_a_wrapper_of_the_projects_own() {
    let sandbox = checkout("scalellm");
    let script = r#"
        test "$1" = -ni && shift
        if [ "$1" = -o ]; then gpus=$2; shift 2; fi
        top=$(cd "$(dirname "$0")/../../.." && pwd)
        exec docker run --rm --network=none --pull=never -u "$(id -u):$(id -g)" -v "$top:$top" \
            -w "$PWD" -e "GPUS=$gpus" localhost/xtask-test "$@""#;
    sandbox.script("tools/run_in_docker.sh", script);
    // The image has gcc and Make, and nothing more.
    let plain = "[preset.plain]\ngenerator = 'make'\nreset = ['compiler-cache', 'cuda.archs']";
    let lists = r#"project(llm C)
        enable_testing()
        add_executable(llm llm.c)
        add_test(NAME llm COMMAND llm)
        add_test(NAME inside COMMAND sh -c "test -e /is-the-image && test $GPUS = --gpus=all")"#;
    sandbox.write("xtask.local.toml", plain).write("CMakeLists.txt", format!("{HEAD}{lists}"));
    sandbox.write("llm.c", "int main(void) { return 0; }");
    assert_eq!(sandbox.ok("build -p ci+plain").tests("passed"), ["inside", "llm"]);
    sandbox.write("llm.c", "int main(void) { return 1; }");
    assert_eq!(sandbox.fails("build -p ci+plain").tests("failed"), ["llm"]);
}

//! hipcc is real. A script stands in for the list of GPUs.

use super::bare_app;
use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

fn hip_app() -> Sandbox {
    let lists = r"
        project(app CXX)
        add_executable(app main.cpp)
        install(TARGETS app)";
    let main = r"
        #include <hip/hip_runtime.h>
        __global__ void fill(int *x) { x[threadIdx.x] = 1; }
        int main() { fill<<<1, 1>>>(nullptr); }";
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).write("app/CMakeLists.txt", format!("{HEAD}{lists}"));
    sandbox.write("app/main.cpp", main);
    sandbox
}

#[test]
#[ignore = "needs hipcc"]
fn hipcc_compiles_for_exactly_the_requested_architecture() {
    let sandbox = hip_app();
    let prefix = sandbox.ok("build --until install --preset hipcc+hip-gfx906").prefix("app");
    let targets =
        sandbox.sh(&format!("grep -ao 'amdhsa--gfx[0-9a-f]*' {prefix}/bin/app | sort -u"));
    assert_eq!(targets, "amdhsa--gfx906");
}

#[test]
#[ignore = "needs hipcc"]
fn an_architecture_that_hipcc_lacks_is_refused() {
    let sandbox = hip_app();
    let run = sandbox.refuses("build --preset hipcc+hip-gfx999");
    assert_snapshot!(run.masking(sandbox.sh("command -v hipcc"), "[HIPCC]").messages(), @r"
    error: [HIPCC] can't compile for the architecture gfx999
     |
     = help: `rocminfo` names a GPU's architecture; a new GPU needs a new ROCm
    ");
}

fn with_gfx90a() -> Sandbox {
    let sandbox = bare_app("");
    sandbox.script("../bin/rocm_agent_enumerator", "echo gfx000; echo gfx90a");
    sandbox.path_first(sandbox.top.join("bin"))
}

#[test]
fn native_is_the_gpus_architecture() {
    let planned = with_gfx90a().planned("--preset hip-native", "app");
    assert_eq!(planned.options()["CMAKE_HIP_ARCHITECTURES"], "gfx90a");
}

#[test]
fn code_for_another_gpu_is_refused() {
    assert_snapshot!(with_gfx90a().refuses("build --preset hip-gfx906").messages(), @"
    error: code for gfx906 can't run on this machine's GPU, which is gfx90a
     |
     = help: build with `hip-gfx90a` or `hip-native`, or stop before the tests with `--until
        install`
    ");
}

#[test]
fn native_is_refused_when_no_gpu_is_visible() {
    let run = with_gfx90a().env("HIP_VISIBLE_DEVICES", "").refuses("build --preset hip-native");
    assert_snapshot!(run.messages(), @"
    error: the HIP architecture is `native`, but there is no AMD GPU here
     |
     = help: name the architecture of the GPU that will run it, as in `hip-gfx90a`
    ");
}

#[test]
fn a_products_name_is_no_architecture() {
    assert_snapshot!(with_gfx90a().refuses("build --preset hip-mi250").messages(), @"
    error: `mi250` is not a HIP architecture
     |
     = help: write one such as gfx906, gfx90a:xnack+ or native
    ");
}

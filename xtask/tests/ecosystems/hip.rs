use crate::support::{Sandbox, fixtures::*};

#[test]
#[ignore = "needs hipcc"]
fn hipcc_compiles_for_exactly_the_requested_architecture() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).write(
        "app/CMakeLists.txt",
        format!("{HEAD}project(app CXX)\nadd_executable(app main.cpp)\ninstall(TARGETS app)"),
    );
    sandbox.write("app/main.cpp", "#include <hip/hip_runtime.h>\n__global__ void fill(int *x) { x[threadIdx.x] = 1; }\nint main() { fill<<<1, 1>>>(nullptr); }");
    let prefix = sandbox.ok("build --until install --preset hipcc+hip-gfx906").prefix("app");
    assert_eq!(
        sandbox.sh(&format!("grep -ao 'amdhsa--gfx[0-9a-f]*' {prefix}/bin/app | sort -u")),
        "amdhsa--gfx906"
    );
    sandbox
        .refuses("build --preset hipcc+hip-gfx999")
        .says("can't compile for the architecture gfx999");
}

#[test]
fn the_gpu_decides_native_and_refuses_code_for_another() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(APP)
        .bare("app", "add_test(NAME fine COMMAND true)")
        .script("../bin/rocm_agent_enumerator", "echo gfx000; echo gfx90a");
    let sandbox = sandbox.path_first(sandbox.top.join("bin"));
    assert_eq!(
        sandbox.planned("--preset hip-native", "app").options()["CMAKE_HIP_ARCHITECTURES"],
        "gfx90a"
    );
    sandbox
        .refuses("build --preset hip-gfx906")
        .says("can't run on this machine's GPU, which is gfx90a");
    sandbox
        .env("HIP_VISIBLE_DEVICES", "")
        .refuses("build --preset hip-native")
        .says("shows no AMD GPU");
    sandbox.refuses("build --preset hip-mi250").says("`mi250` is no HIP architecture");
}

use super::{checkout, sorted};
use crate::support::{
    REPOSITORY, Sandbox,
    fixtures::HEAD,
    items,
    plans::{Planned, words},
};

const CPU_ONLY: &str = "omp +lib ./sycl_tests -t !group_functions_tests/* -t !extension_tests/* \
                        -t !kernel_invocation_tests/hierarchical*";

/// A test tree's name, options, and each run as its visibility mask, `+lib` for the library path,
/// and its command.
type Tree = (&'static str, &'static str, &'static [&'static str]);

const JOBS: [(&str, &str, &[Tree]); 3] = [
    (
        "16",
        "WITH_CUDA_BACKEND=ON WITH_ROCM_BACKEND=ON CUDA_TOOLKIT_ROOT_DIR=/opt/cuda-11.0 \
         ROCM_PATH=/opt/rocm",
        &[
            (
                "explicit",
                "ACPP_TARGETS=omp;cuda.explicit-multipass:sm_61;hip:gfx906",
                &["omp;cuda ./sycl_tests"],
            ),
            (
                "integrated",
                "ACPP_TARGETS=omp;cuda:sm_61 WITH_PSTL_TESTS=ON",
                &["omp;cuda ./sycl_tests", "omp;cuda ./pstl_tests", "omp +lib ./sycl_tests"],
            ),
            (
                "sscp",
                "ACPP_TARGETS=generic WITH_PSTL_TESTS=ON",
                &["omp;cuda ./pstl_tests", CPU_ONLY, "omp +lib ./pstl_tests"],
            ),
        ],
    ),
    (
        "3",
        "WITH_CUDA_BACKEND=ON WITH_ROCM_BACKEND=ON CUDA_TOOLKIT_ROOT_DIR=/opt/cuda-11.0 \
         ROCM_PATH=/opt/rocm",
        &[
            (
                "explicit",
                "ACPP_TARGETS=omp;hip.explicit-multipass:gfx906;cuda:sm_61",
                &["omp;hip ./sycl_tests"],
            ),
            ("integrated", "ACPP_TARGETS=omp;hip:gfx906", &["omp;hip ./sycl_tests"]),
            ("sscp", "ACPP_TARGETS=generic WITH_PSTL_TESTS=ON", &["omp;hip ./pstl_tests"]),
        ],
    ),
    (
        "3",
        "WITH_LEVEL_ZERO_BACKEND=ON WITH_OPENCL_BACKEND=ON",
        &[(
            "sscp",
            "ACPP_TARGETS=generic WITH_PSTL_TESTS=ON",
            &["omp;ze ./pstl_tests", "omp;ocl:Graphics.* ./pstl_tests"],
        )],
    ),
];

/// Makes the toolchain's compiler say that it is this version of clang.
fn pose_as_clang(sandbox: &Sandbox, version: u32) {
    let macros = format!(
        "-D__clang__ -D__clang_major__={version} -D__clang_minor__=0 -D__clang_patchlevel__=0"
    );
    let compiler = sandbox.script(
        "../clang++",
        &format!("case $1 in -dM) exec g++ {macros} \"$@\" ;; esac\nexec g++ \"$@\""),
    );
    sandbox.write("xtask.local.toml", format!("toolchain.llvm.cxx = '{compiler}'"));
}

#[test]
fn the_plan_is_the_workflow() {
    let sandbox = checkout("adaptivecpp");
    let plan = sandbox.bare("tests", "").json("plan -j 64 --matrix gpus");
    assert_eq!(items(&plan["variants"]).count(), JOBS.len());
    for (variant, (jobs, options, trees)) in items(&plan["variants"]).zip(JOBS) {
        let (compiler, own) = (
            Planned::of(variant, "adaptivecpp"),
            ["WITH_", "ACPP_", "CLANG_", "LLVM_", "CUDA_", "ROCM_"],
        );
        let llvm = "CLANG_EXECUTABLE_PATH=/usr/bin/clang++-15 LLVM_DIR=/usr/lib/llvm-15/cmake";
        assert_eq!(compiler.options_of(&own), sorted(&format!("{options} {llvm}")));
        assert_eq!(compiler.variable("configure", "CXX"), "/usr/bin/clang++-15");
        assert!(compiler.line("build", "cmake").ends_with(&format!("--parallel {jobs}")));
        let copies = compiler.commands("install").any(|command| {
            command["shell"].as_str().unwrap().contains("/libcuda.* \"$1\"' /.singularity.d/libs")
        });
        assert_eq!(
            (copies, items(&variant["packages"]).count()),
            (variant["name"] == "nvidia", trees.len() + 1)
        );
        for (name, options, runs) in trees {
            let tree = Planned::of(variant, name);
            assert_eq!(tree.options_of(&own), sorted(options));
            assert_eq!(tree.options()["CMAKE_PREFIX_PATH"], compiler.prefix());
            let target = if variant["name"] == "intel" { " --target pstl_tests" } else { "" };
            assert!(tree.line("build", "cmake").ends_with(&format!("--parallel {jobs}{target}")));
            let describe = |run: &serde_json::Value| {
                let library =
                    if run["env"]["LD_LIBRARY_PATH"] == format!("{}/lib", compiler.prefix()) {
                        " +lib"
                    } else {
                        ""
                    };
                assert_eq!(run["cwd"], tree.0["build"]);
                format!(
                    "{}{library} {}",
                    run["env"]["ACPP_VISIBILITY_MASK"].as_str().unwrap(),
                    words(&run["argv"]).join(" ")
                )
            };
            assert_eq!(tree.commands("test").map(describe).collect::<Vec<_>>(), *runs);
        }
    }
    pose_as_clang(&sandbox, 13);
    assert_eq!(sandbox.json("plan --preset nvidia")["variants"][0]["skipped"][0]["name"], "sscp");
}

#[test]
fn it_runs_on_the_stand_in() {
    let sandbox = checkout("adaptivecpp");
    pose_as_clang(&sandbox, 15);
    sandbox
        .append("xtask.local.toml", &format!("vars.driver-libs = '{}/driver'", sandbox.root))
        .write("driver/libcuda.so.1", "");
    let lists = "project(tests CXX)\n\
                 find_package(AdaptiveCpp REQUIRED)\n\
                 set(programs sycl_tests)\n\
                 if(WITH_PSTL_TESTS)\n\
                 list(APPEND programs pstl_tests)\n\
                 endif()\n\
                 foreach(program ${programs})\n\
                 add_executable(${program} main.cpp)\n\
                 add_sycl_to_target(TARGET ${program} SOURCES main.cpp)\n\
                 endforeach()";
    sandbox.write("tests/CMakeLists.txt", format!("{HEAD}{lists}"));
    sandbox.write(
        "tests/main.cpp",
        "#include <stdio.h>\n\
         #include <sycl/sycl.hpp>\n\
         int main(int, char **words) { sycl::queue queue; while (*++words) puts(*words); }",
    );
    let sandbox = sandbox.env("STAND_IN_GPUS", "cuda hip ocl ze");
    let source = format!("--source adaptivecpp={REPOSITORY}/xtask/tests/stand-ins/adaptivecpp");
    let run = sandbox.ok(&format!("build -v --matrix gpus {source}"));
    assert_eq!(run.tests("passed").len(), 12);
    run.says("targets=omp;hip.explicit-multipass:gfx906;cuda:sm_61")
        .says("mask=omp;ocl:Graphics.*")
        .says("] !kernel_invocation_tests/hierarchical*\n");
    assert!(
        sandbox.exists("build/nvidia/install/adaptivecpp/lib/libcuda.so.1")
            && !sandbox.exists("build/intel/sscp/sycl_tests")
    );

    let manifest = sandbox.read("xtask.toml");
    sandbox.manifest(&manifest.replace("LEVEL_ZERO_BACKEND = true", "LEVEL_ZERO_BACKEND = false"));
    sandbox.refuses(&format!("build --preset intel {source}")).says("finds no GPU for `omp;ze`");
}

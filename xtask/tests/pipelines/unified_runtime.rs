use super::{checkout, sorted};
use crate::support::{
    fixtures::HEAD,
    items,
    plans::{Planned, words},
};

/// The system, build type and C++ compiler, and then libbacktrace, pool tracking and the latency
/// histogram.
const ROWS: [[&str; 6]; 13] = [
    ["20.04", "Debug", "g++", "OFF", "ON", "OFF"],
    ["20.04", "Debug", "g++", "OFF", "OFF", "OFF"],
    ["20.04", "Release", "g++", "OFF", "ON", "OFF"],
    ["20.04", "Release", "g++", "OFF", "OFF", "OFF"],
    ["22.04", "Debug", "g++", "OFF", "ON", "OFF"],
    ["22.04", "Debug", "g++", "OFF", "OFF", "OFF"],
    ["22.04", "Release", "g++", "OFF", "ON", "OFF"],
    ["22.04", "Release", "g++", "OFF", "OFF", "OFF"],
    ["22.04", "Release", "clang++", "OFF", "", ""],
    ["22.04", "Release", "g++", "ON", "", ""],
    ["22.04", "Release", "clang++", "ON", "", ""],
    ["20.04", "Release", "g++-7", "", "", ""],
    ["22.04", "Release", "clang++", "", "", "ON"],
];

#[test]
fn the_plan_is_the_workflow() {
    let sandbox = checkout("unified-runtime").env("HOME", "/home/runner");
    let plan = sandbox.json("plan --matrix ubuntu");
    assert_eq!(items(&plan["variants"]).count(), ROWS.len());
    for (variant, [os, build_type, cxx, backtrace, pools, latency]) in
        items(&plan["variants"]).zip(ROWS)
    {
        let (project, is_new) = (Planned::of(variant, "unified-runtime"), os == "22.04");
        let mut options = format!(
            "CMAKE_BUILD_TYPE={build_type} UR_ENABLE_TRACING=ON UR_BUILD_TESTS=ON \
             UR_FORMAT_CPP_STYLE=OFF "
        );
        options += &match is_new {
            true => format!(
                "UR_DEVELOPER_MODE=ON UR_CONFORMANCE_TEST_LOADER=OFF UR_DPCXX={}/bin/clang++",
                Planned::of(variant, "dpcpp").prefix()
            ),
            false => "UR_DEVELOPER_MODE=OFF".into(),
        };
        let axes = [
            ("VAL_USE_LIBBACKTRACE_BACKTRACE", backtrace),
            ("UMF_ENABLE_POOL_TRACKING", pools),
            ("UR_ENABLE_LATENCY_HISTOGRAM", latency),
        ];
        options.extend(
            axes.iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| format!(" {name}={value}")),
        );
        assert_eq!(
            project.options_of(&["UR_", "UMF_", "VAL_", "CMAKE_BUILD_TYPE"]),
            sorted(&options),
            "{}",
            variant["name"]
        );

        let program = |name| project.variable("configure", name).rsplit('/').next().unwrap();
        assert!(
            program("CXX").starts_with(cxx)
                && program("CC")
                    .starts_with(&cxx.replace("g++", if cxx == "clang++" { "g" } else { "gcc" }))
        );
        let expected = [("hwloc", true), ("libbacktrace", backtrace == "ON"), ("dpcpp", is_new)]
            .into_iter()
            .filter_map(|(name, is_needed)| is_needed.then_some(name));
        assert_eq!(words(&project.0["needs"]), expected.collect::<Vec<_>>());
        let hardening = project
            .commands("build")
            .any(|command| words(&command["argv"]).ends_with(&["--target", "verify-hardening"]));
        assert_eq!(hardening, is_new && cxx != "clang++");
        let test = format!(
            "-C {build_type} --output-on-failure --no-tests=ignore -L \
             umf|loader|validation|tracing|unit|urtrace"
        );
        assert!(
            project.line("test", "ctest").ends_with(&test)
                && project.variable("test", "PATH").starts_with("/home/runner/.local/bin:")
        );
        let packages =
            sandbox.ok(&format!("doctor --packages apt --preset {}", variant["name"])).stdout;
        assert_eq!(
            ["devscripts", "libncurses5", "g++-7"].map(|name| packages.contains(name)),
            [true, is_new, cxx == "g++-7"]
        );
    }
    let source = |name| Planned::of(&plan["variants"][9], name).0["source"].to_string();
    assert!(source("libbacktrace").contains("https://github.com/ianlancetaylor/libbacktrace.git"));
    assert!(source("dpcpp").contains(
        "https://github.com/intel/llvm/releases/download/nightly-2024-09-27/sycl_linux.tar.gz"
    ));
    assert!(
        sandbox
            .planned("--preset fuzz", "unified-runtime")
            .line("test", "ctest")
            .ends_with("-L fuzz-short")
    );
    let native_cpu = sandbox.planned("--preset native-cpu", "unified-runtime");
    assert_eq!(native_cpu.options()["UR_BUILD_ADAPTER_NATIVE_CPU"], "ON");
}

#[test]
#[ignore = "needs clang and autoconf"]
fn it_runs_on_projects_of_the_same_shape() {
    let sandbox = checkout("unified-runtime");
    for name in ["hwloc", "backtrace"] {
        let configure = format!(
            "AC_INIT([{name}], [1])\n\
             AM_INIT_AUTOMAKE([foreign])\n\
             AC_PROG_CC\n\
             AC_PROG_RANLIB\n\
             AC_CONFIG_FILES([Makefile])\n\
             AC_OUTPUT\n"
        );
        sandbox
            .write(&format!("../{name}/configure.ac"), configure)
            .write(&format!("../{name}/code.c"), format!("int {name}(void) {{ return 0; }}\n"));
        sandbox.write(
            &format!("../{name}/Makefile.am"),
            format!("lib_LIBRARIES = lib{name}.a\nlib{name}_a_SOURCES = code.c\n"),
        );
    }
    sandbox.script("../dpcpp/bin/clang++", "echo device code");
    let lists = "project(ur C)\n\
                 enable_testing()\n\
                 add_executable(loader loader.c)\n\
                 find_library(HWLOC hwloc NO_CMAKE_SYSTEM_PATH REQUIRED)\n\
                 target_link_libraries(loader ${HWLOC})\n\
                 if(VAL_USE_LIBBACKTRACE_BACKTRACE)\n\
                 find_library(BACKTRACE backtrace NO_CMAKE_SYSTEM_PATH REQUIRED)\n\
                 endif()\n\
                 add_custom_target(verify-hardening ${UR_DPCXX} > hardened)\n\
                 foreach(label loader unit fuzz-short conformance)\n\
                 add_test(NAME ${label} COMMAND loader)\n\
                 set_tests_properties(${label} PROPERTIES LABELS ${label})\n\
                 endforeach()";
    sandbox
        .write("CMakeLists.txt", format!("{HEAD}{lists}"))
        .write("loader.c", "int hwloc(void);\nint main(void) { return hwloc(); }");
    sandbox.write("xtask.local.toml", "toolchain.gcc-7 = { c = 'gcc', cxx = 'g++' }");
    let run = sandbox.ok("build --matrix ubuntu --matrix extra --source hwloc=../hwloc --source \
         libbacktrace=../backtrace --source dpcpp=../dpcpp");
    let passed = |name: &str| run.tests("passed").iter().filter(|test| *test == name).count();
    assert_eq!(["loader", "unit", "fuzz-short", "conformance"].map(passed), [14, 14, 1, 0]);
    assert_eq!(sandbox.sh("cat build/*/unified-runtime/hardened").lines().count(), 5);
}

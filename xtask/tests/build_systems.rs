//! Dependencies that CMake doesn't build, and tools.

use crate::support::{REPOSITORY, Sandbox, fixtures::*};

const FIND_DEP: &str = r"
    find_library(DEP dep REQUIRED)
    find_path(HEADERS dep.h REQUIRED)
    link_libraries(${DEP})
    include_directories(${HEADERS})";

const MAKEFILE: &str = "\
    libdep.a: dep.o\n\
    \tar rcs $@ $^\n\
    install: libdep.a\n\
    \tmkdir -p $(PREFIX)/lib $(PREFIX)/include\n\
    \tcp libdep.a $(PREFIX)/lib\n\
    \tcp dep.h $(PREFIX)/include\n";

const BUILT_BY_MAKE: &str = r"
    build-system = 'commands'
    commands = [{ run = ['make', 'install', 'PREFIX=${prefix}'] }]";

/// Returns an app whose dependency has a Makefile and no CMake files.
fn app_and_plain_library(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let main = sandbox.app_and_dep().read("app/main.c");
    sandbox.app(FIND_DEP, &main).append("xtask.toml", settings);
    sandbox.write("dep/Makefile", MAKEFILE).sh("rm dep/CMakeLists.txt");
    sandbox
}

#[test]
fn the_outside_headers_that_commands_read_are_watched() {
    let sandbox = app_and_plain_library(BUILT_BY_MAKE);
    sandbox.append("xtask.toml", &format!("flags.c = ['-isystem', '{}/include']", sandbox.top));
    sandbox.write("dep/dep.c", "#include <system.h>\nint dep(void) { return VALUE; }");
    for value in ["1", "2"] {
        sandbox.write("../include/system.h", format!("#define VALUE {value}"));
        assert_eq!(sandbox.prints(""), value);
    }
}

#[test]
fn commands_get_the_sanitizers_flags_and_leave_the_source_folder_clean() {
    let sandbox = app_and_plain_library(BUILT_BY_MAKE);
    let prefix = sandbox.ok("build --preset asan").prefix("dep");
    assert!(sandbox.sh(&format!("nm {prefix}/lib/libdep.a")).contains("__asan_init"));
    assert!(!sandbox.exists("dep/dep.o"));
}

#[test]
fn a_prebuilt_package_is_unpacked_once_for_every_variant() {
    let sandbox = app_and_plain_library("");
    sandbox.sh("make -sC dep install PREFIX=../sdk && tar czf sdk.tgz sdk");
    let prebuilt = "url = 'sdk.tgz'\nbuild-system = 'prebuilt'";
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", prebuilt));
    assert_eq!(sandbox.prints(""), "1");
    sandbox.ok("build --preset debug").outcome("dep", "cached");
}

#[test]
fn a_tool_is_built_once_without_sanitizers_and_goes_last_on_path() {
    let sandbox = Sandbox::new();
    let main = r"
        #if defined __SANITIZE_ADDRESS__ || !defined NDEBUG
        #error
        #endif
        int main(void) {}";
    sandbox.app("", main).sh("mv app dep");
    // This `true` can't be run, so the test passes only if the system's comes first.
    sandbox.append("dep/CMakeLists.txt", "install(PROGRAMS main.c RENAME true TYPE BIN)");
    sandbox.manifest(&format!("{APP_AND_DEP}tool = true")).bare(
        "app",
        r#"add_custom_target(use ALL app)
        add_test(NAME uses COMMAND sh -c "app && env true")"#,
    );
    sandbox.ok("build --preset asan").has_no_messages();
    sandbox.ok("build --preset debug").outcome("dep", "cached");
}

#[test]
fn a_compiler_that_a_tool_provides_is_keyed_by_that_tool() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append(
        "xtask.toml",
        r"[dependency.compiler]
        path = 'compiler'
        build-system = 'prebuilt'
        tool = true
        [toolchain.provided]
        c = '${prefix.compiler}/bin/cc'",
    );
    for value in ["2", "3"] {
        sandbox.script("compiler/bin/cc", &format!(r#"exec gcc -DVALUE={value} "$@""#));
        assert_eq!(sandbox.prints("--preset provided"), value);
    }
}

#[test]
#[ignore = "fetches and builds hwloc"]
fn autotools_builds_the_real_hwloc_with_the_sanitizer_and_notices_its_headers() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!(
        r"{APP}needs = ['hwloc']
        [dependency.hwloc]
        build-system = 'autotools'
        fetch-command = ['{REPOSITORY}/scripts/fetch/debian.sh', 'hwloc', '${{out}}']
        build-type = 'Debug'
        configure-args = [
            '--disable-io', '--disable-libxml2', '--disable-cairo', '--disable-libudev',
        ]"
    ));
    let main = r#"
        #include <hwloc.h>
        #include <stdio.h>
        int main(void) {
            hwloc_topology_t topology;
            hwloc_topology_init(&topology);
            hwloc_topology_set_synthetic(topology, "core:3 pu:2");
            hwloc_topology_load(topology);
            printf("%d\n", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
            hwloc_topology_destroy(topology);
        }"#;
    sandbox.app(&FIND_DEP.replace("dep", "hwloc"), main);
    assert_eq!(sandbox.prints("--preset asan"), "6");

    let prefix = sandbox.ok("build --preset asan").outcome("hwloc", "cached").prefix("hwloc");
    assert!(sandbox.sh(&format!("nm -D {prefix}/lib/libhwloc.so")).contains("__asan_report"));
    assert!(sandbox.sh("ldd build/asan/install/app/bin/app").contains(prefix.as_str()));
    let record = sandbox.sh("cat ../cache/v1/records/hwloc/*");
    assert!(record.contains("/usr/include/stdio.h"));
    assert!(record.contains("/libm.so"));
}

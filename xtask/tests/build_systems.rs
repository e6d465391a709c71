//! Dependencies that CMake doesn't build, and tools.

use crate::support::{REPOSITORY, Sandbox, fixtures::*};

const FIND_DEP: &str = "find_library(DEP dep REQUIRED)\nfind_path(HEADERS dep.h REQUIRED)\nlink_libraries(${DEP})\ninclude_directories(${HEADERS})";
const MAKEFILE: &str = "libdep.a: dep.o\n\tar rcs $@ $^\ninstall: libdep.a\n\tmkdir -p $(PREFIX)/lib $(PREFIX)/include\n\tcp libdep.a $(PREFIX)/lib\n\tcp dep.h $(PREFIX)/include\n";

fn plain_library(sandbox: &Sandbox, settings: &str) {
    let main = sandbox.app_and_dep().read("app/main.c");
    sandbox.app(FIND_DEP, &main).append("xtask.toml", settings).sh("rm dep/CMakeLists.txt");
}

#[test]
fn commands_get_the_flags_and_their_outside_headers_are_watched() {
    let sandbox = Sandbox::new();
    plain_library(
        &sandbox,
        &format!(
            "build-system = 'commands'\ncommands = [{{ run = ['make', 'install', 'PREFIX=${{prefix}}'] }}]\nflags.c = ['-isystem', '{}/include']",
            sandbox.top
        ),
    );
    sandbox
        .write("dep/Makefile", MAKEFILE)
        .write("dep/dep.c", "#include <system.h>\nint dep(void) { return VALUE; }");
    for value in ["1", "2"] {
        assert_eq!(
            sandbox.write("../include/system.h", format!("#define VALUE {value}")).prints(""),
            value
        );
    }
    let prefix = sandbox.ok("build --preset asan").prefix("dep");
    assert!(sandbox.sh(&format!("nm {prefix}/lib/libdep.a")).contains("__asan_init"));
    assert!(!sandbox.exists("dep/dep.o"));
}

#[test]
fn a_prebuilt_package_is_unpacked_once_for_every_variant() {
    let sandbox = Sandbox::new();
    plain_library(&sandbox, "");
    sandbox
        .write("dep/Makefile", MAKEFILE)
        .sh("make -sC dep install PREFIX=../sdk && tar czf sdk.tgz sdk");
    sandbox.manifest(
        &APP_AND_DEP.replace("path = 'dep'", "url = 'sdk.tgz'\nbuild-system = 'prebuilt'"),
    );
    assert_eq!(sandbox.prints(""), "1");
    sandbox.ok("build --preset debug").outcome("dep", "cached");
}

#[test]
fn a_tool_is_built_once_without_sanitizers_and_goes_last_on_path() {
    let sandbox = Sandbox::new();
    sandbox
        .app("", "#if defined __SANITIZE_ADDRESS__ || !defined NDEBUG\n#error\n#endif\nint main(void) {}")
        .sh("mv app dep");
    sandbox.append("dep/CMakeLists.txt", "install(PROGRAMS main.c RENAME true TYPE BIN)");
    sandbox.manifest(&format!("{APP_AND_DEP}tool = true")).bare(
        "app",
        "add_custom_target(use ALL app)\nadd_test(NAME uses COMMAND sh -c \"app && env true\")",
    );
    sandbox.ok("build --preset asan").never_says("without the address sanitizer");
    sandbox.ok("build --preset debug").outcome("dep", "cached");
}

#[test]
fn a_compiler_that_a_tool_provides_is_keyed_by_that_tool() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append(
        "xtask.toml",
        "[dependency.compiler]\npath = 'compiler'\nbuild-system = 'prebuilt'\ntool = true\n[toolchain.provided]\nc = '${prefix.compiler}/bin/cc'",
    );
    for value in ["2", "3"] {
        sandbox.script("compiler/bin/cc", &format!("exec gcc -DVALUE={value} \"$@\""));
        assert_eq!(sandbox.prints("--preset provided"), value);
    }
}

#[test]
#[ignore = "fetches and builds hwloc"]
fn autotools_builds_the_real_hwloc_with_the_sanitizer_and_notices_its_headers() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!(
        "[project.app]\npath = 'app'\nneeds = ['hwloc']\n[dependency.hwloc]\nbuild-system = 'autotools'\n\
         fetch-command = ['{REPOSITORY}/scripts/fetch/debian.sh', 'hwloc', '${{out}}']\nbuild-type = 'Debug'\n\
         configure-args = ['--disable-io', '--disable-libxml2', '--disable-cairo', '--disable-libudev']"
    ));
    let main = "#include <hwloc.h>\n#include <stdio.h>\nint main(void) { hwloc_topology_t t; hwloc_topology_init(&t);\n\
        hwloc_topology_set_synthetic(t, \"core:3 pu:2\"); hwloc_topology_load(t);\n\
        printf(\"%d\\n\", hwloc_get_nbobjs_by_type(t, HWLOC_OBJ_PU)); hwloc_topology_destroy(t); }";
    sandbox.app(&FIND_DEP.replace("dep", "hwloc"), main);
    assert_eq!(sandbox.prints("--preset asan"), "6");
    let prefix = sandbox.ok("build --preset asan").outcome("hwloc", "cached").prefix("hwloc");
    assert!(sandbox.sh(&format!("nm -D {prefix}/lib/libhwloc.so")).contains("__asan_report"));
    assert!(sandbox.sh("ldd build/asan/install/app/bin/app").contains(prefix.as_str()));
    let record = sandbox.sh("cat ../cache/v1/records/hwloc/*");
    assert!(record.contains("/usr/include/stdio.h") && record.contains("/libm.so"));
}

//! A dependency is built again for all that could change it, and for nothing else.

use crate::support::{REPOSITORY, Sandbox, fixtures::*};
use insta::assert_snapshot;

#[test]
fn flags_sanitizers_toolchain_files_and_variables_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append(
        "xtask.toml",
        "[preset.flagged]\nflags.c = ['-DVALUE=2']\n[toolchain.filed]\nfile = 'file.cmake'",
    );
    assert_eq!(sandbox.prints(""), "1");
    let run = sandbox.ok("build --preset flagged");
    assert_eq!(run.phases("dep"), "configure build install");
    assert_snapshot!(run.messages(), @"Rebuilding dep: flags.c changed: (none) -> `-DVALUE=2`");
    assert_eq!(sandbox.prints("--preset flagged"), "2");
    assert_eq!(sandbox.env("CFLAGS", "-DVALUE=3").prints(""), "3");
    for value in ["4", "5"] {
        assert_eq!(
            sandbox
                .write("file.cmake", format!("set(CMAKE_C_FLAGS_INIT -DVALUE={value})"))
                .prints("--preset filed"),
            value
        );
    }
    let prefix = sandbox.ok("build --preset asan").outcome("dep", "built").prefix("dep");
    assert!(sandbox.sh(&format!("nm {prefix}/lib*/libdep.a")).contains("__asan_init"));
}

fn key(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.json(&format!("why dep {arguments}"))["packages"][0]["key"].as_str().unwrap().into()
}

#[test]
fn search_paths_modules_and_the_users_own_variables_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().manifest(&format!("keyed-env = ['SITE_*']\nunkeyed-env = ['NOISE']\n{APP_AND_DEP}[preset.noisy]\nenv.NOISE = '1'\n[preset.other]\nenv.OTHER = '1'"));
    let plain = key(&sandbox, "");
    for name in [
        "CPATH",
        "LIBRARY_PATH",
        "CMAKE_PREFIX_PATH",
        "LOADEDMODULES",
        "LDFLAGS",
        "CXXFLAGS",
        "SITE_ARCH",
    ] {
        assert_ne!(key(&sandbox.env(name, "x"), ""), plain, "{name}");
    }
    assert_ne!(key(&sandbox, "--preset other"), plain);
    assert_eq!(key(&sandbox.env("UNRELATED", "x"), "--preset noisy"), plain);
}

#[test]
fn a_secret_in_the_environment_is_keyed_but_not_stored() {
    let sandbox = Sandbox::new().env("LICENCE", "hunter2");
    sandbox
        .bare_app_and_dep()
        .append("xtask.toml", "env.LICENCE_TOKEN = '${env.LICENCE}'")
        .ok("build");
    assert!(!sandbox.sh("cat ../cache/v1/records/dep/*").contains("hunter2"));
    assert_ne!(key(&sandbox, ""), key(&sandbox.env("LICENCE", "other"), ""));
}

#[test]
fn a_compiler_is_known_by_what_it_is_and_not_by_its_path() {
    let sandbox = Sandbox::new();
    let front = sandbox.script("../bin/cc", "exec \"$(dirname \"$0\")/hidden\" \"$@\"");
    let sandbox = sandbox.env("CC", front);
    sandbox.app_and_dep();
    for value in ["2", "3"] {
        sandbox.script("../bin/hidden", &format!("exec gcc -DVALUE={value} \"$@\""));
        assert_eq!(sandbox.prints(""), value);
    }
    sandbox.sh("ln -s \"$(command -v gcc)\" ../bin/gcc");
    assert_eq!(
        key(&sandbox.env("CC", "gcc"), ""),
        key(&sandbox.env("CC", sandbox.top.join("bin/gcc")), "")
    );
}

/// A compiler that sees another CPU when the file `other-cpu` exists.
fn on_two_cpus(sandbox: &Sandbox) -> Sandbox {
    let body = format!(
        "case \"$*\" in *=native*) if [ -e {}/other-cpu ]; then set -- \"$@\" -D__OTHER_CPU__; fi ;; esac\nexec gcc \"$@\"",
        sandbox.root
    );
    let compiler = sandbox.script("../cc", &body);
    sandbox.env("CC", &compiler).env("CXX", &compiler)
}

#[test]
fn a_build_tuned_for_one_cpu_is_not_used_on_another() {
    for (setting, is_tuned) in [
        ("flags.c = ['-march=native']", true),
        ("kind = 'kokkos'\nkokkos.archs = ['native']", true),
        ("", false),
    ] {
        let sandbox = on_two_cpus(&Sandbox::new());
        sandbox.bare_app_and_dep().append("xtask.toml", setting);
        let first = key(&sandbox, "");
        assert_eq!(key(sandbox.write("other-cpu", ""), "") != first, is_tuned, "{setting}");
    }
    let sandbox = on_two_cpus(&Sandbox::new());
    sandbox
        .bare_app_and_dep()
        .library("dep", "add_compile_options(-march=native)", "1")
        .ok("build");
    sandbox
        .write("other-cpu", "")
        .ok("build")
        .outcome("dep", "built")
        .says("the native CPU changed");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_rebuilds_the_dependency_and_those_above_it() {
    let sandbox = Sandbox::new();
    sandbox
        .app_and_dep()
        .append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    sandbox
        .bare("base", "install(FILES base.h DESTINATION include)")
        .write("base/base.h", "#define VALUE 1");
    sandbox.library(
        "dep",
        "find_file(BASE base.h REQUIRED)\nadd_compile_options(-include ${BASE})",
        "VALUE",
    );
    assert_eq!(sandbox.prints(""), "1");
    sandbox.replace_keeping_mtime("base/base.h", "#define VALUE 2");
    sandbox
        .ok("build")
        .outcome("base", "built")
        .outcome("dep", "built")
        .says("Rebuilding dep: needs.base changed");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn an_entry_is_stale_once_a_system_header_that_it_read_changes() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox
            .write("../my include/system.h", "#define VALUE 1")
            .write("../my include/unread.h", "");
        sandbox.app_and_dep().append(
            "xtask.toml",
            &format!(
                "generator = '{generator}'\nflags.c = ['-isystem', '{}/my include']",
                sandbox.top
            ),
        );
        sandbox.write("dep/dep.c", "#include <system.h>\nint dep(void) { return VALUE; }");
        assert_eq!(sandbox.prints(""), "1");
        sandbox
            .write("../my include/unread.h", "changed")
            .write("../my include/system.h", "#define VALUE 1")
            .ok("build")
            .outcome("dep", "cached");
        sandbox.replace_keeping_mtime("../my include/system.h", "#define VALUE 2");
        sandbox.ok("why dep").says("would be built").says("system.h changed");
        assert_eq!(sandbox.prints(""), "2");
        // A host that still has the old header goes on using the old entry.
        sandbox
            .write("../my include/system.h", "#define VALUE 1")
            .ok("build")
            .outcome("dep", "cached");
        assert_eq!((sandbox.prints("").as_str(), sandbox.entries().len()), ("1", 2));
    }
}

#[test]
fn an_entry_is_stale_once_a_system_library_that_it_linked_changes() {
    for link in [
        "link_directories(${SYSTEM})\nset(sys sys)",
        "find_library(sys sys PATHS ${SYSTEM} REQUIRED)",
    ] {
        let sandbox = Sandbox::new();
        sandbox.app_and_dep().append(
            "xtask.toml",
            &format!("options = {{ BUILD_SHARED_LIBS = true, SYSTEM = '{}/lib' }}", sandbox.top),
        );
        sandbox
            .library("dep", link, "1")
            .append("dep/CMakeLists.txt", "target_link_libraries(dep PRIVATE ${sys})");
        sandbox.write("dep/dep.c", "int sys(void);\nint dep(void) { return sys(); }");
        for value in ["1", "2"] {
            sandbox
                .write("../lib/sys.c", format!("int sys(void) {{ return {value}; }}"))
                .sh("cd ../lib && cc -fPIC -c sys.c && ar rcs libsys.a sys.o");
            assert_eq!(sandbox.prints(""), value);
        }
    }
}

#[test]
fn an_entry_is_stale_once_a_variable_steers_its_find_package_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox
        .bare_app_and_dep()
        .bare_dependency("dep", "find_package(Extra CONFIG QUIET)")
        .ok("build");
    sandbox
        .env("Extra_ROOT", "/opt/extra")
        .ok("build")
        .outcome("dep", "built")
        .says("env.Extra_ROOT changed: (none) -> `/opt/extra`");
}

#[test]
fn jobs_test_settings_key_order_and_the_checkouts_path_cause_no_miss() {
    let sandbox = Sandbox::new();
    sandbox
        .bare_app_and_dep()
        .append("xtask.toml", "options = { A = 1, B = 2 }")
        .ok("build -j 1")
        .outcome("dep", "built");
    let other = sandbox.second_checkout("other place");
    other.manifest(&format!("[preset.p]\njobs = 3\ntimeout.build = '1h'\ntest.retries = 2\noptions.ONLY_PROJECTS = 1\n{APP_AND_DEP}options = {{ B = 2, A = 1 }}"));
    other.ok("build -j 5 --preset p").outcome("dep", "cached");
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn cargo_xtask_has_the_same_keys_as_xtask() {
    let sandbox = Sandbox::new();
    let plain = key(sandbox.bare_app_and_dep(), "");
    // This test's own process was started by Cargo, and has what Cargo adds.
    let added = std::env::var("LD_LIBRARY_PATH").unwrap();
    assert_eq!(
        key(&sandbox.env("LD_LIBRARY_PATH", &added).env("CARGO_MANIFEST_DIR", REPOSITORY), ""),
        plain
    );
    assert_ne!(
        key(
            &sandbox
                .env("LD_LIBRARY_PATH", format!("{added}:/opt/mine"))
                .env("CARGO_MANIFEST_DIR", REPOSITORY),
            ""
        ),
        plain
    );
}

#[test]
fn why_lists_the_inputs_and_how_they_differ_from_the_nearest_entry() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("why dep").says("there is no earlier build of it");
    sandbox.ok("build");
    sandbox.ok("why dep").says("dep is cached in").says("compiler.cxx");
    sandbox
        .ok("why dep --preset debug")
        .says("Against dep-")
        .says("build-type changed: `RelWithDebInfo` -> `Debug`");
    sandbox.ok("why app -D NEW=1").says("options.NEW changed");
    assert_snapshot!(sandbox.refuses("why dpe").messages(), @"
    error: unknown package `dpe`
     |
     = help: did you mean `dep`?
    ");
}

#[test]
fn a_dependency_sees_no_enclosing_repository() {
    let sandbox = Sandbox::new().with_cache("checkout/.cache");
    let ask = "execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} RESULT_VARIABLE failed)\nif(NOT failed)\nmessage(FATAL_ERROR found)\nendif()";
    sandbox.bare_app_and_dep().bare_dependency("dep", ask).commit(".");
    sandbox.env("GIT_DIR", sandbox.root.join(".git")).ok("build").outcome("dep", "built");
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}

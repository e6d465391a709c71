//! A dependency is built again for all that could change it, and for nothing else.

use crate::support::{REPOSITORY, Sandbox, fixtures::*};
use insta::{allow_duplicates, assert_snapshot};

fn key(sandbox: &Sandbox, arguments: &str) -> String {
    let explanation = sandbox.json(&format!("why dep {arguments}"));
    explanation["packages"][0]["key"].as_str().unwrap().into()
}

/// Returns what `why` prints, without its list of inputs, which depends on the machine.
fn why(sandbox: &Sandbox, arguments: &str) -> String {
    let output = sandbox.ok(&format!("why {arguments}")).output();
    let mut paragraphs: Vec<_> = output.split("\n\n").collect();
    paragraphs.remove(1);
    paragraphs.join("\n")
}

#[test]
fn flags_of_a_preset_and_of_the_environment_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("xtask.toml", "[preset.flagged]\nflags.c = ['-DVALUE=2']");
    assert_eq!(sandbox.prints(""), "1");

    let run = sandbox.ok("build --preset flagged");
    assert_eq!(run.phases("dep"), "configure build install");
    assert_snapshot!(run.messages(), @"Rebuilding dep: flags.c changed: (none) -> `-DVALUE=2`");
    assert_eq!(sandbox.prints("--preset flagged"), "2");
    assert_eq!(sandbox.env("CFLAGS", "-DVALUE=3").prints(""), "3");
}

#[test]
fn the_contents_of_a_toolchain_file_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("xtask.toml", "[toolchain.filed]\nfile = 'file.cmake'");
    for value in ["4", "5"] {
        sandbox.write("file.cmake", format!("set(CMAKE_C_FLAGS_INIT -DVALUE={value})"));
        assert_eq!(sandbox.prints("--preset filed"), value);
    }
}

#[test]
fn sanitizers_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build --only dep");
    let prefix = sandbox.ok("build --only dep --preset asan").outcome("dep", "built").prefix("dep");
    assert!(sandbox.sh(&format!("nm {prefix}/lib*/libdep.a")).contains("__asan_init"));
}

#[test]
fn search_paths_modules_and_flag_variables_are_in_the_key() {
    let sandbox = Sandbox::new();
    let plain = key(sandbox.bare_app_and_dep(), "");
    let names =
        ["CPATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH", "LOADEDMODULES", "LDFLAGS", "CXXFLAGS"];
    for name in names {
        assert_ne!(key(&sandbox.env(name, "x"), ""), plain, "{name}");
    }
}

#[test]
fn the_manifest_chooses_which_other_variables_are_in_the_key() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().manifest(&format!(
        r"keyed-env = ['SITE_*']
        unkeyed-env = ['NOISE']
        {APP_AND_DEP}
        [preset]
        noisy.env.NOISE = '1'
        other.env.OTHER = '1'"
    ));
    let plain = key(&sandbox, "");
    assert_ne!(key(&sandbox.env("SITE_ARCH", "x"), ""), plain);
    assert_ne!(key(&sandbox, "--preset other"), plain);
    assert_eq!(key(&sandbox.env("UNRELATED", "x"), "--preset noisy"), plain);
}

#[test]
fn a_secret_in_the_environment_is_keyed_but_not_stored() {
    let sandbox = Sandbox::new().env("LICENCE", "hunter2");
    sandbox.bare_app_and_dep().append("xtask.toml", "env.LICENCE_TOKEN = '${env.LICENCE}'");
    sandbox.ok("build");
    assert!(!sandbox.sh("cat ../cache/v1/records/dep/*").contains("hunter2"));
    assert_ne!(key(&sandbox, ""), key(&sandbox.env("LICENCE", "other"), ""));
}

#[test]
fn a_compiler_that_changes_behind_an_unchanged_script_is_another_compiler() {
    let sandbox = Sandbox::new();
    let front = sandbox.script("../bin/cc", r#"exec "$(dirname "$0")/hidden" "$@""#);
    let sandbox = sandbox.env("CC", front);
    sandbox.app_and_dep();
    for value in ["2", "3"] {
        sandbox.script("../bin/hidden", &format!(r#"exec gcc -DVALUE={value} "$@""#));
        assert_eq!(sandbox.prints(""), value);
    }
}

#[test]
fn a_compiler_under_another_path_is_the_same_compiler() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().sh(r#"mkdir ../bin && ln -s "$(command -v gcc)" ../bin/gcc"#);
    let through_link = sandbox.env("CC", sandbox.top.join("bin/gcc"));
    assert_eq!(key(&sandbox.env("CC", "gcc"), ""), key(&through_link, ""));
}

/// Returns a sandbox whose compiler sees another CPU once the variable OTHER_CPU is set.
fn on_two_cpus() -> Sandbox {
    let sandbox = Sandbox::new();
    let body = r#"case "$*" in *=native*)
            if [ -n "$OTHER_CPU" ]; then set -- "$@" -D__OTHER_CPU__; fi ;;
        esac
        exec gcc "$@""#;
    let compiler = sandbox.script("../cc", body);
    sandbox.bare_app_and_dep().env("CC", &compiler).env("CXX", &compiler)
}

fn key_depends_on_cpu(settings: &str) -> bool {
    let sandbox = on_two_cpus();
    let first = key(sandbox.append("xtask.toml", settings), "");
    let second = key(&sandbox.env("OTHER_CPU", 1), "");
    first != second
}

#[test]
fn the_cpu_is_in_the_key_only_of_a_build_that_is_tuned_for_it() {
    assert!(key_depends_on_cpu("flags.c = ['-march=native']"));
    assert!(key_depends_on_cpu("kind = 'kokkos'\nkokkos.archs = ['native']"));
    assert!(!key_depends_on_cpu(""));
}

#[test]
fn a_dependency_that_tunes_itself_for_one_cpu_is_not_used_on_another() {
    let sandbox = on_two_cpus();
    sandbox.library("dep", "add_compile_options(-march=native)", "1").ok("build");
    let run = sandbox.env("OTHER_CPU", 1).ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: the native CPU changed: `[HASH]` -> `[HASH]`
    ");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_rebuilds_the_dependency_and_those_above_it() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep();
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    sandbox.append("xtask.toml", "in-place = false");
    sandbox.bare("base", "install(FILES base.h DESTINATION include)");
    sandbox.write("base/base.h", "#define VALUE 1");
    let include_base = "find_file(BASE base.h REQUIRED)\nadd_compile_options(-include ${BASE})";
    sandbox.library("dep", include_base, "VALUE");
    assert_eq!(sandbox.prints(""), "1");

    sandbox.replace_keeping_mtime("base/base.h", "#define VALUE 2");
    let run = sandbox.ok("build").outcome("base", "built").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding base: source changed: `folder [HASH]` -> `folder [HASH]`
    Rebuilding dep: needs.base changed: `[HASH]` -> `[HASH]`
    ");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn an_entry_is_stale_while_a_system_header_that_it_read_differs() {
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        let top = &sandbox.top;
        sandbox.write("../my include/system.h", "#define VALUE 1");
        sandbox.write("../my include/unread.h", "");
        let settings = format!(
            r"generator = '{generator}'
            flags.c = ['-isystem', '{top}/my include']"
        );
        sandbox.app_and_dep().append("xtask.toml", &settings);
        sandbox.write("dep/dep.c", "#include <system.h>\nint dep(void) { return VALUE; }");
        assert_eq!(sandbox.prints(""), "1");

        // Neither an unread header nor a new mtime alone matters.
        sandbox.write("../my include/unread.h", "changed");
        sandbox.write("../my include/system.h", "#define VALUE 1");
        sandbox.ok("build").outcome("dep", "cached");

        sandbox.replace_keeping_mtime("../my include/system.h", "#define VALUE 2");
        allow_duplicates! {
            assert_snapshot!(why(&sandbox, "dep"), @"
            dep would be built: [TMP]/my include/system.h changed: `[HASH]` -> `[HASH]`
            ");
        }
        assert_eq!(sandbox.prints(""), "2");

        // A host that still has the old header goes on using the old entry.
        sandbox.write("../my include/system.h", "#define VALUE 1");
        sandbox.ok("build").outcome("dep", "cached");
        assert_eq!(sandbox.prints(""), "1");
        assert_eq!(sandbox.entries().len(), 2);
    }
}

/// The CMake code in `find` must set `sys` to the library in the folder `SYSTEM`.
fn follows_a_system_library(find: &str) {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let options = format!("options = {{ BUILD_SHARED_LIBS = true, SYSTEM = '{top}/lib' }}");
    sandbox.app_and_dep().append("xtask.toml", &options);
    sandbox.library("dep", find, "1");
    sandbox.append("dep/CMakeLists.txt", "target_link_libraries(dep PRIVATE ${sys})");
    sandbox.write("dep/dep.c", "int sys(void);\nint dep(void) { return sys(); }");
    for value in ["1", "2"] {
        sandbox.write("../lib/sys.c", format!("int sys(void) {{ return {value}; }}"));
        sandbox.sh("cd ../lib && cc -fPIC -c sys.c && ar rcs libsys.a sys.o");
        assert_eq!(sandbox.prints(""), value);
    }
}

#[test]
fn an_entry_is_stale_once_a_system_library_that_it_linked_by_name_changes() {
    follows_a_system_library("link_directories(${SYSTEM})\nset(sys sys)");
}

#[test]
fn an_entry_is_stale_once_a_system_library_that_it_linked_by_path_changes() {
    follows_a_system_library("find_library(sys sys PATHS ${SYSTEM} REQUIRED)");
}

#[test]
fn an_entry_is_stale_once_a_variable_steers_its_find_package_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("dep", "find_package(Extra CONFIG QUIET)");
    sandbox.ok("build");
    let run = sandbox.env("Extra_ROOT", "/opt/extra").ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: env.Extra_ROOT changed: (none) -> `/opt/extra`
    ");
}

#[test]
fn jobs_test_settings_key_order_and_the_checkouts_path_cause_no_miss() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", "options = { A = 1, B = 2 }");
    sandbox.ok("build -j 1").outcome("dep", "built");

    let other = sandbox.second_checkout("other place");
    other.manifest(&format!(
        r"[preset.p]
        jobs = 3
        timeout.build = '1h'
        test.retries = 2
        options.ONLY_PROJECTS = 1
        {APP_AND_DEP}
        options = {{ B = 2, A = 1 }}"
    ));
    other.ok("build -j 5 --preset p").outcome("dep", "cached");
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn cargo_xtask_has_the_same_keys_as_xtask() {
    let sandbox = Sandbox::new();
    let plain = key(sandbox.bare_app_and_dep(), "");
    // This test's own process was started by Cargo, and has what Cargo adds.
    let added = std::env::var("LD_LIBRARY_PATH").unwrap();
    let under_cargo = sandbox.env("CARGO_MANIFEST_DIR", REPOSITORY);
    assert_eq!(key(&under_cargo.env("LD_LIBRARY_PATH", &added), ""), plain);
    assert_ne!(key(&under_cargo.env("LD_LIBRARY_PATH", format!("{added}:/opt/mine")), ""), plain);
}

#[test]
fn why_says_that_there_is_no_earlier_build() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    assert_snapshot!(why(&sandbox, "dep"), @"dep would be built: there is no earlier build of it");
}

#[test]
fn why_names_the_entry_of_a_cached_dependency_and_lists_its_inputs() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    assert_snapshot!(why(&sandbox, "dep"), @"dep is cached in [TMP]/cache/v1/entries/dep-[HASH]-0");
    assert_snapshot!(sandbox.ok("why dep").output_lines_with("compiler.cxx").trim(), @"
    compiler.cxx  [COMPILER]
    ");
}

#[test]
fn why_shows_how_a_dependency_differs_from_the_nearest_entry() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    assert_snapshot!(why(&sandbox, "dep --preset debug"), @"
    dep would be built: build-type changed: `RelWithDebInfo` -> `Debug`
    Against dep-[HASH]-0:
      build-type changed: `RelWithDebInfo` -> `Debug`
    ");
}

#[test]
fn why_shows_how_a_project_differs_from_its_last_configure() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    assert_snapshot!(why(&sandbox, "app -D NEW=1"), @"
    app would be built: options.NEW changed: (none) -> `1`
    Against its last build:
      options.NEW changed: (none) -> `1`
    ");
}

#[test]
fn why_refuses_an_unknown_package() {
    let run = Sandbox::new().bare_app_and_dep().refuses("why dpe");
    assert_snapshot!(run.messages(), @"
    error: unknown package `dpe`
     |
     = help: did you mean `dep`?
    ");
}

#[test]
fn a_dependency_sees_no_enclosing_repository() {
    let sandbox = Sandbox::new().with_cache("checkout/.cache");
    let ask_git = r"
        execute_process(COMMAND git rev-parse HEAD
            WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} RESULT_VARIABLE failed)
        if(NOT failed)
            message(FATAL_ERROR found)
        endif()";
    sandbox.bare_app_and_dep().bare_dependency("dep", ask_git).commit(".");
    sandbox.env("GIT_DIR", sandbox.root.join(".git")).ok("build").outcome("dep", "built");
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}

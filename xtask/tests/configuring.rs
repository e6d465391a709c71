//! What is asked for is what CMake gets, on the first run and on every later one.

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

#[test]
fn a_compiler_change_keeps_every_other_setting() {
    let sandbox = Sandbox::new();
    let main = r#"
        #ifndef __SANITIZE_ADDRESS__
        #error no ASan
        #endif
        #include <stdio.h>
        int main(void) { printf("%d %d\n", VALUE, MAKER); }"#;
    sandbox.app("add_compile_definitions(VALUE=${CHOICE})", main);
    for maker in [1, 2] {
        let body = format!(r#"exec gcc -DMAKER={maker} "$@""#);
        let compiler = sandbox.script(&format!("cc-{maker}"), &body);
        sandbox.manifest(&format!(
            r"{APP}toolchain = 'mine'
            options.CHOICE = 7
            [toolchain.mine]
            c = '{compiler}'"
        ));
        assert_eq!(sandbox.prints("--preset asan"), format!("7 {maker}"));
    }
}

#[test]
fn a_project_that_picks_another_compiler_than_the_toolchains_fails() {
    let sandbox = Sandbox::new();
    let other = sandbox.script("other-cc", r#"exec gcc "$@""#);
    let lists = format!("{HEAD}set(CMAKE_C_COMPILER {other})\nproject(app C)");
    sandbox.manifest(APP).write("app/CMakeLists.txt", lists);
    let run = sandbox.fails("build --preset gcc").masking(sandbox.sh("command -v gcc"), "[GCC]");
    assert_snapshot!(run.messages(), @"
    error: app was to be compiled with [GCC], but CMake chose [TMP]/checkout/other-cc
     |
     = help: the project or a toolchain file sets CMAKE_C_COMPILER; remove that, or ask for no
        other
    ");
}

#[test]
fn a_removed_option_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let body = r#"
        option(BIG "" OFF)
        if(BIG)
            set(SIZE 9 CACHE STRING "")
            configure_file(big.in big.h)
        else()
            set(SIZE 1 CACHE STRING "")
        endif()
        add_compile_definitions(SIZE=${SIZE})
        include_directories(${CMAKE_BINARY_DIR})"#;
    let main = format!(
        r#"#if __has_include("big.h")
        #define VALUE (SIZE + 100)
        #else
        #define VALUE SIZE
        #endif
        {PRINT_VALUE}"#
    );
    sandbox.manifest(APP).app(body, &main).write("app/big.in", "");
    assert_eq!(sandbox.prints("-D BIG=ON"), "109");
    assert_snapshot!(sandbox.ok("build").messages(), @"
    Reconfiguring app: options.BIG changed: `ON` -> (none)
    ");
    assert_eq!(sandbox.prints(""), "1");
}

#[test]
fn a_failed_configure_is_never_skipped_over() {
    let sandbox = Sandbox::new();
    let body = r#"
        if(EXISTS ${CMAKE_SOURCE_DIR}/../broken)
            message(SEND_ERROR "it is broken")
        endif()"#;
    sandbox.manifest(APP).app(body, PRINT_VALUE).ok("build");

    sandbox.write("broken", "");
    let run = sandbox.fails("build -D ANY=1").says("it is broken");
    assert!(run.failure_field("log:").ends_with("configure.log"), "{run}");
    let run = sandbox.fails("build -D ANY=1").says("it is broken");
    assert_snapshot!(run.messages(), @"
    Reconfiguring app: its last configure didn't finish
    error: the configure phase of app failed (exit code 1)
    ");
    sandbox.fails("build").says("it is broken");

    sandbox.sh("rm broken");
    sandbox.ok("build");
}

#[test]
fn changed_cflags_and_cc_reach_an_existing_tree() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("", PRINT_VALUE);
    assert_eq!(sandbox.prints(""), "0");
    assert_eq!(sandbox.env("CFLAGS", "-DVALUE=1").prints(""), "1");
    assert_eq!(sandbox.env("CC", "gcc -DVALUE=2").prints(""), "2");
}

/// Each source of flags adds a digit: a parent preset, its child, the environment and this file.
fn all_flags_apply_with_toolchain_file(toolchain_file: &str) {
    let sandbox = Sandbox::new().env("CFLAGS", "-DINHERITED=100").env("MORE", "-DINHERITED=100");
    let main = format!("#define VALUE (PARENT + CHILD + INHERITED + FROM_FILE)\n{PRINT_VALUE}");
    sandbox.app("", &main).write("file.cmake", toolchain_file);
    sandbox.manifest(&format!(
        r"{APP}[preset.parent]
        flags.c = ['-DPARENT=1']
        [preset.child]
        inherits = ['parent', 'filed']
        flags.c = ['-DCHILD=10']
        [toolchain.filed]
        file = 'file.cmake'"
    ));
    assert_eq!(sandbox.prints("--preset child"), "1111");
}

#[test]
fn flags_of_presets_and_the_environment_add_to_a_toolchain_files_initial_flags() {
    all_flags_apply_with_toolchain_file("set(CMAKE_C_FLAGS_INIT -DFROM_FILE=1000)");
}

#[test]
fn flags_of_presets_survive_a_toolchain_file_that_overwrites_the_flags() {
    all_flags_apply_with_toolchain_file(r#"set(CMAKE_C_FLAGS "-DFROM_FILE=1000 $ENV{MORE}")"#);
}

#[test]
fn a_users_optimisation_level_beats_the_build_types() {
    let sandbox = Sandbox::new();
    let main = format!("#ifdef __OPTIMIZE__\n#define VALUE 1\n#endif\n{PRINT_VALUE}");
    sandbox.manifest(&format!("{APP}flags.c = ['-O0']")).app("", &main);
    assert_eq!(sandbox.prints("--preset release"), "0");
}

const AWKWARD: [&str; 7] = [
    "a;b c",
    "say \"it's\"",
    "$HOME $(ls) `ls`",
    "!x * ?",
    "trailing  ",
    "'quoted'",
    "back\\slash #é",
];

/// Returns a project that gets each awkward value as an option and as a variable, and writes both
/// to a file in `got`. Its preset `wrapped` loses the environment and the current folder.
fn project_with_awkward_values() -> Sandbox {
    let mut settings = String::new();
    let mut body = String::from("add_test(NAME fine COMMAND true)\n");
    for (n, value) in AWKWARD.iter().enumerate() {
        settings += &format!("options.V{n} = {value:?}\nenv.E{n} = {value:?}\n");
        let file = format!("${{CMAKE_SOURCE_DIR}}/../got/{n}");
        body += &format!("file(WRITE {file} \"${{V{n}}}|$ENV{{E{n}}}\")\n");
    }
    settings += "[preset.wrapped]\nwrapper = ['./wrap']";
    let sandbox = Sandbox::bare_project(&settings, &body);
    sandbox.script("wrap", r#"cd / && exec env -i PATH="$PATH" "$@""#);
    sandbox
}

#[track_caller]
fn assert_awkward_values_arrived(sandbox: &Sandbox) {
    for (n, value) in AWKWARD.iter().enumerate() {
        assert_eq!(sandbox.read(format!("got/{n}")), format!("{value}|{value}"));
    }
}

#[test]
fn awkward_values_arrive_unchanged() {
    let sandbox = project_with_awkward_values();
    sandbox.ok("build").has_no_messages();
    assert_awkward_values_arrived(&sandbox);
}

#[test]
fn awkward_values_arrive_unchanged_through_a_wrapper() {
    let sandbox = project_with_awkward_values();
    sandbox.ok("build --preset wrapped").has_no_messages();
    assert_awkward_values_arrived(&sandbox);
}

#[test]
fn awkward_values_arrive_unchanged_when_the_plan_is_pasted() {
    for preset in ["default", "wrapped"] {
        let sandbox = project_with_awkward_values();
        let plan = sandbox.ok(&format!("plan --preset {preset}"));
        sandbox.write("pasted.sh", plan.stdout).sh("sh pasted.sh");
        assert_awkward_values_arrived(&sandbox);
    }
}

#[test]
fn awkward_flags_reach_the_compiler_unchanged() {
    let main = r"
        #include <stdio.h>
        #include <spaced.h>
        int main(void) { puts(TEXT); puts(MORE); }";
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        sandbox.app("", main).write("a b/spaced.h", "");
        sandbox.manifest(&format!(
            r#"{APP}generator = '{generator}'
            flags.c = ['-DTEXT="a;b $c > d,e"', '-D', "MORE=\"it's *\"", '-I${{root}}/a b']
            flags.link = ['-Wl,-rpath,$ORIGIN/mine']"#
        ));
        assert_eq!(sandbox.prints(""), "a;b $c > d,e\nit's *");
        assert!(sandbox.read("build/default/app/app").contains("$ORIGIN/mine"), "{generator}");
    }
}

#[test]
fn an_option_that_nothing_reads_is_warned_of_on_every_run() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", "options.DEP_TPYO = true");
    sandbox.append("xtask.toml", "[preset.p]\noptions = { APP_TPYO = 1, READ = 1 }");
    sandbox.append("app/CMakeLists.txt", "message(STATUS ${READ})");

    let first = sandbox.ok("build --preset p").sorted_messages();
    assert_snapshot!(first, @"
    warning: `app` never reads the option `APP_TPYO`
      --> xtask.toml:10:24
       |
    10 | options = { APP_TPYO = 1, READ = 1 }
       |                        ^
       |
       = help: check its spelling and case against the project's CMakeLists.txt
    warning: `dep` never reads the option `DEP_TPYO`
     --> xtask.toml:7:20
      |
    7 | options.DEP_TPYO = true
      |                    ^^^^
      |
      = help: check its spelling and case against the project's CMakeLists.txt
    ");
    assert_eq!(sandbox.ok("build --preset p").sorted_messages(), first);
}

#[test]
fn an_option_that_the_project_forces_is_warned_of() {
    let sandbox = Sandbox::bare_project("", r#"set(FAST OFF CACHE BOOL "" FORCE)"#);
    let run = sandbox.ok("build --until install -D FAST=ON");
    assert_snapshot!(run.messages(), @"
    warning: app overrules FAST, and sets it to `OFF`
    --> -D
     = help: look for a `set` of it in the project
    ");
}

#[test]
#[ignore = "needs CMake 4"]
fn cmake_4_builds_a_dependency_with_an_ancient_minimum() {
    let sandbox = Sandbox::new().with_new_tools();
    sandbox.bare_app_and_dep().write(
        "dep/CMakeLists.txt",
        r"cmake_minimum_required(VERSION 2.8)
        project(dep NONE)
        install(FILES CMakeLists.txt DESTINATION share)",
    );
    assert_snapshot!(sandbox.ok("build").messages(), @r"
    Note dep declares a CMake minimum below 3.5, so it is configured with
        -DCMAKE_POLICY_VERSION_MINIMUM=3.5
    ");
    let projects_cache = sandbox.read("build/default/app/CMakeCache.txt");
    assert!(!projects_cache.contains("CMAKE_POLICY_VERSION_MINIMUM"));
}

/// Returns an app and its dependency, in an environment that points at another install of it.
fn app_with_another_copy_of_dep() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().sh(
        r"cmake -S dep -B ../other-build -DCMAKE_C_FLAGS=-DVALUE=666 -DCMAKE_INSTALL_PREFIX=../other
        cmake --build ../other-build -t install",
    );
    let other = sandbox.top.join("other");
    sandbox.env("dep_ROOT", &other).env("CMAKE_PREFIX_PATH", &other)
}

#[test]
fn the_needed_install_is_used_and_no_other_copy() {
    let sandbox = app_with_another_copy_of_dep();
    assert_eq!(sandbox.prints(""), "1");
    sandbox.append("xtask.toml", "flags.c = ['-DVALUE=2']");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn a_project_that_falls_back_on_another_copy_of_its_dependency_fails() {
    let sandbox = app_with_another_copy_of_dep();
    sandbox.append("xtask.toml", "in-place = false").ok("build --until configure");
    let run = sandbox.bare_dependency("dep", "").fails("build");
    assert_snapshot!(run.messages(), @"
    Rebuilding dep: source changed: `folder [HASH]` -> `folder [HASH]`
    Reconfiguring app: needs.dep changed: `dep-[HASH]-0 ([HASH])` -> `dep-[HASH]-0 ([HASH])`
    error: app found dep in [TMP]/other/share/cmake/dep, and not the `dep` that it needs
     |
     = help: `dep` installs no depConfig.cmake under [TMP]/cache/v1/entries/dep-[HASH]-0; check
        its options
    ");
}

#[test]
fn one_build_type_feeds_every_phase_under_every_generator() {
    let body = r"
        add_compile_definitions($<$<CONFIG:Release>:VALUE=3>)
        add_test(NAME release COMMAND true CONFIGURATIONS Release)";
    for generator in ["Ninja", "Ninja Multi-Config", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox.manifest(&format!("{APP}generator = '{generator}'")).app(body, PRINT_VALUE);
        let run = sandbox.ok("build --preset release");
        assert_eq!(run.tests("passed"), ["app", "release"], "{generator}");
        assert_eq!(sandbox.prints("--preset release"), "3");
    }
}

#[test]
fn a_users_own_project_include_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}options.CMAKE_PROJECT_INCLUDE = '${{root}}/mine.cmake'"));
    sandbox.app("", PRINT_VALUE).write("mine.cmake", "add_compile_definitions(VALUE=5)");
    assert_eq!(sandbox.prints(""), "5");
}

//! Each sanitizer catches its own bug, and no project can hide a finding.

use crate::support::{Run, Sandbox, fixtures::*};
use insta::assert_snapshot;

/// A function's body that has its bug only when `wrong` is 1, and what a sanitizer says of it.
struct Bug {
    code: &'static str,
    report: &'static str,
}

const OVERFLOW: Bug = Bug {
    code: r"
        volatile char *volatile p = malloc(4);
        p[4 * wrong] = 1;
        free((void *)p);",
    report: "AddressSanitizer: heap-buffer-overflow",
};

const UNDEFINED: Bug = Bug {
    code: r"
        volatile int big = 2147483647;
        big += wrong;",
    report: "runtime error: signed integer overflow",
};

const LEAK: Bug = Bug {
    code: r"
        for (int i = 0; i < 9; i++) {
            void *volatile p = malloc(64);
            if (!wrong) free(p);
            p = 0;
        }",
    report: "LeakSanitizer: detected memory leaks",
};

const RACE: Bug = Bug {
    code: r"
        pthread_t thread;
        pthread_create(&thread, 0, bump, 0);
        if (!wrong) pthread_join(thread, 0);
        while (!__atomic_load_n(&bumped, __ATOMIC_RELAXED)) {}
        usleep(20000);
        shared++;
        if (wrong) pthread_join(thread, 0);",
    report: "ThreadSanitizer: data race",
};

const UNINITIALISED: Bug = Bug {
    code: r#"
        int *volatile p = malloc(4);
        if (!wrong) *p = 0;
        if (*p == 12345) puts("?");
        free(p);"#,
    report: "MemorySanitizer: use-of-uninitialized-value",
};

/// Returns C source for a function of this name that holds the bug.
fn planted(function: &str, bug: &Bug) -> String {
    let code = bug.code;
    format!(
        r"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        static volatile int shared, bumped;
        static void *bump(void *none) {{
            shared++;
            __atomic_store_n(&bumped, 1, __ATOMIC_RELAXED);
            return none;
        }}
        __attribute__((noinline)) int {function}(int wrong) {{
            {code}
            return 0;
        }}
        "
    )
}

/// Returns a program that always meets the bug. Its checkout has a space in its path, which a
/// sanitizer's options must survive.
fn app_with(bug: &Bug, body: &str) -> Sandbox {
    let sandbox = Sandbox::named("with space");
    let main = planted("planted", bug) + "int main(void) { return planted(1); }";
    sandbox.manifest(APP).app(body, &main);
    sandbox
}

/// The test `app` meets no bug. The two others meet it in the project and in its dependency.
fn catches(variant: &str, bug: &Bug) {
    let sandbox = Sandbox::new();
    let body = r"
        find_package(dep REQUIRED)
        link_libraries(dep pthread)
        add_test(NAME in-project COMMAND app 1)
        add_test(NAME in-dependency COMMAND app 1 2)";
    let main = planted("in_project", bug)
        + r"int in_dependency(int);
        int main(int count, char **words) {
            return in_project(count == 2) + in_dependency(count == 3);
        }";
    sandbox.app_and_dep().app(body, &main).write("dep/dep.c", planted("in_dependency", bug));

    let run = sandbox.fails(&format!("build --preset {variant}+debug"));
    assert_eq!(run.tests("passed"), ["app"], "{run}");
    assert_eq!(run.tests("failed"), ["in-dependency", "in-project"], "{run}");
    run.says(bug.report).says("main.c:").says("dep.c:");
}

#[test]
fn gccs_asan_catches_an_overflow() {
    catches("gcc+asan", &OVERFLOW);
}

#[test]
fn gccs_ubsan_catches_undefined_behaviour() {
    catches("gcc+ubsan", &UNDEFINED);
}

#[test]
fn gccs_ubsan_catches_undefined_behaviour_beside_asan() {
    catches("gcc+asan+ubsan", &UNDEFINED);
}

#[test]
fn gccs_lsan_catches_a_leak() {
    catches("gcc+lsan", &LEAK);
}

#[test]
fn gccs_tsan_catches_a_race() {
    catches("gcc+tsan", &RACE);
}

#[test]
#[ignore = "needs clang"]
fn clangs_asan_catches_an_overflow() {
    catches("clang+asan", &OVERFLOW);
}

#[test]
#[ignore = "needs clang"]
fn clangs_ubsan_catches_undefined_behaviour() {
    catches("clang+ubsan", &UNDEFINED);
}

#[test]
#[ignore = "needs clang"]
fn clangs_ubsan_catches_undefined_behaviour_beside_asan() {
    catches("clang+asan+ubsan", &UNDEFINED);
}

#[test]
#[ignore = "needs clang"]
fn clangs_lsan_catches_a_leak() {
    catches("clang+lsan", &LEAK);
}

#[test]
#[ignore = "needs clang"]
fn clangs_tsan_catches_a_race() {
    catches("clang+tsan", &RACE);
}

#[test]
#[ignore = "needs clang"]
fn clangs_msan_catches_an_uninitialised_read() {
    catches("clang+msan", &UNINITIALISED);
}

/// Runs tests that would each pass in spite of the bug under plain CTest.
fn run_tests_that_hide(preset: &str, bug: &Bug) -> Run {
    let sandbox = app_with(
        bug,
        r#"add_test(NAME by-regex COMMAND app)
        set_tests_properties(by-regex PROPERTIES PASS_REGULAR_EXPRESSION ".*")
        add_test(NAME by-environment COMMAND app)
        set_tests_properties(by-environment PROPERTIES
            ENVIRONMENT "ASAN_OPTIONS=exitcode=0;UBSAN_OPTIONS=exitcode=0")
        add_test(NAME by-shell COMMAND sh -c "./app 2>/dev/null; true")
        add_test(NAME by-will-fail COMMAND app)
        set_tests_properties(by-will-fail PROPERTIES WILL_FAIL ON)
        add_test(NAME innocent COMMAND sh -c "test $KEPT = 1")
        set_tests_properties(innocent PROPERTIES ENVIRONMENT_MODIFICATION KEPT=set:1)"#,
    );
    sandbox.append(
        "xtask.toml",
        r"test.retries = 1
        test.commands = [{ name = 'program', run = ['sh', '-c', './app; true'] }]",
    );
    let run = sandbox.fails(&format!("build --preset {preset}"));
    let hiding = ["app", "by-environment", "by-regex", "by-shell", "by-will-fail", "program"];
    assert_eq!(run.tests("failed"), hiding);
    assert_eq!(run.tests("passed"), ["innocent"]);
    run
}

#[test]
fn nothing_in_a_test_can_hide_a_finding_of_asan() {
    let run = run_tests_that_hide("asan", &OVERFLOW);
    assert_snapshot!(run.status("FAILED"), @"
    FAILED app: app (a sanitizer reported a finding)
    FAILED app: by-environment (a sanitizer reported a finding)
    FAILED app: by-regex (a sanitizer reported a finding)
    FAILED app: by-shell (a sanitizer reported a finding)
    FAILED app: by-will-fail (a sanitizer reported a finding)
    FAILED app: program (a sanitizer reported a finding)
    ");
}

#[test]
fn nothing_in_a_test_can_hide_a_finding_of_ubsan() {
    let run = run_tests_that_hide("ubsan", &UNDEFINED);
    assert_snapshot!(run.status("FAILED"), @"
    FAILED app: app (a sanitizer reported a finding)
    FAILED app: by-environment (a sanitizer reported a finding)
    FAILED app: by-regex (a sanitizer reported a finding)
    FAILED app: by-shell (a sanitizer reported a finding)
    FAILED app: by-will-fail (a sanitizer reported a finding)
    FAILED app: program (a sanitizer reported a finding)
    ");
}

#[test]
fn nothing_in_a_test_can_hide_a_finding_of_ubsan_beside_asan() {
    let run = run_tests_that_hide("asan+ubsan", &UNDEFINED);
    assert_snapshot!(run.status("FAILED"), @"
    FAILED app: app (a sanitizer reported a finding)
    FAILED app: by-environment (a sanitizer reported a finding)
    FAILED app: by-regex (a sanitizer reported a finding)
    FAILED app: by-shell (a sanitizer reported a finding)
    FAILED app: by-will-fail (a sanitizer reported a finding)
    FAILED app: program (a sanitizer reported a finding)
    ");
}

#[test]
fn a_death_test_can_opt_out() {
    let sandbox = app_with(&OVERFLOW, "");
    sandbox.append(
        "app/CMakeLists.txt",
        "set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION heap-buffer-overflow)",
    );
    sandbox.fails("build --preset asan");
    sandbox.append("xtask.toml", "test.expect-findings = ['^app$']").ok("build --preset asan");
}

const OVERWRITE_FLAGS: &str = r#"
    set(CMAKE_C_FLAGS -Wall)
    set(CMAKE_EXE_LINKER_FLAGS "")"#;

#[test]
fn a_project_that_overwrites_its_flags_is_instrumented_anyway() {
    app_with(&OVERFLOW, OVERWRITE_FLAGS).fails("build --preset asan").says(OVERFLOW.report);
}

#[test]
fn a_project_that_escapes_instrumentation_fails() {
    let sandbox = app_with(&OVERFLOW, OVERWRITE_FLAGS);
    sandbox.ok("build --preset asan --until configure");
    let lists = sandbox.read("app/CMakeLists.txt");
    let lists = lists.replace("project(", "unset(CMAKE_PROJECT_INCLUDE_BEFORE CACHE)\nproject(");
    let run = sandbox.write("app/CMakeLists.txt", lists).fails("build --preset asan");
    assert_snapshot!(run.messages(), @"
    Reconfiguring app: app/CMakeLists.txt changed: `[HASH]` -> `[HASH]`
    error: the target `app` of app would be compiled without -fsanitize=address
     |
     = help: the project discards the flags that it is given; make it append to
        CMAKE_<LANG>_FLAGS, and leave CMAKE_PROJECT_INCLUDE_BEFORE alone
    ");
}

#[test]
fn no_sanitize_turns_a_check_off() {
    let sandbox = app_with(&UNDEFINED, "");
    sandbox.append("xtask.toml", "[preset.except]\nno-sanitize = ['signed-integer-overflow']");
    sandbox.ok("build --preset ubsan+except");
}

/// Adds the preset `quiet`. One of its files is saved as an editor on Windows would save it.
fn add_suppressions(sandbox: &Sandbox) {
    sandbox.append(
        "xtask.toml",
        r"[preset.quiet]
        suppressions = { undefined = ['ub.supp'], leak = ['a.supp', 'b.supp'] }",
    );
    sandbox.write("ub.supp", "signed-integer-overflow:main.c");
    sandbox.write("a.supp", "leak:other");
    sandbox.write("b.supp", "\u{feff}leak:planted\r\n");
}

#[test]
fn a_suppression_silences_undefined_behaviour() {
    let sandbox = app_with(&UNDEFINED, "");
    add_suppressions(&sandbox);
    sandbox.ok("build --preset ubsan+quiet");
}

#[test]
fn a_suppression_in_the_second_of_two_files_silences_a_leak() {
    let sandbox = app_with(&LEAK, "");
    add_suppressions(&sandbox);
    sandbox.ok("build --preset asan+quiet");
}

#[test]
fn asan_finds_leaks_unless_the_users_own_options_say_otherwise() {
    let sandbox = app_with(&LEAK, "");
    sandbox.fails("build --preset asan").says(LEAK.report);
    sandbox.env("ASAN_OPTIONS", "detect_leaks=0").ok("build --preset asan");
}

#[test]
fn a_leaky_tool_in_the_build_is_no_failure() {
    let sandbox = app_with(&LEAK, "add_custom_target(generate ALL app)");
    for preset in ["asan", "lsan"] {
        sandbox.ok(&format!("build --until build --preset {preset}"));
    }
}

#[test]
fn msan_under_gcc_is_refused_before_building() {
    let sandbox = Sandbox::new();
    let run = sandbox.app_and_dep().refuses("build --preset gcc+msan");
    assert_snapshot!(run.masking(sandbox.sh("command -v gcc"), "[GCC]").messages(), @r#"
    error: the memory sanitizer needs clang, and [GCC] is gcc
      --> <built-in>/presets/sanitizers.toml:15:15
       |
    15 | sanitizers = ["memory"]
       |               ^^^^^^^^
       |
       = help: use `clang+msan`
    "#);
    assert!(sandbox.entries().is_empty());
}

#[test]
fn sanitizers_that_exclude_each_other_are_refused_before_building() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.app_and_dep().refuses("build --preset tsan+lsan").messages(), @r#"
    error: the thread and leak sanitizers can't be in one program
      --> <built-in>/presets/sanitizers.toml:19:15
       |
    19 | sanitizers = ["leak"]
       |               ^^^^^^
       |
       = help: build each in a variant of its own, with one `--preset` each
    "#);
    assert!(sandbox.entries().is_empty());
}

fn app_with_uninstrumented_dependency() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("xtask.toml", "reset = ['sanitizers']");
    sandbox
}

#[test]
fn an_uninstrumented_dependency_is_refused_under_tsan() {
    let sandbox = app_with_uninstrumented_dependency();
    assert_snapshot!(sandbox.refuses("build --preset tsan").messages(), @"
    error: the dependency `dep` is built without the thread sanitizer
     --> xtask.toml:4:13
      |
    4 | [dependency.dep]
      |             ^^^
      |
      = help: that gives false reports; set `sanitizers` at a preset's top level, and don't
        `reset` it
    ");
    assert!(sandbox.entries().is_empty());
}

#[test]
fn an_uninstrumented_dependency_is_warned_of_under_asan() {
    let run = app_with_uninstrumented_dependency().ok("build --preset asan");
    assert_snapshot!(run.messages(), @"
    warning: the dependency `dep` is built without the address sanitizer
     --> xtask.toml:4:13
      |
    4 | [dependency.dep]
      |             ^^^
      |
      = help: errors inside it will go unseen; `sanitizers` at a preset's top level reaches it
    ");
}

#[test]
#[cfg(target_os = "linux")]
fn an_old_sanitizer_runs_with_a_fixed_address_layout_where_the_kernel_may_randomise_too_much() {
    let test = "add_test(NAME fixed COMMAND grep -q 00040000 /proc/self/personality)";
    let sandbox = Sandbox::bare_project("", test);
    let old = sandbox.script("../g++", r#"exec g++ -U__GNUC__ -D__GNUC__=12 "$@""#);
    // As for any user but root, the kernel's setting can't be read.
    let sandbox = sandbox.with_redirected_file("/proc/sys/vm/mmap_rnd_bits", "");
    sandbox.env("CXX", old).ok("build --preset tsan");
}

#[test]
fn a_finding_of_a_sanitizer_in_inherited_flags_fails_its_test_too() {
    let sandbox = app_with(&UNDEFINED, "");
    sandbox.ok("build");
    sandbox.env("CFLAGS", "-O0 -fsanitize=undefined").fails("build").says(UNDEFINED.report);
}

#[test]
fn a_test_that_preloads_a_library_ahead_of_asan_is_told_why_it_fails() {
    let sandbox = Sandbox::new();
    let test = "add_test(NAME preloaded COMMAND env LD_PRELOAD=libm.so.6 ./app)";
    let run = sandbox.manifest(APP).app(test, PRINT_VALUE).fails("build --preset gcc+asan");
    assert_snapshot!(run.messages(), @"
    FAILED app: preloaded
    error: 1 test of app failed
     |
     = help: a program without ASan loads a library with it, or runs under a tool that preloads
        its own, as Valgrind does: link the program with ASan, LD_PRELOAD libasan, or leave
        that tool out
    ");
    assert_eq!(run.tests("failed"), ["preloaded"]);
}

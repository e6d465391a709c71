//! Each sanitizer catches its own bug, and no project can hide a finding.

use crate::support::{Sandbox, fixtures::*};

const OVERFLOW: &str =
    "volatile char *volatile p = malloc(4); p[4 * wrong] = 1; free((void *)p); return 0;";
const UNDEFINED: &str = "volatile int big = 2147483647; big += wrong; return 0;";
const LEAK: &str = "for (int i = 0; i < 9; i++) { void *volatile p = malloc(64); if (!wrong) free(p); p = 0; } return 0;";
const RACE: &str = "pthread_t t; pthread_create(&t, 0, bump, 0); if (!wrong) pthread_join(t, 0);\n\
    while (!__atomic_load_n(&bumped, __ATOMIC_RELAXED)) {} usleep(20000); shared++; if (wrong) pthread_join(t, 0); return 0;";
const UNINITIALISED: &str = "int *volatile p = malloc(4); if (!wrong) *p = 0; if (*p == 12345) puts(\"?\"); free(p); return 0;";

/// A function that has its bug only when `wrong` is 1.
fn planted(function: &str, bug: &str) -> String {
    format!(
        "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\nstatic volatile int shared, bumped;\n\
         static void *bump(void *none) {{ shared++; __atomic_store_n(&bumped, 1, __ATOMIC_RELAXED); return none; }}\n\
         __attribute__((noinline)) int {function}(int wrong) {{\n{bug} }}\n"
    )
}

fn app_with(sandbox: &Sandbox, bug: &str, body: &str) {
    sandbox
        .manifest(APP)
        .app(body, &format!("{}int main(void) {{ return planted(1); }}", planted("planted", bug)));
}

fn catches_its_bug_in_a_project_and_in_a_dependency(variant: &str, bug: &str, report: &str) {
    let sandbox = Sandbox::new();
    let tests = "find_package(dep REQUIRED)\nlink_libraries(dep pthread)\nadd_test(NAME in-project COMMAND app 1)\nadd_test(NAME in-dependency COMMAND app 1 2)";
    let main = format!(
        "{}int in_dependency(int);\nint main(int count, char **words) {{ return in_project(count == 2) + in_dependency(count == 3); }}",
        planted("in_project", bug)
    );
    sandbox.app_and_dep().app(tests, &main).write("dep/dep.c", planted("in_dependency", bug));
    let run = sandbox
        .fails(&format!("build --preset {variant}+debug"))
        .says(report)
        .says("main.c:")
        .says("dep.c:");
    assert_eq!(
        (run.tests("passed"), run.tests("failed")),
        (vec!["app".into()], vec!["in-dependency".into(), "in-project".into()]),
        "{run}"
    );
}

const BUGS: [(&str, &str, &str); 5] = [
    ("asan", OVERFLOW, "AddressSanitizer: heap-buffer-overflow"),
    ("ubsan", UNDEFINED, "runtime error: signed integer overflow"),
    ("lsan", LEAK, "LeakSanitizer: detected memory leaks"),
    ("tsan", RACE, "ThreadSanitizer: data race"),
    ("asan+ubsan", UNDEFINED, "runtime error: signed integer overflow"),
];

#[test]
fn gccs_sanitizers_catch_their_bugs_and_pass_clean_code() {
    BUGS.iter().for_each(|(preset, bug, report)| {
        catches_its_bug_in_a_project_and_in_a_dependency(&format!("gcc+{preset}"), bug, report)
    });
}

#[test]
#[ignore = "needs clang"]
fn clangs_sanitizers_catch_their_bugs_and_pass_clean_code() {
    let all = BUGS.iter().chain(&[(
        "msan",
        UNINITIALISED,
        "MemorySanitizer: use-of-uninitialized-value",
    )]);
    all.for_each(|(preset, bug, report)| {
        catches_its_bug_in_a_project_and_in_a_dependency(&format!("clang+{preset}"), bug, report)
    });
}

#[test]
fn nothing_in_a_test_can_hide_a_finding() {
    let hiding = "add_test(NAME by-regex COMMAND app)\nset_tests_properties(by-regex PROPERTIES PASS_REGULAR_EXPRESSION \".*\")\n\
        add_test(NAME by-environment COMMAND app)\nset_tests_properties(by-environment PROPERTIES ENVIRONMENT \"ASAN_OPTIONS=exitcode=0;UBSAN_OPTIONS=exitcode=0\")\n\
        add_test(NAME by-shell COMMAND sh -c \"./app 2>/dev/null; true\")\nadd_test(NAME by-will-fail COMMAND app)\nset_tests_properties(by-will-fail PROPERTIES WILL_FAIL ON)\n\
        add_test(NAME innocent COMMAND sh -c \"test $KEPT = 1\")\nset_tests_properties(innocent PROPERTIES ENVIRONMENT_MODIFICATION KEPT=set:1)";
    for (preset, bug) in [("asan", OVERFLOW), ("ubsan", UNDEFINED), ("asan+ubsan", UNDEFINED)] {
        let sandbox = Sandbox::new().at("with space");
        app_with(&sandbox, bug, hiding);
        sandbox.append(
            "xtask.toml",
            "test.retries = 1\ntest.commands = [{ name = 'program', run = ['sh', '-c', './app; true'] }]",
        );
        let run = sandbox
            .fails(&format!("build --preset {preset}"))
            .says("a sanitizer reported a finding");
        assert_eq!(
            run.tests("failed"),
            ["app", "by-environment", "by-regex", "by-shell", "by-will-fail", "program"],
            "{preset}"
        );
        assert_eq!(run.tests("passed"), ["innocent"]);
    }
}

#[test]
fn a_death_test_can_opt_out() {
    let sandbox = Sandbox::new();
    app_with(&sandbox, OVERFLOW, "");
    sandbox.append(
        "app/CMakeLists.txt",
        "set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION heap-buffer-overflow)",
    );
    sandbox.fails("build --preset asan");
    sandbox.append("xtask.toml", "test.expect-findings = ['^app$']").ok("build --preset asan");
}

#[test]
fn a_project_that_overwrites_its_flags_is_instrumented_anyway_or_fails() {
    let sandbox = Sandbox::new();
    app_with(&sandbox, OVERFLOW, "set(CMAKE_C_FLAGS -Wall)\nset(CMAKE_EXE_LINKER_FLAGS \"\")");
    sandbox.fails("build --preset asan").says("heap-buffer-overflow");
    sandbox.write(
        "app/CMakeLists.txt",
        sandbox
            .read("app/CMakeLists.txt")
            .replace("project(", "unset(CMAKE_PROJECT_INCLUDE CACHE)\nproject("),
    );
    sandbox
        .fails("build --preset asan")
        .says("the target `app` of app would be compiled without -fsanitize=address");
}

#[test]
fn exceptions_suppressions_and_the_users_own_options_apply() {
    let sandbox = Sandbox::new();
    app_with(&sandbox, UNDEFINED, "");
    let presets = "[preset.except]\nno-sanitize = ['signed-integer-overflow']\n[preset.quiet]\nsuppressions = { undefined = ['ub.supp'], leak = ['a.supp', 'b.supp'] }";
    sandbox
        .append("xtask.toml", presets)
        .write("ub.supp", "signed-integer-overflow:main.c")
        .write("a.supp", "leak:other")
        .write("b.supp", "\u{feff}leak:planted\r\n");
    sandbox.ok("build --preset ubsan+except");
    sandbox.ok("build --preset ubsan+quiet");
    app_with(&sandbox, LEAK, "");
    sandbox
        .append("xtask.toml", presets)
        .fails("build --preset asan")
        .says("detected memory leaks");
    sandbox.env("ASAN_OPTIONS", "detect_leaks=0").ok("build --preset asan");
    sandbox.ok("build --preset asan+quiet");
}

#[test]
fn a_leaky_tool_in_the_build_is_no_failure() {
    let sandbox = Sandbox::new();
    app_with(&sandbox, LEAK, "add_custom_target(generate ALL app)");
    for preset in ["asan", "lsan"] {
        sandbox.ok(&format!("build --until build --preset {preset}"));
    }
}

#[test]
fn what_cannot_work_is_refused_before_building() {
    let sandbox = Sandbox::new();
    sandbox
        .app_and_dep()
        .refuses("build --preset gcc+msan")
        .says("the memory sanitizer needs clang");
    sandbox.refuses("build --preset tsan+lsan").says("can't be in one program");
    sandbox
        .append("xtask.toml", "reset = ['sanitizers']")
        .refuses("build --preset tsan")
        .says("`dep` is built without the thread sanitizer");
    assert!(sandbox.entries().is_empty());
    sandbox
        .ok("build --preset asan")
        .says("warning: the dependency `dep` is built without the address sanitizer");
}

#[test]
#[cfg(target_os = "linux")]
fn an_old_sanitizer_runs_with_a_fixed_address_layout_where_the_kernel_may_randomise_too_much() {
    let sandbox = Sandbox::new();
    let old = sandbox.script("../g++", "exec g++ -U__GNUC__ -D__GNUC__=12 \"$@\"");
    // As for any user but root, the kernel's setting can't be read.
    let hide = "#define _GNU_SOURCE\n#include <fcntl.h>\n#include <string.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n#include <stdarg.h>\n\
        int open64(const char *path, int flags, ...) { va_list more; va_start(more, flags);\n\
        return syscall(SYS_openat, AT_FDCWD, strstr(path, \"mmap_rnd_bits\") ? \"\" : path, flags, va_arg(more, int)); }";
    sandbox
        .manifest(APP)
        .bare("app", "add_test(NAME fixed COMMAND grep -q 00040000 /proc/self/personality)");
    sandbox.with_preload(hide).env("CXX", old).ok("build --preset tsan");
}

#[test]
fn a_finding_of_a_sanitizer_in_inherited_flags_fails_its_test_too() {
    let sandbox = Sandbox::new();
    app_with(&sandbox, UNDEFINED, "");
    sandbox.ok("build");
    sandbox
        .env("CFLAGS", "-O0 -fsanitize=undefined")
        .fails("build")
        .says("signed integer overflow");
}

#[test]
fn a_test_that_preloads_a_library_ahead_of_asan_is_told_why_it_fails() {
    let sandbox = Sandbox::new();
    app_with(
        &sandbox,
        "return 0;",
        "add_test(NAME preloaded COMMAND env LD_PRELOAD=libm.so.6 ./app)",
    );
    let run = sandbox.fails("build --preset gcc+asan").says("a tool that preloads its own");
    assert_eq!(run.tests("failed"), ["preloaded"]);
}

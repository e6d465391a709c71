//! A sanitizer's report fails its test, wherever it lands and whatever becomes of it.

use crate::support::{Sandbox, fixtures::*};

const USE_AFTER_FREE: &str = "volatile char *p = malloc(1); free((void *)p); *p = 1;";
const REPORT: &str = "heap-use-after-free";

/// The program prints "fine" before `bug`, and CTest passes its test for that alone.
fn app(settings: &str, command: &str, bug: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let main = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
         int main(int count, char **words) {{ puts(\"fine\"); fflush(stdout); {bug} return 0; }}"
    );
    let lists = format!(
        "{HEAD}project(app C)\nenable_testing()\nadd_executable(app main.c)\n\
         add_test(NAME t COMMAND {command})\n\
         set_tests_properties(t PROPERTIES PASS_REGULAR_EXPRESSION fine)"
    );
    sandbox.manifest(&format!("{APP}{settings}"));
    sandbox.write("app/CMakeLists.txt", lists).write("app/main.c", main);
    sandbox
}

#[test]
fn a_report_counts_whatever_its_file_is_called() {
    let sandbox = app("", "app", USE_AFTER_FREE);
    for options in ["log_exe_name=1", "log_suffix=.log"] {
        sandbox.env("ASAN_OPTIONS", options).fails("test --preset asan").says(REPORT);
    }
}

#[test]
fn a_report_counts_after_any_number_of_remarks() {
    let bug = format!(
        "for (int i = 0; i < 12; i++) {{\n\
           if (!fork()) {{ for (int n = 0; n < 9; n++) words[0] = malloc(9); exit(0); }}\n\
           wait(0);\n\
         }}\n\
         if (!fork()) {{ {USE_AFTER_FREE} }}\n\
         wait(0);"
    );
    let sandbox = app("suppressions.leak = ['leaks']", "app", &bug);
    sandbox.write("leaks", "leak:main\n").fails("test --preset debug+asan").says(REPORT);
}

#[test]
fn a_report_in_the_output_counts_however_much_comes_before_it() {
    let command = "${CMAKE_COMMAND} -E env UBSAN_OPTIONS=print_stacktrace=1 $<TARGET_FILE:app>";
    let bug = "for (int i = 0; i < 9000; i++) puts(\"more\");\n\
               fflush(stdout); volatile int big = 2147483647; big += count;";
    let sandbox = app("", command, bug);
    sandbox.fails("test --preset ubsan").says("signed integer overflow");
    sandbox.append("xtask.toml", "test.expect-findings = ['^t$']").ok("test --preset ubsan");
}

#[test]
fn a_report_in_the_output_of_a_test_command_counts() {
    let settings = "test.ctest = false\n\
        test.commands = [{ name = 'own', run = ['sh', '-c', 'ASAN_OPTIONS= LSAN_OPTIONS= ./app; true'] }]";
    app(settings, "app", USE_AFTER_FREE).fails("test --preset asan").says(REPORT);
}

#[test]
fn a_tests_own_talk_of_errors_is_no_finding() {
    let talk = r#"puts("caught: runtime error: bad mesh\nERROR: retrying\nSUMMARY: 3 ok");"#;
    app("", "app", talk).ok("test --preset asan+ubsan");
}

#[test]
#[ignore = "needs root"]
fn a_report_that_a_full_disk_cuts_short_counts() {
    let command = r#"sh -c "head -c 90000000 /dev/zero > big; $<TARGET_FILE:app>; rm big""#;
    let sandbox = app("", command, USE_AFTER_FREE);
    let mount = r#"mkdir build && mount -t tmpfs -o size=8m none build && exec "$@""#;
    let on_small_disk = sandbox.through(&["unshare", "--mount", "sh", "-c", mount, "sh"]);
    on_small_disk.fails("test --preset asan").says("was cut short");
}

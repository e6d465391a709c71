//! The preset `valgrind`, with the real Valgrind.

use super::c_project;
use crate::support::{REPOSITORY, Sandbox, wait_until};
use insta::assert_snapshot;
use rustix::process::Signal;

/// It exits with 0, and has the fault that its argument names.
const MAIN: &str = r#"#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    volatile char *volatile bytes = malloc(4);
    if (!strcmp(words[1], "overflow")) bytes[4] = 1;
    if (!strcmp(words[1], "slow")) sleep(2);
    if (strcmp(words[1], "leak")) free((void *)bytes);
    bytes = 0;
}"#;

fn project(settings: &str, body: &str) -> Sandbox {
    let sandbox = c_project(settings, &format!("add_executable(main main.c)\n{body}"));
    sandbox.write("app/main.c", MAIN);
    sandbox
}

#[test]
#[ignore = "needs Valgrind"]
fn a_finding_fails_its_test_however_the_program_is_started_and_whatever_it_exits_with() {
    let body = r#"
        install(TARGETS main)
        add_test(NAME clean COMMAND main none)
        add_test(NAME direct COMMAND main overflow)
        add_test(NAME leak COMMAND main leak)
        add_test(NAME script COMMAND sh -c "./main none; ./main overflow >/dev/null 2>&1; true")
        add_test(NAME installed COMMAND ${CMAKE_INSTALL_PREFIX}/bin/main overflow)
        add_test(NAME inverted COMMAND sh -c "./main overflow; false")
        set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
        add_test(NAME expected COMMAND main overflow)"#;
    let settings = "test.expect-findings = ['expected']\n\
                    test.commands = [{ name = 'plain', run = ['./main', 'overflow'] }]";
    let sandbox = project(settings, body);
    let run = sandbox.fails("build -p release+valgrind").says("app/main.c:6)");
    assert_eq!(run.tests("failed"), ["direct", "installed", "inverted", "leak", "plain", "script"]);
    assert_eq!(run.tests("passed"), ["clean", "expected"]);

    // The programs are back as they were, so nothing is built or installed again.
    assert_eq!(sandbox.sh("find build -name '*.xtask-real'"), "");
    assert_eq!(sandbox.ok("test -p release+valgrind -R clean").phases("app"), "test");
    assert_snapshot!(sandbox.fails("test -p release+valgrind direct").messages(), @"
    FAILED app: direct (valgrind reported a finding)
    error: 1 test of app failed
    ");
}

#[test]
#[ignore = "needs Valgrind and clang"]
fn clangs_programs_are_checked_with_their_lines_also_under_ubsan() {
    let sandbox = project("", "add_test(NAME direct COMMAND main overflow)");
    sandbox.fails("build -p clang+valgrind").says("app/main.c:6)");
    sandbox.fails("build -p gcc+ubsan+debug+valgrind").says("Invalid write of size 1");
}

#[test]
#[ignore = "needs Valgrind"]
fn suppressions_and_tools_are_passed_on_and_a_checker_that_cannot_start_fails() {
    let presets = "
        [preset.quiet]
        checker.suppressions = ['known.supp']
        [preset.races]
        checker.tool = 'helgrind'
        [preset.wrong]
        checker.args = ['--no-such-option']";
    let body = r#"add_test(NAME script COMMAND sh -c "./main overflow || true")"#;
    let sandbox = project(presets, body);
    sandbox
        .write("known.supp", "{\nknown\nMemcheck:Addr1\nfun:main\n}\n")
        .ok("build -p valgrind+quiet");
    sandbox.ok("build -p valgrind+races");
    assert_snapshot!(sandbox.fails("build -p valgrind+wrong").status("FAILED"), @"
    FAILED app: script (valgrind didn't start)
    ");
    sandbox.write("known.supp", "no suppression").fails("build -p valgrind+quiet");
}

#[test]
#[ignore = "needs Valgrind"]
fn time_limits_grow() {
    let body =
        "add_test(NAME own COMMAND main slow)\nset_tests_properties(own PROPERTIES TIMEOUT 1)
        add_test(NAME other COMMAND main slow)";
    project("test.timeout-each = '1s'", body).ok("build -p valgrind");
}

#[test]
#[ignore = "needs Valgrind"]
fn a_test_that_it_never_saw_is_named_and_a_run_with_only_such_fails() {
    let sandbox =
        project("", "add_test(NAME clean COMMAND main none)\nadd_test(NAME script COMMAND true)");
    assert_snapshot!(sandbox.ok("build -p valgrind").messages(), @"
    warning: valgrind didn't check 1 test of app: script
     |
     = help: it checks the programs that the project builds, if they inherit the test's
        variables
    ");
    for _ in 0..2 {
        let run = sandbox.fails("test -p valgrind -R script --reuse");
        assert_eq!(run.report["variants"][0]["error"], "valgrind checked no test of app");
    }
}

#[test]
#[ignore = "needs Valgrind"]
fn a_test_that_expects_findings_does_not_count_as_checked() {
    let body = "add_test(NAME clean COMMAND main none)\nadd_test(NAME death COMMAND main leak)";
    let sandbox = project("test.expect-findings = ['death']", body);
    sandbox.ok("build -p valgrind").has_no_messages();
    let run = sandbox.fails("test -p valgrind -R death");
    assert_eq!(run.report["variants"][0]["error"], "valgrind checked no test of app");
}

#[test]
#[ignore = "needs Valgrind"]
fn a_checked_pass_is_reused_until_the_checkers_settings_change() {
    let sandbox =
        project("checker.suppressions = ['known.supp']", "add_test(NAME leak COMMAND main leak)");
    sandbox
        .write("known.supp", "{\nknown\nMemcheck:Leak\nfun:malloc\n}\n")
        .ok("build -p valgrind --reuse");
    let run = sandbox.ok("build -p valgrind --reuse");
    assert_eq!(run.report["variants"][0]["tests"]["reused"], 1);
    sandbox.write("known.supp", "").fails("build -p valgrind --reuse");
}

#[test]
#[ignore = "needs Valgrind"]
fn the_programs_come_back_after_a_killed_run() {
    let body =
        r#"add_test(NAME waits COMMAND sh -c "./main none; test -e ../../../go || sleep 100")"#;
    let sandbox = project("", body);
    let running = sandbox.start("build -p valgrind");
    wait_until("the program is replaced", || sandbox.exists("build/valgrind/app/main.xtask-real"));
    running.signal(Signal::KILL);
    running.wait();
    sandbox.write("go", "").ok("test -p valgrind --no-build");
    assert!(sandbox.read("build/valgrind/app/main").starts_with("\x7fELF"));
}

#[test]
#[ignore = "needs Valgrind, Open MPI and MPICH"]
fn each_rank_is_checked_and_mpis_own_leaks_are_not_findings() {
    let sandbox = Sandbox::new().with_local_mpi();
    sandbox.sh(&format!("cp {REPOSITORY}/examples/mpi/* ."));
    let both = "build -k -p openmpi+valgrind -p mpich+valgrind";
    sandbox.ok(both).has_no_messages();
    let fault = "if (rank == 1) { volatile char *volatile p = malloc(4); p[4] = 1; } MPI_Finalize";
    sandbox.write("ring.c", sandbox.read("ring.c").replace("MPI_Finalize", fault));
    assert_eq!(sandbox.fails(both).says("Invalid write").tests("failed").len(), 2);
}

#[test]
#[ignore = "needs Valgrind"]
fn a_program_with_a_version_and_a_copy_that_the_build_makes_are_checked_too() {
    let body = r"
        set_target_properties(main PROPERTIES VERSION 1.2)
        add_custom_command(TARGET main POST_BUILD COMMAND mkdir -p bin COMMAND cp main-1.2 bin/main)
        add_test(NAME versioned COMMAND main overflow)
        add_test(NAME copied COMMAND bin/main overflow)";
    let sandbox = project("", body).env("XTASK_BUILD_DIR", "100%p");
    assert_eq!(
        sandbox.fails("build -p valgrind").says("Invalid write").tests("failed"),
        ["copied", "versioned"]
    );
}

//! `xtask test --debug`, with the real gdb.

use super::two_tests;
use crate::support::{REPOSITORY, Sandbox};
use insta::assert_snapshot;

/// Has gdb run these commands, and then end.
pub fn with_gdb(sandbox: &Sandbox, commands: &[&str]) -> Sandbox {
    let options: Vec<String> = commands.iter().map(|line| format!("-ex '{line}'")).collect();
    sandbox.env("XTASK_DEBUGGER", format!("gdb -nx -batch {} --args", options.join(" ")))
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_breakpoint_with_the_tests_arguments_folder_variables_and_fixtures() {
    let body = r#"
        file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/work)
        add_test(NAME case COMMAND one "two words" WORKING_DIRECTORY work)
        add_test(NAME case-2 COMMAND two)
        add_test(NAME setup COMMAND sh -c "echo ready > work/input")
        add_test(NAME cleanup COMMAND mv work/input ${CMAKE_SOURCE_DIR}/cleaned)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP data)
        set_tests_properties(case PROPERTIES FIXTURES_REQUIRED data
            ENVIRONMENT "PLACES=a;PYTHONHOME=/no where"
            ENVIRONMENT_MODIFICATION PLACES=path_list_append:b)"#;
    let main = r#"
        #include <stdio.h>
        #include <stdlib.h>
        void here(char *argument, char *places, char *home, char *input) {}
        int main(int count, char **words) {
            char input[9];
            fscanf(fopen("input", "r"), "%s", input);
            fclose(fopen("output", "w"));
            here(words[1], getenv("PLACES"), getenv("PYTHONHOME"), input);
        }"#;
    let sandbox = two_tests("", body);
    sandbox.write("app/one.c", main);
    let commands = ["set print address off", "break here", "run"];
    let run = with_gdb(&sandbox, &commands).ok("test -p debug case --debug");
    assert_snapshot!(run.output_lines_with("Breakpoint 1,"), @r#"
    Breakpoint 1, here (argument="two words", places="a:b", home="/no where", input="ready") at
        [TMP]/checkout/app/one.c:4
    "#);
    assert_eq!(sandbox.read("app/cleaned"), "ready\n");

    assert!(sandbox.exists("build/debug/app/work/output"));
    sandbox.ok("test -p debug case-2");
    assert!(!sandbox.exists("build/debug/app/work/output"));
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_sanitizers_report_with_the_faulty_frame_on_its_stack() {
    let main = "#include <stdlib.h>
        __attribute__((noinline)) void overflow(volatile char *bytes) { bytes[4] = 1; }
        int main(void) { overflow(malloc(4)); }";
    let sandbox = two_tests("", "set_tests_properties(one PROPERTIES ENVIRONMENT ASAN_OPTIONS=)");
    sandbox.write("app/one.c", main);
    let run = with_gdb(&sandbox, &["run", "backtrace"]).ok("test -p debug+asan one --debug");
    let run = run.says("AddressSanitizer: heap-buffer-overflow").says("received signal SIGABRT");
    assert!(run.stdout.contains("in overflow (bytes="), "{run}");
}

#[test]
#[ignore = "needs gdb, Open MPI and MPICH"]
fn under_mpi_the_first_rank_is_in_the_debugger() {
    let sandbox = Sandbox::new().with_local_mpi();
    sandbox.sh(&format!("cp {REPOSITORY}/examples/mpi/* ."));
    let debugged = with_gdb(&sandbox, &["break main", "run", "continue"]);
    for mpi in ["openmpi", "mpich"] {
        let run = debugged.ok(&format!("test -p {mpi} --debug")).says("rank 1 of 2");
        assert_eq!(run.stdout.matches("Breakpoint 1, ").count(), 1, "{run}");
    }
}

#[test]
fn ctrl_c_in_the_debugger_is_the_debuggers_alone() {
    let sandbox = two_tests("", "");
    let debugger = sandbox.script("debugger", "kill -INT $PPID; kill -INT $PPID; echo got \"$1\"");
    sandbox.env("XTASK_DEBUGGER", debugger).ok("test one --debug").says("default/app/one");
}

#[test]
fn anything_but_one_program_is_refused() {
    let sandbox = two_tests("", "add_test(NAME script COMMAND ${CMAKE_SOURCE_DIR}/run.sh)");
    sandbox.script("app/run.sh", "true");
    let lines = [
        "test o --debug",
        "test three --debug",
        "test one -p debug -p release --debug",
        "test script --debug",
        "test one --debug --on slurm",
    ];
    assert_snapshot!(sandbox.env("XTASK_DEBUGGER", "true").refusals(&lines), @"
    $ xtask test o --debug
    error: `--debug` needs one test, and 2 match
     |
     = app: one
       app: two
     = help: name one, as in '^one$'
    $ xtask test three --debug
    error: no test matches
     |
     = help: `xtask test --list` shows their names
    $ xtask test one -p debug -p release --debug
    error: `--debug` needs one test, and 2 match
     |
     = app (debug): one
       app (release): one
     = help: choose one variant with `-p`, and one project with `--only`
    $ xtask test script --debug
    error: the test runs the script [TMP]/checkout/app/run.sh
     |
     = help: open the program that it starts with `xtask run -- gdb PROGRAM`
    $ xtask test one --debug --on slurm
    error: tests can be listed and debugged only on this machine
     |
     = help: drop `--on`; for a debugger, run the command in an allocation of your own
    ");
}

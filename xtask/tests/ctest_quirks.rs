//! CTest's own features, where they meet retries, shards and sanitizers.

use crate::support::Sandbox;
use insta::assert_snapshot;

const THREE_TESTS: &str = r"
    add_test(NAME a COMMAND true)
    add_test(NAME b COMMAND true)
    add_test(NAME c COMMAND true)";

/// Returns a test that runs the nth of these shell commands on its nth run, and then passes.
fn by_attempt(name: &str, commands: &[&str]) -> String {
    let mut cases = String::new();
    for (command, attempt) in commands.iter().zip(1..) {
        cases += &format!("{attempt}) {command} ;; ");
    }
    let script = format!("echo >>{name}.n; case $(wc -l <{name}.n) in {cases} esac");
    format!("add_test(NAME {name} COMMAND sh -c [[{script}]])\n")
}

#[test]
fn a_fixture_that_fails_only_in_a_retry_counts_as_failed() {
    let test = by_attempt("a", &["false"]);
    let cleanup = by_attempt("c", &["true", "false"]);
    let body = format!(
        r"{test}{cleanup}
        set_tests_properties(a PROPERTIES FIXTURES_REQUIRED F)
        set_tests_properties(c PROPERTIES FIXTURES_CLEANUP F)"
    );
    let run = Sandbox::bare_project("test.retries = 1", &body).fails("test");
    assert_eq!(run.tests("failed"), ["c"]);
}

#[test]
fn a_retry_loses_no_failure_behind_stop_on_failure() {
    let settings = "test = { retries = 1, args = ['--stop-on-failure'] }";
    let tests = by_attempt("a", &["false"]) + &by_attempt("b", &["false"]);
    let run = Sandbox::bare_project(settings, &tests).fails("test");
    assert_eq!(run.tests("failed"), ["b"]);
}

#[test]
fn a_finding_counts_in_any_attempt_and_under_any_name() {
    let sandbox = Sandbox::bare_project("test.retries = 2", "");
    let tests = by_attempt("late", &["false", "./app; true"])
        + r#"add_test(NAME "with\ttab" COMMAND sh -c [[./app; true]])"#;
    let main = r"
        #include <stdlib.h>
        int main(void) { volatile char *p = malloc(1); return p[2]; }";
    let run = sandbox.app(&tests, main).fails("test -p asan+debug -E ^app");
    assert_eq!(run.tests("failed"), ["late", "with\ttab"]);
}

#[test]
fn the_projects_own_settings_for_ctest_hold_under_a_sanitizer_too() {
    let sandbox = Sandbox::bare_project(
        "",
        r#"set(DART_TESTING_TIMEOUT 2 CACHE STRING "")
        include(CTest)
        file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.ctest [[
            set(CTEST_CUSTOM_TESTS_IGNORE ignored)
            set(CTEST_CUSTOM_PRE_TEST "touch data")
        ]])
        add_test(NAME slow COMMAND sleep 60)
        add_test(NAME ignored COMMAND false)
        add_test(NAME needy COMMAND test -e data)"#,
    );
    for variant in ["default", "asan"] {
        let run = sandbox.fails(&format!("test -p {variant}"));
        assert_eq!(run.tests("failed"), ["slow"], "{run}");
        assert_eq!(run.tests("passed"), ["needy"], "{run}");
    }
}

#[test]
fn a_chosen_test_that_never_ran_is_no_pass() {
    let sandbox = Sandbox::bare_project("test.args = ['-I', '2,3']", THREE_TESTS);
    assert_snapshot!(sandbox.fails("test --shard 1/1").messages(), @"
    FAILED app: c (CTest never ran it; drop its `-I` or `--stop-on-failure`)
    error: 1 test of app failed
    ");
}

#[test]
fn a_fixture_that_passes_alone_is_no_pass() {
    let body = format!(
        r"{THREE_TESTS}
        set_tests_properties(a PROPERTIES SKIP_RETURN_CODE 0 FIXTURES_REQUIRED F)
        set_tests_properties(b PROPERTIES FIXTURES_SETUP F)"
    );
    let run = Sandbox::bare_project("", &body).fails("test -R a");
    assert_snapshot!(run.messages(), @"
    error: every test of app was skipped
     |
     = help: if that is right, set `test.allow-none = true`
    ");
}

//! CTest's own features, where they meet retries, shards and the sanitizers' overlay.

use crate::support::{Sandbox, fixtures::*};

fn suite(settings: &str, tests: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", tests);
    sandbox
}

/// A test that runs the nth of these shell commands on its nth run.
fn by_round(name: &str, commands: &[&str]) -> String {
    let cases: String = commands
        .iter()
        .zip(1..)
        .map(|(command, round)| format!("{round}) {command} ;; "))
        .collect();
    format!(
        "add_test(NAME {name} COMMAND sh -c [[echo >>{name}.n; case $(wc -l <{name}.n) in {cases} esac]])\n"
    )
}

#[test]
fn a_retry_loses_no_failure() {
    let fixture = "set_tests_properties(a PROPERTIES FIXTURES_REQUIRED F)\nset_tests_properties(c PROPERTIES FIXTURES_CLEANUP F)";
    let tests =
        format!("{}{}{fixture}", by_round("a", &["false"]), by_round("c", &["true", "false"]));
    assert_eq!(suite("test.retries = 1", &tests).fails("test").tests("failed"), ["c"]);
    let stopping = suite(
        "test = { retries = 1, args = ['--stop-on-failure'] }",
        &(by_round("a", &["false"]) + &by_round("b", &["false"])),
    );
    assert_eq!(stopping.fails("test").tests("failed"), ["b"]);
}

#[test]
fn a_finding_counts_in_any_attempt_and_under_any_name() {
    let sandbox = suite("test.retries = 2", "");
    let tests = by_round("late", &["false", "./app; true"])
        + "add_test(NAME \"with\\ttab\" COMMAND sh -c [[./app; true]])";
    sandbox.app(
        &tests,
        "#include <stdlib.h>\nint main(void) { volatile char *p = malloc(1); return p[2]; }",
    );
    assert_eq!(sandbox.fails("test -p asan+debug -E ^app").tests("failed"), ["late", "with\ttab"]);
}

#[test]
fn the_projects_own_settings_for_ctest_hold_under_a_sanitizer_too() {
    let custom = "file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.ctest [[set(CTEST_CUSTOM_TESTS_IGNORE ignored)\nset(CTEST_CUSTOM_PRE_TEST \"touch data\")]])";
    let tests = "add_test(NAME slow COMMAND sleep 60)\nadd_test(NAME ignored COMMAND false)\nadd_test(NAME needy COMMAND test -e data)";
    let sandbox = suite(
        "",
        &format!(
            "set(DART_TESTING_TIMEOUT 2 CACHE STRING \"\")\ninclude(CTest)\n{custom}\n{tests}"
        ),
    );
    for variant in ["default", "asan"] {
        let run = sandbox.fails(&format!("test -p {variant}"));
        assert_eq!(
            (run.tests("failed"), run.tests("passed")),
            (vec!["slow".into()], vec!["needy".into()]),
            "{run}"
        );
    }
}

#[test]
fn a_chosen_test_that_never_ran_or_a_fixture_alone_is_no_pass() {
    let tests =
        ["a", "b", "c"].map(|name| format!("add_test(NAME {name} COMMAND true)\n")).concat();
    suite("test.args = ['-I', '2,3']", &tests).fails("test --shard 1/1").says("never ran");
    let properties = "set_tests_properties(a PROPERTIES SKIP_RETURN_CODE 0 FIXTURES_REQUIRED F)\nset_tests_properties(b PROPERTIES FIXTURES_SETUP F)";
    suite("", &format!("{tests}{properties}")).fails("test -R a").says("was skipped");
}

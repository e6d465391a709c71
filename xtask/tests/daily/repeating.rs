//! The command that a failure ends with.

use super::{BROKEN, FAILS, two_tests};
use crate::support::Sandbox;
use insta::assert_snapshot;

/// Returns the command that repeats the failure, once it has been seen to repeat it.
fn repetition(sandbox: &Sandbox, line: &str) -> String {
    let first = sandbox.fails(line);
    assert!(!first.stderr.contains("command: "), "{first}");
    let command = first.failure_field("repeat:");
    let elsewhere = sandbox.second_checkout("laptop");
    let again = elsewhere.fails(command.strip_prefix("xtask ").unwrap());
    assert_eq!(again.tests("failed"), first.tests("failed"));
    assert_eq!(again.tests("passed"), [""; 0]);
    command.into()
}

#[test]
fn failed_tests_are_repeated_by_name_with_what_the_command_line_changed() {
    let body = r#"add_test(NAME "it's (a+b)" COMMAND false)"#;
    let sandbox = two_tests("[matrix.ci]\ninclude = ['debug+ubsan']", body);
    sandbox.write("app/two.c", FAILS);
    assert_snapshot!(repetition(&sandbox, "build -m ci -D 'CMAKE_DEBUG_POSTFIX=a b'"), @r#"
    xtask test -p debug+ubsan '-DCMAKE_DEBUG_POSTFIX=a b' '^two$' '^it'"'s \\(a\\+b\\)"'$'
    "#);
    assert_snapshot!(repetition(&sandbox, "test -R two -E x --repeat 2 -- -V"), @"
    xtask test -p default '^two$' --exclude=x --repeat=2 -- -V
    ");
}

#[test]
fn a_failed_build_is_repeated_as_far_as_it_was_asked_to_go() {
    let sandbox = two_tests("", "");
    sandbox.write("app/two.c", BROKEN);
    let lines = ["build", "build --target two", "test tw"];
    assert_snapshot!(lines.map(|line| repetition(&sandbox, line)).join("\n"), @"
    xtask build -p default --until build
    xtask build -p default --target two
    xtask test -p default tw
    ");
}

#[test]
fn a_failed_dependency_is_repeated_alone() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().write("dep/dep.c", BROKEN);
    assert_snapshot!(repetition(&sandbox, "build"), @"xtask build -p default --only dep");
}

//! Tests that depend on other tests.

use super::*;
use insta::assert_snapshot;

const WRITE: (&str, &str) = ("write", "cat $S/data >made");
const READ: (&str, &str) = ("read", "grep good made");

fn with_data(tests: &[(&str, &str)]) -> Sandbox {
    let sandbox = scripts("", tests);
    sandbox.write("app/data", "good").ok("test --reuse");
    sandbox
}

#[test]
fn a_test_that_runs_gets_what_earlier_tests_write_for_it() {
    let sandbox = with_data(&[WRITE, READ, ("also", "cat made"), ("apart", "true")]);
    assert_eq!(sandbox.runs(), "");
    let run = sandbox.test_script("read", "grep -c good made").ok("test --reuse");
    assert_eq!(run.has_no_messages().tests_that_ran(), "read write");
    assert_eq!(sandbox.runs(), "");
}

#[test]
fn a_test_runs_when_one_that_writes_for_it_changes() {
    let sandbox = with_data(&[WRITE, ("copy", "cp made copied"), ("read", "grep good copied")]);
    let run = sandbox.write("app/data", "bad").fails("test --reuse");
    assert_eq!(run.tests("failed"), ["read"]);
}

#[test]
fn a_test_runs_when_the_one_that_wrote_for_it_is_gone_or_left_out() {
    let sandbox = with_data(&[WRITE, READ]);
    sandbox.fails("test --reuse -R read");
    sandbox.ok("test --reuse");
    let lists = sandbox.read("app/CMakeLists.txt").replace("add_test(NAME write", "#");
    sandbox.write("app/CMakeLists.txt", lists).fails("test --reuse");
}

#[test]
fn a_test_that_begins_to_need_another_makes_the_tests_start_over() {
    let sandbox = with_data(&[WRITE, ("read", "mkdir mine"), ("apart", "true")]);
    let run = sandbox.test_script("read", "mkdir mine; grep good made").ok("test --reuse");
    assert_eq!(run.tests_that_ran(), "read write");
    assert_snapshot!(run.messages(), @"
    Note the tests of app start over, with `write`: the test `read` must run, and depends on it
    ");
}

#[test]
fn a_test_that_begins_to_write_what_another_finds_absent_or_lists_makes_that_run() {
    for check in ["test ! -e made", "! ls | grep made"] {
        let sandbox = with_data(&[("write", "true"), ("read", check)]);
        let run = sandbox.test_script(WRITE.0, WRITE.1).fails("test --reuse");
        assert_eq!(run.tests("failed"), ["read"]);
    }
}

#[test]
fn a_test_gets_the_folder_that_another_makes() {
    let sandbox = with_data(&[("make", "mkdir out"), ("fill", "echo >out/x")]);
    assert_eq!(sandbox.test_script("fill", "echo 2 >out/x").runs(), "fill make");
}

#[test]
fn a_new_order_of_the_tests_is_noticed() {
    let sandbox = with_data(&[WRITE, READ]);
    let reversed = scripts("", &[READ, WRITE]).read("app/CMakeLists.txt");
    sandbox.write("app/CMakeLists.txt", reversed).fails("test --reuse");
}

fn with_fixture() -> Sandbox {
    let tests = [("up", "grep good $S/data"), ("a", "true"), ("b", "true"), ("down", "true")];
    let sandbox = scripts("", &tests);
    let properties = r"
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
        set_tests_properties(a b PROPERTIES FIXTURES_REQUIRED f)";
    sandbox.append("app/CMakeLists.txt", properties).write("app/data", "good").ok("test --reuse");
    sandbox
}

#[test]
fn a_test_that_runs_gets_its_fixtures() {
    let sandbox = with_fixture();
    assert_eq!(sandbox.test_script("a", ": edited").runs(), "a down up");
    let run = sandbox.test_script("a", ": again").ok("test --reuse -R '^a'");
    assert_eq!(run.tests_that_ran(), "a down up");
}

#[test]
fn a_fixture_that_fails_fails_its_tests_even_if_it_is_not_chosen() {
    let sandbox = with_fixture();
    sandbox.write("app/data", "bad");
    assert_eq!(sandbox.fails("test --reuse -R '^a'").tests("failed"), ["a", "up"]);
    assert_eq!(sandbox.fails("test --reuse").tests("failed"), ["a", "b", "up"]);
}

#[test]
fn a_step_after_the_tests_gets_what_they_write() {
    let step = "steps = [{ name = 'sum', after = 'test', run = ['cat', 'made'] }]";
    let sandbox = scripts(step, &[WRITE, ("apart", "true")]);
    sandbox.write("app/data", "good").ok("test --reuse");
    assert_eq!(sandbox.runs(), "write");
}

#[test]
fn a_test_gets_the_link_that_another_makes() {
    let sandbox = with_data(&[("link", "ln -s $S/data made"), READ]);
    assert_eq!(sandbox.check_out_again().runs(), "");
    assert_eq!(sandbox.test_script("read", "grep -c good made").runs(), "link read");
}

#[test]
fn starting_over_takes_back_what_tests_made_in_the_source_tree() {
    let sandbox = with_data(&[WRITE, ("read", "true")]);
    sandbox.test_script("read", "mkdir $S/results; grep good made");
    assert_eq!(sandbox.runs(), "read write");
}

#[test]
fn tests_that_cannot_start_over_cleanly_do_not_pass() {
    let sandbox = with_data(&[("read", "grep -v bad $S/data"), ("spoil", "true")]);
    let run = sandbox.test_script("spoil", "echo other >$S/data").fails("test --reuse");
    assert_snapshot!(run.messages(), @"
    Note the tests of app start over, with `read`: the tests that it depends on have changed
    error: the tests of app had to start over, but their first run had changed app/data
     |
     = help: run them again with `--reuse=builds`, or have that test work on a copy
    ");
}

#[test]
fn the_tests_of_a_project_get_what_those_of_one_that_it_needs_write() {
    let user = "[project.user]\npath = 'user'\nneeds = ['app']";
    let sandbox = scripts(user, &[WRITE]);
    sandbox.bare("user", "add_test(NAME read COMMAND cat ../app/made)");
    sandbox.write("app/data", "good").ok("test --reuse");
    sandbox.check_out_again().ok("test --reuse");
}

//! `xtask test --list`, and CTest's own lists.

use super::{BROKEN, FAILS, two_tests};
use crate::support::named;
use insta::assert_snapshot;

const LABELS: &str = r#"set_tests_properties(one PROPERTIES LABELS "fast;unit")"#;

#[test]
fn a_list_compiles_nothing_and_has_labels_and_last_verdicts() {
    let program = "test.commands = [{ name = 'plain', labels = ['unit'], run = ['true'] }]";
    let sandbox = two_tests(program, LABELS);
    let run = sandbox.write("app/two.c", BROKEN).ok("test --list").has_no_messages();
    assert_eq!(run.phases("app"), "configure");
    assert_snapshot!(run.output(), @"
    test   labels      last run  time
    one    fast, unit  -
    two                -
    plain  unit        -
    ");

    sandbox.write("app/two.c", FAILS).fails("test one two");
    assert_snapshot!(sandbox.ok("test --list").output(), @"
    test  labels  last run  time
    one  fast, unit  passed  [TIME]
    two  failed  [TIME]
    plain  unit  -
    ");
    assert_snapshot!(sandbox.ok("test --list --rerun-failed").output(), @"
    test  labels  last run  time
    two  failed  [TIME]
    ");

    let listed = sandbox.json("test --list -L unit");
    assert_eq!(listed["format"], 1);
    assert_eq!(listed["tests"].as_array().unwrap().len(), 2);
    assert_eq!(named(&listed["tests"], "one")["verdict"], "passed");
    assert!(named(&listed["tests"], "one")["seconds"].is_number());
    assert_snapshot!(named(&listed["tests"], "plain"), @r#"
    {"variant":"default","project":"app","name":"plain","labels":["unit"],"verdict":null,"seconds":null}
    "#);
}

#[test]
fn a_list_of_several_variants_names_them() {
    assert_snapshot!(two_tests("", "").ok("test --list one -p debug -p release").output(), @"
    variant  test  labels  last run  time
    debug    one           -
    release  one           -
    ");
}

#[test]
fn ctests_own_lists_are_printed_and_are_no_error() {
    let sandbox = two_tests("", LABELS);
    sandbox.ok("test -- -N").has_no_messages().says("Test #2: two");
    sandbox.ok("test -- --print-labels").has_no_messages().says("fast");
}

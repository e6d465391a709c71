//! `xtask build --target`, and the setting `targets`.

use super::{BROKEN, FAILS, PASSES, two_tests, with_each_generator};
use insta::assert_snapshot;

#[test]
fn a_target_is_built_alone_and_a_later_build_does_only_the_rest() {
    for sandbox in with_each_generator("install(TARGETS one)") {
        sandbox.write("app/two.c", BROKEN);
        let run = sandbox.ok("build --target one").has_no_messages();
        assert_eq!(run.phases("app"), "configure build");
        assert_eq!(sandbox.made_by(&run), "one one.c.o");
        sandbox.refuses("test --no-build");

        sandbox.write("app/two.c", PASSES);
        let run = sandbox.ok("build");
        assert_eq!(sandbox.made_by(&run), "two two.c.o");
        assert_eq!(run.tests("passed"), ["one", "two"]);
    }
}

#[test]
fn an_edit_that_keeps_its_time_reaches_a_target_that_is_built_later() {
    for sandbox in with_each_generator("") {
        sandbox.ok("build");
        sandbox.replace_keeping_mtime("app/two.c", FAILS);
        sandbox.ok("build --target one");
        sandbox.ok("build --target two");
        sandbox.sh("! build/default/app/two");
    }
}

#[test]
fn what_only_a_named_target_made_is_gone_after_a_usual_build_but_for_its_objects() {
    let body = "add_executable(extra EXCLUDE_FROM_ALL one.c)\nadd_test(NAME extra COMMAND extra)";
    for sandbox in with_each_generator(body) {
        sandbox.ok("build --target extra");
        sandbox.ok("build --target two");
        assert!(sandbox.exists("build/default/app/extra"));
        assert_eq!(sandbox.fails("build").tests("failed"), ["extra"]);
        assert_eq!(sandbox.made_by(&sandbox.ok("build --target extra")), "extra");
    }
}

#[test]
fn a_header_that_another_target_generates_is_brought_up_to_date_though_nothing_declares_that() {
    let body = r"
        add_custom_command(OUTPUT made.h DEPENDS value.txt
            COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/value.txt made.h)
        add_custom_target(header ALL DEPENDS made.h)
        target_include_directories(one PRIVATE ${CMAKE_BINARY_DIR})";
    for sandbox in with_each_generator(body) {
        sandbox.write("app/one.c", "#include <made.h>\nint main(void) { return VALUE; }");
        sandbox.write("app/value.txt", "#define VALUE 1\n").write("app/two.c", BROKEN);
        sandbox.ok("build --target one");
        sandbox.write("app/value.txt", "#define VALUE 0\n").ok("build --target one");
        sandbox.sh("build/default/app/one");
    }
}

#[test]
fn a_misspelt_target_is_refused_though_a_variant_that_may_fail_has_failed() {
    let body = "if(BREAK)\nmessage(FATAL_ERROR broken)\nendif()";
    let sandbox = two_tests("[preset.shaky]\nallow-failure = true\noptions.BREAK = true", body);
    sandbox.ok("build -p default -p shaky --target one");
    sandbox.refuses("build -p default -p shaky --target onw");
}

#[test]
fn a_step_before_the_build_runs_for_a_target_and_one_after_it_does_not() {
    let steps = "steps = [{ name = 'early', before = 'build', run = ['touch', 'early'] }, \
                          { name = 'late', after = 'build', run = ['false'] }]";
    let sandbox = two_tests(steps, "");
    sandbox.ok("build --target one");
    assert!(sandbox.exists("build/default/app/early"));
}

#[test]
fn a_target_may_be_in_any_project_and_those_that_it_needs_are_installed() {
    let sandbox = two_tests("needs = ['base']\n[project.base]\npath = 'base'", "");
    sandbox.library("base", "add_library(spare EXCLUDE_FROM_ALL base.c)", "1");
    sandbox.ok("build --target spare --target one");
    for file in ["base/libspare.a", "app/one", "install/base/include/base.h"] {
        assert!(sandbox.exists(format!("build/default/{file}")), "{file}");
    }
    assert!(!sandbox.exists("build/default/app/two"));
}

#[test]
fn a_wrong_word_for_a_target_gets_the_right_one() {
    let lines =
        ["build --target onne", "build --target install", "build --target app", "build asan"];
    assert_snapshot!(two_tests("", "").refusals(&lines), @"
    $ xtask build --target onne
    error: unknown target `onne`
     |
     = help: did you mean `one`?
    $ xtask build --target install
    error: unknown target `install`
     |
     = help: run `xtask build --until install`
    $ xtask build --target app
    error: unknown target `app`
     |
     = help: that is a package; build it with `--only app`
    $ xtask build asan
    error: `asan` needs a flag in front of it
     |
     = help: write `-p asan` for a preset, `--target asan` for a target, or `--only asan` for a
        package
    ");
}

#[test]
fn tests_that_the_setting_leaves_unbuilt_are_skipped_unless_none_is_left() {
    let body = r"
        add_test(NAME wrapped COMMAND env $<TARGET_FILE:two>)
        set_tests_properties(wrapped PROPERTIES WILL_FAIL ON)
        add_test(NAME dependent COMMAND one)
        set_tests_properties(two PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(dependent PROPERTIES FIXTURES_REQUIRED data)
        include(GoogleTest)
        gtest_discover_tests(two)";
    let sandbox = two_tests("targets = ['one']", body);
    let run = sandbox.ok("build");
    assert_eq!(run.tests("passed"), ["one"]);
    assert_snapshot!(run.messages(), @"
    Skipping 4 tests of app, which `targets` doesn't build: two_NOT_BUILT, two, wrapped,
        dependent
    ");
    assert_snapshot!(sandbox.fails("test -R two").messages(), @"
    Skipping 2 tests of app, which `targets` doesn't build: two_NOT_BUILT, two
    error: every test of app was skipped
     |
     = help: if that is right, set `test.allow-none = true`
    ");
}

#[test]
fn a_program_that_the_setting_builds_and_that_goes_missing_still_fails_its_test() {
    let body = "add_custom_command(TARGET two POST_BUILD COMMAND rm two)";
    let sandbox = two_tests("targets = ['one', 'two']", body);
    assert_eq!(sandbox.fails("build").tests("failed"), ["two"]);
}

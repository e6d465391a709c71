//! `xtask test PATTERN` builds what the tests need, and never passes against a stale file.

use super::{BROKEN, FAILS, PASSES, two_tests, with_each_generator};
use crate::support::Sandbox;
use insta::{allow_duplicates, assert_snapshot};

/// Adds the test `script`, which runs this shell code in the build folder.
fn with_script(body: &str, script: &str) -> Sandbox {
    let test = "add_test(NAME script COMMAND sh -e ${CMAKE_SOURCE_DIR}/script.sh)";
    let sandbox = two_tests("", &format!("{test}\n{body}"));
    sandbox.write("app/script.sh", script);
    sandbox
}

#[test]
fn an_unrelated_broken_file_does_not_block_a_test() {
    for sandbox in with_each_generator("") {
        sandbox.write("app/two.c", BROKEN);
        let run = sandbox.ok("test one").has_no_messages();
        assert_eq!(run.tests("passed"), ["one"]);
        assert_eq!(run.phases("app"), "configure build test");

        sandbox.replace_keeping_mtime("app/one.c", FAILS);
        assert_eq!(sandbox.fails("test one").tests("failed"), ["one"]);
        sandbox.fails("test -R one").says("this is no C");
    }
}

#[test]
fn a_multi_config_build_and_a_shared_library_need_no_second_try() {
    let body = "add_library(shared SHARED two.c)\ntarget_link_libraries(one shared)\n\
                target_link_options(one PRIVATE LINKER:--no-as-needed)\n\
                set_target_properties(shared PROPERTIES VERSION 1.2 SOVERSION 1)";
    let sandbox = two_tests("generator = 'Ninja Multi-Config'", body);
    let run = sandbox.ok("test one -p asan").has_no_messages();
    assert_eq!(run.tests("passed"), ["one"]);
    assert_eq!(sandbox.sh("find build -type f -name two"), "");
}

#[test]
fn several_patterns_choose_the_tests_of_any() {
    let sandbox = with_script("", "false");
    assert_eq!(sandbox.ok("test ^on wo$").tests("passed"), ["one", "two"]);
}

#[test]
fn a_pattern_that_matches_nothing_builds_nothing() {
    let sandbox = two_tests("", "");
    let run = sandbox.write("app/two.c", BROKEN).fails("test three");
    assert_snapshot!(run.messages(), @"
    error: no test ran in `default`
     |
     = help: none matches the command line's filters, which are regular expressions
    ");
}

#[test]
fn the_programs_of_fixtures_wrappers_and_variables_are_built() {
    let body = r#"
        foreach(name setup named unrelated)
            add_executable(${name} ${name}.c)
        endforeach()
        add_test(NAME setup COMMAND setup)
        add_test(NAME wrapped COMMAND sh -c "$<TARGET_FILE:two> && $NAMED")
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(wrapped PROPERTIES FIXTURES_REQUIRED data
            ENVIRONMENT NAMED=$<TARGET_FILE:named>)"#;
    let sandbox = two_tests("test.commands = [{ name = 'plain', run = ['./one'] }]", body);
    sandbox.write("app/setup.c", PASSES).write("app/named.c", PASSES);
    sandbox.write("app/unrelated.c", BROKEN);
    let run = sandbox.ok("test wrapped plain").has_no_messages();
    assert_eq!(run.tests("passed"), ["plain", "setup", "wrapped"]);
}

#[test]
fn a_program_that_a_test_was_seen_to_run_is_built_first_from_then_on() {
    let sandbox = with_script("", "./two");
    sandbox.ok("build");
    sandbox.write("app/two.c", FAILS).write("app/one.c", BROKEN);
    let run = sandbox.fails("test script");
    assert_eq!(run.tests("failed"), ["script"]);
    assert_snapshot!(run.messages(), @"
    Note the tests of app start over, since `script` uses build/default/app/two
    Updating app: app/one.c changed: `[HASH]` -> `[HASH]`
    FAILED app: script
    error: 1 test of app failed
    ");

    let run = sandbox.write("app/two.c", PASSES).ok("test script");
    assert_eq!(run.phases("app"), "build test");
}

#[test]
fn a_file_that_a_command_leaves_without_declaring_it_is_made_again() {
    let body = r"
        add_custom_command(OUTPUT stamp DEPENDS data.txt
            COMMAND cp ${CMAKE_SOURCE_DIR}/data.txt copy.txt COMMAND touch stamp)
        add_custom_target(data ALL DEPENDS stamp)
        add_custom_target(deploy COMMAND false DEPENDS stamp)";
    for generator in crate::support::fixtures::GENERATORS {
        let sandbox = with_script(body, "grep good copy.txt");
        sandbox.append("xtask.toml", &format!("generator = '{generator}'"));
        let run = sandbox.write("app/data.txt", "good").ok("test script");
        allow_duplicates! {
            assert_snapshot!(run.messages(), @"
            Note the tests of app start over, since `script` uses app/script.sh
            ");
        }
        sandbox.write("app/data.txt", "bad").write("app/two.c", BROKEN);
        assert_eq!(sandbox.fails("test script").tests("failed"), ["script"]);
    }
}

#[test]
fn a_path_that_no_build_makes_costs_one_whole_build() {
    let sandbox = with_script("", "test ! -e settings.ini && echo > scratch && cat scratch");
    sandbox.ok("test script");
    sandbox.write("app/two.c", BROKEN).ok("test script").has_no_messages();
}

#[test]
fn a_test_that_uses_the_install_or_lists_the_build_gets_all_of_it() {
    for script in ["../install/app/bin/two", "for program in t?o; do ./$program; done"] {
        let sandbox = with_script("install(TARGETS two)", script);
        sandbox.ok("test script");
        sandbox.write("app/two.c", FAILS);
        assert_eq!(sandbox.fails("test script").tests("failed"), ["script"]);
    }
}

#[test]
fn a_retry_that_uses_another_program_is_checked_too() {
    let sandbox = with_script("", "if test -e tried; then ./two; else touch tried; false; fi");
    sandbox.append("xtask.toml", "test.retries = 1").ok("build");
    sandbox.write("app/two.c", FAILS);
    assert_eq!(sandbox.fails("test script").tests("failed"), ["script"]);
}

#[test]
fn what_was_built_only_by_name_is_not_there_for_a_test_that_does_not_name_it() {
    let sandbox = with_script("add_executable(extra EXCLUDE_FROM_ALL two.c)", "./extra");
    sandbox.ok("build --target extra");
    assert_eq!(sandbox.fails("test script").tests("failed"), ["script"]);
}

#[test]
fn a_test_that_must_fail_to_compile_still_passes() {
    let body = r"
        add_executable(bad EXCLUDE_FROM_ALL bad.c)
        add_test(NAME refuses COMMAND ${CMAKE_COMMAND} --build . --target bad)
        set_tests_properties(refuses PROPERTIES WILL_FAIL ON)";
    let sandbox = two_tests("", body);
    assert_eq!(sandbox.write("app/bad.c", BROKEN).ok("test refuses").tests("passed"), ["refuses"]);
}

#[test]
fn a_required_file_that_another_target_makes_is_built() {
    let body = r"
        add_custom_target(data ALL COMMAND touch data.bin)
        set_tests_properties(one PROPERTIES REQUIRED_FILES data.bin)";
    assert_eq!(two_tests("", body).ok("test one").tests("passed"), ["one"]);
}

#[test]
fn without_the_observer_or_with_a_step_everything_is_built() {
    let sandbox = two_tests("", "");
    let run = sandbox.env("XTASK_OBSERVE", "off").ok("test one");
    assert_snapshot!(run.messages(), @"
    Note all of app is built, since its tests can't be observed: XTASK_OBSERVE is off
    ");
    assert!(sandbox.exists("build/default/app/two"));

    let sandbox = two_tests("steps = [{ name = 'check', after = 'build', run = ['./two'] }]", "");
    assert_eq!(sandbox.ok("test one").tests("passed"), ["one"]);
}

/// Returns a program that answers as GoogleTest does when it is asked for its tests.
fn with_cases(cases: &str) -> String {
    format!(
        r#"#include <stdio.h>
        #include <string.h>
        int main(int count, char **words) {{
            if (!strcmp(words[1], "--gtest_list_tests")) puts("Suite.\n  {cases}");
        }}"#
    )
}

#[test]
fn discovered_tests_are_found_in_whichever_program_holds_them_now() {
    let body = r#"
        include(GoogleTest)
        foreach(name first second)
            add_executable(${name} ${name}.c)
            gtest_discover_tests(${name})
        endforeach()"#;
    let sandbox = two_tests("", body);
    sandbox.write("app/first.c", with_cases("Adds")).write("app/second.c", with_cases("Sorts"));
    assert_snapshot!(sandbox.ok("test Adds").messages(), @"
    Note all of app is built, since its programs must be asked for their tests
    ");

    sandbox.write("app/first.c", with_cases(r"Adds\n  AddsMore")).write("app/second.c", BROKEN);
    let run = sandbox.ok("test Adds");
    assert_eq!(run.tests("passed"), ["Suite.Adds", "Suite.AddsMore"]);
    assert_snapshot!(run.status("Note"), @"
    Note other programs of app are out of date, so any tests that they have gained are unknown;
        `-R` builds them all
    ");

    sandbox.write("app/first.c", with_cases("Sorts")).write("app/second.c", with_cases("Adds"));
    assert_eq!(sandbox.ok("test Adds").tests("passed"), ["Suite.Adds"]);
}

#[test]
fn tests_that_ctest_itself_discovers_are_known_from_their_last_run() {
    let body = "include(GoogleTest)\ngtest_discover_tests(one DISCOVERY_MODE PRE_TEST)";
    let sandbox = two_tests("", body);
    sandbox.write("app/one.c", with_cases("Adds")).ok("test -R Adds");
    sandbox.write("app/one.c", with_cases(r"Adds\n  AddsMore")).write("app/two.c", BROKEN);
    assert_eq!(sandbox.ok("test Adds").tests("passed"), ["Suite.Adds", "Suite.AddsMore"]);
}

#[test]
fn ctest_is_asked_for_its_tests_only_if_a_script_computes_them() {
    let body = "include(GoogleTest)\ngtest_discover_tests(one)
        set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_BINARY_DIR}/more.cmake)
        configure_file(more.cmake more.cmake COPYONLY)";
    let sandbox = two_tests("", body);
    sandbox.write("app/one.c", with_cases("Adds")).write("app/more.cmake", "");
    let (ctest, calls) = (sandbox.sh("command -v ctest"), sandbox.root.join("calls"));
    sandbox.script("bin/ctest", &format!("echo \"$*\" >>{calls}\nexec {} \"$@\"", ctest.trim()));
    let sandbox = sandbox.path_first(sandbox.root.join("bin"));
    sandbox.ok("build --until install");

    sandbox.write("app/one.c", with_cases(r"Adds\n  AddsMore")).write("app/two.c", BROKEN);
    assert_eq!(sandbox.ok("test Adds").tests("passed"), ["Suite.Adds", "Suite.AddsMore"]);
    assert_eq!(sandbox.read("calls").matches("--show-only").count(), 0);

    sandbox.write("app/more.cmake", "foreach(it Adds)\nadd_test(${it} /bin/true)\nendforeach()");
    let passed = sandbox.ok("test Adds").tests("passed");
    assert_eq!(passed, ["Adds", "Suite.Adds", "Suite.AddsMore"]);
    assert_eq!(sandbox.read("calls").matches("--show-only").count(), 1);
}

#[test]
fn a_test_that_only_ctest_matches_is_not_left_unchecked() {
    // CTest has no class `\d`, and takes it for the letter.
    let sandbox = two_tests("", "add_test(NAME d COMMAND two)");
    sandbox.ok("build");
    sandbox.write("app/two.c", FAILS);
    assert_eq!(sandbox.fails(r"test one '^\d$'").tests("failed"), ["d"]);
}

#[test]
fn what_a_command_that_never_ran_would_write_among_the_sources_is_written_first() {
    let body = "add_custom_target(data ALL COMMAND cp new.txt old.txt WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        add_test(NAME data COMMAND grep good ${CMAKE_SOURCE_DIR}/old.txt)";
    for sandbox in with_each_generator(body) {
        sandbox.write("app/old.txt", "good").write("app/new.txt", "bad").write("app/two.c", BROKEN);
        assert_eq!(sandbox.fails("test data").tests("failed"), ["data"]);
    }
}

#[test]
fn a_program_that_is_built_into_a_listed_folder_of_the_sources_is_there() {
    let body =
        "set_target_properties(two PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)";
    let sandbox = with_script(body, "for it in ../../../app/bin/*; do test ! -f $it || $it; done");
    sandbox.write("app/two.c", FAILS).write("app/one.c", BROKEN);
    assert_eq!(sandbox.fails("test script").tests("failed"), ["script"]);
}

#[test]
fn a_file_that_was_absent_is_found_once_a_command_makes_it() {
    let body = "add_custom_target(data ALL COMMAND cp -r ${CMAKE_SOURCE_DIR}/data .)";
    let sandbox = with_script(body, "test ! -e data/override");
    sandbox.write("app/data/usual", "").ok("test script");
    sandbox.write("app/data/override", "").fails("test script");
}

//! Choosing, running and judging tests.

use crate::support::{Sandbox, fixtures::*, is_running, knob};
use insta::assert_snapshot;
use std::collections::BTreeSet;

/// Each of these tests has the first part of its name as its label.
const SUITE: &str = r#"
    foreach(name unit-a unit-b slow-c gpu-d)
        add_test(NAME ${name} COMMAND true)
        string(REGEX REPLACE -.* "" label ${name})
        set_tests_properties(${name} PROPERTIES LABELS ${label})
    endforeach()"#;

#[test]
fn filters_and_labels_choose_among_ctests_tests_and_plain_programs() {
    let sandbox = Sandbox::bare_project(
        r"test.commands = [{ name = 'unit-program', labels = ['unit'], run = ['true'] }]
        [preset.p]
        test.labels = ['unit', 'gp.']
        test.exclude = '-b$'",
        SUITE,
    );
    let passed = |line| sandbox.ok(line).tests("passed");
    assert_eq!(passed("build --preset p"), ["gpu-d", "unit-a", "unit-program"]);
    assert_eq!(passed("test -R 'c$|program'"), ["slow-c", "unit-program"]);
    assert_eq!(passed("test --preset p -L slow"), ["slow-c"]);
    assert_eq!(passed("test --exclude-label unit --exclude-label gpu"), ["slow-c"]);
    assert_eq!(passed("test -E program -- -I 2,2"), ["unit-b"]);
}

#[test]
fn a_filter_need_match_in_only_one_project() {
    let sandbox = Sandbox::bare_project("[project.other]\npath = 'other'", SUITE);
    sandbox.bare("other", "add_test(NAME lone COMMAND true)");
    assert_eq!(sandbox.ok("test -R lone").tests("passed"), ["lone"]);
}

#[test]
fn a_filter_on_the_command_line_that_matches_nothing_fails() {
    let run = Sandbox::bare_project("", SUITE).fails("test -R nothing");
    assert_snapshot!(run.messages(), @"
    error: no test ran in `default`
     |
     = help: none matches the command line's filters, which are regular expressions
    ");
}

#[test]
fn a_filter_in_the_manifest_that_matches_nothing_fails_unless_that_is_allowed() {
    let sandbox = Sandbox::bare_project("test.filter = 'unti'", SUITE);
    assert_snapshot!(sandbox.fails("build").messages(), @"
    error: no test of app matches its `test` settings and ctest's arguments
     |
     = help: check `filter`, `exclude` and the labels; if that is right, set `test.allow-none =
        true`
    ");
    sandbox.append("xtask.toml", "[preset.fine]\ntest.allow-none = true");
    sandbox.ok("build --preset fine");
}

#[test]
fn build_leaves_out_tests_that_are_turned_off() {
    let run = Sandbox::bare_project("test.enabled = false", SUITE).ok("build");
    assert_eq!(run.phases("app"), "configure build install");
}

#[test]
fn test_fails_where_tests_are_turned_off() {
    let run = Sandbox::bare_project("test.enabled = false", SUITE).fails("test");
    assert_snapshot!(run.messages(), @"
    error: no test ran in `default`
     |
     = help: its projects have `test.enabled = false`
    ");
}

const SKIPPED_SUITE: &str = r#"
    add_test(NAME skips COMMAND sh -c "exit 77")
    set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    add_test(NAME off COMMAND true)
    set_tests_properties(off PROPERTIES DISABLED ON)"#;

#[test]
fn a_run_in_which_every_test_was_skipped_fails() {
    let run = Sandbox::bare_project("", SKIPPED_SUITE).fails("build");
    assert_snapshot!(run.messages(), @"
    error: every test of app was skipped
     |
     = help: if that is right, set `test.allow-none = true`
    ");
    assert_eq!(run.tests("skipped"), ["off", "skips"]);
}

#[test]
fn a_shard_in_which_every_test_was_skipped_fails() {
    let run = Sandbox::bare_project("", SKIPPED_SUITE).fails("test --shard 1/1");
    assert_snapshot!(run.messages(), @"
    error: every test of app was skipped
     |
     = help: if that is right, set `test.allow-none = true`
    ");
}

#[test]
fn build_warns_of_a_project_without_tests() {
    let run = Sandbox::bare_project("", "").ok("build");
    assert_snapshot!(run.messages(), @"
    warning: app defines no tests
     |
     = help: turn on its option for tests, and check that its top CMakeLists.txt calls
        enable_testing(); or set `test.enabled = false`
    ");
}

#[test]
fn test_fails_on_a_project_without_tests() {
    let run = Sandbox::bare_project("", "").fails("test");
    assert_snapshot!(run.messages(), @"
    error: app defines no tests
     |
     = help: turn on its option for tests, and check that its top CMakeLists.txt calls
        enable_testing(); or set `test.enabled = false`
    ");
}

#[test]
fn test_fails_where_no_project_takes_part() {
    let run = Sandbox::bare_project("when.preset = 'debug'", "").fails("test");
    assert_snapshot!(run.messages(), @"
    Skipping app (default): `when` doesn't hold (xtask.toml:3)
    error: no test ran in `default`
     |
     = help: it builds no project
    ");
}

const JUNIT: &str = "out/junit.xml";

#[test]
fn the_exit_code_and_every_report_agree_on_failed_tests() {
    let sandbox = Sandbox::bare_project(
        "",
        r#"add_test(NAME fine COMMAND true)
        add_test(NAME missing COMMAND ./no-such-program)
        add_test(NAME loud COMMAND sh -c "echo expected 4 but got 5; false")"#,
    );
    let run = sandbox.fails(&format!("build -p debug -p release --keep-going --junit {JUNIT}"));
    assert_snapshot!(run.sorted_messages(), @"
    FAILED app (debug): loud
    FAILED app (debug): missing (Unable to find executable)
    FAILED app (release): loud
    FAILED app (release): missing (Unable to find executable)
    error: 2 tests of app (debug) failed
    error: 2 tests of app (release) failed
    ");
    assert_eq!(run.tests("failed"), ["loud", "loud", "missing", "missing"]);
    run.says("expected 4 but got 5");

    assert_eq!(sandbox.count_in_xml(JUNIT, "//testcase"), 6);
    assert_eq!(sandbox.count_in_xml(JUNIT, "//failure"), 4);
    assert_eq!(sandbox.count_in_xml(JUNIT, "//skipped"), 0);
    assert_eq!(sandbox.count_in_xml(JUNIT, r#"//testsuite[@name="release/app"]"#), 1);
}

#[test]
fn a_failed_configure_replaces_an_earlier_junit_report_with_its_error() {
    let sandbox = Sandbox::bare_project("", SUITE);
    sandbox.ok(&format!("build --junit {JUNIT}"));
    sandbox.bare("app", "message(FATAL_ERROR stop)").fails(&format!("build --junit {JUNIT}"));
    assert_eq!(sandbox.count_in_xml(JUNIT, "//testcase"), 1);
    assert_eq!(sandbox.count_in_xml(JUNIT, r#"//error[contains(., "stop")]"#), 1);
}

#[test]
fn a_bad_manifest_is_an_error_in_every_report() {
    let sandbox = Sandbox::new();
    sandbox.manifest("nonsense").refuses(&format!("build --junit {JUNIT} --report report.json"));
    assert_eq!(sandbox.count_in_xml(JUNIT, "//error"), 1);
    assert!(sandbox.read("report.json").contains(r#""ok": false"#));
}

#[test]
fn a_report_that_cannot_be_written_is_refused() {
    let run = Sandbox::bare_project("", SUITE).refuses("build --junit xtask.toml/junit.xml");
    assert_snapshot!(run.messages(), @"
    error: can't write a report: failed to create directory `[TMP]/checkout/xtask.toml`: File
        exists (os error [CODE])
     |
     = help: name a file in a directory that you can write to
    ");
}

/// Returns up to `count` names full of characters that mean something to a regex, a shell or XML.
fn awkward_names(count: usize) -> BTreeSet<String> {
    let mut random = fastrand::Rng::with_seed(knob("XTASK_TEST_SEED", 1));
    let alphabet: Vec<_> = r#"ab.*+?()[]|^$\ /<>&"'=:,-é#"#.chars().collect();
    let mut names = BTreeSet::new();
    for _ in 0..count {
        let length = random.usize(..6);
        let middle: String = (0..length).map(|_| random.choice(&alphabet).unwrap()).collect();
        names.insert(format!("t{middle}x"));
    }
    names
}

/// Runs every shard, and returns the sorted names of the tests that passed, repeats included.
fn passed_in_shards(sandbox: &Sandbox, arguments: &str, shards: usize) -> Vec<String> {
    let mut passed = Vec::new();
    for index in 1..=shards {
        let run = sandbox.ok(&format!("test {arguments} --shard {index}/{shards}"));
        passed.extend(run.tests("passed"));
    }
    passed.sort();
    passed
}

fn shards_cover_exactly_once(mut names: BTreeSet<String>, shards: usize) {
    let mut body = String::from("add_test(NAME first COMMAND true)\n");
    for name in &names {
        body += &format!("add_test(NAME [==[{name}]==] COMMAND true)\n");
    }
    body += "add_test(NAME excluded COMMAND false)";
    let sandbox = Sandbox::bare_project(
        r"test.exclude = '^excluded$'
        test.commands = [{ name = 'program', run = ['true'] }]",
        &body,
    );
    names.extend(["first".into(), "program".into()]);
    assert_eq!(passed_in_shards(&sandbox, "--preset asan", shards), Vec::from_iter(names));
}

#[test]
fn shards_cover_a_suite_exactly_once_whatever_its_names() {
    shards_cover_exactly_once(awkward_names(40), 3);
}

#[test]
fn more_shards_than_tests_cover_a_suite_exactly_once() {
    shards_cover_exactly_once(awkward_names(2), 5);
}

#[test]
fn a_shard_outside_the_range_is_refused() {
    let sandbox = Sandbox::bare_project("", SUITE);
    assert_snapshot!(sandbox.refusals(&["test --shard 4/3", "test --shard 0/2"]), @"
    $ xtask test --shard 4/3
    error: invalid value '4/3' for '--shard <I/N>': there is no shard 4 of 3: they are numbered
        from 1 to N
    $ xtask test --shard 0/2
    error: invalid value '0/2' for '--shard <I/N>': there is no shard 0 of 2: they are numbered
        from 1 to N
    ");
}

#[test]
fn a_shard_runs_the_fixtures_that_its_tests_need() {
    let sandbox = Sandbox::bare_project(
        "",
        r"add_test(NAME up COMMAND touch ready)
        add_test(NAME down COMMAND rm -f ready)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
        foreach(n RANGE 5)
            add_test(NAME t${n} COMMAND test -e ready)
            set_tests_properties(t${n} PROPERTIES FIXTURES_REQUIRED f)
        endforeach()",
    );
    let mut passed = passed_in_shards(&sandbox, "", 3);
    passed.retain(|name| name.starts_with('t'));
    assert_eq!(passed, ["t0", "t1", "t2", "t3", "t4", "t5"]);
}

/// Returns a project whose test `moody` fails on the given runs, as in "1|2". Each of its runs adds
/// a line to the file `runs`.
fn project_failing_on(runs: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let root = &sandbox.root;
    let script = format!(
        r"echo >>{root}/runs
        case $(wc -l <{root}/runs | tr -d ' ') in {runs}) echo in a mood; exit 1 ;; esac"
    );
    let moody = sandbox.script("moody", &script);
    let body = format!("add_test(NAME moody COMMAND {moody})\nadd_test(NAME steady COMMAND true)");
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", &body);
    sandbox
}

#[test]
fn a_test_that_passes_on_a_retry_is_reported_as_flaky() {
    let sandbox = project_failing_on("1|2", "test.retries = 2");
    let run = sandbox.ok("test --junit junit.xml");
    assert_snapshot!(run.messages(), @"FLAKY app: moody (passed on attempt 3)");
    assert_eq!(run.tests("flaky"), ["moody"]);
    assert_eq!(run.report["variants"][0]["tests"]["passed"], 2);
    assert!(sandbox.read("junit.xml").contains("in a mood"));
}

#[test]
fn a_test_that_fails_every_retry_fails() {
    let run = project_failing_on("1|2|3", "test.retries = 2").fails("test");
    assert_eq!(run.tests("failed"), ["moody"]);
}

#[test]
fn repeat_runs_a_test_no_more_often_than_asked() {
    project_failing_on("4", "").ok("test --repeat 3");
}

#[test]
fn repeat_stops_at_the_first_failure() {
    let sandbox = project_failing_on("3", "");
    assert_eq!(sandbox.fails("test --repeat 5").tests("failed"), ["moody"]);
    assert_eq!(sandbox.read("runs").lines().count(), 3);
}

#[test]
fn rerun_failed_runs_only_what_failed() {
    let sandbox = project_failing_on("1", "");
    sandbox.fails("test");
    assert_eq!(sandbox.ok("test --rerun-failed").tests("passed"), ["moody"]);
    assert_snapshot!(sandbox.fails("test --rerun-failed").messages(), @"
    error: no test ran in `default`
     |
     = help: none failed last time; drop `--rerun-failed`
    ");
}

#[test]
fn no_build_refuses_a_variant_that_was_never_built() {
    let run = Sandbox::new().bare_app_and_dep().refuses("test --no-build");
    assert_snapshot!(run.messages(), @"
    error: app hasn't been built, and `--no-build` forbids building it
     |
     = help: run `xtask build --until install` with the same presets first
    ");
}

#[test]
fn no_build_refuses_an_install_that_is_older_than_the_build() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("", PRINT_VALUE).ok("build --until build");
    sandbox.ok("test --no-build");
    sandbox.ok("build --until install");
    sandbox.ok("build --until build");
    sandbox.ok("test --no-build");

    sandbox.write("app/main.c", "int main(void) { return 0; }").ok("build --until build");
    assert_snapshot!(sandbox.refuses("test --no-build").messages(), @"
    error: the install of app is older than its build
     |
     = help: run `xtask build --until install` with the same presets first
    ");
    sandbox.ok("build --until install");
    sandbox.ok("test --no-build");
}

#[test]
fn no_build_tests_on_a_machine_without_compilers_sources_or_network() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append(
        "xtask.toml",
        r"[[preset.p.test.commands]]
        name = 'header'
        run = ['sh', '-c', 'test -f $0', '${prefix.dep}/include/dep.h']",
    );
    sandbox.ok("build --until install --preset p");
    let node = sandbox.write("app/main.c", "broken").with_only_programs(&["ctest", "sh"]);
    assert_eq!(node.ok("test --no-build --preset p").tests("passed"), ["app", "header"]);
}

#[test]
fn no_build_refuses_a_variant_that_was_built_with_other_settings() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build --until install");
    let node = sandbox.with_only_programs(&["ctest", "sh"]);
    assert_snapshot!(node.refuses("test --no-build -D OTHER=1").messages(), @"
    error: app was built with other settings: options.OTHER changed: (none) -> `1`
     |
     = help: build it again, or test with the settings that it was built with
    ");
}

#[test]
fn a_phases_limit_beats_a_tests_own_timeout() {
    let sandbox = Sandbox::bare_project("timeout.test = '2s'\ntest.timeout-each = '1s'", "");
    let hang = sandbox.script("hang", &format!("echo $$ >{}/pid; exec sleep 300", sandbox.root));
    let body = format!(
        r"add_test(NAME hang COMMAND {hang})
        set_tests_properties(hang PROPERTIES TIMEOUT 9999)"
    );
    assert_snapshot!(sandbox.bare("app", &body).fails("build").messages(), @"
    error: the test phase of app ran out of time
     |
     = help: if it wasn't hanging, raise `timeout.test`
    ");
    // On a busy machine the limit may come before the test has started.
    assert!(!sandbox.exists("pid") || !is_running(&sandbox.read("pid")));
}

#[test]
fn timeout_each_ends_ctests_tests_and_plain_programs() {
    let sandbox = Sandbox::bare_project(
        r"test.timeout-each = '1s'
        test.commands = [{ name = 'program', run = ['sleep', '300'] }]",
        "add_test(NAME hang COMMAND sleep 300)",
    );
    // Only a new CTest gives the reason.
    let run = sandbox.fails("build").masking("hang (Timeout)", "hang");
    assert_snapshot!(run.status("FAILED"), @"
    FAILED app: hang
    FAILED app: program (Timeout)
    ");
    assert_eq!(run.tests("failed"), ["hang", "program"]);
}

#[test]
fn tests_get_their_own_environment_wrapper_folder_and_share_of_threads() {
    let sandbox = Sandbox::bare_project(
        r#"wrapper = ['env', 'WRAPPED=build']
        [project.app.test]
        wrapper = ['env', 'WRAPPED=test']
        env.FOR_TESTS = 'a;b'
        jobs = 2
        args = ['-V']
        [[project.app.test.commands]]
        name = 'program'
        cwd = '${source}'
        env.OWN = '1'
        run = ['sh', '-c', 'test -f CMakeLists.txt -a "$OWN $FOR_TESTS $WRAPPED" = "1 a;b test"']"#,
        r#"message(STATUS "seen $ENV{WRAPPED} $ENV{FOR_TESTS}.")
        add_test(NAME show COMMAND sh -c [[echo "seen $WRAPPED $FOR_TESTS $OMP_NUM_THREADS."]])"#,
    );
    let run = sandbox.ok("build -v -j 6").says("seen build .").says("seen test a;b 3.");
    assert_eq!(run.tests("passed"), ["program", "show"]);
}

#[test]
fn ctest_false_runs_only_the_plain_programs() {
    let sandbox = Sandbox::bare_project(
        r"test.ctest = false
        test.commands = [{ name = 'program', run = ['true'] }]",
        SUITE,
    );
    assert_eq!(sandbox.ok("build").tests("passed"), ["program"]);
}

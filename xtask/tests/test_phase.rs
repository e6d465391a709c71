//! Choosing, running and judging tests.

use crate::support::{Sandbox, fixtures::*, is_running};
use std::collections::BTreeSet;

const SUITE: &str = "foreach(name unit-a unit-b slow-c gpu-d)\nadd_test(NAME ${name} COMMAND true)\nstring(REGEX REPLACE -.* \"\" label ${name})\n\
    set_tests_properties(${name} PROPERTIES LABELS ${label})\nendforeach()";

fn project(settings: &str, tests: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", tests);
    sandbox
}

#[test]
fn filters_and_labels_choose_among_ctests_tests_and_plain_programs() {
    let sandbox = project(
        "test.commands = [{ name = 'unit-program', labels = ['unit'], run = ['true'] }]\n[preset.p]\ntest.labels = ['unit', 'gp.']\ntest.exclude = '-b$'",
        SUITE,
    );
    let passed = |line: &str| sandbox.ok(line).tests("passed");
    assert_eq!(passed("build --preset p"), ["gpu-d", "unit-a", "unit-program"]);
    assert_eq!(passed("test -R 'c$|program'"), ["slow-c", "unit-program"]);
    assert_eq!(passed("test --preset p -L slow"), ["slow-c"]);
    assert_eq!(passed("test --exclude-label unit --exclude-label gpu"), ["slow-c"]);
    assert_eq!(passed("test -E program -- -I 2,2"), ["unit-b"]);
}

#[test]
fn a_run_in_which_no_test_ran_fails() {
    let sandbox = project(
        "[preset.typo]\ntest.filter = 'unti'\n[preset.fine]\ntest.allow-none = true\n[preset.off]\ntest.enabled = false",
        SUITE,
    );
    sandbox.fails("test -R nothing").says("no test ran in `default`");
    sandbox.fails("build --preset typo").says("no test of app matches");
    sandbox.ok("build --preset typo+fine");
    sandbox.ok("build --preset off").never_says("Testing");
    sandbox.fails("test --preset off").says("test.enabled");
    sandbox.bare("app", "add_test(NAME skips COMMAND sh -c \"exit 77\")\nset_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)\nadd_test(NAME off COMMAND true)\nset_tests_properties(off PROPERTIES DISABLED ON)");
    assert_eq!(
        sandbox.fails("build").says("every test of app was skipped").tests("skipped"),
        ["off", "skips"]
    );
    sandbox.fails("test --shard 1/1").says("every test of app was skipped");
    sandbox.bare("app", "").ok("build").says("warning: app defines no tests");
    sandbox.fails("test").says("app defines no tests");
    sandbox
        .manifest(&format!("{APP}when.preset = 'debug'"))
        .fails("test")
        .says("no project takes part");
}

#[test]
fn a_filter_need_match_in_only_one_project() {
    let sandbox = project("[project.other]\npath = 'other'", SUITE);
    assert_eq!(
        sandbox
            .bare("other", "add_test(NAME lone COMMAND true)")
            .ok("test -R lone")
            .tests("passed"),
        ["lone"]
    );
}

#[test]
fn the_exit_code_and_every_report_agree_with_what_happened() {
    let sandbox = project(
        "",
        "add_test(NAME fine COMMAND true)\nadd_test(NAME missing COMMAND ./no-such-program)\nadd_test(NAME loud COMMAND sh -c \"echo expected 4 but got 5; false\")",
    );
    let count = |path: &str| sandbox.sh(&format!("xmllint --xpath 'count({path})' out/junit.xml"));
    let run = sandbox
        .fails("build --preset debug --preset release --keep-going --junit out/junit.xml")
        .says("expected 4 but got 5")
        .says("-R '^loud$'");
    assert_eq!(run.tests("failed"), ["loud", "loud", "missing", "missing"]);
    assert_eq!(
        [
            count("//testcase"),
            count("//failure"),
            count("//skipped"),
            count("//testsuite[@name=\"release/app\"]")
        ],
        ["6", "4", "0", "1"]
    );
    sandbox.bare("app", "message(FATAL_ERROR stop)").fails("build --junit out/junit.xml");
    assert_eq!([count("//testcase"), count("//error[contains(., \"stop\")]")], ["1", "1"]);
    sandbox.manifest("nonsense").refuses("build --junit out/junit.xml --report out/report.json");
    assert!(count("//error") == "1" && sandbox.read("out/report.json").contains("\"ok\": false"));
    sandbox.refuses("build --junit xtask.toml/junit.xml").says("can't write a report");
}

#[test]
fn shards_cover_a_suite_exactly_once_whatever_its_names() {
    let mut random = fastrand::Rng::with_seed(crate::support::knob("XTASK_TEST_SEED", 1));
    let alphabet: Vec<char> = "ab.*+?()[]|^$\\ /<>&\"'=:,-é#".chars().collect();
    for (count, shards) in [(40, 3), (2, 5)] {
        let name = |_| {
            format!(
                "t{}x",
                (0..random.usize(..6))
                    .map(|_| random.choice(&alphabet).unwrap())
                    .collect::<String>()
            )
        };
        let names: BTreeSet<String> = (0..count).map(name).collect();
        let mut tests: String = names
            .iter()
            .map(|name| format!("add_test(NAME [==[{name}]==] COMMAND true)\n"))
            .collect();
        tests += "add_test(NAME excluded COMMAND false)";
        let sandbox = project(
            "test.exclude = '^excluded$'\ntest.commands = [{ name = 'program', run = ['true'] }]",
            &format!("add_test(NAME first COMMAND true)\n{tests}"),
        );
        let mut ran: Vec<String> = (1..=shards)
            .flat_map(|index| {
                sandbox.ok(&format!("test --preset asan --shard {index}/{shards}")).tests("passed")
            })
            .collect();
        ran.sort();
        assert_eq!(
            ran,
            Vec::from_iter(&names | &BTreeSet::from(["first".into(), "program".into()]))
        );
        sandbox.refuses(&format!("test --shard {}/{shards}", shards + 1)).says("there is no shard");
        sandbox.refuses("test --shard 0/2");
    }
}

#[test]
fn a_shard_runs_the_fixtures_that_its_tests_need() {
    let tests = "add_test(NAME up COMMAND touch ready)\nadd_test(NAME down COMMAND rm -f ready)\nset_tests_properties(up PROPERTIES FIXTURES_SETUP f)\n\
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)\nforeach(n RANGE 5)\nadd_test(NAME t${n} COMMAND test -e ready)\nset_tests_properties(t${n} PROPERTIES FIXTURES_REQUIRED f)\nendforeach()";
    let sandbox = project("", tests);
    let mut ran: Vec<_> = (1..=3)
        .flat_map(|index| sandbox.ok(&format!("test --shard {index}/3")).tests("passed"))
        .filter(|name| name.starts_with('t'))
        .collect();
    ran.sort();
    assert_eq!(ran, ["t0", "t1", "t2", "t3", "t4", "t5"]);
}

/// A test that fails on the runs whose numbers are given.
fn failing_on(sandbox: &Sandbox, runs: &str) {
    let moody = sandbox.script(
        "moody",
        &format!(
            "cd {}; echo >>runs; case $(wc -l <runs | tr -d ' ') in {runs}) echo in a mood; exit 1 ;; esac",
            sandbox.root
        ),
    );
    sandbox.write("runs", "").bare(
        "app",
        &format!("add_test(NAME moody COMMAND {moody})\nadd_test(NAME steady COMMAND true)"),
    );
}

#[test]
fn retries_report_a_test_as_flaky_and_repeat_finds_one() {
    let sandbox = project("[preset.patient]\ntest.retries = 2", "");
    failing_on(&sandbox, "1|2");
    let run = sandbox
        .ok("test --preset patient --junit junit.xml")
        .says("FLAKY app: moody (passed on attempt 3)");
    assert_eq!(
        (run.tests("flaky"), &run.report["variants"][0]["tests"]["passed"]),
        (vec!["moody".into()], &2.into())
    );
    assert!(sandbox.read("junit.xml").contains("in a mood"));
    failing_on(&sandbox, "1|2|3");
    sandbox.fails("test --preset patient");
    failing_on(&sandbox, "4");
    sandbox.ok("test --repeat 3");
    failing_on(&sandbox, "3");
    assert_eq!(sandbox.fails("test --repeat 5").tests("failed"), ["moody"]);
    assert_eq!(sandbox.read("runs").len(), 3);
}

#[test]
fn rerun_failed_runs_only_what_failed() {
    let sandbox = project("", "");
    failing_on(&sandbox, "1");
    sandbox.fails("test");
    assert_eq!(sandbox.ok("test --rerun-failed").tests("passed"), ["moody"]);
    sandbox.fails("test --rerun-failed").says("none failed last time");
}

#[test]
fn no_build_tests_on_a_machine_without_compilers_sources_or_network() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("xtask.toml", "[preset.p]\ntest.commands = [{ name = 'header', run = ['sh', '-c', 'test -f $0', '${prefix.dep}/include/dep.h'] }]");
    sandbox.refuses("test --no-build --preset p").says("hasn't been built");
    sandbox.ok("build --until install --preset p");
    sandbox
        .write("app/main.c", "broken")
        .sh("mkdir ../bin && ln -s $(command -v ctest) $(command -v sh) ../bin");
    let node = sandbox.env("PATH", sandbox.top.join("bin"));
    assert_eq!(node.ok("test --no-build --preset p").tests("passed"), ["app", "header"]);
    node.refuses("test --no-build --preset p -D OTHER=1").says("was built with other settings");
}

#[test]
fn a_phases_limit_beats_a_tests_own_timeout() {
    let sandbox = project("timeout.test = '2s'\ntest.timeout-each = '1s'", "");
    let hang = sandbox.script("hang", &format!("echo $$ >{}/pid; exec sleep 300", sandbox.root));
    sandbox.bare(
        "app",
        &format!(
            "add_test(NAME hang COMMAND {hang})\nset_tests_properties(hang PROPERTIES TIMEOUT 9999)"
        ),
    );
    sandbox.fails("build").says("the test phase of app ran out of time").says("timeout.test");
    assert!(!sandbox.exists("pid") || !is_running(&sandbox.read("pid")));
    sandbox.manifest(&format!(
        "{APP}test.timeout-each = '1s'\ntest.commands = [{{ name = 'program', run = ['{hang}'] }}]"
    ));
    assert_eq!(
        sandbox
            .bare("app", &format!("add_test(NAME hang COMMAND {hang})"))
            .fails("build")
            .says("Timeout")
            .tests("failed"),
        ["hang", "program"]
    );
}

#[test]
fn tests_get_their_own_environment_wrapper_folder_and_share_of_threads() {
    let settings = "wrapper = ['env', 'WRAPPED=build']\n[project.app.test]\nwrapper = ['env', 'WRAPPED=test']\nenv.FOR_TESTS = 'a;b'\njobs = 2\nargs = ['-V']\n\
        commands = [{ name = 'program', cwd = '${source}', env.OWN = '1', run = ['sh', '-c', 'test -f CMakeLists.txt -a \"$OWN $FOR_TESTS $WRAPPED\" = \"1 a;b test\"'] }]";
    let sandbox = project(
        settings,
        "message(STATUS \"seen $ENV{WRAPPED} $ENV{FOR_TESTS}.\")\nadd_test(NAME show COMMAND sh -c [[echo \"seen $WRAPPED $FOR_TESTS $OMP_NUM_THREADS.\"]])",
    );
    assert_eq!(
        sandbox.ok("build -v -j 6").says("seen build .").says("seen test a;b 3.").tests("passed"),
        ["program", "show"]
    );
    sandbox.append("xtask.toml", "ctest = false");
    assert_eq!(sandbox.ok("build").tests("passed"), ["program"]);
}

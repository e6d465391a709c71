//! What makes a test run again, taken by itself.

use super::*;
use crate::support::server::{Reply, Server};
use insta::assert_snapshot;

#[test]
fn a_test_runs_again_for_what_it_or_a_child_read_listed_or_found_absent() {
    let sandbox = scripts(
        "",
        &[
            ("absent", "test ! -e $S/override"),
            ("child", "(cat $S/child.txt | cat)"),
            ("lists", "ls $S/cases"),
            ("runs", "$S/tool"),
            ("size", "test -s $S/sized.txt"),
            ("through_cmake", "cmake -E compare_files $S/same.txt $S/same.txt"),
        ],
    );
    sandbox.script("app/tool", "true");
    sandbox.sh("cd app; mkdir cases; for name in child sized same; do echo >$name.txt; done");
    sandbox.ok("test --reuse");
    assert_eq!(sandbox.runs(), "");
    assert_eq!(sandbox.check_out_again().runs(), "");

    for (edit, test) in [
        ("echo >>child.txt", "child"),
        ("touch cases/new", "lists"),
        ("echo >>tool", "runs"),
        ("echo >>sized.txt", "size"),
        ("echo >>same.txt", "through_cmake"),
        ("touch README.md *.txt", ""),
    ] {
        sandbox.at("app").sh(edit);
        assert_eq!(sandbox.runs(), test, "after `{edit}`");
    }
    sandbox.sh("touch app/override && chmod -x app/tool");
    assert_eq!(sandbox.fails("test --reuse").tests("failed"), ["absent", "runs"]);
}

#[test]
fn a_test_runs_again_for_what_it_reaches_in_roundabout_ways() {
    let sandbox = scripts(
        "",
        &[
            ("dotfile", "cat $S/.netrc"),
            ("enters", "cd $S/folder"),
            ("links", "touch in; ln -sf $S/linked.txt in; cat in"),
            ("reads_a_link", "readlink $S/current"),
        ],
    );
    sandbox.sh("cd app; mkdir folder; touch .netrc linked.txt; ln -s folder current");
    sandbox.ok("test --reuse");
    assert_eq!(sandbox.runs(), "");
    for (edit, test) in [
        ("echo >>.netrc", "dotfile"),
        ("echo >>linked.txt", "links"),
        ("ln -sfn linked.txt current", "reads_a_link"),
    ] {
        sandbox.at("app").sh(edit);
        assert_eq!(sandbox.runs(), test, "after `{edit}`");
    }
    sandbox.sh("rmdir app/folder");
    assert_eq!(sandbox.fails("test --reuse").tests("failed"), ["enters"]);
}

#[test]
fn a_test_runs_again_for_ctests_own_time_limit() {
    let sandbox = scripts("", &[("t", "true")]);
    sandbox.append("app/CMakeLists.txt", "include(CTest)").ok("test --reuse");
    assert_eq!(sandbox.ok("test --reuse -D DART_TESTING_TIMEOUT=99").tests_that_ran(), "t");
}

#[test]
fn a_test_runs_again_for_a_shared_library() {
    let sandbox = two_programs();
    sandbox.append("xtask.toml", "options.BUILD_SHARED_LIBS = true").ok("test --reuse");
    sandbox.replace_keeping_mtime("l.c", "int f(void) { return 1; }");
    assert_eq!(sandbox.fails("test --reuse").tests_that_ran(), "one");
}

#[test]
fn a_test_runs_again_for_a_property() {
    for property in [
        "WILL_FAIL ON",
        "PASS_REGULAR_EXPRESSION other",
        "FAIL_REGULAR_EXPRESSION fine",
        "ENVIRONMENT CODE=1",
        "ENVIRONMENT_MODIFICATION CODE=set:1",
        "WORKING_DIRECTORY /nonexistent",
    ] {
        let sandbox = scripts("", &[("t", "echo fine; exit ${CODE:-0}"), ("u", "true")]);
        sandbox.ok("test --reuse");
        let line = format!("set_tests_properties(t PROPERTIES {property})");
        let run = sandbox.append("app/CMakeLists.txt", &line).fails("test --reuse");
        assert_eq!(run.tests_that_ran(), "t", "{property}");
    }
}

#[test]
fn a_test_runs_again_when_a_file_that_ctest_requires_is_gone() {
    let sandbox = scripts("", &[("t", "true")]);
    let line = "set_tests_properties(t PROPERTIES REQUIRED_FILES ${CMAKE_SOURCE_DIR}/needed)";
    sandbox.append("app/CMakeLists.txt", line).write("app/needed", "").ok("test --reuse");
    sandbox.sh("rm app/needed");
    sandbox.fails("test --reuse");
}

#[test]
fn every_variable_counts_unless_it_is_known_to_be_noise() {
    let settings = "test.unkeyed-env = ['MY_RUN_*']\nkeyed-env = ['CI_COMMIT_TAG']";
    let sandbox = scripts(settings, &[("t", "true")]);
    sandbox.ok("test --reuse");
    for noise in ["GITHUB_RUN_NUMBER", "CI_JOB_ID", "HOSTNAME", "MY_RUN_ID"] {
        assert_eq!(sandbox.env(noise, 7).runs(), "", "{noise}");
    }
    for name in ["CI_STRICT", "LANG", "CI_COMMIT_TAG"] {
        assert_eq!(sandbox.env(name, "C").runs(), "t", "{name}");
        sandbox.ok("test --reuse");
    }
    sandbox.append("xtask.toml", "test.env.CI_MODE = 'slow'");
    assert_eq!(sandbox.runs(), "t");
}

#[test]
fn another_gpu_or_driver_runs_every_test() {
    let sandbox = scripts("", &[("t", "true")]);
    let machine = sandbox.path_first(sandbox.top.join("bin"));
    for (answer, ran) in [("H100, 580.1", "t"), ("H100, 580.1", ""), ("H100, 590.2", "t")] {
        sandbox.script("../bin/nvidia-smi", &format!("echo {answer}"));
        assert_eq!(machine.runs(), ran);
    }
}

#[test]
fn temporary_files_and_results_cost_no_reuse() {
    let sandbox = scripts(
        "",
        &[
            ("cleans_up", "d=$(mktemp -d); echo >$d/x; cat $d/x; rm -r $d"),
            ("reads_its_own", "mkdir out; echo >out/x; cat out/x"),
        ],
    );
    sandbox.ok("test --reuse");
    assert_eq!(sandbox.runs(), "");
    assert_eq!(sandbox.check_out_again().runs(), "");
}

#[test]
fn what_the_fingerprint_cannot_vouch_for_is_never_reused() {
    let server = Server::start(Vec::new(), &[Reply::Whole]);
    let download = format!("curl -s {}", server.url());
    let sandbox = scripts(
        "test.always-run = ['^named$']\ntest.retries = 1",
        &[
            ("daemon", "sh -c 'sleep 0.2; cat $0' $S/data >out 2>&1 &\nsleep 0.05"),
            ("edits_its_input", "cat $S/data >copy; sleep 0.3; cp copy $S/data"),
            ("flaky", "test -e tried || { touch tried; exit 1; }"),
            ("named", "true"),
            ("network", &download),
            ("plain", "true"),
            ("remote", "$S/ssh"),
        ],
    );
    sandbox.write("app/data", "").sh("cp /bin/true app/ssh");
    sandbox.ok("test --reuse");
    for _ in 0..2 {
        assert_eq!(sandbox.runs(), "daemon edits_its_input flaky named network remote");
    }
    let explain = |name| sandbox.ok(&format!("why {name}")).output_lines_with("would");
    assert_snapshot!(["daemon", "edits_its_input", "flaky", "named", "network"].map(explain).join("\n"), @"
    As app is built now, its test `daemon` would run: some of its work is done where it can't
        be observed
    As app is built now, its test `edits_its_input` would run: it uses app/data, which changes
        while the tests run
    As app is built now, its test `flaky` would run: it was skipped, flaky or failing when it
        last ran
    As app is built now, its test `named` would run: `test.always-run` names it
    As app is built now, its test `network` would run: it reaches the network or a server
    ");
}

#[test]
fn a_test_may_talk_to_a_server_of_its_own() {
    let program = "import socket\n\
                   server = socket.create_server(('127.0.0.1', 0))\n\
                   socket.create_connection(server.getsockname())";
    let sandbox = scripts("", &[("t", "python3 -I $S/talk.py")]);
    sandbox.write("app/talk.py", program).ok("test --reuse");
    assert_eq!(sandbox.runs(), "");
}

#[test]
fn a_failure_is_not_hidden_by_an_older_pass_with_the_same_inputs() {
    // What /proc holds is no part of any fingerprint.
    let by_chance = "! grep -q failing /proc/$PPID/environ";
    let sandbox = scripts("", &[("t", by_chance)]);
    sandbox.on_branch("main").ok("test --reuse");
    let failing = sandbox.on_branch("failing");
    failing.fails("test --reuse --fresh");
    failing.check_out_again().fails("test --reuse");

    sandbox.on_branch("main").ok("test --reuse");
    failing.fails("test");
    assert_eq!(sandbox.on_branch("main").runs(), "t");
}

#[test]
fn a_repeat_or_an_unusual_argument_runs_everything() {
    let sandbox = scripts("", &[("t", "true")]);
    sandbox.ok("test --reuse");
    assert_eq!(sandbox.ok("test --reuse --repeat 2").tests_that_ran(), "t");
    let run = sandbox.ok("test --reuse -- --repeat until-fail:2");
    assert_eq!(run.tests_that_ran(), "t");
    assert_snapshot!(run.messages(), @"
    Note no test of app is reused, since ctest is given `--repeat`
    ");
}

#[test]
fn shards_and_filters_keep_their_meaning() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let sandbox = scripts("", &names.map(|name| (name, "true")));
    let shard = |flag: &str, number| sandbox.ok(&format!("test {flag} --shard {number}/2"));
    for number in [1, 2] {
        assert_eq!(shard("--reuse", number).tests("passed"), shard("", number).tests("passed"));
    }
    for number in [1, 2] {
        let run = shard("--reuse", number);
        assert_eq!(run.tests("passed"), shard("", number).tests("passed"));
        assert_eq!(run.tests_that_ran(), "");
    }
    assert_eq!(sandbox.runs(), "");
    assert_eq!(sandbox.ok("test --reuse -R b").tests("passed"), ["b"]);
    sandbox.fails("test --reuse -R nothing");
}

#[test]
fn a_removed_test_is_not_reported_and_a_suite_with_none_still_fails() {
    let sandbox = scripts("", &[("t", "true")]);
    sandbox.ok("test --reuse");
    assert_eq!(sandbox.bare("app", "").fails("test --reuse").tests("passed").len(), 0);
}

#[test]
fn the_manifests_own_test_programs_are_reused_too() {
    let commands = r"
        test.commands = [
            { name = 'a', run = ['cat', '${source}/a.txt'] },
            { name = 'b', run = ['cat', '${source}/b.txt'] },
        ]";
    let sandbox = scripts(commands, &[("t", "true")]);
    sandbox.write("app/a.txt", "").write("app/b.txt", "").ok("test --reuse");
    assert_eq!(sandbox.runs(), "");
    assert_eq!(sandbox.write("app/b.txt", "new").runs(), "b");
}

#[test]
fn a_sanitizers_finding_is_never_reused() {
    let sandbox = two_programs();
    sandbox.ok("test --reuse -p ubsan");
    assert_eq!(sandbox.ok("test --reuse -p ubsan").tests_that_ran(), "");
    sandbox.write("l.c", "int v = 40; int f(void) { return (1 << v) & 0; }");
    for _ in 0..2 {
        let run = sandbox.check_out_again().fails("test --reuse -p ubsan");
        assert_eq!(run.tests_that_ran(), "one");
    }
}

#[test]
fn why_names_the_input_that_changed() {
    let sandbox = scripts("", &[("t", "test ! -e out; cat $S/data >out")]);
    sandbox.write("app/data", "old").ok("test --reuse");
    let mut said = vec![sandbox.ok("why t").output()];
    said.push(sandbox.env("MODE", 1).ok("why t").output_lines_with("would"));
    said.push(sandbox.write("app/data", "new").ok("why t").output_lines_with("would"));
    sandbox.ok("test --reuse");
    said.push(sandbox.ok("why t").output());
    assert_snapshot!(said.join("\n"), @"
    As app is built now, its test `t` would be reused
    The reason that it last ran: no run with `--reuse` has saved a result of it
    As app is built now, its test `t` would run: the variable MODE changed
    As app is built now, its test `t` would run: app/data changed: `[HASH]` -> `[HASH]`
    As app is built now, its test `t` would be reused
    The reason that it last ran: app/data changed: `[HASH]` -> `[HASH]`
    ");
    assert_eq!(sandbox.json("why t")["tests"][0]["reused"], true);
}

#[test]
fn why_knows_what_rules_out_reuse_whatever_the_inputs() {
    let sandbox = scripts("", &[("t", "test -z \"$BROKEN\"")]);
    let reason = |sandbox: &Sandbox| sandbox.json("why t")["tests"][0]["reason"].to_string();
    sandbox.ok("test --reuse");
    assert_eq!(reason(&sandbox), "null");
    assert!(reason(&sandbox.env("XTASK_OBSERVE", "off")).contains("they can't be observed"));
    sandbox.env("BROKEN", 1).fails("test");
    assert!(reason(&sandbox).contains("it failed when it last ran"));
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn a_test_of_two_ranks_is_reused() {
    let sandbox = Sandbox::new().in_repository("examples/mpi").with_local_mpi();
    for preset in ["openmpi", "mpich"] {
        sandbox.ok(&format!("test --reuse -p {preset}"));
        let run = sandbox.ok(&format!("test --reuse -p {preset}"));
        let why = sandbox.ok(&format!("why two-ranks -p {preset}"));
        assert_eq!(run.report["variants"][0]["tests"]["reused"], 1, "{why}");
    }
}

//! Parallel work, signals, and commands that behave badly.

use crate::support::{Sandbox, fixtures::*, is_running, wait_until};
use rustix::process::Signal;

const TWO_DEPENDENCIES: &str = "[project.app]\npath = 'app'\nneeds = ['a', 'b']\n[dependency.a]\npath = 'a'\n[dependency.b]\npath = 'b'\n";

#[test]
fn independent_dependencies_overlap_in_time() {
    let sandbox = Sandbox::new();
    // Each build ends only once it has seen the other one running.
    let meet = sandbox.script(
        "meet",
        &format!(
            "cd {}; touch $1; n=0; until [ -e $2 ]; do sleep 0.05; n=$((n+1)); [ $n -lt 1200 ] || exit 1; done",
            sandbox.top
        ),
    );
    for (name, other) in [("a", "b"), ("b", "a")] {
        sandbox
            .bare_dependency(name, &format!("add_custom_target(meet ALL {meet} {name} {other})"));
    }
    sandbox
        .manifest(TWO_DEPENDENCIES)
        .bare("app", "")
        .ok("build -j 2")
        .outcome("a", "built")
        .outcome("b", "built");
}

#[test]
fn a_whole_graph_finishes_with_one_job_and_one_thread() {
    let sandbox = Sandbox::new().env("RAYON_NUM_THREADS", 1);
    sandbox
        .manifest(&format!("{TWO_DEPENDENCIES}needs = ['a']"))
        .bare_dependency("a", "")
        .bare_dependency("b", "")
        .bare("app", "add_test(NAME fine COMMAND true)");
    assert_eq!(sandbox.ok("build -j 1 --preset debug --preset release").tests("passed").len(), 2);
}

/// A build whose job ignores signals and has a child in a session of its own. Returns the ids of
/// both.
fn start_stubborn_build(
    sandbox: &Sandbox,
    generator: &str,
) -> (crate::support::Running, Vec<String>) {
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let stubborn = sandbox.script(
        "stubborn",
        &format!(
            "trap '' INT TERM\n{detach} sleep 300 &\necho $$ $! >{0}/pids.new && mv {0}/pids.new {0}/pids\nwait",
            sandbox.root
        ),
    );
    sandbox.bare_app_and_dep().append("xtask.toml", &format!("generator = '{generator}'"));
    let running = sandbox
        .bare_dependency("dep", &format!("add_custom_target(hang ALL {stubborn})"))
        .start("build");
    wait_until("the job runs", || sandbox.exists("pids"));
    (running, sandbox.read("pids").split_whitespace().map(String::from).collect())
}

#[test]
fn an_interrupt_stops_every_descendant_and_caches_nothing() {
    for (generator, signal) in [("Ninja", Signal::INT), ("Unix Makefiles", Signal::TERM)] {
        let sandbox = Sandbox::new();
        let (running, pids) = start_stubborn_build(&sandbox, generator);
        running.signal(signal);
        running.wait().exits(128 + signal.as_raw()).says("interrupted");
        assert!(!pids.iter().any(|pid| is_running(pid)), "{generator} left one of {pids:?}");
        assert!(sandbox.entries().is_empty());
    }
}

#[test]
fn even_a_kill_leaves_no_compiler_running() {
    let sandbox = Sandbox::new();
    let (running, pids) = start_stubborn_build(&sandbox, "Ninja");
    running.signal(Signal::KILL);
    assert_eq!(running.wait().code, -9);
    wait_until("the jobs are gone", || !pids.iter().any(|pid| is_running(pid)));
}

#[test]
fn binary_output_a_huge_line_and_a_daemon_change_no_verdict_and_spoil_no_report() {
    let sandbox = Sandbox::new();
    let noise = sandbox.script("noise", "bad() { printf 'bad \\377\\376\\001\\033[31m <&]]> bytes\\n'; }; bad; head -c 10000000 /dev/zero | tr '\\0' x; echo; bad; exit $1");
    let daemon =
        sandbox.script("daemon", &format!("sleep 100 &\necho $! >{}/daemon-pid", sandbox.root));
    sandbox.bare("app", &format!("add_custom_target(noise ALL {noise} 0)\nadd_test(NAME good COMMAND {noise} 0)\nadd_test(NAME bad COMMAND {noise} 1)"));
    sandbox.manifest(&format!("{APP}steps = [{{ name = 'daemon', before = 'build', run = ['{daemon}'] }}]\ntest.commands = [{{ name = 'plain', run = ['{noise}', '1'] }}]"));
    let run = sandbox.fails("build --junit junit.xml");
    assert!(is_running(&sandbox.read("daemon-pid")), "the run waited for the daemon");
    sandbox.sh("kill $(cat daemon-pid)");
    assert_eq!(
        (run.tests("passed"), run.tests("failed")),
        (vec!["good".into()], vec!["bad".into(), "plain".into()])
    );
    assert!(run.stderr.len() < 100_000 && run.report.to_string().len() < 1_000_000);
    assert_eq!(
        sandbox.sh("xmllint --xpath 'count(//failure[contains(., \"<&]]> bytes\")])' junit.xml"),
        "2"
    );
}

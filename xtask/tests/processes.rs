//! Parallel work, signals, and commands that behave badly.

use crate::support::{Run, Running, Sandbox, fixtures::*, is_running, wait_until};
use insta::assert_snapshot;
use rustix::process::Signal;

/// These settings give the project two dependencies. Appended lines go into the table of `b`.
const TWO_DEPENDENCIES: &str = r"
    needs = ['a', 'b']
    [dependency.a]
    path = 'a'
    [dependency.b]
    path = 'b'";

#[test]
fn independent_dependencies_overlap_in_time() {
    let sandbox = Sandbox::bare_project(TWO_DEPENDENCIES, "");
    // Each build ends only once it has seen the other one running.
    let wait = wait_in_shell("[ -e $2 ]");
    let meet = sandbox.script("meet", &format!("cd {}; touch $1\n{wait}", sandbox.top));
    sandbox.bare_dependency("a", &format!("add_custom_target(meet ALL {meet} a b)"));
    sandbox.bare_dependency("b", &format!("add_custom_target(meet ALL {meet} b a)"));
    sandbox.ok("build -j 2").outcome("a", "built").outcome("b", "built");
}

#[test]
fn a_whole_graph_finishes_with_one_job_and_one_thread() {
    let sandbox = Sandbox::bare_project(TWO_DEPENDENCIES, "add_test(NAME fine COMMAND true)");
    sandbox.append("xtask.toml", "needs = ['a']").bare_dependency("a", "").bare_dependency("b", "");
    let run = sandbox.env("RAYON_NUM_THREADS", 1).ok("build -j 1 --preset debug --preset release");
    assert_eq!(run.tests("passed"), ["fine", "fine"]);
}

/// Starts a build whose job ignores signals and has a child in a session of its own. Both write
/// their ids to the file `pids`.
fn start_stubborn_build(sandbox: &Sandbox, generator: &str) -> Running {
    let root = &sandbox.root;
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let body = format!(
        r"trap '' INT TERM
        {detach} sleep 300 &
        echo $$ $! >{root}/pids.new && mv {root}/pids.new {root}/pids
        wait"
    );
    let stubborn = sandbox.script("stubborn", &body);
    sandbox.bare_app_and_dep().append("xtask.toml", &format!("generator = '{generator}'"));
    sandbox.bare_dependency("dep", &format!("add_custom_target(hang ALL {stubborn})"));
    let running = sandbox.start("build");
    wait_until("the job runs", || sandbox.exists("pids"));
    running
}

fn has_survivor(sandbox: &Sandbox) -> bool {
    sandbox.read("pids").split_whitespace().any(is_running)
}

fn interrupt_stubborn_build(generator: &str, signal: Signal) -> Run {
    let sandbox = Sandbox::new();
    let running = start_stubborn_build(&sandbox, generator);
    running.signal(signal);
    let run = running.wait().exits(128 + signal.as_raw());
    assert!(!has_survivor(&sandbox));
    assert!(sandbox.entries().is_empty());
    run
}

#[test]
fn sigint_stops_every_descendant_of_ninja_and_caches_nothing() {
    let run = interrupt_stubborn_build("Ninja", Signal::INT);
    assert_snapshot!(run.messages(), @"error: interrupted");
}

#[test]
fn sigterm_stops_every_descendant_of_make_and_caches_nothing() {
    let run = interrupt_stubborn_build("Unix Makefiles", Signal::TERM);
    assert_snapshot!(run.messages(), @"error: interrupted");
}

#[test]
fn even_a_kill_leaves_no_compiler_running() {
    let sandbox = Sandbox::new();
    let running = start_stubborn_build(&sandbox, "Ninja");
    running.signal(Signal::KILL);
    assert_eq!(running.wait().code, -9);
    wait_until("the jobs are gone", || !has_survivor(&sandbox));
}

#[test]
fn a_daemon_that_a_step_starts_does_not_hold_up_the_run() {
    let sandbox = Sandbox::bare_project("", "add_test(NAME fine COMMAND true)");
    let daemon = sandbox.script("daemon", &format!("sleep 100 &\necho $! >{}/pid", sandbox.root));
    let step = format!("steps = [{{ name = 'daemon', before = 'build', run = ['{daemon}'] }}]");
    let run = sandbox.append("xtask.toml", &step).ok("build");
    assert!(is_running(&sandbox.read("pid")), "the run waited for the daemon");
    sandbox.sh("kill $(cat pid)");
    assert_eq!(run.tests("passed"), ["fine"]);
}

#[test]
fn binary_output_and_a_huge_line_change_no_verdict_and_spoil_no_report() {
    let sandbox = Sandbox::new();
    let noise = sandbox.script(
        "noise",
        r"bad() { printf 'bad \377\376\001\033[31m <&]]> bytes\n'; }
        bad
        head -c 10000000 /dev/zero | tr '\0' x
        echo
        bad
        exit $1",
    );
    let body = format!(
        r"add_custom_target(noise ALL {noise} 0)
        add_test(NAME good COMMAND {noise} 0)
        add_test(NAME bad COMMAND {noise} 1)"
    );
    sandbox.bare("app", &body);
    sandbox
        .manifest(&format!("{APP}test.commands = [{{ name = 'plain', run = ['{noise}', '1'] }}]"));

    let run = sandbox.fails("build --junit junit.xml");
    assert_eq!(run.tests("passed"), ["good"]);
    assert_eq!(run.tests("failed"), ["bad", "plain"]);
    assert!(run.stderr.len() < 100_000);
    assert!(run.report.to_string().len() < 1_000_000);
    assert_eq!(sandbox.count_in_xml("junit.xml", r#"//failure[contains(., "<&]]> bytes")]"#), 2);
}

//! Observing breaks nothing, and says when it can't be done.

use super::*;
use crate::support::{XTASK, is_running, wait_until};
use insta::assert_snapshot;
use rustix::process::Signal;

fn with_step(script: &str) -> Sandbox {
    let sandbox = NINJA.project("NONE", "add_test(NAME t COMMAND true)");
    let step = "{ name = 's', before = 'build', cwd = '${source}', run = ['sh', 'step.sh'] }";
    sandbox.append("xtask.toml", &format!("steps = [{step}]")).write("step.sh", script);
    sandbox
}

#[test]
fn the_report_and_doctor_say_how_inputs_are_known() {
    let mut said = Vec::new();
    for way in EACH_METHOD {
        let sandbox = way.project("C", "add_library(l l.c)");
        said.push(sandbox.write("l.c", "int l;").ok("build").package("app")["inputs"].to_string());
        said.push(sandbox.ok("doctor -p debug").output_lines_with("observer"));
    }
    assert_snapshot!(said.join("\n"), @r#"
    "observed"
      observer    on
    "inferred"
      observer    off, so inputs are inferred: XTASK_OBSERVE is off
    "#);
}

#[test]
fn a_misspelt_switch_is_refused() {
    let run = NINJA.project("NONE", "").env("XTASK_OBSERVE", "false").refuses("build");
    assert_snapshot!(run.messages(), @"
    error: XTASK_OBSERVE is `false`
     |
     = help: make it `on` or `off`
    ");
}

#[test]
fn a_folder_that_was_built_unobserved_is_not_taken_for_an_observed_one() {
    let sandbox = NINJA_UNOBSERVED.project("NONE", "add_test(NAME t COMMAND true)");
    let observed = sandbox.is_green().env("XTASK_OBSERVE", "on");
    assert_snapshot!(observed.ok("test").messages(), @"
    Rebuilding app: it was built without the observer
    ");
    assert_eq!(observed.is_green().ok("test").package("app")["inputs"], "observed");
    assert_eq!(sandbox.ok("test").package("app")["inputs"], "inferred");
}

/// The daemon reads a file once it is told to, which is after its supervisor has gone.
const DAEMON: &str = r#"setsid sh -c '
    n=0; until [ -e ../go ]; do sleep 0.05; n=$((n+1)); [ $n -lt 2400 ] || exit; done
    cat step.sh >../draft && mv ../draft ../read' >../daemon.log 2>&1 &
    echo $! >../daemon.pid"#;

fn assert_the_daemon_still_works(sandbox: &Sandbox) {
    sandbox.write("../go", "");
    wait_until("the daemon has read its file", || sandbox.exists("../read"));
    assert_eq!(sandbox.read("../read"), sandbox.read("step.sh"));
}

#[test]
fn a_daemon_goes_on_working_after_the_run() {
    let sandbox = with_step(DAEMON);
    sandbox.ok("build");
    assert_the_daemon_still_works(&sandbox);
}

#[test]
fn a_daemon_goes_on_working_after_the_run_is_killed_and_nothing_else_does() {
    let wait = wait_in_shell("false");
    let script = format!("({DAEMON})\necho $$ >../draft.pid; mv ../draft.pid ../step.pid\n{wait}");
    let sandbox = with_step(&script);
    let run = sandbox.start("build");
    wait_until("the step runs", || sandbox.exists("../step.pid"));
    run.signal(Signal::KILL);
    run.wait();
    wait_until("the step has ended", || !is_running(&sandbox.read("../step.pid")));
    assert_the_daemon_still_works(&sandbox);
}

#[test]
fn an_interrupted_build_keeps_what_it_had_finished() {
    for way in OBSERVED {
        let body = r"
            add_library(l l.c)
            add_custom_command(OUTPUT slow.txt COMMAND sh ${CMAKE_SOURCE_DIR}/slow.sh DEPENDS l)
            add_custom_target(slow ALL DEPENDS slow.txt)";
        let sandbox = way.project("C", body);
        let wait = wait_in_shell("false");
        sandbox.write("l.c", "int l;").write("slow.sh", format!("touch half started\n{wait}"));
        let run = sandbox.start("build");
        wait_until("the rule runs", || sandbox.exists("build/default/app/started"));
        run.signal(Signal::INT);
        run.wait().exits(130);

        let run = sandbox.write("slow.sh", "touch slow.txt").ok("build");
        assert_eq!(sandbox.made_by(&run), "slow.txt");
        assert!(!sandbox.exists("build/default/app/half"));
    }
}

#[test]
fn xtask_under_xtask_infers_its_inputs() {
    let sandbox = with_step(&format!("cd ../inner && {XTASK} build --report ../inner.json"));
    sandbox.write("../inner/xtask.toml", "[project.inner]");
    sandbox.lists("../inner", "NONE", "add_test(NAME t COMMAND true)").ok("build");
    let report: serde_json::Value = serde_json::from_str(&sandbox.read("../inner.json")).unwrap();
    assert_eq!(report["variants"][0]["packages"][0]["inputs"], "inferred");
}

/// Returns a program that prints its effective user, and that runs as user 1 unless it is observed.
fn setuid_program(sandbox: &Sandbox) -> String {
    sandbox.sh("cp $(command -v id) ../id && chown 1 ../id && chmod u+s ../id");
    assert_eq!(sandbox.sh("../id -u"), "1");
    format!("{}/id -u", sandbox.top)
}

#[test]
#[ignore = "needs root"]
fn a_setuid_program_keeps_its_power_in_a_configure_a_rule_and_a_step() {
    let sandbox = with_step("");
    let id = setuid_program(&sandbox);
    let body = format!(
        "execute_process(COMMAND {id} OUTPUT_FILE ${{CMAKE_BINARY_DIR}}/configure.id)
        add_custom_command(OUTPUT rule.id COMMAND {id} >rule.id)
        add_custom_target(generate ALL DEPENDS rule.id)
        add_test(NAME t COMMAND true)"
    );
    sandbox.lists(".", "NONE", &body).write("step.sh", format!("{id} >build/default/app/step.id"));
    let run = sandbox.ok("build");
    assert_eq!(sandbox.sh("cat build/default/app/*.id"), "1\n1\n1");
    assert_eq!(run.package("app")["inputs"], "partly-observed");
    sandbox.is_green();
}

#[test]
#[ignore = "needs root"]
fn a_setuid_program_keeps_its_power_in_a_dependency() {
    let sandbox = NINJA.sandbox();
    let id = setuid_program(&sandbox);
    let body = format!(
        "execute_process(COMMAND {id} OUTPUT_FILE ${{CMAKE_BINARY_DIR}}/user)
        install(FILES ${{CMAKE_BINARY_DIR}}/user DESTINATION .)"
    );
    let run = sandbox.bare_app_and_dep().bare("dep", &body).ok("build");
    assert_eq!(sandbox.read(run.prefix("dep").join("user")), "1\n");
    assert_eq!(run.package("dep")["inputs"], "inferred");
    assert_snapshot!(run.messages(), @"
    Note dep runs [TMP]/id, which gains no privileges while it is observed, so that work is
        done again without the observer
    ");
}

#[test]
#[ignore = "needs ccache and sccache"]
fn a_compile_that_a_cache_does_out_of_sight_still_follows_its_headers() {
    for cache in ["ccache", "sccache"] {
        let sandbox = NINJA.project("C", "add_executable(t t.c)\nadd_test(NAME t COMMAND t)");
        let folder = sandbox.top.join("compiler-cache");
        let sandbox = sandbox.env("CCACHE_DIR", &folder).env("SCCACHE_DIR", &folder);
        let [port] = crate::support::daemon::free_ports();
        let sandbox = sandbox.env("SCCACHE_SERVER_PORT", port).env("SCCACHE_IDLE_TIMEOUT", 10);
        sandbox.manifest(&format!(
            "default-preset = 'p'\npreset.p.compiler-cache.program = '{cache}'\n[project.app]"
        ));
        sandbox.write("t.c", "#include \"v.h\"\nint main(void) { return V; }\n");
        sandbox.write("v.h", "#define V 0").ok("test");
        let run = sandbox.write("v.h", "#define V 1").fails("test");
        assert_eq!(run.package("app")["inputs"], "partly-observed");
        sandbox.replace_in("v.h", "1", "0").ok("test");
    }
}

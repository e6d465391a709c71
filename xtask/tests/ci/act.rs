//! Whole workflows, which `act` runs on Docker's engine. GitHub's own actions can't be had, so those
//! in stand-ins/actions keep caches and artifacts in a folder that all jobs share.

use super::project_with_tests;
use crate::support::{REPOSITORY, Sandbox, XTASK, tools};
use serde_json::Value;

const IMAGE: &str = "localhost/xtask-test";

/// Containers are named after the workflow, so each test gives that a name of its own.
fn project(manifest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let name = top.file_name().unwrap();
    let install = "['install', '/shared/xtask', '/usr/local/bin']";
    let manifest = manifest.replace("SHARED", &format!("--volume={top}/volume:/shared"));
    project_with_tests(
        &sandbox,
        &format!("[ci]\nname = '{name}'\ninstall = {install}\n{manifest}"),
    );
    sandbox.sh(&format!("mkdir ../volume && cp {XTASK} ../volume && git init -q"));
    sandbox.ok("ci github --matrix ci");
    sandbox.commit(".");
    sandbox
}

/// Returns how each job ended, by its name.
fn act(sandbox: &Sandbox, runner_image: &str, run_number: u32) -> Vec<String> {
    let top = &sandbox.top;
    let mut command = sandbox.command(tools::prefix("act").join("bin/act").as_str());
    command.env("HOME", top).env("ACT_DISABLE_VERSION_CHECK", "1");
    command.args(["push", "--json", "--rm", "--pull=false", "--network=none", "--no-cache-server"]);
    command.args(["--action-offline-mode", "--container-daemon-socket=-", "--concurrent-jobs=2"]);
    command.args(["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]);
    command.arg(format!("--container-options=--volume={top}/volume:/shared"));
    command.arg(format!("--env=GITHUB_RUN_ID={run_number}"));
    command
        .args(["ubuntu-latest", "gpu"].map(|label| format!("--platform={label}={runner_image}")));
    for (action, version) in [("cache", 5), ("upload-artifact", 6), ("download-artifact", 7)] {
        let folder = format!("{REPOSITORY}/xtask/tests/stand-ins/actions/{action}");
        command.arg(format!("--local-repository=actions/{action}@v{version}={folder}"));
    }
    let output = command.output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stderr));
    let mut endings = Vec::new();
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        let name = event["job"].as_str().unwrap_or_default().trim();
        println!("{name}: {}", event["msg"].as_str().unwrap_or_default().trim_end());
        if let Some(result) = event["jobResult"].as_str() {
            let name = event["matrix"]["name"].as_str().or(name.split_once('/').map(|it| it.1));
            endings.push(format!("{}: {result}", name.unwrap()));
        }
    }
    endings.sort();
    endings
}

fn report(sandbox: &Sandbox, job: &str) -> Value {
    let text = sandbox.read(format!("../volume/artifacts/reports-{job}/report.json"));
    serde_json::from_str::<Value>(&text).unwrap()["variants"][0].take()
}

#[test]
#[ignore = "needs act, and Docker's engine"]
fn docker_runs_a_container_job_with_steps_of_its_own_and_the_next_run_reuses_it() {
    let sandbox = project(&format!(
        r#"container = {{ image = '{IMAGE}', args = ['SHARED'] }}
        steps-before = [{{ run = 'echo "$XTASK_PRESET" >>/shared/steps' }}]
        steps-after = [{{ run = 'ls ${{{{ env.XTASK_VARIANT_DIR }}}}/install >>/shared/steps' }}]
        [cache]
        reuse = 'all'
        [matrix.ci]
        include = ['release']"#
    ));
    // The runner has no image, so the jobs can pass only in the manifest's.
    let run = |number| act(&sandbox, "localhost/missing", number);
    assert_eq!(run(1), ["release: success", "xtask-ci is current: success"]);
    assert_eq!(sandbox.read("../volume/steps"), "release\napp\n");
    let first = report(&sandbox, "release");
    assert_eq!((&first["tests"]["passed"], &first["tests"]["reused"]), (&6.into(), &0.into()));

    sandbox.write("README.md", "An edit.").commit(".");
    assert_eq!(run(2)[0], "release: success");
    let second = report(&sandbox, "release");
    assert_eq!(second["tests"]["reused"], 6);
    assert_eq!(second["packages"][0]["outcome"], "cached");
    assert!(second["packages"][1]["restored-from"].is_string());
}

#[test]
#[ignore = "needs act, and Docker's engine"]
fn docker_hands_a_build_to_shards_on_another_runner() {
    let sandbox =
        project("check = false\ntest-runs-on = 'gpu'\nshards = 2\n[matrix.ci]\ninclude = ['asan']");
    let expected = ["asan (1/2): success", "asan (2/2): success", "asan (build): success"];
    assert_eq!(act(&sandbox, IMAGE, 1), expected);
    let passed = |job| report(&sandbox, job)["tests"]["passed"].as_u64().unwrap();
    let parts = ["asan-build", "asan-shard-1", "asan-shard-2"].map(passed);
    assert!(parts[0] == 0 && parts[1] > 0 && parts[2] > 0 && parts[1] + parts[2] == 6, "{parts:?}");
}

#[test]
#[ignore = "needs act, and Docker's engine"]
fn docker_turns_a_job_red_and_with_it_those_that_wait_for_it() {
    let sandbox = project(
        "check = false
        jobs.publish = { needs = ['broken'], steps = [{ run = 'touch /shared/published' }] }
        [preset.broken]
        ci.test-runs-on = 'gpu'
        for.app.flags.c = ['-no-such-flag']
        [matrix.ci]
        include = ['broken']",
    );
    let expected = ["broken (build): failure", "broken: failure", "publish: failure"];
    assert_eq!(act(&sandbox, IMAGE, 1), expected);
    assert_eq!(report(&sandbox, "broken-build")["ok"], false);
    assert!(!sandbox.exists("../volume/published"));
}

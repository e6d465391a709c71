//! Docker's own engine, which `scripts/test.sh --full` uses where one is running.

use super::{
    TEST_IMAGE, assert_builds_tests_and_caches, assert_signals_leave_no_container, project,
};
use crate::support::Sandbox;
use insta::assert_snapshot;

fn docker(container: &str) -> Sandbox {
    project(&format!("engine = 'docker', {container}"))
}

#[test]
#[ignore = "needs Docker's engine"]
fn docker_builds_tests_and_is_observed_inside() {
    assert_builds_tests_and_caches(&docker(TEST_IMAGE));
}

#[test]
#[ignore = "needs Docker's engine, and root"]
fn docker_writes_files_as_the_user_and_keeps_their_other_groups() {
    let sandbox = docker(TEST_IMAGE);
    let top = &sandbox.top;
    let docker_group = sandbox.sh("stat -L -c %g /var/run/docker.sock");
    sandbox.sh(&format!("cp '{}' ../xtask && chown -R nobody: ..", crate::support::XTASK));
    let line = format!(
        "shift && exec setpriv --reuid=nobody --regid=nogroup --groups={docker_group},4242 \
         {top}/xtask \"$@\""
    );
    let sandbox = sandbox.env("HOME", top).through(&["sh", "-c", &line, "sh"]);
    assert_eq!(sandbox.ok("build").tests("passed"), ["app", "inside"]);
    assert_eq!(sandbox.sh("find build '../the cache' ! -user nobody"), "");
    assert!(sandbox.ok("run -- id -G").stdout.contains("4242"));
}

#[test]
#[ignore = "needs Docker's engine"]
fn docker_has_no_container_left_when_the_run_is_interrupted_or_killed() {
    assert_signals_leave_no_container(&docker(TEST_IMAGE), "docker");
}

#[test]
#[ignore = "needs Docker's engine"]
fn docker_pulls_a_missing_image_only_for_a_build_with_the_network() {
    // Nothing listens on this port of loopback.
    let sandbox = docker("image = '127.0.0.1:1/missing'");
    assert_snapshot!(sandbox.refuses("build --offline").messages(), @"
    error: the image 127.0.0.1:[PORT]/missing isn't on this machine
      --> xtask.toml:10:50
       |
    10 |         container = { engine = 'docker', image = '127.0.0.1:[PORT]/missing' }
       | [CARETS]
       |
       = help: `xtask fetch` pulls it, as does a build that isn't offline
    ");
    sandbox.ok("plan");
    sandbox.refuses("build").says("pulling 127.0.0.1:1/missing failed");
}

//! What scripts/dist.sh builds, as users who have no Rust install it.

use super::install::with_cargo;
use crate::{
    ci::{job, runner::run_steps},
    support::{REPOSITORY, Sandbox},
};
use serde_json::{Value, json};

const VERSION: &str = concat!("xtask ", env!("CARGO_PKG_VERSION"));
const WITHOUT_RUST: &str = "/usr/bin:/bin";

#[test]
#[ignore = "compiles xtask for two processors, and needs qemu"]
fn the_wheels_and_archives_work_with_no_rust_and_an_old_glibc() {
    let builder = with_cargo().env("XTASK_TEST_TOOLS", std::env::var("XTASK_TEST_TOOLS").unwrap());
    let dist = builder.sh("echo \"$CARGO_TARGET_DIR/dist\"");
    builder.sh(&format!("{REPOSITORY}/scripts/dist.sh --debug --url 'file://{dist}'"));
    assert_eq!(builder.at(&dist).sh("sha256sum --check *.sha256").lines().count(), 5);

    let user = Sandbox::new().env("DIST", &dist);
    for processor in ["x86_64", "aarch64"] {
        user.sh(&format!("tar -xzf \"$DIST\"/*-{processor}-*.tar.gz -C .. xtask"));
        let newest = user.sh("readelf -V ../xtask | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1");
        let minor: u32 = newest.split('.').nth(1).unwrap().parse().unwrap();
        assert!(minor <= 17, "{processor} needs {newest}");
    }
    assert_eq!(
        user.sh("qemu-aarch64-static -L /usr/aarch64-linux-gnu ../xtask --version"),
        VERSION
    );

    assert_the_wheel_runs_the_main_job(&user);
    assert_generated_ci_installs_from_the_release(&user);
    assert_the_action_installs_only_what_is_pinned(&user, &dist);
}

fn assert_the_wheel_runs_the_main_job(user: &Sandbox) {
    user.sh("python3 -m venv ../venv && \
             ../venv/bin/pip install --quiet \"$(echo \"$DIST\"/*x86_64.whl)[cmake]\"");
    user.app_and_dep();
    // As after `pipx install`, the environment isn't active. CMake and Ninja can only be the wheel's.
    let bare =
        user.with_only_programs(&["sh", "cc", "gcc", "c++", "g++", "as", "ld", "ar", "ranlib"]);
    assert!(bare.sh("../venv/bin/xtask build --preset asan 2>&1").contains("tests: 1 passed"));
}

fn assert_generated_ci_installs_from_the_release(user: &Sandbox) {
    assert!(!user.sh("../venv/bin/xtask ci github --preset debug 2>&1").contains("warning"));
    let workflow: Value =
        serde_norway::from_str(&user.read(".github/workflows/xtask-debug.yml")).unwrap();
    let runner = user.env("PATH", WITHOUT_RUST);
    runner.sh("mkdir -p '../runner temp' && ! command -v cargo");
    for name in ["debug", "xtask-debug is current"] {
        assert!(run_steps(&runner, &workflow, &job(&workflow, name)).1, "{name}");
    }
}

fn assert_the_action_installs_only_what_is_pinned(user: &Sandbox, dist: &str) {
    let action: Value =
        serde_norway::from_str(&user.read(format!("{REPOSITORY}/action.yml"))).unwrap();
    let installs = |version: &str, sha256: &str| {
        user.sh("rm -rf '../runner temp/xtask-tool'");
        let env = json!({ "VERSION": version, "SHA256": sha256, "URL": format!("file://{dist}") });
        let job = json!({ "env": env, "steps": action["runs"]["steps"] });
        let runner = user.env("PATH", WITHOUT_RUST).env("GITHUB_ACTION_PATH", REPOSITORY);
        run_steps(&runner, &json!({}), &job).1
    };
    let version = env!("CARGO_PKG_VERSION");
    let checksums = user.sh("cut -d ' ' -f 1 \"$DIST\"/*.tar.gz.sha256");
    assert!(installs(version, "") && installs(version, &checksums));
    assert!(!installs("9.9.9", ""));
    assert!(!installs(version, &"0".repeat(64)) && !user.exists("../runner temp/xtask-tool"));
}

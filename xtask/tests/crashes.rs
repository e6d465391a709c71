//! SIGKILL at random moments, after each of which the next run must be right.
//!
//! XTASK_TEST_SEED and XTASK_TEST_KILLS choose the moments and their number.

use crate::support::{
    Sandbox, knob,
    server::{Reply, Server},
};
use rustix::process::Signal;
use std::time::{Duration, Instant};

const DATA_FILES: usize = 150;

/// Each moment is a command, the status line that starts it, and how many milliseconds it may last.
const MOMENTS: [(&str, &str, u64); 7] = [
    ("build", "Fetching dep", 120),
    ("build", "Configuring dep", 400),
    ("build", "Building dep", 150),
    ("build", "Installing dep", 150),
    ("build", "Building app", 120),
    ("build", "Installing app", 60),
    ("cache gc --max-size 0B", "", 60),
];

#[test]
fn the_run_after_a_kill_is_always_right() {
    let (seed, sandbox) = (knob("XTASK_TEST_SEED", 1), Sandbox::new());
    let mut random = fastrand::Rng::with_seed(seed);
    let data = "install(DIRECTORY data DESTINATION share)";
    sandbox.app_and_dep().append("dep/CMakeLists.txt", data).append("app/CMakeLists.txt", data);
    for index in 0..DATA_FILES {
        sandbox.write(&format!("dep/data/{index}"), index.to_string().repeat(2_000));
    }
    sandbox.sh("cp -R dep/data app && tar czf ../dep.tgz dep");
    let server =
        Server::start(std::fs::read(sandbox.top.join("dep.tgz")).unwrap(), &[Reply::Whole]);
    let source = format!("url = '{}'\nsha256 = '{}'", server.url(), sandbox.sha256("../dep.tgz"));
    let manifest = sandbox.read("xtask.toml").replace("path = 'dep'", &source);
    let watched = sandbox.through(&["sh", "-c", "exec \"$@\" 2>../said", "sh"]);

    let (mut kills, mut value) = (0, 0);
    while kills < knob("XTASK_TEST_KILLS", MOMENTS.len() as u64) {
        let (command, cue, span) = MOMENTS[kills as usize % MOMENTS.len()];
        if command == "build" {
            value += 1;
            sandbox.manifest(&format!("{manifest}flags.c = ['-DVALUE={value}']"));
        }
        sandbox.sh(if cue.starts_with("Fetching") {
            "rm -rf ../cache/v1/sources; : >../said"
        } else {
            ": >../said"
        });
        let (running, started) = (watched.start(command), Instant::now());
        while !sandbox.read("../said").contains(cue) {
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "never saw `{cue}`: {}",
                sandbox.read("../said")
            );
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(random.u64(..span * 1_000)));
        running.signal(Signal::KILL);
        // A run that was over already counts for nothing.
        kills += u64::from(running.wait().code == -9);

        let run = sandbox.ok("build");
        let context = format!("seed {seed}, kill {kills}, in `{command}` after `{cue}`");
        assert_eq!(
            sandbox.sh(&format!("{}/bin/app", run.prefix("app"))),
            value.to_string(),
            "{context}"
        );
        sandbox.sh(&format!(
            "diff -r dep/data {}/share/data && diff -r dep/data {}/share/data",
            run.prefix("dep"),
            run.prefix("app")
        ));
        sandbox.ok("cache verify");
    }
    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(
        sandbox.sh("cd ../cache/v1 && find work scratch sources records -type f"),
        "",
        "garbage is left"
    );
}

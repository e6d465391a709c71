//! SIGKILL at random moments, after each of which the next run must be right.
//!
//! XTASK_TEST_SEED and XTASK_TEST_KILLS choose the moments and their number.

use crate::support::{
    Sandbox,
    fixtures::PRINT_VALUE,
    knob,
    server::{Reply, Server},
};
use rustix::process::Signal;
use std::time::{Duration, Instant};

/// Each package installs this many files, so that a kill can land between two of them.
const DATA_FILES: usize = 150;

/// A stretch of a run in which to kill it.
struct Moment {
    command: &'static str,
    /// The stretch starts when this status line is printed.
    cue: &'static str,
    /// The kill comes at most this long after the cue.
    milliseconds: u64,
}

const FETCHING: &str = "Fetching dep";

const MOMENTS: [Moment; 7] = [
    Moment { command: "build", cue: FETCHING, milliseconds: 120 },
    Moment { command: "build", cue: "Configuring dep", milliseconds: 400 },
    Moment { command: "build", cue: "Building dep", milliseconds: 150 },
    Moment { command: "build", cue: "Installing dep", milliseconds: 150 },
    Moment { command: "build", cue: "Building app", milliseconds: 120 },
    Moment { command: "build", cue: "Installing app", milliseconds: 60 },
    Moment { command: "cache gc --max-size 0B", cue: "", milliseconds: 60 },
];

/// Writes an app and a dependency that both install data. Returns the dependency's server.
fn app_and_downloaded_dep(sandbox: &Sandbox) -> Server {
    let install_data = "install(DIRECTORY data DESTINATION share)";
    sandbox.app_and_dep();
    sandbox.append("dep/CMakeLists.txt", install_data);
    sandbox.append("app/CMakeLists.txt", install_data);
    for index in 0..DATA_FILES {
        sandbox.write(&format!("dep/data/{index}"), index.to_string().repeat(2_000));
    }
    sandbox.sh("cp -R dep/data app && tar czf ../dep.tgz dep");

    let archive = std::fs::read(sandbox.top.join("dep.tgz")).unwrap();
    let server = Server::start(archive, &[Reply::Whole]);
    let source = format!("url = '{}'\nsha256 = '{}'", server.url(), sandbox.sha256("../dep.tgz"));
    sandbox.manifest(&sandbox.read("xtask.toml").replace("path = 'dep'", &source));
    server
}

/// Returns false if the run was over before the signal came.
fn kill_during(sandbox: &Sandbox, moment: &Moment, random: &mut fastrand::Rng) -> bool {
    sandbox.write("../stderr", "");
    let watched = sandbox.through(&["sh", "-c", r#"exec "$@" 2>../stderr"#, "sh"]);
    let running = watched.start(moment.command);

    // This polls faster than `wait_until`, so that the kill can come right after the cue.
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let printed = sandbox.read("../stderr");
        if printed.contains(moment.cue) {
            break;
        }
        assert!(Instant::now() < deadline, "never saw `{}`: {printed}", moment.cue);
        std::thread::sleep(Duration::from_millis(1));
    }
    std::thread::sleep(Duration::from_micros(random.u64(..moment.milliseconds * 1_000)));
    running.signal(Signal::KILL);
    running.wait().code == -Signal::KILL.as_raw()
}

fn assert_next_build_is_right(sandbox: &Sandbox, value: u32, context: &str) {
    let run = sandbox.ok("build");
    let printed = sandbox.sh(&format!("{}/bin/app", run.prefix("app")));
    assert_eq!(printed, value.to_string(), "{context}");
    for package in ["dep", "app"] {
        sandbox.sh(&format!("diff -r dep/data {}/share/data", run.prefix(package)));
    }
    sandbox.ok("cache verify");
}

#[test]
fn the_run_after_a_kill_is_always_right() {
    let seed = knob("XTASK_TEST_SEED", 1);
    let wanted_kills = knob("XTASK_TEST_KILLS", MOMENTS.len() as u64) as usize;
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    let _server = app_and_downloaded_dep(&sandbox);
    let manifest = sandbox.read("xtask.toml");

    let mut kills = 0;
    let mut value = 0;
    while kills < wanted_kills {
        let moment = &MOMENTS[kills % MOMENTS.len()];
        if moment.command == "build" {
            // A new flag gives the run something to build.
            value += 1;
            sandbox.manifest(&format!("{manifest}flags.c = ['-DVALUE={value}']"));
        }
        if moment.cue == FETCHING {
            sandbox.sh("rm -rf ../cache/v1/sources");
        }
        if kill_during(&sandbox, moment, &mut random) {
            kills += 1;
        }
        let Moment { command, cue, .. } = moment;
        let context = format!("seed {seed}, kill {kills}, in `{command}` after `{cue}`");
        assert_next_build_is_right(&sandbox, value, &context);
    }

    sandbox.ok("cache gc --max-size 0B");
    let garbage = sandbox.sh("cd ../cache/v1 && find work scratch sources records -type f");
    assert_eq!(garbage, "");
}

#[test]
fn a_kill_while_saving_or_restoring_spoils_no_later_run() {
    const MOMENTS: [Moment; 4] = [
        Moment { command: "build --reuse --push", cue: "Cached dep", milliseconds: 150 },
        Moment { command: "build --reuse --push", cue: "Installing app", milliseconds: 150 },
        Moment { command: "build --reuse --push", cue: "Tested app", milliseconds: 150 },
        Moment { command: "cache gc --max-size 500KiB", cue: "", milliseconds: 60 },
    ];
    let seed = knob("XTASK_TEST_SEED", 1);
    let wanted_kills = knob("XTASK_TEST_KILLS", MOMENTS.len() as u64) as usize;
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    let sandbox = sandbox.env("XTASK_REMOTE", sandbox.top.join("remote"));
    let _server = app_and_downloaded_dep(&sandbox);
    sandbox.append("xtask.toml", "[cache]\nreuse = 'all'").ok("build --push");

    let mut kills = 0;
    let mut value = 0;
    while kills < wanted_kills {
        value += 1;
        sandbox.write("app/main.c", format!("#define VALUE {value}\n{PRINT_VALUE}"));
        let moment = &MOMENTS[kills % MOMENTS.len()];
        if kill_during(sandbox.check_out_again(), moment, &mut random) {
            kills += 1;
        }
        // The next run is on the same folder, on the same store, or has only the remote.
        match random.u8(..3) {
            0 => &sandbox,
            1 => sandbox.check_out_again(),
            _ => sandbox.on_a_new_machine(),
        };
        let context = format!("seed {seed}, kill {kills}, after `{}`", moment.cue);
        assert_next_build_is_right(&sandbox, value, &context);
    }

    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(sandbox.sh("cd ../cache/v1 && find reuse-1 scratch -type f"), "");
}

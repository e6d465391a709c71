//! On a real one-node Slurm.

use crate::support::{
    REPOSITORY, Running, Sandbox, daemon::Daemon, fixtures::*, items, named, wait_until,
};
use rustix::process::Signal;
use serde_json::json;

struct Cluster {
    login: Sandbox,
    enter: String,
    _daemon: Daemon,
}

impl Cluster {
    fn start() -> Self {
        let sandbox = Sandbox::named("100% a checkout");
        let daemon = Daemon::start(
            &sandbox,
            "slurm",
            "TERM",
            &format!("unshare --net --uts bash {REPOSITORY}/xtask/tests/support/slurm.sh"),
        );
        let ready = sandbox.top.join("slurm.ready");
        wait_until("Slurm is up", || {
            sandbox.exists(&ready) && sandbox.read(&ready).ends_with('\n')
        });
        let enter = format!("nsenter --net --uts --target {}", sandbox.read(ready).trim());
        let login = sandbox
            .env("SLURM_CONF", sandbox.top.join("slurm.conf"))
            .through(&enter.split(' ').collect::<Vec<_>>());
        Self { login, enter, _daemon: daemon }
    }

    fn ask(&self, line: &str) -> String {
        self.login.sh(&format!("{} {line}", self.enter))
    }

    /// Starts variants whose test hangs, and returns once the first has reached it.
    fn hang(&self, settings: &str, arguments: &str) -> Running {
        self.login.sh("rm -f ../started");
        self.login.bare(
            "app",
            &format!(
                "add_test(NAME hang COMMAND sh -c \"echo $SLURM_JOB_ID >{}/started; sleep 300\")",
                self.login.top
            ),
        );
        let run = self
            .login
            .manifest(&format!("{APP}[preset.hang]\n{settings}"))
            .start(&format!("build --on slurm {arguments}"));
        wait_until("the test runs", || self.login.exists(self.login.top.join("started")));
        run
    }
}

#[test]
#[ignore = "needs Slurm, and root"]
fn a_matrix_with_one_failing_variant_reports_as_a_local_run_does() {
    let cluster = Cluster::start();
    let login = &cluster.login;
    let count = format!(
        "steps = [{{ name = 'count', after = 'build', run = ['sh', '-c', 'echo $SLURM_JOB_NAME >>{}/builds'] }}]",
        login.top
    );
    login.app_and_dep().append("app/CMakeLists.txt", "add_test(NAME verdict COMMAND ${VERDICT})").append(
        "xtask.toml",
        &format!(
            "{count}\n[preset]\nok.options.VERDICT = 'true'\nbad.options.VERDICT = 'false'\nwide.slurm = {{ cpus = 3, partition = 'other', time = '90s', args = ['--comment=a b'] }}\n\
             [matrix.m]\ninclude = ['ok', 'bad', 'ok+wide', 'ok+debug']"
        ),
    );
    let run = login
        .fails("build --matrix m --on slurm --keep-going --junit ../junit.xml")
        .says("FAILED app (bad): verdict");
    assert_eq!(login.sh("sort ../builds"), "xtask-dep\nxtask-ok_debug");
    let jobs = cluster.ask("squeue --states=all --noheader --sort=i --format='%j %T %P %C %l %k'");
    assert!(
        jobs.starts_with("xtask-dep COMPLETED main 1")
            && jobs.contains("xtask-bad FAILED")
            && jobs.contains("xtask-ok_wide COMPLETED other 3 2:00 a b"),
        "{jobs}"
    );

    let local = login
        .second_checkout("local")
        .with_cache("local-cache")
        .fails("build --matrix m --keep-going");
    let essence = |report: &serde_json::Value| {
        let package = |package: &serde_json::Value| {
            let phases: Vec<_> = items(&package["phases"])
                .map(|phase| json!([phase["name"], phase["ok"]]))
                .collect();
            json!([package["name"], package["outcome"], package["key"], phases])
        };
        let variant = |variant: &serde_json::Value| {
            json!([
                variant["name"],
                variant["ok"],
                variant["tests"],
                items(&variant["packages"]).map(package).collect::<Vec<_>>()
            ])
        };
        items(&report["variants"]).map(variant).collect::<Vec<_>>()
    };
    assert_eq!(essence(&run.report), essence(&local.report));
    assert!(login.read("../junit.xml").contains(r#"tests="8" failures="1" errors="0""#));
    let log = items(&named(&named(&run.report["variants"], "bad")["packages"], "app")["phases"])
        .last()
        .unwrap()["log"]
        .as_str()
        .unwrap();
    assert!(login.read(log).contains("verdict"));
    login
        .ok("test -p ok -p ok+wide --on slurm -R verdict")
        .never_says("Submitted dep")
        .outcome("dep", "cached");

    login.write("dep/dep.c", "broken");
    let run = login
        .fails("build -p ok -p bad --on slurm --keep-going")
        .outcome("dep", "failed")
        .outcome("app", "skipped");
    assert!(items(&run.report["variants"]).all(|variant| variant["ok"] == false));
}

#[test]
#[ignore = "needs Slurm, and root"]
fn ctrl_c_cancels_and_a_job_that_is_refused_killed_or_out_of_time_fails() {
    let cluster = Cluster::start();
    cluster.login.bare("app", "").manifest(&format!(
        "{APP}[preset]\nlost.slurm.partition = 'missing'\nlacking.requires.programs = ['no-such-program']"
    ));
    cluster.login.refuses("build -p lost --on slurm").says("invalid partition");
    cluster
        .login
        .refuses("build -p lacking --on slurm")
        .says("Submitted")
        .says("`no-such-program` is required");

    let run = cluster.hang("slurm.cpus = 4", "-p hang -p hang+debug");
    run.signal(Signal::INT);
    run.wait().exits(130).says("Cancelled 2 jobs");
    wait_until("the queue is empty", || cluster.ask("squeue --noheader").is_empty());

    let run = cluster.hang("slurm.cpus = 4", "-p hang -p hang+debug --keep-going");
    cluster.login.append("xtask.toml", "test.allow-none = true");
    cluster.ask("scancel --batch --signal=KILL $(cat ../started)");
    let run =
        run.wait().exits(1).says("ended early").says("the manifest changed while the job waited");
    assert!(items(&run.report["variants"]).all(|variant| variant["ok"] == false));

    // The shortest limit is a minute, which the job is told that it has used.
    let run = cluster.hang("slurm.time = '10m'", "-p hang");
    cluster.ask("scontrol update JobId=$(cat ../started) EndTime=now+2");
    run.wait().exits(1).says("TIMEOUT").says("raise `slurm.time`");
}

#[test]
fn without_slurm_the_cure_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .bare(".", "")
        .env("PATH", "/nonexistent")
        .refuses("build --on slurm")
        .says("needs sbatch");
    sandbox
        .manifest("[preset.default]\nslurm.args = ['--array=1-2']")
        .refuses("show")
        .says("couldn't follow");
}

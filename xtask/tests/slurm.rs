//! Runs on a real one-node Slurm. A cluster takes long to start, so several scenarios share one.

use crate::support::{
    REPOSITORY, Run, Running, Sandbox, daemon::Daemon, fixtures::*, items, named, wait_until,
};
use insta::assert_snapshot;
use regex_lite::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};

struct Cluster {
    /// Its commands run on the cluster's login node.
    login: Sandbox,
    /// This goes in front of a command, to run it in the cluster's namespaces.
    enter: String,
    _daemon: Daemon,
}

impl Cluster {
    fn start() -> Self {
        let sandbox = Sandbox::named("100% a checkout");
        let line = format!("unshare --net --uts bash {REPOSITORY}/xtask/tests/support/slurm.sh");
        let daemon = Daemon::start(&sandbox, "slurm", "TERM", &line);
        let ready = sandbox.top.join("slurm.ready");
        wait_until("Slurm is up", || {
            sandbox.exists(&ready) && sandbox.read(&ready).ends_with('\n')
        });
        let enter = format!("nsenter --net --uts --target {}", sandbox.read(ready).trim());
        let launcher: Vec<&str> = enter.split(' ').collect();
        let login = sandbox.env("SLURM_CONF", sandbox.top.join("slurm.conf")).through(&launcher);
        Self { login, enter, _daemon: daemon }
    }

    fn sh(&self, line: &str) -> String {
        self.login.sh(&format!("{} {line}", self.enter))
    }

    /// Starts variants whose test hangs, and returns once the first has reached it. The file
    /// ../started then holds that variant's job id.
    fn start_hanging(&self, settings: &str, arguments: &str) -> Running {
        let login = &self.login;
        let started = login.top.join("started");
        login.sh("rm -f ../started");
        let hang = format!("echo $SLURM_JOB_ID >{started}; sleep 300");
        login.bare("app", &format!(r#"add_test(NAME hang COMMAND sh -c "{hang}")"#));
        login.manifest(&format!("{APP}[preset.hang]\n{settings}"));
        let running = login.start(&format!("build --on slurm {arguments}"));
        wait_until("the test runs", || login.exists(&started));
        running
    }
}

/// A job's id depends on which scenarios came before.
fn without_job_ids(text: &str) -> String {
    Regex::new(r"job \d+").unwrap().replace_all(text, "job [ID]").into()
}

/// Leaves out the end of a job's log, which Slurm writes to, and the name of the run's folder.
fn messages_of_ended_jobs(run: &Run) -> String {
    let log = Regex::new(r"(?s)(in the state \w+\n).*?( = help: )").unwrap();
    let folder = Regex::new(r"slurm/[^/]+/").unwrap();
    let messages = without_job_ids(&run.sorted_messages());
    folder.replace_all(&log.replace_all(&messages, "$1$2"), "slurm/[RUN]/").into()
}

#[track_caller]
fn assert_every_variant_failed(run: &Run) {
    assert!(items(&run.report["variants"]).all(|variant| variant["ok"] == false), "{run}");
}

/// Writes a matrix of four variants. Each build of `dep` adds its job's name to ../builds.
fn write_matrix(login: &Sandbox) {
    let settings = r"
        [[dependency.dep.steps]]
        name = 'count'
        after = 'build'
        run = ['sh', '-c', 'echo $SLURM_JOB_NAME >>@TOP@/builds']
        [preset]
        ok.options.VERDICT = 'true'
        bad.options.VERDICT = 'false'
        wide.slurm = { cpus = 3, partition = 'other', time = '90s', args = ['--comment=a b'] }
        [matrix.m]
        include = ['ok', 'bad', 'ok+wide', 'ok+debug']";
    login.app_and_dep().append("xtask.toml", &settings.replace("@TOP@", login.top.as_str()));
    login.append("app/CMakeLists.txt", "add_test(NAME verdict COMMAND ${VERDICT})");
}

/// Returns the parts of a report that don't depend on where or when the run took place.
fn results(report: &Value) -> Vec<Value> {
    let package_result = |package: &Value| {
        let phases: Vec<_> =
            items(&package["phases"]).map(|phase| json!([phase["name"], phase["ok"]])).collect();
        json!([package["name"], package["outcome"], package["key"], phases])
    };
    let variant_result = |variant: &Value| {
        let packages: Vec<_> = items(&variant["packages"]).map(package_result).collect();
        json!([variant["name"], variant["ok"], variant["tests"], packages])
    };
    items(&report["variants"]).map(variant_result).collect()
}

fn each_variant_and_shared_dependency_gets_a_job(cluster: &Cluster) {
    assert_eq!(cluster.login.sh("sort ../builds"), "xtask-dep\nxtask-ok_debug");
    let jobs = cluster.sh("squeue --states=all --noheader --sort=i --format='%j %T %P %C %l %k'");
    assert!(jobs.starts_with("xtask-dep COMPLETED main 1"), "{jobs}");
    assert!(jobs.contains("xtask-bad FAILED"), "{jobs}");
    assert!(jobs.contains("xtask-ok_wide COMPLETED other 3 2:00 a b"), "{jobs}");
}

fn the_reports_are_those_of_a_local_run(login: &Sandbox, run: &Run) {
    assert_snapshot!(run.status("FAILED"), @"FAILED app (bad): verdict");
    let local = login.second_checkout("local").with_cache("local-cache");
    let local_run = local.fails("build --matrix m --keep-going");
    assert_eq!(results(&run.report), results(&local_run.report));
    assert!(login.read("../junit.xml").contains(r#"tests="8" failures="1" errors="0""#));

    let failed = named(&named(&run.report["variants"], "bad")["packages"], "app");
    let last_phase = items(&failed["phases"]).last().unwrap();
    assert!(login.read(last_phase["log"].as_str().unwrap()).contains("verdict"));
}

fn a_cached_dependency_gets_no_job(login: &Sandbox) {
    let run = login.ok("test -p ok -p ok+wide --on slurm -R verdict").outcome("dep", "cached");
    assert_snapshot!(without_job_ids(&run.status("Submitted")), @r"
    Submitted ok as job [ID]
    Submitted ok+wide as job [ID]
    ");
}

fn a_dependencys_job_is_not_asked_for_the_projects_target(login: &Sandbox) {
    let run = login.ok("build -p ok+release -p ok+wide+release --on slurm --target app");
    run.outcome("dep", "built");
}

fn a_job_does_not_inherit_the_allocation_that_submits_it(login: &Sandbox) {
    let inside = login.at("inside").env("SLURM_JOB_ID", 999).env("SLURM_MEM_PER_CPU", 1);
    let test = r#"add_test(NAME step COMMAND srun sh -c "test -z \"$SLURM_MEM_PER_CPU\"")"#;
    inside.manifest(APP).bare("app", test);
    assert_eq!(inside.env("SLURM_NTASKS", 64).ok("test --on slurm").tests("passed"), ["step"]);
}

fn a_failed_dependency_fails_every_variant(login: &Sandbox) {
    login.write("dep/dep.c", "broken");
    let run = login.fails("build -p ok -p bad --on slurm --keep-going");
    assert_every_variant_failed(&run.outcome("dep", "failed").outcome("app", "skipped"));
}

#[test]
#[ignore = "needs Slurm, and root"]
fn a_matrix_with_one_failing_variant_reports_as_a_local_run_does() {
    let cluster = Cluster::start();
    let login = &cluster.login;
    write_matrix(login);
    let run = login.fails("build --matrix m --on slurm --keep-going --junit ../junit.xml");
    each_variant_and_shared_dependency_gets_a_job(&cluster);
    the_reports_are_those_of_a_local_run(login, &run);
    a_cached_dependency_gets_no_job(login);
    a_dependencys_job_is_not_asked_for_the_projects_target(login);
    a_job_does_not_inherit_the_allocation_that_submits_it(login);
    a_failed_dependency_fails_every_variant(login);
}

fn a_job_that_slurm_refuses_is_refused(login: &Sandbox) {
    login.bare("app", "").manifest(&format!("{APP}[preset.lost]\nslurm.partition = 'missing'"));
    login.refuses("build -p lost --on slurm").says("invalid partition");
}

fn a_requirement_is_checked_inside_the_job(login: &Sandbox) {
    login.manifest(&format!("{APP}[preset.lacking]\nrequires.programs = ['no-such-program']"));
    let run = login.refuses("build -p lacking --on slurm");
    assert_snapshot!(without_job_ids(&run.messages()), @r"
    Submitted lacking as job [ID]
    error: lacking: the program `no-such-program` is required, and wasn't found
     --> xtask.toml:4:22
      |
    4 | requires.programs = ['no-such-program']
      |                      ^^^^^^^^^^^^^^^^^
      |
      = help: install it, or put it on PATH
    ");
}

fn ctrl_c_cancels_running_and_waiting_jobs(cluster: &Cluster) {
    let running = cluster.start_hanging("slurm.cpus = 4", "-p hang -p hang+debug");
    running.signal(Signal::INT);
    assert_snapshot!(running.wait().exits(130).status("Cancelled"), @"Cancelled 2 jobs");
    wait_until("the queue is empty", || cluster.sh("squeue --noheader").is_empty());
}

fn a_killed_job_fails_and_so_does_one_whose_manifest_changed(cluster: &Cluster) {
    let running = cluster.start_hanging("slurm.cpus = 4", "-p hang -p hang+debug --keep-going");
    cluster.login.append("xtask.toml", "test.allow-none = true");
    cluster.sh("scancel --batch --signal=KILL $(cat ../started)");
    let run = running.wait().exits(1);
    assert_snapshot!(messages_of_ended_jobs(&run), @r"
    Submitted hang as job [ID]
    Submitted hang+debug as job [ID]
    error: hang+debug: the manifest changed while the job waited
     |
     = help: submit it again
    error: job [ID] of hang ended early, in the state FAILED
     = help: see what Slurm says of the job; its log is [TMP]/100% a
        checkout/build/.xtask/slurm/[RUN]/0-hang.log
    ");
    assert_every_variant_failed(&run);
}

fn a_job_that_runs_out_of_time_names_the_cure(cluster: &Cluster) {
    // The shortest limit is a minute, so the job's end is moved up instead.
    let running = cluster.start_hanging("slurm.time = '10m'", "-p hang");
    cluster.sh("scontrol update JobId=$(cat ../started) EndTime=now+2");
    let run = running.wait().exits(1);
    assert_snapshot!(messages_of_ended_jobs(&run), @r"
    Submitted hang as job [ID]
    error: job [ID] of hang ended early, in the state TIMEOUT
     = help: if it wasn't hanging, raise `slurm.time`; its log is [TMP]/100% a
        checkout/build/.xtask/slurm/[RUN]/0-hang.log
    ");
}

#[test]
#[ignore = "needs Slurm, and root"]
fn ctrl_c_cancels_and_a_job_that_is_refused_killed_or_out_of_time_fails() {
    let cluster = Cluster::start();
    a_job_that_slurm_refuses_is_refused(&cluster.login);
    a_requirement_is_checked_inside_the_job(&cluster.login);
    ctrl_c_cancels_running_and_waiting_jobs(&cluster);
    a_killed_job_fails_and_so_does_one_whose_manifest_changed(&cluster);
    a_job_that_runs_out_of_time_names_the_cure(&cluster);
}

#[test]
fn without_slurm_the_cure_is_named() {
    let sandbox = Sandbox::new().env("PATH", "/nonexistent");
    let run = sandbox.bare(".", "").refuses("build --on slurm");
    assert_snapshot!(run.messages(), @"
    error: `--on slurm` needs sbatch, which wasn't found
     |
     = help: run this on the cluster's login node
    ");
}

#[test]
fn a_job_array_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.bare(".", "").manifest("[preset.default]\nslurm.args = ['--array=1-2']");
    assert_snapshot!(sandbox.refuses("show").messages(), @"
    error: xtask couldn't follow a job that is submitted with `--array`
     --> xtask.toml:2:15
      |
    2 | slurm.args = ['--array=1-2']
      |               ^^^^^^^^^^^^^
      |
      = help: remove it
    ");
}

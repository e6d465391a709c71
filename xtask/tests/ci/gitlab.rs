//! The file that `ci gitlab` writes. No runner of GitLab's can be had, so `Runner` does its part.

use super::{
    install,
    jobs::EVERYTHING,
    project_with_tests, with_ci_settings,
    workflow::{AWKWARD, awkward},
};
use crate::support::{Sandbox, items, tools};
use insta::assert_snapshot;
use serde_json::{Value, json};

/// Returns a job with the keys of its template.
fn job(file: &Value, name: &str) -> Value {
    let own = file[name].as_object().unwrap_or_else(|| panic!("no job {name} in {file:#}"));
    let template = own.get("extends").map(|name| &file[name.as_str().unwrap()]);
    let mut keys = template.and_then(Value::as_object).cloned().unwrap_or_default();
    keys.extend(own.clone());
    keys.into()
}

/// Runs each job in a fresh copy of a checkout, with its cache and the artifacts that it needs.
struct Runner {
    source: Sandbox,
    file: Value,
    workspace: Sandbox,
}

impl Runner {
    fn new(source: &Sandbox, file: Value) -> Self {
        let workspace = source.at(source.top.join("builds/group/a project"));
        Self { source: source.clone(), file, workspace }
    }

    /// Returns whether the job passed, and its log.
    fn run(&self, name: &str) -> (bool, String) {
        let job = job(&self.file, name);
        let top = &self.source.top;
        let root = &self.workspace.root;
        self.source
            .sh(&format!("rm -rf '{root}' && mkdir -p '{root}' ../kept && cp -r . '{root}'"));
        let mut shell = self.workspace.env("CI_PROJECT_DIR", root).env("GITLAB_CI", true);
        for (name, value) in job["variables"].as_object().unwrap() {
            shell = shell.env(name, value.as_str().or(value["value"].as_str()).unwrap());
        }
        let cache = format!("\"{top}/kept/{}\"", job["cache"]["key"].as_str().unwrap_or("none"));
        shell.sh(&format!("[ ! -e {cache} ] || tar -xf {cache}"));
        let artifacts =
            |name: &str| format!("{top}/kept/{}", name.replace(['/', '$', '"', '`'], ""));
        for need in job["needs"].as_array().into_iter().flatten() {
            if need["artifacts"] == true {
                shell.sh(&format!("tar -xf \"{}\"", artifacts(need["job"].as_str().unwrap())));
            }
        }

        let (has_passed, log) = run_script(&shell, &job["script"]);
        assert!(job["after_script"].is_null() || run_script(&shell, &job["after_script"]).0);
        let kept =
            [(&job["cache"], cache), (&job["artifacts"], format!("\"{}\"", artifacts(name)))];
        for (table, archive) in kept.iter().filter(|(table, _)| table.is_object()) {
            let paths = items(&table["paths"]).map(|path| path.as_str().unwrap());
            let paths = shlex::try_join(paths).unwrap();
            shell.sh(&format!("tar -cf {archive} --ignore-failed-read {paths}"));
        }
        (has_passed, log)
    }

    fn report(&self, name: &str) -> Value {
        let junit = job(&self.file, name)["artifacts"]["reports"]["junit"].take();
        assert!(self.workspace.exists(junit.as_str().unwrap()));
        let text = self.workspace.read(junit.as_str().unwrap().replace("junit.xml", "report.json"));
        serde_json::from_str::<Value>(&text).unwrap()["variants"][0].take()
    }
}

fn run_script(shell: &Sandbox, script: &Value) -> (bool, String) {
    let lines = Vec::from_iter(items(script).map(|line| line.as_str().unwrap())).join("\n");
    let output = shell.command("sh").args(["-ec", &lines]).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    println!("{lines}\n{log}");
    (output.status.success(), log)
}

fn runner(folder: &str, manifest: &str, choice: &str) -> Runner {
    let sandbox = Sandbox::new();
    let project = sandbox.at(folder);
    project_with_tests(&project, &format!("[ci]\n{}\n{manifest}", install()));
    sandbox.sh("git init -q");
    Runner::new(&sandbox, project.generated(&format!("gitlab {choice}")))
}

#[test]
fn a_job_builds_and_tests_and_the_next_run_reuses_it() {
    let steps =
        "steps-after = [{ run = 'echo \"$WORD\" >\"$XTASK_VARIANT_DIR/x\"', env.WORD = '$a' }]";
    let runner = runner("sub folder", &format!("reuse = 'all'\n{steps}"), "-p debug -p release");
    assert!(runner.run("release").0);
    assert_eq!(runner.report("release")["tests"]["passed"], 6);
    assert_eq!(runner.workspace.read("sub folder/build/release/x"), "$a\n");

    assert!(runner.run("release").0);
    let report = runner.report("release");
    assert!(report["tests"]["reused"] == 6 && report["packages"][0]["outcome"] == "cached");

    assert!(runner.run("xtask-debug-release is current").0);
    runner.source.write("sub folder/dep/dep.c", "broken");
    assert!(!runner.run("release").0);
    assert_eq!(runner.report("release")["ok"], false);
}

#[test]
fn shards_test_a_build_that_was_made_at_their_path_and_refuse_any_other() {
    let mut runner = runner(".", "shards = 2\nreuse = 'tests'", "-p asan");
    assert!(runner.run("asan (build)").0);
    let tests = |name| {
        assert!(runner.run(name).0);
        runner.report(name)["tests"].take()
    };
    let [first, second, again] = ["asan (1/2)", "asan (2/2)", "asan (2/2)"].map(tests);
    assert_eq!(first["passed"].as_u64().unwrap() + second["passed"].as_u64().unwrap(), 6);
    assert!(second["reused"] == 0 && again["reused"] == second["passed"]);

    runner.workspace = runner.source.at(runner.source.top.join("elsewhere"));
    let (has_passed, log) = runner.run("asan (1/2)");
    assert!(!has_passed && log.contains("give both runners the same work directory"));
}

#[test]
fn coverage_is_where_the_file_says_in_the_log_and_on_the_disk() {
    let runner = runner(".", "", "-p coverage");
    let (has_passed, log) = runner.run("coverage");
    let job = job(&runner.file, "coverage");
    let figure = regex_lite::Regex::new(job["coverage"].as_str().unwrap().trim_matches('/'));
    assert!(has_passed && figure.unwrap().is_match(&log), "{log}");
    let file = job["artifacts"]["reports"]["coverage_report"]["path"].as_str().unwrap();
    assert!(runner.workspace.read(file).contains("app/main.c"));
}

#[test]
#[ignore = "needs ccache and clang-tidy"]
fn a_compiler_cache_and_tidys_results_outlive_the_job() {
    let runner = runner(".", "", "-p ccache+tidy");
    runner.source.write(".clang-tidy", "Checks: '-*,bugprone-branch-clone'");
    let without_packages = |mut file: Value| {
        file["ccache+tidy"]["variables"]["XTASK_CI_APT"] = "".into();
        file
    };
    let runner = Runner::new(&runner.source, without_packages(runner.file));
    assert!(runner.run("ccache+tidy").0);
    let (has_passed, log) = runner.run("ccache+tidy");
    assert!(has_passed && log.contains("1 unchanged"), "{log}");
    let statistics =
        runner.workspace.sh("ccache -d build/.xtask/ci/xtask-compiler-cache/ccache --print-stats");
    assert!(!statistics.contains("direct_cache_hit\t0"), "{statistics}");
}

#[test]
fn users_text_stays_text_and_a_blocking_label_fails_the_job() {
    let sandbox = awkward();
    let mut runner = Runner::new(&sandbox, sandbox.generated("gitlab -m m"));
    let plain = AWKWARD.replace("$$", "$");
    let name = format!("v={}", plain.replace("secrets.KEY", "x"));
    assert!(runner.run(&name).0);
    assert_eq!(runner.report(&name)["name"], name);
    assert_eq!(job(&runner.file, &name)["artifacts"]["paths"][1], plain.replace('$', "$$"));
    assert!(runner.file["null"].is_object() && runner.file["1"].is_object());

    let labels = runner.workspace.env("CI_PROJECT_DIR", &runner.workspace.root);
    runner.workspace = labels.env("CI_MERGE_REQUEST_LABELS", format!("other,{plain}"));
    assert!(!run_script(&runner.workspace, &job(&runner.file, &name)["script"]).0);
}

#[test]
fn each_matrix_keeps_its_rules_and_what_only_github_can_run_is_named() {
    let sandbox = with_ci_settings(EVERYTHING);
    assert_snapshot!(sandbox.ok("ci gitlab -m ci -m nightly").messages(), @"
    warning: GitLab takes no arguments or login for a container
     |
     = help: set them in the runner's own configuration, and a login in DOCKER_AUTH_CONFIG
    warning: the step `codecov/codecov-action@v5` is left out
     |
     = help: GitLab takes only a `run` step with no `if` and no `${{ }}`
    warning: the job `docs` is left out
     |
     = help: GitLab takes only a `run` step with no `if` and no `${{ }}`
    Wrote [TMP]/checkout/.gitlab-ci.yml
    ");
    let file = sandbox.generated("gitlab -m ci -m nightly");
    assert_snapshot!(serde_norway::to_string(&job(&file, "gcc")["rules"]).unwrap(), @r"
    - if: $CI_PIPELINE_SOURCE == 'push' && ($CI_COMMIT_BRANCH =~ /^main$/ || $CI_COMMIT_BRANCH =~ /^release\/.*$/) && $CI_COMMIT_BRANCH
    - if: $CI_PIPELINE_SOURCE == 'merge_request_event' && ($CI_MERGE_REQUEST_TARGET_BRANCH_NAME =~ /^main$/ || $CI_MERGE_REQUEST_TARGET_BRANCH_NAME =~ /^release\/.*$/)
      interruptible: true
    - if: $CI_PIPELINE_SOURCE == 'push' && $CI_COMMIT_TAG && $CI_COMMIT_TAG =~ /^v[^\/]*$/
    ");
    let nightly = json!([{ "if": "$CI_PIPELINE_SOURCE == 'schedule'" }]);
    assert_eq!(job(&file, "xtask-nightly: gcc")["rules"], nightly);

    let shard = job(&file, "boxed+gpu (1/2)");
    assert_eq!((&shard["tags"], &shard["timeout"]), (&json!(["gpu"]), &json!("60 minutes")));
    assert_eq!(shard["image"]["name"], "example.org/image:1");
    assert_eq!(shard["needs"], json!([{ "job": "boxed+gpu (build)", "artifacts": true }]));
}

#[test]
fn a_job_for_a_special_runner_must_have_tags() {
    for settings in ["runs-on = 'macos-latest'", "test-runs-on = 'gpu'"] {
        with_ci_settings(settings).refuses("ci gitlab").says("has no tags for GitLab");
    }
}

#[test]
fn two_schedules_are_told_apart_by_a_variable() {
    let sandbox = with_ci_settings(
        "[matrix]\n\
         nightly = { include = ['debug'], ci.schedule = ['0 2 * * *'] }\n\
         weekly = { include = ['tsan'], ci.schedule = ['0 2 * * 0'] }",
    );
    let rule = "$CI_PIPELINE_SOURCE == 'schedule' && $XTASK_WORKFLOW == 'xtask-nightly'";
    let file = sandbox.generated("gitlab -m nightly -m weekly");
    assert_eq!(file["debug"]["rules"], json!([{ "if": rule }]));
}

#[test]
fn a_file_of_the_users_is_kept_and_told_what_to_include() {
    let sandbox = with_ci_settings(&install());
    sandbox.write(".gitlab-ci.yml", "mine: { script: [make] }\n");
    sandbox.fails("ci gitlab --check").says(".gitlab/xtask.yml is missing");
    sandbox.ok("ci gitlab").warns(1).says("add `include: .gitlab/xtask.yml`");
    assert_eq!(sandbox.read(".gitlab-ci.yml"), "mine: { script: [make] }\n");
    sandbox.append(".gitlab-ci.yml", "include: .gitlab/xtask.yml\n").ok("ci gitlab").warns(0);
    // `default` is one of GitLab's keywords.
    assert!(sandbox.generated("gitlab")["xtask: default"]["script"].is_array());
}

#[test]
#[ignore = "needs check-jsonschema"]
fn the_file_passes_gitlabs_schema() {
    let every_setting = "on = ['push', 'pull-request', 'merge-queue', 'manual']\n\
                         history = true\nsubmodules = true\nartifacts = ['a/*', '!a/b']";
    let cases = [
        (with_ci_settings(EVERYTHING), "-m ci -m nightly"),
        (with_ci_settings(every_setting), ""),
        (awkward(), "-m m"),
    ];
    for (sandbox, choice) in cases {
        sandbox.ok(&format!("ci gitlab {choice}"));
        let checker = sandbox.path_first(tools::prefix("linters").join("bin"));
        let verdict =
            checker.sh("check-jsonschema --builtin-schema vendor.gitlab-ci .gitlab-ci.yml");
        assert!(verdict.starts_with("ok"), "{verdict}");
    }
}

#[test]
fn each_phase_is_a_collapsed_section_that_no_output_can_end() {
    let sandbox = Sandbox::bare_project("", "message(STATUS \"section_end:1:x\")");
    let log = sandbox.env("GITLAB_CI", true).ok("build --until configure").stderr;
    let section = regex_lite::Regex::new(
        r"(?s)\x1b\[0Ksection_start:\d+:(\w+)\[collapsed=true\]\r\x1b\[0Kapp: configure log(.*)\n\x1b\[0Ksection_end:\d+:(\w+)\r\x1b\[0K\n",
    );
    let found = section.unwrap().captures(&log).unwrap_or_else(|| panic!("{log:?}"));
    assert_eq!(found[1], found[3]);
    assert!(found[2].contains("section_end :1:x") && !found[2].contains("section_end:"));
}

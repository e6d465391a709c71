//! Which jobs a manifest gives, and in which order.

use super::{job, job_names, step, step_titles, with_ci_settings};
use crate::support::{Sandbox, tools};
use insta::assert_snapshot;
use serde_json::json;

/// This uses every kind of job and step at once.
pub const EVERYTHING: &str = r#"
install = ["pip", "install", "./xtask.whl"]
needs = ["format", "quick"]
branches = ["main", "release/**"]
tags = ["v*"]
steps-before = [{ name = "Free the disk", run = "df -h" }]
jobs.format.steps = [{ run = "true" }]
jobs.docs = { needs = ["ci"], if = "github.ref_name == 'main'", steps = [{ uses = "a/b@v1" }] }

[preset.quick]
[preset.boxed.ci.container]
image = "example.org/image:1"
args = ["--label", "two words"]
password-secret = "REGISTRY_TOKEN"

[preset.gpu.ci]
test-runs-on = ["self-hosted", "linux"]
test-runner-tags = "gpu"
test-container-args = ["--gpus=all"]
shards = 2
timeout = "1h"

[[preset.coverage.ci.steps-after]]
uses = "codecov/codecov-action@v5"
with = { files = "${{ env.XTASK_VARIANT_DIR }}/coverage/lcov.info", fail_ci_if_error = true }
env.CODECOV_TOKEN = "${{ secrets.CODECOV_TOKEN }}"

[preset.coverage.coverage]
min-lines = 0

[matrix.ci]
include = ["quick", "gcc", "clang+tidy", "ccache", "coverage", "boxed+gpu"]

[matrix.nightly]
include = ["gcc", "tsan"]
ci = { schedule = ["0 2 * * *"], reuse = "none", jobs = {} }

[cache]
reuse = "all"
"#;

#[test]
fn thirty_two_variants_take_under_200_lines_and_keep_their_names() {
    let sandbox = with_ci_settings(
        "install = ['cargo', 'install']\n\
         container.image = 'example.org/${vars.system}'\n\
         artifacts = ['${build.app}/*.log']\n\
         [vars]\n\
         system = 'debian'\n\
         [matrix.ci]\n\
         axes = [['gcc', 'clang'], ['debug', 'release'], ['', 'openmpi'], ['', 'asan'], \
         ['', 'system=fedora']]",
    );
    let mut names = job_names(&sandbox.workflow("-m ci"));
    assert_eq!(names.pop().unwrap(), "xtask-ci is current");
    assert_eq!((names.len(), json!(names)), (32, sandbox.json("list -m ci")["variants"].take()));
    let lines = sandbox.read(".github/workflows/xtask-ci.yml").lines().count();
    assert!(lines <= 200, "{lines} lines");
}

#[test]
fn a_matrix_that_is_too_long_for_github_is_split() {
    let workflow = with_ci_settings("repeat = 130").workflow("-p gcc -p clang");
    let rows = |id: &str| workflow["jobs"][id]["strategy"]["matrix"]["include"].as_array();
    assert_eq!((rows("variants").unwrap().len(), job_names(&workflow).len()), (256, 261));
}

#[test]
fn jobs_wait_for_just_what_they_need_and_fail_if_that_failed() {
    let workflow = with_ci_settings(EVERYTHING).workflow("-m ci");
    let mut lines = Vec::new();
    for (id, job) in workflow["jobs"].as_object().unwrap() {
        lines.push(format!("{id}: {} {}", job["needs"], job["if"]));
    }
    assert_snapshot!(lines.join("\n"), @r#"
    quick: ["format"] "${{ !cancelled() }}"
    variants: ["format","quick"] "${{ !cancelled() }}"
    ccache: ["format","quick"] "${{ !cancelled() }}"
    coverage: ["format","quick"] "${{ !cancelled() }}"
    boxed_gpu-build: ["format","quick"] "${{ !cancelled() }}"
    tests: ["boxed_gpu-build"] "${{ !cancelled() }}"
    docs: ["ccache","coverage","quick","tests","variants"] "${{ (github.ref_name == 'main') }}"
    format: null null
    is-current: null null
    "#);
    assert_eq!(step_titles(&job(&workflow, "gcc"))[0], "Check the jobs before");
}

#[test]
fn a_build_is_handed_to_shards_on_another_runner() {
    let workflow = with_ci_settings(EVERYTHING).workflow("-m ci");
    let builder = job(&workflow, "boxed+gpu (build)");
    let shard = job(&workflow, "boxed+gpu (2/2)");
    assert_eq!(builder["runs-on"], json!(["ubuntu-latest"]));
    assert_eq!(builder["container"]["options"], r#"--label "two words""#);
    assert_eq!(shard["runs-on"], json!(["self-hosted", "linux"]));
    assert_eq!(shard["env"]["XTASK_CI_SHARD"], "2/2");
    assert_snapshot!(shard["container"], @r#"
    {"image":"example.org/image:1","options":"--label \"two words\" --gpus=all","credentials":{"username":"${{ github.actor }}","password":"${{ secrets.REGISTRY_TOKEN }}"}}
    "#);
    assert_snapshot!(step_titles(&shard).join("\n"), @"
    Prepare the image
    actions/checkout@v6
    Free the disk
    actions/cache@v5
    Install xtask
    Place the store
    actions/download-artifact@v7
    Unpack the build
    actions/cache/restore@v5
    Test
    actions/cache/save@v5
    actions/upload-artifact@v6
    ");
}

#[test]
fn only_the_manifests_own_steps_hold_its_expressions() {
    let workflow = with_ci_settings(EVERYTHING).workflow("-m ci");
    let coverage = job(&workflow, "coverage");
    assert_eq!(coverage["env"]["XTASK_VARIANT_DIR"], "build/coverage");
    assert_snapshot!(coverage["steps"].as_array().unwrap().last().unwrap(), @r#"
    {"uses":"codecov/codecov-action@v5","with":{"fail_ci_if_error":"true","files":"${{ env.XTASK_VARIANT_DIR }}/coverage/lcov.info"},"env":{"CODECOV_TOKEN":"${{ secrets.CODECOV_TOKEN }}"}}
    "#);
}

#[test]
fn a_matrix_with_triggers_of_its_own_gets_a_workflow_of_its_own() {
    let sandbox = with_ci_settings(EVERYTHING);
    let nightly = sandbox.workflow("-m ci -m nightly");
    assert_eq!(sandbox.sh("ls .github/workflows"), "xtask-ci.yml\nxtask-nightly.yml");
    assert_eq!(nightly["on"], json!({ "schedule": [{ "cron": "0 2 * * *" }] }));
    assert_eq!(job_names(&nightly), ["gcc", "tsan", "xtask-nightly is current"]);
    assert!(step(&job(&nightly, "gcc"), "Build and test").to_string().contains("--reuse=none"));
    sandbox.ok("ci github -m nightly --check");
    let push = &sandbox.workflow("-m ci")["on"]["push"];
    assert_eq!(*push, json!({ "branches": ["main", "release/**"], "tags": ["v*"] }));
}

#[test]
fn a_job_that_needs_a_skipped_one_is_skipped_too() {
    let sandbox = with_ci_settings(
        "jobs.package = { needs = ['default'], if = 'github.ref', steps = [{ run = 'x' }] }\n\
         jobs.deploy = { needs = ['package'], steps = [{ run = 'x' }] }",
    );
    assert_eq!(sandbox.workflow("")["jobs"]["deploy"]["if"], "${{ (success()) }}");
    assert!(sandbox.generated("gitlab").get("deploy").is_none());
}

#[test]
fn a_variant_without_tests_gets_no_shards() {
    let sandbox =
        with_ci_settings("shards = 2\ncheck = false\n[preset.lint]\ntest.enabled = false");
    assert_eq!(job_names(&sandbox.workflow("-p lint")), ["lint"]);
}

#[test]
fn a_repeated_job_reuses_no_test() {
    let workflow = with_ci_settings("repeat = 2\n[cache]\nreuse = 'all'").workflow("");
    let build = step(&workflow["jobs"]["variants"], "Build and test");
    assert!(build.to_string().contains("--reuse=builds"));
}

#[test]
fn packages_go_where_the_build_runs() {
    let sandbox = with_ci_settings(
        "[preset]\n\
         in-job.ci.container.image = 'x'\n\
         by-xtask.container.image = 'x'\n\
         zlib.requires.packages = { apt = ['zlib1g-dev'], dnf = ['zlib-devel'] }",
    );
    let workflow = sandbox.workflow("-p zlib+in-job -p zlib+by-xtask");
    assert_eq!(job(&workflow, "zlib+in-job")["env"]["XTASK_CI_DNF"], "zlib-devel");
    assert!(!step_titles(&job(&workflow, "zlib+by-xtask")).contains(&"Install packages"));
}

#[test]
#[ignore = "needs actionlint"]
fn every_kind_of_job_passes_actionlint() {
    let sandbox = with_ci_settings(EVERYTHING).path_first(tools::prefix("servers").join("bin"));
    sandbox.ok("ci github -m ci -m nightly");
    assert_eq!(sandbox.sh("actionlint .github/workflows/*.yml"), "");
}

#[test]
fn jobs_that_could_not_work_are_refused() {
    let refusal = |settings: &str| {
        let sandbox: Sandbox = with_ci_settings(settings);
        let messages = sandbox.refuses("ci github -p coverage").messages();
        let says_something = |line: &&str| line.starts_with("error") || line.contains("help:");
        Vec::from_iter(messages.lines().filter(says_something).map(str::trim)).join("\n")
    };
    let mistakes = [
        "needs = ['fromat']\njobs.format.steps = [{ run = 'x' }]",
        "needs = ['a']\njobs.a = { needs = ['coverage'], steps = [{ run = 'x' }] }",
        "jobs.coverage.steps = [{ run = 'x' }]",
        "jobs.ci = { needs = ['ci'], steps = [{ run = 'x' }] }",
        "jobs.empty = {}",
        "steps-after = [{ run = 'x', uses = 'y' }]",
        "steps-after = [{ run = 'x', with.a = 'b' }]",
        "container = { image = 'x', username = 'me' }",
        "container.image = 'x'\n[project.app.container]\nimage = 'y'",
        "shards = 2",
        "jobs.gate = { needs = ['asan'], steps = [{ run = 'x' }] }",
        "needs = ['a']\njobs.a = { if = 'x', steps = [{ run = 'x' }] }",
        "jobs.a = { if = '${{ x }} && ${{ y }}', steps = [{ run = 'x' }] }",
        "runs-on = 'macos-latest'\ncontainer.image = 'x'",
    ];
    assert_snapshot!(mistakes.map(refusal).join("\n"), @r#"
    error: unknown job, variant or matrix `fromat`
    = help: did you mean `format`?
    error: these jobs could never start: `coverage`, `a`
    = help: their `needs` go in a circle; drop one
    error: two jobs would be named `coverage`
    = help: rename the one in `ci.jobs`, or the preset
    error: `ci` needs itself
    = help: a job hides a matrix of the same name, so rename one of them
    error: the job `empty` has no steps
    = help: add some, as in `steps = [{ run = "scripts/lint.sh" }]`
    error: a step must have either `uses` or `run`
    = help: give it exactly one of them
    error: `with` belongs to a step that has `uses`
    = help: give a script its values in `env`
    error: this container has a user name but no password
    = help: name the secret that holds it in `password-secret`
    error: `coverage` has both `container` and `ci.container`
    = help: keep `ci.container` to run the whole job in the image, or else `container`
    error: each shard of `coverage` would count only a part of its coverage
    = help: set `ci.shards = 1` for it
    error: `gate` needs `asan`, which its workflow lacks
    = help: name only what the workflow has, or move the job into the `ci.jobs` of the matrix
    error: `coverage` needs `a`, which may be skipped
    = help: move that job's `if` to its steps
    error: a job's `if` must be one expression
    = help: write it without `${{ }}`, as in "a == 'x' && b"
    error: `coverage` is to run on `macos-latest`, but GitHub runs containers only on Linux
    = help: give that job `container.image = ""`
    "#);
}

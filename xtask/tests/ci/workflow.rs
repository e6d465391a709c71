use super::step;
use crate::support::{REPOSITORY, Sandbox, XTASK, fixtures::*, items, tools};
use insta::assert_snapshot;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Copies the binary under test to where `cargo install` would put it.
fn install() -> String {
    format!(
        "install = ['sh', '-c', 'mkdir -p \"$CARGO_INSTALL_ROOT/bin\" && \
         ln -sf \"$0\" \"$CARGO_INSTALL_ROOT/bin\"', '{XTASK}']"
    )
}

/// Runs a job's scripts as the runner does. Returns their outputs by step, and whether all passed.
fn run_steps(sandbox: &Sandbox, workflow: &Value, job: &Value) -> (BTreeMap<String, String>, bool) {
    let temporary = sandbox.top.join("runner temp");
    let file = |name: &str| temporary.join(name);
    let folder = workflow["defaults"]["run"]["working-directory"].as_str().unwrap_or(".");
    let mut runner = sandbox
        .at(folder)
        .env("RUNNER_TEMP", &temporary)
        .env("RUNNER_OS", "Linux")
        .env("RUNNER_ARCH", "X64");
    runner = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"]
        .iter()
        .fold(runner, |runner, name| runner.env(name, file(name)));
    let (mut outputs, mut has_passed) = (BTreeMap::<String, String>::new(), true);
    for step in items(&job["steps"])
        .filter(|step| step["run"].is_string() && step["name"] != "Check the labels")
    {
        let script = step["run"].as_str().unwrap();
        assert!(!script.replace("${{ '${{' }}", "").contains("${{"), "{script}");
        for name in ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"] {
            runner.write(file(name).as_str(), "");
        }
        runner.write(file("step").as_str(), script.replace("${{ '${{' }}", "${{"));
        let mut command = runner.command("bash");
        command
            .args(["--noprofile", "--norc", "-eo", "pipefail", file("step").as_str()])
            .envs(outputs.get("wanted").map(|key| ("WANTED", key)));
        let output = command.output().unwrap();
        println!("{script}\n{}", String::from_utf8_lossy(&output.stderr));
        has_passed &= output.status.success();
        runner = runner
            .read(file("GITHUB_PATH"))
            .lines()
            .fold(runner.clone(), |runner, folder| runner.path_first(folder));
        runner = runner
            .read(file("GITHUB_ENV"))
            .lines()
            .filter_map(|row| row.split_once('='))
            .fold(runner.clone(), |runner, (name, value)| runner.env(name, value));
        outputs.extend(
            step["id"].as_str().map(String::from).zip(
                runner.read(file("GITHUB_OUTPUT")).trim().strip_prefix("key=").map(String::from),
            ),
        );
    }
    (outputs, has_passed)
}

fn report(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("../runner temp/xtask-reports/report.json")).unwrap()
}

#[test]
fn a_generated_jobs_own_steps_build_report_and_name_the_store() {
    let sandbox = Sandbox::new();
    let project = sandbox.at("sub folder");
    project.app_and_dep().append(
        "xtask.toml",
        &format!("requires.packages.apt = ['make']\n[ci]\n{}\npush = true", install()),
    );
    sandbox.sh("git init -q");
    let workflow = project.workflow("--preset asan");
    assert!(sandbox.exists(".github/workflows/xtask-asan.yml"));
    let job = &workflow["jobs"]["asan"];
    let pull_request = sandbox
        .env("GITHUB_EVENT_NAME", "pull_request")
        .env("XTASK_REMOTE", sandbox.top.join("remote"));
    let (first, has_passed) = run_steps(&pull_request, &workflow, job);
    assert!(
        has_passed && first["held"].starts_with(&first["wanted"]) && !sandbox.exists("../remote")
    );
    assert_eq!(report(&sandbox)["variants"][0]["tests"]["passed"], 1);

    let push = pull_request.env("GITHUB_EVENT_NAME", "push");
    assert_eq!(run_steps(&push, &workflow, job), (first.clone(), true));
    assert!(
        report(&sandbox)["variants"][0]["packages"][0]["outcome"] == "cached"
            && sandbox.exists("../remote/v1/dep")
    );

    project.write(
        "app/CMakeLists.txt",
        project.read("app/CMakeLists.txt").replace("enable_testing()", ""),
    );
    assert!(!run_steps(&push, &workflow, job).1);
    project.write("dep/dep.c", "broken");
    let (changed, has_passed) = run_steps(&push, &workflow, job);
    assert!(!has_passed && changed["wanted"] != first["wanted"] && report(&sandbox)["ok"] == false);
}

const AWKWARD: &str = r#"it's "$HOME" `id`: #x \ $${{ secrets.KEY }}"#;

fn awkward() -> Sandbox {
    let sandbox = Sandbox::new();
    let text = format!("'''{AWKWARD}'''");
    sandbox.bare("app", "add_test(NAME fine COMMAND true)").manifest(&format!(
        "vars.v = ''\n\
         {APP}[matrix.m]\n\
         include = ['''v={}''', 'null', '1', 'a.b', 'a-b']\n\
         [preset]\n\
         null = {{}}\n\
         1 = {{}}\n\
         'a.b' = {{}}\n\
         a-b = {{}}\n\
         [ci]\n\
         {}\n\
         name = \"a: b\\n\\u2028#\"\n\
         blocking-labels = [{text}]\n\
         artifacts = [{text}, '${{build.app}}/*.log']\n\
         paths = ['*.c', '!x: y']\n\
         schedule = ['0 2 * * *']\n\
         secrets = ['XTASK_REMOTE']",
        AWKWARD.replace("$$", "$").replace("secrets.KEY", "x"),
        install()
    ));
    sandbox
}

#[test]
fn users_text_stays_text_in_yaml_shell_and_expressions() {
    let sandbox = awkward();
    let workflow = sandbox.workflow("--matrix m");
    let (jobs, plain) = (workflow["jobs"].as_object().unwrap(), AWKWARD.replace("$$", "$"));
    assert_eq!((jobs.len(), &workflow["name"]), (5, &json!("a: b\n\u{2028}#")));
    assert_eq!(workflow["on"]["push"]["paths"], json!(["*.c", "!x: y"]));
    let gate = &jobs["_null"]["steps"][0];
    let label = gate["if"]
        .as_str()
        .unwrap()
        .split_once("fromJSON('")
        .unwrap()
        .1
        .strip_suffix("')) }}")
        .unwrap();
    assert!(
        !label.contains('{')
            && serde_json::from_str::<String>(&label.replace("''", "'")).unwrap() == plain
    );
    assert!(!run_steps(&sandbox, &workflow, &json!({ "steps": [{ "run": gate["run"] }] })).1);

    let (id, job) = jobs.iter().find(|(id, _)| id.starts_with("v-it")).unwrap();
    assert!(run_steps(&sandbox, &workflow, job).1);
    assert_eq!(
        report(&sandbox)["variants"][0]["name"],
        format!("v={}", plain.replace("secrets.KEY", "x"))
    );
    let uploaded = items(&job["steps"]).last().unwrap()["with"]["path"].as_str().unwrap();
    assert_eq!(uploaded, format!("{}\nbuild/{id}/app/*.log", plain.replace("${{", "${{ '${{' }}")));
    assert_eq!(
        step(job, "Build and test")["env"],
        json!({ "XTASK_REMOTE": "${{ secrets.XTASK_REMOTE }}" })
    );
}

#[test]
#[ignore = "needs actionlint"]
fn awkward_text_and_this_repositorys_workflows_pass_actionlint() {
    let sandbox = awkward().path_first(tools::prefix("servers").join("bin"));
    sandbox.ok("ci github --matrix m");
    // shellcheck remarks on a `$` in single quotes, which is the point here.
    sandbox.sh("actionlint -ignore SC2016 .github/workflows/*.yml");
    sandbox.at(REPOSITORY).sh("actionlint .github/workflows/*.yml");
}

#[test]
fn check_fails_when_the_file_is_missing() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.bare_app_and_dep().fails("ci github --check").messages(), @"
    error: [TMP]/checkout/.github/workflows/xtask.yml is missing
     |
     = help: run `xtask ci github`, and commit the file
    ");
}

#[test]
fn a_file_of_the_users_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write(".github/workflows/xtask.yml", "name: mine\n");
    let refusal = sandbox.refuses("ci github").messages();
    assert_snapshot!(refusal, @"
    error: [TMP]/checkout/.github/workflows/xtask.yml wasn't written by xtask
     |
     = help: rename it, and run this again
    ");
    assert_eq!(sandbox.refuses("ci github --check").messages(), refusal);
    assert_eq!(sandbox.read(".github/workflows/xtask.yml"), "name: mine\n");
}

#[test]
fn check_passes_whatever_the_line_ends_the_checkout_and_the_local_settings() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("ci github");
    sandbox.sh("sed -i 's/$/\\r/' .github/workflows/xtask.yml");
    let other = sandbox.second_checkout("other").env("CC", "missing");
    other.write("xtask.local.toml", "ci.runs-on = 'mine'").ok("ci github --check");
}

#[test]
fn check_fails_when_the_file_is_out_of_date_and_leaves_it_so() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("ci github");
    let before = sandbox.read(".github/workflows/xtask.yml");
    sandbox.append("xtask.toml", "[ci]\nsubmodules = true");
    assert_snapshot!(sandbox.fails("ci github --check").messages(), @"
    error: [TMP]/checkout/.github/workflows/xtask.yml is out of date
     |
     = help: run `xtask ci github`, and commit the file
    ");
    assert_eq!(sandbox.read(".github/workflows/xtask.yml"), before);
}

#[test]
fn this_repositorys_workflow_is_up_to_date() {
    Sandbox::new().at(REPOSITORY).ok("ci github --matrix backends --check");
}

#[test]
fn a_runners_system_decides_the_conditions_and_so_the_packages() {
    let sandbox = Sandbox::new();
    sandbox.bare("app", "").manifest(&format!(
        "{APP}[preset.mac]\n\
         ci.runs-on = 'macos-15'\n\
         [[preset.p.case]]\n\
         when.os = 'macos'\n\
         requires.packages = {{ brew = ['libomp'], apt = ['wrong'] }}"
    ));
    let workflow = sandbox.workflow("-p p -p p+mac");
    assert!(
        step(&workflow["jobs"]["p_mac"], "Install packages")["run"]
            .as_str()
            .unwrap()
            .contains("brew install libomp")
    );
    assert!(!workflow.to_string().contains("wrong"));
}

#[test]
fn artifacts_name_the_folders_that_projects_really_get_and_no_dependencys() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        "[preset]\n\
         own.ci.artifacts = ['${source.app}/CMakeLists.txt', '${build.app}/CMakeCache.txt', \
         '${prefix.app}', '${prefix}/app']\n\
         stored.ci.artifacts = ['${prefix.dep}/share']",
    );
    let workflow = sandbox.workflow("-p own");
    let uploaded =
        items(&workflow["jobs"]["own"]["steps"]).last().unwrap()["with"]["path"].as_str().unwrap();
    sandbox.ok("build -p own");
    assert_eq!(uploaded.lines().filter(|path| sandbox.exists(path)).count(), 4, "{uploaded}");
    assert_snapshot!(sandbox.refuses("ci github -p stored").messages(), @"
    error: `${prefix.dep}` is no folder of a project of `stored`
     --> xtask.toml:9:24
      |
    9 | stored.ci.artifacts = ['${prefix.dep}/share']
      |                        ^^^^^^^^^^^^^^^^^^^^^
      |
      = help: name a project that the variant builds; a step can copy other files into its
        `${build}`
    ");
}

fn with_ci_settings(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare("app", "").manifest(&format!("{APP}[ci]\n{settings}"));
    sandbox
}

#[test]
fn settings_that_github_would_refuse_or_silently_skip_by_are_refused() {
    let mistakes = [
        "repository = 'https://github.com/a/b'",
        "repository = 'a/b.git'",
        "repository = 'b'",
        "install = ['cargo install x']",
        "permissions.content = 'read'",
        "permissions.id-token = 'read'",
        "runs-on = 'windows-latest'",
        "runs-on = ''",
        "schedule = ['2 30 * * *']",
        "paths = ['a']\npaths-ignore = ['b']",
    ];
    let mut messages = Vec::new();
    for mistake in mistakes {
        messages.push(with_ci_settings(mistake).refuses("ci github").messages());
    }
    assert_snapshot!(messages.join("\n\n"), @r#"
    error: `https://github.com/a/b` doesn't name a repository on GitHub
     --> xtask.toml:4:14
      |
    4 | repository = 'https://github.com/a/b'
      |              ^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: write OWNER/NAME, with no host and no `.git`, or the repository's id

    error: `a/b.git` doesn't name a repository on GitHub
     --> xtask.toml:4:14
      |
    4 | repository = 'a/b.git'
      |              ^^^^^^^^^
      |
      = help: write OWNER/NAME, with no host and no `.git`, or the repository's id

    error: `b` doesn't name a repository on GitHub
     --> xtask.toml:4:14
      |
    4 | repository = 'b'
      |              ^^^
      |
      = help: write OWNER/NAME, with no host and no `.git`, or the repository's id

    error: `ci.install` has a whole command line as its program
     --> xtask.toml:4:12
      |
    4 | install = ['cargo install x']
      |            ^^^^^^^^^^^^^^^^^
      |
      = help: write each word as an item, or use ["sh", "-c", "LINE"]

    error: unknown permission `content`
     --> xtask.toml:4:23
      |
    4 | permissions.content = 'read'
      |                       ^^^^^^
      |
      = help: did you mean `contents`?

    error: GitHub has no `read` for `id-token`
     --> xtask.toml:4:24
      |
    4 | permissions.id-token = 'read'
      |                        ^^^^^^
      |
      = help: use `write`, which only lets a job ask for a token, or `none`

    error: `default` is to run on `windows-latest`, but xtask doesn't run on Windows
     |
     = help: choose a runner with Linux or macOS in `ci.runs-on`

    error: a runner's label is empty
     --> xtask.toml:4:11
      |
    4 | runs-on = ''
      |           ^^
      |
      = help: write one, such as "ubuntu-latest"

    error: `2 30 * * *` is not a cron line
     --> xtask.toml:4:13
      |
    4 | schedule = ['2 30 * * *']
      |             ^^^^^^^^^^^^
      |
      = help: its hour, `30`, must lie from 0 to 23

    error: a workflow can't have both `paths` and `paths-ignore`
     --> xtask.toml:5:16
      |
    5 | paths-ignore = ['b']
      |                ^^^^^
      |
      = help: keep `paths`, and put a `!` in front of those to ignore
    "#);
}

#[test]
fn unusual_settings_that_github_accepts_are_accepted() {
    let settings = "
        repository = 12
        permissions.artifact-metadata = 'read'
        schedule = ['*/90 1-5,23 * JAN MON']";
    with_ci_settings(settings).ok("ci github");
}

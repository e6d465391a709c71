use super::{install, job, jobs, runner::run_steps, step, with_ci_settings};
use crate::support::{REPOSITORY, Sandbox, fixtures::*, items, tools};
use insta::assert_snapshot;
use serde_json::{Value, json};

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
        has_passed
            && first["xtask-held"].starts_with(&first["xtask-wanted"])
            && !sandbox.exists("../remote")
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
    assert!(
        !has_passed
            && changed["xtask-wanted"] != first["xtask-wanted"]
            && report(&sandbox)["ok"] == false
    );
}

pub const AWKWARD: &str = r#"it's "$HOME" `id`: #x \ $${{ secrets.KEY }}"#;

pub fn awkward() -> Sandbox {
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
    let jobs = jobs(&workflow);
    let plain = AWKWARD.replace("$$", "$");
    assert_eq!((jobs.len(), &workflow["name"]), (6, &json!("a: b\n\u{2028}#")));
    assert_eq!(workflow["on"]["push"]["paths"], json!(["*.c", "!x: y"]));
    let gate = &jobs[1]["steps"][0];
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

    let job = &jobs[0];
    assert!(run_steps(&sandbox, &workflow, job).1);
    assert_eq!(
        report(&sandbox)["variants"][0]["name"],
        format!("v={}", plain.replace("secrets.KEY", "x"))
    );
    let uploaded = items(&job["steps"]).last().unwrap()["with"]["path"].as_str().unwrap();
    let folder = sandbox.sh("ls -d build/v*");
    assert_eq!(uploaded, format!("{}\n{folder}/app/*.log", plain.replace("${{", "${{ '${{' }}")));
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
fn this_repositorys_workflows_are_generated_and_up_to_date() {
    let repository = Sandbox::new().at(REPOSITORY);
    repository.ok("ci github --matrix backends --check");
    repository.ok("ci github --manifest .github/workflows.toml -m test -m release --check");
    assert_eq!(repository.sh("ls .github/workflows").lines().count(), 3);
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
    assert_eq!(job(&workflow, "p+mac")["env"]["XTASK_CI_BREW"], "libomp");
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
    error: `${prefix.dep}` is not a directory of a project of `stored`
     --> xtask.toml:9:24
      |
    9 | stored.ci.artifacts = ['${prefix.dep}/share']
      |                        ^^^^^^^^^^^^^^^^^^^^^
      |
      = help: name a project that the variant builds; a step can copy other files into its
        `${build}`
    ");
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

#[test]
fn a_workflow_that_the_first_release_wrote_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().write("xtask.lock", "format = 1\n");
    let text = include_str!("../formats/release-1.yml").replace("/XTASK", crate::support::XTASK);
    let workflow: Value = serde_norway::from_str(&text).unwrap();
    let mut job = workflow["jobs"]["asan"].clone();
    for step in job["steps"].as_array_mut().unwrap().iter_mut().filter(|it| it["id"] == "wanted") {
        step["id"] = "xtask-wanted".into();
    }
    assert!(run_steps(&sandbox, &workflow, &job).1);
    assert_eq!(report(&sandbox)["variants"][0]["tests"]["passed"], 1);
}

#[test]
fn without_a_known_origin_no_registry_is_named_and_the_job_says_what_to_set() {
    let sandbox = with_ci_settings("");
    sandbox.ok("ci github").warns(1).says("set `ci.install`");
    let workflow = sandbox.workflow("");
    assert!(!workflow.to_string().contains("cargo"));
    let install = step(&workflow["jobs"]["default"], "Install xtask");
    let bare_runner = sandbox.with_only_programs(&["bash"]);
    assert!(!run_steps(&bare_runner, &workflow, &json!({ "steps": [install] })).1);
}

#[test]
fn a_repository_with_its_own_xtask_crate_installs_that() {
    let sandbox = with_ci_settings("");
    sandbox.ok("init --cargo");
    sandbox.ok("ci github").warns(0);
    assert!(sandbox.read(".github/workflows/xtask.yml").contains("--path xtask\n"));
}

#[test]
fn the_job_that_checks_the_workflow_fails_once_the_manifest_has_changed() {
    let sandbox = with_ci_settings(&install());
    let workflow = sandbox.workflow("-p asan");
    let check = job(&workflow, "xtask-asan is current");
    assert!(run_steps(&sandbox, &workflow, &check).1);
    sandbox.append("xtask.toml", "\nhistory = true");
    assert!(!run_steps(&sandbox, &workflow, &check).1);
}

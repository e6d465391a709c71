//! Running a GitHub job's scripts, without its actions. `act.rs` runs whole workflows.

use crate::support::{Sandbox, items};
use serde_json::Value;
use std::collections::BTreeMap;

/// Runs a job's scripts as the runner does. Returns their outputs by step, and whether all passed.
pub fn run_steps(
    sandbox: &Sandbox,
    workflow: &Value,
    job: &Value,
) -> (BTreeMap<String, String>, bool) {
    let temporary = sandbox.top.join("runner temp");
    let file = |name: &str| temporary.join(name);
    let folder = workflow["defaults"]["run"]["working-directory"].as_str().unwrap_or(".");
    let mut runner = sandbox
        .at(folder)
        .env("RUNNER_TEMP", &temporary)
        .env("GITHUB_WORKSPACE", &sandbox.root)
        .env("RUNNER_OS", "Linux")
        .env("RUNNER_ARCH", "X64");
    runner = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"]
        .iter()
        .fold(runner, |runner, name| runner.env(name, file(name)));
    for (name, value) in job["env"].as_object().into_iter().flatten() {
        runner = runner.env(name, value.as_str().unwrap().replace("${{ '${{' }}", "${{"));
    }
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
            .envs(outputs.get("xtask-wanted").map(|key| ("WANTED", key)));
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

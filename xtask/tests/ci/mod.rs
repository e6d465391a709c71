//! Running under a CI system, and the files that `xtask ci` writes.

mod act;
mod gitlab;
mod jobs;
mod log;
mod pipelines;
pub mod runner;
mod workflow;

use crate::support::{Sandbox, XTASK, fixtures::APP, items};
use serde_json::Value;

impl Sandbox {
    /// Writes the last file of `xtask ci`, and reads it back.
    fn generated(&self, arguments: &str) -> Value {
        let run = self.ok(&format!("ci {arguments}"));
        let file = run.stderr.lines().last().unwrap().trim().split_once(' ').unwrap().1;
        serde_norway::from_str(&self.read(file))
            .unwrap_or_else(|cause| panic!("{cause}:\n{}", self.read(file)))
    }

    fn workflow(&self, choice: &str) -> Value {
        self.generated(&format!("github {choice}"))
    }
}

/// Links the binary under test to where `cargo install` would put it.
fn install() -> String {
    format!(
        "install = ['sh', '-c', 'mkdir -p \"$CARGO_INSTALL_ROOT/bin\" && \
         ln -sf \"$0\" \"$CARGO_INSTALL_ROOT/bin\"', '{XTASK}']"
    )
}

fn with_ci_settings(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare("app", "").manifest(&format!("{APP}[ci]\n{settings}"));
    sandbox
}

/// An app with a dependency, and with enough tests for two shards.
fn project_with_tests(sandbox: &Sandbox, manifest: &str) {
    sandbox.app_and_dep().append("xtask.toml", manifest).append(
        "app/CMakeLists.txt",
        "\nforeach(name a b c d e)\nadd_test(NAME ${name} COMMAND app)\nendforeach()\n",
    );
}

/// Returns a workflow's jobs as GitHub would run them, with one for each row of a matrix.
fn jobs(workflow: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    for job in workflow["jobs"].as_object().unwrap().values() {
        match job["strategy"]["matrix"]["include"].as_array() {
            Some(rows) => all.extend(rows.iter().map(|row| fill_in(job, row))),
            None => all.push(job.clone()),
        }
    }
    all
}

fn fill_in(value: &Value, row: &Value) -> Value {
    match value {
        Value::Array(list) => list.iter().map(|item| fill_in(item, row)).collect(),
        Value::Object(keys) => {
            keys.iter().map(|(key, it)| (key.clone(), fill_in(it, row))).collect()
        }
        Value::String(text) => {
            let mut text = text.clone();
            for (column, cell) in row.as_object().unwrap() {
                let expression = format!("${{{{ matrix.{column} }}}}");
                if text == expression {
                    return cell.clone();
                }
                text = text.replace(&expression, cell.as_str().unwrap_or_default());
            }
            text.into()
        }
        _ => value.clone(),
    }
}

#[track_caller]
pub fn job(workflow: &Value, name: &str) -> Value {
    crate::support::named(&jobs(workflow).into(), name).clone()
}

fn job_names(workflow: &Value) -> Vec<String> {
    jobs(workflow).iter().map(|job| job["name"].as_str().unwrap().into()).collect()
}

fn step<'a>(job: &'a Value, name: &str) -> &'a Value {
    crate::support::named(&job["steps"], name)
}

fn step_titles(job: &Value) -> Vec<&str> {
    items(&job["steps"]).map(|it| it["name"].as_str().or(it["uses"].as_str()).unwrap()).collect()
}

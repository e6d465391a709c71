//! The workflows for examples/pipelines. Each expected value is taken from the project's own
//! workflow.

use super::{job, jobs, step};
use crate::{
    pipelines::checkout,
    support::{items, tools},
};
use serde_json::{Value, json};

const CHOICES: [(&str, &str); 5] = [
    ("kokkos-kernels", ""),
    ("kokkos-comm", "--matrix ci"),
    ("scalellm", ""),
    ("unified-runtime", "--matrix ubuntu --matrix extra"),
    ("adaptivecpp", "--matrix gpus"),
];

fn workflow(index: usize) -> Value {
    let sandbox = checkout(CHOICES[index].0);
    sandbox.bare("tests", "").workflow(CHOICES[index].1)
}

/// Leaves out the last job, which checks that the workflow is current.
fn variant_jobs(workflow: &Value) -> Vec<Value> {
    let mut all = jobs(workflow);
    assert!(all.pop().unwrap()["name"].as_str().unwrap().ends_with(" is current"));
    all
}

#[test]
#[ignore = "needs actionlint"]
fn all_five_pass_actionlint() {
    for (name, choice) in CHOICES {
        let sandbox = checkout(name).path_first(tools::prefix("servers").join("bin"));
        sandbox.bare("tests", "").ok(&format!("ci github {choice}"));
        sandbox.write(
            "labels.yml",
            "self-hosted-runner:\n  labels: [gpu-*, build, CUDA, intel-*, ubuntu-20.04]\n",
        );
        sandbox.sh("actionlint -config-file labels.yml .github/workflows/*.yml");
    }
}

#[test]
fn kokkos_kernels_has_its_filters_permissions_and_label_gate() {
    let workflow = workflow(0);
    let on = workflow["on"].as_object().unwrap();
    assert_eq!(
        (on.len(), &on["pull_request"]["paths-ignore"]),
        (1, &json!(["**/*.rst", "**/*.md", "**/requirements.txt", "**/*.py", "docs/**"]))
    );
    assert_eq!(workflow["permissions"], json!({ "contents": "none" }));
    assert_eq!(
        workflow["concurrency"],
        json!({ "group": "xtask-${{ github.ref }}", "cancel-in-progress": true })
    );
    assert!(
        workflow["jobs"]["sanitizers"]["steps"][0]["if"].as_str().unwrap().contains("'AT: WIP'")
    );
}

#[test]
fn kokkos_comm_runs_on_macos_with_each_mpi_from_homebrew() {
    let workflow = workflow(1);
    assert_eq!(
        workflow["on"],
        json!({ "pull_request": { "paths-ignore": ["README.md", "docs/**"] } })
    );
    assert_eq!(variant_jobs(&workflow).len(), 2);
    for (job, mpi) in variant_jobs(&workflow).into_iter().zip(["open-mpi", "mpich"]) {
        assert_eq!(
            (&job["runs-on"], &job["timeout-minutes"]),
            (&json!(["macos-latest"]), &json!(20))
        );
        assert_eq!(job["env"]["XTASK_CI_BREW"], format!("cmake {mpi}"));
        assert!(step(&job, "Install packages")["run"].as_str().unwrap().contains("brew install"));
    }
}

#[test]
fn scalellm_has_its_branches_paths_submodules_and_runner() {
    let workflow = workflow(2);
    let (on, job) = (&workflow["on"], &workflow["jobs"]["ci"]);
    assert!(on["push"] == on["pull_request"] && on.get("workflow_dispatch").is_some());
    assert_eq!(
        (&on["push"]["branches"], items(&on["push"]["paths"]).count()),
        (&json!(["main"]), 9)
    );
    assert_eq!(job["runs-on"], json!(["self-hosted", "linux", "x64", "build"]));
    assert_eq!(job["steps"][0]["with"]["submodules"], "recursive");
}

#[test]
fn unified_runtime_has_its_rows_runners_and_nine_hardware_jobs() {
    let workflow = workflow(3);
    assert_eq!(variant_jobs(&workflow).len(), 13 + 1 + 9);
    assert_eq!(workflow["permissions"], json!({ "pull-requests": "write", "contents": "read" }));
    assert!(
        workflow["concurrency"]["group"]
            .as_str()
            .unwrap()
            .contains("pull_request.number || github.run_id")
    );
    let (old, new) = (
        job(&workflow, "ubuntu-20.04+release+gcc-7"),
        job(&workflow, "ubuntu-22.04+release+gcc+backtrace"),
    );
    assert_eq!(
        (&old["runs-on"], &old["if"], &new["if"]),
        (&json!(["ubuntu-20.04"]), &Value::Null, &Value::Null)
    );
    assert_eq!(old["env"]["XTASK_CI_APT"], "devscripts g++-7 gcc-7");
    assert_eq!(
        new["runs-on"],
        "${{ github.repository == 'oneapi-src/unified-runtime' \
         && fromJSON('[\"intel-ubuntu-22.04\"]') || fromJSON('[\"ubuntu-22.04\"]') }}"
    );
    assert_eq!(job(&workflow, "native-cpu #9")["runs-on"], json!(["CUDA"]));
}

#[test]
fn adaptivecpp_runs_on_its_own_gpu_runners_and_only_in_its_own_repository() {
    let workflow = workflow(4);
    assert_eq!(
        (&workflow["on"], &workflow["concurrency"]),
        (&json!({ "push": null, "pull_request": null }), &Value::Null)
    );
    for vendor in ["nvidia", "amd", "intel"] {
        let job = job(&workflow, vendor);
        assert_eq!(job["runs-on"], json!(["self-hosted", format!("gpu-{vendor}")]));
        assert_eq!(job["if"], "${{ github.repository_id == '140986400' }}");
    }
}

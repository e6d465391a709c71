//! The command lines of sbatch, squeue and scancel, and what they answer.

use crate::{
    config::Allocation,
    model::{Command, shell_join},
};
use camino::Utf8Path;
use std::collections::BTreeMap;

pub type JobId = u64;

/// REVOKED is none of these. It marks the copy of a job that another cluster of a federation runs.
const FINAL_STATES: [&str; 10] = [
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "DEADLINE",
    "PREEMPTED",
    "SPECIAL_EXIT",
];
/// squeue says this of a job that Slurm has forgotten, if it is asked about no other.
pub const FORGOTTEN: &str = "Invalid job id";

pub struct Submission<'a> {
    pub name: &'a str,
    pub allocation: &'a Allocation,
    pub after: &'a [JobId],
    pub output: &'a Utf8Path,
    pub command: &'a Command,
}

pub struct Status {
    pub state: String,
    pub reason: String,
}

impl Status {
    pub fn has_ended(&self) -> bool {
        FINAL_STATES.contains(&self.state.as_str())
    }

    pub fn has_succeeded(&self) -> bool {
        self.state == "COMPLETED"
    }

    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }
}

fn list(jobs: &[JobId], separator: &str) -> String {
    jobs.iter().map(JobId::to_string).collect::<Vec<_>>().join(separator)
}

impl Submission<'_> {
    pub fn sbatch(&self) -> Command {
        let Allocation { partition, account, time, cpus, gpus, args } = self.allocation;
        let mut command = Command::new([
            "sbatch",
            "--parsable",
            // A job that is run again would report its events twice.
            "--no-requeue",
            "--kill-on-invalid-dep=yes",
            "--export=ALL",
        ]);
        // With these defaults sbatch would block, or start jobs that we couldn't follow.
        for name in ["SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SLURM_CLUSTERS"] {
            if std::env::var_os(name).is_some() {
                command.env.insert(name.into(), None);
            }
        }
        command.env.extend(variables_of_outer_job().into_iter().map(|name| (name, None)));
        let argv = &mut command.argv;
        argv.push(format!("--job-name={}", self.name));
        argv.push(format!("--output={}", self.output.as_str().replace('%', "%%")));
        let cpus = cpus.map(|cpus| cpus.to_string());
        let options = [
            ("partition", partition),
            ("account", account),
            ("time", time),
            ("cpus-per-task", &cpus),
            ("gpus", gpus),
        ];
        for (name, value) in options {
            if let Some(value) = value {
                argv.push(format!("--{name}={value}"));
            }
        }
        if !self.after.is_empty() {
            argv.push(format!("--dependency=afterok:{}", list(self.after, ":")));
        }
        command.args(args).args([format!("--wrap=exec {}", shell_join(&self.command.argv))])
    }
}

/// From inside a job, these would tell the new one of tasks, memory and GPUs that it doesn't have.
fn variables_of_outer_job() -> Vec<String> {
    const USERS_OWN: [&str; 7] =
        ["CONF", "CONF_SERVER", "JWT", "MPI_TYPE", "ACCOUNT", "PARTITION", "QOS"];
    const GPU_MASKS: [&str; 4] =
        ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];
    if std::env::var_os("SLURM_JOB_ID").is_none() {
        return Vec::new();
    }
    let describes_job = |name: &String| match name.strip_prefix("SLURM_") {
        Some(rest) => !USERS_OWN.contains(&rest),
        None => GPU_MASKS.contains(&name.as_str()) || name == "SRUN_CPUS_PER_TASK",
    };
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(describes_job).collect()
}

/// Sites' filters may print lines of their own first. On a federation, `;` and the cluster follow
/// the number.
pub fn parse_id(answer: &str) -> Option<JobId> {
    answer.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok())
}

/// The user's defaults, in variables named after the program, could hide a job or ask a question.
fn without_user_defaults(program: &str) -> Command {
    let start = format!("{}_", program.to_uppercase());
    let mut command = Command::new([program]);
    for (name, _) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && name.starts_with(&start)
        {
            command.env.insert(name, None);
        }
    }
    command
}

pub fn squeue(jobs: &[JobId]) -> Command {
    without_user_defaults("squeue").args([
        "--noheader",
        "--all",
        "--federation",
        "--states=all",
        "--format=%i %T %r",
        &format!("--jobs={}", list(jobs, ",")),
    ])
}

pub fn parse_queue(answer: &str) -> BTreeMap<JobId, Status> {
    let mut statuses = BTreeMap::new();
    for (id, status) in answer.lines().filter_map(parse_row) {
        if status.state != "REVOKED" || !statuses.contains_key(&id) {
            statuses.insert(id, status);
        }
    }
    statuses
}

fn parse_row(line: &str) -> Option<(JobId, Status)> {
    let mut fields = line.trim().splitn(3, ' ');
    let id = fields.next()?.parse().ok()?;
    let state = fields.next()?.into();
    let reason = fields.next().unwrap_or_default().into();
    Some((id, Status { state, reason }))
}

pub fn scancel(jobs: &[JobId], only_pending: bool) -> Command {
    let mut command = without_user_defaults("scancel").args(["--quiet"]);
    if only_pending {
        command = command.args(["--state=PENDING"]);
    }
    command.args(jobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_another_cluster_took_is_followed_there() {
        assert!(!parse_queue("7 REVOKED None")[&7].has_ended());
        for rows in ["7 REVOKED None\n7 COMPLETED None", "7 COMPLETED None\n7 REVOKED None"] {
            assert!(parse_queue(rows)[&7].has_succeeded());
        }
    }
}

//! The command lines of sbatch, squeue and scancel, and what they answer.

use crate::{
    config::Allocation,
    model::{Command, shell_join},
};
use camino::Utf8Path;
use std::collections::BTreeMap;

pub type JobId = u64;

const ENDS: [&str; 11] = [
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "DEADLINE",
    "PREEMPTED",
    "REVOKED",
    "SPECIAL_EXIT",
];
/// What squeue says of a job that Slurm has forgotten, if it is asked about no other.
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
        ENDS.contains(&self.state.as_str())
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
        let (cpus, after) = (
            cpus.map(|cpus| cpus.to_string()),
            (!self.after.is_empty()).then(|| format!("afterok:{}", list(self.after, ":"))),
        );
        let options = [
            ("partition", partition),
            ("account", account),
            ("time", time),
            ("cpus-per-task", &cpus),
            ("gpus", gpus),
            ("dependency", &after),
        ];
        let unfollowable = ["SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SLURM_CLUSTERS"]
            .into_iter()
            .filter(|name| std::env::var_os(name).is_some());
        // A job that is run again would tell its story twice.
        Command {
            env: unfollowable.map(|name| (name.into(), None)).collect(),
            ..Command::default()
        }
        .args(["sbatch", "--parsable", "--no-requeue", "--kill-on-invalid-dep=yes", "--export=ALL"])
        .args([
            format!("--job-name={}", self.name),
            format!("--output={}", self.output.as_str().replace('%', "%%")),
        ])
        .args(
            options
                .into_iter()
                .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))),
        )
        .args(args)
        .args([format!("--wrap=exec {}", shell_join(&self.command.argv))])
    }
}

/// Sites' filters may print lines of their own first. On a federation, `;` and the cluster follow
/// the number.
pub fn parse_id(answer: &str) -> Option<JobId> {
    answer.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok())
}

/// Without the user's defaults, which could hide a job or ask a question.
fn plainly(program: &str) -> Command {
    let start = format!("{}_", program.to_uppercase());
    let names = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| name.starts_with(&start));
    Command { env: names.map(|name| (name, None)).collect(), ..Command::new([program]) }
}

pub fn squeue(jobs: &[JobId]) -> Command {
    plainly("squeue").args([
        "--noheader",
        "--all",
        "--states=all",
        "--format=%i %T %r",
        &format!("--jobs={}", list(jobs, ",")),
    ])
}

pub fn parse_queue(answer: &str) -> BTreeMap<JobId, Status> {
    let row = |line: &str| {
        let mut fields = line.trim().splitn(3, ' ');
        Some((
            fields.next()?.parse().ok()?,
            Status {
                state: fields.next()?.into(),
                reason: fields.next().unwrap_or_default().into(),
            },
        ))
    };
    answer.lines().filter_map(row).collect()
}

pub fn scancel(jobs: &[JobId], only_pending: bool) -> Command {
    plainly("scancel").args(["--quiet"]).args(only_pending.then_some("--state=PENDING")).args(jobs)
}

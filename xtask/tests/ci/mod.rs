//! Running under GitHub Actions, and the workflows that `ci github` writes.

mod log;
mod pipelines;
mod workflow;

use crate::support::Sandbox;
use serde_json::Value;

impl Sandbox {
    /// Writes the workflow, and reads it back.
    fn workflow(&self, choice: &str) -> Value {
        let run = self.ok(&format!("ci github {choice}"));
        let file = run.stderr.lines().last().unwrap().trim().split_once(' ').unwrap().1;
        serde_norway::from_str(&self.read(file))
            .unwrap_or_else(|cause| panic!("{cause}:\n{}", self.read(file)))
    }
}

fn step<'a>(job: &'a Value, name: &str) -> &'a Value {
    crate::support::named(&job["steps"], name)
}

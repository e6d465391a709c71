//! Ruling out, before the tests run, the faults of a machine that would let them pass.

use crate::{
    config::Invocation,
    ecosystem::TestCheck,
    model::{Error, Event, Failure, Phase},
    plan::{ProjectTree, RunsIn},
    process::Exit,
    run::{
        context::TaskResult,
        job::{Job, PhaseLog},
    },
};
use std::time::Duration;

/// A launcher may wait for nodes that it will never get.
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn run(job: &Job, log: &PhaseLog, tree: &ProjectTree, check: &TestCheck) -> TaskResult {
    let invocation =
        Invocation { argv: check.argv.clone(), env: check.env.clone(), ..Invocation::default() };
    let command = job.bindings.invoke(job.unit, RunsIn::Tests, &invocation, 1).cwd(&tree.state);
    let ended = log.run(&command, &command, Some(TIME_LIMIT)).ok();
    job.run.cancel.check()?;

    let output: Vec<String> = ended.iter().flat_map(|ended| ended.output().all_lines()).collect();
    if (check.is_proved_by)(&output.join("\n")) {
        return Ok(());
    }
    match ended.filter(|ended| ended.exit == Exit::SUCCESS) {
        Some(ended) if check.is_fatal => Err(Box::new(Failure {
            excerpt: ended.output().tail(15),
            log: Some(ended.log),
            command: Some(ended.shown),
            ..Failure::new(check.failure.clone())
        })),
        Some(_) => {
            job.run.tell(Event::Warning(check.failure.clone()));
            Ok(())
        }
        None => {
            let message = format!("xtask couldn't check {} for {}", check.claim, job.label());
            let help = format!("its attempt is at the top of {}", job.log_of(Phase::Test));
            job.run.tell(Event::Warning(Error::input(message).help(help)));
            Ok(())
        }
    }
}

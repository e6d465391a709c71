//! The flags of the commands that run a plan, and running one by them.

use super::{
    ending::Ending, global::Global, paths::output_file, selection_args::SelectionArgs, word::word,
};
use crate::{
    engine::{BuildRequest, Executor, InPlace, Selection},
    model::{Error, Phase, Result, Reuse, variable},
    plan::Goal,
    report::{self, Invocation, Ledger},
    run::{Inspection, Options, TestChoice, TestMode},
    source::PinMode,
};
use camino::Utf8PathBuf;
use clap::Args;
use std::io::Write;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// How many jobs to run at once, across all builds and tests [default: the available cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// After a failure, continue with everything that doesn't depend on it
    #[arg(short, long)]
    keep_going: bool,
    /// Never use the network
    #[arg(long)]
    offline: bool,
    /// Fail if xtask.lock lacks a pin
    #[arg(long)]
    locked: bool,
    /// Build projects from empty directories
    #[arg(long)]
    fresh: bool,
    /// Reuse projects' builds and passed tests whose inputs are unchanged, and
    /// save new ones
    #[arg(long, value_name = "WHAT", value_parser = word::<Reuse>())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    reuse: Option<Reuse>,
    /// Write the dependencies, and what `--reuse` saves, to the remote cache
    #[arg(long)]
    push: bool,
    /// Where to build and test
    #[arg(long = "on", value_name = "WHERE", default_value = "local")]
    #[arg(value_parser = word::<Executor>())]
    executor: Executor,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    report: Option<Utf8PathBuf>,
    /// Write a JUnit report of all variants
    #[arg(long, value_name = "FILE")]
    junit: Option<Utf8PathBuf>,
    /// Write a page with the results and a timeline
    #[arg(long, value_name = "FILE")]
    html: Option<Utf8PathBuf>,
}

type Render = fn(&Ledger) -> String;

/// What a command's own flags ask of a run.
pub struct RunRequest {
    pub goal: Goal,
    pub tests: TestChoice,
    pub targets: Vec<String>,
    /// This holds those flags again, as words for the command that repeats a failure.
    pub invocation: Invocation,
}

impl RunRequest {
    pub fn new(goal: Goal) -> Self {
        let tests = TestChoice::default();
        Self { goal, tests, targets: Vec::new(), invocation: Invocation::default() }
    }
}

impl RunArgs {
    /// Returns with its ending what the run saw of its tests, if it only looked at them.
    pub fn run(
        &self,
        global: &Global,
        selection_args: &SelectionArgs,
        RunRequest { goal, tests, targets, invocation }: RunRequest,
    ) -> Result<(Ending, Vec<Inspection>)> {
        if tests.mode != TestMode::Run && self.executor != Executor::Local {
            return Err(Error::input("tests can be listed and debugged only on this machine")
                .help(
                    "drop `--on`; for a debugger, run the command in an allocation of your own",
                ));
        }
        let documents = self.open_documents()?;
        let mut overrides = selection_args.override_words();
        if let Some(file) = &global.manifest {
            overrides.extend(["--manifest".into(), file.to_string()]);
        }
        let invocation =
            Invocation { program: own_name(), overrides, targets: targets.clone(), ..invocation };
        let reporter = global.reporter().repeating(invocation);
        if tests.mode != TestMode::Run {
            reporter.omit_summary();
        }
        let options = Options {
            jobs: self.jobs.map(usize::from),
            keep_going: self.keep_going,
            offline: self.offline,
            fresh: self.fresh,
            reuse: self.reuse,
            push: self.push,
            verbose: global.verbose,
            live: reporter.is_live(),
            tests,
            targets,
            pin_mode: self.pin_mode(goal),
        };
        let result = global.workspace().and_then(|workspace| {
            let request = BuildRequest {
                selection: Selection {
                    in_place: self.in_place(goal),
                    ..selection_args.selection()?
                },
                goal,
                executor: self.executor,
                options,
            };
            workspace.build(&request, &|event| reporter.handle(event))
        });

        let ledger = reporter.finish(result.as_ref().err().cloned());
        for (mut file, render) in documents {
            file.write_all(render(&ledger).as_bytes())?;
        }
        report::write_coverage(&ledger)?;
        report::add_to_job_summary(&ledger);
        Ok((ledger.failure_kind().into(), result.unwrap_or_default()))
    }

    fn in_place(&self, goal: Goal) -> InPlace {
        if self.push || self.executor != Executor::Local || goal == Goal::Until(Phase::Fetch) {
            InPlace::Never
        } else if self.fresh {
            InPlace::Afresh
        } else {
            InPlace::Allowed
        }
    }

    fn pin_mode(&self, goal: Goal) -> PinMode {
        match goal {
            Goal::TestWithoutBuilding => PinMode::Look,
            _ if self.locked => PinMode::Locked,
            _ => PinMode::Add,
        }
    }

    /// The reports are opened first, so that an old one can't outlive a failed run, and a bad path
    /// doesn't waste one.
    fn open_documents(&self) -> Result<Vec<(fs_err::File, Render)>> {
        let wanted: [(_, Render); 3] = [
            (&self.report, report::json),
            (&self.junit, report::junit),
            (&self.html, report::html),
        ];
        let mut documents = Vec::new();
        for (typed, render) in wanted {
            if let Some(typed) = typed {
                documents.push((create_report(typed.as_str())?, render));
            }
        }
        Ok(documents)
    }
}

fn own_name() -> Vec<String> {
    match variable("CARGO_MANIFEST_DIR") {
        Some(_) => vec!["cargo".into(), "xtask".into()],
        None => vec!["xtask".into()],
    }
}

fn create_report(typed: &str) -> Result<fs_err::File> {
    let file = output_file(typed)?;
    let folder = file.parent().unwrap_or(&file);
    fs_err::create_dir_all(folder).and_then(|()| fs_err::File::create(&file)).map_err(|cause| {
        Error::input(format!("can't write a report: {cause}"))
            .help("name a file in a directory that you can write to")
    })
}

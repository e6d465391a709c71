use super::{
    ending::Ending,
    global::Global,
    inspections,
    run_args::{RunArgs, RunRequest},
    selection_args::SelectionArgs,
};
use crate::{
    driver::ctest::{self, Filters},
    model::{Phase, Result},
    plan::Goal,
    report::Invocation,
    run::{Shard, TestChoice, TestMode},
};

/// Run some or all tests, after bringing the build up to date
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask test solver
  xtask test --list
  xtask test --preset asan solver.converges --debug
  xtask test --shard 2/4 --no-build
  xtask test --rerun-failed -- --verbose")]
pub struct Test {
    /// Run the tests whose names match, building only what they need
    #[arg(value_name = "PATTERN", value_parser = regex, conflicts_with = "filter")]
    patterns: Vec<String>,
    /// List the tests, with their labels and last results
    #[arg(long)]
    list: bool,
    /// Print the list as JSON
    #[arg(long, requires = "list")]
    json: bool,
    /// Open the one chosen test in gdb, lldb or XTASK_DEBUGGER
    #[arg(long, conflicts_with_all = ["list", "repeat"])]
    debug: bool,
    /// Run the tests whose names match, after a full build
    #[arg(short = 'R', long, value_name = "REGEX", value_parser = regex)]
    filter: Option<String>,
    /// Skip the tests whose names match
    #[arg(short = 'E', long, value_name = "REGEX", value_parser = regex)]
    exclude: Option<String>,
    /// Run the tests with a matching label; can be repeated
    #[arg(short = 'L', long = "label", value_name = "REGEX", value_parser = regex)]
    labels: Vec<String>,
    /// Skip the tests with a matching label; can be repeated
    #[arg(long = "exclude-label", value_name = "REGEX", value_parser = regex)]
    exclude_labels: Vec<String>,
    /// Split each suite into N parts, and run part I (from 1)
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run the tests that failed last time
    #[arg(long)]
    rerun_failed: bool,
    /// Run the tests N times, or until one fails
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Test an existing build, without building
    #[arg(long, conflicts_with = "fresh")]
    no_build: bool,
    /// More arguments for ctest
    #[arg(last = true, value_name = "CTEST ARGS")]
    ctest_args: Vec<String>,
    #[command(flatten)]
    selection_args: SelectionArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

fn regex(text: &str) -> std::result::Result<String, String> {
    match regex_lite::Regex::new(text) {
        Ok(_) => Ok(text.into()),
        Err(cause) => {
            Err(format!("{cause}; it is a regular expression, so write `.*` for any text"))
        }
    }
}

impl Test {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let tests = self.choice();
        let mode = tests.mode;
        let goal = if self.no_build {
            Goal::TestWithoutBuilding
        } else if self.patterns.is_empty() && mode == TestMode::Run {
            Goal::Until(Phase::Test)
        } else {
            Goal::ChosenTests
        };
        let request = RunRequest { tests, invocation: self.invocation(), ..RunRequest::new(goal) };
        let (ending, found) = self.run_args.run(global, &self.selection_args, request)?;
        match mode {
            _ if ending != Ending::Success => Ok(ending),
            TestMode::Run => Ok(ending),
            TestMode::List | TestMode::Print => inspections::print(global, found, self.json),
            TestMode::Debug => inspections::debug(global, found),
        }
    }

    fn choice(&self) -> TestChoice {
        let mode = if self.list {
            TestMode::List
        } else if self.debug {
            TestMode::Debug
        } else if ctest::only_prints(&self.ctest_args) {
            TestMode::Print
        } else {
            TestMode::Run
        };
        let any_pattern = (!self.patterns.is_empty()).then(|| self.patterns.join("|"));
        TestChoice {
            mode,
            must_run_a_test: mode == TestMode::Run,
            requires_tests: true,
            filters: Filters {
                name: any_pattern.or(self.filter.clone()),
                exclude: self.exclude.clone(),
                labels: self.labels.clone(),
                exclude_labels: self.exclude_labels.clone(),
            },
            shard: self.shard,
            rerun_failed: self.rerun_failed,
            repeat: self.repeat as usize,
            ctest_args: self.ctest_args.clone(),
        }
    }

    fn invocation(&self) -> Invocation {
        let flags = |flag: &str, values: &[String]| -> Vec<String> {
            values.iter().map(|value| format!("{flag}={value}")).collect()
        };
        let mut name_filters = flags("--filter", self.filter.as_slice());
        name_filters.extend(self.shard.map(|shard| format!("--shard={shard}")));
        // These replace the manifest's filters, which might leave a failed test out.
        let mut others = flags("--exclude", self.exclude.as_slice());
        others.extend(flags("--label", &self.labels));
        others.extend(flags("--exclude-label", &self.exclude_labels));
        if self.repeat > 1 {
            others.push(format!("--repeat={}", self.repeat));
        }
        if !self.ctest_args.is_empty() {
            others.push("--".into());
            others.extend(self.ctest_args.iter().cloned());
        }
        let patterns = self.patterns.clone();
        Invocation { patterns, name_filters, other_test_words: others, ..Invocation::default() }
    }
}

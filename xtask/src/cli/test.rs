use super::{ending::Ending, global::Global, run_args::RunArgs, selection_args::SelectionArgs};
use crate::{
    driver::ctest::Filters,
    model::{Phase, Result},
    plan::Goal,
    run::{Shard, TestChoice},
};

/// Run some or all tests, after bringing the build up to date
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask test --preset asan -R solver
  xtask test --shard 2/4 --no-build
  xtask test --rerun-failed -- --verbose")]
pub struct Test {
    /// Only tests whose name matches
    #[arg(short = 'R', long, value_name = "REGEX", value_parser = regex)]
    filter: Option<String>,
    /// No tests whose name matches
    #[arg(short = 'E', long, value_name = "REGEX", value_parser = regex)]
    exclude: Option<String>,
    /// Only tests with a label that matches any of these
    #[arg(short = 'L', long = "label", value_name = "REGEX", value_parser = regex)]
    labels: Vec<String>,
    /// No tests with a label that matches any of these
    #[arg(long = "exclude-label", value_name = "REGEX", value_parser = regex)]
    exclude_labels: Vec<String>,
    /// Only the Ith of N parts of each suite, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Only tests that failed when they last ran
    #[arg(long)]
    rerun_failed: bool,
    /// Run the tests N times, or until one fails
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Test what is built already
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
        let choice = TestChoice {
            must_run_a_test: true,
            requires_tests: true,
            filters: Filters {
                name: self.filter,
                exclude: self.exclude,
                labels: self.labels,
                exclude_labels: self.exclude_labels,
            },
            shard: self.shard,
            rerun_failed: self.rerun_failed,
            repeat: self.repeat as usize,
            ctest_args: self.ctest_args,
        };
        let goal = if self.no_build { Goal::TestWithoutBuilding } else { Goal::Until(Phase::Test) };
        self.run_args.run(global, &self.selection_args, goal, choice)
    }
}

use super::{
    ending::Ending,
    global::Global,
    run_args::{RunArgs, RunRequest},
    selection_args::SelectionArgs,
    word::word,
};
use crate::{
    model::{Error, Phase, Result, shell_quote},
    plan::Goal,
    run::TestChoice,
};

/// Build the dependencies, then configure, build, install and test the projects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask build --preset asan+ubsan
  xtask build --preset cmake:dev --until build
  xtask build --target solver
  xtask build --matrix ci --keep-going --html report.html
  xtask build --matrix gpus --on slurm")]
pub struct Build {
    /// Stop after this phase
    #[arg(long, value_name = "PHASE", default_value = "test", value_parser = word::<Phase>())]
    until: Phase,
    /// Build only this CMake target, then stop; can be repeated
    #[arg(long = "target", value_name = "NAME", conflicts_with_all = ["until", "require_tests"])]
    targets: Vec<String>,
    /// A word without a flag is a common slip, which gets a better answer than clap's
    #[arg(hide = true)]
    stray: Option<String>,
    /// Fail if a project defines no tests, instead of warning
    #[arg(long)]
    require_tests: bool,
    #[command(flatten)]
    selection_args: SelectionArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Build {
    pub fn run(self, global: &Global) -> Result<Ending> {
        if let Some(word) = &self.stray {
            let word = shell_quote(word);
            return Err(Error::input(format!("`{word}` needs a flag in front of it")).help(
                format!(
                    "write `-p {word}` for a preset, `--target {word}` for a target, or \
                 `--only {word}` for a package"
                ),
            ));
        }
        let goal = if self.targets.is_empty() { Goal::Until(self.until) } else { Goal::Targets };
        let tests = TestChoice { requires_tests: self.require_tests, ..TestChoice::default() };
        let request = RunRequest { tests, targets: self.targets, ..RunRequest::new(goal) };
        let (ending, _) = self.run_args.run(global, &self.selection_args, request)?;
        Ok(ending)
    }
}

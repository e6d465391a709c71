use super::{ending::Ending, global::Global, paths::current_folder};
use crate::{
    config::Manifest,
    interop::{self, CiSystem},
    model::{Event, Result},
};

/// Generate a GitHub Actions workflow or a GitLab pipeline
#[derive(clap::Subcommand)]
pub enum Ci {
    /// Write a GitHub Actions workflow, with a job for each variant
    #[command(after_help = "Examples:
  xtask ci github --matrix ci
  xtask ci github --matrix ci --check")]
    Github(CiArgs),
    /// Write .gitlab-ci.yml, or a file for your own to include
    #[command(after_help = "Examples:
  xtask ci gitlab --matrix ci --matrix nightly
  xtask ci gitlab --matrix ci --matrix nightly --check")]
    Gitlab(CiArgs),
}

#[derive(clap::Args)]
pub struct CiArgs {
    /// A variant; repeat it for several
    #[arg(short, long = "preset", value_name = "VARIANT")]
    presets: Vec<String>,
    /// Every variant of a matrix; repeat it for several
    #[arg(short, long = "matrix", value_name = "NAME")]
    matrices: Vec<String>,
    /// Write nothing, and fail if the file is out of date
    #[arg(long)]
    check: bool,
}

impl Ci {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let (system, CiArgs { presets, matrices, check }) = match self {
            Self::Github(arguments) => (CiSystem::GitHub, arguments),
            Self::Gitlab(arguments) => (CiSystem::GitLab, arguments),
        };
        let manifest = Manifest::find_shared(global.manifest.as_deref(), &current_folder()?)?;
        let events = global.events();
        let mut warnings = Vec::new();
        for file in interop::ci_files(system, &manifest, &presets, &matrices, &mut warnings)? {
            let has_written = file.bring_up_to_date(check)?;
            // The warnings are for whoever writes the file.
            if !check {
                warnings.drain(..).map(Event::Warning).for_each(&events);
            }
            events(Event::status(if has_written { "Wrote" } else { "Fresh" }, file.path));
        }
        Ok(Ending::Success)
    }
}

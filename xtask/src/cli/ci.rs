use super::{ending::Ending, global::Global, paths::current_folder};
use crate::{
    config::Manifest,
    engine::Selection,
    files,
    interop::Workflow,
    model::{Error, Event, Result},
};

/// Write a CI system's own file from the manifest
#[derive(clap::Subcommand)]
pub enum Ci {
    /// Write a GitHub Actions workflow, with a job for each variant
    #[command(after_help = "Examples:
  xtask ci github --matrix ci
  xtask ci github --matrix ci --check")]
    Github {
        /// A variant; repeat it for several
        #[arg(short, long = "preset", value_name = "VARIANT")]
        presets: Vec<String>,
        /// Every variant of a matrix
        #[arg(short, long = "matrix", value_name = "NAME")]
        matrices: Vec<String>,
        /// Write nothing, and fail if the file is out of date
        #[arg(long)]
        check: bool,
    },
}

impl Ci {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let Self::Github { presets, matrices, check } = self;
        let manifest = Manifest::find_shared(global.manifest.as_deref(), &current_folder()?)?;
        let selection = Selection { presets, matrices, ..Selection::default() };
        // The file is everybody's, so one user's XTASK_PRESET has no say in it.
        let variants = if selection.is_empty() {
            vec![manifest.default_variant().into()]
        } else {
            selection.variant_names(&manifest)?
        };
        let workflow =
            Workflow::new(&manifest, &variants, &selection.presets, &selection.matrices)?;
        let has_written = bring_up_to_date(&workflow, check)?;

        let events = global.events();
        if !check && manifest.ci()?.install.is_empty() {
            let warning = Error::input(
                "the workflow installs xtask from Cargo's registry, where this version isn't \
                 published",
            );
            let help = "set `ci.install` to a command that installs it, and run this again";
            events(Event::Warning(warning.help(help)));
        }
        events(Event::status(if has_written { "Wrote" } else { "Fresh" }, workflow.file));
        Ok(Ending::Success)
    }
}

/// Returns whether the file had to be written.
fn bring_up_to_date(workflow: &Workflow, only_check: bool) -> Result<bool> {
    let Workflow { file, text, command } = workflow;
    let mut problem = "is missing";
    if let Ok(present) = files::read_lossy(file) {
        // A checkout on Windows may have changed its line ends.
        let present = present.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if present == *text {
            return Ok(false);
        }
        if !Workflow::is_generated(&present) {
            return Err(Error::input(format!("{file} wasn't written by xtask"))
                .help("rename it, and run this again"));
        }
        problem = "is out of date";
    }
    if only_check {
        return Err(Error::failed(format!("{file} {problem}"))
            .help(format!("run `{command}`, and commit the file")));
    }
    files::rewrite(file, text)?;
    Ok(true)
}

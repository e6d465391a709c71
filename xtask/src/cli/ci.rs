use super::{Ending, Global, current_folder};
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
    #[command(
        after_help = "Examples:\n  xtask ci github --matrix ci\n  xtask ci github --matrix ci --check"
    )]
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
        let (Self::Github { presets, matrices, check }, manifest) =
            (self, Manifest::find_shared(global.manifest.as_deref(), &current_folder()?)?);
        let selection = Selection { presets, matrices, ..Selection::default() };
        let variants = selection.variant_names(&manifest)?;
        let Workflow { file, text, command } =
            Workflow::new(&manifest, &variants, &selection.presets, &selection.matrices)?;
        // A checkout on Windows may have changed its line ends.
        let present = files::read_lossy(&file)
            .ok()
            .map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let verb = match present {
            Some(present) if present == text => "Fresh",
            Some(present) if !Workflow::is_generated(&present) => {
                return Err(Error::input(format!("{file} wasn't written by xtask"))
                    .help("rename it, and run this again"));
            }
            present if check => {
                let problem = if present.is_some() { "is out of date" } else { "is missing" };
                return Err(Error::failed(format!("{file} {problem}"))
                    .help(format!("run `{command}`, and commit the file")));
            }
            _ => files::rewrite(&file, &text).map(|()| "Wrote")?,
        };
        if !check && manifest.ci()?.install.is_empty() {
            let warning = Error::input(
                "the workflow installs xtask from Cargo's registry, where this version isn't published",
            );
            global.events()(Event::Warning(
                warning.help("set `ci.install` to a command that installs it, and run this again"),
            ));
        }
        global.events()(Event::status(verb, file));
        Ok(None)
    }
}

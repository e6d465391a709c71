//! The flags that choose variants and change them.

use super::{global::Global, paths::current_folder};
use crate::{
    config::Overrides,
    engine::{InPlace, Pinning, Selection, Workspace},
    files,
    model::{Phase, Result},
    plan::{Goal, Plan},
    source::PinMode,
};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionArgs {
    /// Presets and variables joined by `+`, as in clang+asan+kokkos=4.5.01; repeat it for several
    /// variants
    #[arg(short, long = "preset", value_name = "VARIANT")]
    pub presets: Vec<String>,
    /// Every variant of a matrix
    #[arg(short, long = "matrix", value_name = "NAME")]
    pub matrices: Vec<String>,
    /// Build only this package and what it needs; can be repeated
    #[arg(long, value_name = "PACKAGE")]
    only: Vec<String>,
    /// A CMake option for projects
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = pair)]
    defines: Vec<(String, String)>,
    /// Take a package's source from a local directory
    #[arg(long = "source", value_name = "PACKAGE=DIR", value_parser = pair)]
    sources: Vec<(String, String)>,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write a name, `=` and a value"),
    }
}

impl SelectionArgs {
    pub fn selection(&self) -> Result<Selection> {
        let cwd = current_folder()?;
        let sources = self.sources.iter();
        let sources = sources.map(|(name, folder)| (name.clone(), files::user_path(&cwd, folder)));
        Ok(Selection {
            presets: self.presets.clone(),
            matrices: self.matrices.clone(),
            overrides: Overrides {
                defines: self.defines.clone(),
                sources: sources.collect(),
                only: self.only.clone(),
            },
            in_place: InPlace::Never,
        })
    }

    /// Returns the flags that change what a variant is, as they were typed.
    pub fn override_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (name, value) in &self.defines {
            words.push(format!("-D{name}={value}"));
        }
        for (name, folder) in &self.sources {
            words.extend(["--source".into(), format!("{name}={folder}")]);
        }
        words
    }

    pub fn plan(&self, global: &Global, until: Phase, mode: PinMode) -> Result<(Workspace, Plan)> {
        plan_for(global, &self.selection()?, until, mode)
    }

    /// Plans without the network, for commands that only look at what a build here would do.
    pub fn look(&self, global: &Global, until: Phase) -> Result<(Workspace, Plan)> {
        let selection = Selection { in_place: InPlace::Allowed, ..self.selection()? };
        plan_for(global, &selection, until, PinMode::Look)
    }

    /// Refuses a variant that this machine can't build, since its keys wouldn't be the real ones.
    pub fn plan_with_keys(&self, global: &Global, mode: PinMode) -> Result<(Workspace, Plan)> {
        let (workspace, plan) = self.plan(global, Phase::Install, mode)?;
        if let Some(problem) = plan.variants.iter().find_map(|variant| variant.problems.first()) {
            return Err(problem.clone());
        }
        Ok((workspace, plan))
    }
}

fn plan_for(
    global: &Global,
    selection: &Selection,
    until: Phase,
    mode: PinMode,
) -> Result<(Workspace, Plan)> {
    let workspace = global.workspace()?;
    let plan =
        workspace.plan(selection, Goal::Until(until), Pinning::all(mode), &global.events())?;
    Ok((workspace, plan))
}

//! The flags that several commands share.

use super::{Ending, Global, current_folder};
use crate::{
    config::Overrides,
    engine::{Executor, Selection, Workspace},
    files,
    model::{Error, Phase, Result, Word},
    plan::Plan,
    report::{self, Ledger},
    run::{Options, TestChoice},
    source::PinMode,
};
use camino::Utf8PathBuf;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use std::io::Write;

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
    /// Only this package, with what it needs
    #[arg(long, value_name = "PACKAGE")]
    only: Vec<String>,
    /// A CMake option for projects
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = pair)]
    defines: Vec<(String, String)>,
    /// Take a package's source from a local folder
    #[arg(long = "source", value_name = "PACKAGE=DIR", value_parser = pair)]
    sources: Vec<(String, String)>,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("write a name, `=` and a value")
}

/// A slip such as `--report xtask.toml` must not cost the manifest.
pub fn output_file(typed: &str) -> Result<Utf8PathBuf> {
    let file = files::user_path(&current_folder()?, typed);
    match file.extension() {
        Some(kind @ ("toml" | "lock")) => Err(Error::input(format!(
            "{typed} would be overwritten, but xtask reads .{kind} files"
        ))
        .help("name the file to write; a manifest goes after `--manifest`")),
        _ => Ok(file),
    }
}

pub fn word<W: Word + Send + Sync>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::WORDS)
        .try_map(|word| W::from_word(&word).ok_or("it is not one of the choices"))
}

impl SelectionArgs {
    pub fn selection(&self) -> Result<Selection> {
        let cwd = current_folder()?;
        let sources = self
            .sources
            .iter()
            .map(|(name, folder)| (name.clone(), files::user_path(&cwd, folder)))
            .collect();
        let overrides =
            Overrides { defines: self.defines.clone(), sources, only: self.only.clone() };
        Ok(Selection { presets: self.presets.clone(), matrices: self.matrices.clone(), overrides })
    }

    /// For commands that need the real keys, and so refuse a variant that this machine can't build.
    pub fn with_keys(
        &self,
        global: &Global,
        options: &Options,
        mode: PinMode,
    ) -> Result<(Workspace, Plan)> {
        let workspace = global.workspace()?;
        let plan = workspace.plan(&self.selection()?, options, &|_| mode, &global.events())?;
        plan.variants
            .iter()
            .find_map(|variant| variant.problems.first().cloned())
            .map_or(Ok(()), Err)?;
        Ok((workspace, plan))
    }

    /// Plans without the network, for commands that only look.
    pub fn look(&self, global: &Global, options: &Options) -> Result<(Workspace, Plan)> {
        let workspace = global.workspace()?;
        let plan =
            workspace.plan(&self.selection()?, options, &|_| PinMode::Look, &global.events())?;
        Ok((workspace, plan))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// The most jobs at once, over all builds and tests [default: the cores that this process may
    /// use]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// Go on with whatever doesn't need what failed
    #[arg(short, long)]
    keep_going: bool,
    /// Never use the network
    #[arg(long)]
    offline: bool,
    /// Fail if xtask.lock lacks a pin
    #[arg(long)]
    locked: bool,
    /// Build projects from empty folders
    #[arg(long)]
    fresh: bool,
    /// Write the dependencies to the remote cache
    #[arg(long)]
    push: bool,
    /// Where to build and test
    #[arg(long = "on", value_name = "WHERE", default_value = "local", value_parser = word::<Executor>())]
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

impl RunArgs {
    pub fn run(
        &self,
        global: &Global,
        selection_args: &SelectionArgs,
        until: Phase,
        tests: TestChoice,
    ) -> Result<Ending> {
        let documents = self.open_documents()?;
        let reporter = global.reporter();
        let mode = match (tests.no_build, self.locked) {
            (true, _) => PinMode::Look,
            (_, true) => PinMode::Locked,
            _ => PinMode::Add,
        };
        let options = Options {
            jobs: self.jobs.map(usize::from),
            keep_going: self.keep_going,
            offline: self.offline,
            fresh: self.fresh,
            push: self.push,
            verbose: global.verbose,
            live: reporter.is_live(),
            until,
            tests,
        };
        let build = || {
            global.workspace()?.build(
                &selection_args.selection()?,
                &options,
                mode,
                self.executor,
                &|event| reporter.handle(event),
            )
        };
        let ending = build().err();
        let ledger = reporter.finish(ending);
        for (mut file, render) in documents {
            file.write_all(render(&ledger).as_bytes())?;
        }
        report::add_to_job_summary(&ledger);
        Ok(ledger.failure_kind())
    }

    /// Opened first, so that an old report can't outlive a failed run, and a bad path doesn't waste
    /// one.
    fn open_documents(&self) -> Result<Vec<(fs_err::File, Render)>> {
        let wanted: [(_, Render); 3] = [
            (&self.report, report::json),
            (&self.junit, report::junit),
            (&self.html, report::html),
        ];
        let open = |typed: &Utf8PathBuf| {
            let file = output_file(typed.as_str())?;
            let created = fs_err::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs_err::File::create(&file));
            created.map_err(|cause| {
                Error::input(format!("can't write a report: {cause}"))
                    .help("name a file in a folder that you can write to")
            })
        };
        wanted
            .into_iter()
            .filter_map(|(file, render)| Some(open(file.as_ref()?).map(|file| (file, render))))
            .collect()
    }
}

//! A run's stages in order: resolve, pin and probe, plan, run.

use crate::{
    config::{CompilerName, Machine, Manifest, Overrides, Settings, Variant},
    files,
    host::Host,
    model::{Error, Event, Events, Phase, Result, count},
    plan::{self, Compilers, Plan, Planner},
    run::{Options, Run},
    source::{PinMode, Pins, Sources},
    store::{DEFAULT_SIZE_LIMIT, Limits, Store},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

pub struct Workspace {
    pub manifest: Manifest,
    pub store: Store,
    pub host: Host,
    pub build_root: Utf8PathBuf,
}

/// Which variants, and what the command line changes in them.
#[derive(Clone, Default)]
pub struct Selection {
    pub presets: Vec<String>,
    pub matrices: Vec<String>,
    pub overrides: Overrides,
}

impl Workspace {
    pub fn open(manifest: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        let (manifest, store) = (Manifest::find(manifest, cwd)?, Store::locate(cwd)?);
        let named = std::env::var("XTASK_BUILD_DIR").ok().filter(|folder| !folder.is_empty());
        let build_root =
            files::real_path(&named.map_or_else(|| manifest.root.join("build"), |typed| files::user_path(cwd, &typed)));
        Ok(Self { host: Host::new(&store, &manifest.root), manifest, store, build_root })
    }

    pub fn variant_names(&self, selection: &Selection) -> Result<Vec<String>> {
        let mut names = selection.presets.clone();
        for matrix in &selection.matrices {
            names.extend(self.manifest.matrix(matrix)?);
        }
        names.extend(names.is_empty().then(|| self.manifest.default_variant().to_owned()));
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.trim().to_owned()));
        Ok(names)
    }

    pub fn resolve(&self, selection: &Selection) -> Result<Vec<Variant>> {
        let resolve = |name: &String| self.manifest.resolve(name, &selection.overrides, self);
        let variants: Vec<Variant> = self.variant_names(selection)?.iter().map(resolve).collect::<Result<_>>()?;
        check_selection(&variants, &selection.overrides.only)?;
        Ok(variants)
    }

    /// `mode` says how to pin the source of the package that it is given.
    pub fn plan(
        &self,
        selection: &Selection,
        options: &Options,
        mode: &dyn Fn(&str) -> PinMode,
        events: Events,
    ) -> Result<Plan> {
        let (variants, only, root) = (self.resolve(selection)?, &selection.overrides.only, &self.manifest.root);
        let planner = Planner {
            facts: &self.host,
            root,
            build_root: &self.build_root,
            store_root: self.store.root(),
            is_store_writable: self.store.is_writable(),
            until: options.until,
            only,
        };
        variants.iter().try_for_each(Planner::check)?;

        let mut pins = Pins::open(Sources { store: &self.store, root, offline: options.offline, events })?;
        let mut plan = Plan::default();
        let planned = variants.into_iter().try_for_each(|variant| {
            let mut sources = BTreeMap::new();
            for package in variant.selected(only).filter(|package| package.local_folder().is_none()) {
                let limit = package.settings.timeouts.get(&Phase::Fetch).copied();
                sources.extend(
                    pins.pin(&package.name, &package.source, mode(&package.name), limit)?
                        .map(|pinned| (package.name.clone(), pinned)),
                );
            }
            planner.add(&mut plan, &variant, &sources)
        });
        pins.save()?;
        planned?;
        crate::process::check_interrupt()?;
        for variant in &mut plan.variants {
            let Some(command) =
                variant.problems.first().and_then(|_| plan::install_command(&self.host, &variant.system_packages))
            else {
                continue;
            };
            let missing = variant
                .problems
                .iter_mut()
                .filter(|problem| problem.help.as_ref().is_some_and(|help| help.starts_with("install")));
            missing.for_each(|problem| {
                problem.help =
                    problem.help.take().map(|help| format!("{help}\nthe packages for this variant: {command}"))
            });
        }
        Ok(plan)
    }

    pub fn run<'a>(&'a self, plan: &'a Plan, options: &'a Options, events: Events<'a>) -> Run<'a> {
        Run { plan, store: &self.store, facts: &self.host, root: &self.manifest.root, options, events }
    }

    /// The whole pipeline. What fails in it is told as events; an error means that it couldn't start or was interrupted.
    pub fn build(&self, selection: &Selection, options: &Options, mode: PinMode, events: Events) -> Result<()> {
        let size_limit = self.size_limit()?;
        let plan = self.plan(selection, options, &|_| mode, events)?;
        events(Event::Planned(plan.outline()));
        plan.warnings.iter().for_each(|warning| events(Event::Warning(warning.clone())));
        let goes_on =
            options.until == Phase::Fetch || options.tests.no_build || (options.keep_going && plan.variants.len() > 1);
        if let Some(problem) = plan
            .variants
            .iter()
            .filter(|variant| !goes_on && !variant.allow_failure)
            .find_map(|variant| variant.problems.first())
        {
            return Err(problem.clone());
        }
        self.run(&plan, options, events).execute(&|| match self
            .store
            .collect(Limits { size: Some(size_limit), age: None }, false)
        {
            Ok(removed) if removed.is_empty() => {}
            Ok(removed) => events(Event::Note(format!(
                "removed {} from the cache, to keep it under {}",
                count(removed.len(), "old item"),
                bytesize::ByteSize(size_limit)
            ))),
            Err(error) => events(Event::Warning(error.context("the cache couldn't be trimmed"))),
        })
    }

    pub fn size_limit(&self) -> Result<u64> {
        Ok(size_limit_from_environment()?.or(self.manifest.cache_size_limit()?).unwrap_or(DEFAULT_SIZE_LIMIT))
    }
}

pub fn size_limit_from_environment() -> Result<Option<u64>> {
    let text = std::env::var("XTASK_CACHE_MAX_SIZE").ok().filter(|text| !text.is_empty());
    text.map(|text| crate::config::size(&text).map_err(|error| error.context("XTASK_CACHE_MAX_SIZE"))).transpose()
}

impl Machine for Workspace {
    fn cxx_compiler(&self, settings: &Settings) -> Option<CompilerName> {
        Compilers::cxx_name(&self.host, &self.manifest.root, settings)
    }
}

fn check_selection(variants: &[Variant], only: &[String]) -> Result<()> {
    let mut folders = BTreeMap::new();
    for variant in variants {
        if let Some(other) = folders.insert(&variant.folder, &variant.name) {
            let message =
                format!("the variants `{other}` and `{}` would share the folder {}", variant.name, variant.folder);
            return Err(Error::input(message).help("run them apart, or rename a preset"));
        }
    }
    let takes_part =
        |name: &String| variants.iter().any(|variant| variant.packages.iter().any(|package| package.name == *name));
    match only.iter().find(|name| !takes_part(name)) {
        Some(name) => Err(Error::input(format!("`{name}` takes no part in the chosen variants")).help(
            "a dependency must be needed, and a project not be left out by `projects` or a condition; see `xtask show`",
        )),
        None => Ok(()),
    }
}

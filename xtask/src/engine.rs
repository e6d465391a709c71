//! A run's stages in order: resolve, pin and probe, plan, run.

use crate::{
    config::{CompilerName, Machine, Manifest, Overrides, Settings, Variant},
    files,
    host::Host,
    model::{
        Cancel, ContainerEngine, Error, Event, Events, Facts, Phase, Result, count, variable, words,
    },
    plan::{Launcher, Plan, Planner, ProjectTree},
    remote::Remote,
    run::{Options, Run},
    source::{PinMode, Pins, Sources},
    store::{DEFAULT_SIZE_LIMIT, Limits, Store},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

pub struct Workspace {
    pub manifest: Manifest,
    pub store: Store,
    pub remote: Option<Remote>,
    pub facts: Box<dyn Facts>,
    pub build_root: Utf8PathBuf,
    pub cancel: Cancel,
}

words!(Executor { Local = "local", Slurm = "slurm" });

/// Which variants, and what the command line changes in them.
#[derive(Clone, Default)]
pub struct Selection {
    pub presets: Vec<String>,
    pub matrices: Vec<String>,
    pub overrides: Overrides,
}

impl Selection {
    pub fn variant_names(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let mut names = self.presets.clone();
        for matrix in &self.matrices {
            names.extend(manifest.matrix(matrix)?);
        }
        names.extend(names.is_empty().then(|| manifest.default_variant().to_owned()));
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.trim().to_owned()));
        Ok(names)
    }
}

impl Workspace {
    pub fn open(manifest: Option<&Utf8Path>, cwd: &Utf8Path, cancel: &Cancel) -> Result<Self> {
        let (manifest, store) = (Manifest::find(manifest, cwd)?, Store::locate(cwd)?);
        let named = variable("XTASK_BUILD_DIR");
        let build_root = files::real_path(&named.map_or_else(
            || manifest.root.join(ProjectTree::BUILD_ROOT),
            |typed| files::user_path(cwd, &typed),
        ));
        let remote = manifest.remote(cwd)?.map(|settings| {
            Remote::open(&settings, &store, cancel).map_err(|error| error.at(&settings.origin))
        });
        Ok(Self {
            remote: remote.transpose()?,
            facts: Box::new(Host::new(&store, &manifest.root, cancel)),
            cancel: cancel.clone(),
            manifest,
            store,
            build_root,
        })
    }

    pub fn resolve(&self, selection: &Selection) -> Result<Vec<Variant>> {
        let resolve = |name: &String| self.manifest.resolve(name, &selection.overrides, self);
        let variants: Vec<Variant> =
            selection.variant_names(&self.manifest)?.iter().map(resolve).collect::<Result<_>>()?;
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
        let (only, root) = (&selection.overrides.only, &self.manifest.root);
        let (planner, mut variants) = (self.planner(options.until, only), self.resolve(selection)?);
        let may_pull = |package: &str| !options.offline && mode(package) != PinMode::Look;
        if pull_images(planner, &variants, &may_pull, events)? {
            // A condition may ask for the compiler inside.
            variants = self.resolve(selection)?;
        }
        let warnings = variants.iter().map(Planner::check).collect::<Result<Vec<_>>>()?;

        let mut pins = Pins::open(Sources {
            store: &self.store,
            root,
            offline: options.offline,
            events,
            cancel: &self.cancel,
        })?;
        let mut plan = Plan::default();
        let planned = variants.into_iter().zip(warnings).try_for_each(|(variant, warnings)| {
            let mut sources = BTreeMap::new();
            for package in variant.selected(only).filter(|package| package.local_folder().is_none())
            {
                let limit = package.settings.timeouts.get(&Phase::Fetch).copied();
                sources.extend(
                    pins.pin(&package.name, &package.source, mode(&package.name), limit)?
                        .map(|pinned| (package.name.clone(), pinned)),
                );
            }
            planner.add(&mut plan, &variant, &sources, warnings)
        });
        pins.save()?;
        planned?;
        self.cancel.check()?;
        Ok(plan)
    }

    fn planner<'a>(&'a self, until: Phase, only: &'a [String]) -> Planner<'a> {
        Planner {
            facts: &*self.facts,
            root: &self.manifest.root,
            build_root: &self.build_root,
            store_root: self.store.root(),
            is_store_writable: self.store.is_writable(),
            until,
            only,
        }
    }

    pub fn run<'a>(&'a self, plan: &'a Plan, options: &'a Options, events: Events<'a>) -> Run<'a> {
        let is_usable = |remote: &&Remote| !(options.offline && remote.needs_network());
        let remote = self.remote.as_ref().filter(is_usable);
        Run {
            plan,
            store: &self.store,
            remote,
            facts: &*self.facts,
            root: &self.manifest.root,
            options,
            events,
            cancel: &self.cancel,
        }
    }

    /// The remote, for a command that is to write to it.
    pub fn required_remote(&self, offline: bool) -> Result<&Remote> {
        match &self.remote {
            None => Err(Error::input("there is no remote to push to")
                .help("set XTASK_REMOTE, or `cache.remote`")),
            Some(remote) if offline && remote.needs_network() => {
                Err(Error::input("`--push` needs the network")
                    .help("drop `--offline`, or run `xtask cache push` later"))
            }
            Some(remote) => Ok(remote),
        }
    }

    /// The whole pipeline. What fails in it is told as events; an error means that it couldn't
    /// start or was interrupted.
    pub fn build(
        &self,
        selection: &Selection,
        options: &Options,
        mode: PinMode,
        executor: Executor,
        events: Events,
    ) -> Result<()> {
        let size_limit = self.size_limit()?;
        if options.push {
            self.required_remote(options.offline)?;
        }
        let plan = self.plan(selection, options, &|_| mode, events)?;
        events(Event::Planned(plan.outline()));
        if executor == Executor::Slurm && options.until != Phase::Fetch {
            // What this machine lacks, the nodes may have.
            return self.run(&plan, options, events).execute_on_slurm(
                &self.manifest,
                &selection.overrides,
                &self.build_root,
            );
        }
        plan.warnings.iter().for_each(|warning| events(Event::Warning(warning.clone())));
        let goes_on = options.until == Phase::Fetch
            || options.tests.no_build
            || (options.keep_going && plan.variants.len() > 1);
        if let Some(problem) = plan
            .variants
            .iter()
            .filter(|variant| !goes_on && !variant.allow_failure)
            .find_map(|variant| variant.problems.first())
        {
            return Err(problem.clone());
        }
        self.run(&plan, options, events).execute(&|| match self.store.gc(
            Limits { size: size_limit, age: None },
            false,
            &self.cancel,
        ) {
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
        Ok(size_limit_from_environment()?
            .or(self.manifest.cache_size_limit()?)
            .unwrap_or(DEFAULT_SIZE_LIMIT))
    }
}

pub fn size_limit_from_environment() -> Result<Option<u64>> {
    let text = variable("XTASK_CACHE_MAX_SIZE");
    text.map(|text| {
        crate::config::size(&text).map_err(|error| error.context("XTASK_CACHE_MAX_SIZE"))
    })
    .transpose()
}

impl Machine for Workspace {
    fn cxx_compiler(&self, settings: &Settings) -> Option<CompilerName> {
        self.planner(Phase::Install, &[]).cxx_name(settings)
    }
}

/// Returns whether any was missing. An engine that doesn't work is left for planning to report.
fn pull_images(
    planner: Planner,
    variants: &[Variant],
    may_pull: &dyn Fn(&str) -> bool,
    events: Events,
) -> Result<bool> {
    let mut has_pulled = false;
    for package in variants
        .iter()
        .flat_map(|variant| variant.selected(planner.only))
        .filter(|package| may_pull(&package.name))
    {
        let settings = &package.settings;
        let is_for_tests = matches!(planner.until, Phase::Fetch | Phase::Test);
        for launcher in std::iter::once(Launcher::to_build(settings))
            .chain(is_for_tests.then(|| Launcher::to_test(settings)))
        {
            let Some((container, Ok(outside))) = launcher
                .container
                .map(|container| (container, planner.outside(settings, launcher)))
            else {
                continue;
            };
            let Ok(engine @ (ContainerEngine::Docker | ContainerEngine::Podman)) =
                planner.engine(&outside, container)
            else {
                continue;
            };
            if let Ok(None) = planner.facts.image(&outside, engine, &container.image) {
                events(Event::status("Pulling", &container.image));
                planner
                    .facts
                    .pull_image(&outside, engine, &container.image)
                    .map_err(|error| error.at(&container.origin))?;
                has_pulled = true;
            }
        }
    }
    Ok(has_pulled)
}

fn check_selection(variants: &[Variant], only: &[String]) -> Result<()> {
    let mut folders = BTreeMap::new();
    for variant in variants {
        if let Some(other) = folders.insert(&variant.folder, &variant.name) {
            let message = format!(
                "the variants `{other}` and `{}` would share the folder {}",
                variant.name, variant.folder
            );
            return Err(Error::input(message).help("run them apart, or rename a preset"));
        }
    }
    let takes_part = |name: &String| {
        variants.iter().any(|variant| variant.packages.iter().any(|package| package.name == *name))
    };
    match only.iter().find(|name| !takes_part(name)) {
        Some(name) => Err(Error::input(format!("`{name}` takes no part in the chosen variants")).help(
            "a dependency must be needed, and a project not be left out by `projects` or a condition; see `xtask show`",
        )),
        None => Ok(()),
    }
}

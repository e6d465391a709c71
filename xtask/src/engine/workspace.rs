//! A checkout, with the store, the remote and the machine that it is built with.

use super::{secrets, selection::Selection};
use crate::{
    config::{self, CompilerName, Machine, Manifest, Settings, Variant},
    files,
    host::Host,
    model::{Cancel, Error, Events, Facts, Result, Secrets, variable},
    observe::SharedAnswers,
    plan::{self, Layout, Plan, ProjectTree},
    remote::Remote,
    run::{Options, Run},
    source::{ContentPins, Sources},
    store::{DEFAULT_SIZE_LIMIT, SizeLimit, Store},
};
use camino::{Utf8Path, Utf8PathBuf};

pub struct Workspace {
    pub manifest: Manifest,
    pub store: Store,
    pub remote: Option<Remote>,
    pub facts: Box<dyn Facts>,
    pub content_pins: ContentPins,
    pub shared_answers: SharedAnswers,
    pub build_root: Utf8PathBuf,
    pub cancel: Cancel,
    pub secrets: Secrets,
}

impl Workspace {
    pub fn open(
        manifest: Option<&Utf8Path>,
        cwd: &Utf8Path,
        cancel: &Cancel,
        secrets: &Secrets,
    ) -> Result<Self> {
        let manifest = Manifest::find(manifest, cwd)?;
        let store = Store::locate(cwd)?;
        let build_root = match variable("XTASK_BUILD_DIR") {
            Some(typed) => files::user_path(cwd, &typed),
            None => manifest.root.join(ProjectTree::BUILD_ROOT),
        };
        let mut remote = None;
        if let Some(settings) = manifest.remote(cwd)? {
            let opened = Remote::open(&settings, &store, cancel);
            remote = Some(opened.map_err(|error| error.at(&settings.origin))?);
        }
        Ok(Self {
            facts: Box::new(Host::new(&store, &manifest.root, cancel)),
            content_pins: ContentPins::default(),
            shared_answers: SharedAnswers::default(),
            build_root: files::real_path(&build_root),
            cancel: cancel.clone(),
            secrets: secrets.clone(),
            manifest,
            store,
            remote,
        })
    }

    pub fn resolve(&self, selection: &Selection) -> Result<Vec<Variant>> {
        secrets::learn_from_selection(&self.secrets, selection);
        let variants = selection.resolve(&self.manifest, self, &self.cancel)?;
        for variant in &variants {
            secrets::learn_from_variant(&self.secrets, variant);
        }
        Ok(variants)
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        Layout {
            root: &self.manifest.root,
            build_root: &self.build_root,
            store_root: self.store.root(),
            is_store_writable: self.store.is_writable(),
        }
    }

    pub fn sources<'a>(&'a self, offline: bool, events: Events<'a>) -> Sources<'a> {
        Sources {
            store: &self.store,
            root: &self.manifest.root,
            offline,
            events,
            cancel: &self.cancel,
            secrets: &self.secrets,
        }
    }

    /// Gathers what is needed to run a plan, or to say what running it would do.
    pub fn run<'a>(&'a self, plan: &'a Plan, options: &'a Options, events: Events<'a>) -> Run<'a> {
        let remote = self.remote.as_ref();
        Run {
            plan,
            store: &self.store,
            remote: remote.filter(|remote| !(options.offline && remote.needs_network())),
            facts: &*self.facts,
            content_pins: &self.content_pins,
            shared_answers: &self.shared_answers,
            root: &self.manifest.root,
            options,
            events,
            cancel: &self.cancel,
            secrets: &self.secrets,
        }
    }

    /// Returns the remote, for a command that is to write to it.
    pub fn required_remote(&self, offline: bool) -> Result<&Remote> {
        let Some(remote) = &self.remote else {
            return Err(Error::input("there is no remote to push to")
                .help("set XTASK_REMOTE, or `cache.remote`"));
        };
        if offline && remote.needs_network() {
            return Err(Error::input("`--push` needs the network")
                .help("drop `--offline`, or run `xtask cache push` later"));
        }
        Ok(remote)
    }

    /// The variable is the machine's say, and so holds for all checkouts alike.
    pub fn size_limit(&self) -> Result<SizeLimit<'_>> {
        let from_manifest = self.manifest.cache_size_limit()?;
        Ok(size_limit_from_environment()?.unwrap_or(SizeLimit {
            bytes: from_manifest.unwrap_or(DEFAULT_SIZE_LIMIT),
            checkout: Some(&self.manifest.root),
        }))
    }
}

pub fn size_limit_from_environment() -> Result<Option<SizeLimit<'static>>> {
    let Some(text) = variable("XTASK_CACHE_MAX_SIZE") else { return Ok(None) };
    let bytes = config::size(&text).map_err(|error| error.context("XTASK_CACHE_MAX_SIZE"))?;
    Ok(Some(SizeLimit { bytes, checkout: None }))
}

impl Machine for Workspace {
    fn cxx_compiler(&self, settings: &Settings) -> Option<CompilerName> {
        plan::cxx_name(&*self.facts, self.layout(), settings)
    }
}

//! From a source as written to its exact contents, which keys need before anything is fetched or
//! built.

use super::{
    FetchRequest, Sources, archive, download, git,
    lock_file::{self, LockFile, Pinned},
    session::Session,
};
use crate::{
    files::{self, Inventory, Lock},
    model::{Digest, Error, Event, Location, PinnedSource, Result, Source},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinMode {
    /// Uses only what is known here, and leaves the rest unknown.
    Look,
    /// Refuses a source that xtask.lock lacks.
    Locked,
    /// Adds what xtask.lock lacks.
    Add,
    /// Resolves afresh.
    Update,
}

pub struct Pins<'a> {
    sources: Sources<'a>,
    locked: LockFile,
    /// Asked of a server in this run, and so not asked again.
    resolved: LockFile,
    to_save: LockFile,
    folders: BTreeMap<Utf8PathBuf, String>,
}

impl<'a> Pins<'a> {
    pub fn open(sources: Sources<'a>) -> Result<Self> {
        let locked = lock_file::read(sources.root)?;
        Ok(Self {
            sources,
            locked,
            resolved: LockFile::new(),
            to_save: LockFile::new(),
            folders: BTreeMap::new(),
        })
    }

    /// `None` only under `PinMode::Look`.
    pub fn pin(
        &mut self,
        package: &str,
        source: &Source,
        mode: PinMode,
        limit: Option<Duration>,
    ) -> Result<Option<PinnedSource>> {
        let request = FetchRequest {
            package,
            unit: None,
            log: None,
            deadline: limit.map(|limit| Instant::now() + limit),
        };
        let mut pinned = || {
            let patches = source
                .patches
                .iter()
                .map(|patch| Ok(Digest::of(fs_err::read(patch)?)))
                .collect::<Result<_>>()?;
            Ok(self.pin_location(source, mode, request)?.map(|pin| PinnedSource {
                source: source.clone(),
                pin,
                patches,
            }))
        };
        pinned().map_err(|error: Error| error.at(&source.origin))
    }

    fn pin_location(
        &mut self,
        source: &Source,
        mode: PinMode,
        request: FetchRequest,
    ) -> Result<Option<String>> {
        // The lock file is shared by checkouts in different places.
        let portable = |text: &str| text.replace(&format!("{}/", self.sources.root), "${root}/");
        let (pinned, follows) = match &source.location {
            Location::Path(folder) => return self.pin_folder(folder).map(Some),
            Location::Url { sha256: Some(pin), .. }
            | Location::Command { sha256: Some(pin), .. } => {
                return Ok(Some(pin.to_string()));
            }
            Location::Git { reference, .. } if git::is_commit(reference) => {
                return Ok(Some(reference.to_lowercase()));
            }
            Location::Git { url, reference, lock, .. } => {
                (Pinned::Git { url: portable(url), reference: reference.clone() }, !lock)
            }
            Location::Url { url, .. } => (Pinned::Archive { from: portable(url) }, false),
            Location::Command { argv, .. } => {
                let words: Vec<_> = argv.iter().map(|word| portable(&word.to_string())).collect();
                (Pinned::Archive { from: words.join(" ") }, false)
            }
        };
        let last_seen =
            self.sources.store.heads_folder().join(Digest::of(pinned.to_string()).short());
        let known = if follows {
            let may_ask = mode != PinMode::Look && !self.sources.offline;
            std::fs::read_to_string(&last_seen)
                .ok()
                .filter(|commit| git::is_commit(commit) && !may_ask)
        } else {
            self.locked.get(&pinned).filter(|_| mode != PinMode::Update).cloned()
        };
        if known.is_some() || mode == PinMode::Look {
            return Ok(known);
        }
        if mode == PinMode::Locked && !follows {
            return Err(Error::input(format!(
                "xtask.lock has no pin for {pinned}, and `--locked` forbids adding one"
            ))
            .help("run `xtask fetch` without `--locked`, and commit xtask.lock"));
        }
        let pin = match self.resolved.get(&pinned) {
            Some(pin) => pin.clone(),
            None => self.resolve(source, request)?,
        };
        self.resolved.insert(pinned.clone(), pin.clone());
        if follows {
            let _ = files::write_atomically(&last_seen, &pin);
        } else if self.locked.get(&pinned) != Some(&pin)
            && self.to_save.insert(pinned.clone(), pin.clone()).is_none()
        {
            let (verb, from) = self.locked.get(&pinned).map_or(("Locking", String::new()), |old| {
                ("Updating", format!("{} -> ", &old[..12]))
            });
            (self.sources.events)(Event::status(
                verb,
                format!("{} {pinned}: {from}{}", request.package, &pin[..12]),
            ));
        }
        Ok(Some(pin))
    }

    fn resolve(&self, source: &Source, request: FetchRequest) -> Result<String> {
        let session = Session::start(self.sources, request)?;
        if let Location::Git { url, reference, .. } = &source.location {
            return git::resolve(&session, url, reference);
        }
        (self.sources.events)(Event::status("Fetching", request.package));
        let (file, digest) = download::archive(&session, &source.location)?;
        let pinned =
            PinnedSource { source: source.clone(), pin: digest.to_string(), patches: Vec::new() };
        let tree = session.scratch.join("tree");
        archive::unpack(&file, &tree, self.sources.cancel)?;
        self.sources.keep(&pinned, &session, &tree)?;
        Ok(pinned.pin)
    }

    fn pin_folder(&mut self, folder: &Utf8Path) -> Result<String> {
        if let Some(known) = self.folders.get(folder) {
            return Ok(known.clone());
        }
        let pin = Inventory::of_source(
            folder,
            &mut self.sources.folder_hashes(folder),
            self.sources.cancel,
        )?
        .digest()
        .to_string();
        self.folders.insert(folder.into(), pin.clone());
        Ok(pin)
    }

    /// Pins that this run didn't touch stay: other variants may need them.
    pub fn save(self) -> Result<()> {
        if self.to_save.is_empty() {
            return Ok(());
        }
        let root = self.sources.root;
        let turn =
            self.sources.store.lock_file(&format!("{}.pins", Digest::of(root.as_str()).short()));
        let _turn =
            Lock::wait(&turn, "writing xtask.lock", self.sources.events, self.sources.cancel)?;
        let mut pins = lock_file::read(root)?;
        pins.extend(self.to_save);
        lock_file::write(root, pins)
    }
}

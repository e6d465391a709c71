//! From a source as written to its exact contents, which keys need before anything is fetched or
//! built.

use super::{
    archive,
    context::{FetchRequest, Sources},
    download, git,
    lock_file::{self, LockFile, Pinned},
    session::Session,
};
use crate::{
    files::{self, Lock},
    model::{Digest, Error, Event, Location, PinnedSource, Result, Source},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

/// Messages show this many digits of a commit or a checksum.
const SHOWN_DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PinMode {
    /// Uses only what is known here, and leaves the rest unknown.
    #[default]
    Look,
    /// Refuses a source that xtask.lock lacks.
    Locked,
    /// Adds what xtask.lock lacks.
    Add,
    /// Resolves afresh.
    Update,
}

/// The pins of one run. Those that it adds or moves reach xtask.lock with `save`.
pub struct Pins<'a> {
    sources: Sources<'a>,
    /// What xtask.lock held when the run began.
    locked: LockFile,
    /// These were asked of a server in this run, and so are not asked again.
    resolved: LockFile,
    to_save: LockFile,
    /// The digests of the local folders that this run has read.
    folders: BTreeMap<Utf8PathBuf, String>,
}

impl<'a> Pins<'a> {
    pub fn open(sources: Sources<'a>) -> Result<Self> {
        Ok(Self {
            sources,
            locked: read_lock_file(sources)?,
            resolved: LockFile::new(),
            to_save: LockFile::new(),
            folders: BTreeMap::new(),
        })
    }

    /// The result is `None` only under `PinMode::Look`.
    pub fn pin(
        &mut self,
        package: &str,
        source: &Source,
        mode: PinMode,
        time_limit: Option<Duration>,
    ) -> Result<Option<PinnedSource>> {
        let deadline = time_limit.map(|limit| Instant::now() + limit);
        let request = FetchRequest { package, unit: None, log: None, deadline };
        let at_its_line = |error: Error| error.at(&source.origin);
        let patches = patch_digests(source).map_err(at_its_line)?;
        let pin = self.pin_location(source, mode, request).map_err(at_its_line)?;
        Ok(pin.map(|pin| PinnedSource { source: source.clone(), pin, patches }))
    }

    fn pin_location(
        &mut self,
        source: &Source,
        mode: PinMode,
        request: FetchRequest,
    ) -> Result<Option<String>> {
        let Sources { root, secrets, .. } = self.sources;
        let as_locked = |text: &str| secrets.hide(&portable(text, root));
        match &source.location {
            Location::Path(folder) => self.pin_folder(folder).map(Some),
            Location::Url { sha256: Some(checksum), .. }
            | Location::Command { sha256: Some(checksum), .. } => Ok(Some(checksum.to_string())),
            Location::Git { reference, .. } if git::is_commit(reference) => {
                Ok(Some(reference.to_lowercase()))
            }
            Location::Git { url, reference, lock, .. } => {
                let key = Pinned::Git { url: as_locked(url), reference: reference.clone() };
                if *lock {
                    self.pin_by_lock_file(&key, source, mode, request)
                } else {
                    self.follow_branch(&key, source, mode, request)
                }
            }
            Location::Url { url, .. } => {
                let key = Pinned::Archive { from: as_locked(url) };
                self.pin_by_lock_file(&key, source, mode, request)
            }
            Location::Command { argv, .. } => {
                let words: Vec<String> =
                    argv.iter().map(|word| as_locked(&word.to_string())).collect();
                let key = Pinned::Archive { from: words.join(" ") };
                self.pin_by_lock_file(&key, source, mode, request)
            }
        }
    }

    fn pin_folder(&mut self, folder: &Utf8Path) -> Result<String> {
        if let Some(known) = self.folders.get(folder) {
            return Ok(known.clone());
        }
        let pin = self.sources.list_local_folder(folder)?.digest().to_string();
        self.folders.insert(folder.into(), pin.clone());
        Ok(pin)
    }

    fn pin_by_lock_file(
        &mut self,
        key: &Pinned,
        source: &Source,
        mode: PinMode,
        request: FetchRequest,
    ) -> Result<Option<String>> {
        let locked = self.locked.get(key).cloned();
        match (mode, &locked) {
            (PinMode::Update, _) | (PinMode::Add, None) => {}
            (_, Some(_)) | (PinMode::Look, None) => return Ok(locked),
            (PinMode::Locked, None) => {
                let message =
                    format!("xtask.lock has no pin for {key}, and `--locked` forbids adding one");
                return Err(Error::input(message)
                    .help("run `xtask fetch` without `--locked`, and commit xtask.lock"));
            }
        }
        let pin = self.resolve_once(key, source, request)?;
        if locked.as_ref() != Some(&pin) && !self.to_save.contains_key(key) {
            self.to_save.insert(key.clone(), pin.clone());
            announce(self.sources, request.package, key, locked.as_deref(), &pin);
        }
        Ok(Some(pin))
    }

    /// With `lock = false`, every run asks the server. The store keeps the last answer, for runs
    /// that may not ask.
    fn follow_branch(
        &mut self,
        key: &Pinned,
        source: &Source,
        mode: PinMode,
        request: FetchRequest,
    ) -> Result<Option<String>> {
        let last_seen = self.sources.store.heads_folder().join(Digest::of(key.to_string()).short());
        let may_ask = mode != PinMode::Look && !self.sources.offline;
        if !may_ask
            && let Ok(commit) = std::fs::read_to_string(&last_seen)
            && git::is_commit(&commit)
        {
            return Ok(Some(commit));
        }
        if mode == PinMode::Look {
            return Ok(None);
        }
        let commit = self.resolve_once(key, source, request)?;
        let _ = files::write_atomically(&last_seen, &commit);
        Ok(Some(commit))
    }

    fn resolve_once(
        &mut self,
        key: &Pinned,
        source: &Source,
        request: FetchRequest,
    ) -> Result<String> {
        if let Some(pin) = self.resolved.get(key) {
            return Ok(pin.clone());
        }
        let session = Session::start(self.sources, request)?;
        let pin = match &source.location {
            Location::Git { url, reference, .. } => git::resolve(&session, url, reference)?,
            _ => resolve_archive(&session, source)?,
        };
        self.resolved.insert(key.clone(), pin.clone());
        Ok(pin)
    }

    /// Pins that this run didn't touch stay: other variants may need them.
    pub fn save(&self) -> Result<()> {
        save(self.sources, self.to_save.clone())
    }
}

pub(super) fn announce(
    sources: Sources,
    package: &str,
    key: &Pinned,
    old: Option<&str>,
    new: &str,
) {
    let new = &new[..SHOWN_DIGITS];
    let event = match old {
        None => Event::status("Locking", format!("{package} {key}: {new}")),
        Some(old) => {
            let old = &old[..SHOWN_DIGITS];
            Event::status("Updating", format!("{package} {key}: {old} -> {new}"))
        }
    };
    (sources.events)(event);
}

pub(super) fn save(sources: Sources, new: LockFile) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    let Sources { store, root, events, cancel, .. } = sources;
    let lock_name = format!("{}.pins", Digest::of(root.as_str()).short());
    let _writing = Lock::wait(&store.lock_file(&lock_name), "writing xtask.lock", events, cancel)?;
    // The file is read again, as another run may have added to it meanwhile.
    let mut pins = read_lock_file(sources)?;
    pins.extend(new);
    lock_file::write(root, pins)
}

/// An earlier release wrote secrets into the keys, and those pins must still be found.
pub(super) fn read_lock_file(sources: Sources) -> Result<LockFile> {
    let mut pins = LockFile::new();
    for (mut key, pin) in lock_file::read(sources.root)? {
        if let Pinned::Git { url: place, .. } | Pinned::Archive { from: place } = &mut key {
            *place = sources.secrets.hide(place);
        }
        pins.insert(key, pin);
    }
    Ok(pins)
}

fn patch_digests(source: &Source) -> Result<Vec<Digest>> {
    source.patches.iter().map(|patch| Ok(Digest::of_reader(fs_err::File::open(patch)?)?)).collect()
}

/// Takes the checkout's own path out of a text, as checkouts in different places share xtask.lock.
pub(super) fn portable(text: &str, root: &Utf8Path) -> String {
    text.replace(&format!("{root}/"), "${root}/")
}

/// Only a download tells an archive's checksum. Its files go into the store at once, so that the
/// build needn't download it again.
fn resolve_archive(session: &Session, source: &Source) -> Result<String> {
    (session.sources.events)(Event::status("Fetching", session.request.package));
    let (file, checksum) = download::archive(session, &source.location)?;
    store_download(session, source, &file, &checksum)?;
    Ok(checksum.to_string())
}

pub(super) fn store_download(
    session: &Session,
    source: &Source,
    file: &Utf8Path,
    checksum: &Digest,
) -> Result<()> {
    let tree = session.scratch.join("tree");
    archive::unpack(file, source.location.unpacking(), &tree, session.sources.cancel)?;
    let unpatched =
        PinnedSource { source: source.clone(), pin: checksum.to_string(), patches: Vec::new() };
    session.sources.add(&unpatched, session.request.package, &tree)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_in_the_checkout_is_locked_without_the_checkouts_place() {
        assert_eq!(portable("file:///work/app/a.tar", "/work/app".into()), "file://${root}/a.tar");
    }

    #[test]
    fn a_folder_whose_name_only_starts_like_the_checkouts_is_left_alone() {
        assert_eq!(portable("/work/apple/a.tar", "/work/app".into()), "/work/apple/a.tar");
    }
}

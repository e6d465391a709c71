//! The pins of what FetchContent fetches. Unlike a package's own source, such content becomes known
//! only while CMake runs, so each pin is looked up and saved by itself.

use super::{
    context::{FetchRequest, Sources},
    download, git,
    lock_file::{ContentKey, LockFile, Pinned},
    pin::{self, PinMode},
    session::Session,
    tree::Tree,
};
use crate::{
    files,
    model::{
        Command, Content, ContentForm, Digest, Error, ErrorKind, Event, Location, PinnedSource,
        Result, Unpacking,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeSet,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

/// One of these serves a whole run.
#[derive(Default)]
pub struct ContentPins {
    /// Servers gave these answers. The lock is held while one is asked, so that variants which
    /// configure at once all get the same.
    answers: Mutex<LockFile>,
    has_stored: AtomicBool,
    has_missed: AtomicBool,
}

impl ContentPins {
    /// Says whether the run has added content to the store.
    pub fn has_stored(&self) -> bool {
        self.has_stored.load(Ordering::Relaxed)
    }

    /// Says whether the run has failed to get some content.
    pub fn has_missed(&self) -> bool {
        self.has_missed.load(Ordering::Relaxed)
    }

    pub fn note_miss(&self) {
        self.has_missed.store(true, Ordering::Relaxed);
    }

    pub fn obtain(
        &self,
        sources: Sources,
        source: &PinnedSource,
        request: FetchRequest,
    ) -> Result<Tree> {
        if !sources.is_stored(source) {
            (sources.events)(Event::status("Fetching", request.package));
            self.has_stored.store(true, Ordering::Relaxed);
        }
        sources.obtain(source, request)
    }

    /// Returns the pin that the declaration or xtask.lock gives, without asking a server.
    pub fn written(sources: Sources, content: &Content) -> Result<Option<String>> {
        if let Some(pin) = content.own_pin() {
            return Ok(Some(pin));
        }
        Ok(pin::read_lock_file(sources)?.remove(&key_of(sources, content)))
    }

    /// The result is `None` only under `PinMode::Look`.
    pub fn pin(
        &self,
        sources: Sources,
        content: &Content,
        mode: PinMode,
        request: FetchRequest,
    ) -> Result<Option<String>> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = key_of(sources, content);
        if let Some(pin) = Self::written(sources, content)?.or_else(|| answers.get(&key).cloned()) {
            return Ok(Some(pin));
        }
        if mode == PinMode::Locked {
            let message = format!("xtask.lock has no pin for `{}`, which is {key}", content.name);
            (sources.events)(Event::Warning(
                Error::input(message)
                    .help("run `xtask fetch` without `--locked`, and commit xtask.lock"),
            ));
        }

        // The store keeps the last answer, for runs that have no pin and may not ask.
        let last_seen = head_file(sources, &key);
        if mode == PinMode::Look || sources.offline {
            let known = std::fs::read_to_string(&last_seen).ok().filter(|pin| git::is_commit(pin));
            if known.is_some() || mode == PinMode::Look {
                return Ok(known);
            }
        }
        let pin = resolve(&Session::start(sources, request)?, content)?;
        self.has_stored.store(true, Ordering::Relaxed);
        let _ = files::write_atomically(&last_seen, &pin);
        answers.insert(key.clone(), pin.clone());
        if mode != PinMode::Locked {
            pin::announce(sources, &content.name, &key, None, &pin);
            pin::save(sources, LockFile::from([(key, pin.clone())]))?;
        }
        Ok(Some(pin))
    }

    /// A file or folder on this machine needs no pin, as it is known by what it holds now.
    pub fn pin_local(
        sources: Sources,
        content: &Content,
        request: FetchRequest,
    ) -> Result<PinnedSource> {
        let mut source = content.source(sources.root);
        let path = Utf8Path::new(&content.url);
        let digest = if path.is_dir() {
            source.location = Location::Path(path.into());
            sources.list_local_folder(path)?.digest()
        } else {
            let session = Session::start(sources, request)?;
            if let ContentForm::Download { hash: Some(hash), .. } = &content.form {
                check_hash(&session, path, hash)?;
            }
            download::archive(&session, &source.location)?.1
        };
        Ok(PinnedSource { source, pin: digest.to_string(), patches: Vec::new() })
    }

    /// Returns the names that have a pin in xtask.lock.
    pub fn names(sources: Sources) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for key in pin::read_lock_file(sources)?.into_keys() {
            if let Pinned::Content(content) = key {
                names.insert(content.name);
            }
        }
        Ok(names)
    }

    /// Moves the pins of these names, or with no names all of them.
    pub fn update(sources: Sources, names: &[String]) -> Result<()> {
        let mut moved = LockFile::new();
        for (key, old) in pin::read_lock_file(sources)? {
            let Pinned::Content(content) = &key else { continue };
            let is_named = names.contains(&content.name);
            if content.hash.is_some() || !(is_named || names.is_empty()) {
                continue;
            }
            match resolve_again(sources, content) {
                Ok(new) if new == old => {}
                Ok(new) => {
                    pin::announce(sources, &content.name, &key, Some(&old), &new);
                    moved.insert(key, new);
                }
                Err(error) if is_named || error.kind == ErrorKind::Interrupted => {
                    return Err(error);
                }
                // Nothing may use this pin any more.
                Err(error) => (sources.events)(Event::Warning(
                    error
                        .context(format!("the pin of `{}` stays", content.name))
                        .help("if it is deleted from xtask.lock, the next build pins it afresh"),
                )),
            }
        }
        pin::save(sources, moved)
    }
}

/// Returns the content in the form that may be written down.
pub fn as_stored(sources: Sources, content: &Content) -> Content {
    let url = sources.secrets.hide(&pin::portable(&content.url, sources.root));
    Content { url, ..content.clone() }
}

fn key_of(sources: Sources, content: &Content) -> Pinned {
    let Content { name, url, form } = as_stored(sources, content);
    let (reference, hash) = match form {
        ContentForm::Git { reference, .. } => (Some(reference), None),
        ContentForm::Download { hash, .. } => (None, hash),
    };
    Pinned::Content(ContentKey { name, url, reference, hash })
}

fn head_file(sources: Sources, key: &Pinned) -> Utf8PathBuf {
    let hash = if let Pinned::Content(content) = key { content.hash.clone() } else { None };
    let name = Digest::of_parts([key.to_string(), hash.unwrap_or_default()]);
    sources.store.heads_folder().join(name.short())
}

fn resolve(session: &Session, content: &Content) -> Result<String> {
    let source = content.source(session.sources.root);
    if let Location::Git { url, reference, .. } = &source.location {
        return git::resolve(session, url, reference);
    }
    (session.sources.events)(Event::status("Fetching", &content.name));
    let (file, checksum) = download::archive(session, &source.location)?;
    if let ContentForm::Download { hash: Some(hash), .. } = &content.form {
        check_hash(session, &file, hash)?;
    }
    pin::store_download(session, &source, &file, &checksum)?;
    Ok(checksum.to_string())
}

fn resolve_again(sources: Sources, key: &ContentKey) -> Result<String> {
    let request = FetchRequest::of(&key.name);
    let session = Session::start(sources, request)?;
    let url = key.url.replace("${root}", sources.root.as_str());
    match &key.reference {
        Some(reference) => git::resolve(&session, &url, reference),
        None => {
            let location = Location::Url { url, sha256: None, unpacking: Unpacking::Usual };
            Ok(download::archive(&session, &location)?.1.to_string())
        }
    }
}

/// CMake computes the other kinds of hash that it lets a project declare.
fn check_hash(session: &Session, file: &Utf8Path, hash: &str) -> Result<()> {
    let (algorithm, expected) = hash.split_once('=').unwrap_or_default();
    let command = Command::new(["cmake", "-E", &format!("{algorithm}sum"), file.as_str()]);
    let printed = session.run(&command)?.or_fail(format!("computing a hash by {algorithm}"))?;
    let found = printed.split(' ').next().unwrap_or_default();
    if found == expected {
        return Ok(());
    }
    let name = session.request.package;
    let message = format!(
        "the download of `{name}` has the wrong hash\nexpected {expected}\n   found {found}"
    );
    Err(Error::input(message).help("if you trust the new file, correct its URL_HASH"))
}

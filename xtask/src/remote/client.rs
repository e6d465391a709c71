//! One run's use of a remote: the records that it has read, and whether the remote has failed.

use super::{
    address::Address,
    remote_record::{self, RemoteRecord},
    transport::{Transport, is_absence},
};
use crate::{
    config::RemoteSettings,
    files,
    model::{Cancel, Digest, Error, Event, Events, InputValues, Result},
    net::{Fault, Reply},
    store::Store,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

/// A remote holds at most this many builds of one key.
pub const MAX_RECORDS: usize = 16;
const MAX_RECORD_SIZE: u64 = 256 << 20;

pub struct Remote {
    pub(super) transport: Transport,
    pub(super) store: Store,
    is_users_own: bool,
    /// After one fault, the run does without the remote.
    has_failed: AtomicBool,
    /// Each key's folder maps to the records that were read from it.
    known: Mutex<BTreeMap<String, RemoteRecords>>,
    damaged_packs: Mutex<BTreeSet<Digest>>,
}

/// A record's index is its number on the remote. One that can't be read is `None`.
pub type RemoteRecords = Vec<Option<RemoteRecord>>;

impl Remote {
    pub fn open(settings: &RemoteSettings, store: &Store, cancel: &Cancel) -> Result<Self> {
        Ok(Self {
            transport: Transport {
                address: Address::parse(settings)?,
                timeout: settings.timeout,
                cancel: cancel.clone(),
            },
            store: store.clone(),
            is_users_own: settings.is_users_own,
            has_failed: AtomicBool::new(false),
            known: Mutex::default(),
            damaged_packs: Mutex::default(),
        })
    }

    pub fn name(&self) -> String {
        self.transport.address.to_string()
    }

    pub fn needs_network(&self) -> bool {
        !matches!(self.transport.address, Address::Folder(_))
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Says whether the remote has a build from these inputs, which may yet not suit this machine.
    pub fn may_have(
        &self,
        package: &str,
        key: &Digest,
        inputs: &InputValues,
        events: Events,
    ) -> Result<bool> {
        let records = self.records(package, key, events)?;
        Ok(records.iter().flatten().any(|theirs| theirs.record.changes_in(inputs).is_empty()))
    }

    /// The remote is asked about each key once in a run. After a fault it has no records.
    pub(super) fn records(
        &self,
        package: &str,
        key: &Digest,
        events: Events,
    ) -> Result<RemoteRecords> {
        if self.has_failed() {
            return Ok(Vec::new());
        }
        let folder = remote_record::key_folder(package, key);
        if let Some(records) = self.known().get(&folder) {
            return Ok(records.clone());
        }
        let records = match self.fetch_records(package, key)? {
            Ok(records) => records,
            Err(fault) => {
                self.give_up(&fault, events);
                Vec::new()
            }
        };
        self.known().insert(folder, records.clone());
        Ok(records)
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<String, RemoteRecords>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// These packs were found to be missing or damaged, so a push must send their objects again.
    pub(super) fn damaged_packs(&self) -> MutexGuard<'_, BTreeSet<Digest>> {
        self.damaged_packs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The outer error is this machine's, and the inner one is the remote's.
    pub(super) fn fetch_records(
        &self,
        package: &str,
        key: &Digest,
    ) -> Result<Result<RemoteRecords, Fault>> {
        let (_cleanup, scratch) = self.store.scratch()?;
        let file = scratch.join("record.json");
        let is_valid = |theirs: &RemoteRecord| {
            theirs.is_well_formed() && theirs.record.package == package && theirs.record.key == *key
        };
        let mut records = Vec::new();
        for number in 0..MAX_RECORDS {
            let name = remote_record::record_name(package, key, number);
            match self.transport.get(&name, &file, MAX_RECORD_SIZE)? {
                Reply::Done => records.push(files::read_json(&file).filter(is_valid)),
                Reply::Failed(fault) if is_absence(&fault) => break,
                // S3 hides from those who may not list a bucket whether a file is there.
                Reply::Failed(Fault::Status(403, _)) if number > 0 => break,
                Reply::Failed(fault) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(records))
    }

    /// Warns once, however many threads meet a fault.
    pub(super) fn give_up(&self, fault: &Fault, events: Events) {
        if !self.has_failed.swap(true, Ordering::Relaxed) {
            events(Event::Warning(self.explain("going on without", fault)));
        }
    }

    pub(super) fn explain(&self, doing: &str, fault: &Fault) -> Error {
        let help = match (fault, &self.transport.address) {
            (Fault::Untrusted(_), _) => Fault::TRUST,
            (Fault::Status(401 | 403, _), _) if !self.is_users_own => {
                "credentials go only to a remote that XTASK_REMOTE or xtask.local.toml names, \
                 and this one is the manifest's"
            }
            (Fault::Status(401 | 403, _), Address::S3(_)) => {
                "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 and that they may list the bucket too"
            }
            (Fault::Status(401 | 403, _), _) => {
                "check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE"
            }
            (Fault::Status(301 | 307 | 400 | 404, _), Address::S3(_)) => {
                "check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL"
            }
            (Fault::Status(404 | 405 | 409 | 413, _), _) => {
                "the server must take PUT, of any size and into new directories"
            }
            (_, Address::Folder(_)) => {
                "check that the directory above it exists and is mounted, and that you have \
                 access; XTASK_REMOTE=off turns it off"
            }
            _ => {
                "check its address and the network; `cache.remote-timeout` sets how long to wait, \
                 and XTASK_REMOTE=off turns it off"
            }
        };
        Error::failed(format!("{doing} the remote {}: {fault}", self.name())).help(help)
    }
}

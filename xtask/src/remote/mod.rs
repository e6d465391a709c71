//! Entries beyond one store: a remote cache, and archives to carry by hand.
//!
//! A remote needs no listing. A key's offers are `0.json`, `1.json` and so on, as hosts differ.
//! Archives are named after their checksums and written first, so two pushes at once leave one
//! whole offer or the other.

mod address;
mod export;
mod packed_archive;
mod push;
mod relocation;
mod remote_record;
mod s3;
mod transport;

pub use export::{Export, Imported, import};
pub use push::Pushed;

use crate::{
    config::RemoteSettings,
    files,
    model::{Cancel, Digest, Error, Event, Events, Reason, Result},
    net::{Fault, Reply},
    store::{EntryQuery, Lookup, Store},
};
use address::Address;
use remote_record::{Refusal, RemoteRecord};
use std::{
    collections::BTreeMap,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};
use transport::{NOT_FOUND, Transport};

const MAX_RECORDS: usize = 16;
const MAX_RECORD_SIZE: u64 = 256 << 20;

pub struct Remote {
    transport: Transport,
    store: Store,
    is_users_own: bool,
    /// After one fault, the run does without it.
    has_failed: AtomicBool,
    known: Mutex<BTreeMap<String, RemoteRecords>>,
}

/// By number. One that can't be read is `None`.
type RemoteRecords = Vec<Option<RemoteRecord>>;

fn folder_of(package: &str, key: &Digest) -> String {
    format!("v{}/{package}/{key}", remote_record::FORMAT)
}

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

    fn fetch_records(&self, package: &str, key: &Digest) -> Result<Result<RemoteRecords, Fault>> {
        let (_cleanup, scratch) = self.store.scratch()?;
        let (file, mut remote_records) = (scratch.join("offer.json"), Vec::new());
        for number in 0..MAX_RECORDS {
            let is_right = |remote_record: &RemoteRecord| {
                remote_record.is_well_formed()
                    && remote_record.record.package == package
                    && remote_record.record.key == *key
            };
            match self.transport.get(
                &format!("{}/{number}.json", folder_of(package, key)),
                &file,
                MAX_RECORD_SIZE,
            )? {
                Reply::Done => remote_records.push(files::read_json(&file).filter(is_right)),
                Reply::Failed(Fault::Status(NOT_FOUND, _)) => break,
                Reply::Failed(fault) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(remote_records))
    }

    /// Asked once a run. A remote that fails offers nothing.
    fn remote_records(&self, package: &str, key: &Digest, events: Events) -> Result<RemoteRecords> {
        let (known, folder) =
            (|| self.known.lock().unwrap_or_else(PoisonError::into_inner), folder_of(package, key));
        if self.has_failed() {
            return Ok(Vec::new());
        }
        if let Some(remote_records) = known().get(&folder) {
            return Ok(remote_records.clone());
        }
        let remote_records = self.fetch_records(package, key)?.unwrap_or_else(|fault| {
            self.give_up(&fault, events);
            Vec::new()
        });
        known().insert(folder, remote_records.clone());
        Ok(remote_records)
    }

    /// Whether it has some build of the key, which may yet not suit this machine.
    pub fn may_have(&self, package: &str, key: &Digest, events: Events) -> Result<bool> {
        Ok(self.remote_records(package, key, events)?.iter().any(Option::is_some))
    }

    /// Brings an entry that suits this machine into the store. The remote's faults are warnings,
    /// and end in a miss.
    pub fn restore(&self, query: &EntryQuery, events: Events) -> Result<Lookup> {
        let (package, mut unfit, mut damage) = (query.package, None, None);
        let mut found = None;
        for remote_record in self.remote_records(package, query.key, events)? {
            let refusal = match remote_record {
                _ if self.has_failed() => break,
                None => Refusal::Damaged("its description can't be read".into()),
                Some(remote_record) => match self.take(&remote_record, query, events)? {
                    Some(Ok(entry)) => {
                        found = Some(entry);
                        break;
                    }
                    Some(Err(refusal)) => refusal,
                    None => break,
                },
            };
            match refusal {
                Refusal::Damaged(how) => damage = Some(how),
                Refusal::Unfit(why) => unfit = Some(Reason::RemoteUnfit(why)),
            }
        }
        if let Some(how) = damage {
            let warning = Error::failed(format!(
                "a build of `{package}` in the remote {} is damaged: {how}",
                self.name()
            ));
            events(Event::Warning(warning.help("`xtask cache push` replaces it")));
        }
        Ok(found.map_or(Lookup::Miss(unfit), |entry| Lookup::Hit(Box::new(entry))))
    }

    /// `None` if the remote failed.
    fn take(
        &self,
        remote_record: &RemoteRecord,
        query: &EntryQuery,
        events: Events,
    ) -> Result<Option<Result<crate::store::Entry, Refusal>>> {
        let misfit = (remote_record
            .differing_dependency(&query.transitive_deps)
            .map(|name| format!("it was built against another build of `{name}`")))
        .or_else(|| {
            remote_record
                .record
                .observed
                .difference(query, &mut self.store.hashes("remote"))
                .map(|reason| reason.to_string())
        })
        .or_else(|| {
            remote_record.obstacle(&self.store, &query.transitive_deps, &remote_record.record.entry)
        });
        if let Some(misfit) = misfit {
            return Ok(Some(Err(Refusal::Unfit(misfit))));
        }
        let text = format!(
            "{} ({}) from {}",
            query.package,
            bytesize::ByteSize(remote_record.archive.size),
            self.name()
        );
        events(Event::status("Downloading", text));
        let (_cleanup, scratch) = self.store.scratch()?;
        let archive = scratch.join("archive");
        Ok(
            match self.transport.get(
                &archive_name(remote_record),
                &archive,
                remote_record.archive.size,
            )? {
                Reply::Done => Some(remote_record.adopt(
                    &self.store,
                    &archive,
                    &query.transitive_deps,
                    &self.transport.cancel,
                )?),
                Reply::Failed(Fault::Status(NOT_FOUND, _)) => {
                    Some(Err(Refusal::Damaged("its archive is missing".into())))
                }
                Reply::Failed(fault @ Fault::TooLarge) => {
                    Some(Err(Refusal::Damaged(fault.to_string())))
                }
                Reply::Failed(fault) => {
                    self.give_up(&fault, events);
                    None
                }
            },
        )
    }

    fn give_up(&self, fault: &Fault, events: Events) {
        if !self.has_failed.swap(true, Ordering::Relaxed) {
            events(Event::Warning(self.explain("going on without", fault)));
        }
    }

    fn explain(&self, doing: &str, fault: &Fault) -> Error {
        let help = match (fault, &self.transport.address) {
            (Fault::Untrusted(_), _) => Fault::TRUST,
            (Fault::Status(401 | 403, _), _) if !self.is_users_own => {
                "credentials go only to a remote that XTASK_REMOTE or xtask.local.toml names, and this one is the manifest's"
            }
            (Fault::Status(401 | 403, _), Address::S3(_)) => {
                "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the bucket too"
            }
            (Fault::Status(401 | 403, _), _) => {
                "check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE"
            }
            (Fault::Status(301 | 307 | 400 | 404, _), Address::S3(_)) => {
                "check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL"
            }
            (Fault::Status(404 | 405 | 409 | 413, _), _) => {
                "the server must take PUT, of any size and into new folders"
            }
            (_, Address::Folder(_)) => {
                "check that the folder above it exists and is mounted, and that you have access; XTASK_REMOTE=off turns it off"
            }
            _ => {
                "check its address and the network; `cache.remote-timeout` sets the patience, and XTASK_REMOTE=off turns it off"
            }
        };
        Error::failed(format!("{doing} the remote {}: {fault}", self.name())).help(help)
    }
}

fn archive_name(remote_record: &RemoteRecord) -> String {
    format!(
        "{}/{}",
        folder_of(&remote_record.record.package, &remote_record.record.key),
        remote_record.archive.file_name()
    )
}

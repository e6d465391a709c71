//! Entries beyond one store: a remote cache, and archives to carry by hand.
//!
//! A remote needs no listing. A key's offers are `0.json`, `1.json` and so on, as hosts differ.
//! Archives are named after their checksums and written first, so two pushes at once leave one
//! whole offer or the other.

mod address;
mod export;
mod offer;
mod parcel;
mod push;
mod relocation;
mod s3;
mod transport;

pub use export::{Export, Imported, import};
pub use push::Pushed;

use crate::{
    config::RemoteSettings,
    files,
    model::{Digest, Error, Event, Events, Result},
    net::Fault,
    store::{Lookup, Store, Wanted},
};
use address::Address;
use offer::{Offer, Refusal};
use std::{
    collections::BTreeMap,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};
use transport::{MISSING, Transport};

const MAX_OFFERS: usize = 16;
const MAX_OFFER_SIZE: u64 = 256 << 20;

pub struct Remote {
    transport: Transport,
    store: Store,
    is_users_own: bool,
    /// After one fault, the run does without it.
    has_failed: AtomicBool,
    known: Mutex<BTreeMap<String, Offers>>,
}

/// By number. One that can't be read is `None`.
type Offers = Vec<Option<Offer>>;

fn folder_of(package: &str, key: &Digest) -> String {
    format!("v{}/{package}/{key}", offer::FORMAT)
}

impl Remote {
    pub fn open(settings: &RemoteSettings, store: &Store) -> Result<Self> {
        Ok(Self {
            transport: Transport { address: Address::parse(settings)?, patience: settings.timeout },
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

    fn fetch_offers(&self, package: &str, key: &Digest) -> Result<Result<Offers, Fault>> {
        let (_cleanup, scratch) = self.store.scratch()?;
        let (file, mut offers) = (scratch.join("offer.json"), Vec::new());
        for number in 0..MAX_OFFERS {
            let is_right = |offer: &Offer| {
                offer.is_well_formed()
                    && offer.record.package == package
                    && offer.record.key == *key
            };
            match self.transport.get(
                &format!("{}/{number}.json", folder_of(package, key)),
                &file,
                MAX_OFFER_SIZE,
            )? {
                Ok(()) => offers.push(files::read_json(&file).filter(is_right)),
                Err(Fault::Status(MISSING, _)) => break,
                Err(fault) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(offers))
    }

    /// Asked once a run. A remote that fails offers nothing.
    fn offers(&self, package: &str, key: &Digest, events: Events) -> Result<Offers> {
        let (known, folder) =
            (|| self.known.lock().unwrap_or_else(PoisonError::into_inner), folder_of(package, key));
        if self.has_failed() {
            return Ok(Vec::new());
        }
        if let Some(offers) = known().get(&folder) {
            return Ok(offers.clone());
        }
        let offers = self.fetch_offers(package, key)?.unwrap_or_else(|fault| {
            self.give_up(&fault, events);
            Vec::new()
        });
        known().insert(folder, offers.clone());
        Ok(offers)
    }

    /// Whether it has some build of the key, which may yet not suit this machine.
    pub fn may_have(&self, package: &str, key: &Digest, events: Events) -> Result<bool> {
        Ok(self.offers(package, key, events)?.iter().any(Option::is_some))
    }

    /// Brings an entry that suits this machine into the store. The remote's faults are warnings,
    /// and end in a miss.
    pub fn restore(&self, wanted: &Wanted, events: Events) -> Result<Lookup> {
        let (package, mut unfit, mut damage) = (wanted.package, None, None);
        let mut found = None;
        for offer in self.offers(package, wanted.key, events)? {
            let refusal = match offer {
                _ if self.has_failed() => break,
                None => Refusal::Damaged("its description can't be read".into()),
                Some(offer) => match self.take(&offer, wanted, events)? {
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
                Refusal::Unfit(why) => {
                    unfit = Some(format!("the remote's build doesn't suit: {why}"))
                }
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
        offer: &Offer,
        wanted: &Wanted,
        events: Events,
    ) -> Result<Option<Result<crate::store::Entry, Refusal>>> {
        let misfit = (offer
            .other_beneath(&wanted.beneath)
            .map(|name| format!("it was built against another build of `{name}`")))
        .or_else(|| offer.record.outside.difference(wanted, &mut self.store.hashes("remote")))
        .or_else(|| offer.obstacle(&self.store, &wanted.beneath, &offer.record.entry));
        if let Some(misfit) = misfit {
            return Ok(Some(Err(Refusal::Unfit(misfit))));
        }
        let text = format!(
            "{} ({}) from {}",
            wanted.package,
            bytesize::ByteSize(offer.archive.size),
            self.name()
        );
        events(Event::status("Downloading", text));
        let (_cleanup, scratch) = self.store.scratch()?;
        let archive = scratch.join("archive");
        Ok(match self.transport.get(&archive_name(offer), &archive, offer.archive.size)? {
            Ok(()) => Some(offer.adopt(&self.store, &archive, &wanted.beneath)?),
            Err(Fault::Status(MISSING, _)) => {
                Some(Err(Refusal::Damaged("its archive is missing".into())))
            }
            Err(fault @ Fault::TooLarge) => Some(Err(Refusal::Damaged(fault.to_string()))),
            Err(fault) => {
                self.give_up(&fault, events);
                None
            }
        })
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

fn archive_name(offer: &Offer) -> String {
    format!("{}/{}", folder_of(&offer.record.package, &offer.record.key), offer.archive.file_name())
}

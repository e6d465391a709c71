//! Bringing an entry from a remote into the store.

use super::{
    client::Remote,
    remote_record::{Refusal, RemoteRecord},
    transport::is_absence,
};
use crate::{
    model::{Error, Event, Events, Reason, Result},
    net::{Fault, Reply},
    store::{Entry, EntryQuery, Lookup},
};
use bytesize::ByteSize;

enum Attempt {
    Restored(Box<Entry>),
    Refused(Refusal),
    RemoteFailed,
}

impl Remote {
    /// Brings an entry that suits this machine into the store. The remote's faults are warnings,
    /// and end in a miss.
    pub fn restore(&self, query: &EntryQuery, events: Events) -> Result<Lookup> {
        let mut lookup = Lookup::Miss(None);
        let mut damage = None;
        for theirs in self.records(query.package, query.key, events)? {
            if self.has_failed() {
                break;
            }
            let Some(theirs) = theirs else {
                damage = Some("its description can't be read".into());
                continue;
            };
            match self.try_restore(&theirs, query, events)? {
                Attempt::Restored(entry) => {
                    lookup = Lookup::Hit(entry);
                    break;
                }
                Attempt::Refused(Refusal::Damaged(how)) => damage = Some(how),
                Attempt::Refused(Refusal::Unfit(why)) => {
                    lookup = Lookup::Miss(Some(Reason::RemoteUnfit(why)));
                }
                Attempt::RemoteFailed => break,
            }
        }
        if let Some(how) = damage {
            let package = query.package;
            let remote = self.name();
            let message =
                format!("a build of `{package}` in the remote {remote} is damaged: {how}");
            events(Event::Warning(Error::failed(message).help("`xtask cache push` replaces it")));
        }
        Ok(lookup)
    }

    fn try_restore(
        &self,
        theirs: &RemoteRecord,
        query: &EntryQuery,
        events: Events,
    ) -> Result<Attempt> {
        if let Some(why) = self.why_unfit(theirs, query) {
            return Ok(Attempt::Refused(Refusal::Unfit(why)));
        }
        let size = theirs.archive.size;
        let text = format!("{} ({}) from {}", query.package, ByteSize(size), self.name());
        events(Event::status("Downloading", text));

        let (_cleanup, scratch) = self.store.scratch()?;
        let archive = scratch.join("archive");
        match self.transport.get(&theirs.archive_name(), &archive, size)? {
            Reply::Done => {}
            Reply::Failed(fault) if is_absence(&fault) => {
                return Ok(Attempt::Refused(Refusal::Damaged("its archive is missing".into())));
            }
            Reply::Failed(fault @ Fault::TooLarge) => {
                return Ok(Attempt::Refused(Refusal::Damaged(fault.to_string())));
            }
            Reply::Failed(fault) => {
                self.give_up(&fault, events);
                return Ok(Attempt::RemoteFailed);
            }
        }
        match theirs.adopt(&self.store, &archive, &query.transitive_deps, &self.transport.cancel)? {
            Ok(entry) => Ok(Attempt::Restored(Box::new(entry))),
            Err(refusal) => Ok(Attempt::Refused(refusal)),
        }
    }

    /// Judges a build by its record alone, so that an archive of no use is never downloaded.
    fn why_unfit(&self, theirs: &RemoteRecord, query: &EntryQuery) -> Option<String> {
        if let Some(name) = theirs.differing_dependency(&query.transitive_deps) {
            return Some(format!("it was built against another build of `{name}`"));
        }
        let mut hashes = self.store.hashes("remote");
        if let Some(reason) = query.difference_from(&theirs.record, &mut hashes) {
            return Some(reason.to_string());
        }
        theirs.obstacle(&self.store, &query.transitive_deps, &theirs.record.entry)
    }
}

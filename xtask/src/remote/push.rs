//! Writing an entry to a remote.

use super::{
    client::{MAX_RECORDS, Remote},
    remote_record::{self, RemoteRecord},
    transport::is_absence,
};
use crate::{
    files,
    model::{Error, Result},
    net::{Fault, Reply},
    store::Record,
};
use camino::Utf8Path;

const ATTEMPTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pushed {
    Bytes(u64),
    /// The remote already has a build that serves the same hosts.
    Needless,
}

impl Remote {
    /// With `distrust`, an archive that is there already is read and compared, and replaced if it
    /// is damaged.
    pub fn push(&self, record: &Record, distrust: bool) -> Result<Pushed> {
        let first = self.push_once(record, distrust)?;
        if first == Pushed::Needless {
            return Ok(first);
        }
        // Pushing again reads back what was sent. That shows a server that keeps nothing, and
        // another host's push that took the same number.
        for _ in 1..ATTEMPTS {
            if self.push_once(record, false)? == Pushed::Needless {
                return Ok(first);
            }
        }
        let fault = Fault::Other("it doesn't give back what it was sent".into());
        Err(self.push_error(record, &fault))
    }

    fn push_once(&self, record: &Record, distrust: bool) -> Result<Pushed> {
        let records = self
            .fetch_records(&record.package, &record.key)?
            .map_err(|fault| self.push_error(record, &fault))?;
        let (_cleanup, scratch) = self.store.scratch()?;

        let mut number = records.iter().position(Option::is_none).unwrap_or(records.len());
        for (their_number, theirs) in records.iter().enumerate() {
            if let Some(theirs) = theirs
                && self.serves_same_hosts(theirs, record)
            {
                if self.has_archive(theirs, distrust, &scratch)? {
                    return Ok(Pushed::Needless);
                }
                number = their_number;
                break;
            }
        }

        let archive = scratch.join("archive");
        let ours = RemoteRecord::pack(record, &archive, &self.transport.cancel)?;
        if number == MAX_RECORDS {
            // There is no telling which is oldest, so the checksum picks one to replace.
            let first_byte = usize::from_str_radix(&ours.archive.sha256.as_str()[..2], 16);
            number = first_byte.unwrap_or(0) % MAX_RECORDS;
        }
        let record_file = scratch.join("record.json");
        files::write_json(&record_file, &ours)?;
        self.upload(record, &ours.archive_name(), &archive)?;
        let name = remote_record::record_name(&record.package, &record.key, number);
        self.upload(record, &name, &record_file)?;
        Ok(Pushed::Bytes(ours.archive.size))
    }

    fn serves_same_hosts(&self, theirs: &RemoteRecord, ours: &Record) -> bool {
        theirs.record.serves_all_that(ours)
            && theirs.differing_dependency(&ours.transitive_deps).is_none()
            && theirs.obstacle(&self.store, &ours.transitive_deps, &ours.entry).is_none()
    }

    /// With `distrust`, an archive counts only if it unpacks to what its record lists.
    fn has_archive(
        &self,
        theirs: &RemoteRecord,
        distrust: bool,
        scratch: &Utf8Path,
    ) -> Result<bool> {
        let file = scratch.join("archive");
        let reply = if distrust {
            self.transport.get(&theirs.archive_name(), &file, theirs.archive.size)?
        } else {
            self.transport.head(&theirs.archive_name())?
        };
        match reply {
            Reply::Done if distrust => {
                let folder = scratch.join("theirs");
                let cancel = &self.transport.cancel;
                Ok(theirs.archive.unpack(&file, &theirs.record.files, &folder, cancel)?.is_ok())
            }
            Reply::Done => Ok(true),
            Reply::Failed(Fault::TooLarge) => Ok(false),
            Reply::Failed(fault) if is_absence(&fault) => Ok(false),
            Reply::Failed(fault) => Err(self.push_error(&theirs.record, &fault)),
        }
    }

    fn upload(&self, record: &Record, name: &str, file: &Utf8Path) -> Result<()> {
        match self.transport.put(name, file)? {
            Reply::Done => Ok(()),
            Reply::Failed(fault) => Err(self.push_error(record, &fault)),
        }
    }

    fn push_error(&self, record: &Record, fault: &Fault) -> Error {
        self.explain(&format!("can't push `{}` to", record.package), fault)
    }
}

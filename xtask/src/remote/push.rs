//! Writing an entry to a remote.

use super::{MAX_RECORDS, NOT_FOUND, Remote, RemoteRecord, archive_name, folder_of};
use crate::{
    files,
    model::Result,
    net::{Fault, Reply},
    store::Record,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pushed {
    Bytes(u64),
    /// It has a build that serves the same hosts.
    Needless,
}

impl Remote {
    /// With `distrust`, an archive that is there already is read and compared, and replaced if it
    /// is damaged.
    pub fn push(&self, record: &Record, distrust: bool) -> Result<Pushed> {
        // Reading back shows a server that keeps nothing, and another host's push that took the
        // same number.
        const ATTEMPTS: usize = 4;
        let first = self.push_once(record, distrust)?;
        for _ in 1..ATTEMPTS {
            if first == Pushed::Needless || self.push_once(record, false)? == Pushed::Needless {
                return Ok(first);
            }
        }
        Err(self.explain(
            &format!("can't push `{}` to", record.package),
            &Fault::Other("it doesn't give back what it was sent".into()),
        ))
    }

    fn push_once(&self, record: &Record, distrust: bool) -> Result<Pushed> {
        let failed =
            |fault: Fault| self.explain(&format!("can't push `{}` to", record.package), &fault);
        let remote_records = self.fetch_records(&record.package, &record.key)?.map_err(failed)?;
        let (_cleanup, scratch) = self.store.scratch()?;
        let (archive, description) = (scratch.join("archive"), scratch.join("offer.json"));

        let mut number =
            remote_records.iter().position(Option::is_none).unwrap_or(remote_records.len());
        let serves_alike = |remote_record: &RemoteRecord| {
            remote_record.record.observed == record.observed
                && remote_record.differing_dependency(&record.transitive_deps).is_none()
                && remote_record
                    .obstacle(&self.store, &record.transitive_deps, &record.entry)
                    .is_none()
        };
        if let Some((place, Some(remote_record))) = remote_records
            .iter()
            .enumerate()
            .find(|(_, remote_record)| remote_record.as_ref().is_some_and(serves_alike))
        {
            let check = || -> Result<Reply> {
                if !distrust {
                    return self.transport.head(&archive_name(remote_record));
                }
                let reply = self.transport.get(
                    &archive_name(remote_record),
                    &archive,
                    remote_record.archive.size,
                )?;
                let unpack = || {
                    remote_record.archive.unpack(
                        &archive,
                        &remote_record.record.files,
                        &scratch.join("theirs"),
                        &self.transport.cancel,
                    )
                };
                Ok(if matches!(reply, Reply::Done) && unpack()?.is_err() {
                    Reply::Failed(Fault::Status(NOT_FOUND, None))
                } else {
                    reply
                })
            };
            match check()? {
                Reply::Done => return Ok(Pushed::Needless),
                Reply::Failed(Fault::Status(NOT_FOUND, _) | Fault::TooLarge) => number = place,
                Reply::Failed(fault) => return Err(failed(fault)),
            }
        }
        let remote_record = RemoteRecord::pack(record, &archive, &self.transport.cancel)?;
        if number == MAX_RECORDS {
            // There is no telling which is oldest, so the checksum picks one to replace.
            number = usize::from_str_radix(&remote_record.archive.sha256.as_str()[..2], 16)
                .unwrap_or(0)
                % MAX_RECORDS;
        }
        files::write_json(&description, &remote_record)?;
        if let Reply::Failed(fault) = self.transport.put(&archive_name(&remote_record), &archive)? {
            return Err(failed(fault));
        }
        let name = format!("{}/{number}.json", folder_of(&record.package, &record.key));
        if let Reply::Failed(fault) = self.transport.put(&name, &description)? {
            return Err(failed(fault));
        }
        Ok(Pushed::Bytes(remote_record.archive.size))
    }
}

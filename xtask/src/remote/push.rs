//! Writing an entry to a remote.

use super::{MAX_OFFERS, MISSING, Offer, Remote, archive_name, folder_of};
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
        let offers = self.fetch_offers(&record.package, &record.key)?.map_err(failed)?;
        let (_cleanup, scratch) = self.store.scratch()?;
        let (archive, description) = (scratch.join("archive"), scratch.join("offer.json"));

        let mut number = offers.iter().position(Option::is_none).unwrap_or(offers.len());
        let serves_alike = |offer: &Offer| {
            offer.record.outside == record.outside
                && offer.other_beneath(&record.beneath).is_none()
                && offer.obstacle(&self.store, &record.beneath, &record.entry).is_none()
        };
        if let Some((place, Some(offer))) =
            offers.iter().enumerate().find(|(_, offer)| offer.as_ref().is_some_and(serves_alike))
        {
            let check = || -> Reply {
                if !distrust {
                    return self.transport.head(&archive_name(offer));
                }
                let reply =
                    self.transport.get(&archive_name(offer), &archive, offer.archive.size)?;
                let unpack =
                    || offer.archive.unpack(&archive, &offer.record.files, &scratch.join("theirs"));
                Ok(if reply.is_ok() && unpack()?.is_err() {
                    Err(Fault::Status(MISSING, None))
                } else {
                    reply
                })
            };
            match check()? {
                Ok(()) => return Ok(Pushed::Needless),
                Err(Fault::Status(MISSING, _) | Fault::TooLarge) => number = place,
                Err(fault) => return Err(failed(fault)),
            }
        }
        let offer = Offer::pack(record, &archive)?;
        if number == MAX_OFFERS {
            // There is no telling which is oldest, so the checksum picks one to replace.
            number = usize::from_str_radix(&offer.archive.sha256.as_str()[..2], 16).unwrap_or(0)
                % MAX_OFFERS;
        }
        files::write_json(&description, &offer)?;
        self.transport.put(&archive_name(&offer), &archive)?.map_err(failed)?;
        let name = format!("{}/{number}.json", folder_of(&record.package, &record.key));
        self.transport.put(&name, &description)?.map_err(failed)?;
        Ok(Pushed::Bytes(offer.archive.size))
    }
}

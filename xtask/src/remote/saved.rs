//! Projects' saved work on a remote.
//!
//! A record is written after its packs, and under its branch's name, so pushes from other branches
//! never touch it. A remote can't be listed. So each push also leaves a copy as the latest record
//! of any branch, and a note of what that fits.

use super::{
    client::Remote,
    pack::{self, Pack},
    transport::is_absence,
};
use crate::{
    files::{self, ZstdReader, ZstdWriter},
    model::{Error, Events, Result},
    net::{Fault, Reply},
    store::{Saved, SavedKey},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io::{BufReader, Read, Write};

/// Saved work lies apart from the entries, so that a release without it can share the remote.
const FOLDER: &str = "reuse-1";
const MAX_RECORD_SIZE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct RemoteSaved {
    pub saved: Saved,
    packs: Vec<Pack>,
}

fn record_file(name: &str) -> String {
    format!("{FOLDER}/saved/{name}.json.zst")
}

fn pack_file(pack: &Pack) -> String {
    format!("{FOLDER}/packs/{}.zst", pack.sha256)
}

impl Remote {
    /// Returns the records of those branches that have one, and then the latest of any branch.
    pub fn saved(
        &self,
        key: &SavedKey,
        branches: &[String],
        events: Events,
    ) -> Result<Vec<RemoteSaved>> {
        let mut names: Vec<String> = branches.iter().map(|branch| key.name_for(branch)).collect();
        names.push(key.name());
        let mut found: Vec<RemoteSaved> = Vec::new();
        for name in names {
            if let Some(theirs) = self.read_record::<RemoteSaved>(&name, events)?
                && theirs.saved.key == *key
                && theirs.saved.is_well_formed()
                && !found.iter().any(|known| known.saved.branch == theirs.saved.branch)
            {
                found.push(theirs);
            }
        }
        Ok(found)
    }

    /// Returns the key with which this variant was last pushed, from whatever path or machine.
    pub fn last_saved_key(&self, key: &SavedKey, events: Events) -> Result<Option<SavedKey>> {
        self.read_record(&key.family_name(), events)
    }

    fn read_record<T: DeserializeOwned>(&self, name: &str, events: Events) -> Result<Option<T>> {
        let (_cleanup, scratch) = self.store.scratch()?;
        let file = scratch.join("record");
        if !self.download(&record_file(name), &file, MAX_RECORD_SIZE, events)? {
            return Ok(None);
        }
        let mut text = Vec::new();
        let reader = ZstdReader::new(BufReader::new(fs_err::File::open(file)?));
        let is_whole = reader.take(MAX_RECORD_SIZE).read_to_end(&mut text).is_ok();
        Ok(serde_json::from_slice(&text).ok().filter(|_| is_whole))
    }

    /// Says whether the file came. A remote that fails has nothing from then on.
    fn download(&self, name: &str, into: &Utf8Path, limit: u64, events: Events) -> Result<bool> {
        if self.has_failed() {
            return Ok(false);
        }
        match self.transport.get(name, into, limit)? {
            Reply::Done => return Ok(true),
            Reply::Failed(Fault::TooLarge) => {}
            Reply::Failed(fault) if is_absence(&fault) => {}
            Reply::Failed(fault) => self.give_up(&fault, events),
        }
        Ok(false)
    }

    /// Gets the record's objects that the store lacks. Says whether it now has them all.
    pub fn fetch_objects(&self, theirs: &RemoteSaved, events: Events) -> Result<bool> {
        let mut missing = theirs.saved.objects();
        missing.retain(|digest, size| !self.store.has_object(digest, *size));
        let (_cleanup, scratch) = self.store.scratch()?;
        let packs: Vec<&Pack> = theirs.packs.iter().filter(|it| it.holds_any(&missing)).collect();
        let fetch = |pack: &&Pack| -> Result<bool> {
            let file = scratch.join(pack.sha256.as_str());
            let is_whole = self.download(&pack_file(pack), &file, pack.size, events)?
                && pack.unpack(&file, &missing, &self.store, &self.transport.cancel)?;
            files::remove(&file)?;
            Ok(is_whole)
        };
        for (pack, result) in packs.iter().zip(files::on_all_cores(&packs, 1, fetch)) {
            if !result? {
                self.damaged_packs().insert(pack.sha256.clone());
            }
        }
        Ok(self.store.has_objects_of(&theirs.saved))
    }

    /// Keeps this run's push from building on a record that gave wrong files.
    pub fn distrust(&self, theirs: &RemoteSaved) {
        self.damaged_packs().extend(theirs.packs.iter().map(|pack| pack.sha256.clone()));
    }

    /// Returns how many bytes were sent. What the records of `branches` hold isn't sent again.
    pub fn push_saved(&self, saved: &Saved, branches: &[String], events: Events) -> Result<u64> {
        let known = self.saved(&saved.key, branches, events)?;
        if self.has_failed() {
            return Ok(0);
        }
        let mut packs = Vec::new();
        for theirs in &known {
            let mut is_whole = true;
            for pack in &theirs.packs {
                if packs.iter().any(|kept: &Pack| kept.sha256 == pack.sha256) {
                    continue;
                }
                if self.has_pack(pack)? {
                    packs.push(pack.clone());
                } else {
                    is_whole = false;
                }
            }
            let is_ours = theirs.saved.branch == saved.branch;
            if is_whole && is_ours && theirs.saved.identity == saved.identity {
                return Ok(0);
            }
        }

        let (_cleanup, scratch) = self.store.scratch()?;
        let file = scratch.join("upload");
        let mut objects = saved.objects();
        let mut packs = pack::worth_keeping(packs, &mut objects);
        let mut sent = 0;
        while !objects.is_empty() {
            let pack = Pack::write(&mut objects, &self.store, &file, &self.transport.cancel)?;
            sent += self.send(saved, &pack_file(&pack), &file)?;
            packs.push(pack);
        }
        write_record(&file, &RemoteSaved { saved: saved.clone(), packs })?;
        sent += self.send(saved, &record_file(&saved.name()), &file)?;
        sent += self.send(saved, &record_file(&saved.key.name()), &file)?;
        write_record(&file, &saved.key)?;
        sent += self.send(saved, &record_file(&saved.key.family_name()), &file)?;
        Ok(sent)
    }

    /// A remote may remove old files by itself.
    fn has_pack(&self, pack: &Pack) -> Result<bool> {
        let is_damaged = self.damaged_packs().contains(&pack.sha256);
        Ok(!is_damaged && matches!(self.transport.head(&pack_file(pack))?, Reply::Done))
    }

    fn send(&self, saved: &Saved, name: &str, file: &Utf8Path) -> Result<u64, Error> {
        match self.transport.put(name, file)? {
            Reply::Done => Ok(fs_err::metadata(file)?.len()),
            Reply::Failed(fault) => {
                Err(self.explain(&format!("can't push `{}` to", saved.key.package), &fault))
            }
        }
    }
}

fn write_record(file: &Utf8Path, record: &impl Serialize) -> std::io::Result<()> {
    let mut writer = ZstdWriter::new(fs_err::File::create(file)?);
    writer.write_all(&serde_json::to_vec(record)?)?;
    writer.flush()
}

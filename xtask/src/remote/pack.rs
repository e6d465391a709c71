//! Many objects in one file of a remote, since a request for each would take too long.
//!
//! A pack is its objects one after the other, compressed. It never changes, so later records go on
//! naming it, and a push adds only a pack of what is new.

use crate::{
    files::{ZstdReader, ZstdWriter},
    model::{Cancel, Digest, Result},
    store::Store,
};
use camino::Utf8Path;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{self, BufReader, Read, Write},
};

/// A pack takes no more objects once it holds this many bytes.
const FULL: u64 = 64 << 20;
/// A record names at most this many packs that are not full.
const MOST_SMALL_PACKS: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pack {
    pub sha256: Digest,
    pub size: u64,
    /// These are its objects with their sizes, in order.
    pub objects: Vec<(Digest, u64)>,
}

/// Each object maps to its size.
pub type Objects<'a> = BTreeMap<&'a Digest, u64>;

impl Pack {
    /// Writes as many of the objects as fit to `file`, and takes those out of `objects`.
    pub fn write(
        objects: &mut Objects,
        store: &Store,
        file: &Utf8Path,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut writer = ZstdWriter::new(fs::File::create(file)?);
        let mut packed = Vec::new();
        let mut total = 0;
        while total < FULL
            && let Some((digest, _)) = objects.pop_first()
        {
            let object = fs::File::open(store.object_file(digest))?;
            let size = io::copy(&mut cancel.reader(object), &mut writer)?;
            packed.push((digest.clone(), size));
            total += size;
        }
        writer.flush()?;
        let sha256 = Digest::of_reader(fs::File::open(file)?)?;
        Ok(Self { sha256, size: fs::metadata(file)?.len(), objects: packed })
    }

    /// Adds those of its objects to the store that are wanted. Says whether `file` was this pack.
    pub fn unpack(
        &self,
        file: &Utf8Path,
        wanted: &Objects,
        store: &Store,
        cancel: &Cancel,
    ) -> Result<bool> {
        if Digest::of_reader(fs::File::open(file)?)? != self.sha256 {
            return Ok(false);
        }
        let mut reader = cancel.reader(ZstdReader::new(BufReader::new(fs::File::open(file)?)));
        for (digest, size) in &self.objects {
            let mut contents = reader.by_ref().take(*size);
            if wanted.contains_key(digest) {
                store.add_object(digest, contents)?;
            } else {
                io::copy(&mut contents, &mut io::sink())?;
            }
        }
        Ok(true)
    }

    pub fn holds_any(&self, objects: &Objects) -> bool {
        self.objects.iter().any(|(digest, _)| objects.contains_key(digest))
    }

    fn bytes(&self, is_counted: impl Fn(&Digest) -> bool) -> u64 {
        let counted = self.objects.iter().filter(|(digest, _)| is_counted(digest));
        counted.fold(0, |total, (_, size)| total.saturating_add(*size))
    }
}

/// Returns the packs that are worth naming again, and takes their objects out of `objects`. At
/// least half of each is still of use, so a restore downloads at most twice what it needs.
pub fn worth_keeping(mut packs: Vec<Pack>, objects: &mut Objects) -> Vec<Pack> {
    packs.sort_by_cached_key(|pack| Reverse(pack.bytes(|digest| objects.contains_key(digest))));
    let mut kept = Vec::new();
    let mut small_packs = 0;
    for pack in packs {
        let total = pack.bytes(|_| true);
        let useful = pack.bytes(|digest| objects.contains_key(digest));
        let is_one_too_many = total < FULL && small_packs + 1 == MOST_SMALL_PACKS;
        if useful == 0 || useful < total / 2 || is_one_too_many {
            continue;
        }
        small_packs += usize::from(total < FULL);
        for (digest, _) in &pack.objects {
            objects.remove(digest);
        }
        kept.push(pack);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is an object of ten bytes.
    fn kept_and_left(packs: &[&str], wanted: &str) -> (usize, usize) {
        let digest = |letter: char| Digest::of(letter.to_string());
        let pack = |letters: &&str| Pack {
            sha256: Digest::of(letters),
            size: 0,
            objects: letters.chars().map(|letter| (digest(letter), 10)).collect(),
        };
        let wanted: Vec<Digest> = wanted.chars().map(digest).collect();
        let mut objects = wanted.iter().map(|digest| (digest, 10)).collect();
        (worth_keeping(packs.iter().map(pack).collect(), &mut objects).len(), objects.len())
    }

    #[test]
    fn a_pack_that_is_mostly_of_no_use_is_dropped() {
        assert_eq!(kept_and_left(&["abcd", "efgh"], "abcez"), (1, 2));
    }

    #[test]
    fn a_pack_that_two_records_name_is_kept_once() {
        assert_eq!(kept_and_left(&["ab", "ab"], "ab"), (1, 0));
    }

    #[test]
    fn small_packs_do_not_pile_up() {
        let letters = "abcdefghijklmnopqrst";
        let packs: Vec<&str> = (0..letters.len()).map(|place| &letters[place..=place]).collect();
        assert_eq!(kept_and_left(&packs, letters), (15, 5));
    }
}

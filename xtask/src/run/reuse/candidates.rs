//! The saved work that may serve a run.

use crate::{
    model::Result,
    remote::RemoteSaved,
    run::context::Run,
    store::{Saved, SavedKey},
};

/// Beside the named branches' records, this many of the most recently used are looked at.
const RECENT: usize = 3;

pub enum Candidate {
    Local(Saved),
    Remote(RemoteSaved),
}

impl Candidate {
    pub fn saved(&self) -> &Saved {
        match self {
            Self::Local(saved) => saved,
            Self::Remote(theirs) => &theirs.saved,
        }
    }

    /// Says whether the store has all its objects, after getting them if they are the remote's.
    pub fn obtain(&self, run: Run) -> Result<bool> {
        match (self, run.remote) {
            (Self::Remote(theirs), Some(remote)) => remote.fetch_objects(theirs, run.events),
            _ => {
                run.store.note_use_of_saved(self.saved());
                Ok(run.store.has_objects_of(self.saved()))
            }
        }
    }

    /// Sees to it that a candidate which turned out to be damaged gets replaced.
    pub fn discard(&self, run: Run) {
        match (self, run.remote) {
            (Self::Remote(theirs), Some(remote)) => remote.distrust(theirs),
            // In a store that is only readable, it is found to be damaged again next time.
            _ => drop(run.store.forget_saved(&self.saved().name())),
        }
    }
}

/// The named branches' records come first, in their order.
pub fn local_candidates(run: Run, key: &SavedKey, branches: &[String]) -> Vec<Candidate> {
    let mut names: Vec<String> = branches.iter().map(|branch| key.name_for(branch)).collect();
    let mut recent = run.store.saved_names(&key.name());
    recent.retain(|name| !names.contains(name));
    names.extend(recent.into_iter().take(RECENT));
    names.iter().filter_map(|name| run.store.saved(name)).map(Candidate::Local).collect()
}

pub fn remote_candidates(run: Run, key: &SavedKey, branches: &[String]) -> Result<Vec<Candidate>> {
    let Some(remote) = run.remote else { return Ok(Vec::new()) };
    Ok(remote.saved(key, branches, run.events)?.into_iter().map(Candidate::Remote).collect())
}

/// Returns the key under which the variant was last saved, which explains why nothing fits.
pub fn last_key(run: Run, key: &SavedKey) -> Result<Option<SavedKey>> {
    for name in run.store.saved_names(&key.family_name()) {
        match run.store.saved(&name) {
            Some(saved) => return Ok(Some(saved.key)),
            // The record is damaged, but its name shows that it would have fitted.
            None if name.starts_with(&key.name()) => return Ok(Some(key.clone())),
            None => {}
        }
    }
    match run.remote {
        Some(remote) => remote.last_saved_key(key, run.events),
        None => Ok(None),
    }
}

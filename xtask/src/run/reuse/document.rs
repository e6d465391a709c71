//! Saved work that is a single JSON file, as the results of tests and of clang-tidy are.

use super::{candidates::Candidate, saving::keep};
use crate::{
    files,
    model::{Digest, Result},
    run::{context::Run, job::Job},
    store::{Saved, SavedItem, SavedKey},
};
use serde::{Serialize, de::DeserializeOwned};

/// Returns nothing if the candidate is damaged, which only costs doing its work again.
pub fn load_document<T: DeserializeOwned>(
    run: Run,
    candidate: &Candidate,
    name: &str,
) -> Result<Option<T>> {
    let Some(SavedItem::File { sha256, .. }) = candidate.saved().items.get(name) else {
        return Ok(None);
    };
    if !candidate.obtain(run)? || !run.store.verify_saved(candidate.saved()) {
        candidate.discard(run);
        return Ok(None);
    }
    Ok(files::read_json(&run.store.object_file(sha256)))
}

pub fn save_document(
    job: &Job,
    key: SavedKey,
    branch: String,
    name: &str,
    document: &impl Serialize,
) -> Result<()> {
    let text = serde_json::to_vec(document).map_err(std::io::Error::from)?;
    let sha256 = Digest::of(&text);
    let mut saved = Saved::new(key, branch, sha256.clone());
    let size = text.len() as u64;
    let item = SavedItem::File { sha256: sha256.clone(), size, mode: 0o644, modified: 0 };
    saved.items.insert(name.into(), item);
    keep(job, saved, || Ok(job.run.store.add_object(&sha256, text.as_slice())?))
}

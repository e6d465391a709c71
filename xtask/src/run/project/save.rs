//! Saving a finished build to the store, for `restore` to bring back.

use crate::{
    driver::ninja,
    files::{self, FileHashes, Stamp, as_listed, on_disk},
    model::{Digest, Error, Event, Result, Reuse},
    plan::ProjectTree,
    run::{freshness, job::Job, journal::Journal, project_state::ProjectState, reuse, scope},
    store::{Saved, SavedItem},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeMap, io, os::unix::fs::PermissionsExt};
use walkdir::WalkDir;

/// Each saved name maps to the path that it stands for, and to what is there.
type Found = BTreeMap<String, (Utf8PathBuf, SavedItem)>;

pub fn save_if_wanted(job: &Job, tree: &ProjectTree, state: &ProjectState) -> Result<()> {
    if !job.run.options.reuse.is_some_and(Reuse::covers_builds) || job.has_lost_an_observation {
        return Ok(());
    }
    let doing = format!("the build of {} isn't saved", job.label());
    if !state.is_observed {
        let cure = "`xtask doctor` says why there is none";
        job.run.tell(Event::Note(format!("{doing}, since reuse needs the observer; {cure}")));
        return Ok(());
    }
    reuse::warn_on_failure(job.run, &doing, save(job, tree, state))?;
    Ok(())
}

fn save(job: &Job, tree: &ProjectTree, state: &ProjectState) -> Result<()> {
    let journal = Journal::read(&tree.journal());
    let mut hashes = freshness::open_hashes_for_reuse(tree);
    journal.share_digests(&mut hashes);
    let found = list(job, tree, &mut hashes)?;

    let key = reuse::build_key(job.run, job.unit, tree);
    let branch = reuse::branches(job.run).remove(0);
    let mut saved = Saved::new(key, branch, identity(&found, state, &journal)?);
    saved.sources = sources(job, state, &journal);
    saved.items = found.iter().map(|(name, (_, item))| (name.clone(), item.clone())).collect();
    reuse::keep(job, saved, || add_objects(job, &found))
}

fn list(job: &Job, tree: &ProjectTree, hashes: &mut FileHashes) -> Result<Found> {
    let mut found = Found::new();
    for (part, top) in tree.parts().into_iter().filter(|(_, top)| top.exists()) {
        for entry in WalkDir::new(&top) {
            job.run.cancel.check()?;
            let entry = entry.map_err(io::Error::from)?;
            let path = as_listed(entry.path());
            let metadata = fs_err::symlink_metadata(entry.path())?;
            let mode = metadata.permissions().mode() & 0o777;
            let item = if metadata.is_dir() {
                SavedItem::Folder { mode }
            } else if metadata.is_symlink() {
                SavedItem::Link(as_listed(fs_err::read_link(entry.path())?))
            } else if metadata.is_file() {
                SavedItem::File {
                    sha256: hashes.digest_with(&path, &metadata)?,
                    size: metadata.len(),
                    mode,
                    modified: Stamp::of(&metadata).modified,
                }
            } else {
                continue;
            };
            let name = format!("{part}{}", &path.as_str()[top.as_str().len()..]);
            found.insert(name, (path, item));
        }
    }
    Ok(found)
}

/// Our own notes and Ninja's hold times, and CTest's change whenever tests run. What counts of them
/// is what the work was made from.
fn identity(found: &Found, state: &ProjectState, journal: &Journal) -> io::Result<Digest> {
    let made_from = (&state.inputs, &state.configure.read, &state.install.read);
    let mut parts = vec![serde_json::to_string(&made_from)?];
    parts.push(journal.digest_of_answers().to_string());
    for (name, (_, item)) in found {
        if holds_only_notes(name.as_str().into()) {
            continue;
        }
        parts.push(match item {
            SavedItem::Folder { mode } => format!("{name} {mode}"),
            SavedItem::Link(target) => format!("{name} -> {target}"),
            SavedItem::File { sha256, mode, .. } => format!("{name} {sha256} {mode}"),
        });
    }
    Ok(Digest::of_parts(parts))
}

fn holds_only_notes(name: &Utf8Path) -> bool {
    ["journal", "state"].contains(&name.as_str())
        || name.starts_with("build/Testing")
        || name == "build/CTestTestfile.cmake"
        || name.ends_with(ninja::LOG_FILE)
        || name.ends_with(ninja::DepsLog::FILE)
}

/// A later run compares these with its own checkout, to choose among saved builds.
fn sources(job: &Job, state: &ProjectState, journal: &Journal) -> BTreeMap<String, (Digest, u32)> {
    let scope = scope::without_own_folders(job);
    let mut inputs = Vec::new();
    for (name, digest) in &state.configure.read.files {
        inputs.extend(digest.as_ref().map(|digest| (job.run.root.join(name), digest, 1)));
    }
    for (file, digest, readers) in journal.inputs() {
        inputs.push((file.to_owned(), digest, readers));
    }
    let mut sources = BTreeMap::new();
    for (file, digest, readers) in inputs {
        if scope.is_users(&file) && scope.watches(&file) {
            let name = file.strip_prefix(job.run.root).unwrap_or(&file);
            sources.insert(name.to_string(), (digest.clone(), readers));
        }
    }
    sources
}

fn add_objects(job: &Job, found: &Found) -> Result<()> {
    const FILES_PER_THREAD: usize = 16;
    let run = job.run;
    let mut new = BTreeMap::new();
    for (path, item) in found.values() {
        if let SavedItem::File { sha256, size, .. } = item
            && !run.store.has_object(sha256, *size)
        {
            new.insert(sha256, path);
        }
    }
    let add = |(digest, path): &(&Digest, &Utf8PathBuf)| -> Result<()> {
        run.cancel.check()?;
        // The store may be shared, or be kept by a CI system, and CMake's cache holds options.
        if let Some(secret) = run.secret_in(path)? {
            return Err(Error::input(format!("{path} holds the value of {secret}"))
                .help("give the secret to the build as a variable, or use `--reuse=tests`"));
        }
        Ok(run.store.add_object(digest, fs_err::File::open(on_disk(path))?.into_file())?)
    };
    files::on_all_cores(&Vec::from_iter(new), FILES_PER_THREAD, add).into_iter().collect()
}

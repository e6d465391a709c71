//! Getting the files of a pinned source: from the store, or else by fetching and patching them.

use super::{
    archive,
    context::{FetchRequest, Sources},
    download,
    git::{self, Checkout},
    session::Session,
    tree::{Tree, TreeLookup},
};
use crate::{
    files::{self, FileHashes, Inventory, Lock},
    model::{Error, Event, Location, PinnedSource, Result, suggest},
};
use camino::Utf8Path;

impl Sources<'_> {
    pub fn obtain(&self, source: &PinnedSource, request: FetchRequest) -> Result<Tree> {
        let at_its_line = |error: Error| error.at(&source.source.origin);
        let tree = self.find_or_fetch(source, request).map_err(at_its_line)?;
        check_subdir(&tree, &source.source.subdir, request.package).map_err(at_its_line)?;
        Ok(tree)
    }

    fn find_or_fetch(&self, source: &PinnedSource, request: FetchRequest) -> Result<Tree> {
        let id = source.id();
        if let TreeLookup::Whole(tree) = self.look_up(&id) {
            return Ok(tree);
        }
        self.store.prepare()?;
        let package = request.package;
        let lock_file = self.store.lock_file(&format!("{}.fetch", id.short()));
        let purpose = format!("fetching {package}");
        let _fetching = Lock::wait(&lock_file, &purpose, self.events, self.cancel)?;
        // Another run may have fetched it while this one waited.
        match self.look_up(&id) {
            TreeLookup::Whole(tree) => return Ok(tree),
            TreeLookup::Damaged(damage) => (self.events)(Event::Note(format!(
                "the stored source of `{package}` is damaged ({damage}), and is fetched again"
            ))),
            TreeLookup::Missing => {}
        }

        let session = Session::start(*self, request)?;
        let tree = session.scratch.join("tree");
        if source.patches.is_empty() {
            fetch(&session, source, &tree)?;
        } else {
            self.find_or_fetch(&source.unpatched(), request)?.copy_to(&tree)?;
            for patch in &source.source.patches {
                git::apply_patch(&session, patch, &tree)?;
            }
        }
        self.add(source, package, &tree)
    }
}

fn check_subdir(tree: &Tree, subdir: &Utf8Path, package: &str) -> Result<()> {
    if tree.folder.join(subdir).is_dir() {
        return Ok(());
    }
    let children = files::children(&tree.folder);
    let folders = children.iter().filter(|path| path.is_dir()).filter_map(|path| path.file_name());
    let suggestion = suggest(subdir.as_str(), folders);
    Err(Error::input(format!("the source of `{package}` has no directory `{subdir}`"))
        .help(format!("correct `subdir`; {suggestion}")))
}

/// Puts the source's files, without its patches, at `tree`.
fn fetch(session: &Session, source: &PinnedSource, tree: &Utf8Path) -> Result<()> {
    match &source.source.location {
        Location::Git { url, reference, submodules, lfs, repository, .. } => {
            let checkout = Checkout {
                url,
                reference,
                commit: &source.pin,
                with_submodules: *submodules,
                with_lfs: *lfs,
                repository: *repository,
            };
            git::check_out(session, &checkout, tree)
        }
        Location::Path(folder) => copy_folder(&session.sources, folder, &source.pin, tree),
        Location::Url { .. } | Location::Command { .. } => fetch_archive(session, source, tree),
    }
}

fn copy_folder(sources: &Sources, folder: &Utf8Path, pin: &str, tree: &Utf8Path) -> Result<()> {
    sources.list_local_folder(folder)?.copy(folder, tree)?;
    let copied = Inventory::of(tree, &mut FileHashes::default(), sources.cancel)?;
    if copied.digest().as_str() != pin {
        let message = format!("{folder} changed while it was being read");
        return Err(Error::failed(message).help("run again"));
    }
    Ok(())
}

fn fetch_archive(session: &Session, source: &PinnedSource, tree: &Utf8Path) -> Result<()> {
    let (file, found) = download::archive(session, &source.source.location)?;
    let expected = &source.pin;
    if found.as_str() != expected {
        let package = session.request.package;
        let message = format!(
            "the archive of `{package}` has the wrong checksum\n\
             expected {expected}\n   found {found}"
        );
        return Err(Error::input(message).help(format!(
            "if you trust the new archive, correct `sha256`, \
             or for a pin in xtask.lock run `xtask update {package}`"
        )));
    }
    archive::unpack(&file, source.source.location.unpacking(), tree, session.sources.cancel)
}

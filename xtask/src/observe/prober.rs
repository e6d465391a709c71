//! Answering probes from the real machine.

use super::{
    mentions::Mentions,
    noise,
    probe::{Answer, Answers, Probe},
    search_paths,
};
use crate::{
    files::{self, FileHashes, Stamp},
    model::{Digest, InputValues},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    os::unix::fs::PermissionsExt,
    rc::Rc,
};

/// Who will compare an answer with their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Only this checkout will, on this machine.
    ThisFolder,
    /// Other users and hosts will, whose umasks and paths may differ.
    Anyone,
}

/// A prober remembers folders, so it is good only while no command of ours runs.
pub struct Prober<'a> {
    pub root: &'a Utf8Path,
    pub variables: &'a BTreeMap<String, String>,
    pub audience: Audience,
    hashes: &'a mut FileHashes,
    /// Each folder maps to where it leads, or to nothing if it is missing.
    real_folders: HashMap<String, Option<Utf8PathBuf>>,
    links: HashMap<String, Option<(Utf8PathBuf, std::fs::Metadata)>>,
    listings: HashMap<String, Rc<Vec<Listed>>>,
    path_folders: Rc<[Utf8PathBuf]>,
    package_parents: OnceCell<Rc<[Utf8PathBuf]>>,
}

struct Listed {
    name: String,
    is_folder: bool,
}

impl Answers for Prober<'_> {
    fn answer(&mut self, probe: &Probe, mentions: &Mentions) -> Answer {
        let path = probe.path().map(|path| self.root.join(path)).unwrap_or_default();
        match probe {
            Probe::Contents(_) => self.hashes.digest(&path).map_or(Answer::Nothing, Answer::Digest),
            Probe::Presence(_) => self.presence(&path),
            Probe::Listing(_) => self.names(&path, |_| true),
            Probe::Glob(_) => {
                self.names(&path, |item| item.is_folder || mentions.could_glob(&item.name))
            }
            Probe::Search(_) => self.names(&path, |item| mentions.could_search_for(&item.name)),
            Probe::Program(name) => self.program(name).map_or(Answer::Nothing, Answer::Digest),
            Probe::Package(name) => Answer::Names(self.package_folders(name)),
            Probe::Variable(name) => match self.variables.get(name) {
                Some(value) => Answer::Text(InputValues::variable(name, value)),
                None => Answer::Nothing,
            },
            // A record may come from a remote, and must not choose a command for us to run.
            Probe::Query(_) if self.audience == Audience::Anyone => Answer::Nothing,
            Probe::Query(query) => query.answer().map_or(Answer::Nothing, Answer::Digest),
        }
    }

    fn still_gives(&mut self, probe: &Probe, old: &Answer, mentions: &Mentions) -> bool {
        let (Some(folder), Answer::Names(_)) = (probe.path(), old) else {
            return self.answer(probe, mentions) == *old;
        };
        let filter = (!matches!(probe, Probe::Listing(_))).then_some(mentions);
        let claim = Digest::of_json(&(probe, old, filter));
        self.holds_of_folder(folder, claim, |prober| prober.answer(probe, mentions) == *old)
    }

    fn first_present<'n>(&mut self, folder: &Utf8Path, names: &'n [String]) -> Option<&'n String> {
        let folder = self.root.join(folder);
        let are_absent = self.holds_of_folder(&folder, Digest::of(names.join("/")), |_| {
            !folder.is_dir() || names.iter().all(|name| !files::is_there(&folder.join(name)))
        });
        if are_absent {
            return None;
        }
        // A link that leads nowhere counts as absent.
        names.iter().find(|name| folder.join(name).exists())
    }
}

impl<'a> Prober<'a> {
    pub fn new(
        root: &'a Utf8Path,
        variables: &'a BTreeMap<String, String>,
        audience: Audience,
        hashes: &'a mut FileHashes,
    ) -> Self {
        Self {
            root,
            variables,
            audience,
            hashes,
            real_folders: HashMap::new(),
            links: HashMap::new(),
            listings: HashMap::new(),
            path_folders: search_paths::programs(variables).into(),
            package_parents: OnceCell::new(),
        }
    }

    /// A claim about the names in a folder is checked once, and then holds for as long as the
    /// folder's stamp does. So thousands of absent headers cost a few calls of `stat`.
    fn holds_of_folder(
        &mut self,
        folder: &Utf8Path,
        claim: Digest,
        check: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        let folder = self.root.join(folder);
        let Some(stamp) = Stamp::of_path(&folder) else { return check(self) };
        let name = format!("{folder} {}", claim.short());
        if self.hashes.recall(&name, stamp).is_some() {
            return true;
        }
        let is_settled = stamp.is_settled();
        let holds = check(self);
        if holds && is_settled {
            self.hashes.remember(name, stamp, claim);
        }
        holds
    }

    /// Most absent paths lie in folders that are absent too, and then cost no system call.
    fn real_folder(&mut self, folder: &Utf8Path) -> Option<Utf8PathBuf> {
        if let Some(real) = self.real_folders.get(folder.as_str()) {
            return real.clone();
        }
        let real = self.real_item(folder).filter(|(_, item)| item.is_dir()).map(|(real, _)| real);
        self.real_folders.insert(folder.to_string(), real.clone());
        real
    }

    fn real_item(&mut self, path: &Utf8Path) -> Option<(Utf8PathBuf, std::fs::Metadata)> {
        let real = match path.as_str().trim_end_matches('/').rsplit_once('/') {
            Some((parent, name)) if !parent.is_empty() => {
                self.real_folder(parent.into())?.join(name)
            }
            _ => path.to_owned(),
        };
        let metadata = real.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            return self.follow_link(real);
        }
        Some((real, metadata))
    }

    /// Many probes pass through the same few links, such as those of the compilers.
    fn follow_link(&mut self, link: Utf8PathBuf) -> Option<(Utf8PathBuf, std::fs::Metadata)> {
        let follow = || Some((link.canonicalize_utf8().ok()?, link.metadata().ok()?));
        self.links.entry(link.to_string()).or_insert_with(follow).clone()
    }

    /// Returns the highest folder above a missing path that is missing too, or else the path.
    pub fn top_of_missing<'p>(&mut self, path: &'p Utf8Path) -> &'p Utf8Path {
        let mut top = path;
        while let Some(parent) = top.parent()
            && self.real_folder(parent).is_none()
            && !parent.exists()
        {
            top = parent;
        }
        top
    }

    fn presence(&mut self, path: &Utf8Path) -> Answer {
        let Some((real, metadata)) = self.real_item(path) else { return Answer::Nothing };
        let target = (real != path).then(|| real.strip_prefix(self.root).unwrap_or(&real).into());
        if metadata.is_dir() {
            return Answer::Folder { target };
        }
        let mode = metadata.permissions().mode();
        match self.audience {
            Audience::ThisFolder => Answer::File { target, mode: mode & 0o777 },
            Audience::Anyone => Answer::File { target: None, mode: mode & 0o100 },
        }
    }

    fn list(&mut self, folder: &Utf8Path) -> Rc<Vec<Listed>> {
        if let Some(known) = self.listings.get(folder.as_str()) {
            return known.clone();
        }
        let mut items = Vec::new();
        if self.real_folder(folder).is_some() {
            for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                items.push(Listed { name: entry.file_name().into(), is_folder });
            }
        }
        self.listings.entry(folder.to_string()).or_insert(Rc::new(items)).clone()
    }

    fn names(&mut self, folder: &Utf8Path, matters: impl Fn(&Listed) -> bool) -> Answer {
        let mut names = BTreeSet::new();
        for item in self.list(folder).iter() {
            if !matters(item) || noise::is_litter(&item.name) {
                continue;
            }
            let path = folder.join(&item.name);
            let is_ours = if item.is_folder {
                path.join("CACHEDIR.TAG").exists()
            } else {
                item.name == files::COMPILE_COMMANDS
            };
            let is_cmakes =
                noise::is_bookkeeping(&item.name) && folder.join("CMakeCache.txt").exists();
            if !is_ours && !is_cmakes {
                names.insert(item.name.clone());
            }
        }
        Answer::Names(names)
    }

    fn program(&mut self, name: &str) -> Option<Digest> {
        for folder in self.path_folders.clone().iter() {
            let path = folder.join(name);
            let Some((real, metadata)) = self.real_item(&path) else { continue };
            if !metadata.is_file() || metadata.permissions().mode() & 0o111 == 0 {
                continue;
            }
            // A program that was run is among the files that were read, too.
            let mut parts = match self.audience {
                Audience::ThisFolder => vec![real.into_string()],
                Audience::Anyone => vec![self.hashes.digest(&real).ok()?.to_string()],
            };
            // Every virtual environment has the same Python, and yet other packages.
            if name.starts_with("python") && folder.join("../pyvenv.cfg").exists() {
                parts.push(path.strip_prefix(self.root).unwrap_or(&path).to_string());
            }
            return Some(Digest::of_parts(parts));
        }
        None
    }

    /// Returns the folders on the usual search paths that may hold the package's config file.
    fn package_folders(&mut self, package: &str) -> BTreeSet<String> {
        let is_named_for_it = |item: &&Listed| {
            item.name.get(..package.len()).is_some_and(|start| start.eq_ignore_ascii_case(package))
        };
        let lower = package.to_lowercase();
        let config_files = [format!("{package}Config.cmake"), format!("{lower}-config.cmake")];
        let mut found = BTreeSet::new();
        let parents = || search_paths::package_parents(self.variables).into();
        for parent in self.package_parents.get_or_init(parents).clone().iter() {
            for item in self.list(parent).iter().filter(is_named_for_it) {
                let path = parent.join(&item.name);
                let holds_config = |inside: &str| {
                    config_files.iter().any(|file| path.join(inside).join(file).exists())
                };
                if config_files.contains(&item.name) || holds_config("") || holds_config("cmake") {
                    found.insert(files::real_path(&path).into_string());
                }
            }
        }
        found
    }
}

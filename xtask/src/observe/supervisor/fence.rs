//! Keeping a command from writing outside the folders that it was given.
//!
//! This guards against an install script's mistakes, and not against malice.

use super::{
    calls::{self, Call, PathArgument},
    kernel::Stopped,
    paths::CACHE_VARIABLES,
    programs,
};
use crate::{files, model::variable};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeSet, HashMap};

/// Any program may write to a path that holds one of these.
const CACHES: [&str; 3] = ["/.cache/", "/.ccache", "/__pycache__"];

pub struct Fence {
    open_folders: Vec<Utf8PathBuf>,
    temporary_folders: Vec<Utf8PathBuf>,
    /// These lay in the temporary folders at the start, and so are somebody else's.
    others: BTreeSet<Utf8PathBuf>,
    /// Each folder maps to where it leads. Finding that out for each file would take longer than
    /// the install itself.
    real_folders: HashMap<String, Utf8PathBuf>,
    pub refused: BTreeSet<Utf8PathBuf>,
}

impl Fence {
    pub fn around(mut open_folders: Vec<Utf8PathBuf>) -> Self {
        open_folders.extend(["/dev", "/proc"].map(Utf8PathBuf::from));
        let caches = CACHE_VARIABLES.into_iter().filter_map(variable);
        open_folders.extend(caches.map(Utf8PathBuf::from));
        let temporary = variable("TMPDIR").into_iter().chain(["/tmp".into(), "/var/tmp".into()]);
        let temporary_folders: Vec<_> =
            temporary.map(|folder| files::real_path(folder.as_str().into())).collect();
        Self {
            open_folders: open_folders.iter().map(|folder| files::real_path(folder)).collect(),
            others: temporary_folders.iter().flat_map(|folder| files::children(folder)).collect(),
            temporary_folders,
            real_folders: HashMap::new(),
            refused: BTreeSet::new(),
        }
    }

    pub fn refuses(&mut self, stopped: &Stopped) -> bool {
        let Some(call) = calls::decode(stopped).filter(|_| stopped.is_native) else { return false };
        let mut changed = self.changed_by(&call, stopped.thread).into_iter();
        let Some(path) = changed.find(|path| !self.is_open(path)) else { return false };
        self.refused.insert(path);
        true
    }

    fn is_open(&self, path: &Utf8Path) -> bool {
        let is_own_temporary = |item: &Utf8Path| {
            self.temporary_folders.iter().any(|folder| item.parent() == Some(folder))
                && !self.others.contains(item)
        };
        self.open_folders.iter().any(|folder| path.starts_with(folder))
            || self.temporary_folders.iter().any(|folder| path == folder)
            || path.ancestors().any(is_own_temporary)
            || CACHES.iter().any(|part| format!("{path}/").contains(part))
    }

    /// Returns the real paths of what a call would change.
    fn changed_by(&mut self, call: &Call, thread: u32) -> Vec<Utf8PathBuf> {
        let mut itself = |path: &PathArgument| self.place_of(&absolute(*path, thread)?);
        // Most calls act on a symbolic link itself.
        let paths = match call {
            Call::Open { flags, .. } if flags & libc::O_ACCMODE == libc::O_RDONLY => Vec::new(),
            Call::Open { path, .. } | Call::Truncate(path) => {
                vec![absolute(*path, thread).map(|path| self.target_of(path))]
            }
            Call::MakeFolder(path) => vec![itself(path).filter(|folder| !folder.exists())],
            Call::Remove(path)
            | Call::MakeSymbolicLink(path)
            | Call::Touch(path)
            | Call::Link { to: path, .. } => vec![itself(path)],
            Call::Rename { from, to } => vec![itself(from), itself(to)],
            _ => Vec::new(),
        };
        let paths = Vec::from_iter(paths.into_iter().flatten());
        let may_redirect_a_folder = match call {
            Call::MakeSymbolicLink(_) | Call::Link { .. } | Call::Rename { .. } => true,
            Call::Remove(_) => paths.iter().any(|path| path.is_symlink()),
            _ => false,
        };
        if may_redirect_a_folder {
            self.real_folders.clear();
        }
        paths
    }

    /// Returns where a path lies, even if it is a link.
    fn place_of(&mut self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let known = self.real_folders.entry(folder.to_string());
        Some(known.or_insert_with(|| files::real_path(folder)).join(name))
    }

    /// Returns where a path leads.
    fn target_of(&mut self, path: Utf8PathBuf) -> Utf8PathBuf {
        // These lead to the asking process's own descriptors, and not to ours.
        if path.starts_with("/dev") || path.starts_with("/proc") {
            return path;
        }
        let place = self.place_of(&path).filter(|place| !place.is_symlink());
        place.unwrap_or_else(|| files::real_path(&path))
    }
}

fn absolute(argument: PathArgument, thread: u32) -> Option<Utf8PathBuf> {
    let bytes = argument.read(thread).ok().filter(|bytes| !bytes.is_empty())?;
    let given = Utf8PathBuf::from(String::from_utf8_lossy(&bytes).into_owned());
    let start = match argument.folder {
        _ if given.is_absolute() => return Some(given),
        Some(descriptor) => programs::open_file(thread, descriptor)?,
        None => programs::working_folder(thread)?,
    };
    Some(start.join(given))
}

//! Which of the things that a piece of work used are its inputs.

use super::noise;
use crate::{files, model::Environment};
use camino::{Utf8Path, Utf8PathBuf};

pub struct Scope<'a> {
    pub environment: &'a Environment,
    /// The user edits what is in these folders.
    pub users_folders: Vec<Utf8PathBuf>,
    /// What lies at or below these is made by the work itself, or is in its key already.
    pub excluded: Vec<Utf8PathBuf>,
    /// These are watched though they lie in an excluded folder.
    pub included: Vec<Utf8PathBuf>,
    /// We set these variables, or the user has said that they don't count.
    pub ignored_variables: Vec<String>,
    /// These programs are keyed by what they are, wherever PATH finds them.
    pub ignored_programs: Vec<String>,
    /// In a container, PATH names folders of the image.
    pub has_our_search_paths: bool,
}

impl Scope<'_> {
    pub fn watches(&self, path: &Utf8Path) -> bool {
        self.holds(path) && !noise::is_part_of_cmake(path) && !noise::is_noise(path)
    }

    /// Says whether a path lies where inputs are looked for, though it may be noise.
    pub fn holds(&self, path: &Utf8Path) -> bool {
        let is_in = |folders: &[Utf8PathBuf]| {
            folders
                .iter()
                .any(|folder| path.as_str() == folder.as_str() || files::is_below(path, folder))
        };
        // All that lies in a container's image is keyed with the image.
        self.environment.shares(path) && (!is_in(&self.excluded) || is_in(&self.included))
    }

    pub fn is_users(&self, path: &Utf8Path) -> bool {
        self.users_folders.iter().any(|folder| path.starts_with(folder))
    }

    pub fn temporary_folder(&self) -> &Utf8Path {
        self.environment.get("TMPDIR").unwrap_or("/tmp").into()
    }

    /// Says whether a path is the folder for temporary files, or a name that was tried in it.
    pub fn is_temporary(&self, path: &Utf8Path) -> bool {
        let temporary = self.temporary_folder();
        path == temporary || (path.parent() == Some(temporary) && !path.exists())
    }

    /// Says whether a path is only temporary, or a folder on the way to ours.
    pub fn is_incidental(&self, path: &Utf8Path) -> bool {
        self.is_temporary(path) || self.excluded.iter().any(|folder| files::is_below(folder, path))
    }
}

//! What all of a workflow's jobs have in common.

use crate::config::CiSettings;
use camino::Utf8Path;

pub struct Common<'a> {
    pub ci: &'a CiSettings,
    /// This is the manifest's folder on this machine.
    pub root: &'a Utf8Path,
    /// This is the same folder, named from the top of the repository.
    pub folder: &'a Utf8Path,
    /// The manifest's name is given only if it isn't the usual one.
    pub manifest: Option<&'a str>,
}

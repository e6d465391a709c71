//! Containers, as far as several layers must know of them.

use super::words;
use camino::Utf8PathBuf;

words!(ContainerEngine { Docker = "docker", Podman = "podman", Apptainer = "apptainer" });

/// An image as it is on this machine now.
#[derive(Clone, Debug)]
pub struct Image {
    pub digest: String,
    /// Whether the engine maps the container's root to the user, as rootless Docker does.
    pub is_root_the_user: bool,
}

/// What is special about a wrapper that starts a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Enclosure {
    /// For keys: all that decides what is inside, and no path of this machine.
    pub identity: String,
    /// Folders to be mounted that may not exist yet.
    pub to_make: Vec<Utf8PathBuf>,
    /// For Docker and Podman: the place of `run` in the wrapper's arguments.
    pub run_verb_at: Option<usize>,
}

//! Containers, as far as several layers must know of them.

use super::words;
use camino::Utf8PathBuf;

words!(ContainerEngine { Docker = "docker", Podman = "podman", Apptainer = "apptainer" });

/// An image as it is on this machine now.
#[derive(Clone, Debug)]
pub struct Image {
    pub digest: String,
    pub users: UserMapping,
}

/// How an engine maps the users in a container to this machine's, which decides who owns what a
/// build writes.
#[derive(Clone, Copy, Debug, Default)]
pub enum UserMapping {
    #[default]
    Unchanged,
    /// Only the container's root is the user: rootless Docker, and Podman for a user with no range
    /// in /etc/subuid.
    RootIsTheUser,
    /// Rootless Podman, which can give the user their own id if it is asked to.
    OnRequest,
}

/// What is special about a wrapper that starts a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContainerSpec {
    /// For keys: all that decides what is inside, and no path of this machine.
    pub identity: String,
    /// Folders to be mounted that may not exist yet.
    pub to_make: Vec<Utf8PathBuf>,
    /// For Docker and Podman: the place of `run` in the wrapper's arguments.
    pub run_verb_at: Option<usize>,
}

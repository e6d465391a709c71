//! Containers, as far as several layers must know of them.

use super::words;
use camino::Utf8PathBuf;

words!(ContainerEngine { Docker = "docker", Podman = "podman", Apptainer = "apptainer" });

/// This describes an image as it is on this machine now.
#[derive(Clone, Debug)]
pub struct Image {
    pub digest: String,
    pub users: UserMapping,
}

/// An engine maps the users in a container to this machine's, which decides who owns what a build
/// writes.
#[derive(Clone, Copy, Debug, Default)]
pub enum UserMapping {
    #[default]
    Unchanged,
    /// Only the container's root is the user: rootless Docker, and Podman for a user with no range
    /// in /etc/subuid.
    RootIsTheUser,
    /// Rootless Podman can give the user their own id, if it is asked to.
    OnRequest,
}

/// Only a wrapper that starts a container has one of these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContainerSpec {
    /// Keys hold this. It covers all that decides what is inside, and no path of this machine.
    pub identity: String,
    /// These folders are to be mounted, and may not exist yet.
    pub to_make: Vec<Utf8PathBuf>,
    /// For Docker and Podman, this is the place of `run` in the wrapper's arguments.
    pub run_verb_at: Option<usize>,
}

//! What a change to one of the inputs that `keys` names means for a tree that is built already.

use crate::{config::Settings, model::Change};

/// These act on a compilation without showing in its command line, which is all that a build tool
/// compares.
pub fn requires_clean_build(change: &Change) -> bool {
    let (head, tail) = change.name.split_once('.').unwrap_or((&change.name, ""));
    match head {
        "env" => !tail.ends_with("FLAGS") || tail.starts_with("NVCC"),
        "compiler" => true,
        _ => [
            "recipe",
            "source",
            "subdir",
            "patches",
            "steps",
            "install",
            "platform",
            "cmake",
            "generator",
            "toolchain",
            "wrapper",
            "container",
            "cpu",
            "mpi",
        ]
        .contains(&head),
    }
}

/// Whether it is in the settings themselves, and so doesn't come from asking another machine.
pub fn is_users(change: &Change, settings: &Settings) -> bool {
    let name = change.name.as_str();
    name.starts_with("flags.")
        || ["sanitizers", "build-type"].contains(&name)
        || name.strip_prefix("options.").is_some_and(|name| settings.options.contains_key(name))
}

//! This program's own environment variables.

/// An empty variable counts as unset, as CI systems give a missing secret that way.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

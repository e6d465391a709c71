//! This program's own environment variables.

/// An empty variable counts as unset, as CI systems give a missing secret that way.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Says whether a variable has one of these names, in which a final `*` stands for any ending.
pub fn matches_any<P: AsRef<str>>(patterns: &[P], name: &str) -> bool {
    patterns.iter().map(P::as_ref).any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => pattern == name,
    })
}

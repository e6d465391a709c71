//! Dotted version numbers of tools and compilers.

use serde::{Deserialize, Serialize};
use std::{cmp::Ordering, fmt};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub Vec<u32>);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>().map(Self)
    }

    /// Returns the first dotted number in a `--version` banner.
    pub fn find(banner: &str) -> Option<Self> {
        banner
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .map(|word| word.trim_matches('.'))
            .filter(|word| word.contains('.'))
            .find_map(Self::parse)
    }

    /// Compares only as many parts as `wanted` has, so 14.0.6 equals 14.
    pub fn compare(&self, wanted: &[u32]) -> Ordering {
        let mut parts = self.0.clone();
        parts.resize(wanted.len(), 0);
        parts.as_slice().cmp(wanted)
    }

    pub fn at_least(&self, wanted: &[u32]) -> bool {
        self.compare(wanted).is_ge()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}

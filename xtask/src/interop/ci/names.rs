//! Names that are fit for a job's id, an artifact, a cache's key and a file.

use crate::model::Digest;
use std::collections::BTreeSet;

const LONGEST_IDENTIFIER: usize = 80;

/// YAML reads the result as a string.
pub fn identifier(name: &str) -> String {
    let safe: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
        .take(LONGEST_IDENTIFIER)
        .collect();
    let is_keyword = ["true", "false", "null"].contains(&safe.to_lowercase().as_str());
    if is_keyword || !safe.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("_{safe}")
    } else {
        safe
    }
}

/// These are the ids that are taken. GitHub ignores their case.
#[derive(Default)]
pub struct Ids(BTreeSet<String>);

impl Ids {
    /// Returns `wanted`, or if that is taken, an id that `name` sets apart from it.
    pub fn take(&mut self, wanted: &str, name: &str) -> String {
        let mut id = wanted.to_owned();
        while !self.0.insert(id.to_lowercase()) {
            id = format!("{wanted}-{}", &Digest::of_parts([name, &id]).short()[..6]);
        }
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_holds_no_punctuation() {
        assert_eq!(identifier("asan+kokkos=4.5"), "asan-kokkos-4-5");
    }

    #[test]
    fn an_identifier_is_never_a_number_or_a_keyword() {
        assert_eq!(["17", "True", "null"].map(identifier), ["_17", "_True", "_null"]);
    }

    #[test]
    fn ids_that_differ_only_in_case_are_set_apart() {
        let mut ids = Ids::default();
        assert_eq!(ids.take("a", "a"), "a");
        assert!(ids.take("A", "A").starts_with("A-"));
    }
}

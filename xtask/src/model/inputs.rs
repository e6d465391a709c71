//! The named inputs of a build. A key and its explanation are both read off this one map, so they
//! can't disagree.

use super::Digest;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputValues(BTreeMap<String, String>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl InputValues {
    pub fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    /// A variable's value as it may be kept. Inputs are printed and stored, and may be shared.
    pub fn variable(name: &str, value: &str) -> String {
        let is_secret = ["TOKEN", "SECRET", "PASSWORD", "_KEY", "XTASK_REMOTE"]
            .iter()
            .any(|word| name.to_uppercase().contains(word));
        if is_secret { format!("(hidden: {})", Digest::of(value).short()) } else { value.into() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub fn extend(&mut self, more: InputValues) {
        self.0.extend(more.0);
    }

    pub fn digest(&self) -> Digest {
        Digest::of_parts(self.0.iter().flat_map(|(name, value)| [name, value]))
    }

    pub fn changes_since(&self, old: &InputValues) -> Vec<Change> {
        let names: BTreeSet<&String> = self.0.keys().chain(old.0.keys()).collect();
        names
            .into_iter()
            .map(|name| Change {
                name: name.clone(),
                old: old.0.get(name).cloned(),
                new: self.0.get(name).cloned(),
            })
            .filter(|change| change.old != change.new)
            .collect()
    }
}

impl Change {
    /// One line: the first changes in full, and a count of the others.
    pub fn summarize(changes: &[Change]) -> String {
        const SHOWN: usize = 3;
        let line = changes.iter().take(SHOWN).map(Change::to_string).collect::<Vec<_>>().join("; ");
        match changes.len().saturating_sub(SHOWN) {
            0 => line,
            more => format!("{line}; and {more} more"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |value: &Option<String>| {
            value.as_ref().map_or("(none)".into(), |text| format!("`{text}`"))
        };
        write!(f, "{} changed: {} -> {}", self.name, show(&self.old), show(&self.new))
    }
}

//! The declared half of a fingerprint: the named values that are known before a build starts.
//!
//! A key and its explanation are both read off the same map, so they can't disagree.

use super::{
    digest::Digest,
    search_path,
    secrets::{self, Secrets},
};
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// What a change to an input costs a project that is built already, the cheapest first. A
/// dependency is always built again from nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ChangeCost {
    /// The input acts only after the install, so it is enough to undo what it did there.
    Reinstall,
    /// The input shows in the build tool's rules, so only the rules that differ run.
    Reconfigure,
    /// The input acts on a compilation without showing in its command line, which is all that a
    /// build tool compares.
    CleanBuild,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub value: String,
    pub cost: ChangeCost,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<String, Input>);

impl Inputs {
    pub fn insert(&mut self, name: impl Into<String>, input: Input) {
        self.0.insert(name.into(), input);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Input)> {
        self.0.iter()
    }

    /// Inputs are printed, stored and shared, so each secret in them gives way to its digest.
    pub fn hide(&mut self, secrets: &Secrets) {
        for input in self.0.values_mut() {
            input.value = secrets.fingerprint(&input.value);
        }
    }

    pub fn digest(&self) -> Digest {
        self.digest_without(&[])
    }

    pub fn digest_without(&self, names: &[&str]) -> Digest {
        let kept = self.0.iter().filter(|(name, _)| !names.contains(&name.as_str()));
        Digest::of_parts(kept.flat_map(|(name, input)| [name, &input.value]))
    }

    pub fn values(&self) -> InputValues {
        InputValues(
            self.0.iter().map(|(name, input)| (name.clone(), input.value.clone())).collect(),
        )
    }

    /// Returns what differs, each with its cost. Those that need a clean build come first, since a
    /// message names only the first few.
    pub fn changes_since(&self, old: &Inputs) -> Vec<(Change, ChangeCost)> {
        let names: BTreeSet<&String> = self.0.keys().chain(old.0.keys()).collect();
        let mut changes = Vec::new();
        for name in names {
            let old = old.0.get(name);
            let new = self.0.get(name);
            let old_value = old.map(|input| &input.value);
            let new_value = new.map(|input| &input.value);
            // Both sides count: a step may have moved from before the build to after the install.
            let cost = old.into_iter().chain(new).map(|input| input.cost).max();
            if let Some(cost) = cost
                && old_value != new_value
            {
                changes.push((Change::new(name, old_value, new_value), cost));
            }
        }
        changes.sort_by_key(|(_, cost)| Reverse(*cost == ChangeCost::CleanBuild));
        changes
    }
}

/// Inputs without their costs, which is how the store's records and `why --json` hold them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputValues(BTreeMap<String, String>);

impl InputValues {
    pub fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    /// Returns a variable's value as it may be kept. This goes by the name alone, and so gives the
    /// same on every machine.
    pub fn variable(name: &str, value: &str) -> String {
        const WORDS: [&str; 5] = ["TOKEN", "SECRET", "PASSWORD", "_KEY", "XTASK_REMOTE"];
        let may_be_secret = WORDS.iter().any(|word| name.to_uppercase().contains(word))
            || Secrets::is_named_as_one(name)
            || secrets::password_in_url(value).is_some();
        if may_be_secret { secrets::fingerprint(value) } else { value.into() }
    }

    pub fn hide(&mut self, secrets: &Secrets) {
        for value in self.0.values_mut() {
            *value = secrets.fingerprint(value);
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub fn changes_since(&self, old: &InputValues) -> Vec<Change> {
        let names: BTreeSet<&String> = self.0.keys().chain(old.0.keys()).collect();
        let mut changes = Vec::new();
        for name in names {
            if old.0.get(name) != self.0.get(name) {
                changes.push(Change::new(name, old.0.get(name), self.0.get(name)));
            }
        }
        changes
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    fn new(name: &str, old: Option<&String>, new: Option<&String>) -> Self {
        // A record from the first release may hold a secret that has been replaced since, and
        // that nothing else would know to hide.
        let is_hidden = |value: &String| value.contains(secrets::FINGERPRINT_START);
        let old = old.map(|old| {
            let was_left_clear = new.is_some_and(is_hidden) && !is_hidden(old);
            if was_left_clear { secrets::fingerprint(old) } else { old.clone() }
        });
        Self { name: name.into(), old, new: new.cloned() }
    }

    /// Returns one line, with the first changes in full and a count of the others.
    pub fn summarize(changes: &[Change]) -> String {
        const SHOWN: usize = 3;
        let shown: Vec<String> = changes.iter().take(SHOWN).map(Change::to_string).collect();
        let line = shown.join("; ");
        match changes.len().saturating_sub(SHOWN) {
            0 => line,
            more => format!("{line}; and {more} more"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |value: &Option<String>| match value {
            Some(text) => format!("`{text}`"),
            None => "(none)".into(),
        };
        let [old, new] = match (&self.old, &self.new) {
            (Some(old), Some(new)) => search_path::difference(&self.name, old, new).map(Some),
            (old, new) => [old.clone(), new.clone()],
        };
        write!(f, "{} changed: {} -> {}", self.name, show(&old), show(&new))
    }
}

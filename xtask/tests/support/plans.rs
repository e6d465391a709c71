//! Reading `plan --json`.

use super::{Sandbox, items, named};
use serde_json::Value;
use std::collections::BTreeMap;

/// One package of a planned variant.
pub struct Planned(pub Value);

impl Sandbox {
    pub fn planned(&self, arguments: &str, package: &str) -> Planned {
        Planned::of(&self.json(&format!("plan {arguments}"))["variants"][0], package)
    }
}

pub fn words(list: &Value) -> Vec<&str> {
    items(list).map(|word| word.as_str().unwrap()).collect()
}

impl Planned {
    #[track_caller]
    pub fn of(variant: &Value, package: &str) -> Self {
        Self(named(&variant["packages"], package).clone())
    }

    pub fn commands<'a>(&'a self, phase: &'a str) -> impl Iterator<Item = &'a Value> {
        items(&self.0["commands"]).filter(move |command| command["phase"] == phase)
    }

    /// The phase's own command, and no step.
    pub fn main<'a>(&'a self, phase: &'a str) -> &'a Value {
        self.commands(phase).filter(|command| command["name"].is_null()).last().unwrap()
    }

    /// Its arguments from the program on, without what may go in front of that.
    pub fn line(&self, phase: &str, program: &str) -> String {
        words(&self.main(phase)["argv"])
            .into_iter()
            .skip_while(|word| *word != program)
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn options(&self) -> BTreeMap<&str, &str> {
        words(&self.main("configure")["argv"])
            .into_iter()
            .filter_map(|word| word.strip_prefix("-D")?.split_once('='))
            .collect()
    }

    /// The options whose names start with any of these, as sorted `NAME=VALUE`.
    pub fn options_of(&self, starts: &[&str]) -> Vec<String> {
        let chosen = self
            .options()
            .into_iter()
            .filter(|(name, _)| starts.iter().any(|start| name.starts_with(start)));
        chosen.map(|(name, value)| format!("{name}={value}")).collect()
    }

    pub fn variable(&self, phase: &'static str, name: &str) -> &str {
        self.main(phase)["env"][name].as_str().unwrap_or_default()
    }

    pub fn prefix(&self) -> &str {
        self.0["prefix"].as_str().unwrap()
    }
}

//! All the rules of a build folder, and which of them a target leads to.

use super::{make, ninja, rule::BuildRule};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{HashMap, HashSet};

/// A rule is known by its place in the graph.
pub type RuleIds = HashSet<usize>;

pub struct BuildGraph {
    build: Utf8PathBuf,
    rules: Vec<BuildRule>,
    makers: HashMap<String, usize>,
}

impl BuildGraph {
    /// Only a multi-config generator is given a `config`. Xcode's rules can't be read.
    pub fn read(build: &Utf8Path, config: Option<&str>) -> Option<Self> {
        let rules = ninja::read(build, config).or_else(|| make::read(build))?;
        let mut makers = HashMap::new();
        for (id, rule) in rules.iter().enumerate() {
            makers.extend(rule.outputs.iter().map(|output| (output.to_string(), id)));
        }
        Some(Self { build: build.into(), rules, makers })
    }

    pub fn rule(&self, id: usize) -> &BuildRule {
        &self.rules[id]
    }

    /// Returns the rule that declares this output.
    pub fn maker(&self, path: &Utf8Path) -> Option<usize> {
        self.makers.get(path.as_str()).copied()
    }

    /// Returns the rules that building these targets may run, and the aliases on the way.
    pub fn reached_by(&self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> RuleIds {
        let goals = targets.into_iter().map(|target| self.build.join(target.as_ref()));
        let mut open: Vec<usize> = goals.filter_map(|goal| self.maker(&goal)).collect();
        let mut reached = RuleIds::new();
        while let Some(id) = open.pop() {
            if reached.insert(id) {
                let rule = &self.rules[id];
                let needed = rule.inputs.iter().chain(&rule.order_only);
                open.extend(needed.filter_map(|path| self.maker(path)));
            }
        }
        reached
    }

    /// Returns those of the `kept` rules that have commands.
    pub fn into_rules(self, kept: &RuleIds) -> Vec<BuildRule> {
        let mut rules = Vec::new();
        for (id, rule) in self.rules.into_iter().enumerate() {
            if kept.contains(&id) && !rule.recipe.is_empty() {
                rules.push(rule);
            }
        }
        rules
    }
}

//! Which target must be built for a path to be up to date.

use super::compile;
use crate::{
    driver::build_graph::{BuildGraph, RuleIds},
    run::{
        inference::Goals,
        job::Job,
        journal::Journal,
        project_state::{BuildRules, Extent},
    },
};
use camino::Utf8Path;
use std::collections::{BTreeSet, HashMap};

pub struct Makers<'a> {
    graph: BuildGraph,
    rules: &'a BuildRules,
    /// A usual build runs these rules.
    usual: RuleIds,
    /// These outputs were seen to be made, though their rules may not declare them.
    seen: HashMap<String, usize>,
}

impl<'a> Makers<'a> {
    /// Returns nothing if the build tool's rules can't be read.
    pub fn read(job: &Job, rules: &'a BuildRules) -> Option<Self> {
        Self::with_goals(&job.bindings.own.build, &compile::usual_goals(job), rules)
    }

    pub fn with_goals(build: &Utf8Path, usual: &Goals, rules: &'a BuildRules) -> Option<Self> {
        let graph = BuildGraph::read(build, usual.config.as_deref())?;
        let usual = graph.reached_by(&usual.targets);
        Some(Self { graph, rules, usual, seen: HashMap::new() })
    }

    pub fn learn_from(&mut self, journal: &Journal) {
        for (output, target) in journal.outputs_by_rule() {
            self.seen.extend(self.graph.maker(target).map(|id| (output.to_string(), id)));
        }
    }

    pub fn reached_by(&self, targets: &BTreeSet<String>) -> RuleIds {
        self.graph.reached_by(targets)
    }

    /// Returns the rule that makes this path. Ninja has mere aliases for some sources and folders.
    pub fn rule_for(&self, path: &Utf8Path) -> Option<usize> {
        let declared = self.graph.maker(path).filter(|id| !self.graph.rule(*id).recipe.is_empty());
        declared.or_else(|| self.seen.get(path.as_str()).copied())
    }

    /// Says whether a usual build makes the target's programs and libraries.
    pub fn is_usual(&self, target: &str) -> bool {
        let mut artifacts = self.rules.targets.get(target).into_iter().flatten();
        artifacts.any(|file| self.rule_for(file).is_some_and(|id| self.usual.contains(&id)))
    }

    /// Returns what more is to be built, if a usual build makes the path and the `built` rules
    /// don't.
    pub fn lacking_for(&self, path: &Utf8Path, built: &RuleIds) -> Option<Extent> {
        let id = self.rule_for(path).filter(|id| !built.contains(id) && self.usual.contains(id))?;
        Some(match self.smallest_target_with(id) {
            Some(target) => Extent { is_whole: false, targets: [target.clone()].into() },
            None => Extent::whole(),
        })
    }

    /// A target that runs what a usual build doesn't, such as `deploy`, is never chosen.
    fn smallest_target_with(&self, id: usize) -> Option<&String> {
        let mut smallest: Option<(usize, &String)> = None;
        for target in self.rules.targets.keys() {
            let mut reached = self.graph.reached_by([target]);
            reached.retain(|id| !self.graph.rule(*id).recipe.is_empty());
            if reached.contains(&id)
                && reached.is_subset(&self.usual)
                && smallest.is_none_or(|(size, _)| reached.len() < size)
            {
                smallest = Some((reached.len(), target));
            }
        }
        smallest.map(|(_, target)| target)
    }
}

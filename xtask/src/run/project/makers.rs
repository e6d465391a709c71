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
use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
};

pub struct Makers<'a> {
    graph: BuildGraph,
    rules: &'a BuildRules,
    /// A usual build runs these rules.
    usual: RuleIds,
    /// These outputs were seen to be made, though their rules may not declare them.
    seen: HashMap<String, usize>,
    /// Each rule that has run maps to whether it is due again.
    due: HashMap<usize, bool>,
    /// The usual targets come with their rules, the smallest first. This is seldom needed.
    reaches: OnceCell<Vec<(&'a String, RuleIds)>>,
}

impl<'a> Makers<'a> {
    /// Returns nothing if the build tool's rules can't be read.
    pub fn read(job: &Job, rules: &'a BuildRules) -> Option<Self> {
        Self::with_goals(&job.bindings.own.build, &compile::usual_goals(job), rules)
    }

    pub fn with_goals(build: &Utf8Path, usual: &Goals, rules: &'a BuildRules) -> Option<Self> {
        let graph = BuildGraph::read(build, usual.config.as_deref())?;
        let usual = graph.reached_by(&usual.targets);
        Some(Self {
            graph,
            rules,
            usual,
            seen: HashMap::new(),
            due: HashMap::new(),
            reaches: OnceCell::new(),
        })
    }

    pub fn learn_from(&mut self, journal: &Journal) {
        for (output, target) in journal.outputs_by_rule() {
            self.seen.extend(self.graph.maker(target).map(|id| (output.to_string(), id)));
        }
        for (rule, is_due) in journal.due_rules() {
            let id = rule.target().and_then(|target| self.graph.maker(target));
            self.due.extend(id.map(|id| (id, is_due)));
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
        Some(self.extent_with([id]))
    }

    /// Returns the same for all that a usual build puts into a folder.
    pub fn lacking_in(&self, folder: &Utf8Path, built: &RuleIds) -> Option<Extent> {
        let is_in_it = |file: &str| Utf8Path::new(file).parent() == Some(folder);
        let seen = self.seen.iter().filter(|(file, _)| is_in_it(file));
        let declares_some = |id: &&usize| {
            let rule = self.graph.rule(**id);
            !rule.recipe.is_empty() && rule.outputs.iter().any(|file| is_in_it(file.as_str()))
        };
        let ids = seen.map(|(_, id)| id).chain(self.usual.iter().filter(declares_some));
        let lacking: RuleIds =
            ids.copied().filter(|id| self.usual.contains(id) && !built.contains(id)).collect();
        (!lacking.is_empty()).then(|| self.extent_with(lacking))
    }

    /// Returns the same for the rules that might write anywhere if they ran now. Those are the
    /// project's own commands that are due, and any new link that names something in `source`.
    pub fn lacking_commands(
        &self,
        built: &RuleIds,
        source: &Utf8Path,
        build: &Utf8Path,
    ) -> Option<Extent> {
        let may_write = |id: &usize| {
            let rule = self.graph.rule(*id);
            match self.due.get(id) {
                Some(is_due) => rule.is_custom && (*is_due || !rule.outputs[0].is_file()),
                None if rule.is_compile() => false,
                None => {
                    rule.is_custom
                        || rule.recipe.replace(build.as_str(), "").contains(source.as_str())
                }
            }
        };
        let lacking: RuleIds = self.usual.difference(built).copied().filter(may_write).collect();
        (!lacking.is_empty()).then(|| self.extent_with(lacking))
    }

    fn extent_with(&self, ids: impl IntoIterator<Item = usize>) -> Extent {
        let mut extent = Extent::default();
        for id in ids {
            let target = self.smallest_target_with(id);
            extent.is_whole |= target.is_none();
            extent.targets.extend(target.cloned());
        }
        extent
    }

    /// A target that runs what a usual build doesn't, such as `deploy`, is never chosen.
    fn smallest_target_with(&self, id: usize) -> Option<&String> {
        let reaches = self.reaches.get_or_init(|| {
            let mut reaches = Vec::new();
            for target in self.rules.targets.keys() {
                let mut reached = self.graph.reached_by([target]);
                reached.retain(|id| !self.graph.rule(*id).recipe.is_empty());
                if reached.is_subset(&self.usual) {
                    reaches.push((target, reached));
                }
            }
            reaches.sort_by_key(|(_, reached)| reached.len());
            reaches
        });
        reaches.iter().find(|(_, reached)| reached.contains(&id)).map(|(target, _)| *target)
    }
}

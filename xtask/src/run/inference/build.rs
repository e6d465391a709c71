//! Matching what a project's build was seen to do with its rules, and filling in the rest.

use super::{command_line::CommandLines, compile::Compiles};
use crate::{
    driver::{
        build_graph::{self, BuildRule},
        cmake,
    },
    files,
    model::Digest,
    observe::{self, Accesses, IdSet, Rule, RuleName, SeenCommand, Write},
    run::{
        journal::{BuildFolder, BuildRun, Journal},
        project_state::BuildRules,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What the build tool is asked to build.
#[derive(Default)]
pub struct Goals {
    /// Only a multi-config generator has this.
    pub config: Option<String>,
    pub targets: Vec<String>,
}

impl Goals {
    pub fn rules_in(&self, build: &Utf8Path) -> Vec<BuildRule> {
        build_graph::read(build, self.config.as_deref(), &self.targets)
    }
}

pub struct Inference<'a> {
    pub run: &'a mut BuildRun,
    pub journal: &'a mut Journal,
    pub folder: &'a BuildFolder<'a>,
    pub rules: &'a BuildRules,
    pub is_observed: bool,
}

impl Inference<'_> {
    pub fn complete(&mut self, top_rules: &[BuildRule]) {
        let due = self.journal.due_rules();
        let top = self.folder.build;
        let mut nested: BTreeMap<Utf8PathBuf, Option<usize>> = BTreeMap::new();
        for ran in self.run.rules.iter().filter(|ran| ran.rule.folder != top) {
            nested.insert(ran.rule.folder.clone(), ran.parent);
        }
        let found = self.complete_folder(top, top_rules, None, &due);
        nested.extend(found.into_iter().map(|(folder, parent)| (folder, Some(parent))));

        let all = Goals { config: None, targets: vec!["all".into()] };
        while let Some((folder, parent)) = nested.pop_first() {
            if folder.join(cmake::CACHE_FILE).exists() {
                let found = self.complete_folder(&folder, &all.rules_in(&folder), parent, &due);
                let deeper = found.into_iter().filter(|(inner, _)| *inner > folder);
                nested.extend(deeper.map(|(inner, parent)| (inner, Some(parent))));
            }
        }
    }

    /// Returns the nested builds that it infers, each with the place of the rule that starts it.
    fn complete_folder(
        &mut self,
        folder: &Utf8Path,
        rules: &[BuildRule],
        parent: Option<usize>,
        due: &HashMap<Rule, bool>,
    ) -> Vec<(Utf8PathBuf, usize)> {
        let seen = self.match_seen(folder, rules);
        let mut lines = CommandLines::new(folder, self.rules);
        let mut compiles = Compiles::new(folder);
        let mut nested = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let target = RuleName::Target(rule.outputs[0].clone());
            let name = Rule { folder: folder.into(), name: target };
            let inner = if self.is_observed { None } else { nested_build(rule, folder) };
            let place = match seen.get(&index) {
                Some(place) => *place,
                None if self.is_observed && parent.is_some() => continue,
                None if self.has_run_unseen(rule, due.get(&name).copied(), inner.is_some()) => {
                    let place = self.run.add_rule(name.clone(), parent);
                    self.run.rules[place].seen.is_partial = true;
                    place
                }
                None => continue,
            };

            let mut more = SeenCommand::unordered();
            more.read = rule.inputs.iter().map(|input| self.run.id(input)).collect();
            if self.run.rules[place].seen.is_partial {
                let mut accesses = Accesses::default();
                accesses.written.extend(rule.outputs.iter().map(|o| (o.clone(), Write::Replaced)));
                lines.infer(rule, self.folder, &mut accesses);
                more.absorb(compiles.infer(rule, self.run, &mut accesses));
                match inner {
                    Some(Nested::Configure(inner)) => add_nested_configure(&inner, &mut accesses),
                    Some(Nested::Build(inner)) => nested.push((inner, place)),
                    None => {}
                }
                more.absorb(self.numbered(&accesses));
            }
            self.disregard_what_a_clone_read(place);
            let ran = &mut self.run.rules[place];
            ran.seen.absorb(more);
            ran.rule = name;
            ran.recipe = Some(Digest::of(&rule.recipe));
        }
        nested
    }

    /// A clone is made again only for what its rule declares. It may lie in the source tree, and
    /// hold the user's own work.
    fn disregard_what_a_clone_read(&mut self, place: usize) {
        let mut written = self.run.rules[place].seen.written.keys();
        if written.any(|id| self.run.path(*id).as_str().ends_with("/.git")) {
            let seen = &mut self.run.rules[place].seen;
            *seen = SeenCommand {
                started: seen.started,
                ended: seen.ended,
                has_succeeded: seen.has_succeeded,
                is_partial: seen.is_partial,
                written: std::mem::take(&mut seen.written),
                ..SeenCommand::default()
            };
        }
    }

    /// Maps the index of each rule that was seen to run to its place in the run.
    fn match_seen(&self, folder: &Utf8Path, rules: &[BuildRule]) -> HashMap<usize, usize> {
        let mut by_output: HashMap<&str, usize> = HashMap::new();
        let mut by_line: HashMap<Digest, usize> = HashMap::new();
        for (index, rule) in rules.iter().enumerate() {
            by_output.extend(rule.outputs.iter().map(|output| (output.as_str(), index)));
            by_line.extend(rule.line.as_ref().map(|line| (Digest::of(line), index)));
        }
        let mut places = HashMap::new();
        for (place, ran) in self.run.rules.iter().enumerate() {
            let mut written = ran.seen.written.keys().map(|id| self.run.path(*id).as_str());
            let index = match &ran.rule.name {
                _ if ran.rule.folder != folder => None,
                RuleName::Target(target) => by_output.get(target.as_str()),
                RuleName::Line(line) => {
                    by_line.get(line).or_else(|| written.find_map(|path| by_output.get(path)))
                }
            };
            if let Some(index) = index {
                places.entry(*index).or_insert(place);
            }
        }
        places
    }

    /// `is_due` is what the journal says of the rule, if it knows it.
    fn has_run_unseen(&mut self, rule: &BuildRule, is_due: Option<bool>, is_nested: bool) -> bool {
        let target = &rule.outputs[0];
        if self.is_observed {
            return is_due.is_none() && target.exists();
        }
        if !target.exists() {
            // A rule that makes no file runs every time. A nested build that failed has no stamp,
            // and yet has made some of its files.
            return self.run.has_succeeded || is_nested;
        }
        match is_due {
            None => true,
            Some(true) if self.run.has_succeeded => true,
            Some(_) => !self.journal.is_untouched(target),
        }
    }

    fn numbered(&mut self, accesses: &Accesses) -> SeenCommand {
        let mut ids = |paths: &BTreeSet<Utf8PathBuf>| -> IdSet {
            paths.iter().map(|path| self.run.id(path)).collect()
        };
        let mut seen = SeenCommand {
            read: ids(&accesses.read),
            probed: ids(&accesses.probed),
            listed: ids(&accesses.listed),
            programs: accesses.programs.clone(),
            ..SeenCommand::unordered()
        };
        seen.written = accesses.written.iter().map(|(p, how)| (self.run.id(p), *how)).collect();
        seen
    }
}

/// One of ExternalProject's steps, with the folder of the CMake build that it works in.
enum Nested {
    Configure(Utf8PathBuf),
    Build(Utf8PathBuf),
}

fn nested_build(rule: &BuildRule, outer: &Utf8Path) -> Option<Nested> {
    let (_, step) = rule.outputs[0].as_str().rsplit_once('-')?;
    let kind = match step {
        "configure" => Nested::Configure,
        "build" => Nested::Build,
        _ => return None,
    };
    let mut folders = rule.working_folders().into_iter();
    folders.find(|folder| folder != outer && folder.join(cmake::CACHE_FILE).exists()).map(kind)
}

fn add_nested_configure(build: &Utf8Path, accesses: &mut Accesses) {
    accesses.written.insert(build.join(cmake::CACHE_FILE), Write::Replaced);
    let cache = cmake::read_cache(build).unwrap_or_default();
    let Some(source) = cache.get("CMAKE_HOME_DIRECTORY") else { return };
    let sources = files::walk(source.value.as_str().into(), files::is_source_folder);
    let is_read =
        |file: &Utf8PathBuf| observe::is_cmake_code(file) || file.extension() == Some("in");
    accesses.read.extend(sources.filter(is_read));
}

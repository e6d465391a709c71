//! What one build did, rule by rule.

use crate::{
    model::Digest,
    observe::{Observation, Rule, RuleName, SeenCommand, SeenPath},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

pub struct BuildRun {
    pub started: SystemTime,
    pub has_succeeded: bool,
    /// A step built this target. The build itself has none.
    pub step_target: Option<String>,
    /// The commands know a path by its place in this list.
    pub paths: Vec<SeenPath>,
    ids: HashMap<String, u32>,
    /// The build tool and CMake wrote these for themselves.
    pub bookkeeping: Vec<u32>,
    pub privileged_program: Option<Utf8PathBuf>,
    pub rules: Vec<RuleRun>,
}

pub struct RuleRun {
    pub rule: Rule,
    /// In a nested build, this is the index in `BuildRun::rules` of the rule that started it.
    pub parent: Option<usize>,
    pub recipe: Option<Digest>,
    /// This is the sum of the rule's commands. Make starts each line of a rule by itself.
    pub seen: SeenCommand,
}

impl BuildRun {
    /// A build that wasn't observed starts from an empty observation.
    pub fn new(observation: Observation, started: SystemTime, has_succeeded: bool) -> Self {
        let Observation { paths, mut commands, privileged_program, .. } = observation;
        let ids = (0..).zip(&paths).map(|(id, seen)| (seen.path.to_string(), id)).collect();
        let mut run = Self {
            started,
            has_succeeded,
            step_target: None,
            paths,
            ids,
            bookkeeping: Vec::new(),
            privileged_program,
            rules: Vec::new(),
        };
        for rule in commands.iter_mut().filter_map(|command| command.rule.as_mut()) {
            if let RuleName::Target(target) = &mut rule.name {
                *target = crate::files::normalize(&rule.folder.join(&*target));
            }
        }
        let relays = relays(&commands);

        // Each command's place maps to that of its rule. A command comes after its parent.
        let mut places: Vec<Option<usize>> = Vec::new();
        let mut places_of_rules: HashMap<Rule, usize> = HashMap::new();
        for (index, mut command) in commands.into_iter().enumerate() {
            let parent = places.get(command.parent).copied().flatten();
            let place = match command.rule.take() {
                Some(rule) if !relays.contains(&index) => {
                    let place = places_of_rules.entry(rule.clone());
                    Some(*place.or_insert_with(|| run.add_rule(rule, parent)))
                }
                _ => parent,
            };
            match place {
                Some(place) => run.rules[place].seen.absorb(command),
                None => run.bookkeeping.extend(command.written.keys()),
            }
            places.push(place);
        }
        run
    }

    /// Adds a rule that has done nothing yet, and returns its place.
    pub fn add_rule(&mut self, rule: Rule, parent: Option<usize>) -> usize {
        self.rules.push(RuleRun { rule, parent, recipe: None, seen: SeenCommand::unordered() });
        self.rules.len() - 1
    }

    pub fn path(&self, id: u32) -> &Utf8Path {
        &self.paths[id as usize].path
    }

    pub fn find(&self, path: &Utf8Path) -> Option<u32> {
        self.ids.get(path.as_str()).copied()
    }

    pub fn id(&mut self, path: &Utf8Path) -> u32 {
        if let Some(id) = self.find(path) {
            return id;
        }
        let id = self.paths.len() as u32;
        self.paths.push(SeenPath { path: path.into(), existed: path.exists() });
        self.ids.insert(path.to_string(), id);
        id
    }

    /// Says whether the rule at `inner` is the one at `outer`, or belongs to its nested build.
    pub fn is_within(&self, inner: usize, outer: usize) -> bool {
        let mut ancestors = std::iter::successors(Some(inner), |place| self.rules[*place].parent);
        ancestors.any(|place| place == outer)
    }
}

/// Returns the commands that only start the build tool again in the same folder, as CMake's
/// Makefiles do for each target. They count as part of the command above them.
fn relays(commands: &[SeenCommand]) -> HashSet<usize> {
    // A target's name leads to such a rule, and its program may have that name too.
    let is_behind_a_name =
        |rule: &Rule| rule.target().is_some_and(|it| it.as_str().ends_with(".dir/rule"));
    let mut relays = HashSet::new();
    for command in commands {
        if let (Some(inner), Some(outer)) = (&command.rule, &commands[command.parent].rule)
            && inner.folder == outer.folder
            && (is_behind_a_name(inner) || !outer.target().is_some_and(Utf8Path::is_file))
        {
            relays.insert(command.parent);
        }
    }
    relays
}

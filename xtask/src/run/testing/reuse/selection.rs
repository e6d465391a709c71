//! Deciding which tests must run. A run and `xtask why` both ask here.

use super::{
    cause::Cause,
    definitions::{self, Definition, Definitions},
    needs::Needs,
    records::Records,
};
use crate::{
    model::{Digest, InputValues, Reason, Verdict},
    observe::Answers,
    plan::{ActionKind, Unit},
    run::{context::Run, testing::commands::TestCommands},
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Each test maps to why it must run.
pub type Causes = BTreeMap<String, Cause>;

pub struct Selection<'a> {
    pub root: &'a Utf8Path,
    pub definitions: Definitions,
    pub surroundings: InputValues,
    /// A step, or the tests of a project that needs this one, may read whatever the tests write.
    has_later_readers: bool,
    /// These are the best that were found for each test, or those of this run.
    pub records: Records,
    /// The records of these tests match the present.
    matching: BTreeSet<String>,
    /// Each other test that has a record maps to the first way in which that differs.
    differences: Causes,
}

impl<'a> Selection<'a> {
    pub fn new(run: Run<'a>, commands: TestCommands, definitions: Definitions) -> Self {
        let unit = commands.unit;
        let last_action = unit.recipe.actions.last();
        let has_later_steps = last_action.is_some_and(|it| !matches!(it.kind, ActionKind::Tests));
        let is_needed = |other: &Unit| {
            other.tests().is_some() && other.transitive_deps.contains_key(unit.name())
        };
        Self {
            root: run.root,
            definitions,
            surroundings: definitions::surroundings(commands),
            has_later_readers: has_later_steps || run.plan.units.iter().any(is_needed),
            records: Records::default(),
            matching: BTreeSet::new(),
            differences: Causes::new(),
        }
    }

    pub fn has_a_match_for_all(&self) -> bool {
        self.matching.len() == self.definitions.len()
    }

    /// Takes from `found` the record of each test that has no matching one yet. The first that
    /// matches stays even if it is of a failure, so that no older pass can hide that.
    pub fn consider(&mut self, found: &Records, disk: &mut dyn Answers) {
        let mut changed_inputs: HashMap<&Digest, Option<Reason>> = HashMap::new();
        let mut changed_surroundings = HashMap::new();
        for (digest, old) in &found.surroundings {
            changed_surroundings.insert(digest, first_change(&self.surroundings, old));
        }
        for (name, definition) in &self.definitions {
            let Some(record) = found.tests.get(name) else { continue };
            if self.matching.contains(name) {
                continue;
            }
            let compare_inputs =
                || found.inputs[&record.inputs].difference(self.root, &BTreeMap::new(), disk);
            let difference = first_change(&definition.values, &record.definition)
                .or_else(|| changed_surroundings[&record.surroundings].clone())
                .or_else(|| {
                    let reason =
                        changed_inputs.entry(&record.inputs).or_insert_with(compare_inputs);
                    reason.clone().map(Cause::InputChanged)
                });
            match difference {
                None => {
                    self.records.copy(name, found);
                    self.matching.insert(name.clone());
                    self.differences.remove(name);
                }
                // Even a record that differs tells which other tests this one is likely to need.
                Some(cause) if !self.differences.contains_key(name) => {
                    self.records.copy(name, found);
                    self.differences.insert(name.clone(), cause);
                }
                Some(_) => {}
            }
        }
    }

    /// Takes in the records of tests that have just run.
    pub fn update(&mut self, new: &Records) {
        for name in new.tests.keys() {
            self.records.copy(name, new);
            self.matching.insert(name.clone());
            self.differences.remove(name);
        }
        let needs = Needs::new(&self.definitions, &self.records, self.root);
        let digests: Vec<Digest> = new.tests.keys().map(|name| needs.digest(name)).collect();
        for (name, digest) in new.tests.keys().zip(digests) {
            if let Some(record) = self.records.tests.get_mut(name) {
                record.needs = digest;
            }
        }
    }

    /// Returns all the tests that must run, given that those in `running` do.
    pub fn decide(&self, running: &Causes) -> Causes {
        let needs = Needs::new(&self.definitions, &self.records, self.root);
        let mut causes = Causes::new();
        let mut dependants: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut have_other_needs = Vec::new();
        for (name, definition) in &self.definitions {
            match self.own_cause(name, definition) {
                Some(cause) => drop(causes.insert(name.clone(), cause)),
                None if self.records.tests[name].needs != needs.digest(name) => {
                    have_other_needs.push(name);
                }
                None => {}
            }
            for other in needs.of(name) {
                dependants.entry(other).or_default().push(name);
            }
        }
        let dependants_of = |name: &str| dependants.get(name).cloned().unwrap_or_default();
        spread(&mut causes, dependants_of, Cause::Needs);
        for name in have_other_needs {
            causes.entry(name.clone()).or_insert(Cause::NeedsChanged);
        }
        spread(&mut causes, dependants_of, Cause::Needs);

        // A test that runs only for another's sake writes what it wrote before, so this spreads to
        // none of its other dependants.
        causes.extend(running.clone());
        loop {
            spread(&mut causes, |name| needs.of(name), Cause::NeededBy);
            let Some((fixture, user)) = self.fixture_without_a_user(&causes) else { return causes };
            causes.insert(user.clone(), Cause::Needs(fixture.clone()));
        }
    }

    /// A fixture that isn't chosen runs only if a test that requires it does. Returns one that must
    /// run and wouldn't, with such a test.
    fn fixture_without_a_user(&self, causes: &Causes) -> Option<(&String, &String)> {
        for (name, definition) in &self.definitions {
            if definition.is_chosen || !causes.contains_key(name) {
                continue;
            }
            let users = self.definitions.iter().filter(|(_, other)| other.fixtures.contains(name));
            let users: Vec<&String> = users.map(|(user, _)| user).collect();
            if !users.iter().any(|user| causes.contains_key(*user)) {
                return Some((name, users.first()?));
            }
        }
        None
    }

    fn own_cause(&self, name: &str, definition: &Definition) -> Option<Cause> {
        if let Some(bar) = definition.bar {
            return Some(Cause::Barred(bar));
        }
        let Some(record) = self.records.tests.get(name) else { return Some(Cause::NoRecord) };
        if let Some(flaw) = &record.flaw {
            Some(Cause::Flawed(flaw.clone()))
        } else if let Some(difference) = self.differences.get(name) {
            Some(difference.clone())
        } else if record.verdict != Verdict::Passed {
            Some(Cause::DidNotPass)
        } else if self.has_later_readers && !record.written.is_empty() {
            Some(Cause::WritesForOthers)
        } else {
            None
        }
    }
}

fn first_change(new: &InputValues, old: &InputValues) -> Option<Cause> {
    let change = new.changes_since(old).into_iter().next()?;
    Some(Cause::ValueChanged(change.name))
}

/// Adds all the tests that `next` leads to, each with a cause that names the test before it.
fn spread<'a>(causes: &mut Causes, next: impl Fn(&str) -> Vec<&'a str>, why: fn(String) -> Cause) {
    let mut waiting: Vec<String> = causes.keys().rev().cloned().collect();
    while let Some(name) = waiting.pop() {
        for other in next(&name) {
            if !causes.contains_key(other) {
                causes.insert(other.into(), why(name.clone()));
                waiting.push(other.into());
            }
        }
    }
}

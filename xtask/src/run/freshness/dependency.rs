//! Whether the store holds a valid build of a dependency.

use crate::{
    model::{Decision, Digest, Reason},
    plan::{Fetch, Unit},
    run::context::Run,
    store::{Entry, EntryQuery, EntryRef, Lookup},
};
use std::collections::BTreeMap;

/// A source needn't be fetched if it is stored, or if all that is built from it seems to be.
pub fn is_fetch_fresh(run: Run, fetch: &Fetch) -> bool {
    if fetch.is_unconditional {
        return false;
    }
    let has_record = |unit: &Unit| match unit.as_dependency() {
        Some(dependency) => {
            run.store.may_have(unit.name(), &dependency.key, &unit.recipe.inputs.values())
        }
        None => false,
    };
    run.sources().is_stored(&fetch.source)
        || fetch.units.iter().all(|id| has_record(&run.plan.units[*id]))
}

pub struct DependencyQuery<'a> {
    pub run: Run<'a>,
    pub unit: &'a Unit,
    pub key: &'a Digest,
    /// It must have been built against these very entries.
    pub deps: BTreeMap<String, EntryRef>,
}

impl DependencyQuery<'_> {
    /// A dependency that was never built is stale with no reason.
    pub fn decide(&self) -> Decision<Box<Entry>, Option<Reason>> {
        match self.look_up() {
            Lookup::Hit(entry) => Decision::Fresh(entry),
            Lookup::Miss(Some(fault)) => Decision::Stale(Some(fault)),
            Lookup::Miss(None) => Decision::Stale(self.difference_from_nearest_entry()),
        }
    }

    /// Does what `decide` does, without the cost of explaining a key that has no entry.
    pub fn look_up(&self) -> Lookup {
        self.ask(|query| self.run.store.find(query))
    }

    /// Puts the query in the form that the store and the remote take.
    pub fn ask<T>(&self, ask: impl FnOnce(&EntryQuery) -> T) -> T {
        ask(&EntryQuery {
            package: self.unit.name(),
            key: self.key,
            inputs: &self.unit.recipe.inputs.values(),
            transitive_deps: self.deps.clone(),
            root: self.run.root,
            variables: &self.run.variables(self.unit),
            shared_answers: self.run.shared_answers,
            cpu: &|| self.run.native_cpu(self.unit),
            moved_pin: &|fetched| self.run.moved_pin(fetched),
        })
    }

    /// Another project's package of the same name says nothing of what the user has changed here.
    fn difference_from_nearest_entry(&self) -> Option<Reason> {
        let inputs = self.unit.recipe.inputs.values();
        let (_, changes) =
            self.run.store.nearest(self.unit.name(), &inputs, Some(self.run.root))?;
        if changes.is_empty() { None } else { Some(Reason::InputsChanged(changes)) }
    }
}

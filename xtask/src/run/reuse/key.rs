//! What saved work must have in common with a run to be of any use to it.

use crate::{
    ecosystem,
    model::{Change, ChangeCost, Environment, InputValues},
    plan::{ProjectTree, RunsIn, Unit},
    run::{context::Run, project_state},
    store::{SavedKey, SavedKind},
};

const CHECKOUT: &str = "the path of the checkout";
const BUILD: &str = "the path of the build";
const STORE: &str = "the path of the store";

/// An input that would empty the build folder is part of the key. The others aren't, since a
/// restored folder is brought up to date like any other.
pub fn build_key(run: Run, unit: &Unit, tree: &ProjectTree) -> SavedKey {
    let mut key = key(SavedKind::Build, run, unit, &unit.environment, tree);
    key.fit.set("the format of xtask's own files", project_state::FORMAT);
    for (name, input) in unit.recipe.inputs.iter() {
        if input.cost == ChangeCost::CleanBuild {
            key.fit.set(name, &input.value);
        }
    }
    key
}

pub fn tests_key(run: Run, unit: &Unit, tree: &ProjectTree) -> SavedKey {
    let (environment, _) = unit.surroundings(RunsIn::Tests);
    key(SavedKind::Tests, run, unit, environment, tree)
}

/// clang-tidy runs none of the project's code, so any machine's results will do.
pub fn tidy_key(run: Run, unit: &Unit, tree: &ProjectTree) -> SavedKey {
    key_for_any_machine(SavedKind::Tidy, run, unit, &unit.environment, tree)
}

fn key(
    kind: SavedKind,
    run: Run,
    unit: &Unit,
    environment: &Environment,
    tree: &ProjectTree,
) -> SavedKey {
    let mut key = key_for_any_machine(kind, run, unit, environment, tree);
    // A program asks for these without opening any file that a fingerprint holds.
    key.fit.set("the CPU", run.facts.native_cpu(environment, &[]));
    key.fit.set("the GPUs", ecosystem::describe_gpus(run.facts, environment));
    key
}

fn key_for_any_machine(
    kind: SavedKind,
    run: Run,
    unit: &Unit,
    environment: &Environment,
    tree: &ProjectTree,
) -> SavedKey {
    let mut fit = InputValues::default();
    fit.set(CHECKOUT, run.root);
    fit.set(BUILD, &tree.folders.build);
    fit.set("the path of the source", &tree.folders.source);
    fit.set(STORE, run.store.root());
    if let Some(container) = environment.container() {
        fit.set("the container", run.secrets.fingerprint(&container.identity));
    }
    let variant = run.secrets.fingerprint(&run.plan.variants[unit.variants[0]].name);
    SavedKey { kind, package: unit.name().into(), variant, fit }
}

/// Says why a build that was saved under another key is of no use.
pub fn explain_misfit(key: &SavedKey, other: &SavedKey) -> String {
    for path in [CHECKOUT, BUILD, STORE] {
        if let Some(theirs) = other.fit.get(path).filter(|it| Some(*it) != key.fit.get(path)) {
            return format!("its saved build is from another path, {theirs}");
        }
    }
    let changes = Change::summarize(&key.fit.changes_since(&other.fit));
    format!("its saved build doesn't suit: {changes}")
}

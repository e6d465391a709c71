//! The half of each test's fingerprint that is known before it runs.
//!
//! Any value may hold a secret, so only digests are kept.

use crate::{
    config::TestCommand,
    driver::ctest::{self, ListedTest},
    files::{self, FileHashes},
    model::{Command, Digest, InputValues, matches_any},
    observe,
    plan::RunsIn,
    run::testing::{commands::TestCommands, history::History},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

#[derive(Default)]
pub struct Definition {
    /// These are its command and its properties.
    pub values: InputValues,
    /// It runs for its own sake, and not only as another's fixture.
    pub is_chosen: bool,
    /// CTest runs these tests before and after it.
    pub fixtures: BTreeSet<String>,
    /// CTest starts it only after these, if they run at all.
    pub depends: Vec<String>,
    /// Tests that nothing else orders run by their places.
    pub place: usize,
    /// CTest itself looks for these paths.
    pub required_paths: Vec<Utf8PathBuf>,
    pub bar: Option<Bar>,
}

/// What keeps a test from being reused, however its inputs stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bar {
    AlwaysRun,
    /// Results tell tests apart only by their names.
    SharedName,
    /// CTest gives it resources from a file that no test reads.
    ResourceGroups,
    FailedLastTime,
    FreshRequested,
}

pub type Definitions = BTreeMap<String, Definition>;

fn digest(value: &impl Serialize) -> String {
    Digest::of_json(value).short().into()
}

/// Returns the chosen tests, and their fixtures. `listed` are all of CTest's tests.
pub fn define(
    commands: TestCommands,
    listed: &[ListedTest],
    is_chosen: &dyn Fn(&str) -> bool,
    history: &History,
) -> Definitions {
    let mut fixtures: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for test in listed {
        for fixture in [test.texts("FIXTURES_SETUP"), test.texts("FIXTURES_CLEANUP")].concat() {
            fixtures.entry(fixture).or_default().push(&test.name);
        }
    }
    let commands = on_one_core(commands);
    let programs = commands.programs();
    let of_ctest = listed.iter().map(|test| (&test.name, of_ctest(test, &fixtures)));
    let of_manifest =
        programs.iter().map(|(test, command)| (&test.name, of_program(test, command)));

    let settings = &commands.unit.package.settings.test;
    let mut all = Definitions::new();
    for (place, (name, mut definition)) in of_ctest.chain(of_manifest).enumerate() {
        let matches = |patterns: &[String]| patterns.iter().any(|it| ctest::matches(it, name));
        definition.values.set("`test.expect-findings`", matches(&settings.expect_findings));
        definition.place = place;
        definition.is_chosen = is_chosen(name);
        if matches(&settings.always_run) {
            definition.bar = Some(Bar::AlwaysRun);
        }
        match all.entry(name.clone()) {
            Entry::Vacant(place) => drop(place.insert(definition)),
            Entry::Occupied(mut namesake) => {
                namesake.get_mut().bar = Some(Bar::SharedName);
                namesake.get_mut().fixtures.extend(definition.fixtures);
            }
        }
    }
    for (_, definition) in all.iter_mut().filter(|(name, _)| history.has_failed(name)) {
        definition.bar = Some(Bar::FailedLastTime);
    }
    keep_those_that_run(all)
}

fn keep_those_that_run(mut all: Definitions) -> Definitions {
    let chosen = all.iter().filter(|(_, test)| test.is_chosen);
    let mut waiting: Vec<String> = chosen.map(|(name, _)| name.clone()).collect();
    let mut kept = Definitions::new();
    while let Some(name) = waiting.pop() {
        if let Some(definition) = all.remove(&name) {
            waiting.extend(definition.fixtures.iter().cloned());
            kept.insert(name, definition);
        }
    }
    kept
}

/// The cores that a suite gets depend on what else is running, and so are no part of a test.
fn on_one_core(commands: TestCommands) -> TestCommands {
    TestCommands { cores: 1, thread_limit: None, ..commands }
}

fn of_ctest(test: &ListedTest, fixtures: &BTreeMap<&str, Vec<&String>>) -> Definition {
    let mut definition = Definition::default();
    definition.values.set("its command", digest(&test.command));
    for property in &test.properties {
        definition.values.set(format!("its property {}", property.name), digest(&property.value));
    }
    for fixture in test.texts("FIXTURES_REQUIRED") {
        let tests = fixtures.get(fixture).into_iter().flatten();
        definition.fixtures.extend(tests.map(|name| name.to_string()));
    }
    // CTest makes a clean-up depend on all the tests of its fixture, but it needs none of them.
    if test.property("FIXTURES_CLEANUP").is_none() {
        definition.depends = test.texts("DEPENDS").into_iter().map(String::from).collect();
    }
    let folder = Utf8Path::new(test.texts("WORKING_DIRECTORY").pop().unwrap_or_default());
    definition.required_paths.push(folder.into());
    for file in test.texts("REQUIRED_FILES") {
        definition.required_paths.push(folder.join(file));
    }
    if test.property("RESOURCE_GROUPS").is_some() {
        definition.bar = Some(Bar::ResourceGroups);
    }
    definition
}

fn of_program(test: &TestCommand, command: &Command) -> Definition {
    let mut definition = Definition::default();
    definition.values.set("its command", digest(&(&command.argv, &command.cwd)));
    definition.values.set("its `timeout`", digest(&test.invocation.timeout));
    for name in test.invocation.env.keys() {
        definition.values.set(format!("its variable {name}"), digest(&command.env.get(name)));
    }
    definition.required_paths.extend(command.cwd.clone());
    definition
}

/// Returns what all the project's tests have in common.
pub fn surroundings(commands: TestCommands) -> InputValues {
    let commands = on_one_core(commands);
    let settings = &commands.unit.package.settings;
    let (environment, _) = commands.unit.surroundings(RunsIn::Tests);
    let ctest = commands.bare_ctest();

    let mut variables: BTreeMap<&String, Option<&String>> = BTreeMap::new();
    for (name, value) in &environment.variables {
        if !observe::is_variable_of_one_run(name) || matches_any(&settings.keyed_env, name) {
            variables.insert(name, Some(value));
        }
    }
    // What the manifest sets is no noise, whatever its name.
    variables.extend(ctest.env.iter().map(|(name, value)| (name, value.as_ref())));
    let mut values = InputValues::default();
    for (name, value) in variables {
        if value.is_some() && !matches_any(&settings.test.unkeyed_env, name) {
            values.set(format!("the variable {name}"), digest(&value));
        }
    }

    values.set("CTest's command", digest(&(&ctest.argv, commands.users_arguments())));
    values.set("`test.timeout-each`", digest(&settings.test.timeout_each));
    // The rest of this file is for dashboards, and names the host.
    let configuration = commands.bindings.own.build.join("DartConfiguration.tcl");
    let configuration = files::read_lossy(&configuration).unwrap_or_default();
    if let Some(line) = configuration.lines().find(|line| line.starts_with("TimeOut:")) {
        values.set("DART_TESTING_TIMEOUT", digest(&line));
    }
    for name in ["CTestCustom.cmake", "CTestCustom.ctest"] {
        if let Ok(digest) = FileHashes::default().digest(&commands.bindings.own.build.join(name)) {
            values.set(name, digest.short());
        }
    }
    values
}

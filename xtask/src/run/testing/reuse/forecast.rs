//! What `--reuse` would do with one test, for `xtask why`.

use super::{
    definitions,
    records::Records,
    running::find_observer,
    selection::{Causes, Selection},
};
use crate::{
    files::FileHashes,
    model::Result,
    observe::{Answer, Answers, Audience, Mentions, Probe, Prober},
    plan::Unit,
    run::{
        bindings::Bindings,
        context::Run,
        project::leftovers,
        project_state::ProjectState,
        reuse,
        testing::{commands::TestCommands, history::History},
    },
};
use camino::Utf8PathBuf;
use std::collections::{BTreeMap, BTreeSet};

pub struct TestForecast {
    /// It would run for this cause, or without one be reused.
    pub cause: Option<String>,
    pub last_cause: Option<String>,
}

/// Returns nothing if the unit, as it is built now, has no such test. Only the store is asked.
pub fn forecast_test(run: Run, unit: &Unit, name: &str) -> Result<Option<TestForecast>> {
    let Some(project) = unit.as_project().filter(|project| project.tests.is_some()) else {
        return Ok(None);
    };
    let tree = &project.tree;
    let Some(state) = ProjectState::read(tree) else { return Ok(None) };
    let bindings = &Bindings { own: tree.folders.clone(), needed: state.needed };
    let choice = &run.options.tests;
    let commands = TestCommands { unit, bindings, choice, cores: 1, thread_limit: None };
    let mut listed = Vec::new();
    let mut chosen: BTreeSet<String> =
        commands.programs().into_iter().map(|(test, _)| test.name.clone()).collect();
    if let Some(ctest) = commands.ctest() {
        listed = commands.list(commands.bare_ctest(), run)?;
        chosen.extend(commands.list(ctest, run)?.into_iter().map(|test| test.name));
    }
    let is_chosen = |name: &str| chosen.contains(name);
    let definitions = definitions::define(commands, &listed, &is_chosen, &History::read(tree));
    if !definitions.contains_key(name) {
        return Ok(None);
    }
    if let Err(obstacle) = find_observer(run, commands) {
        let cause = format!("no test is reused, since {obstacle}");
        return Ok(Some(TestForecast { cause: Some(cause), last_cause: None }));
    }

    let mut selection = Selection::new(run, commands, definitions);
    let mut hashes = FileHashes::default();
    let no_variables = BTreeMap::new();
    let prober = Prober::new(run.root, &no_variables, Audience::ThisFolder, &mut hashes);
    let mut disk = WithoutLeftovers { prober, leftovers: leftovers::made(tree) };
    let key = reuse::tests_key(run, unit, tree);
    for candidate in reuse::local_candidates(run, &key, &reuse::branches(run)) {
        if let Some(records) = Records::load(run, &candidate)? {
            selection.consider(&records, &mut disk);
        }
    }
    Ok(Some(TestForecast {
        cause: selection.decide(&Causes::new()).get(name).map(ToString::to_string),
        last_cause: selection.records.tests.get(name).map(|record| record.cause.clone()),
    }))
}

/// A run would first remove what the last tests left, and this answers as if it had.
struct WithoutLeftovers<'a> {
    prober: Prober<'a>,
    leftovers: BTreeSet<Utf8PathBuf>,
}

impl Answers for WithoutLeftovers<'_> {
    fn answer(&mut self, probe: &Probe, mentions: &Mentions) -> Answer {
        let path = self.prober.root.join(probe.path().unwrap_or("".into()));
        match self.prober.answer(probe, mentions) {
            Answer::Names(mut names) => {
                names.retain(|name| !self.leftovers.contains(&path.join(name)));
                Answer::Names(names)
            }
            _ if self.leftovers.contains(&path) => Answer::Nothing,
            answer => answer,
        }
    }
}

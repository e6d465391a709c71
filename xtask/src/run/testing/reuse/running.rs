//! Running the tests that must run under the observer, and saving what was learnt.

use super::{
    definitions::{self, Bar},
    records::{Record, Records},
    selection::{Causes, Selection},
    undoing::Undoing,
};
use crate::{
    driver::ctest,
    files::FileHashes,
    model::{Digest, Event, Result, Reuse, TestCase, Verdict, count},
    observe::{self, Audience, Flaw, Observer, Prober, SeenTest},
    plan::{ProjectTree, RunsIn},
    run::{
        context::{Run, TaskResult},
        coverage, freshness,
        job::{self, Job},
        reuse, scope,
        testing::{
            commands::TestCommands,
            rounds::{self, Subset, TestResult},
            suite::{Rounds, Suite, TestWatch},
        },
    },
    store::SavedKey,
};
use std::collections::{BTreeMap, BTreeSet};

/// Returns the observer for the tests if they are to be reused, and tells why not if they can't be.
pub fn observer(job: &Job, suite: &Suite) -> Option<Observer> {
    let options = job.run.options;
    if !options.reuse.is_some_and(Reuse::covers_tests) || options.tests.repeat > 1 {
        return None;
    }
    let tell = |obstacle: &String| {
        let label = job.label();
        job.run.tell(Event::Note(format!("no test of {label} is reused, since {obstacle}")));
    };
    find_observer(job.run, suite.commands).inspect_err(tell).ok()
}

/// Returns the observer under which these tests can be reused, or else what rules that out.
pub fn find_observer(run: Run, commands: TestCommands) -> Result<Observer, String> {
    if let Some(option) = ctest::unusual_option(&commands.users_arguments()) {
        return Err(format!("ctest is given `{option}`"));
    }
    if coverage::is_measured(run, commands.unit.variants[0]) {
        return Err("coverage counts them all".into());
    }
    job::find_observer(run, commands.unit, RunsIn::Tests)
        .map_err(|obstacle| format!("they can't be observed: {obstacle}"))
}

pub struct Reusing<'a> {
    pub job: &'a Job<'a>,
    pub suite: &'a Suite<'a>,
    pub tree: &'a ProjectTree,
    pub observer: Observer,
}

impl<'a> Reusing<'a> {
    /// Gives each test that `subset` and the filters choose a result, which may be an earlier one.
    pub fn run(&self, subset: Subset, results: &mut Vec<TestResult>) -> TaskResult {
        let run = self.job.run;
        let key = reuse::tests_key(run, self.job.unit, self.tree);
        let branches = self.branches();
        let mut hashes = freshness::open_hashes_for_reuse(self.tree);
        let mut selection = self.define(subset)?;
        let found = self.find_records(&mut selection, &key, &branches, &mut hashes);
        reuse::warn_on_failure(run, "saved results of tests can't be read", found)?;

        let mut running = selection.decide(&Causes::new());
        let mut undoing = Undoing::default();
        while !running.is_empty() {
            let is_running = |name: &str| running.contains_key(name) && is_in(subset, name);
            let runs_all = running.len() == selection.definitions.len();
            let run_them =
                || self.run_rounds(if runs_all { subset } else { Some(&is_running) }, results);
            let (ending, watch) = self.suite.watch(self.observer.clone(), Rounds::First, run_them);
            ending?;
            let Some(watch) = watch else { break };
            if watch.watch.needs_privileges(run, &self.job.label()) {
                results.clear();
                undoing.undo(self.tree, &watch.watch)?;
                return self.run_rounds(subset, results);
            }

            let new = self.records_of(&watch, results, &selection, &running, &mut hashes);
            undoing.check(&new, run.root);
            selection.update(&new);
            let needed = selection.decide(&running);
            let Some((name, cause)) = needed.iter().find(|(name, _)| !running.contains_key(*name))
            else {
                break;
            };
            let label = self.job.label();
            run.tell(Event::Note(format!(
                "the tests of {label} start over, with `{name}`: {cause}"
            )));
            results.clear();
            undoing.undo(self.tree, &watch.watch)?;
            running = needed;
        }

        for (name, record) in &selection.records.tests {
            if !running.contains_key(name) {
                let case = TestCase::new(name, Verdict::Passed, "");
                results.push(TestResult::new(TestCase {
                    seconds: record.seconds,
                    reused: true,
                    ..case
                }));
            }
        }
        let saved = selection.records.save(self.job, key, branches[0].clone());
        let doing = format!("the results of {} aren't saved", count(results.len(), "test"));
        reuse::warn_on_failure(run, &doing, saved)?;
        Ok(undoing.finish(&self.job.label())?)
    }

    fn run_rounds(&self, subset: Subset, results: &mut Vec<TestResult>) -> TaskResult {
        let retries = self.job.unit.package.settings.test.retries;
        rounds::run_rounds(self.suite, subset, 1, retries, results)
    }

    /// Jobs that each run a part of the tests mustn't replace each other's records. So each part is
    /// saved as if it were a branch of its own.
    fn branches(&self) -> Vec<String> {
        let branches = reuse::branches(self.job.run);
        let Some(part) = self.job.run.options.tests.describe_part() else { return branches };
        let with_part = |branch: String| [format!("{branch} {part}"), branch];
        branches.into_iter().flat_map(with_part).collect()
    }

    fn define(&self, subset: Subset) -> TaskResult<Selection<'a>> {
        let chosen: BTreeSet<&str> = self.suite.chosen()?.into_iter().map(String::as_str).collect();
        let is_chosen = |name: &str| chosen.contains(name) && is_in(subset, name);
        let commands = self.suite.commands;
        let listed = self.suite.unfiltered()?;
        let mut definitions =
            definitions::define(commands, listed, &is_chosen, &self.suite.history);
        if self.job.run.options.fresh {
            for definition in definitions.values_mut() {
                definition.bar = Some(Bar::FreshRequested);
            }
        }
        Ok(Selection::new(self.job.run, commands, definitions))
    }

    /// The remote is asked only if the store leaves some test without a record that matches.
    fn find_records(
        &self,
        selection: &mut Selection,
        key: &SavedKey,
        branches: &[String],
        hashes: &mut FileHashes,
    ) -> Result<()> {
        let run = self.job.run;
        let _hold = run.store.hold_saved();
        let no_variables = BTreeMap::new();
        let mut disk = Prober::new(run.root, &no_variables, Audience::ThisFolder, hashes);
        let mut consider = |selection: &mut Selection, candidates| -> Result<()> {
            for candidate in candidates {
                if !selection.has_a_match_for_all()
                    && let Some(records) = Records::load(run, &candidate)?
                {
                    selection.consider(&records, &mut disk);
                }
            }
            Ok(())
        };
        consider(selection, reuse::local_candidates(run, key, branches))?;
        if !selection.has_a_match_for_all() {
            consider(selection, reuse::remote_candidates(run, key, branches)?)?;
        }
        Ok(())
    }

    fn capture(
        &self,
        watch: &TestWatch,
        selection: &Selection,
        hashes: &mut FileHashes,
    ) -> BTreeMap<String, SeenTest> {
        let mut also_probed = BTreeMap::new();
        for (number, name) in watch.names.iter().enumerate() {
            if let Some(definition) = selection.definitions.get(name) {
                also_probed.insert(number, definition.required_paths.clone());
            }
        }
        let no_variables = BTreeMap::new();
        let mut prober = Prober::new(selection.root, &no_variables, Audience::ThisFolder, hashes);
        let scope = scope::of_tests(self.job);
        let observations = &watch.watch.observations;
        let started = watch.watch.started;
        let seen = observe::capture_tests(observations, &also_probed, &scope, started, &mut prober);
        let named = |(number, seen): (usize, _)| Some((watch.names.get(number)?.clone(), seen));
        seen.into_iter().filter_map(named).collect()
    }

    /// Every test that was to run gets a record, so that none keeps an older one.
    fn records_of(
        &self,
        watch: &TestWatch,
        results: &[TestResult],
        selection: &Selection,
        running: &Causes,
        hashes: &mut FileHashes,
    ) -> Records {
        let mut all_seen = self.capture(watch, selection, hashes);
        // A pass that the checker didn't see isn't kept, so that a reused test is a checked one.
        let checked = results.iter().filter(|result| !result.is_unchecked);
        let cases: BTreeMap<&String, &TestCase> =
            checked.map(|result| (&result.case.name, &result.case)).collect();
        let surroundings = Digest::of_json(&selection.surroundings);
        let mut records = Records::default();
        records.surroundings.insert(surroundings.clone(), selection.surroundings.clone());
        for (name, cause) in running {
            let case = cases.get(name);
            let verdict = case.map_or(Verdict::Skipped, |case| case.verdict);
            let seen = all_seen.remove(name).unwrap_or_else(|| SeenTest {
                flaw: (verdict == Verdict::Passed).then_some(Flaw::PartlySeen),
                ..SeenTest::default()
            });
            let inputs = Digest::of_json(&seen.inputs);
            records.inputs.insert(inputs.clone(), seen.inputs);
            let record = Record {
                definition: selection.definitions[name].values.clone(),
                surroundings: surroundings.clone(),
                inputs,
                needs: Digest::of(""),
                written: seen.written,
                verdict,
                flaw: seen.flaw,
                seconds: case.map_or(0.0, |case| case.seconds),
                cause: cause.to_string(),
            };
            records.tests.insert(name.clone(), record);
        }
        records
    }
}

fn is_in(subset: Subset, name: &str) -> bool {
    subset.is_none_or(|is_chosen| is_chosen(name))
}

//! Testing a project of which only a part is built.
//!
//! 1. `expected` guesses the targets that the chosen tests need, from their commands, their
//!    fixtures and their earlier runs. Those are built.
//! 2. The tests run under the observer, and `lacking` looks at every path that they used.
//! 3. If a whole build might have changed one of those, the verdicts are dropped. More is built,
//!    the tests start over, and the next guess is the better for it.
//!
//! So a wrong guess costs time, and never a wrong verdict.

mod expected;
mod lacking;

pub use expected::expected_needs;

use super::{
    rounds::TestResult,
    suite::{Rounds, Suite},
};
use crate::{
    driver::ctest::TestFiles,
    files,
    model::{Error, Event},
    plan::{ProjectTree, RunsIn},
    run::{
        context::TaskResult,
        job::{self, Job},
        journal::Journal,
        project::{self, Makers},
        project_state::{Expectation, Extent, ProjectState},
        task_context::TaskContext,
    },
};
use lacking::{Inspector, Lack};

pub struct OnDemand<'a> {
    tree: &'a ProjectTree,
    state: ProjectState,
    /// This much is built, or after a run that fell short is to be.
    extent: Extent,
    names: Option<Vec<String>>,
    /// The last run showed these.
    lacks: Vec<Lack>,
}

/// Whether what was built covered all that the tests used.
pub enum PartialBuild {
    Suffices,
    FallsShort,
}

impl<'a> OnDemand<'a> {
    /// Returns nothing if the run built the project without regard to its tests.
    pub fn of(context: &TaskContext, tree: &'a ProjectTree) -> Option<Self> {
        let state = context.received.project_state.as_deref()?;
        let Expectation { extent, names } = state.build.for_tests.clone()?;
        Some(Self { tree, state: state.clone(), extent, names, lacks: Vec::new() })
    }

    /// Only a partial build may rely on these, since only its run is checked for any others.
    pub fn expected_names(&self, job: &Job) -> Option<Vec<String>> {
        if self.extent.is_whole {
            return None;
        }
        self.names.clone().or_else(|| expected::discovered_names(job))
    }

    pub fn run(
        &mut self,
        job: &Job,
        suite: &Suite,
        run_rounds: &dyn Fn(&mut Vec<TestResult>) -> TaskResult,
        results: &mut Vec<TestResult>,
    ) -> TaskResult<PartialBuild> {
        if self.extent.is_whole {
            return run_rounds(results).map(|()| PartialBuild::Suffices);
        }
        let observer =
            job::find_observer(job.run, job.unit, RunsIn::Tests).map_err(Error::failed)?;
        let (tree, rules) = (self.tree, &self.state.rules);
        let goals = project::usual_goals(job);
        let read_the_build = || {
            let journal = Journal::read(&tree.journal());
            let mut makers = Makers::with_goals(&tree.folders.build, &goals, rules)?;
            makers.learn_from(&journal);
            Some((makers, journal.has_due_rules()))
        };
        let (build, (ending, watch)) = files::side_by_side(read_the_build, || {
            suite.watch(observer, Rounds::All, || run_rounds(results))
        });
        ending?;

        let mut files = TestFiles::default();
        if self.names.is_none() {
            files = TestFiles::read(&tree.folders.build, &tree.state);
        }
        let mut may_know_other_tests = files.lacks_a_list;
        self.lacks = match (build, watch) {
            (Some((makers, has_due_rules)), Some(watch)) => {
                may_know_other_tests |= files.has_discovery && has_due_rules;
                let inspector = Inspector::new(job, &self.state, &makers, &self.extent, &watch);
                inspector.lacks(results, files.has_discovery)
            }
            _ => vec![Lack::of_all("what they use couldn't be seen")],
        };
        if let Some(Lack { cause, .. }) = self.lacks.first() {
            let label = job.label();
            job.run.tell(Event::Note(format!("the tests of {label} start over, since {cause}")));
            return Ok(PartialBuild::FallsShort);
        }
        if may_know_other_tests {
            job.run.tell(Event::Note(format!(
                "other programs of {} are out of date, so any tests that they have gained are \
                 unknown; `-R` builds them all",
                job.label()
            )));
        }
        self.remember(results)?;
        Ok(PartialBuild::Suffices)
    }

    /// Notes that these tests need no more than is known of them.
    fn remember(&mut self, results: &[TestResult]) -> TaskResult {
        let needs = &mut self.state.build.test_needs;
        let known_before = needs.len();
        for result in results {
            needs.entry(result.case.name.clone()).or_default();
        }
        if needs.len() > known_before {
            self.state.write(self.tree)?;
        }
        Ok(())
    }

    pub fn build_more(&mut self, context: &TaskContext) -> TaskResult {
        for lack in &self.lacks {
            self.extent.add(&lack.extent);
            // Only a whole build can show whether it makes what was absent.
            self.extent.is_whole |= lack.absent.is_some();
            if let Some(test) = &lack.test {
                let needs = self.state.build.test_needs.entry(test.clone()).or_default();
                needs.extent.add(&lack.extent);
            }
        }
        project::build_more(context, self.tree, &mut self.state, &mut self.extent)?;

        for lack in self.lacks.drain(..) {
            if let (Some(test), Some(path)) = (lack.test, lack.absent)
                && !files::is_there(&path)
            {
                self.state.build.test_needs.entry(test).or_default().absent.insert(path);
            }
        }
        Ok(self.state.write(self.tree)?)
    }
}

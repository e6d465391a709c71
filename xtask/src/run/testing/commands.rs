//! A project's test commands, in the form that a person would paste.

use crate::{
    config::{TestCommand, TestJobs, TestSettings},
    driver::ctest::{self, Filters, ListedTest},
    model::{Command, Result, Template},
    plan::{RunsIn, Unit},
    process,
    run::{bindings::Bindings, context::Run, job::Job, test_choice::TestChoice},
};

const THREADS: &str = "OMP_NUM_THREADS";

#[derive(Clone, Copy)]
pub struct TestCommands<'a> {
    pub unit: &'a Unit,
    pub bindings: &'a Bindings,
    pub choice: &'a TestChoice,
    /// The tests have this many cores between them.
    pub cores: usize,
    /// A test that runs alone may start this many threads.
    pub thread_limit: Option<usize>,
}

impl<'a> TestCommands<'a> {
    /// Returns the commands as they are on one core.
    pub(super) fn of(job: &'a Job) -> Self {
        let choice = &job.run.options.tests;
        Self { unit: job.unit, bindings: &job.bindings, choice, cores: 1, thread_limit: None }
    }

    fn settings(&self) -> &'a TestSettings {
        &self.unit.package.settings.test
    }

    /// Returns how many tests run at once.
    pub(super) fn jobs(&self) -> usize {
        match self.settings().jobs {
            None => 1,
            Some(TestJobs::Auto) => self.cores,
            Some(TestJobs::AtMost(jobs)) => jobs.min(self.cores),
        }
    }

    /// Returns the number of threads that the user gives each test.
    pub(super) fn given_threads(&self) -> Option<usize> {
        let (environment, variables) = self.unit.surroundings(RunsIn::Tests);
        let given = variables.get(THREADS).and_then(Template::literal);
        // A list has a number for each level of nesting.
        given.or(environment.get(THREADS))?.split(',').next()?.trim().parse().ok()
    }

    fn with_thread_limit(&self, mut command: Command, limit: Option<usize>) -> Command {
        let (environment, _) = self.unit.surroundings(RunsIn::Tests);
        if let Some(limit) = limit
            && environment.get(THREADS).is_none()
        {
            command.env.entry(THREADS.into()).or_insert(Some(limit.to_string()));
        }
        command
    }

    pub(super) fn filters(&self) -> Filters {
        self.choice.filters(self.settings())
    }

    /// Returns CTest with no choice of tests, and none of the user's arguments.
    pub(super) fn bare_ctest(&self) -> Command {
        let command = self.bindings.empty_command(self.unit, RunsIn::Tests, self.cores);
        command
            .args(ctest::command(&self.bindings.own.build, &self.unit.package.settings.build_type))
    }

    fn ctest_with(&self, filters: &Filters) -> Command {
        let settings = self.settings();
        // Otherwise each of the parallel tests would start a thread for every core.
        let limit =
            if self.jobs() > 1 { Some(self.cores / self.jobs()) } else { self.thread_limit };
        self.with_thread_limit(self.bare_ctest(), limit)
            .args(ctest::run_arguments(self.jobs(), settings.timeout_each))
            .args(filters.arguments())
            .args(self.users_arguments())
    }

    /// Returns what the manifest and the command line add to CTest's arguments.
    pub(super) fn users_arguments(&self) -> Vec<String> {
        let written = self.settings().args.iter().map(|word| self.bindings.bind(word, self.cores));
        written.chain(self.choice.ctest_args.iter().cloned()).collect()
    }

    /// Returns the tests that a CTest command would run for their own sake.
    pub(super) fn list(&self, ctest: Command, run: Run) -> Result<Vec<ListedTest>> {
        let answer = process::capture(&ctest.args(ctest::LIST), run.cancel)?;
        let output =
            answer.or_fail(format!("listing the tests of {}", run.plan.label(self.unit)))?;
        ctest::parse_listing(&output)
    }

    /// Returns no command if the manifest turns CTest off.
    pub fn ctest(&self) -> Option<Command> {
        self.settings().ctest.then(|| self.ctest_with(&self.filters()))
    }

    /// Returns those of the manifest's own test programs that the filters choose.
    pub fn programs(&self) -> Vec<(&'a TestCommand, Command)> {
        let is_chosen = self.filters().matcher();
        let mut programs = Vec::new();
        for test in &self.settings().commands {
            if is_chosen(&test.name, &test.labels) {
                let command =
                    self.bindings.invoke(self.unit, RunsIn::Tests, &test.invocation, self.cores);
                programs.push((test, self.with_thread_limit(command, self.thread_limit)));
            }
        }
        programs
    }

    /// Returns a command that runs one test alone.
    pub(super) fn for_one_test(&self, name: &str) -> Command {
        if let Some((_, command)) = self.programs().into_iter().find(|(test, _)| test.name == name)
        {
            return command;
        }
        self.ctest_for(&[name])
    }

    /// Returns CTest for these tests and their fixtures, whatever the filters say.
    pub(super) fn ctest_for(&self, names: &[&str]) -> Command {
        let patterns: Vec<String> = names.iter().map(|name| ctest::exactly(name)).collect();
        self.ctest_with(&Filters { name: Some(patterns.join("|")), ..Filters::default() })
    }
}

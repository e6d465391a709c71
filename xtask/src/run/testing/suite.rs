//! Running a project's tests: CTest's, then the programs that the manifest names.

use super::{TestChoice, slots::Slots};
use crate::{
    config::{Invocation, TestCommand, TestJobs},
    driver::ctest::{self, Filters},
    files,
    model::{Command, Error, Phase, TestCase, Verdict},
    plan::{ProjectTree, TestPlan, Unit},
    process::{self, Exit},
    run::{
        TaskResult,
        bindings::Bindings,
        job::{Job, Overrun, Share},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{cell::OnceCell, collections::BTreeSet, time::Instant};

/// The test commands in the form that a person would paste.
pub struct Commands<'a> {
    pub unit: &'a Unit,
    pub plan: &'a TestPlan,
    pub bindings: &'a Bindings,
    pub choice: &'a TestChoice,
    /// The cores that the tests have between them.
    pub cores: usize,
}

impl<'a> Commands<'a> {
    fn jobs(&self) -> usize {
        match self.unit.package.settings.test.jobs {
            None => 1,
            Some(TestJobs::Auto) => self.cores,
            Some(TestJobs::AtMost(jobs)) => jobs.min(self.cores),
        }
    }

    fn filters(&self) -> Filters {
        self.choice.filters(&self.unit.package.settings.test)
    }

    fn invoke(&self, invocation: &Invocation) -> Command {
        self.bindings.invoke(
            self.unit,
            &self.plan.environment,
            &self.plan.env,
            invocation,
            self.cores,
        )
    }

    fn ctest_in(&self, folder: &Utf8Path, filters: &Filters) -> Command {
        let settings = &self.unit.package.settings;
        let mut command =
            self.invoke(&Invocation::default()).args(ctest::command(folder, &settings.build_type));
        if self.jobs() > 1 && self.plan.environment.get("OMP_NUM_THREADS").is_none() {
            command
                .env
                .entry("OMP_NUM_THREADS".into())
                .or_insert_with(|| Some((self.cores / self.jobs()).to_string()));
        }
        let written =
            settings.test.args.iter().map(|argument| self.bindings.bind(argument, self.cores));
        command
            .args(ctest::run_arguments(self.jobs(), settings.test.timeout_each))
            .args(filters.arguments())
            .args(written)
            .args(&self.choice.ctest_args)
    }

    pub fn ctest(&self) -> Option<Command> {
        self.unit
            .package
            .settings
            .test
            .ctest
            .then(|| self.ctest_in(&self.bindings.own.build, &self.filters()))
    }

    pub fn programs(&self) -> Vec<(&'a TestCommand, Command)> {
        let (filters, all) = (self.filters(), &self.unit.package.settings.test.commands);
        all.iter()
            .filter(|test| filters.accepts(&test.name, &test.labels))
            .map(|test| (test, self.invoke(&test.invocation)))
            .collect()
    }
}

pub struct Suite<'a> {
    job: &'a Job<'a>,
    commands: Commands<'a>,
    slots: Slots<'a>,
    results_file: Utf8PathBuf,
    listing: OnceCell<Vec<String>>,
    _share: Option<Share<'a>>,
}

impl<'a> Suite<'a> {
    pub fn new(job: &'a Job<'a>, tree: &ProjectTree) -> TaskResult<Self> {
        let plan =
            job.unit.tests.as_ref().ok_or_else(|| Error::failed("the tests weren't planned"))?;
        let settings = &job.unit.package.settings.test;
        let share = settings.jobs.map(|_| job.share(usize::MAX));
        let cores = share.as_ref().map_or(1, |share| share.jobs);
        let commands = Commands {
            unit: job.unit,
            plan,
            bindings: &job.bindings,
            choice: &job.shared.run.options.tests,
            cores,
        };
        let slots = Slots {
            additions: &plan.additions,
            settings,
            folder: tree.state.join("tests"),
            is_parallel: commands.jobs() > 1,
        };
        Ok(Self {
            job,
            commands,
            results_file: tree.state.join("ctest.xml"),
            slots,
            listing: OnceCell::new(),
            _share: share,
        })
    }

    fn list(&self, command: Command) -> TaskResult<Vec<String>> {
        let output = process::capture(&command.args(ctest::LIST), self.job.shared.run.cancel)?
            .or_fail(format!("listing the tests of {}", self.job.label()))?;
        Ok(ctest::parse_listing(&output)?)
    }

    /// The names of the CTest tests that the filters choose, in CTest's order.
    pub fn listing(&self) -> TaskResult<&[String]> {
        if self.listing.get().is_none() {
            let _ = self.listing.set(
                self.commands
                    .ctest()
                    .map(|command| self.list(command))
                    .transpose()?
                    .unwrap_or_default(),
            );
        }
        Ok(self.listing.get().map_or(&[], Vec::as_slice))
    }

    fn list_all(&self) -> TaskResult<Vec<String>> {
        let plain = ctest::command(
            &self.job.bindings.own.build,
            &self.job.unit.package.settings.build_type,
        );
        self.list(self.commands.invoke(&Invocation::default()).args(plain))
    }

    /// Whether the filters choose one of these for its own sake.
    pub fn chose_any(&self, names: &BTreeSet<String>) -> TaskResult<bool> {
        let programs = self.commands.programs();
        Ok(programs
            .iter()
            .map(|(test, _)| &test.name)
            .chain(self.listing()?)
            .any(|name| names.contains(name)))
    }

    pub fn has_finding(&self, case: &TestCase) -> bool {
        self.slots
            .additions
            .findings
            .as_ref()
            .is_some_and(|findings| case.message == findings.message)
    }

    pub fn has_tests(&self, filtered: bool) -> TaskResult<bool> {
        let settings = self.slots.settings;
        if filtered {
            return Ok(!self.commands.programs().is_empty() || !self.listing()?.is_empty());
        }
        Ok(!settings.commands.is_empty() || (settings.ctest && !self.list_all()?.is_empty()))
    }

    /// Results gathered before a failure stay in `cases`.
    pub fn run(
        &mut self,
        is_chosen: Option<&dyn Fn(&str) -> bool>,
        cases: &mut Vec<TestCase>,
    ) -> TaskResult {
        if self.slots.settings.ctest {
            self.run_ctest(is_chosen, cases)?;
        }
        for (test, command) in self
            .commands
            .programs()
            .into_iter()
            .filter(|(test, _)| is_chosen.is_none_or(|is_chosen| is_chosen(&test.name)))
        {
            self.run_program(test, command, cases)?;
        }
        Ok(())
    }

    fn run_ctest(
        &self,
        is_chosen: Option<&dyn Fn(&str) -> bool>,
        cases: &mut Vec<TestCase>,
    ) -> TaskResult {
        let (build, mut choice) = (&self.job.bindings.own.build, Vec::new());
        if let Some(is_chosen) = is_chosen {
            let bindings: Vec<usize> = self
                .listing()?
                .iter()
                .enumerate()
                .filter(|(_, name)| is_chosen(name))
                .map(|(place, _)| place)
                .collect();
            if bindings.is_empty() {
                return Ok(());
            }
            choice.extend(ctest::choose(&bindings));
        }
        let ctest = |folder| {
            self.slots
                .prepare(self.commands.ctest_in(folder, &self.commands.filters()), None)
                .args(&choice)
        };
        let (shown, mut command, mut names) = (ctest(build), ctest(build), Vec::new());
        if self.slots.differ_by_test() {
            // All of them, since a fixture runs whatever the filters say.
            names = self.list_all()?.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
            let amended = names
                .iter()
                .enumerate()
                .map(|(slot, name)| (name.as_str(), self.slots.amendment(&shown, slot, name)));
            ctest::write_overlay(&self.slots.folder, build, amended)?;
            command = ctest(&self.slots.folder);
        }
        self.slots.clear_reports()?;
        files::remove(&self.results_file)?;
        let command = command.args(["--output-junit", self.results_file.as_str()]);
        let ran = self.job.execute(
            &command,
            if self.slots.differ_by_test() { &command } else { &shown },
            None,
        )?;

        let mut results = if self.results_file.exists() && ran.overrun.is_none() {
            ctest::read_results(&self.results_file)?
        } else {
            Vec::new()
        };
        let reports = files::children(&self.slots.reports());
        results.iter_mut().for_each(|case| {
            self.slots.judge(names.binary_search(&case.name).unwrap_or(usize::MAX), &reports, case)
        });
        // CTest's results change a name that XML can't hold.
        let reported: BTreeSet<&String> = results.iter().map(|case| &case.name).collect();
        let mut unclaimed: Vec<_> = names
            .iter()
            .enumerate()
            .filter(|(_, name)| !reported.contains(name) && !reports.is_empty())
            .map(|(slot, name)| (slot, TestCase::new(name, Verdict::Passed, "")))
            .collect();
        unclaimed.iter_mut().for_each(|(slot, case)| self.slots.judge(*slot, &reports, case));
        results.extend(
            unclaimed
                .into_iter()
                .map(|(_, case)| case)
                .filter(|case| case.verdict == Verdict::Failed),
        );
        let is_explained =
            ran.exit == Exit::SUCCESS || results.iter().any(|case| case.verdict == Verdict::Failed);
        cases.extend(results);
        if is_explained {
            Ok(())
        } else {
            Err(self.job.failure_of(
                &format!("the test phase of {}", self.job.label()),
                Phase::Test,
                &ran,
            ))
        }
    }

    fn run_program(
        &self,
        test: &TestCommand,
        shown: Command,
        cases: &mut Vec<TestCase>,
    ) -> TaskResult {
        self.slots.clear_reports()?;
        let started = Instant::now();
        let command = self.slots.prepare(shown.clone(), Some((0, &test.name)));
        let mut case = TestCase::new(&test.name, Verdict::Failed, "");
        match self.job.execute(
            &command,
            &shown,
            test.invocation.timeout.or(self.slots.settings.timeout_each),
        ) {
            Ok(ran) if matches!(ran.overrun, Some(Overrun::Phase | Overrun::Variant)) => {
                return Err(self.job.failure_of(
                    &format!("the test phase of {}", self.job.label()),
                    Phase::Test,
                    &ran,
                ));
            }
            Ok(ran) if ran.exit == Exit::SUCCESS => {
                (case.verdict, case.output) = (Verdict::Passed, ran.output().tail(300))
            }
            Ok(ran) => {
                (case.message, case.output) = (
                    ran.overrun.map_or(ran.exit.to_string(), |_| "Timeout".into()),
                    ran.output().tail(300),
                )
            }
            Err(failure) => {
                self.job.shared.run.cancel.check()?;
                case.message = failure.error.message;
            }
        }
        case.seconds = started.elapsed().as_secs_f64();
        self.slots.judge(0, &files::children(&self.slots.reports()), &mut case);
        cases.push(case);
        Ok(())
    }

    /// A command that runs the first of the failed tests alone.
    pub fn command_to_repeat(&self, failed: &BTreeSet<String>) -> Option<String> {
        let Some(name) = failed.first() else {
            return self.commands.ctest().map(|command| command.to_string());
        };
        let program = self
            .commands
            .programs()
            .into_iter()
            .find(|(test, _)| test.name == *name)
            .map(|(_, command)| command);
        let exactly =
            Filters { name: Some(format!("^{}$", regex_lite::escape(name))), ..Filters::default() };
        Some(
            program
                .unwrap_or_else(|| self.commands.ctest_in(&self.job.bindings.own.build, &exactly))
                .to_string(),
        )
    }
}

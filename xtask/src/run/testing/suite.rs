//! Running a project's tests once: CTest's, and then the programs that the manifest names.

use super::{
    commands::TestCommands,
    cores::{CoreNeeds, Threads},
    findings::Evidence,
    history::History,
    isolation::Isolation,
    live_line::LiveLine,
    rounds::{Subset, TestResult, Tests},
    unbuilt,
};
use crate::{
    config::{TestCommand, TestJobs},
    driver::ctest::{self, ListedTest},
    files, host,
    model::{Command, Failure, Phase, Reuse, TestCase, Verdict},
    observe::{Observer, TEST_VARIABLE},
    plan::{ProjectTree, TestPlan},
    process::Exit,
    run::{
        budget::Share,
        context::TaskResult,
        job::{self, EndedCommand, Job, Overrun, PhaseLog, Watch},
    },
};
use camino::Utf8PathBuf;
use std::{
    cell::{Cell, OnceCell},
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

const OUTPUT_LINES: usize = 300;

pub struct Suite<'a> {
    pub commands: TestCommands<'a>,
    pub history: History,
    /// If these are known to be all that will run, CTest needn't be asked to list its tests.
    pub expected: Option<Vec<String>>,
    job: &'a Job<'a>,
    log: &'a PhaseLog<'a>,
    isolation: Isolation<'a>,
    results_file: Utf8PathBuf,
    listing: OnceCell<Vec<String>>,
    unfiltered: OnceCell<Vec<ListedTest>>,
    share: Option<Share<'a>>,
    /// The next run of the tests is observed into this, and leaves it in `last_watch`.
    next_watch: Cell<Option<TestWatch>>,
    last_watch: Cell<Option<TestWatch>>,
}

/// What was seen of the tests.
pub struct TestWatch {
    pub watch: Watch,
    /// The observer knows each test by its place here.
    pub names: Vec<String>,
    covers: Rounds,
}

/// Which runs of the tests a watch covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounds {
    First,
    All,
}

impl TestWatch {
    fn number(&mut self, name: &str) -> usize {
        self.names.push(name.into());
        self.names.len() - 1
    }
}

impl Tests for Suite<'_> {
    fn run(&self, subset: Subset, results: &mut Vec<TestResult>) -> TaskResult {
        let mut watch = self.next_watch.take();
        if self.isolation.settings.ctest {
            self.run_ctest(subset, watch.as_mut(), results)?;
        }
        for (test, command) in self.commands.programs() {
            if subset.is_none_or(|is_chosen| is_chosen(&test.name)) {
                results.push(self.run_program(test, &command, watch.as_mut())?);
            }
        }
        match watch.as_ref().map(|watch| watch.covers) {
            Some(Rounds::First) => self.last_watch.set(watch),
            Some(Rounds::All) => self.next_watch.set(watch),
            None => {}
        }
        Ok(())
    }

    fn listing(&self) -> TaskResult<&[String]> {
        if let Some(names) = self.listing.get() {
            return Ok(names);
        }
        let names = match self.commands.ctest() {
            Some(ctest) => self.list(ctest)?.into_iter().map(|test| test.name).collect(),
            None => Vec::new(),
        };
        Ok(self.listing.get_or_init(|| names))
    }
}

impl<'a> Suite<'a> {
    pub fn new(
        job: &'a Job<'a>,
        log: &'a PhaseLog<'a>,
        tree: &ProjectTree,
        plan: &'a TestPlan,
    ) -> Self {
        let settings = &job.unit.package.settings.test;
        let commands = TestCommands::of(job);
        let state = job.context.received.project_state.as_ref();
        let isolation = Isolation {
            additions: &plan.additions,
            settings,
            folder: tree.state.join("tests"),
            is_parallel: !matches!(settings.jobs, None | Some(TestJobs::AtMost(1))),
            may_be_observed: job.run.options.reuse.is_some_and(Reuse::covers_tests)
                || state.is_some_and(|state| state.build.for_tests.is_some()),
        };
        Self {
            commands,
            history: History::read(tree),
            expected: None,
            job,
            log,
            isolation,
            results_file: tree.state.join("ctest.xml"),
            listing: OnceCell::new(),
            unfiltered: OnceCell::new(),
            share: None,
            next_watch: Cell::new(None),
            last_watch: Cell::new(None),
        }
    }

    /// Does some work with the tests, and returns with its result what was seen of them.
    pub fn watch<T>(
        &self,
        observer: Observer,
        covers: Rounds,
        work: impl FnOnce() -> T,
    ) -> (T, Option<TestWatch>) {
        let watch = Watch::new(Some(observer));
        self.next_watch.set(Some(TestWatch { watch, names: Vec::new(), covers }));
        let result = work();
        (result, self.last_watch.take().or(self.next_watch.take()))
    }

    /// This changes a file of the build, and so must come before what tests leave is looked for.
    pub fn prepare(&self) -> TaskResult {
        if self.isolation.differs_by_test() {
            ctest::accept_amendments(&self.job.bindings.own.build)?;
        }
        Ok(())
    }

    /// Takes the cores that the tests will keep busy, as far as the budget has them.
    pub fn take_cores(&mut self, plan: &TestPlan) -> TaskResult {
        let pool = &self.job.context.budget.pool;
        let jobs = self.isolation.settings.jobs;
        let mut processes = 1;
        // Listing the tests takes time, which is lost if nothing else wants the cores.
        if (pool.is_contested() || plan.additions.has_ranks)
            && let Some(ctest) = self.commands.ctest()
        {
            processes = self.list(ctest)?.iter().map(ListedTest::processes).max().unwrap_or(1);
        }
        let state = self.job.context.received.project_state.as_ref();
        // Parallel tests are always told a number of threads, which a library may take up unseen.
        let is_threaded = plan.additions.is_threaded
            || self.isolation.is_parallel
            || state.is_some_and(|state| state.rules.uses_openmp);
        let threads = match self.commands.given_threads() {
            _ if !is_threaded => Threads::Fixed(1),
            Some(count) => Threads::Fixed(count),
            None => Threads::OnEveryCore,
        };
        let needs = CoreNeeds { jobs, processes, threads };
        let share = pool.share(needs.wanted());
        self.commands.cores = share.jobs;
        self.commands.thread_limit = needs.thread_limit(share.jobs, host::machine_cores());
        self.isolation.is_parallel = self.commands.jobs() > 1;
        self.share = Some(share);
        Ok(())
    }

    fn list(&self, ctest: Command) -> TaskResult<Vec<ListedTest>> {
        Ok(self.commands.list(ctest, self.job.run)?)
    }

    /// Returns all of CTest's tests, in its order.
    pub fn unfiltered(&self) -> TaskResult<&[ListedTest]> {
        if let Some(tests) = self.unfiltered.get() {
            return Ok(tests);
        }
        let mut tests = Vec::new();
        if self.isolation.settings.ctest {
            tests = self.list(self.commands.bare_ctest())?;
        }
        Ok(self.unfiltered.get_or_init(|| tests))
    }

    /// Returns the names of all the tests that the filters choose for their own sake.
    pub fn chosen(&self) -> TaskResult<Vec<&String>> {
        let programs = self.commands.programs().into_iter().map(|(test, _)| &test.name);
        Ok(programs.chain(self.listing()?).collect())
    }

    pub fn expects_findings(&self, test: &str) -> bool {
        self.isolation.expects_findings(test)
    }

    /// Says whether the project has any test, whatever the filters choose.
    pub fn defines_tests(&self) -> TaskResult<bool> {
        Ok(!self.isolation.settings.commands.is_empty() || !self.unfiltered()?.is_empty())
    }

    fn run_ctest(
        &self,
        subset: Subset,
        mut watch: Option<&mut TestWatch>,
        results: &mut Vec<TestResult>,
    ) -> TaskResult {
        let mut subset_arguments = Vec::new();
        if let Some(is_chosen) = subset {
            let names = self.listing()?;
            let places: Vec<usize> =
                (0..names.len()).filter(|place| is_chosen(&names[*place])).collect();
            if places.is_empty() {
                return Ok(());
            }
            subset_arguments.extend(ctest::choose(&places, &self.isolation.folder.join("chosen"))?);
        }
        let Some(ctest) = self.commands.ctest() else { return Ok(()) };
        let mut shown = self.isolation.with_private_folders(ctest).args(subset_arguments);
        let mut numbered = Vec::new();
        if self.isolation.differs_by_test() {
            let expected = self.expected.as_ref().filter(|_| !self.isolation.goes_by_properties());
            let expected =
                expected.map(|names| Vec::from_iter(names.iter().map(ListedTest::named)));
            // Otherwise every test gets a number, since a fixture runs whatever the filters say.
            let mut tests = match &expected {
                Some(tests) => Vec::from_iter(tests),
                None => Vec::from_iter(self.unfiltered()?),
            };
            tests.sort_by(|one, other| one.name.cmp(&other.name));
            tests.dedup_by(|one, other| one.name == other.name);
            numbered = tests.iter().map(|test| test.name.clone()).collect();
            let amendments = tests.iter().enumerate().map(|(number, test)| {
                let mut amendment = self.isolation.for_ctest_test(&shown, number, test);
                if let Some(watch) = &mut watch {
                    amendment.env.push(format!("{TEST_VARIABLE}=set:{}", watch.number(&test.name)));
                }
                (test.name.as_str(), amendment)
            });
            let file = self.isolation.folder.join("amendments.cmake");
            ctest::write_amendments(&file, amendments)?;
            shown = shown.env(ctest::AMENDMENTS_VARIABLE, file);
        }
        let command = shown.clone().args(["--output-junit", self.results_file.as_str()]);

        self.isolation.clear_reports()?;
        files::remove(&self.results_file)?;
        let watch = watch.map(|watch| (&mut watch.watch, "ctest".into()));
        let ended = self.run_command(command, &shown, None, watch)?;
        let mut judged = self.judge_ctest_run(&ended, &numbered)?;
        let is_explained = ended.exit == Exit::SUCCESS || judged.iter().any(TestResult::has_failed);
        unbuilt::skip(self.job, &mut judged);
        results.extend(judged);
        if is_explained { Ok(()) } else { Err(self.phase_failure(&ended)) }
    }

    /// The command is CTest, unless it is this `program`. A watch comes with what the observer is
    /// to know the command by.
    fn run_command(
        &self,
        command: Command,
        shown: &Command,
        program: Option<&TestCommand>,
        watch: Option<(&mut Watch, String)>,
    ) -> TaskResult<EndedCommand> {
        let timeout_each = self.isolation.settings.timeout_each;
        let limit = program.and_then(|test| test.invocation.timeout.or(timeout_each));
        let mut line = LiveLine::new(&self.history, program.map(|test| test.name.as_str()));
        let mut start = |command: &Command| {
            self.log.run_with_progress(command, shown, limit, &mut |output| Some(line.text(output)))
        };
        match watch {
            Some((watch, id)) => {
                watch.run(command.env(TEST_VARIABLE, id), &self.job.log_folder, start)
            }
            None => start(&command),
        }
    }

    /// A test's number is its place in `numbered`, which is sorted.
    fn judge_ctest_run(
        &self,
        ended: &EndedCommand,
        numbered: &[String],
    ) -> TaskResult<Vec<TestResult>> {
        let mut cases = Vec::new();
        if ended.overrun.is_none() && self.results_file.exists() {
            cases = ctest::read_results(&self.results_file)?;
        } else if ended.overrun.is_none() {
            cases = ctest::read_progress(ended.output().all_lines());
        }
        let evidence = self.evidence_of_ctest(numbered);
        let mut results = Vec::new();
        let mut reported = BTreeSet::new();
        for case in cases {
            let number = numbered.binary_search(&case.name).ok();
            reported.extend(number);
            results.push(self.isolation.judge(case, number, &evidence));
        }
        // CTest's results change a name that XML can't hold, and its findings must still count.
        for (number, name) in numbered.iter().enumerate() {
            if evidence.is_empty() || reported.contains(&number) {
                continue;
            }
            let case = TestCase::new(name, Verdict::Passed, "");
            let result = self.isolation.judge(case, Some(number), &evidence);
            if result.has_failed() {
                results.push(result);
            }
        }
        Ok(results)
    }

    fn evidence_of_ctest(&self, numbered: &[String]) -> Evidence {
        let mut evidence = self.isolation.evidence();
        if self.isolation.additions.findings.is_none() {
            return evidence;
        }
        let mut watched = BTreeMap::new();
        for (number, name) in numbered.iter().enumerate() {
            watched
                .extend(self.isolation.findings_for(name).map(|it| (name.as_str(), (number, it))));
        }
        ctest::visit_output(&self.job.bindings.own.build, |name, line| {
            if let Some((number, findings)) = watched.get(name) {
                evidence.add_printed_line(findings, *number, line);
            }
        });
        evidence
    }

    fn run_program(
        &self,
        test: &TestCommand,
        shown: &Command,
        watch: Option<&mut TestWatch>,
    ) -> TaskResult<TestResult> {
        self.isolation.clear_reports()?;
        let command = self.isolation.for_program(shown.clone(), &test.name);
        let started = Instant::now();
        let mut case = TestCase::new(&test.name, Verdict::Failed, "");
        let watch = watch.map(|watch| {
            let number = watch.number(&test.name);
            (&mut watch.watch, number.to_string())
        });
        let ended = self.run_command(command, shown, Some(test), watch);
        let mut evidence = self.isolation.evidence();
        match ended {
            Ok(ended) => {
                case.output = ended.output().coloured_tail(OUTPUT_LINES);
                if let Some(findings) = self.isolation.findings_for(&test.name) {
                    for line in ended.output().all_lines() {
                        evidence.add_printed_line(findings, 0, line);
                    }
                }
                match ended.overrun {
                    Some(Overrun::Phase | Overrun::Variant) => {
                        return Err(self.phase_failure(&ended));
                    }
                    _ if ended.exit == Exit::SUCCESS => case.verdict = Verdict::Passed,
                    Some(Overrun::Command) => case.message = "Timeout".into(),
                    None => case.message = ended.exit.to_string(),
                }
            }
            // A program that can't be started is a failed test, and the others still run.
            Err(failure) => {
                self.job.run.cancel.check()?;
                case.message = failure.error.message;
            }
        }
        case.seconds = started.elapsed().as_secs_f64();
        Ok(self.isolation.judge(case, Some(0), &evidence))
    }

    fn phase_failure(&self, ended: &EndedCommand) -> Box<Failure> {
        let subject = format!("the test phase of {}", self.job.label());
        job::failure(self.job.unit, &subject, Phase::Test, ended)
    }
}

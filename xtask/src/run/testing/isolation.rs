//! What each test gets for itself: a file for sanitizer reports, a GPU, and private folders.
//!
//! A test is known here by a number, since its name may hold anything.

use super::{
    checker,
    findings::Evidence,
    rounds::{JudgedBy, TestResult},
};
use crate::{
    config::TestSettings,
    driver::ctest::{self, Amendment, ListedTest},
    ecosystem::{Checker, Findings, TestAdditions},
    files,
    model::{Command, TestCase, Verdict},
    run::project::shims,
};
use camino::Utf8PathBuf;
use std::io;

pub struct Isolation<'a> {
    pub additions: &'a TestAdditions,
    pub settings: &'a TestSettings,
    pub folder: Utf8PathBuf,
    pub is_parallel: bool,
    /// The observer may have to tell the tests apart.
    pub may_be_observed: bool,
}

impl Isolation<'_> {
    pub fn differs_by_test(&self) -> bool {
        let additions = self.additions;
        let must_not_share = additions.devices.is_some() || !additions.private_folders.is_empty();
        additions.findings.is_some()
            || additions.checker.is_some()
            || self.may_be_observed
            || (self.is_parallel && (must_not_share || additions.has_ranks))
    }

    /// Says whether a test's amendment depends on more than its name.
    pub fn goes_by_properties(&self) -> bool {
        self.is_parallel || self.additions.checker.is_some()
    }

    fn reports_folder(&self) -> Utf8PathBuf {
        self.folder.join("findings")
    }

    fn checker_folder(&self) -> Utf8PathBuf {
        self.folder.join("checker")
    }

    pub fn evidence(&self) -> Evidence {
        Evidence::in_folders(&self.reports_folder(), &self.checker_folder())
    }

    pub fn expects_findings(&self, test: &str) -> bool {
        self.settings.expect_findings.iter().any(|pattern| ctest::matches(pattern, test))
    }

    fn checker_for(&self, test: &str) -> Option<&Checker> {
        self.additions.checker.as_ref().filter(|_| !self.expects_findings(test))
    }

    /// Returns the findings that count against a test. A death test's don't, and it reads the
    /// report from its child's standard error.
    pub fn findings_for(&self, test: &str) -> Option<&Findings> {
        self.additions.findings.as_ref().filter(|_| !self.expects_findings(test))
    }

    pub fn clear_reports(&self) -> io::Result<()> {
        if self.additions.findings.is_some() {
            files::make_empty_folder(&self.reports_folder())?;
        }
        if self.additions.checker.is_some() {
            files::make_empty_folder(&self.checker_folder())?;
        }
        Ok(())
    }

    /// Returns the option that sends a test's reports to its own file, if its findings count.
    fn log_option(&self, number: usize, test: &str) -> Option<String> {
        let findings = self.findings_for(test)?;
        Some(format!(":{}=\"{}/{number}\"", findings.log_option, self.reports_folder()))
    }

    fn option_variables(&self) -> impl Iterator<Item = &'static str> {
        self.additions.findings.iter().flat_map(|findings| findings.options.keys().copied())
    }

    /// Yields the variables that name a private folder, but for those that the user sets.
    fn folder_variables(&self) -> impl Iterator<Item = &'static str> {
        let names = self.additions.private_folders.iter().copied();
        names.filter(|name| !self.settings.env.contains_key(*name))
    }

    pub fn with_private_folders(&self, mut command: Command) -> Command {
        for name in self.folder_variables() {
            command.env.entry(name.into()).or_insert_with(|| Some(self.folder.join(name).into()));
        }
        command
    }

    /// Prepares a test that is a program of its own, and so has the number 0.
    pub fn for_program(&self, command: Command, test: &str) -> Command {
        let mut command = self.with_private_folders(command);
        if self.checker_for(test).is_some() {
            command = command.env(shims::VARIABLE, self.checker_folder().join("0"));
        }
        if let Some(option) = self.log_option(0, test) {
            for name in self.option_variables() {
                command
                    .env
                    .entry(name.into())
                    .or_default()
                    .get_or_insert_default()
                    .push_str(&option);
            }
        }
        command
    }

    /// `ctest` is the command that runs the test. The test's own ENVIRONMENT would replace that
    /// command's sanitizer options, so they are put in front again.
    pub fn for_ctest_test(&self, ctest: &Command, number: usize, test: &ListedTest) -> Amendment {
        let mut amendment = Amendment::default();
        for name in self.option_variables() {
            let ours = ctest.env.get(name).cloned().flatten().unwrap_or_default();
            amendment.env.push(format!("{name}=string_prepend:{ours}:"));
            if let Some(option) = self.log_option(number, &test.name) {
                amendment.env.push(format!("{name}=string_append:{option}"));
            }
        }
        if let Some(checker) = self.checker_for(&test.name) {
            amendment.env.push(format!(
                "{}=set:{}/{number}",
                shims::VARIABLE,
                self.checker_folder()
            ));
            let seconds = test.property("TIMEOUT").and_then(|value| value.as_f64());
            amendment.timeout = seconds.map(|seconds| seconds * f64::from(checker.slowdown));
        }
        if !self.is_parallel {
            return amendment;
        }
        amendment.processors = Some(test.processes());
        for name in self.folder_variables() {
            amendment.env.push(format!("{name}=set:{}/{number}", self.folder.join(name)));
        }
        if let Some(devices) = &self.additions.devices {
            let id = &devices.ids[number % devices.ids.len()];
            amendment.env.push(format!("{}=set:{id}", devices.variable));
            amendment.lock = Some(format!("xtask-gpu-{id}"));
        }
        amendment
    }

    /// Fails a test that has a finding among the evidence, and keeps only failures' output.
    pub fn judge(&self, case: TestCase, number: Option<usize>, evidence: &Evidence) -> TestResult {
        let mut result = TestResult::new(case);
        if let (Some(findings), Some(number)) = (&self.additions.findings, number) {
            let said = evidence.about(findings, number, &result.case.output);
            if said.has_finding {
                result.judged_by = JudgedBy::Finding;
                result.case.verdict = Verdict::Failed;
                result.case.message = findings.message.into();
            }
            if !said.text.is_empty() {
                result.case.output = format!("{}\n{}", result.case.output.trim_end(), said.text);
            }
        }
        if let (Some(checker), Some(number)) = (self.checker_for(&result.case.name), number) {
            let files = evidence.checker_logs.get(&number).map_or(&[][..], Vec::as_slice);
            checker::judge(checker, files, &mut result);
        }
        if !result.has_failed() {
            result.case.output = String::new();
        }
        result
    }
}

//! What each test gets for itself: a place for sanitizer reports, a GPU, private folders.

use crate::{
    config::TestSettings,
    driver::{
        ctest::{self, Amendment},
        logs::Section,
    },
    ecosystem::TestAdditions,
    files,
    model::{Command, TestCase, Verdict},
};
use camino::Utf8PathBuf;

const REPORT_LINES: usize = 200;

pub struct Slots<'a> {
    pub additions: &'a TestAdditions,
    pub settings: &'a TestSettings,
    pub folder: Utf8PathBuf,
    pub is_parallel: bool,
}

impl Slots<'_> {
    pub fn differ_by_test(&self) -> bool {
        let additions = self.additions;
        additions.findings.is_some()
            || (self.is_parallel
                && (additions.devices.is_some() || !additions.private_folders.is_empty()))
    }

    pub fn reports(&self) -> Utf8PathBuf {
        self.folder.join("findings")
    }

    /// What is added to the options of the test in `slot`, if its findings count.
    fn log_option(&self, slot: usize, test: &str) -> Option<String> {
        let findings = self.additions.findings.as_ref()?;
        // A death test reads the report from its child's standard error.
        let is_expected =
            self.settings.expect_findings.iter().any(|pattern| ctest::matches(pattern, test));
        (!is_expected).then(|| format!(":{}=\"{}/{slot}\"", findings.log_option, self.reports()))
    }

    fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.additions.findings.iter().flat_map(|findings| findings.options.keys().copied())
    }

    /// For ctest as a whole, or for one program that is a test.
    pub fn prepare(&self, mut command: Command, test: Option<(usize, &str)>) -> Command {
        for name in self
            .additions
            .private_folders
            .iter()
            .filter(|name| !self.settings.env.contains_key(**name))
        {
            command
                .env
                .entry((*name).into())
                .or_insert_with(|| Some(self.folder.join(name).into()));
        }
        if let Some(option) = test.and_then(|(slot, name)| self.log_option(slot, name)) {
            self.variables().for_each(|name| {
                command
                    .env
                    .entry(name.into())
                    .or_default()
                    .get_or_insert_default()
                    .push_str(&option)
            });
        }
        command
    }

    /// `ctest` is the command that runs it. A test's own ENVIRONMENT would replace that one's
    /// options.
    pub fn amendment(&self, ctest: &Command, slot: usize, test: &str) -> Amendment {
        let mut amendment = Amendment::default();
        for name in self.variables() {
            let ours = ctest.env.get(name).cloned().flatten().unwrap_or_default();
            amendment.env.push(format!("{name}=string_prepend:{ours}:"));
            amendment.env.extend(
                self.log_option(slot, test).map(|option| format!("{name}=string_append:{option}")),
            );
        }
        if self.is_parallel {
            let folders = self
                .additions
                .private_folders
                .iter()
                .filter(|name| !self.settings.env.contains_key(**name));
            amendment.env.extend(
                folders.map(|name| format!("{name}=set:{}/{slot}", self.folder.join(name))),
            );
            if let Some(devices) = &self.additions.devices {
                let id = &devices.ids[slot % devices.ids.len()];
                amendment.env.push(format!("{}=set:{id}", devices.variable));
                amendment.lock = Some(format!("xtask-gpu-{id}"));
            }
        }
        amendment
    }

    /// Fails a test that left a finding, and keeps output only where somebody will read it.
    pub fn judge(&self, slot: usize, reports: &[Utf8PathBuf], case: &mut TestCase) {
        let own = reports
            .iter()
            .filter(|file| file.file_stem() == Some(&slot.to_string()))
            .map(|log| Section { log, start: 0 });
        for (report, findings) in own.take(8).zip(self.additions.findings.iter().cycle()) {
            if report.mentions(findings.markers) {
                (case.verdict, case.message) = (Verdict::Failed, findings.message.into());
            }
            let lines = report
                .lines()
                .take_while(|line| !line.starts_with(findings.appendix))
                .take(REPORT_LINES);
            case.output = std::iter::once(case.output.trim_end().to_owned())
                .chain(lines)
                .collect::<Vec<_>>()
                .join("\n");
        }
        if case.verdict != Verdict::Failed {
            case.output = String::new();
        }
    }

    pub fn clear_reports(&self) -> std::io::Result<()> {
        if self.additions.findings.is_some() {
            files::make_empty_folder(&self.reports())
        } else {
            Ok(())
        }
    }
}

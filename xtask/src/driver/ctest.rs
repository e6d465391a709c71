//! CTest's command lines, its listing, and its results.

use crate::{
    files,
    model::{Error, Result, TestCase, Verdict},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::{io, time::Duration};

/// These regular expressions choose the tests to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filters {
    pub name: Option<String>,
    pub exclude: Option<String>,
    pub labels: Vec<String>,
    pub exclude_labels: Vec<String>,
}

impl Filters {
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if let Some(pattern) = &self.name {
            arguments.extend(["-R".into(), escape_leading_dash(pattern)]);
        }
        if let Some(pattern) = &self.exclude {
            arguments.extend(["-E".into(), escape_leading_dash(pattern)]);
        }
        // Several `-L` must all match, so "any" is one expression.
        if !self.labels.is_empty() {
            arguments.extend(["-L".into(), escape_leading_dash(&self.labels.join("|"))]);
        }
        if !self.exclude_labels.is_empty() {
            arguments.extend(["-LE".into(), escape_leading_dash(&self.exclude_labels.join("|"))]);
        }
        arguments
    }

    /// Makes the same choice for a test that CTest doesn't run.
    pub fn accepts(&self, name: &str, labels: &[String]) -> bool {
        let any_label = |patterns: &[String]| {
            patterns.iter().any(|pattern| labels.iter().any(|label| matches(pattern, label)))
        };
        self.name.as_ref().is_none_or(|pattern| matches(pattern, name))
            && !self.exclude.as_ref().is_some_and(|pattern| matches(pattern, name))
            && (self.labels.is_empty() || any_label(&self.labels))
            && !any_label(&self.exclude_labels)
    }
}

/// CTest 4 takes a value that starts with `-` for the next option.
fn escape_leading_dash(pattern: &str) -> String {
    match pattern.strip_prefix('-') {
        Some(rest) => format!("[-]{rest}"),
        None => pattern.into(),
    }
}

pub fn matches(pattern: &str, text: &str) -> bool {
    regex_lite::Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
}

pub fn command(folder: &Utf8Path, config: &str) -> Vec<String> {
    ["ctest", "--test-dir", folder.as_str(), "-C", super::cmake::config(config)]
        .map(String::from)
        .into()
}

/// Without fixtures, a test's place in the listing is the number that `-I` knows it by.
pub const LIST: [&str; 3] = ["--show-only=json-v1", "-FA", ".*"];

pub fn run_arguments(jobs: usize, timeout_each: Option<Duration>) -> Vec<String> {
    let mut arguments = vec!["--output-on-failure".into(), "--no-tests=ignore".into()];
    if jobs > 1 {
        arguments.extend(["-j".into(), jobs.to_string()]);
    }
    if let Some(limit) = timeout_each {
        arguments.extend(["--timeout".into(), limit.as_secs_f64().to_string()]);
    }
    arguments
}

/// A long `-R` matches nothing, so tests are chosen by their place in the listing, counted from 0.
pub fn choose(places: &[usize]) -> [String; 2] {
    // The first three numbers are a range's start, end and stride, and these make it empty.
    let mut list = String::from("0,0,0");
    for place in places {
        list += &format!(",{}", place + 1);
    }
    ["-I".into(), list]
}

pub fn parse_listing(output: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Listing {
        tests: Vec<Test>,
    }
    #[derive(Deserialize)]
    struct Test {
        name: String,
    }
    // Scripts that discover tests may print before it, and a folder with no tests prints nothing.
    let Some(start) = output.find("{\n  \"backtraceGraph\"") else { return Ok(Vec::new()) };
    let mut documents = serde_json::Deserializer::from_str(&output[start..]).into_iter::<Listing>();
    match documents.next() {
        Some(Ok(listing)) => Ok(listing.tests.into_iter().map(|test| test.name).collect()),
        Some(Err(cause)) => {
            Err(Error::failed(format!("can't read ctest's list of tests: {cause}")))
        }
        None => Ok(Vec::new()),
    }
}

/// An amendment is added to one test, over its own properties.
#[derive(Default)]
pub struct Amendment {
    /// Each change is in the form of ENVIRONMENT_MODIFICATION.
    pub env: Vec<String>,
    pub lock: Option<String>,
}

/// Writes a folder from which ctest runs the tests of `build`, amended.
pub fn write_overlay<'a>(
    folder: &Utf8Path,
    build: &Utf8Path,
    tests: impl Iterator<Item = (&'a str, Amendment)>,
) -> io::Result<()> {
    files::write_atomically(&folder.join("CTestTestfile.cmake"), overlay_tests(build, tests))?;
    files::write_atomically(&folder.join("CTestCustom.cmake"), overlay_custom_settings(build))?;
    files::write_atomically(&folder.join("DartConfiguration.tcl"), overlay_timeout(build))
}

fn overlay_tests<'a>(
    build: &Utf8Path,
    tests: impl Iterator<Item = (&'a str, Amendment)>,
) -> String {
    let mut text = format!("subdirs({})\n", quote(build.as_str()));
    for (name, amendment) in tests {
        let changes: Vec<String> =
            amendment.env.iter().map(|change| change.replace(';', "\\;")).collect();
        let mut properties = format!("ENVIRONMENT_MODIFICATION {}", quote(&changes.join(";")));
        if let Some(lock) = &amendment.lock {
            properties += &format!(" RESOURCE_LOCK {}", quote(lock));
        }
        text += &format!("set_tests_properties({} PROPERTIES {properties})\n", quote(name));
    }
    text
}

/// CTest reads the project's settings from the folder that it starts in, and runs their commands
/// there.
fn overlay_custom_settings(build: &Utf8Path) -> String {
    let mut text = String::new();
    let candidates = [build.join("CTestCustom.cmake"), build.join("CTestCustom.ctest")];
    if let Some(file) = candidates.iter().find(|file| file.exists()) {
        text += &format!("include({})\n", quote(file.as_str()));
    }
    let in_build = quote(&format!("cmake -E chdir \"{build}\" "));
    for list in ["CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"] {
        text += &format!("if({list})\n  list(TRANSFORM {list} PREPEND {in_build})\nendif()\n");
    }
    text
}

/// Returns the lines that give the project's default time limit for a test.
fn overlay_timeout(build: &Utf8Path) -> String {
    let settings = files::read_lossy(&build.join("CTestConfiguration.ini"))
        .or_else(|_| files::read_lossy(&build.join("DartConfiguration.tcl")))
        .unwrap_or_default();
    let lines = settings.lines().filter(|line| line.starts_with("TimeOut:"));
    lines.map(|line| format!("{line}\n")).collect()
}

/// Returns a bracket argument, which nothing inside can end or escape.
fn quote(text: &str) -> String {
    let closed = format!("{text}]");
    let mut fence = String::new();
    while closed.contains(&format!("]{fence}]")) {
        fence.push('=');
    }
    format!("[{fence}[{text}]{fence}]")
}

/// Passed tests keep their output here, for the caller to use or drop.
pub fn read_results(file: &Utf8Path) -> Result<Vec<TestCase>> {
    #[derive(Deserialize)]
    struct Suite {
        #[serde(default)]
        testcase: Vec<Case>,
    }
    #[derive(Deserialize)]
    struct Case {
        #[serde(rename = "@name")]
        name: String,
        #[serde(rename = "@time")]
        time: f64,
        #[serde(rename = "@status")]
        status: String,
        skipped: Option<Remark>,
        failure: Option<Remark>,
        #[serde(rename = "system-out", default)]
        output: String,
    }
    #[derive(Deserialize)]
    struct Remark {
        #[serde(rename = "@message", default)]
        message: String,
    }
    let suite: Suite = quick_xml::de::from_str(&files::read_lossy(file)?)
        .map_err(|cause| Error::failed(format!("can't read ctest's results in {file}: {cause}")))?;
    let mut cases = Vec::new();
    for case in suite.testcase {
        let message =
            case.skipped.or(case.failure).map(|remark| remark.message).unwrap_or_default();
        let verdict = match case.status.as_str() {
            "run" => Verdict::Passed,
            "disabled" => Verdict::Skipped,
            // CTest also calls a test skipped whose program is missing, or whose fixture failed.
            "notrun" if message.starts_with("SKIP_") => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        cases.push(TestCase {
            name: case.name,
            verdict,
            seconds: case.time,
            message,
            output: case.output,
        });
    }
    Ok(cases)
}

//! CTest's command lines, its listing, and its results.

use crate::{
    files,
    model::{Error, Result, TestCase, Verdict},
};
use camino::Utf8Path;
use serde::Deserialize;
use std::{fmt::Write, io, time::Duration};

/// Which tests to run, by regular expression.
#[derive(Clone, Debug, Default, serde::Serialize, Deserialize)]
pub struct Filters {
    pub name: Option<String>,
    pub exclude: Option<String>,
    pub labels: Vec<String>,
    pub exclude_labels: Vec<String>,
}

impl Filters {
    /// Several `-L` must all match, so "any" is one expression.
    pub fn arguments(&self) -> Vec<String> {
        let any = |labels: &[String]| Some(labels.join("|")).filter(|_| !labels.is_empty());
        let given = [
            ("-R", self.name.clone()),
            ("-E", self.exclude.clone()),
            ("-L", any(&self.labels)),
            ("-LE", any(&self.exclude_labels)),
        ];
        given
            .into_iter()
            .filter_map(|(flag, pattern)| Some([flag.into(), unlike_a_flag(pattern?)]))
            .flatten()
            .collect()
    }

    /// The same choice, for a test that CTest doesn't run.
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
fn unlike_a_flag(pattern: String) -> String {
    pattern.strip_prefix('-').map(|rest| format!("[-]{rest}")).unwrap_or(pattern)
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
    arguments.extend((jobs > 1).then(|| ["-j".into(), jobs.to_string()]).into_iter().flatten());
    arguments.extend(
        timeout_each
            .into_iter()
            .flat_map(|limit| ["--timeout".into(), limit.as_secs_f64().to_string()]),
    );
    arguments
}

/// A long `-R` matches nothing, so tests are chosen by their place in the listing, counted from 0.
pub fn choose(places: &[usize]) -> [String; 2] {
    ["-I".into(), places.iter().fold("0,0,0".into(), |list, place| format!("{list},{}", place + 1))]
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
    let listing =
        serde_json::Deserializer::from_str(&output[start..]).into_iter::<Listing>().next();
    let listing = listing
        .transpose()
        .map_err(|cause| Error::failed(format!("can't read ctest's list of tests: {cause}")))?;
    Ok(listing.into_iter().flat_map(|listing| listing.tests).map(|test| test.name).collect())
}

/// What is added to one test, over its own properties.
#[derive(Default)]
pub struct Amendment {
    /// In the form of ENVIRONMENT_MODIFICATION.
    pub env: Vec<String>,
    pub lock: Option<String>,
}

/// Writes a folder from which ctest runs the tests of `build`, amended.
pub fn write_overlay<'a>(
    folder: &Utf8Path,
    build: &Utf8Path,
    tests: impl Iterator<Item = (&'a str, Amendment)>,
) -> io::Result<()> {
    let mut text = format!("subdirs({})\n", quote(build.as_str()));
    for (name, amendment) in tests {
        let changes: Vec<String> =
            amendment.env.iter().map(|change| change.replace(';', "\\;")).collect();
        let lock = amendment
            .lock
            .map(|lock| format!(" RESOURCE_LOCK {}", quote(&lock)))
            .unwrap_or_default();
        let _ = writeln!(
            text,
            "set_tests_properties({} PROPERTIES ENVIRONMENT_MODIFICATION {}{lock})",
            quote(name),
            quote(&changes.join(";"))
        );
    }
    files::write_atomically(&folder.join("CTestTestfile.cmake"), text)?;
    // CTest reads the project's settings from the folder that it starts in, and runs their commands
    // there.
    let custom = ["CTestCustom.cmake", "CTestCustom.ctest"]
        .map(|name| build.join(name))
        .into_iter()
        .find(|file| file.exists());
    let mut text =
        custom.map(|file| format!("include({})\n", quote(file.as_str()))).unwrap_or_default();
    for list in ["CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"] {
        let _ = writeln!(
            text,
            "if({list})\n  list(TRANSFORM {list} PREPEND {})\nendif()",
            quote(&format!("cmake -E chdir \"{build}\" "))
        );
    }
    files::write_atomically(&folder.join("CTestCustom.cmake"), text)?;
    let settings = ["CTestConfiguration.ini", "DartConfiguration.tcl"]
        .iter()
        .find_map(|name| files::read_lossy(&build.join(name)).ok());
    let limit =
        settings.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("TimeOut:"));
    files::write_atomically(
        &folder.join("DartConfiguration.tcl"),
        limit.map(|line| format!("{line}\n")).collect::<String>(),
    )
}

/// A bracket argument, which nothing inside can end or escape.
fn quote(text: &str) -> String {
    let closed = format!("{text}]");
    let fence = (0..)
        .map(|count| "=".repeat(count))
        .find(|fence| !closed.contains(&format!("]{fence}]")))
        .unwrap_or_default();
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
    let case = |case: Case| {
        let message =
            case.skipped.or(case.failure).map(|remark| remark.message).unwrap_or_default();
        let verdict = match case.status.as_str() {
            "run" => Verdict::Passed,
            "disabled" => Verdict::Skipped,
            // CTest also calls a test skipped whose program is missing, or whose fixture failed.
            "notrun" if message.starts_with("SKIP_") => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        TestCase { name: case.name, verdict, seconds: case.time, message, output: case.output }
    };
    Ok(suite.testcase.into_iter().map(case).collect())
}

//! What CTest says of the tests that it ran, read in bounded memory.

use crate::{
    driver::logs,
    files::{self, Stamp},
    model::{Error, Result, TestCase, Verdict},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};
use std::{fmt, io::BufReader};

/// Once the failed tests' output comes to this much, only the ends of further output are kept.
const OUTPUT_BUDGET: usize = 8 << 20;
const SHORT_OUTPUT: usize = 4 << 10;

#[derive(Deserialize)]
struct Suite {
    #[serde(default, deserialize_with = "read_cases")]
    testcase: Vec<TestCase>,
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

/// Reads CTest's JUnit file. Passed tests keep their output here, for the caller to use or drop.
pub fn read_results(file: &Utf8Path) -> Result<Vec<TestCase>> {
    let suite: Suite = quick_xml::de::from_reader(BufReader::new(fs_err::File::open(file)?))
        .map_err(|cause| {
            let error = Error::failed(format!("can't read ctest's results in {file}: {cause}"));
            if files::is_disk_full(file) { error.help(Error::FULL_DISK) } else { error }
        })?;
    Ok(suite.testcase)
}

fn read_cases<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TestCase>, D::Error> {
    deserializer.deserialize_seq(CaseReader)
}

/// This takes one case at a time, so that the output that isn't kept is never held all at once.
struct CaseReader;

impl<'de> Visitor<'de> for CaseReader {
    type Value = Vec<TestCase>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("test cases")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut written: A) -> Result<Self::Value, A::Error> {
        let mut cases = Vec::new();
        let mut kept = 0;
        while let Some(case) = written.next_element::<Case>()? {
            let mut case = case.into_result();
            if kept > OUTPUT_BUDGET || case.verdict != Verdict::Failed {
                case.output = ends_of(&case.output);
            } else {
                kept += case.output.len();
            }
            cases.push(case);
        }
        Ok(cases)
    }
}

impl Case {
    fn into_result(self) -> TestCase {
        let message =
            self.skipped.or(self.failure).map(|remark| remark.message).unwrap_or_default();
        let verdict = match self.status.as_str() {
            "run" => Verdict::Passed,
            "disabled" => Verdict::Skipped,
            // CTest also calls a test skipped whose program is missing, or whose fixture failed.
            "notrun" if message.starts_with("SKIP_") => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        // XML can't hold the character that starts a colour.
        let output = self.output.replace("[NON-XML-CHAR-0x1B]", "\x1b");
        TestCase { name: self.name, verdict, seconds: self.time, message, output, reused: false }
    }
}

fn ends_of(output: &str) -> String {
    if output.len() <= SHORT_OUTPUT {
        return output.into();
    }
    let (start, end) = output.as_bytes().split_at(SHORT_OUTPUT / 4);
    let end = &end[end.len() - SHORT_OUTPUT * 3 / 4..];
    let (start, end) = (String::from_utf8_lossy(start), String::from_utf8_lossy(end));
    format!("{start}\n... the log has the rest ...\n{end}")
}

/// Reads the verdicts from the lines that CTest prints. That is all there is to go by where it
/// writes no JUnit file, as under `-T memcheck`.
pub fn read_progress(lines: impl Iterator<Item = String>) -> Vec<TestCase> {
    let pattern = concat!(
        r"^ *(?:\d+/\d+ +)?(?:Test|MemCheck) +#\d+: ",
        // A name that `-W` cuts short has no dots after it. A signal's name may follow the dots.
        r"(.*?)(?: \.+[\w ]*| *)(?:\*\*\*(.*?)|Passed) +([\d.]+) sec$"
    );
    let Ok(pattern) = regex_lite::Regex::new(pattern) else { return Vec::new() };
    let mut cases = Vec::new();
    for line in lines {
        let Some(parts) = pattern.captures(&line) else { continue };
        let (verdict, message) = match parts.get(2).map(|status| status.as_str()) {
            None => (Verdict::Passed, ""),
            Some(status @ ("Skipped" | "Not Run (Disabled)")) => (Verdict::Skipped, status),
            Some(status) => (Verdict::Failed, status),
        };
        let seconds = parts[3].parse().unwrap_or_default();
        cases.push(TestCase { seconds, ..TestCase::new(&parts[1], verdict, message) });
    }
    cases
}

/// Gives `visit` each line that a test printed in the last run, after the test's name. Only
/// CTest's own log has all that a passed test printed.
pub fn visit_output(build: &Utf8Path, mut visit: impl FnMut(&str, String)) {
    let Some(log) = last_log(build) else { return };
    let mut test = None;
    for line in logs::lines(&log) {
        match &test {
            None => test = name_in_heading(&line).map(String::from),
            Some(_) if line == "<end of output>" => test = None,
            Some(name) => visit(name, line),
        }
    }
}

/// A dashboard run has a log of another name, with its time in it.
fn last_log(build: &Utf8Path) -> Option<Utf8PathBuf> {
    const STARTS: [&str; 3] = ["LastTest.", "LastTest_", "LastDynamicAnalysis"];
    let mut logs = files::children(&build.join("Testing/Temporary"));
    logs.retain(|log| STARTS.iter().any(|start| log.file_name().unwrap_or("").starts_with(start)));
    // A listing leaves an empty log, perhaps within the same tick of the clock.
    logs.into_iter().max_by_key(|log| Stamp::of_path(log).map(|it| (it.modified, it.size)))
}

/// A heading reads `3/40 Test: name`.
fn name_in_heading(line: &str) -> Option<&str> {
    let (count, name) = line.split_once(" Test: ")?;
    count.chars().all(|c| c.is_ascii_digit() || c == '/').then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_lines_give_names_and_verdicts() {
        let printed = "    Start 1: a b\n\
            1/3 MemCheck #1: a b ..............   Passed    0.50 sec\n\
            2/3 MemCheck #2: c ................***Exception: SegFault  0.01 sec\n\
            2/3 Test #4: e f ..................Subprocess aborted***Exception:   1.34 sec\n\
            2/3 Test #5: cut_shor***Failed    0.00 sec\n\
            2/3 Test #6: also_cut   Passed    0.00 sec\n\
            3/3 Test #3: d ....................***Skipped   0.00 sec";
        let cases = read_progress(printed.lines().map(String::from));
        let seen: Vec<_> = cases.iter().map(|case| (case.name.as_str(), case.verdict)).collect();
        assert_eq!(
            seen,
            [
                ("a b", Verdict::Passed),
                ("c", Verdict::Failed),
                ("e f", Verdict::Failed),
                ("cut_shor", Verdict::Failed),
                ("also_cut", Verdict::Passed),
                ("d", Verdict::Skipped)
            ]
        );
    }
}

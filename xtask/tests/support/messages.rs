//! What xtask printed, in a form that a snapshot can hold on any machine.
//!
//! To accept a new wording, run `cargo insta test --review`.

use super::{REPOSITORY, Run, XTASK};
use regex_lite::Regex;
use std::sync::LazyLock;

/// Longer lines are folded, so that an inline snapshot fits in its source file.
const WIDTH: usize = 92;

/// A status line's verb is right-aligned in this many columns.
const VERB_WIDTH: usize = 12;

/// These status lines only tell of progress. Their order and number depend on timing.
const PROGRESS_VERBS: &[&str] = &[
    "Blocking",
    "Building",
    "Cached",
    "Configuring",
    "Downloading",
    "Failed",
    "Fetching",
    "Finished",
    "Installing",
    "Pulling",
    "Restored",
    "Running",
    "Tested",
    "Testing",
    "Waiting",
    "Warnings",
];

/// Any run may print this on a busy machine.
pub const MEMORY_IS_SHORT: &str = "memory is short, so new jobs are held back";

/// These patterns match what differs between runs or machines. They are applied in order.
const FILTERS: &[(&str, &str)] = &[
    (r"\b[a-z-]+ \d+(\.\d+)+ \([0-9a-f]{16}\)", "[COMPILER]"),
    (r"\b[0-9a-f]{12,64}\b", "[HASH]"),
    (r"\([0-9a-f]{8}\)", "([HASH])"),
    (r"\bscratch/[^/\s]+@\d+@\w+", "scratch/[RANDOM]"),
    (r"\(os error \d+\)", "(os error [CODE])"),
    (r"\b(127\.0\.0\.1|localhost):\d+", "$1:[PORT]"),
    (r"\b(pid|process) \d+", "$1 [PID]"),
    (r"\b(\d+\.\ds|\d+m\d\ds)\b", "[TIME]"),
    (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?Z?", "[DATE]"),
    (r"\b(\d+\.\d [KMGT]iB|\d+ B)\b", "[SIZE]"),
    (r"\b(gcc|GCC|clang|Clang|openmpi|mpich) \d+(\.\d+)+", "$1 [VERSION]"),
    // A CMake older than 3.22 is always a stand-in, whose version the test chose.
    (r"\b(CMake|cmake) (3\.(2[2-9]|3\d)|4\.\d+)\.\d+", "$1 [VERSION]"),
    // Make, an old Ninja and a new Ninja each report a failure with another code.
    (r"(the build phase of .* failed) \(exit code \d+\)", "$1 (exit code [CODE])"),
    // Only a new CTest gives this reason for an ordinary failure.
    (r"(?m)(FAILED .*) \(Failed\)$", "$1"),
    (r"\breport-\d+\.json", "report.json"),
    (r"\.tmp[A-Za-z0-9]{6}\b", ".tmp[RANDOM]"),
];

impl Run {
    /// Returns xtask's errors, warnings, notes and reasons for rebuilding, in the order printed.
    /// Progress lines, the closing table and the output of other programs are left out.
    pub fn messages(&self) -> String {
        self.each_message().join("\n")
    }

    /// Returns the same messages sorted, for a run whose packages or variants print at once.
    pub fn sorted_messages(&self) -> String {
        let mut messages = self.each_message();
        messages.sort();
        messages.join("\n")
    }

    /// Returns the status lines with this verb, sorted. It may be a verb of progress.
    pub fn status(&self, verb: &str) -> String {
        let lines = self.stderr.lines().filter(|line| verb_of(line) == Some(verb));
        let mut lines: Vec<_> = lines.map(|line| fold(&self.filter(line.trim_start()))).collect();
        lines.sort();
        lines.join("\n")
    }

    /// Returns the closing table of a run of several variants, and the line that follows it.
    #[track_caller]
    pub fn summary(&self) -> String {
        let Some(start) = self.stderr.rfind("\n  variant ") else {
            panic!("there is no table in {self}");
        };
        let lines: Vec<&str> = self.stderr[start..].trim().lines().map(str::trim_start).collect();
        self.filtered(&lines.join("\n"))
    }

    /// Returns the value of the first line such as `log: PATH`. Such lines follow a failure.
    #[track_caller]
    pub fn failure_field(&self, label: &str) -> &str {
        let value = self.stderr.lines().find_map(|line| line.trim().strip_prefix(label));
        value.unwrap_or_else(|| panic!("`{label}` is missing from {self}")).trim()
    }

    /// Returns standard output, filtered.
    pub fn output(&self) -> String {
        self.filtered(&self.stdout)
    }

    /// Returns the lines of standard output that contain `text`, filtered. There must be some.
    #[track_caller]
    pub fn output_lines_with(&self, text: &str) -> String {
        let lines: Vec<&str> = self.stdout.lines().filter(|line| line.contains(text)).collect();
        assert!(!lines.is_empty(), "`{text}` is missing from {self}");
        self.filtered(&lines.join("\n"))
    }

    /// Filters any text of this run, such as a field of its report or a file that it wrote.
    pub fn filtered(&self, text: &str) -> String {
        let filtered = self.filter(text);
        if filtered == text {
            return fold(text);
        }
        // The width of a table's columns depends on what was filtered out.
        static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\S)  +").unwrap());
        fold(&PADDING.replace_all(&filtered, "$1  "))
    }

    /// Adds a filter for something that only this test knows to vary.
    pub fn masking(mut self, text: impl ToString, placeholder: &str) -> Self {
        self.masks.push((text.to_string(), placeholder.into()));
        self
    }

    /// Asserts that xtask printed no message. Progress lines don't count.
    #[track_caller]
    pub fn has_no_messages(self) -> Self {
        assert_eq!(self.messages(), "", "{self}");
        self
    }

    fn each_message(&self) -> Vec<String> {
        let messages = split_messages(&self.stderr);
        let lasting = messages.iter().filter(|lines| !lines[0].contains(MEMORY_IS_SHORT));
        lasting.map(|lines| self.filter_message(lines)).collect()
    }

    fn filter_message(&self, lines: &[&str]) -> String {
        let mut filtered = Vec::new();
        let mut follows_filtered_line = false;
        for line in lines {
            let mut text = self.filter(line);
            let was_filtered = text != *line;
            // Carets under a filtered line would give away the length of what was filtered.
            if follows_filtered_line
                && let Some((gutter, marks)) = line.split_once('|')
                && marks.trim_start().starts_with('^')
            {
                text = format!("{gutter}| [CARETS]");
            }
            filtered.push(text);
            follows_filtered_line = was_filtered;
        }
        fold(filtered.join("\n").trim())
    }

    fn filter(&self, text: &str) -> String {
        static COMPILED: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
            FILTERS.iter().map(|(pattern, mask)| (Regex::new(pattern).unwrap(), *mask)).collect()
        });
        let mut text = text.to_owned();
        for (literal, placeholder) in &self.masks {
            text = text.replace(literal, placeholder);
        }
        text = text.replace(self.top.as_str(), "[TMP]");
        text = text.replace(XTASK, "[XTASK]");
        if let Ok(tools) = std::env::var("XTASK_TEST_TOOLS") {
            text = text.replace(&tools, "[TOOLS]");
        }
        text = text.replace(env!("CARGO_TARGET_TMPDIR"), "[TARGET_TMP]");
        text = text.replace(&format!("{REPOSITORY}/"), "[REPOSITORY]/");
        for (pattern, placeholder) in COMPILED.iter() {
            text = pattern.replace_all(&text, *placeholder).into_owned();
        }
        text
    }
}

/// Picks xtask's messages out of standard error, each as its lines.
fn split_messages(stderr: &str) -> Vec<Vec<&str>> {
    let mut messages: Vec<Vec<&str>> = Vec::new();
    let mut is_in_diagnostic = false;
    for line in stderr.lines() {
        if let Some(verb) = verb_of(line) {
            is_in_diagnostic = false;
            if !PROGRESS_VERBS.contains(&verb) {
                messages.push(vec![line]);
            }
        } else if line.starts_with("error: ") || line.starts_with("warning: ") {
            is_in_diagnostic = true;
            messages.push(vec![line]);
        } else if is_in_diagnostic && continues_diagnostic(line) {
            messages.last_mut().unwrap().push(line);
        } else {
            is_in_diagnostic = false;
        }
    }
    messages
}

fn verb_of(line: &str) -> Option<&str> {
    static VERB: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^([A-Z][a-z]+(ed|ing)|Note|Warnings|Wrote|Fresh)$").unwrap());
    let (head, rest) = line.split_at_checked(VERB_WIDTH)?;
    let verb = head.trim_start();
    let is_verb = VERB.is_match(verb) || verb == "FAILED" || verb == "FLAKY";
    if is_verb && rest.starts_with(' ') {
        return Some(verb);
    }
    // This verb is too long for its column.
    line.starts_with("Reconfiguring ").then_some("Reconfiguring")
}

/// The log and the command line that follow a failure depend on the machine, so they end it.
fn continues_diagnostic(line: &str) -> bool {
    static BODY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^( |\d+ \||\.\.\.|-->)").unwrap());
    let text = line.trim_start();
    let is_field = ["log: ", "command: ", "repeat: "].iter().any(|label| text.starts_with(label));
    BODY.is_match(line) && !is_field
}

/// Breaks long lines at spaces, and indents what was moved down.
fn fold(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let mut rest = line.trim_end().to_owned();
        while let Some((limit, _)) = rest.char_indices().nth(WIDTH) {
            let space = rest[..limit].rfind(' ').filter(|at| !rest[..*at].trim().is_empty());
            let (head, tail) = rest.split_at(space.unwrap_or(limit));
            lines.push(head.trim_end().to_owned());
            rest = format!("    {}", tail.trim_start());
        }
        lines.push(rest);
    }
    lines.join("\n")
}

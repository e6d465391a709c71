//! Reading logs of any size and encoding in bounded memory, and picking out the part that a person
//! needs.

use camino::Utf8Path;
use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
};

const LONGEST_LINE: u64 = 16 << 10;
const SHOWN_WIDTH: usize = 1_000;
const SHOWN_LINES: usize = 60;
/// Of a longer log only the end is searched.
const SEARCHED: u64 = 16 << 20;

pub fn lines(log: &Utf8Path) -> impl Iterator<Item = String> + use<> {
    lines_from(log, 0)
}

/// An overlong line is cut short.
fn lines_from(log: &Utf8Path, start: u64) -> impl Iterator<Item = String> + use<> {
    let mut reader = File::open(log).ok().map(BufReader::new);
    let _ = reader.as_mut().map(|reader| reader.seek(SeekFrom::Start(start)));
    std::iter::from_fn(move || {
        let (reader, mut line) = (reader.as_mut()?, Vec::new());
        reader.take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n').ok()?;
        }
        Some(
            console::strip_ansi_codes(
                String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']),
            )
            .into_owned(),
        )
    })
}

/// What one command wrote to a log.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub log: &'a Utf8Path,
    pub start: u64,
}

impl Section<'_> {
    fn last_bytes(self, count: u64) -> impl Iterator<Item = String> + use<> {
        let end = self.log.metadata().map_or(0, |metadata| metadata.len());
        lines_from(self.log, self.start.max(end.saturating_sub(count)))
    }

    pub fn lines(self) -> impl Iterator<Item = String> + use<> {
        self.last_bytes(SEARCHED)
    }

    pub fn mentions(self, phrases: &[&str]) -> bool {
        self.lines().any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
    }

    pub fn tail(self, count: usize) -> String {
        let mut last = VecDeque::new();
        for line in self.last_bytes(1 << 20) {
            last.push_back(shorten(line));
            if last.len() > count {
                last.pop_front();
            }
        }
        Vec::from(last).join("\n")
    }

    /// From the first error on, with the lines that lead up to it. Failing that, the end.
    pub fn errors(self) -> String {
        let excerpt = self.around(is_error);
        if excerpt.is_empty() { self.tail(SHOWN_LINES / 2) } else { excerpt }
    }

    pub fn warnings(self) -> String {
        self.around(|line| {
            line.contains(": warning")
                && !line.starts_with("make")
                && !line.starts_with("gmake")
                && !line.starts_with("ninja")
        })
    }

    fn around(self, is_wanted: impl Fn(&str) -> bool) -> String {
        const LEAD: usize = 12;
        let mut kept = VecDeque::new();
        let mut lines = self.lines();
        loop {
            let Some(line) = lines.next() else { return String::new() };
            if is_wanted(&line) {
                kept.push_back(line);
                break;
            }
            if is_chatter(&line) {
                kept.clear();
            } else if kept.len() < LEAD {
                kept.push_back(line);
            } else {
                kept.rotate_left(1);
                kept[LEAD - 1] = line;
            }
        }
        let rest = lines.filter(|line| !is_chatter(line)).take(SHOWN_LINES - kept.len());
        kept.into_iter()
            .chain(rest)
            .map(shorten)
            .collect::<Vec<_>>()
            .join("\n")
            .trim_matches('\n')
            .into()
    }

    /// The build tool's latest count of its work, such as `12/40` or `35%`.
    pub fn progress(self) -> Option<String> {
        self.last_bytes(4096).filter_map(|line| counter(&line).map(String::from)).last()
    }
}

fn shorten(line: String) -> String {
    line.char_indices()
        .nth(SHOWN_WIDTH)
        .map_or_else(|| line.clone(), |(end, _)| format!("{} ...", &line[..end]))
}

fn is_error(line: &str) -> bool {
    ["error:", "Error:", "CMake Error", "undefined reference", "ERROR:", ": error "]
        .iter()
        .any(|phrase| line.contains(phrase))
}

fn counter(line: &str) -> Option<&str> {
    let bracketed =
        line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map(|(inside, _)| inside);
    let text = bracketed.or_else(|| line.split_once(" Test ").map(|(before, _)| before))?.trim();
    let is_count =
        text.contains(['/', '%']) && text.chars().all(|c| c.is_ascii_digit() || "/% ".contains(c));
    is_count.then_some(text)
}

/// Progress, and the command lines that build tools echo.
fn is_chatter(line: &str) -> bool {
    let is_compile = line.contains(" -o ") && (line.contains(" -c ") || line.starts_with(": &&"));
    counter(line).is_some()
        || is_compile
        || ["-- ", "FAILED: ", "ninja: build stopped", "checking ", "$ "]
            .iter()
            .any(|start| line.starts_with(start))
        || (line.contains("make")
            && (line.contains(": *** [")
                || line.contains(" directory '")
                || line.contains("Waiting for unfinished")))
}

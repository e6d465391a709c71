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
const LINES_BEFORE_MATCH: usize = 12;
/// Of a longer log only the end is searched.
const SEARCHED: u64 = 16 << 20;

pub fn lines(log: &Utf8Path) -> impl Iterator<Item = String> + use<> {
    lines_from(log, 0).map(without_colours)
}

fn without_colours(line: String) -> String {
    if line.contains('\x1b') { console::strip_ansi_codes(&line).into_owned() } else { line }
}

/// A log that can't be read has no lines.
fn lines_from(log: &Utf8Path, start: u64) -> impl Iterator<Item = String> + use<> {
    let mut reader = File::open(log).ok().map(BufReader::new);
    if let Some(reader) = &mut reader {
        let _ = reader.seek(SeekFrom::Start(start));
    }
    std::iter::from_fn(move || read_line(reader.as_mut()?))
}

/// An overlong line is cut short.
fn read_line(reader: &mut BufReader<File>) -> Option<String> {
    let mut bytes = Vec::new();
    let length = reader.take(LONGEST_LINE).read_until(b'\n', &mut bytes).ok()?;
    if length == 0 {
        return None;
    }
    if !bytes.ends_with(b"\n") {
        reader.skip_until(b'\n').ok()?;
    }
    let line = String::from_utf8_lossy(&bytes);
    Some(line.trim_end_matches(['\n', '\r']).into())
}

/// A section is what one command wrote to a log.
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
        self.last_bytes(SEARCHED).map(without_colours)
    }

    pub fn all_lines(self) -> impl Iterator<Item = String> + use<> {
        lines_from(self.log, self.start).map(without_colours)
    }

    /// Returns the whole lines that have been written so far, and moves its start past them.
    pub fn take_lines(&mut self) -> Vec<String> {
        let end = self.log.metadata().map_or(0, |metadata| metadata.len());
        self.start = self.start.max(end.saturating_sub(SEARCHED));
        let mut bytes = Vec::new();
        if let Ok(mut file) = File::open(self.log)
            && file.seek(SeekFrom::Start(self.start)).is_ok()
        {
            let _ = file.take(SEARCHED).read_to_end(&mut bytes);
        }
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1);
        self.start += whole as u64;
        String::from_utf8_lossy(&bytes[..whole]).lines().map(String::from).collect()
    }

    pub fn mentions(self, phrases: &[&str]) -> bool {
        self.lines().any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
    }

    pub fn tail(self, count: usize) -> String {
        without_colours(self.coloured_tail(count))
    }

    pub fn coloured_tail(self, count: usize) -> String {
        let mut last = VecDeque::new();
        for line in self.last_bytes(1 << 20) {
            last.push_back(shorten(line));
            if last.len() > count {
                last.pop_front();
            }
        }
        Vec::from(last).join("\n")
    }

    /// Returns the first error, with the lines that lead up to it and those that follow. If there
    /// is none, it returns the end.
    pub fn errors(self) -> String {
        let excerpt = self.around(is_error);
        if excerpt.is_empty() { self.tail(SHOWN_LINES / 2) } else { excerpt }
    }

    pub fn warnings(self) -> String {
        self.around(is_warning)
    }

    /// Returns the first line that matches, among its neighbours, or nothing if none does.
    fn around(self, matches: fn(&str) -> bool) -> String {
        let mut kept = VecDeque::new();
        let mut lines = self.lines();
        loop {
            let Some(line) = lines.next() else { return String::new() };
            if matches(&line) {
                kept.push_back(line);
                break;
            }
            if is_chatter(&line) {
                kept.clear();
                continue;
            }
            kept.push_back(line);
            if kept.len() > LINES_BEFORE_MATCH {
                kept.pop_front();
            }
        }
        let room = SHOWN_LINES - kept.len();
        kept.extend(lines.filter(|line| !is_chatter(line)).take(room));
        let shown: Vec<String> = kept.into_iter().map(shorten).collect();
        shown.join("\n").trim_matches('\n').into()
    }

    /// Returns the build tool's latest count of its work, such as `12/40` or `35%`.
    pub fn progress(self) -> Option<String> {
        self.last_bytes(4096)
            .map(without_colours)
            .filter_map(|line| counter(&line).map(String::from))
            .last()
    }
}

fn shorten(line: String) -> String {
    match line.char_indices().nth(SHOWN_WIDTH) {
        Some((end, _)) => format!("{} ...", &line[..end]),
        None => line,
    }
}

/// A build tool's own warnings, as about its job server, say nothing about the code.
fn is_warning(line: &str) -> bool {
    let is_build_tools = ["make", "gmake", "ninja"].iter().any(|tool| line.starts_with(tool));
    line.contains(": warning") && !is_build_tools
}

fn is_error(line: &str) -> bool {
    ["error:", "Error:", "CMake Error", "undefined reference", "ERROR:", ": error "]
        .iter()
        .any(|phrase| line.contains(phrase))
}

fn counter(line: &str) -> Option<&str> {
    // Ninja and Make put the count in brackets, and CTest puts it before the word "Test".
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (text, _) = bracketed.or_else(|| line.split_once(" Test "))?;
    let text = text.trim();
    let is_count =
        text.contains(['/', '%']) && text.chars().all(|c| c.is_ascii_digit() || "/% ".contains(c));
    is_count.then_some(text)
}

/// Chatter is progress, and the command lines that build tools echo.
fn is_chatter(line: &str) -> bool {
    let is_compile = line.contains(" -o ") && (line.contains(" -c ") || line.starts_with(": &&"));
    let starts = ["-- ", "FAILED: ", "ninja: build stopped", "checking ", "$ "];
    let is_status = starts.iter().any(|start| line.starts_with(start));
    let phrases = [": *** [", " directory '", "Waiting for unfinished"];
    let is_from_make = line.contains("make") && phrases.iter().any(|phrase| line.contains(phrase));
    counter(line).is_some() || is_compile || is_status || is_from_make
}

//! Finding the file and line in what compilers, CMake and sanitizers print.

use super::commands::escape;
use crate::{
    files,
    model::{Error, words},
};
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use std::{fmt, sync::LazyLock};

words!(Level { Error = "error", Warning = "warning" });

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Annotation {
    pub level: Level,
    /// A file of the workspace, with its line and perhaps column.
    pub place: Option<(Utf8PathBuf, usize, Option<usize>)>,
    pub title: String,
    pub message: String,
}

/// gcc, clang, UBSan and GoogleTest; nvcc; CMake; gfortran; a frame of a sanitizer's stack. Where
/// there is no `text`, the message is on other lines.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        concat!(
            r"^(?<file>[^:]+):(?<line>\d+):(?:(?<column>\d+):)? ",
            r"(?:(?:fatal |runtime )?(?<level>error|warning): (?<text>.*)|Failure$)",
        ),
        r"^(?<file>[^:]+)\((?<line>\d+)\): (?<level>error|warning)[^:]*: (?<text>.*)",
        r"^CMake Error(?: \(dev\))? at (?<file>[^:]+):(?<line>\d+)",
        r"^(?<file>[^:]+\.[fF]\d*):(?<line>\d+):(?<column>\d+):$",
        r"^\s+#\d+ (?<frame>).*? (?<file>/[^:]+):(?<line>\d+)(?::(?<column>\d+))?",
    ]
    .iter()
    .filter_map(|pattern| Regex::new(pattern).ok())
    .collect()
});

/// Only places inside the workspace count, as only they can be shown. Relative paths start at
/// `source`.
pub fn scan(
    text: &str,
    workspace: &Utf8Path,
    source: Option<&Utf8Path>,
    title: &str,
) -> Vec<Annotation> {
    let text = console::strip_ansi_codes(text);
    let lines: Vec<&str> = text.lines().collect();
    let (mut found, mut finding) = (Vec::new(), None);
    for (index, line) in lines.iter().enumerate() {
        if let Some((_, headline)) =
            line.split_once("ERROR: ").or_else(|| line.split_once("WARNING: "))
        {
            finding = headline.contains("Sanitizer").then_some(headline).or(finding);
        }
        let Some(parts) = PATTERNS.iter().find_map(|pattern| pattern.captures(line)) else {
            continue;
        };
        let part = |name| parts.name(name).map(|part| part.as_str());
        let file =
            files::normalize(&source.unwrap_or("/".into()).join(part("file").unwrap_or_default()));
        let Some(name) = file.strip_prefix(workspace).ok().filter(|_| file.is_file()) else {
            // Its stack may lead from a library's header into the workspace.
            finding = finding.or(part("text").filter(|_| line.contains(": runtime error: ")));
            continue;
        };
        let following = || lines[index + 1..].iter().map(|line| line.trim());
        let message = match (part("frame"), part("text"), part("column")) {
            // The innermost of the user's own frames.
            (Some(_), ..) => finding.take().map(String::from),
            (_, Some(text), _) => Some(text.into()),
            (_, None, Some(_)) => following()
                .find(|line| line.contains("Error: ") || line.contains("Warning: "))
                .map(String::from),
            (_, None, None) => Some(
                following()
                    .take_while(|line| !line.is_empty() && !line.starts_with('['))
                    .take(8)
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
        };
        let (Some(message), Some(Ok(number))) = (message, part("line").map(str::parse)) else {
            continue;
        };
        let is_warning = part("level") == Some("warning") || message.starts_with("Warning: ");
        found.push(Annotation {
            level: if is_warning { Level::Warning } else { Level::Error },
            place: Some((
                name.into(),
                number,
                part("column").and_then(|column| column.parse().ok()),
            )),
            title: title.into(),
            message,
        });
    }
    found
}

impl Annotation {
    pub fn plain(level: Level, message: &str) -> Self {
        Self { level, place: None, title: "xtask".into(), message: message.into() }
    }

    /// A manifest's files are named from its folder, which is the current one or lies above it.
    pub fn of(level: Level, error: &Error, workspace: &Utf8Path) -> Self {
        let place = error.origin.as_ref().and_then(|origin| {
            let cwd = files::utf8(std::env::current_dir().ok()?).ok()?;
            let file = cwd
                .ancestors()
                .map(|folder| folder.join(&origin.file.name))
                .find(|file| file.is_file())?;
            Some((file.strip_prefix(workspace).ok()?.into(), origin.line()?, None))
        });
        let message = error
            .help
            .iter()
            .fold(error.message.clone(), |message, help| format!("{message}\nhelp: {help}"));
        Self { place, ..Self::plain(level, &message) }
    }
}

impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let property = |value: &str| escape(value).replace(':', "%3A").replace(',', "%2C");
        write!(f, "::{} ", self.level)?;
        if let Some((file, line, column)) = &self.place {
            write!(f, "file={},line={line},", property(file.as_str()))?;
            column.iter().try_for_each(|column| write!(f, "col={column},"))?;
        }
        write!(f, "title={}::{}", property(&self.title), escape(&self.message))
    }
}

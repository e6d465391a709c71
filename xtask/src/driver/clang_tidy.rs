//! A project's compile commands, clang-tidy's command for one of them, and what it prints.

use crate::{
    files,
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// One entry of compile_commands.json, less the object that it makes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Compilation {
    pub file: Utf8PathBuf,
    pub directory: Utf8PathBuf,
    pub arguments: Vec<String>,
}

/// Returns the compilations whose objects exist. The others may lack generated headers, or be meant
/// to fail.
pub fn read_compilations(build: &Utf8Path) -> Result<Vec<Compilation>> {
    #[derive(Deserialize)]
    struct Entry {
        file: Utf8PathBuf,
        directory: Utf8PathBuf,
        command: String,
    }
    let database = build.join(files::COMPILE_COMMANDS);
    // CMake writes none for a project that compiles nothing.
    let Ok(text) = files::read_lossy(&database) else { return Ok(Vec::new()) };
    let entries: Vec<Entry> = serde_json::from_str(&text)
        .map_err(|cause| Error::failed(format!("can't read {database}: {cause}")))?;
    let mut compilations = Vec::new();
    for Entry { file, directory, command } in entries {
        let mut arguments = shlex::split(&command).unwrap_or_default();
        let Some(place) = arguments.windows(2).rposition(|pair| pair[0] == "-o") else { continue };
        if directory.join(&arguments[place + 1]).exists() {
            arguments.drain(place..place + 2);
            let arguments = without_precompiled_header(arguments);
            compilations.push(Compilation { file: files::real_path(&file), directory, arguments });
        }
    }
    compilations.sort();
    compilations.dedup();
    Ok(compilations)
}

/// CMake's precompiled header calls itself a system header, which would hide all findings in those
/// that it includes. Nor can clang read gcc's. So those headers are included one by one instead.
fn without_precompiled_header(arguments: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for word in arguments {
        if !Utf8Path::new(&word).file_name().is_some_and(|name| name.starts_with("cmake_pch.h")) {
            kept.push(word);
            continue;
        }
        while kept
            .last()
            .is_some_and(|it| ["-Xclang", "-include", "-include-pch"].contains(&it.as_str()))
        {
            kept.pop();
        }
        let is_text = matches!(Utf8Path::new(&word).extension(), Some("h" | "hxx"));
        let text =
            if is_text { files::read_lossy(word.as_str().into()) } else { Ok(String::new()) };
        for header in text.unwrap_or_default().lines().filter_map(|it| it.strip_prefix("#include "))
        {
            kept.extend(["-include".into(), header.trim_matches(['"', '<', '>']).into()]);
        }
    }
    kept
}

impl Compilation {
    /// clang can parse C and C++ whatever compiled them, but not what only a GPU's compiler does.
    pub fn can_be_checked(&self) -> bool {
        let compiler = self.arguments.first().and_then(|word| Utf8Path::new(word).file_name());
        let ending = self.file.extension().unwrap_or_default().to_lowercase();
        let is_for_gpu =
            |pair: &[String]| pair[0] == "-x" && ["cu", "cuda", "hip"].contains(&&*pair[1]);
        ["c", "cc", "cpp", "cxx", "c++", "m", "mm"].contains(&ending.as_str())
            && !matches!(compiler, Some("nvcc" | "nvcc_wrapper" | "hipcc"))
            && !self.arguments.windows(2).any(is_for_gpu)
    }

    /// Returns it as clang can follow it, if it was made for another compiler.
    pub fn for_clang(mut self) -> Self {
        let lenient = [
            "-Wno-error",
            "-Wno-unknown-warning-option",
            "-Wno-ignored-optimization-argument",
            "-Qunused-arguments",
        ];
        self.arguments.extend(lenient.map(String::from));
        self
    }
}

/// Returns the flags that clang has refused, by what it printed.
pub fn unknown_flags(output: &str) -> Vec<String> {
    let complaints = ["error: unknown argument", "error: unsupported option"];
    let lines =
        output.lines().filter(|line| complaints.iter().any(|start| line.starts_with(start)));
    lines.filter_map(|line| Some(line.split('\'').nth(1)?.into())).collect()
}

/// clang-tidy goes on with its default checks, and succeeds, when it can't read a .clang-tidy.
pub fn has_ignored_its_configuration(errors: &str) -> bool {
    errors.lines().any(|line| line.starts_with("Error parsing ") || line.starts_with("Can't read "))
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    /// A complaint about the command line has no file.
    pub file: Option<Utf8PathBuf>,
    pub line: u32,
    /// This is the first line of the text, which tells one finding from another.
    pub headline: String,
    /// These lines follow it: the source, and notes.
    pub details: String,
}

impl Finding {
    /// After such an error, the rest of the source wasn't checked.
    pub fn is_compile_error(&self) -> bool {
        self.file.is_none() || self.headline.ends_with("[clang-diagnostic-error]")
    }
}

static HEADLINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(?:(\S.*?):(\d+):(\d+): )?((?:warning|error): .*\])$").ok());

/// Relative paths start at `directory`.
pub fn read_findings(output: &str, directory: &Utf8Path) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for line in console::strip_ansi_codes(output).lines() {
        if let Some(parts) = HEADLINE.as_ref().and_then(|pattern| pattern.captures(line)) {
            let file = parts.get(1).map(|name| files::real_path(&directory.join(name.as_str())));
            // Sources may reach one header by different paths.
            let place = file.as_ref().map(|file| format!("{file}:{}:{}: ", &parts[2], &parts[3]));
            findings.push(Finding {
                line: parts.get(2).and_then(|it| it.as_str().parse().ok()).unwrap_or_default(),
                headline: place.unwrap_or_default() + &parts[4],
                details: String::new(),
                file,
            });
        } else if let Some(finding) = findings.last_mut() {
            finding.details.extend(["\n", line]);
        }
    }
    findings
}

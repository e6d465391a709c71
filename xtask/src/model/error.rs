//! The one error type: a cause, the place in a file that it points to, and a cure.

use super::secrets::Secrets;
use serde::{Deserialize, Serialize};
use std::{
    fmt, io,
    ops::Range,
    sync::{Arc, OnceLock},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The usage or the manifest is wrong, or a prerequisite is missing.
    Input,
    /// The work itself went wrong.
    Failed,
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub origin: Option<Origin>,
    pub help: Option<String>,
    /// Installing a system package may cure such an error.
    pub lacks_a_package: bool,
}

impl Error {
    pub const FULL_DISK: &str = "the disk is full: free some space, \
        for example with `xtask cache gc --max-size 1GiB` or `xtask clean`, \
        or point XTASK_CACHE_DIR and XTASK_BUILD_DIR at another disk";

    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), origin: None, help: None, lacks_a_package: false }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Reports a name that isn't among the `known` ones, with the nearest as the cure.
    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::input(format!("unknown {what} `{name}`")).help(suggest(name, known))
    }

    /// Points at a place, unless the error already has a more exact one.
    pub fn at<'a>(mut self, origin: impl Into<Option<&'a Origin>>) -> Self {
        self.origin = self.origin.or_else(|| origin.into().cloned());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn for_lack_of_a_package(self) -> Self {
        Self { lacks_a_package: true, ..self }
    }

    pub fn hide(&mut self, secrets: &Secrets) {
        self.message = secrets.hide(&self.message);
        self.help = self.help.as_deref().map(|help| secrets.hide(help));
        if let Some(Origin { file, .. }) = &mut self.origin {
            let name = secrets.hide(&file.name);
            let text = secrets.blot(&file.text);
            *file = TextFile::new(&name, &text, file.provenance);
        }
    }

    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        if is_interruption(&cause) {
            return Self::interrupted();
        }
        let error = Self::failed(cause.to_string());
        match cause.kind() {
            StorageFull | QuotaExceeded => error.help(Self::FULL_DISK),
            PermissionDenied | ReadOnlyFilesystem => error.help(
                "get access to it, or point XTASK_CACHE_DIR or XTASK_BUILD_DIR \
                 at a directory that you can write to",
            ),
            _ => error,
        }
    }
}

/// Readers pass an interrupt up through `io::Error`, as their traits demand.
fn is_interruption(cause: &io::Error) -> bool {
    cause
        .get_ref()
        .and_then(|inner| inner.downcast_ref::<Error>())
        .is_some_and(|e| e.kind == ErrorKind::Interrupted)
}

impl std::error::Error for Error {}

/// Suggests the nearest known name, or lists the first few when none is near.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 16;
    let known: Vec<S> = known.into_iter().collect();
    if let Some(candidate) = nearest(name, &known, |candidate| candidate.as_ref()) {
        return format!("did you mean `{}`?", candidate.as_ref());
    }
    if known.is_empty() {
        return "there is none to choose from".into();
    }
    let listed: Vec<&str> = known.iter().take(LISTED).map(AsRef::as_ref).collect();
    let more = if known.len() > LISTED { ", ..." } else { "" };
    format!("expected one of: {}{more}", listed.join(", "))
}

/// Returns the one that was most likely meant, if any is near.
pub fn nearest<'a, T>(
    name: &str,
    known: impl IntoIterator<Item = &'a T>,
    name_of: impl Fn(&T) -> &str,
) -> Option<&'a T> {
    let typed: String = name.to_lowercase().chars().take(100).collect();
    let scored = known.into_iter().map(|item| {
        (strsim::normalized_damerau_levenshtein(&typed, &name_of(item).to_lowercase()), item)
    });
    scored
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, item)| item)
}

/// This is the kind of place that a value came from. Whoever reads a file states it, and all
/// decisions go by it, because a checkout can give its files any name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Provenance {
    /// A preset or toolchain that is compiled into this program.
    BuiltIn,
    /// The manifest, or a file in presets/ or toolchains/ beside it.
    Manifest,
    /// xtask.local.toml, which holds one user's overrides.
    LocalFile,
    /// CMakePresets.json, CMakeUserPresets.json, or a file that they include.
    CMakePresets,
    /// A default that nobody wrote, such as the project of a manifest that names none.
    Implied,
    CommandLine,
    Environment,
    LockFile,
}

impl Provenance {
    /// Says whether the user chose the value for themselves, rather than getting it with a
    /// checkout.
    pub fn is_users_own(self) -> bool {
        matches!(self, Self::LocalFile | Self::CommandLine | Self::Environment)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TextFile {
    /// Messages call the file by this name. Nothing is decided by it.
    pub name: String,
    pub text: String,
    pub provenance: Provenance,
    /// These offsets are found when a line's number is first asked for.
    #[serde(skip)]
    line_ends: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: &str, text: &str, provenance: Provenance) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
            provenance,
            line_ends: OnceLock::new(),
        })
    }
}

/// An origin is the place where a value was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub file: Arc<TextFile>,
    pub span: Range<usize>,
}

impl Origin {
    /// Makes the origin of a value that no file holds, such as one from the command line.
    pub fn named(name: &str, provenance: Provenance) -> Self {
        Self { file: TextFile::new(name, "", provenance), span: 0..0 }
    }

    pub fn provenance(&self) -> Provenance {
        self.file.provenance
    }

    pub fn line(&self) -> Option<usize> {
        let text = self.file.text.as_bytes();
        if text.is_empty() || self.span.start > text.len() {
            return None;
        }
        let ends = self.file.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', text).collect());
        Some(ends.partition_point(|end| *end < self.span.start) + 1)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "{}:{line}", self.file.name),
            None => f.write_str(&self.file.name),
        }
    }
}

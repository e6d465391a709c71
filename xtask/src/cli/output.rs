//! What a command gives back: data on standard output, files that the user named, and how it ended.

use super::global::current_folder;
use crate::{
    files,
    model::{Error, ErrorKind, Result},
};
use camino::Utf8PathBuf;
use serde::Serialize;
use std::io::{self, Write};

/// A command that ends in one of these ways has told the user all that there is to tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure(ErrorKind),
}

impl From<Option<ErrorKind>> for Ending {
    fn from(failure: Option<ErrorKind>) -> Self {
        failure.map_or(Self::Success, Self::Failure)
    }
}

/// A reader that has had enough, as `head` does, is no error.
pub fn print(text: impl std::fmt::Display) -> Result<Ending> {
    match writeln!(io::stdout(), "{text}") {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(Ending::Success),
    }
}

pub fn print_json(document: impl Serialize) -> Result<Ending> {
    #[derive(Serialize)]
    struct Versioned<T> {
        #[serde(flatten)]
        document: T,
        format: u32,
    }
    let text = serde_json::to_string_pretty(&Versioned { document, format: 1 });
    print(text.map_err(io::Error::from)?)
}

/// A slip such as `--report xtask.toml` must not cost the manifest.
pub fn output_file(typed: &str) -> Result<Utf8PathBuf> {
    let file = files::user_path(&current_folder()?, typed);
    if let Some(kind @ ("toml" | "lock")) = file.extension() {
        let message = format!("{typed} would be overwritten, but xtask reads .{kind} files");
        return Err(Error::input(message)
            .help("name the file to write; a manifest goes after `--manifest`"));
    }
    Ok(file)
}

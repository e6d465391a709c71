//! A generated file, and how it is told from one that a person wrote.

use super::yaml::Yaml;
use crate::{
    files,
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};

const HEADING: &str = "# Written by `xtask ci ";

pub struct CiFile {
    pub path: Utf8PathBuf,
    text: String,
    /// Running this command writes the file again.
    command: String,
}

impl CiFile {
    pub(super) fn new(path: Utf8PathBuf, command: String, document: &Yaml) -> Self {
        Self { path, text: heading(&command) + &document.document(), command }
    }

    /// Returns whether the file had to be written.
    pub fn bring_up_to_date(&self, only_check: bool) -> Result<bool> {
        let Self { path, text, command } = self;
        if belongs_to_a_person(path) {
            return Err(Error::input(format!("{path} wasn't written by xtask"))
                .help("rename it, and run this again"));
        }
        let problem = match read(path) {
            Some(present) if present == *text => return Ok(false),
            Some(_) => "is out of date",
            None => "is missing",
        };
        if only_check {
            return Err(Error::failed(format!("{path} {problem}"))
                .help(format!("run `{command}`, and commit the file")));
        }
        files::rewrite(path, text)?;
        Ok(true)
    }
}

pub fn belongs_to_a_person(path: &Utf8Path) -> bool {
    read(path).is_some_and(|text| !text.starts_with(HEADING))
}

/// A checkout on Windows may have changed the line ends.
fn read(path: &Utf8Path) -> Option<String> {
    let text = files::read_lossy(path).ok()?;
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn heading(command: &str) -> String {
    // A line end in a name must not end the comment.
    let one_line = command.replace(|c: char| c.is_control() || c.is_whitespace(), " ");
    format!("# Written by `{one_line}`. To change it, edit the manifest and run that again.\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_is_one_line_that_marks_the_file_as_generated() {
        let heading = heading("xtask ci github --preset 'a\nb\u{2028}c'");
        assert!(heading.starts_with(HEADING));
        assert!(heading.contains("--preset 'a b c'`"), "{heading}");
    }
}

//! A file that `xtask init` creates, unless it exists.

use crate::{
    files,
    model::{Error, Event, Events, Result},
};
use camino::Utf8Path;
use fs_err::os::unix::fs::OpenOptionsExt;
use std::io::Write;

/// A warning quotes the text of a file that has fewer lines than this.
const QUOTED_LINES: usize = 15;

pub struct NewFile {
    name: &'static str,
    text: String,
}

impl NewFile {
    pub fn new(name: &'static str, text: impl Into<String>) -> Self {
        Self { name, text: text.into() }
    }

    pub fn create(&self, root: &Utf8Path, events: Events) -> Result<()> {
        let path = root.join(self.name);
        if path.symlink_metadata().is_ok() {
            let is_same = files::read_lossy(&path).is_ok_and(|present| present == self.text);
            if !is_same {
                events(Event::Warning(self.exists_warning()));
            }
            return Ok(());
        }
        fs_err::create_dir_all(path.with_file_name(""))?;
        let is_script = self.text.starts_with("#!");
        let mode = if is_script { 0o777 } else { 0o666 };
        let mut file =
            fs_err::OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)?;
        file.write_all(self.text.as_bytes())?;
        events(Event::status("Created", path));
        Ok(())
    }

    fn exists_warning(&self) -> Error {
        let warning = Error::input(format!("{} exists, and is left as it is", self.name));
        if self.text.lines().count() < QUOTED_LINES {
            warning.help(format!("it needs:\n{}", self.text.trim_end()))
        } else {
            warning
        }
    }
}

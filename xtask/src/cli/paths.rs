//! The paths that a command line is relative to, or names.

use crate::{
    files,
    model::{Error, Result},
};
use camino::Utf8PathBuf;

pub fn current_folder() -> Result<Utf8PathBuf> {
    match std::env::current_dir() {
        Ok(folder) => files::utf8(folder),
        Err(cause) => Err(Error::input(format!("the current directory can't be used: {cause}"))
            .help("change to one that exists")),
    }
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

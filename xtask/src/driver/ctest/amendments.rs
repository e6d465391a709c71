//! Adding to the properties of a project's tests, for one run of CTest.
//!
//! CTest still starts in the project's own build folder, so that its arguments, its dashboards and
//! the project's CTestCustom.cmake mean what they always do.

use crate::{
    files::{self, Stamp},
    model::cmake_syntax::quote,
};
use camino::Utf8Path;
use std::io::{self, Write};

/// This variable names the file of amendments. A CTest that is run without it sees none.
pub const AMENDMENTS_VARIABLE: &str = "XTASK_CTEST_AMENDMENTS";

/// An amendment is added to one test, over its own properties.
#[derive(Default)]
pub struct Amendment {
    /// Each change is in the form of ENVIRONMENT_MODIFICATION.
    pub env: Vec<String>,
    pub lock: Option<String>,
    /// The test takes this many of the jobs that CTest is given.
    pub processors: Option<usize>,
    /// This is in seconds.
    pub timeout: Option<f64>,
}

/// Makes CTest read amendments in this folder. That can be done only after the last test has been
/// defined, where CMake has no way to put anything.
pub fn accept_amendments(build: &Utf8Path) -> io::Result<()> {
    let file = build.join("CTestTestfile.cmake");
    let Some(stamp) = Stamp::of_path(&file) else { return Ok(()) };
    let variable = format!("ENV{{{AMENDMENTS_VARIABLE}}}");
    let ending = format!("if(DEFINED {variable})\n  include(\"${variable}\")\nendif()\n");
    if files::read_lossy(&file)?.ends_with(&ending) {
        return Ok(());
    }
    fs_err::OpenOptions::new().append(true).open(&file)?.write_all(ending.as_bytes())?;
    // The build tool goes by this time, and only the file's owner may set it.
    let _ = files::set_modified(&file, stamp.modified);
    Ok(())
}

pub fn write_amendments<'a>(
    file: &Utf8Path,
    tests: impl Iterator<Item = (&'a str, Amendment)>,
) -> io::Result<()> {
    let mut text = String::new();
    for (name, amendment) in tests {
        let changes: Vec<String> =
            amendment.env.iter().map(|change| change.replace(';', "\\;")).collect();
        let mut properties = format!("ENVIRONMENT_MODIFICATION {}", quote(&changes.join(";")));
        if let Some(lock) = &amendment.lock {
            properties += &format!(" RESOURCE_LOCK {}", quote(lock));
        }
        if let Some(count) = amendment.processors {
            properties += &format!(" PROCESSORS {count}");
        }
        if let Some(seconds) = amendment.timeout {
            properties += &format!(" TIMEOUT {seconds}");
        }
        text += &format!("set_tests_properties({} PROPERTIES {properties})\n", quote(name));
    }
    files::write_atomically(file, text)
}

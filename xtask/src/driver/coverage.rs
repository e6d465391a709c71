//! What gcov and llvm-cov say of the lines that ran.

use crate::{
    files,
    model::{Coverage, Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use object::{Object, ReadCache};
use serde::Deserialize;
use std::{fs::File, io::Read};

/// The notes of some objects follow these.
pub const GCOV_OPTIONS: [&str; 2] = ["--json-format", "--stdout"];

#[derive(Deserialize)]
struct GcovObject {
    current_working_directory: Utf8PathBuf,
    files: Vec<GcovFile>,
}

#[derive(Deserialize)]
struct GcovFile {
    file: Utf8PathBuf,
    lines: Vec<GcovLine>,
}

#[derive(Deserialize)]
struct GcovLine {
    line_number: u32,
    /// A program that ends while its threads run can leave a count below zero.
    count: f64,
}

/// gcov prints one document for each object.
pub fn read_gcov(output: &str) -> Result<Coverage> {
    let mut coverage = Coverage::default();
    for object in serde_json::Deserializer::from_str(output).into_iter::<GcovObject>() {
        let object =
            object.map_err(|cause| Error::failed(format!("can't read gcov's output: {cause}")))?;
        for GcovFile { file, lines } in object.files {
            let counts = lines.iter().map(|line| (line.line_number, line.count.abs() as u64));
            coverage.add(files::normalize(&object.current_working_directory.join(file)), counts);
        }
    }
    Ok(coverage)
}

/// Reads lcov's format, in which `SF:` names a source, and each `DA:` has a line and its count.
pub fn read_lcov(output: &str) -> Coverage {
    let mut coverage = Coverage::default();
    for record in output.split("end_of_record") {
        let Some(file) = record.lines().find_map(|row| row.strip_prefix("SF:")) else { continue };
        let counts = record.lines().filter_map(|row| {
            let (line, count) = row.strip_prefix("DA:")?.split_once(',')?;
            Some((line.parse().ok()?, count.parse().ok()?))
        });
        coverage.add(files::normalize(file.into()), counts);
    }
    coverage
}

/// Returns what tells one linked program or library from all others.
pub fn build_id(binary: &Utf8Path) -> Option<Vec<u8>> {
    let cache = ReadCache::new(File::open(binary).ok()?);
    Some(object::File::parse(&cache).ok()?.build_id().ok()??.into())
}

/// Returns enough of a raw profile to hold the build id of its binary, which follows the header.
pub fn head_of_profile(profile: &Utf8Path) -> Vec<u8> {
    let mut head = Vec::new();
    // A profile that can't be read belongs to no binary.
    let _ = File::open(profile).and_then(|file| file.take(512).read_to_end(&mut head));
    head
}

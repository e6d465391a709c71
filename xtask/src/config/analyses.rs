//! The `coverage`, `tidy` and `checker` tables, as types.

use super::reader::Reader;
use crate::model::{Error, Result};
use camino::Utf8PathBuf;

#[derive(Clone, Debug)]
pub struct CoverageSettings {
    /// This is a percentage.
    pub min_lines: Option<f64>,
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TidySettings {
    pub program: Option<String>,
    pub args: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct CheckerSettings {
    pub name: String,
    pub tool: Option<String>,
    pub suppressions: Vec<Utf8PathBuf>,
    pub args: Vec<String>,
    pub slowdown: u32,
}

// Each table is read whole even while it is off, so that a mistake in it shows in any variant.

impl CoverageSettings {
    pub(super) fn read(reader: Reader) -> Result<Option<Self>> {
        let settings = Self {
            min_lines: reader.one("coverage.min-lines", percentage)?,
            exclude: reader.distinct("coverage.exclude", Reader::regex)?,
        };
        Ok((reader.flag("coverage.enabled") == Some(true)).then_some(settings))
    }
}

impl TidySettings {
    pub(super) fn read(reader: Reader) -> Result<Option<Self>> {
        let settings = Self {
            program: reader.one("tidy.program", Reader::program)?,
            args: reader.many("tidy.args", Reader::text)?,
            exclude: reader.distinct("tidy.exclude", Reader::regex)?,
        };
        Ok((reader.flag("tidy.enabled") == Some(true)).then_some(settings))
    }
}

impl CheckerSettings {
    pub(super) fn read(reader: Reader) -> Result<Option<Self>> {
        let settings = Self {
            name: reader.one("checker.name", Reader::lowercase)?.unwrap_or_default(),
            tool: reader.one("checker.tool", Reader::lowercase)?,
            suppressions: reader.distinct("checker.suppressions", Reader::path)?,
            args: reader.many("checker.args", Reader::text)?,
            slowdown: reader.one("checker.slowdown", Reader::count)?.unwrap_or(1).max(1) as u32,
        };
        Ok((!settings.name.is_empty()).then_some(settings))
    }
}

fn percentage(value: Reader) -> Result<f64> {
    let text = value.text()?;
    match text.trim().trim_end_matches('%').trim().parse() {
        Ok(number) if (0.0..=100.0).contains(&number) => Ok(number),
        _ => Err(Error::input(format!("`{text}` is not a percentage"))
            .help("write a number from 0 to 100, such as 80 or 72.5")),
    }
}

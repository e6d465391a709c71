//! The `slurm` table, as types.

use super::reader::Reader;
use crate::model::{Error, Result, whole_minutes};

/// What a variant's job asks of Slurm.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub partition: Option<String>,
    pub account: Option<String>,
    /// The time limit is spelt as sbatch reads it.
    pub time: Option<String>,
    pub cpus: Option<usize>,
    pub gpus: Option<String>,
    pub args: Vec<String>,
}

impl Allocation {
    pub(super) fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            partition: reader.one("slurm.partition", Reader::text)?,
            account: reader.one("slurm.account", Reader::text)?,
            time: reader.one("slurm.time", time)?,
            cpus: reader.one("slurm.cpus", Reader::count)?,
            gpus: reader.one("slurm.gpus", Reader::text)?.filter(|gpus| gpus != "0"),
            args: reader.many("slurm.args", argument)?,
        })
    }
}

/// Slurm's own spelling stays as it is, and a duration becomes minutes.
fn time(value: Reader) -> Result<String> {
    let text = value.text()?;
    let is_clock_time = text.split([':', '-']).all(|part| part.parse::<u32>().is_ok());
    let is_unlimited = matches!(text.to_uppercase().as_str(), "UNLIMITED" | "INFINITE");
    if is_clock_time || is_unlimited {
        return Ok(text);
    }
    match value.duration() {
        Ok(duration) => Ok(whole_minutes(duration).to_string()),
        Err(error) => Err(error.help("write it as \"30m\", or as Slurm does: \"00:30:00\"")),
    }
}

fn argument(value: Reader) -> Result<String> {
    const REFUSED_LONG: [&str; 4] = ["--wait", "--array", "--cluster", "--clusters"];
    const REFUSED_SHORT: [&str; 3] = ["-W", "-a", "-M"];
    let text = value.text()?;
    let flag = text.split('=').next().unwrap_or_default();
    if REFUSED_LONG.contains(&flag) || REFUSED_SHORT.iter().any(|short| flag.starts_with(short)) {
        let message = format!("xtask couldn't follow a job that is submitted with `{flag}`");
        return Err(Error::input(message).help("remove it"));
    }
    Ok(text)
}

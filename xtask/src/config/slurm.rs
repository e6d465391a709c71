//! The `slurm` table, as types.

use super::reader::Reader;
use crate::model::{Error, Result, whole_minutes};

#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub partition: Option<String>,
    pub account: Option<String>,
    /// As sbatch reads it.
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

/// A duration, or Slurm's own spelling.
fn time(value: Reader) -> Result<String> {
    let text = value.text()?;
    if text.split([':', '-']).all(|part| part.parse::<u32>().is_ok())
        || ["UNLIMITED", "INFINITE"].contains(&text.to_uppercase().as_str())
    {
        return Ok(text);
    }
    let wrong = |error: Error| error.help("write it as \"30m\", or as Slurm does: \"00:30:00\"");
    Ok(whole_minutes(value.duration().map_err(wrong)?).to_string())
}

fn argument(value: Reader) -> Result<String> {
    let text = value.text()?;
    let flag = text.split('=').next().unwrap_or_default();
    if ["--wait", "--array", "--cluster", "--clusters"].contains(&flag)
        || ["-W", "-a", "-M"].iter().any(|short| text.starts_with(short))
    {
        return Err(Error::input(format!(
            "xtask couldn't follow a job that is submitted with `{flag}`"
        ))
        .help("remove it"));
    }
    Ok(text)
}

//! The jobserver's named pipe: our own, or that of the Make which started us.

use super::pool::TokenPipe;
use crate::{files, model::Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags},
};
use std::{
    fs::File,
    io::{self, Read, Write},
    os::unix::fs::FileTypeExt,
    time::Duration,
};

pub struct NamedPipe {
    pub path: Utf8PathBuf,
    file: File,
    _own_folder: Option<tempfile::TempDir>,
}

impl NamedPipe {
    pub fn create() -> Result<Self> {
        // MAKEFLAGS can't carry a path with a space, which TMPDIR may have.
        let in_tmp = tempfile::Builder::new().prefix("xtask-").tempdir_in("/tmp");
        let folder = in_tmp.or_else(|_| tempfile::tempdir())?;
        let path = files::utf8(folder.path().join("jobs"))?;
        make_fifo(&path)?;
        Ok(Self { file: open(&path)?, path, _own_folder: Some(folder) })
    }

    /// Returns the pipe of the Make that started us, and its `-j` if it says that.
    pub fn of_parent() -> Option<(Self, Option<usize>)> {
        let flags = std::env::var("MAKEFLAGS").ok()?;
        let path = pipe_in(&flags)?;
        if !path.metadata().ok()?.file_type().is_fifo() {
            return None;
        }
        Some((Self { file: open(&path).ok()?, path, _own_folder: None }, jobs_in(&flags)))
    }
}

impl TokenPipe for NamedPipe {
    fn take(&self, wanted: usize) -> Vec<u8> {
        let mut tokens = vec![0; wanted];
        let count = (&self.file).read(&mut tokens).unwrap_or(0);
        tokens.truncate(count);
        tokens
    }

    fn put(&self, tokens: &[u8]) {
        let _ = (&self.file).write_all(tokens);
    }

    fn wait(&self, limit: Duration) {
        let _ = poll(&mut [PollFd::new(&self.file, PollFlags::IN)], limit.try_into().ok().as_ref());
    }
}

fn open(path: &Utf8Path) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path.as_str(), flags, Mode::empty())?.into())
}

#[cfg(not(target_vendor = "apple"))]
fn make_fifo(path: &Utf8Path) -> Result<()> {
    use rustix::fs::{CWD, FileType, mknodat};
    mknodat(CWD, path.as_str(), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)
        .map_err(io::Error::from)?;
    Ok(())
}

#[cfg(target_vendor = "apple")]
fn make_fifo(path: &Utf8Path) -> Result<()> {
    let mkfifo = crate::model::Command::new(["mkfifo", path.as_str()]);
    crate::process::capture_regardless(&mkfifo)?.or_fail("mkfifo")?;
    Ok(())
}

/// Make 4.4 names its pipe. An older one passes descriptors, which are opened again through /proc
/// so that reading without waiting doesn't change how Make itself reads.
fn pipe_in(makeflags: &str) -> Option<Utf8PathBuf> {
    let auth = makeflags.split_whitespace().rev().find_map(|word| {
        word.strip_prefix("--jobserver-auth=").or_else(|| word.strip_prefix("--jobserver-fds="))
    })?;
    if let Some(path) = auth.strip_prefix("fifo:") {
        return Some(path.into());
    }
    let descriptor: u32 = auth.split_once(',')?.0.parse().ok()?;
    Some(format!("/proc/{}/fd/{descriptor}", std::process::id()).into())
}

fn jobs_in(makeflags: &str) -> Option<usize> {
    let jobs = makeflags.split_whitespace().find_map(|word| word.strip_prefix("-j")?.parse().ok());
    jobs.filter(|jobs| *jobs > 0)
}

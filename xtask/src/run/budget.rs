//! One job budget for the whole run: a jobserver, whose pipe holds a token for each job but the
//! first.
//!
//! A task holds one slot while it runs, which is the implicit slot of the Make or Ninja that it
//! starts.

use super::Run;
use crate::{
    files, host,
    model::{Command, Event, Result},
    plan::Parallelism,
};
use camino::Utf8PathBuf;
use rustix::fs::{Mode, OFlags};
use std::{
    fs::File,
    io::{Read, Write},
    os::unix::fs::FileTypeExt,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// What the default job count allows for each job. Kokkos and CUDA can take more: see
/// `memory-per-job`.
const USUAL_MEMORY_PER_JOB: u64 = 1 << 30;

pub struct Budget {
    pub size: usize,
    /// With less memory than this left, no more jobs should start.
    pub memory_floor: u64,
    pipe: File,
    path: Utf8PathBuf,
    /// `None` for a parent's jobserver.
    own_folder: Option<tempfile::TempDir>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    implicit: bool,
    tokens: Vec<u8>,
}

impl Budget {
    pub fn open(run: Run) -> Result<Self> {
        let per_job = run
            .plan
            .units
            .iter()
            .filter_map(|unit| unit.package.settings.memory_per_job)
            .max()
            .filter(|bytes| *bytes > 0);
        let wanted = run.options.jobs.unwrap_or_else(host::default_jobs);
        let allowance = per_job.or(run.options.jobs.is_none().then_some(USUAL_MEMORY_PER_JOB));
        let affordable = host::available_memory()
            .zip(allowance)
            .map(|(left, each)| (left / each).max(1) as usize);
        let size = affordable.map_or(wanted, |affordable| affordable.min(wanted));
        if let Some(each) = allowance.filter(|_| size < wanted) {
            let text = format!(
                "running {size} jobs at once instead of {wanted}, to leave each {} of memory",
                bytesize::ByteSize(each)
            );
            (run.events)(Event::Note(text));
        }
        let memory_floor = per_job.unwrap_or(USUAL_MEMORY_PER_JOB / 2);
        let open = |path: &Utf8PathBuf| {
            rustix::fs::open(
                path.as_str(),
                OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .map(File::from)
        };

        let parent = parents_pipe().filter(|_| run.options.jobs.is_none() && size == wanted);
        if let Some((pipe, path, size)) =
            parent.and_then(|(path, jobs)| Some((open(&path).ok()?, path, jobs.unwrap_or(size))))
        {
            return Ok(Self {
                size,
                memory_floor,
                pipe,
                path,
                own_folder: None,
                held: Mutex::default(),
            });
        }
        // MAKEFLAGS can't carry a path with a space, which TMPDIR may have.
        let folder = tempfile::Builder::new()
            .prefix("xtask-")
            .tempdir_in("/tmp")
            .or_else(|_| tempfile::tempdir())?;
        let path = files::utf8(folder.path().join("jobs"))?;
        make_pipe(&path)?;
        let pipe = open(&path).map_err(std::io::Error::from)?;
        let budget = Self {
            size,
            memory_floor,
            pipe,
            path,
            own_folder: Some(folder),
            held: Mutex::default(),
        };
        budget.refill();
        Ok(budget)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes up to `wanted` slots without waiting, and returns how many.
    pub fn take(&self, wanted: usize) -> usize {
        let mut held = self.held();
        let implicit = usize::from(wanted > 0 && !std::mem::replace(&mut held.implicit, true));
        let mut tokens = vec![0; wanted - implicit];
        let count = (&self.pipe).read(&mut tokens).unwrap_or(0);
        held.tokens.extend(&tokens[..count]);
        implicit + count
    }

    pub fn give_back(&self, count: usize) {
        let mut held = self.held();
        let kept = held.tokens.len().saturating_sub(count);
        let tokens = held.tokens.split_off(kept);
        held.implicit &= tokens.len() == count;
        let _ = (&self.pipe).write_all(&tokens);
    }

    /// Waits until a token may be there.
    pub fn await_token(&self, limit: Duration) {
        use rustix::event::{PollFd, PollFlags, poll};
        let _ = poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], limit.try_into().ok().as_ref());
    }

    /// Makes up for tokens that died with a killed Make. Only right while nothing runs.
    pub fn refill(&self) {
        if self.own_folder.is_some() {
            let _ = (&self.pipe).read_to_end(&mut Vec::new());
            let _ = (&self.pipe).write_all(&vec![b'+'; self.size - 1]);
        }
    }

    /// Makes the command a client of the jobserver.
    pub fn connect(&self, mut command: Command, how: &Parallelism, path_variable: &str) -> Command {
        match how {
            Parallelism::Descriptors => {
                command.argv.splice(
                    0..0,
                    ["sh", "-c", r#"exec 8<>"$0" 9>&8 && exec "$@""#, self.path.as_str()]
                        .map(String::from),
                );
                // The spelling of Make 3.81, which every later one still takes.
                command.env("MAKEFLAGS", "-j --jobserver-fds=8,9")
            }
            Parallelism::Pipe { shim } => {
                if let Some(shim) = shim {
                    let path = command
                        .env
                        .get("PATH")
                        .cloned()
                        .flatten()
                        .unwrap_or_else(|| path_variable.into());
                    command = command.env("PATH", format!("{shim}:{path}"));
                }
                command.env(
                    "MAKEFLAGS",
                    format!("-j{} --jobserver-auth=fifo:{}", self.size, self.path),
                )
            }
            Parallelism::Serial | Parallelism::Share => command,
        }
    }
}

#[cfg(not(target_vendor = "apple"))]
fn make_pipe(path: &Utf8PathBuf) -> Result<()> {
    Ok(rustix::fs::mknodat(
        rustix::fs::CWD,
        path.as_str(),
        rustix::fs::FileType::Fifo,
        Mode::RUSR | Mode::WUSR,
        0,
    )
    .map_err(std::io::Error::from)?)
}

#[cfg(target_vendor = "apple")]
fn make_pipe(path: &Utf8PathBuf) -> Result<()> {
    crate::process::capture_regardless(&Command::new(["mkfifo", path.as_str()]))?
        .or_fail("mkfifo")
        .map(drop)
}

/// The pipe of the Make that started us, and its `-j`.
fn parents_pipe() -> Option<(Utf8PathBuf, Option<usize>)> {
    let flags = std::env::var("MAKEFLAGS").ok()?;
    let value = |word: &'_ str| {
        word.strip_prefix("--jobserver-auth=")
            .or_else(|| word.strip_prefix("--jobserver-fds="))
            .map(String::from)
    };
    let auth = flags.split_whitespace().rev().find_map(value)?;
    let path: Utf8PathBuf = match auth.strip_prefix("fifo:") {
        Some(path) => path.into(),
        None => format!(
            "/proc/{}/fd/{}",
            std::process::id(),
            auth.split_once(',')?.0.parse::<u32>().ok()?
        )
        .into(),
    };
    let jobs = flags
        .split_whitespace()
        .find_map(|word| word.strip_prefix("-j")?.parse().ok())
        .filter(|jobs| *jobs > 0);
    path.metadata().ok()?.file_type().is_fifo().then_some((path, jobs))
}

//! One job budget for the whole run, which Make and Ninja join as a jobserver.

mod pipe;
mod pool;
mod slots;
#[cfg(test)]
pub mod tests;

pub use pool::{Share, SlotPool};
pub use slots::Slots;

use super::context::Run;
use crate::{
    host,
    model::{Command, Event, Result},
    plan::Parallelism,
};
use bytesize::ByteSize;
use camino::Utf8PathBuf;
use pipe::NamedPipe;
use pool::PipeOwner;

/// The default job count allows this for each job. Kokkos and CUDA can take more, and
/// `memory-per-job` exists for them.
const USUAL_MEMORY_PER_JOB: u64 = 1 << 30;

pub struct Budget {
    pub pool: SlotPool,
    /// With less memory than this left, no more jobs should start.
    memory_floor: u64,
    pipe_path: Utf8PathBuf,
}

impl Budget {
    pub fn open(run: Run) -> Result<Self> {
        let asked_per_job =
            run.plan.units.iter().filter_map(|unit| unit.package.settings.memory_per_job);
        let asked_per_job = asked_per_job.max().filter(|bytes| *bytes > 0);
        let wanted = run.options.jobs.unwrap_or_else(host::default_jobs);

        // An explicit `-j` is lowered only by an explicit `memory-per-job`.
        let per_job = match run.options.jobs {
            Some(_) => asked_per_job,
            None => Some(asked_per_job.unwrap_or(USUAL_MEMORY_PER_JOB)),
        };
        let mut size = wanted;
        if let (Some(per_job), Some(free)) = (per_job, host::available_memory()) {
            size = wanted.min((free / per_job).max(1) as usize);
            if size < wanted {
                run.tell(Event::Note(format!(
                    "running {size} jobs at once instead of {wanted}, to leave each {} of memory",
                    ByteSize(per_job)
                )));
            }
        }

        let may_join_parent = run.options.jobs.is_none() && size == wanted;
        let parent = if may_join_parent { NamedPipe::of_parent() } else { None };
        let (pipe, size, owner) = match parent {
            Some((pipe, jobs)) => (pipe, jobs.unwrap_or(size), PipeOwner::ParentMake),
            None => (NamedPipe::create()?, size, PipeOwner::ThisRun),
        };
        Ok(Self {
            memory_floor: asked_per_job.unwrap_or(USUAL_MEMORY_PER_JOB / 2),
            pipe_path: pipe.path.clone(),
            pool: SlotPool::new(size, Box::new(pipe), owner),
        })
    }

    pub fn is_memory_short(&self) -> bool {
        host::available_memory().is_some_and(|free| free < self.memory_floor)
    }

    /// Makes the command a client of the jobserver. `inherited_path` is its PATH if it sets none.
    pub fn connect(
        &self,
        mut command: Command,
        how: &Parallelism,
        inherited_path: &str,
    ) -> Command {
        let pipe = self.pipe_path.as_str();
        match how {
            Parallelism::Descriptors => {
                let open_pipe = ["sh", "-c", r#"exec 8<>"$0" 9>&8 && exec "$@""#, pipe];
                command.argv.splice(0..0, open_pipe.map(String::from));
                // This is the spelling of Make 3.81, which every later one still takes.
                command.env("MAKEFLAGS", "-j --jobserver-fds=8,9")
            }
            Parallelism::Pipe { shim } => {
                if let Some(shim) = shim {
                    let own_path = command.env.get("PATH").cloned().flatten();
                    let path = own_path.unwrap_or_else(|| inherited_path.into());
                    command = command.env("PATH", format!("{shim}:{path}"));
                }
                let size = self.pool.size;
                command.env("MAKEFLAGS", format!("-j{size} --jobserver-auth=fifo:{pipe}"))
            }
            Parallelism::Serial | Parallelism::Share => command,
        }
    }
}

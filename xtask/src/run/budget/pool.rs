//! The run's job slots, and which of them this process holds.
//!
//! The slots are those of a jobserver: a pipe holds a token for each but the first, which is
//! implicit. A task holds one slot while it runs, which becomes the implicit slot of the Make or
//! Ninja that it starts. That tool takes further tokens from the pipe by itself.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

/// The jobserver's pipe. Tests use one in memory.
pub trait TokenPipe: Sync {
    /// Takes up to `wanted` tokens without waiting.
    fn take(&self, wanted: usize) -> Vec<u8>;
    fn put(&self, tokens: &[u8]);
    /// Returns once a token may be there, or after `limit`.
    fn wait(&self, limit: Duration);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PipeOwner {
    ThisRun,
    /// The Make that started us has other jobs, which hold tokens that we don't know of.
    ParentMake,
}

pub struct SlotPool {
    pub size: usize,
    pipe: Box<dyn TokenPipe>,
    owner: PipeOwner,
    held: Mutex<Held>,
    /// This many tasks are running, or are ready to.
    demand: AtomicUsize,
}

#[derive(Default)]
struct Held {
    has_implicit: bool,
    /// Make gives tokens a meaning, so the very bytes that were taken must go back.
    tokens: Vec<u8>,
}

impl SlotPool {
    pub fn new(size: usize, pipe: Box<dyn TokenPipe>, owner: PipeOwner) -> Self {
        let pool = Self { size, pipe, owner, held: Mutex::default(), demand: AtomicUsize::new(0) };
        pool.refill();
        pool
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes up to `wanted` slots without waiting, and returns how many it got.
    pub fn take(&self, wanted: usize) -> usize {
        let mut held = self.held();
        let mut taken = 0;
        if wanted > 0 && !held.has_implicit {
            held.has_implicit = true;
            taken = 1;
        }
        let tokens = self.pipe.take(wanted - taken);
        held.tokens.extend(&tokens);
        taken + tokens.len()
    }

    /// Tokens go back before the implicit slot does, as only they are of use to other processes.
    pub fn give_back(&self, count: usize) {
        let mut held = self.held();
        let kept = held.tokens.len().saturating_sub(count);
        let tokens = held.tokens.split_off(kept);
        if tokens.len() < count {
            held.has_implicit = false;
        }
        self.pipe.put(&tokens);
    }

    pub fn wait_for_token(&self, limit: Duration) {
        self.pipe.wait(limit);
    }

    /// Makes up for tokens that died with a killed Make. This is right only while nothing runs.
    pub fn refill(&self) {
        if self.owner == PipeOwner::ThisRun {
            while !self.pipe.take(self.size).is_empty() {}
            self.pipe.put(&vec![b'+'; self.size - 1]);
        }
    }

    pub fn set_demand(&self, tasks: usize) {
        self.demand.store(tasks, Ordering::Relaxed);
    }

    pub fn is_contested(&self) -> bool {
        self.demand.load(Ordering::Relaxed) > 1
    }

    /// Takes a fair part of the pool, as far as it is free now, for a task that holds one slot.
    pub fn share(&self, at_most: usize) -> Share<'_> {
        let demand = self.demand.load(Ordering::Relaxed).max(1);
        let fair = self.size.div_ceil(demand).min(at_most).max(1);
        Share { jobs: 1 + self.take(fair - 1), pool: self }
    }
}

/// Slots for a command that can't take tokens by itself. They go back when this is dropped.
pub struct Share<'a> {
    /// The count includes the task's own slot.
    pub jobs: usize,
    pool: &'a SlotPool,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.pool.give_back(self.jobs - 1);
    }
}

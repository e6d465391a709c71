//! Clearing up that nothing but the end of the run waits for.

use std::{
    sync::{Mutex, PoisonError},
    thread::{self, JoinHandle},
};

#[derive(Default)]
pub struct BackgroundWork(Mutex<Vec<JoinHandle<()>>>);

impl BackgroundWork {
    /// If no thread can be started, the work is dropped: `cache gc` clears up too.
    pub fn start(&self, work: impl FnOnce() + Send + 'static) {
        if let Ok(thread) = thread::Builder::new().spawn(work) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(thread);
        }
    }

    pub fn finish(self) {
        for thread in self.0.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let _ = thread.join();
        }
    }
}

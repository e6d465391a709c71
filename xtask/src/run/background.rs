//! Clearing up that nothing but the end of the run waits for.

use std::{
    sync::{Mutex, PoisonError},
    thread::{self, JoinHandle},
};

#[derive(Default)]
pub struct BackgroundWork(Mutex<Vec<JoinHandle<()>>>);

impl BackgroundWork {
    pub fn start(&self, work: impl FnOnce() + Send + 'static) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(thread::Builder::new().spawn(work));
    }

    pub fn finish(&self) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .drain(..)
            .for_each(|work| drop(work.join()));
    }
}

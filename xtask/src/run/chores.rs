//! Clearing up that nothing but the end of the run waits for.

use std::{
    sync::{Mutex, PoisonError},
    thread::{self, JoinHandle},
};

#[derive(Default)]
pub struct Chores(Mutex<Vec<JoinHandle<()>>>);

impl Chores {
    pub fn start(&self, chore: impl FnOnce() + Send + 'static) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(thread::Builder::new().spawn(chore));
    }

    pub fn finish(&self) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .drain(..)
            .for_each(|chore| drop(chore.join()));
    }
}

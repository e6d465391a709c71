//! The value by which a run is cancelled. Everything that can take long is given one.

use super::{Error, Result};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

/// Clones share their state. The default one is never cancelled, which suits work that must reach
/// its end even after Ctrl-C.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    /// This is the number of the signal that cancelled the run, or zero until one does.
    signal: Arc<AtomicUsize>,
}

impl Cancel {
    /// The run is cancelled as soon as somebody stores a signal's number in `signal`.
    pub fn watching(signal: Arc<AtomicUsize>) -> Self {
        Self { signal }
    }

    /// The signal is passed on to running commands, and decides the exit code.
    pub fn signal(&self) -> Option<i32> {
        match self.signal.load(Ordering::SeqCst) {
            0 => None,
            signal => Some(signal as i32),
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.signal().is_some()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Wraps a reader so that it fails once the run is cancelled.
    pub fn reader<R: io::Read>(&self, inner: R) -> impl io::Read + use<R> {
        CancellableReader { inner, cancel: self.clone() }
    }
}

struct CancellableReader<R> {
    inner: R,
    cancel: Cancel,
}

impl<R: io::Read> io::Read for CancellableReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.inner.read(buffer)
    }
}

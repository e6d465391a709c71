//! Ctrl-C and SIGTERM, as a flag that every wait looks at.

use crate::model::{Error, Result};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use std::{
    io,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The first signal winds the run down. A second ends us at once, and leaves the children to the
/// guardian.
pub fn handle_signals() -> io::Result<()> {
    let seen = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, seen.clone())?;
        flag::register(signal, seen.clone())?;
        flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
    }
    Ok(())
}

pub fn interrupting_signal() -> Option<i32> {
    Some(SIGNAL.load(Ordering::SeqCst) as i32).filter(|signal| *signal != 0)
}

pub fn check_interrupt() -> Result<()> {
    interrupting_signal().map_or(Ok(()), |_| Err(Error::interrupted()))
}

/// A reader that fails once the run is interrupted.
pub struct Interruptible<R>(pub R);

impl<R: io::Read> io::Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_interrupt().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

//! Ctrl-C and SIGTERM, turned into a `Cancel`.

use crate::model::Cancel;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize},
    },
};

/// The first signal cancels the returned value, so that the run winds down. A second one ends this
/// process at once, and leaves its children to the guardian.
pub fn cancel_on_signals() -> io::Result<Cancel> {
    let has_had_signal = Arc::new(AtomicBool::new(false));
    let last_signal = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, has_had_signal.clone())?;
        flag::register(signal, has_had_signal.clone())?;
        flag::register_usize(signal, last_signal.clone(), signal as usize)?;
    }
    Ok(Cancel::watching(last_signal))
}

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
/// process at once, and leaves its children to the guardian. Without `winds_down`, the first does.
pub fn cancel_on_signals(winds_down: bool) -> io::Result<Cancel> {
    let ends_at_once = Arc::new(AtomicBool::new(!winds_down));
    let last_signal = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, ends_at_once.clone())?;
        flag::register(signal, ends_at_once.clone())?;
        flag::register_usize(signal, last_signal.clone(), signal as usize)?;
    }
    Ok(Cancel::watching(last_signal))
}

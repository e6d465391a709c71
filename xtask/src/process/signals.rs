//! Ctrl-C and SIGTERM, turned into a `Cancel`.

use crate::model::Cancel;
use signal_hook::{
    SigId,
    consts::{SIGINT, SIGTERM},
    flag,
};
use std::{
    io,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize},
    },
};

static ON_CTRL_C: OnceLock<[SigId; 3]> = OnceLock::new();

/// The first signal cancels the returned value, so that the run winds down. A second one ends this
/// process at once, and leaves its children to the guardian. Without `winds_down`, the first does.
pub fn cancel_on_signals(winds_down: bool) -> io::Result<Cancel> {
    let ends_at_once = Arc::new(AtomicBool::new(!winds_down));
    let last_signal = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        let actions = [
            flag::register_conditional_shutdown(signal, 128 + signal, ends_at_once.clone())?,
            flag::register(signal, ends_at_once.clone())?,
            flag::register_usize(signal, last_signal.clone(), signal as usize)?,
        ];
        if signal == SIGINT {
            let _ = ON_CTRL_C.set(actions);
        }
    }
    Ok(Cancel::watching(last_signal))
}

/// From now on Ctrl-C does nothing to this process, while its children still get it.
pub fn leave_ctrl_c_to_children() {
    for action in ON_CTRL_C.get().into_iter().flatten() {
        signal_hook::low_level::unregister(*action);
    }
}

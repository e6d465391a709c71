//! Readers of the event stream: the terminal while a run lasts, and documents once it is over.

mod diagnostics;
mod github;
mod html;
mod json;
mod junit;
mod ledger;
mod plan;
mod progress;
mod summary;
mod terminal;
mod text;

pub use github::add_to_job_summary;
pub use html::html;
pub use json::json;
pub use junit::junit;
pub use ledger::Ledger;
pub use plan::{graph as plan_graph, json as plan_json, script as plan_script};
pub use terminal::Verbosity;
pub use text::table;

use crate::model::{Error, Event};
use std::sync::{Mutex, MutexGuard, PoisonError};
use terminal::Terminal;

/// Takes events from any thread, shows each on the terminal, and keeps it in the ledger.
pub struct Reporter(Mutex<State>);

/// One lock covers both, so that the terminal and the ledger see events in the same order.
struct State {
    ledger: Ledger,
    terminal: Terminal,
}

impl Reporter {
    pub fn new(verbosity: Verbosity) -> Self {
        Self(Mutex::new(State { ledger: Ledger::new(), terminal: Terminal::new(verbosity) }))
    }

    /// Tells whether the terminal shows progress, which is otherwise not worth measuring.
    pub fn is_live(&self) -> bool {
        self.lock().terminal.is_live()
    }

    pub fn handle(&self, event: Event) {
        let State { ledger, terminal } = &mut *self.lock();
        terminal.show(&event, ledger);
        ledger.record(event);
    }

    /// Prints the summary. `ending` is the error that cut the run short, if one did.
    pub fn finish(self, ending: Option<Error>) -> Ledger {
        let State { mut ledger, mut terminal } =
            self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        ledger.close(ending);
        terminal.close(&ledger);
        ledger
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prints an error that came up outside a run.
pub fn print_error(error: &Error) {
    Terminal::new(Verbosity::Quiet).print_error(error);
}

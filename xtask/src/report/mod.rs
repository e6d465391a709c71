//! Readers of the event stream: the terminal while a run lasts, and documents once it is over.

mod ci_log;
mod colours;
mod coverage;
mod diagnostics;
mod github;
mod html;
mod json;
mod junit;
mod ledger;
mod plan;
mod progress;
mod repeat;
mod summary;
mod terminal;
mod test_list;
mod text;

pub use coverage::write_files as write_coverage;
pub use github::add_to_job_summary;
pub use html::html;
pub use json::json;
pub use junit::junit;
pub use ledger::Ledger;
pub use plan::{graph as plan_graph, json as plan_json, script as plan_script};
pub use repeat::Invocation;
pub use terminal::Verbosity;
pub use test_list::test_list;
pub use text::table;

use crate::model::{Error, Event, Secrets};
use std::sync::{Mutex, MutexGuard, PoisonError};
use terminal::Terminal;

/// Takes events from any thread, shows each on the terminal, and keeps it in the ledger.
pub struct Reporter {
    state: Mutex<State>,
    secrets: Secrets,
    invocation: Option<Invocation>,
}

/// One lock covers both, so that the terminal and the ledger see events in the same order.
struct State {
    ledger: Ledger,
    terminal: Terminal,
}

impl Reporter {
    pub fn new(verbosity: Verbosity, secrets: &Secrets) -> Self {
        let state = State { ledger: Ledger::new(), terminal: Terminal::new(verbosity, secrets) };
        Self { state: Mutex::new(state), secrets: secrets.clone(), invocation: None }
    }

    /// Makes each failure end with a command that repeats it.
    pub fn repeating(self, invocation: Invocation) -> Self {
        Self { invocation: Some(invocation), ..self }
    }

    /// Leaves the summary out of a run that succeeds, since its answer is to follow.
    pub fn omit_summary(&self) {
        self.lock().terminal.omits_summary = true;
    }

    /// Tells whether the terminal shows progress, which is otherwise not worth measuring.
    pub fn is_live(&self) -> bool {
        self.lock().terminal.is_live()
    }

    pub fn handle(&self, mut event: Event) {
        let State { ledger, terminal } = &mut *self.lock();
        if let (Event::Failed { unit, failure }, Some(invocation)) = (&mut event, &self.invocation)
        {
            let command = invocation.to_repeat(ledger, *unit, failure);
            failure.repeat = command.map(|command| self.secrets.command_line(&command));
        }
        event.hide(&self.secrets);
        terminal.show(&event, ledger);
        ledger.record(event);
    }

    /// Prints the summary. `ending` is the error that cut the run short, if one did.
    pub fn finish(self, mut ending: Option<Error>) -> Ledger {
        if let Some(error) = &mut ending {
            error.hide(&self.secrets);
        }
        let State { mut ledger, mut terminal } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        ledger.close(ending);
        terminal.close(&ledger);
        ledger
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prints an error that came up outside a run.
pub fn print_error(error: &Error, secrets: &Secrets) {
    Terminal::new(Verbosity::Quiet, secrets).print_error(error);
}

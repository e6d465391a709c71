//! Readers of the event stream: the terminal while a run lasts, and documents once it is over.

mod diagnostics;
mod github;
mod html;
mod json;
mod junit;
mod ledger;
mod plan;
mod summary;
mod terminal;

pub use github::add_to_job_summary;
pub use html::html;
pub use json::json;
pub use junit::junit;
pub use ledger::Ledger;
pub use plan::{graph as plan_graph, json as plan_json, script as plan_script};
pub use terminal::Verbosity;

use crate::model::Event;
use std::sync::{Mutex, PoisonError};
use terminal::Terminal;

pub struct Reporter(Mutex<(Ledger, Terminal)>);

impl Reporter {
    pub fn new(verbosity: Verbosity) -> Self {
        Self(Mutex::new((Ledger::new(), Terminal::new(verbosity))))
    }

    pub fn is_live(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).1.is_live()
    }

    pub fn handle(&self, event: Event) {
        let (ledger, terminal) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        terminal.show(&event, ledger);
        ledger.record(event);
    }

    /// `ending` is the error that cut the run short, if one did.
    pub fn finish(self, ending: Option<crate::model::Error>) -> Ledger {
        let (mut ledger, mut terminal) =
            self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        ledger.close(ending);
        terminal.close(&ledger);
        ledger
    }
}

pub fn print_error(error: &crate::model::Error) {
    Terminal::new(Verbosity::Quiet).print_error(error);
}

/// Columns two spaces apart, those in `right` aligned to the right.
pub fn table(rows: &[Vec<String>], right: std::ops::Range<usize>) -> String {
    use console::{Alignment, measure_text_width, pad_str};
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| measure_text_width(cell))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let align =
            |column| if right.contains(&column) { Alignment::Right } else { Alignment::Left };
        let cells = row.iter().enumerate().map(|(column, cell)| {
            format!("  {}", pad_str(cell, widths[column], align(column), None))
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

//! The endings of `xtask test --list` and `--debug`, which come after their run.

use super::{ending::Ending, global::Global};
use crate::{
    model::{Event, Result},
    report,
    run::{self, Inspection},
};

pub fn print(global: &Global, inspections: Vec<Inspection>, as_json: bool) -> Result<Ending> {
    let mut tests = Vec::new();
    let mut printed = String::new();
    for inspection in inspections {
        match inspection {
            Inspection::Listed(test) => tests.push(test),
            Inspection::Printed(text) => printed.push_str(&text),
            Inspection::Debuggable(_) => {}
        }
    }
    if as_json {
        global.print_json(serde_json::json!({ "tests": tests }))
    } else if !tests.is_empty() {
        global.print(report::test_list(&tests))
    } else if !printed.is_empty() {
        global.print(printed.trim_end())
    } else {
        global.events()(Event::Note("there is no test to list".into()));
        Ok(Ending::Success)
    }
}

pub fn debug(global: &Global, inspections: Vec<Inspection>) -> Result<Ending> {
    let events = global.events();
    for inspection in inspections {
        if let Inspection::Debuggable(test) = inspection {
            events(Event::status("Debugging", format!("{}: {}", test.label, test.name)));
            run::debug(&test.session?, &events)?;
        }
    }
    Ok(Ending::Success)
}

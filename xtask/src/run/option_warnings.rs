//! Warnings about the user's options that had no effect. They are repeated on every run, though
//! CMake says its part only once. A dependency's overruled options are told only when it is built.

use super::context::Run;
use crate::{
    model::{Error, Event, UnitId},
    plan::Unit,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OptionReport {
    /// CMake never read these.
    pub unused: Vec<String>,
    /// The project forced each of these to the value beside it.
    pub overruled: Vec<(String, String)>,
}

pub fn warn_of_overruled(run: Run, unit: &Unit, report: &OptionReport) {
    for (name, value) in &report.overruled {
        let origin =
            unit.package.settings.options.get(name).and_then(|option| option.origin.as_ref());
        let message =
            format!("{} overrules {name}, and sets it to `{value}`", run.plan.label(unit));
        let warning =
            Error::input(message).at(origin).help("look for a `set` of it in the project");
        run.tell(Event::Warning(warning));
    }
}

/// A preset's option reaches every project, and is wrong only if none of them reads it. A unit
/// that wasn't built is taken to read all of its options.
pub fn warn_of_unused(run: Run, is_unused: impl Fn(UnitId, &String) -> bool) {
    let mut unused = BTreeMap::new();
    let mut used = BTreeSet::new();
    for (id, unit) in run.plan.units.iter().enumerate() {
        for (name, option) in &unit.package.settings.options {
            let Some(origin) = &option.origin else { continue };
            let place = (name, &origin.file.name, origin.span.start);
            if is_unused(id, name) {
                unused.entry(place).or_insert((origin, unit.name()));
            } else {
                used.insert(place);
            }
        }
    }
    unused.retain(|place, _| !used.contains(place));
    for ((name, ..), (origin, package)) in unused {
        let warning = Error::input(format!("`{package}` never reads the option `{name}`"))
            .at(origin)
            .help("check its spelling and case against the project's CMakeLists.txt");
        run.tell(Event::Warning(warning));
    }
}

//! The names that `--target` is given.

use crate::{
    model::{Error, Result},
    plan::Unit,
    run::{
        context::Run,
        output::Outputs,
        project_state::{BuildRules, Extent},
    },
};
use std::collections::BTreeSet;

/// Every project has this target, though CMake lists it for none.
const ALL: &str = "all";

/// Returns those of the named targets that a project has.
pub fn named_in(run: Run, rules: &BuildRules) -> Extent {
    let is_its = |name: &&String| *name == ALL || rules.targets.contains_key(*name);
    Extent {
        is_whole: false,
        targets: run.options.targets.iter().filter(is_its).cloned().collect(),
    }
}

/// A target may be in any of the run's projects, and only their configures show which.
pub fn require_targets(run: Run, outputs: &Outputs) -> Result<()> {
    let mut known = BTreeSet::from([ALL]);
    let is_required =
        |unit: &Unit| unit.variants.iter().any(|index| !run.plan.variants[*index].allow_failure);
    for (id, unit) in run.plan.units.iter().enumerate() {
        match outputs.project_state(id) {
            Some(state) => known.extend(state.rules.targets.keys().map(String::as_str)),
            // It has failed the run, which is told already.
            None if unit.as_project().is_some() && is_required(unit) => return Ok(()),
            None => {}
        }
    }
    let Some(name) = run.options.targets.iter().find(|name| !known.contains(name.as_str())) else {
        return Ok(());
    };
    let error = Error::unknown("target", name, &known);
    Err(match name.as_str() {
        "install" => error.help("run `xtask build --until install`"),
        "test" => error.help("run `xtask test`"),
        "clean" => error.help("run `xtask clean`"),
        _ if run.plan.units.iter().any(|unit| unit.name() == name) => {
            error.help(format!("that is a package; build it with `--only {name}`"))
        }
        _ => error,
    })
}

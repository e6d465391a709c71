//! How long packages took to build on this host, so that the longest chain can start first.

use crate::{
    files,
    model::UnitId,
    plan::{Plan, Task, Unit, Work},
    run::context::Run,
    store::Store,
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, time::Duration};

pub struct Durations {
    file: Utf8PathBuf,
    /// Each package's name maps to its last real build, in milliseconds.
    by_package: BTreeMap<String, u64>,
}

impl Durations {
    pub fn read(store: &Store) -> Self {
        let file = store.host_cache_file("durations");
        Self { by_package: files::read_json(&file).unwrap_or_default(), file }
    }

    /// A project's first task stands for its whole build, since the others follow it at once.
    pub fn expected_cost(&self, run: Run, task: &Task) -> u64 {
        let unit = &run.plan.units[task.unit];
        match task.work {
            Work::BuildDependency(_) | Work::Configure(_) => match self.by_package.get(unit.name())
            {
                Some(milliseconds) => *milliseconds,
                None => guess_cost(run, unit),
            },
            Work::Build(_) | Work::BuildTargets(_) | Work::BuildForTests(_) | Work::Install(_) => 0,
            Work::Fetch(_) | Work::Discover(_) | Work::Check(_) | Work::Test(..) => 1,
        }
    }

    pub fn update(mut self, plan: &Plan, build_times: &BTreeMap<UnitId, Duration>) {
        let mut has_changed = false;
        for (unit, time) in build_times {
            let name = plan.units[*unit].name();
            let milliseconds = time.as_millis() as u64;
            // A cache hit or a no-op says nothing of how long a build takes.
            let least = self.by_package.get(name).map_or(1_000, |old| old / 4);
            if milliseconds > least {
                self.by_package.insert(name.into(), milliseconds);
                has_changed = true;
            }
        }
        if has_changed {
            let _ = files::write_json(&self.file, &self.by_package);
        }
    }
}

/// Packages that were never built count nearly alike, but the one with more files goes later: as
/// the last build left, it is the likelier to keep every core busy.
fn guess_cost(run: Run, unit: &Unit) -> u64 {
    let breadth = unit.source.as_ref().map_or(0, |source| run.sources().listing_size(source));
    10_000 - u64::from(breadth.checked_ilog2().unwrap_or(0))
}

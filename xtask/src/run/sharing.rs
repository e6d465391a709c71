//! Giving a plan's dependencies to others: through the remote, or in a file.

use super::{Run, Shared, dependency};
use crate::{
    files,
    model::{Error, ErrorKind, Event, Outcome, Result, Role, count},
    remote::{Export, Pushed, Remote},
    source::FetchRequest,
    store::{Entry, Lookup, Record},
};
use bytesize::ByteSize;
use camino::Utf8Path;
use std::collections::BTreeMap;

/// Under `--push`. The builds were right whatever the remote does, so its faults are warnings.
pub(super) fn push_after_run(shared: &Shared) -> Result<()> {
    let Some(remote) =
        shared.run.remote.filter(|remote| shared.run.options.push && !remote.has_failed())
    else {
        return Ok(());
    };
    let mut entries =
        shared.units.iter().filter_map(|status| status.installed.get()?.entry.as_ref());
    // What was built in spite of the remote may be there, but damaged.
    match entries.try_for_each(|(entry, outcome)| {
        shared.run.push_one(remote, &entry.record, *outcome == Outcome::Built).map(drop)
    }) {
        Err(error) if error.kind != ErrorKind::Interrupted => {
            (shared.run.events)(Event::Warning(error))
        }
        result => return result,
    }
    Ok(())
}

impl Run<'_> {
    /// The valid entries of the plan's dependencies, each after those beneath it. Those not built
    /// are warned of.
    fn built_entries(self) -> Vec<Entry> {
        let mut entries: BTreeMap<usize, Entry> = BTreeMap::new();
        for (id, unit) in self
            .plan
            .units
            .iter()
            .enumerate()
            .filter(|(_, unit)| unit.package.role == Role::Dependency)
        {
            let transitive_deps = unit
                .needs
                .iter()
                .map(|(name, id)| Some((name.clone(), entries.get(id)?.record.reference())));
            match transitive_deps
                .collect::<Option<_>>()
                .map(|transitive_deps| dependency::look_up(self, unit, transitive_deps))
            {
                Some(Lookup::Hit(entry)) => drop(entries.insert(id, *entry)),
                _ => (self.events)(Event::Warning(
                    Error::input(format!("{} isn't built as it is now set", self.plan.label(unit)))
                        .help("build it first, and choose the same presets here"),
                )),
            }
        }
        entries.into_values().collect()
    }

    fn push_one(self, remote: &Remote, record: &Record, distrust: bool) -> Result<Pushed> {
        let pushed = remote.push(record, distrust)?;
        if let Pushed::Bytes(size) = pushed {
            (self.events)(Event::status(
                "Pushed",
                format!("{} ({}) to {}", record.package, ByteSize(size), remote.name()),
            ));
        }
        Ok(pushed)
    }

    pub fn push(self, remote: &Remote) -> Result<()> {
        let entries = self.built_entries();
        if entries.is_empty()
            && self.plan.units.iter().any(|unit| unit.package.role == Role::Dependency)
        {
            return Err(Error::input("there is nothing to push")
                .help("give the `--preset` or `--matrix` that you built"));
        }
        let pushed = entries
            .iter()
            .map(|entry| self.push_one(remote, &entry.record, true))
            .collect::<Result<Vec<_>>>()?;
        let present = pushed.iter().filter(|pushed| **pushed == Pushed::Needless).count();
        let text = format!(
            "{} pushed, and {present} already in {}",
            count(pushed.len() - present, "entry"),
            remote.name()
        );
        (self.events)(Event::status("Finished", text));
        Ok(())
    }

    /// Sources that aren't in the store are fetched.
    pub fn export(self, file: &Utf8Path) -> Result<()> {
        let (entries, mut sources) = (self.built_entries(), BTreeMap::new());
        for (unit, source) in
            self.plan.units.iter().filter_map(|unit| Some((unit, unit.source.as_ref()?)))
        {
            let request =
                FetchRequest { package: &unit.package.name, unit: None, log: None, deadline: None };
            sources.insert(source.id(), self.sources().obtain(source, request)?);
        }
        let export = Export {
            entries: entries.iter().map(|entry| &entry.record).collect(),
            sources: &sources,
        };
        files::rewrite_with(file, |draft| export.write(self.store, draft, self.cancel))?;
        let text = format!(
            "{} and {} to {file}, {}",
            count(entries.len(), "entry"),
            count(sources.len(), "source"),
            ByteSize(fs_err::metadata(file)?.len())
        );
        (self.events)(Event::status("Exported", text));
        Ok(())
    }
}

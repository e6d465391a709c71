//! Giving a plan's dependencies to others: through the remote, or in a file.

use super::{content, context::Run, freshness::DependencyQuery, output::Outputs};
use crate::{
    files,
    model::{Error, ErrorKind, Event, Outcome, Result, UnitId, count},
    plan::Unit,
    remote::{Export, Pushed, Remote},
    source::FetchRequest,
    store::{Entry, EntryRef, Lookup, Record},
};
use bytesize::ByteSize;
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

/// The builds were right whatever the remote does, so its faults are only warnings here.
pub fn push_after_run(run: Run, outputs: &Outputs) -> Result<()> {
    let Some(remote) = run.remote.filter(|remote| !remote.has_failed()) else { return Ok(()) };
    for provided in outputs.dependencies.values() {
        if let Err(error) = check_holds_no_secret(run, &provided.entry.record) {
            run.tell(Event::Warning(error));
            continue;
        }
        // What was built in spite of the remote may be there, but damaged.
        let distrust_remote = provided.outcome == Outcome::Built;
        match push_one(run, remote, &provided.entry.record, distrust_remote) {
            Ok(_) => {}
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                run.tell(Event::Warning(error));
                break;
            }
        }
    }
    Ok(())
}

pub fn push(run: Run, remote: &Remote) -> Result<()> {
    let entries = built_entries(run);
    if entries.is_empty() && run.plan.units.iter().any(|unit| unit.as_dependency().is_some()) {
        return Err(Error::input("there is nothing to push")
            .help("give the `--preset` or `--matrix` that you built"));
    }
    let mut pushed = 0;
    let mut present = 0;
    for entry in &entries {
        check_holds_no_secret(run, &entry.record)?;
        match push_one(run, remote, &entry.record, true)? {
            Pushed::Bytes(_) => pushed += 1,
            Pushed::Needless => present += 1,
        }
    }
    let text =
        format!("{} pushed, and {present} already in {}", count(pushed, "entry"), remote.name());
    run.tell(Event::status("Finished", text));
    Ok(())
}

fn push_one(run: Run, remote: &Remote, record: &Record, distrust_remote: bool) -> Result<Pushed> {
    let pushed = remote.push(record, distrust_remote)?;
    if let Pushed::Bytes(size) = pushed {
        let text = format!("{} ({}) to {}", record.package, ByteSize(size), remote.name());
        run.tell(Event::status("Pushed", text));
    }
    Ok(pushed)
}

/// A build may copy an option into a header or a program, which then mustn't leave the machine.
fn check_holds_no_secret(run: Run, record: &Record) -> Result<()> {
    for name in record.files.files() {
        let file = record.prefix.join(name);
        if !files::on_disk(&file).is_symlink()
            && let Some(secret) = run.secret_in(&file)?
        {
            let package = &record.package;
            let message =
                format!("`{package}` isn't shared, as its {name} holds the value of {secret}");
            return Err(Error::input(message).help(
                "keep the secret out of what it installs, or rename it if it is not a secret",
            ));
        }
    }
    Ok(())
}

/// Writes the built dependencies and all sources to one file, fetching those that aren't stored.
pub fn export(run: Run, file: &Utf8Path) -> Result<()> {
    let mut sources = BTreeMap::new();
    for unit in &run.plan.units {
        let Some(source) = &unit.source else { continue };
        let request = FetchRequest::of(unit.name());
        sources.insert(source.id(), run.sources().obtain(source, request)?);
    }
    // Phases mean nothing to whoever reads this command's events.
    let events = |event| {
        if matches!(event, Event::Status { .. } | Event::Note(_) | Event::Warning(_)) {
            run.tell(event);
        }
    };
    for fetched in content::discover(Run { events: &events, ..run })? {
        let source = fetched.source(run.root);
        let package = &fetched.content.name;
        let request = FetchRequest::of(package);
        sources.insert(source.id(), run.obtain_content(&source, request)?);
    }
    let entries = built_entries(run);
    for entry in &entries {
        check_holds_no_secret(run, &entry.record)?;
    }
    let records = entries.iter().map(|entry| &entry.record).collect();
    let export = Export { entries: records, sources: &sources };
    files::rewrite_with(file, |draft| export.write(run.store, draft, run.cancel))?;

    let text = format!(
        "{} and {} to {file}, {}",
        count(entries.len(), "entry"),
        count(sources.len(), "source"),
        ByteSize(fs_err::metadata(file)?.len())
    );
    run.tell(Event::status("Exported", text));
    Ok(())
}

/// Returns the valid entries of the plan's dependencies, each once and after those that it needs.
/// A dependency that has none gets a warning.
fn built_entries(run: Run) -> Vec<Entry> {
    let mut references: BTreeMap<UnitId, EntryRef> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let mut entries = Vec::new();
    for (id, unit) in run.plan.units.iter().enumerate() {
        if unit.as_dependency().is_none() {
            continue;
        }
        let Some(entry) = valid_entry(run, unit, &references) else {
            let warning = Error::input(format!(
                "{} hasn't been built with these settings",
                run.plan.label(unit)
            ));
            run.tell(Event::Warning(
                warning.help("build it first, and choose the same presets here"),
            ));
            continue;
        };
        references.insert(id, entry.record.reference());
        if seen.insert(entry.record.entry.clone()) {
            entries.push(entry);
        }
    }
    entries
}

fn valid_entry(run: Run, unit: &Unit, references: &BTreeMap<UnitId, EntryRef>) -> Option<Entry> {
    let mut deps = BTreeMap::new();
    for (name, id) in &unit.transitive_deps {
        deps.insert(name.clone(), references.get(id)?.clone());
    }
    match (DependencyQuery { run, unit, key: &unit.as_dependency()?.key, deps }).look_up() {
        Lookup::Hit(entry) => Some(*entry),
        Lookup::Miss(_) => None,
    }
}

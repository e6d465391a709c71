use super::{
    ending::Ending,
    global::Global,
    paths::{current_folder, output_file},
    selection_args::SelectionArgs,
};
use crate::{
    config,
    engine::{Workspace, size_limit_from_environment},
    files,
    model::{Digest, Error, Event, Phase, Result, count},
    plan::Unit,
    remote::{self, Imported},
    report,
    run::{self, Options},
    source::{self, PinMode, Sources},
    store::{DEFAULT_SIZE_LIMIT, Limits, SizeLimit, Store, Stored, StoredKind},
};
use bytesize::ByteSize;
use camino::Utf8Path;
use serde::Serialize;
use std::{
    collections::BTreeSet,
    time::{Duration, UNIX_EPOCH},
};

/// Manage the store, which caches built dependencies and their sources
#[derive(clap::Subcommand)]
pub enum Cache {
    /// List entries, sources and saved results, with their sizes and last use
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Read every stored file, and compare it with its record
    Verify,
    /// Remove garbage, and then the least recently used until the store is within its limits
    Gc {
        /// The size to get under, such as 10GiB [default: the limit that builds keep]
        #[arg(long, value_name = "SIZE", value_parser = |text: &str| config::size(text))]
        max_size: Option<u64>,
        /// Remove what wasn't used for this long, such as 30d
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        max_age: Option<Duration>,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Print one key for all the chosen variants' dependencies, for a CI system's own cache
    Key {
        /// Fail if xtask.lock lacks a pin
        #[arg(long)]
        locked: bool,
        #[command(flatten)]
        selection_args: SelectionArgs,
    },
    /// Write the chosen variants' built dependencies to the remote cache
    Push(SelectionArgs),
    /// Write the chosen variants' built dependencies and their sources to one file
    Export {
        file: String,
        #[command(flatten)]
        selection_args: SelectionArgs,
    },
    /// Add what an exported file holds to the store
    Import { file: String },
}

impl Cache {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let store = Store::locate(&current_folder()?)?;
        match self {
            Self::List { json: true } => global.print_json(listing(&store, &store.contents())),
            Self::List { json: false } => list(&store, global),
            Self::Verify => verify(&store, global),
            Self::Gc { max_size, max_age, dry_run } => {
                let workspace = match global.workspace() {
                    Ok(workspace) => Some(workspace),
                    // Its limit may be far above the default.
                    Err(error) if max_size.is_none() && has_manifest(global)? => return Err(error),
                    // The store can be trimmed from anywhere.
                    Err(_) => None,
                };
                let size = size_limit(max_size, workspace.as_ref())?;
                gc(&store, Limits { size, age: max_age }, dry_run, global)
            }
            Self::Key { locked, selection_args } => key(&selection_args, locked, global),
            Self::Push(selection_args) => push(&selection_args, global),
            Self::Export { file, selection_args } => export(&file, &selection_args, global),
            Self::Import { file } => import(&store, &file, global),
        }
    }
}

#[derive(Serialize)]
struct Listing<'a> {
    folder: &'a Utf8Path,
    items: Vec<ListedItem<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct ListedItem<'a> {
    kind: StoredKind,
    name: &'a str,
    package: &'a str,
    size: u64,
    last_used: String,
}

fn listing<'a>(store: &'a Store, contents: &'a [Stored]) -> Listing<'a> {
    let items = contents.iter().map(|stored| ListedItem {
        kind: stored.kind,
        name: &stored.name,
        package: &stored.package,
        size: stored.size,
        last_used: humantime::format_rfc3339_seconds(stored.last_used.max(UNIX_EPOCH)).to_string(),
    });
    Listing { folder: store.root(), items: items.collect() }
}

fn list(store: &Store, global: &Global) -> Result<Ending> {
    let contents = store.contents();
    if !contents.is_empty() {
        global.print(table(&contents))?;
    }
    global.print(format_args!("{} in {}", total(&contents), store.root()))
}

fn verify(store: &Store, global: &Global) -> Result<Ending> {
    let contents = store.contents();
    let mut damaged = Vec::new();
    for record in store.records() {
        if let Some(damage) = store.verify(&record) {
            damaged.push(format!("{}: {damage}", record.entry));
        }
    }
    for stored in &contents {
        if stored.kind == StoredKind::Source
            && let Some(damage) = source::verify(store, &stored.name)
        {
            damaged.push(format!("the source of {}: {damage}", stored.package));
        }
        if stored.is_saved_work()
            && store.saved(&stored.name).is_some_and(|saved| !store.verify_saved(&saved))
        {
            damaged.push(format!("{}: a saved file is missing or altered", stored.name));
        }
    }
    if damaged.is_empty() {
        global.events()(Event::status("Verified", total(&contents)));
        return Ok(Ending::Success);
    }
    global.print(damaged.join("\n"))?;
    Err(Error::failed(format!("the store holds {}", count(damaged.len(), "damaged item")))
        .help("no build will use them: the next that needs one makes it again"))
}

fn has_manifest(global: &Global) -> Result<bool> {
    let holds_one = |folder: &Utf8Path| folder.join(config::FILE_NAME).exists();
    Ok(global.manifest.is_some() || current_folder()?.ancestors().any(holds_one))
}

fn size_limit(typed: Option<u64>, workspace: Option<&Workspace>) -> Result<SizeLimit<'_>> {
    match (typed, workspace) {
        (Some(bytes), _) => Ok(SizeLimit { bytes, checkout: None }),
        (None, Some(workspace)) => workspace.size_limit(),
        (None, None) => Ok(size_limit_from_environment()?
            .unwrap_or(SizeLimit { bytes: DEFAULT_SIZE_LIMIT, checkout: None })),
    }
}

fn gc(store: &Store, limits: Limits, dry_run: bool, global: &Global) -> Result<Ending> {
    let removed = store.gc(limits, dry_run, &global.cancel)?;
    if !removed.is_empty() {
        global.print(table(&removed))?;
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    global.events()(Event::status(verb, total(&removed)));
    Ok(Ending::Success)
}

fn key(selection_args: &SelectionArgs, locked: bool, global: &Global) -> Result<Ending> {
    let mode = if locked { PinMode::Locked } else { PinMode::Add };
    let (_, plan) = selection_args.plan_with_keys(global, mode)?;
    let digests: BTreeSet<Digest> = plan.units.iter().filter_map(Unit::digest_of_inputs).collect();
    global.print(Digest::of_parts(digests.iter().map(Digest::short)).short())
}

fn push(selection_args: &SelectionArgs, global: &Global) -> Result<Ending> {
    let (workspace, plan) = selection_args.plan_with_keys(global, PinMode::Look)?;
    let remote = workspace.required_remote(false)?;
    run::push(workspace.run(&plan, &Options::default(), &global.events()), remote)?;
    Ok(Ending::Success)
}

/// Sources can be carried even from a machine on which nothing can be built.
fn export(typed: &str, selection_args: &SelectionArgs, global: &Global) -> Result<Ending> {
    let file = output_file(typed)?;
    let (workspace, plan) = selection_args.plan(global, Phase::Install, PinMode::Add)?;
    let options = Options { pin_mode: PinMode::Add, ..Options::default() };
    run::export(workspace.run(&plan, &options, &global.events()), &file)?;
    Ok(Ending::Success)
}

fn import(store: &Store, typed: &str, global: &Global) -> Result<Ending> {
    let cwd = current_folder()?;
    let events = global.events();
    let sources = Sources {
        store,
        root: &cwd,
        offline: true,
        events: &events,
        cancel: &global.cancel,
        secrets: &global.secrets,
    };
    let Imported { entries, sources } = remote::import(sources, &files::user_path(&cwd, typed))?;
    let text = format!("{} and {}", count(entries, "entry"), count(sources, "source"));
    events(Event::status("Imported", text));
    Ok(Ending::Success)
}

fn table(items: &[Stored]) -> String {
    let mut rows = Vec::new();
    for stored in items {
        rows.push(vec![
            stored.kind.to_string(),
            stored.package.clone(),
            stored.name.clone(),
            ByteSize(stored.size).to_string(),
            format!("{} ago", rough_age(stored.last_used.elapsed().unwrap_or_default())),
        ]);
    }
    report::table(&rows, 3..5)
}

fn rough_age(age: Duration) -> String {
    let seconds = age.as_secs() as usize;
    for (length, unit) in [(86_400, "day"), (3_600, "hour"), (60, "minute")] {
        if seconds >= length {
            return count(seconds / length, unit);
        }
    }
    count(seconds, "second")
}

fn total(items: &[Stored]) -> String {
    let of_kind = |kind| items.iter().filter(|stored| stored.kind == kind).count();
    let entries = count(of_kind(StoredKind::Entry), "entry");
    let sources = count(of_kind(StoredKind::Source), "source");
    let size = ByteSize(Stored::total_size(items));
    match items.iter().filter(|stored| stored.is_saved_work()).count() {
        0 => format!("{entries} and {sources}, {size}"),
        saved => format!("{entries}, {sources} and {}, {size}", count(saved, "saved result")),
    }
}

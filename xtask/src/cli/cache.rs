use super::{
    Ending, Global,
    arguments::{SelectionArgs, output_file},
    current_folder, print, print_json,
};
use crate::{
    config,
    engine::size_limit_from_environment,
    files,
    model::{Digest, Error, Event, Phase, Result, count},
    remote::{self, Imported},
    report,
    run::Options,
    source::{self, PinMode},
    store::{DEFAULT_SIZE_LIMIT, Limits, Store, Stored, StoredKind},
};
use bytesize::ByteSize;
use serde_json::json;
use std::{collections::BTreeSet, time::Duration};

/// Look after the store of built dependencies and their sources
#[derive(clap::Subcommand)]
pub enum Cache {
    /// List entries and sources, with their sizes and last use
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
        let (cwd, options, events) =
            (current_folder()?, Options::until(Phase::Install), global.events());
        let store = Store::locate(&cwd)?;
        match self {
            Self::List { json } => list(&store, json),
            Self::Verify => verify(&store, global),
            Self::Gc { max_size, max_age, dry_run } => {
                let usual = || {
                    global.workspace().map_or_else(
                        |_| Ok(size_limit_from_environment()?.unwrap_or(DEFAULT_SIZE_LIMIT)),
                        |workspace| workspace.size_limit(),
                    )
                };
                let removed = store.gc(
                    Limits { size: max_size.map_or_else(usual, Ok)?, age: max_age },
                    dry_run,
                    &global.cancel,
                )?;
                if !removed.is_empty() {
                    print(table(&removed))?;
                }
                global.events()(Event::status(
                    if dry_run { "Would remove" } else { "Removed" },
                    total(&removed),
                ));
                Ok(None)
            }
            Self::Key { locked, selection_args } => {
                let (_, plan) = selection_args.with_keys(
                    global,
                    &options,
                    if locked { PinMode::Locked } else { PinMode::Add },
                )?;
                let keys: BTreeSet<String> =
                    plan.units.iter().filter_map(|unit| unit.shown_key()).collect();
                print(Digest::of_parts(keys).short())
            }
            Self::Push(selection_args) => {
                let (workspace, plan) =
                    selection_args.with_keys(global, &options, PinMode::Look)?;
                workspace
                    .run(&plan, &options, &events)
                    .push(workspace.required_remote(false)?)
                    .map(|()| None)
            }
            Self::Export { file, selection_args } => {
                // Sources can be carried even where nothing can be built.
                let (file, workspace) = (output_file(&file)?, global.workspace()?);
                let plan = workspace.plan(
                    &selection_args.selection()?,
                    &options,
                    &|_| PinMode::Add,
                    &events,
                )?;
                workspace.run(&plan, &options, &events).export(&file).map(|()| None)
            }
            Self::Import { file } => {
                let sources = source::Sources {
                    store: &store,
                    root: &cwd,
                    offline: true,
                    events: &events,
                    cancel: &global.cancel,
                };
                let Imported { entries, sources } =
                    remote::import(sources, &files::user_path(&cwd, &file))?;
                events(Event::status(
                    "Imported",
                    format!("{} and {}", count(entries, "entry"), count(sources, "source")),
                ));
                Ok(None)
            }
        }
    }
}

fn list(store: &Store, as_json: bool) -> Result<Ending> {
    let contents = store.contents();
    if as_json {
        let row = |stored: &Stored| {
            let last_used =
                humantime::format_rfc3339_seconds(stored.last_used.max(std::time::UNIX_EPOCH))
                    .to_string();
            json!({ "kind": stored.kind, "name": stored.name, "package": stored.package, "size": stored.size, "last-used": last_used })
        };
        return print_json(
            json!({ "folder": store.root(), "items": contents.iter().map(row).collect::<Vec<_>>() }),
        );
    }
    let rows = if contents.is_empty() { String::new() } else { table(&contents) + "\n" };
    print(format_args!("{rows}{} in {}", total(&contents), store.root()))
}

fn verify(store: &Store, global: &Global) -> Result<Ending> {
    let contents = store.contents();
    let entries = store.records().into_iter().map(|record| (store.verify(&record), record.entry));
    let sources = contents.iter().filter(|stored| stored.kind == StoredKind::Source);
    let sources = sources.map(|stored| {
        (source::verify(store, &stored.name), format!("the source of {}", stored.package))
    });
    let damaged: Vec<String> = entries
        .chain(sources)
        .filter_map(|(damage, name)| Some(format!("{name}: {}", damage?)))
        .collect();
    if damaged.is_empty() {
        global.events()(Event::status("Verified", total(&contents)));
        return Ok(None);
    }
    print(damaged.join("\n"))?;
    Err(Error::failed(format!("the store holds {}", count(damaged.len(), "damaged item")))
        .help("no build will use them: the next that needs one makes it again"))
}

fn table(items: &[Stored]) -> String {
    let row = |stored: &Stored| {
        let age = stored.last_used.elapsed().unwrap_or_default().as_secs();
        let (length, unit) = [(86_400, "day"), (3_600, "hour"), (60, "minute")]
            .into_iter()
            .find(|(length, _)| age >= *length)
            .unwrap_or((1, "second"));
        let ago = format!("{} ago", count((age / length) as usize, unit));
        vec![
            stored.kind.to_string(),
            stored.package.clone(),
            stored.name.clone(),
            ByteSize(stored.size).to_string(),
            ago,
        ]
    };
    report::table(&items.iter().map(row).collect::<Vec<_>>(), 3..5)
}

fn total(items: &[Stored]) -> String {
    let of_kind = |kind| items.iter().filter(|stored| stored.kind == kind).count();
    let size = ByteSize(items.iter().map(|stored| stored.size).fold(0, u64::saturating_add));
    format!(
        "{} and {}, {size}",
        count(of_kind(StoredKind::Entry), "entry"),
        count(of_kind(StoredKind::Source), "source")
    )
}

//! A GitHub Actions workflow. It asks nothing of the compilers, so that `--check` agrees on every
//! machine.

mod artifacts;
mod job;
mod yaml;

use crate::{
    config::{
        CiSettings, CompilerName, FILE_NAME, Machine, Manifest, Overrides, Settings, Superseded,
        Trigger, Variant,
    },
    model::{Digest, Result, shell_join},
    plan::Planner,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};
use yaml::{Yaml, map, patterns, raw};

const HEADING: &str = "# Written by `xtask ci github";

pub struct Workflow {
    pub file: Utf8PathBuf,
    pub text: String,
    /// What writes it again.
    pub command: String,
}

/// The machine that a job will run on, whose compilers can't be asked.
struct Runner {
    is_mac: bool,
}

impl Machine for Runner {
    fn os(&self) -> &str {
        if self.is_mac { "macos" } else { "linux" }
    }

    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}

/// What all jobs have in common.
struct Common<'a> {
    ci: &'a CiSettings,
    root: &'a Utf8Path,
    /// The manifest's folder, from the top of the repository.
    folder: &'a Utf8Path,
    /// The manifest's name, if it isn't the usual one.
    manifest: Option<&'a str>,
}

impl Workflow {
    pub fn new(
        manifest: &Manifest,
        variants: &[String],
        presets: &[String],
        matrices: &[String],
    ) -> Result<Self> {
        let (ci, root) = (manifest.ci()?, &manifest.root);
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let common = Common {
            ci: &ci,
            root,
            folder: root.strip_prefix(top).unwrap_or(root),
            manifest: manifest
                .file
                .as_deref()
                .and_then(Utf8Path::file_name)
                .filter(|name| *name != FILE_NAME),
        };
        let (mut jobs, mut ids) = (map([]), BTreeSet::new());
        for name in variants {
            let (variant, packages) = resolve(manifest, name)?;
            let mut id = identifier(&variant.folder);
            if !ids.insert(id.to_lowercase()) {
                id = format!("{id}-{}", &Digest::of(name).short()[..6]);
            }
            jobs = jobs.with(&id, job::job(&common, &variant, &id, &packages)?);
        }

        let chosen = matrices
            .iter()
            .chain(presets)
            .map(|name| format!("-{}", identifier(name)))
            .collect::<String>();
        let stem: String = format!("xtask{chosen}").chars().take(100).collect();
        let permissions = ci
            .permissions
            .iter()
            .fold(map([]), |rows, (scope, level)| rows.with(scope, raw(level)));
        let permissions = if ci.permissions.contains_key("contents") {
            permissions
        } else {
            permissions.with("contents", raw("read"))
        };
        let steps = map([("shell", raw("bash"))]).with(
            "working-directory",
            common.folder.file_name().map(|_| yaml::text(common.folder.as_str())),
        );
        let document = map([
            ("name", Yaml::Quoted(ci.name.clone().unwrap_or_else(|| stem.clone()))),
            ("on", triggers(&ci)),
            ("permissions", permissions),
        ])
        .with("concurrency", concurrency(&stem, ci.cancel))
        .with("defaults", map([("run", steps)]))
        .with("jobs", jobs);

        let flags = [
            ("--manifest", common.manifest.map(String::from).as_slice()),
            ("--matrix", matrices),
            ("--preset", presets),
        ]
        .map(|(flag, values)| {
            values.iter().flat_map(|value| [flag.to_owned(), value.clone()]).collect::<Vec<_>>()
        });
        let command = shell_join(
            ["xtask", "ci", "github"].map(String::from).into_iter().chain(flags.concat()),
        );
        let heading =
            command.replace(|c: char| c.is_control() || (c.is_whitespace() && c != ' '), " ");
        let text = format!(
            "# Written by `{heading}`. To change it, edit the manifest and run that again.\n{}",
            document.document()
        );
        Ok(Self { file: top.join(format!(".github/workflows/{stem}.yml")), text, command })
    }

    pub fn is_generated(text: &str) -> bool {
        text.starts_with(HEADING)
    }
}

/// With the system packages, by each package manager that its runners may have. They decide `os`
/// conditions.
fn resolve(manifest: &Manifest, name: &str) -> Result<(Variant, BTreeMap<&'static str, String>)> {
    let on = |is_mac| manifest.resolve(name, &Overrides::default(), &Runner { is_mac });
    let (variant, mut packages) = (on(false)?, BTreeMap::new());
    Planner::check(&variant)?;
    for labels in [&variant.ci.runs_on, &variant.ci.fork_runs_on]
        .into_iter()
        .filter(|labels| !labels.is_empty())
    {
        let has = |word: &str| labels.iter().any(|label| label.to_lowercase().contains(word));
        let managers: &[&str] = match () {
            () if has("macos") => &["brew"],
            () if has("ubuntu") => &["apt"],
            () => &["apt", "dnf"],
        };
        let named = on(has("macos"))?.system_packages(&[]);
        packages.extend(managers.iter().filter_map(|manager| {
            Some((*manager, shell_join(named.get(*manager).filter(|names| !names.is_empty())?)))
        }));
    }
    Ok((variant, packages))
}

/// Fit for a job's id, an artifact's name and a file's. YAML reads none of these as anything but a
/// string.
fn identifier(name: &str) -> String {
    let safe: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
        .take(80)
        .collect();
    let is_word = safe.starts_with(|c: char| c.is_ascii_alphabetic())
        && !["true", "false", "null"].contains(&safe.to_lowercase().as_str());
    if is_word { safe } else { format!("_{safe}") }
}

fn triggers(ci: &CiSettings) -> Yaml {
    let filters = || {
        let lists =
            [("branches", &ci.branches), ("paths", &ci.paths), ("paths-ignore", &ci.paths_ignore)];
        lists
            .into_iter()
            .fold(map([]), |rows, (key, items)| rows.with(key, patterns(items).unless_empty()))
    };
    // Taking a blocking label off must start a run, and putting one on must turn the check red.
    let types = || {
        (!ci.blocking_labels.is_empty())
            .then(|| raw("[opened, reopened, synchronize, labeled, unlabeled]"))
    };
    let on = ci.triggers.iter().fold(map([]), |on, trigger| match trigger {
        Trigger::Push => on.with("push", filters()),
        Trigger::PullRequest => on.with("pull_request", filters().with("types", types())),
        Trigger::MergeQueue => on.with("merge_group", map([])),
        Trigger::Manual => on.with("workflow_dispatch", map([])),
    });
    let lines = ci.schedule.iter().map(|line| map([("cron", Yaml::Quoted(line.clone()))]));
    on.with("schedule", Yaml::List(lines.collect()).unless_empty())
}

/// By file and not by name, which a manifest's workflows may share.
fn concurrency(stem: &str, cancel: Superseded) -> Option<Yaml> {
    let subject = match cancel {
        Superseded::All => "github.ref",
        Superseded::PullRequests => "github.event.pull_request.number || github.run_id",
        Superseded::None => return None,
    };
    Some(map([
        ("group", raw(format!("{stem}-${{{{ {subject} }}}}"))),
        ("cancel-in-progress", raw(true)),
    ]))
}

fn expression(source: &str) -> Yaml {
    Yaml::Quoted(format!("${{{{ {source} }}}}"))
}

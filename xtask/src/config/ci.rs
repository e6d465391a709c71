//! The `[ci]` table and presets' `ci`, as types.

use super::{
    Manifest,
    merge::merge,
    reader::Reader,
    tree::Node,
    vocabulary::{CI_JOB, Shape},
};
use crate::model::{Error, Origin, Result, Template, words};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

words!(Trigger { Push = "push", PullRequest = "pull-request", MergeQueue = "merge-queue", Manual = "manual" });
words!(Superseded { All = "all", PullRequests = "pull-requests", None = "none" });

pub struct CiSettings {
    pub name: Option<String>,
    pub triggers: BTreeSet<Trigger>,
    pub schedule: Vec<String>,
    pub branches: Vec<String>,
    pub paths: Vec<String>,
    pub paths_ignore: Vec<String>,
    pub cancel: Superseded,
    pub permissions: BTreeMap<String, String>,
    pub blocking_labels: Vec<String>,
    pub repository: Option<String>,
    pub submodules: bool,
    pub history: bool,
    pub install: Vec<String>,
    pub secrets: Vec<String>,
    pub push: bool,
}

#[derive(Clone, Debug)]
pub struct CiJob {
    pub runs_on: Vec<String>,
    pub fork_runs_on: Vec<String>,
    pub timeout: Option<Duration>,
    pub repeat: usize,
    pub artifacts: Vec<(Template, Origin)>,
    pub cache: bool,
}

impl Manifest {
    pub fn ci(&self) -> Result<CiSettings> {
        let reader = self.top_reader();
        let texts = |key| reader.distinct(key, Reader::text);
        if let (Some(_), Some(second)) =
            (self.top.find("ci.paths"), self.top.find("ci.paths-ignore"))
        {
            let error = Error::input("a workflow can't have both `paths` and `paths-ignore`")
                .at(&second.origin);
            return Err(error.help("keep `paths`, and put a `!` in front of those to ignore"));
        }
        let permission = |(scope, node): (&String, &Node)| {
            let scope = permission_scope(scope).map_err(|error| error.at(&node.origin))?;
            Ok((scope, reader.on(node).text()?.to_lowercase()))
        };
        let settings = CiSettings {
            name: reader.one("ci.name", Reader::text)?.filter(|name| !name.trim().is_empty()),
            triggers: match self.top.find("ci.on") {
                Some(_) => reader.many("ci.on", Reader::word)?,
                None => [Trigger::Push, Trigger::PullRequest].into(),
            },
            schedule: reader.distinct("ci.schedule", cron)?,
            branches: texts("ci.branches")?,
            paths: texts("ci.paths")?,
            paths_ignore: texts("ci.paths-ignore")?,
            cancel: reader
                .one("ci.cancel-superseded", Reader::word)?
                .unwrap_or(Superseded::PullRequests),
            permissions: self
                .top
                .map("ci.permissions")
                .iter()
                .map(permission)
                .collect::<Result<_>>()?,
            blocking_labels: texts("ci.blocking-labels")?,
            repository: reader.one("ci.repository", repository)?,
            submodules: self.top.flag("ci.submodules").unwrap_or(false),
            history: self.top.flag("ci.history").unwrap_or(false),
            install: reader.many("ci.install", Reader::text)?,
            secrets: reader.distinct("ci.secrets", |value| identifier(value.text()?, '_'))?,
            push: self.top.flag("ci.push").unwrap_or(false),
        };
        if let [line] = self.top.list("ci.install")
            && line.text().contains(' ')
        {
            let error = Error::input("`ci.install` has a whole command line as its program")
                .at(&line.origin);
            return Err(error.help("write each word as an item, or use [\"sh\", \"-c\", \"LINE\"]"));
        }
        if settings.triggers.is_empty() && settings.schedule.is_empty() {
            let error = Error::input("nothing would start the workflow")
                .at(self.top.find("ci.on").map(|node| &node.origin));
            return Err(error.help("name a trigger in `on`, or give a `schedule`"));
        }
        Ok(settings)
    }
}

impl CiJob {
    /// `variant` reads the variant's own keys.
    pub(super) fn read(top: &Node, variant: Reader) -> Result<Self> {
        let mut merged =
            Node::nested(&[], super::tree::Value::Table(top.map("ci").clone()), &top.origin);
        variant
            .node
            .get("ci")
            .into_iter()
            .for_each(|own| merge(&mut merged, own, Shape::Table(&[CI_JOB])));
        let reader = variant.on(&merged);
        let runs_on = reader.distinct("runs-on", runner_label)?;
        let repeat = |value: Reader| match value.count()? {
            count @ 1..=256 => Ok(count),
            count => Err(Error::input(format!("a job can't be run {count} times"))
                .help("write a number from 1 to 256")),
        };
        Ok(Self {
            runs_on: if runs_on.is_empty() { vec!["ubuntu-latest".into()] } else { runs_on },
            fork_runs_on: reader.distinct("fork-runs-on", runner_label)?,
            timeout: reader.one("timeout", Reader::duration)?,
            repeat: reader.one("repeat", repeat)?.unwrap_or(1),
            artifacts: reader
                .many("artifacts", |value| Ok((value.template()?, value.node.origin.clone())))?,
            cache: merged.flag("cache").unwrap_or(true),
        })
    }
}

/// These stand in the workflow where no quotes can.
fn identifier(text: String, separator: char) -> Result<String> {
    if text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == separator)
    {
        return Ok(text);
    }
    Err(Error::input(format!("`{text}` is not a name that GitHub takes"))
        .help(format!("use letters, digits and `{separator}`")))
}

/// GitHub adds scopes now and then, so only a slip in a known one is refused.
fn permission_scope(scope: &str) -> Result<String> {
    const KNOWN: [&str; 14] = [
        "actions",
        "attestations",
        "checks",
        "contents",
        "deployments",
        "discussions",
        "id-token",
        "issues",
        "models",
        "packages",
        "pages",
        "pull-requests",
        "security-events",
        "statuses",
    ];
    if !KNOWN.contains(&scope)
        && KNOWN.iter().any(|known| strsim::damerau_levenshtein(scope, known) <= 2)
    {
        return Err(Error::unknown("permission", scope, KNOWN));
    }
    identifier(scope.into(), '-')
}

/// With a wrong one, every job would be skipped, which GitHub shows as a pass.
fn repository(value: Reader) -> Result<String> {
    let text = value.text()?;
    let is_name = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_full_name = text
        .split_once('/')
        .is_some_and(|(owner, name)| is_name(owner) && is_name(name) && !name.ends_with(".git"));
    if !is_full_name && text.parse::<u64>().is_err() {
        return Err(Error::input(format!("`{text}` doesn't name a repository on GitHub"))
            .help("write OWNER/NAME, with no host and no `.git`, or the repository's id"));
    }
    Ok(text)
}

fn runner_label(value: Reader) -> Result<String> {
    Some(value.text()?).filter(|label| !label.trim().is_empty()).ok_or_else(|| {
        Error::input("a runner's label is empty").help("write one, such as \"ubuntu-latest\"")
    })
}

fn cron(value: Reader) -> Result<String> {
    const FIELDS: [(&str, u64, u64); 5] =
        [("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 6)];
    let text = value.text()?;
    let wrong = |help: String| Err(Error::input(format!("`{text}` is not a cron line")).help(help));
    if text.split_whitespace().count() != FIELDS.len() {
        return wrong("write five fields, as in \"30 2 * * *\"".into());
    }
    for (field, (name, least, most)) in text.split_whitespace().zip(FIELDS) {
        let bounds =
            field.split(',').flat_map(|item| item.split('/').next().unwrap_or(item).split('-'));
        if bounds
            .filter_map(|bound| bound.parse::<u64>().ok())
            .any(|bound| !(least..=most).contains(&bound))
        {
            return wrong(format!("its {name}, `{field}`, must lie from {least} to {most}"));
        }
    }
    Ok(text)
}

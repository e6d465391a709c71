//! The `[ci]` table and presets' `ci`, as types.

use super::{
    choices::{Superseded, Trigger},
    manifest::Manifest,
    merge::merge,
    reader::Reader,
    tree::{Node, Value},
    view::View,
    vocabulary::CI_JOB,
};
use crate::model::{Error, Origin, Result, Template};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// The settings of a whole workflow.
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

/// The settings of one variant's job.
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
        check_path_filters(self.top())?;
        let settings = CiSettings::read(self.top_reader())?;
        check_install_command(self.top())?;
        if settings.triggers.is_empty() && settings.schedule.is_empty() {
            return Err(Error::input("nothing would start the workflow")
                .at(self.top().origin_of("ci.on"))
                .help("name a trigger in `on`, or give a `schedule`"));
        }
        Ok(settings)
    }
}

impl CiSettings {
    fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            name: reader.one("ci.name", Reader::text)?.filter(|name| !name.trim().is_empty()),
            triggers: read_triggers(reader)?,
            schedule: reader.distinct("ci.schedule", cron)?,
            branches: reader.distinct("ci.branches", Reader::text)?,
            paths: reader.distinct("ci.paths", Reader::text)?,
            paths_ignore: reader.distinct("ci.paths-ignore", Reader::text)?,
            cancel: reader
                .one("ci.cancel-superseded", Reader::word)?
                .unwrap_or(Superseded::PullRequests),
            permissions: read_permissions(reader)?,
            blocking_labels: reader.distinct("ci.blocking-labels", Reader::text)?,
            repository: reader.one("ci.repository", repository)?,
            submodules: reader.flag("ci.submodules").unwrap_or(false),
            history: reader.flag("ci.history").unwrap_or(false),
            install: reader.many("ci.install", Reader::text)?,
            secrets: reader.distinct("ci.secrets", secret_name)?,
            push: reader.flag("ci.push").unwrap_or(false),
        })
    }
}

impl CiJob {
    /// Reads the manifest's `[ci]`, with the variant's own `ci` merged over it.
    pub(super) fn read(top: View, variant: Reader) -> Result<Self> {
        let mut merged = Node::new(Value::Table(top.table("ci").clone()), top.origin());
        if let Some(own) = variant.view.get("ci") {
            merge(&mut merged, own.node, CI_JOB);
        }
        let reader = variant.on(View::new(&merged, CI_JOB));
        let mut runs_on = reader.distinct("runs-on", runner_label)?;
        if runs_on.is_empty() {
            runs_on.push("ubuntu-latest".into());
        }
        Ok(Self {
            runs_on,
            fork_runs_on: reader.distinct("fork-runs-on", runner_label)?,
            timeout: reader.one("timeout", Reader::duration)?,
            repeat: reader.one("repeat", repeat_count)?.unwrap_or(1),
            artifacts: reader.many("artifacts", |value| value.with_origin(Reader::template))?,
            cache: reader.flag("cache").unwrap_or(true),
        })
    }
}

fn check_path_filters(top: View) -> Result<()> {
    if top.has("ci.paths") && top.has("ci.paths-ignore") {
        return Err(Error::input("a workflow can't have both `paths` and `paths-ignore`")
            .at(top.origin_of("ci.paths-ignore"))
            .help("keep `paths`, and put a `!` in front of those to ignore"));
    }
    Ok(())
}

fn check_install_command(top: View) -> Result<()> {
    if let Some([program]) = top.peek("ci.install").map(Node::items)
        && program.text().contains(' ')
    {
        return Err(Error::input("`ci.install` has a whole command line as its program")
            .at(&program.origin)
            .help("write each word as an item, or use [\"sh\", \"-c\", \"LINE\"]"));
    }
    Ok(())
}

fn read_triggers(reader: Reader) -> Result<BTreeSet<Trigger>> {
    match reader.one("ci.on", |list| list.items(Reader::word))? {
        Some(triggers) => Ok(triggers.into_iter().collect()),
        None => Ok([Trigger::Push, Trigger::PullRequest].into()),
    }
}

fn read_permissions(reader: Reader) -> Result<BTreeMap<String, String>> {
    let mut permissions = BTreeMap::new();
    for (scope, access) in reader.view.entries("ci.permissions") {
        check_permission_scope(scope).map_err(|error| error.at(access.origin()))?;
        let level = reader.on(access).lowercase()?;
        if scope == "id-token" && level == "read" {
            let error = Error::input("GitHub has no `read` for `id-token`").at(access.origin());
            return Err(error.help("use `write`, which only lets a job ask for a token, or `none`"));
        }
        permissions.insert(scope.clone(), level);
    }
    Ok(permissions)
}

/// GitHub adds scopes now and then, so only a slip in a known one is refused.
fn check_permission_scope(scope: &str) -> Result<()> {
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
    let is_near_one = KNOWN.iter().any(|known| strsim::damerau_levenshtein(scope, known) <= 2);
    if is_near_one && !KNOWN.contains(&scope) {
        return Err(Error::unknown("permission", scope, KNOWN));
    }
    check_identifier(scope, '-')
}

fn secret_name(value: Reader) -> Result<String> {
    let name = value.text()?;
    check_identifier(&name, '_')?;
    Ok(name)
}

/// These names stand in the workflow where they can't be quoted.
fn check_identifier(text: &str, separator: char) -> Result<()> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == separator);
    if !is_valid {
        return Err(Error::input(format!("`{text}` is not a name that GitHub takes"))
            .help(format!("use letters, digits and `{separator}`")));
    }
    Ok(())
}

/// With a wrong repository every job would be skipped, which GitHub shows as a pass.
fn repository(value: Reader) -> Result<String> {
    let text = value.text()?;
    let is_id = text.parse::<u64>().is_ok();
    if !is_id && !is_owner_and_name(&text) {
        return Err(Error::input(format!("`{text}` doesn't name a repository on GitHub"))
            .help("write OWNER/NAME, with no host and no `.git`, or the repository's id"));
    }
    Ok(text)
}

fn is_owner_and_name(text: &str) -> bool {
    let is_name = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let Some((owner, name)) = text.split_once('/') else { return false };
    is_name(owner) && is_name(name) && !name.ends_with(".git")
}

fn runner_label(value: Reader) -> Result<String> {
    let label = value.text()?;
    if label.trim().is_empty() {
        let help = "write one, such as \"ubuntu-latest\"";
        return Err(Error::input("a runner's label is empty").help(help));
    }
    Ok(label)
}

fn repeat_count(value: Reader) -> Result<usize> {
    let count = value.count()?;
    if !(1..=256).contains(&count) {
        return Err(Error::input(format!("a job can't be run {count} times"))
            .help("write a number from 1 to 256"));
    }
    Ok(count)
}

fn cron(value: Reader) -> Result<String> {
    const FIELDS: [(&str, u64, u64); 5] =
        [("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 6)];
    let text = value.text()?;
    let invalid = || Error::input(format!("`{text}` is not a cron line"));
    if text.split_whitespace().count() != FIELDS.len() {
        return Err(invalid().help("write five fields, as in \"30 2 * * *\""));
    }
    for (field, (name, least, most)) in text.split_whitespace().zip(FIELDS) {
        if cron_numbers(field).iter().any(|number| !(least..=most).contains(number)) {
            let help = format!("its {name}, `{field}`, must lie from {least} to {most}");
            return Err(invalid().help(help));
        }
    }
    Ok(text)
}

/// Returns the values and the ends of ranges in one field of a cron line, but not its steps.
fn cron_numbers(field: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for item in field.split(',') {
        let range = item.split_once('/').map_or(item, |(range, _step)| range);
        numbers.extend(range.split('-').filter_map(|end| end.parse::<u64>().ok()));
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cron_fields_step_is_not_held_to_its_range() {
        assert_eq!(cron_numbers("1-5/90,7,*/2,MON"), [1, 5, 7]);
    }

    #[test]
    fn a_new_permission_is_taken_but_a_slip_in_a_known_one_is_not() {
        assert!(check_permission_scope("artifact-metadata").is_ok());
        assert!(check_permission_scope("content").is_err());
    }
}

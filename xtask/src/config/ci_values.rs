//! Single values of `[ci]` that a CI system would refuse, or silently skip jobs by.

use super::reader::Reader;
use crate::model::{Error, Result};
use std::collections::BTreeMap;

pub fn permissions(reader: Reader) -> Result<BTreeMap<String, String>> {
    let mut permissions = BTreeMap::new();
    for (scope, access) in reader.view.entries("permissions") {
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

pub fn secret_name(value: Reader) -> Result<String> {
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
pub fn repository(value: Reader) -> Result<String> {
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

pub fn runner_label(value: Reader) -> Result<String> {
    let label = value.text()?;
    if label.trim().is_empty() {
        let help = "write one, such as \"ubuntu-latest\"";
        return Err(Error::input("a runner's label is empty").help(help));
    }
    Ok(label)
}

pub fn job_count(value: Reader) -> Result<usize> {
    let count = value.count()?;
    if !(1..=256).contains(&count) {
        return Err(Error::input(format!("a variant can't have {count} jobs"))
            .help("write a number from 1 to 256"));
    }
    Ok(count)
}

pub fn cron(value: Reader) -> Result<String> {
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

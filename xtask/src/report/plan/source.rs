//! Where a package's source comes from, in a few words.

use crate::{
    model::{Location, shell_join},
    plan::Unit,
};

pub fn describe_source(unit: &Unit) -> String {
    let place = match &unit.package.source.location {
        Location::Git { url, reference, .. } => format!("{url} at {reference}"),
        Location::Url { url, .. } => url.clone(),
        Location::Command { argv, .. } => shell_join(argv.iter().map(ToString::to_string)),
        Location::Path(folder) => return folder.to_string(),
    };
    match &unit.source {
        Some(source) => format!("{place} ({})", source.identity()),
        None => format!("{place} (not pinned yet)"),
    }
}

//! What all work on sources is given.

use crate::{
    model::{Cancel, Events, Secrets, UnitId},
    store::Store,
};
use camino::Utf8Path;
use std::time::Instant;

/// The store's sources, as one run sees them.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub store: &'a Store,
    /// Relative paths start here, at the manifest's folder.
    pub root: &'a Utf8Path,
    pub offline: bool,
    pub events: Events<'a>,
    pub cancel: &'a Cancel,
    pub secrets: &'a Secrets,
}

/// Says for which package a source is fetched, where that is logged, and how long it may take.
#[derive(Clone, Copy)]
pub struct FetchRequest<'a> {
    pub package: &'a str,
    pub unit: Option<UnitId>,
    pub log: Option<&'a Utf8Path>,
    pub deadline: Option<Instant>,
}

impl<'a> FetchRequest<'a> {
    /// This request belongs to no task, and so has no log and no time limit.
    pub fn of(package: &'a str) -> Self {
        Self { package, unit: None, log: None, deadline: None }
    }
}

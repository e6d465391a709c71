//! The `test` table, as types.

use super::{
    container::Container, guard::Guard, reader::Reader, scalars::TestJobs, step::Invocation,
    view::View, vocabulary::WITHOUT_ENV,
};
use crate::model::{Provenance, Result, Template};
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, Default)]
pub struct TestSettings {
    pub enabled: bool,
    pub ctest: bool,
    pub commands: Vec<TestCommand>,
    pub labels: Vec<String>,
    pub exclude_labels: Vec<String>,
    pub filter: Option<String>,
    pub exclude: Option<String>,
    pub timeout_each: Option<Duration>,
    pub env: BTreeMap<String, Template>,
    /// Tests don't get these variables of the package's `env`.
    pub without_env: Vec<String>,
    pub jobs: Option<TestJobs>,
    pub side_by_side: bool,
    pub retries: usize,
    pub args: Vec<Template>,
    pub wrapper: Option<Vec<String>>,
    /// This is the package's container, with `test.container` merged over it.
    pub container: Option<Container>,
    pub allow_none: bool,
    pub expect_findings: Vec<String>,
    pub always_run: Vec<String>,
    pub unkeyed_env: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TestCommand {
    pub name: String,
    pub labels: Vec<String>,
    pub invocation: Invocation,
    pub(super) guard: Guard,
}

impl TestSettings {
    /// The reader stands on the package's table.
    pub(super) fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            enabled: reader.flag("test.enabled").unwrap_or(true),
            ctest: reader.flag("test.ctest").unwrap_or(true),
            commands: reader.many("test.commands", TestCommand::read)?,
            labels: reader.distinct("test.labels", Reader::regex)?,
            exclude_labels: reader.distinct("test.exclude-labels", Reader::regex)?,
            filter: reader.one("test.filter", Reader::regex)?,
            exclude: reader.one("test.exclude", Reader::regex)?,
            timeout_each: reader.one("test.timeout-each", Reader::duration)?,
            env: reader.env("test.env")?,
            without_env: variables_dropped_for_tests(reader.view),
            jobs: reader.one("test.jobs", Reader::jobs)?,
            side_by_side: reader.flag("test.side-by-side").unwrap_or(false),
            retries: reader.one("test.retries", Reader::count)?.unwrap_or(0),
            args: reader.many("test.args", Reader::template)?,
            wrapper: reader.one("test.wrapper", Reader::command)?,
            allow_none: reader.flag("test.allow-none").unwrap_or(false),
            expect_findings: reader.distinct("test.expect-findings", Reader::regex)?,
            always_run: reader.distinct("test.always-run", Reader::regex)?,
            unkeyed_env: reader.many("test.unkeyed-env", Reader::text)?,
            container: Container::of_tests(reader)?,
        })
    }
}

/// One of CMake's test presets can drop variables of its configure preset. One that the manifest
/// has set since then stays.
fn variables_dropped_for_tests(package: View) -> Vec<String> {
    let Some(dropped) = package.table("test").get(WITHOUT_ENV) else { return Vec::new() };
    let env = package.table("env");
    let is_still_the_presets = |name: &&String| {
        env.get(*name).is_some_and(|value| value.origin.provenance() == Provenance::CMakePresets)
    };
    dropped.table().keys().filter(is_still_the_presets).cloned().collect()
}

impl TestCommand {
    fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            name: reader.one("name", Reader::text)?.unwrap_or_default(),
            labels: reader.many("labels", Reader::text)?,
            invocation: Invocation::read(reader)?,
            guard: Guard::of(reader.view),
        })
    }
}

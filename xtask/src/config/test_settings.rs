//! The `test` table, as types.

use super::{Container, Invocation, cmake_presets::WITHOUT_ENV, condition::Guard, reader::Reader};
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
    /// The names in the package's `env` that tests don't get.
    pub without_env: Vec<String>,
    pub jobs: Option<TestJobs>,
    pub retries: usize,
    pub args: Vec<Template>,
    pub wrapper: Option<Vec<String>>,
    /// The package's, with `test.container` merged over it.
    pub container: Option<Container>,
    pub allow_none: bool,
    pub expect_findings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestJobs {
    Auto,
    AtMost(usize),
}

#[derive(Clone, Debug)]
pub struct TestCommand {
    pub name: String,
    pub labels: Vec<String>,
    pub invocation: Invocation,
    pub(super) guard: Guard,
}

impl TestSettings {
    pub(super) fn read(reader: Reader) -> Result<Self> {
        let dropped = reader.node.map(&format!("test.{WITHOUT_ENV}")).keys().cloned();
        let is_still_the_presets = |name: &String| {
            reader
                .node
                .map("env")
                .get(name)
                .is_some_and(|value| value.origin.provenance() == Provenance::CMakePresets)
        };
        Ok(Self {
            enabled: reader.node.flag("test.enabled").unwrap_or(true),
            ctest: reader.node.flag("test.ctest").unwrap_or(true),
            commands: reader.many("test.commands", TestCommand::read)?,
            labels: reader.distinct("test.labels", Reader::regex)?,
            exclude_labels: reader.distinct("test.exclude-labels", Reader::regex)?,
            filter: reader.one("test.filter", Reader::regex)?,
            exclude: reader.one("test.exclude", Reader::regex)?,
            timeout_each: reader.one("test.timeout-each", Reader::duration)?,
            env: reader.env("test.env")?,
            without_env: dropped.filter(is_still_the_presets).collect(),
            jobs: reader.one("test.jobs", Reader::jobs)?,
            retries: reader.one("test.retries", Reader::count)?.unwrap_or(0),
            args: reader.many("test.args", Reader::template)?,
            wrapper: reader.one("test.wrapper", Reader::command)?,
            container: None,
            allow_none: reader.node.flag("test.allow-none").unwrap_or(false),
            expect_findings: reader.distinct("test.expect-findings", Reader::regex)?,
        })
    }
}

impl TestCommand {
    fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            name: reader.one("name", Reader::text)?.unwrap_or_default(),
            labels: reader.many("labels", Reader::text)?,
            invocation: Invocation::read(reader)?,
            guard: Guard::of(reader.node),
        })
    }
}

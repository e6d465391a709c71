//! Commands that the manifest spells out, and the steps that run them around the phases.

use super::{guard::Guard, reader::Reader};
use crate::model::{Error, Phase, Result, Template};
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub argv: Vec<Template>,
    pub cwd: Option<Template>,
    pub env: BTreeMap<String, Template>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Phase),
    After(Phase),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepAction {
    Run,
    Target(String),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub position: Position,
    pub action: StepAction,
    /// Its `argv` is empty if the step builds a target.
    pub invocation: Invocation,
    pub always: bool,
    pub(super) guard: Guard,
}

impl Invocation {
    pub(super) fn read(reader: Reader) -> Result<Self> {
        let invocation = Self::read_with_optional_run(reader)?;
        if invocation.argv.is_empty() {
            return Err(Error::input("this command has nothing to run")
                .help("add `run = [\"program\", \"argument\"]`"));
        }
        Ok(invocation)
    }

    fn read_with_optional_run(reader: Reader) -> Result<Self> {
        Ok(Self {
            argv: reader.many("run", Reader::template)?,
            cwd: reader.one("cwd", Reader::template)?,
            env: reader.env("env")?,
            timeout: reader.one("timeout", Reader::duration)?,
        })
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.argv.iter().chain(&self.cwd).chain(self.env.values())
    }
}

impl Position {
    pub fn is_around(self, phase: Phase) -> bool {
        self == Self::Before(phase) || self == Self::After(phase)
    }
}

impl Step {
    pub(super) fn read(reader: Reader) -> Result<Self> {
        let name = reader.one("name", Reader::text)?.unwrap_or_default();
        let position = read_position(reader, &name)?;
        let invocation = Invocation::read_with_optional_run(reader)?;

        let has_run = !invocation.argv.is_empty();
        let action = match reader.one("target", Reader::text)? {
            Some(target) if !has_run => StepAction::Target(target),
            None if has_run => StepAction::Run,
            _ => {
                return Err(step_error(&name, "needs exactly one of `run` and `target`")
                    .help("write `run = [\"program\"]` or `target = \"name\"`"));
            }
        };
        if action != StepAction::Run && position == Position::Before(Phase::Configure) {
            return Err(step_error(&name, "builds a target before there are any")
                .help("move it to `before = \"build\"`"));
        }

        let always = reader.flag("always").unwrap_or(false);
        Ok(Self { name, position, action, invocation, always, guard: Guard::of(reader.view) })
    }
}

fn read_position(reader: Reader, name: &str) -> Result<Position> {
    let before = reader.one("before", Reader::word)?;
    let after = reader.one("after", Reader::word)?;
    match (before, after) {
        (Some(Phase::Fetch), None) => {
            Err(step_error(name, "can't run before its package has a source")
                .help("use a `fetch-command`"))
        }
        (None, Some(Phase::Fetch)) => Ok(Position::Before(Phase::Configure)),
        (Some(phase), None) => Ok(Position::Before(phase)),
        (None, Some(phase)) => Ok(Position::After(phase)),
        _ => Err(step_error(name, "needs exactly one of `before` and `after`")
            .help("write, for example, `after = \"build\"`")),
    }
}

fn step_error(name: &str, problem: &str) -> Error {
    Error::input(format!("the step `{name}` {problem}"))
}

//! From a recipe's templates to real commands, once the folders are known.

use crate::{
    config::Invocation,
    model::{Command, Environment, Slot, Template},
    plan::{Action, Folders, Parallelism, Unit},
};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub own: Folders,
    pub needed: BTreeMap<String, Folders>,
}

impl Bindings {
    pub fn bind(&self, template: &Template, jobs: usize) -> String {
        template.bind(&|slot| match slot {
            Slot::Jobs => jobs.to_string(),
            Slot::Out => slot.to_string(),
            Slot::Folder(place, name) => name
                .as_ref()
                .and_then(|name| self.needed.get(name))
                .unwrap_or(&self.own)
                .at(*place)
                .to_string(),
        })
    }

    /// `shared` is the unit's variables, which the invocation's own overrule.
    pub fn invoke(
        &self,
        unit: &Unit,
        environment: &Environment,
        shared: &BTreeMap<String, Template>,
        invocation: &Invocation,
        jobs: usize,
    ) -> Command {
        let bind = |template: &Template| self.bind(template, jobs);
        let command =
            environment.command(&unit.recipe.command_prefix).args(invocation.argv.iter().map(bind));
        let command = command.cwd(
            invocation
                .cwd
                .as_ref()
                .map_or_else(|| self.own.build.clone(), |cwd| self.own.build.join(bind(cwd))),
        );
        shared
            .iter()
            .chain(&invocation.env)
            .fold(command, |command, (name, value)| command.env(name, bind(value)))
    }

    /// The command for an action, before it is told how many jobs to run.
    pub fn command(&self, unit: &Unit, action: &Action, jobs: usize) -> Command {
        match &unit.tests {
            Some(tests)
                if action.phase == crate::model::Phase::Test
                    && action.parallelism == Parallelism::Serial =>
            {
                self.invoke(unit, &tests.environment, &tests.env, &action.invocation, jobs)
            }
            _ => self.invoke(unit, &unit.environment, &unit.recipe.env, &action.invocation, jobs),
        }
    }

    /// The command as it runs with a fixed number of jobs, and as it is always shown.
    pub fn standalone(&self, unit: &Unit, action: &Action, jobs: usize) -> Command {
        let mut command = self.command(unit, action, jobs);
        let start = unit.recipe.command_prefix.len();
        match (&action.parallelism, &command.argv[start..]) {
            (Parallelism::Serial, _) => command,
            (_, [program, verb, _, ..]) if program == "cmake" && verb == "--build" => {
                command.argv.splice(start + 3..start + 3, ["--parallel".into(), jobs.to_string()]);
                command
            }
            _ => command.env("MAKEFLAGS", format!("-j{jobs}")),
        }
    }
}

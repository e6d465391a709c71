//! From a recipe's templates to real commands, once the folders are known.

use crate::{
    config::Invocation,
    model::{Command, Slot, Template},
    plan::{Action, Folders, Parallelism, RunsIn, Unit},
};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub own: Folders,
    /// These are the folders of the packages that it needs, by name.
    pub needed: BTreeMap<String, Folders>,
}

impl Bindings {
    pub fn bind(&self, template: &Template, jobs: usize) -> String {
        template.bind(&|slot| match slot {
            Slot::Jobs => jobs.to_string(),
            Slot::Out => slot.to_string(),
            Slot::Folder(place, package) => {
                let needed = package.as_ref().and_then(|name| self.needed.get(name));
                needed.unwrap_or(&self.own).at(*place).to_string()
            }
        })
    }

    /// The invocation's own variables overrule those of the unit.
    pub fn invoke(
        &self,
        unit: &Unit,
        runs_in: RunsIn,
        invocation: &Invocation,
        jobs: usize,
    ) -> Command {
        let (environment, variables) = unit.surroundings(runs_in);
        let cwd = match &invocation.cwd {
            Some(cwd) => self.own.build.join(self.bind(cwd, jobs)),
            None => self.own.build.clone(),
        };
        let argv = invocation.argv.iter().map(|word| self.bind(word, jobs));
        let mut command = environment.command(&unit.recipe.command_prefix).args(argv).cwd(cwd);
        for (name, value) in variables.iter().chain(&invocation.env) {
            command = command.env(name, self.bind(value, jobs));
        }
        command
    }

    /// Returns a command with the unit's variables and folder, but no program yet.
    pub fn empty_command(&self, unit: &Unit, runs_in: RunsIn, jobs: usize) -> Command {
        self.invoke(unit, runs_in, &Invocation::default(), jobs)
    }

    /// Returns an action's command, before a build tool in it is told how many jobs to run.
    pub fn command(&self, unit: &Unit, action: &Action, jobs: usize) -> Command {
        self.invoke(unit, action.runs_in, &action.invocation, jobs)
    }

    /// Returns the command as it runs with a fixed number of jobs, and as it is always shown.
    pub fn standalone(&self, unit: &Unit, action: &Action, jobs: usize) -> Command {
        let mut command = self.command(unit, action, jobs);
        if action.parallelism == Parallelism::Serial {
            return command;
        }
        let start = unit.recipe.command_prefix.len();
        match &command.argv[start..] {
            [program, verb, _folder, ..] if program == "cmake" && verb == "--build" => {
                let after_folder = start + 3;
                command
                    .argv
                    .splice(after_folder..after_folder, ["--parallel".into(), jobs.to_string()]);
                command
            }
            _ => command.env("MAKEFLAGS", format!("-j{jobs}")),
        }
    }
}

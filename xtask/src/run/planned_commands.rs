//! The commands of a plan, bound to the folders that its forecast expects.

use super::{bindings::Bindings, context::Run, forecast::Forecast, testing::TestCommands};
use crate::{
    host,
    model::{Command, Phase, UnitId},
    plan::{ActionKind, RunsIn, Task},
};

pub struct PlannedCommand {
    pub phase: Phase,
    /// A step or a test has a name, and a phase's own command has none.
    pub name: Option<String>,
    pub command: Command,
    /// This is the command as a line to paste.
    pub line: String,
}

/// Returns every command of the plan's tasks for each unit, whether or not the run would skip it.
pub fn planned_commands(run: Run, forecasts: &[Forecast]) -> Vec<Vec<PlannedCommand>> {
    let cores = run.options.jobs.unwrap_or_else(host::default_jobs);
    let mut commands: Vec<Vec<PlannedCommand>> = forecasts.iter().map(|_| Vec::new()).collect();
    for task in &run.plan.tasks {
        let bindings = &forecasts[task.unit].bindings;
        commands[task.unit].extend(commands_of(run, task, bindings, cores));
    }
    commands
}

fn commands_of(run: Run, task: &Task, bindings: &Bindings, cores: usize) -> Vec<PlannedCommand> {
    let unit = &run.plan.units[task.unit];
    let mut commands = Vec::new();
    for action in &task.actions {
        let mut add = |name, command| {
            let line = run.secrets.command_line(&command);
            commands.push(PlannedCommand { phase: action.phase, name, command, line });
        };
        if let ActionKind::Tests = action.kind {
            let choice = &run.options.tests;
            let tests = TestCommands { unit, bindings, choice, cores, thread_limit: None };
            if let Some(command) = tests.ctest() {
                add(None, command);
            }
            for (test, command) in tests.programs() {
                add(Some(test.name.clone()), command);
            }
        } else {
            let jobs = unit.package.settings.jobs.map_or(cores, |jobs| jobs.min(cores));
            let name = action.step().map(|step| step.name.clone());
            add(name, bindings.standalone(unit, action, jobs));
        }
    }
    commands
}

/// Returns a command in the surroundings of the unit's tests, with the programs that it and its
/// needs install on PATH.
pub fn command_in(run: Run, id: UnitId, forecast: &Forecast, argv: &[String]) -> Command {
    let unit = &run.plan.units[id];
    let bindings = &forecast.bindings;
    let mut command = bindings.empty_command(unit, RunsIn::Tests, host::default_jobs()).args(argv);
    let (environment, _) = unit.surroundings(RunsIn::Tests);

    for (variable, subfolder) in [("PATH", "/bin"), ("CMAKE_PREFIX_PATH", "")] {
        let all_folders = [&forecast.finished_folders].into_iter().chain(bindings.needed.values());
        let mut items: Vec<String> =
            all_folders.map(|folders| format!("{}{subfolder}", folders.prefix)).collect();
        let own = command.env.get(variable).cloned().flatten();
        items.extend(own.or_else(|| environment.get(variable).map(String::from)));
        command = command.env(variable, items.join(":"));
    }
    command
}

//! Shell functions for what a plan's commands have in common, so that it is said once.

use crate::{
    model::{Command, Phase, Secrets},
    plan::Plan,
    run::PlannedCommand,
};
use std::collections::{BTreeMap, BTreeSet};

/// This word needs no quotes, and gives way to `"$@"` in a function's body.
const ARGUMENTS: &str = "@ARGUMENTS@";

pub struct Shorthands<'a> {
    secrets: &'a Secrets,
    /// Each package that several variants configure maps to the options that they all give it.
    shared_options: BTreeMap<&'a str, Vec<String>>,
    /// Each function's body maps to its name.
    functions: BTreeMap<String, String>,
}

impl<'a> Shorthands<'a> {
    /// `shown` holds the commands of each of the plan's units.
    pub fn new(plan: &'a Plan, shown: &[Vec<PlannedCommand>], secrets: &'a Secrets) -> Self {
        let mut configures: BTreeMap<&str, Vec<&[String]>> = BTreeMap::new();
        for (unit, commands) in plan.units.iter().zip(shown) {
            let options = commands.iter().filter_map(|planned| Some(split_configure(planned)?.1));
            configures.entry(unit.name()).or_default().extend(options);
        }
        let mut shared_options = BTreeMap::new();
        for (name, all) in configures.into_iter().filter(|(_, all)| all.len() > 1) {
            let mut shared = all[0].to_vec();
            shared.retain(|option| all.iter().all(|options| options.contains(option)));
            shared_options.insert(name, shared);
        }
        Self { secrets, shared_options, functions: BTreeMap::new() }
    }

    /// Returns the command's line, after the definitions of the functions that it first uses.
    pub fn lines(&mut self, package: &str, planned: &PlannedCommand) -> Vec<String> {
        let command = &planned.command;
        let mut lines = Vec::new();
        let mut argv = command.argv.clone();
        let mut call = Vec::new();
        if let (Some((start, options)), Some(shared)) =
            (split_configure(planned), self.shared_options.get(package).cloned())
        {
            // The options have different names, so their order makes no difference.
            argv.splice(start.., options.iter().filter(|it| !shared.contains(it)).cloned());
            let body = Command::new([ARGUMENTS]).args(shared);
            call.push(self.function("with_options", &body, &mut lines));
        }

        let mut cwd = command.cwd.clone();
        if !command.env.is_empty() || command.wrapper.is_some() {
            let body = Command { argv: vec![ARGUMENTS.into()], cwd: None, ..command.clone() };
            if command.wrapper.is_some() {
                // The folder crosses a wrapper as arguments.
                let whole = Command { argv, ..command.clone() }.flattened().into_owned();
                argv = whole.argv[body.flattened().argv.len() - 1..].to_vec();
                cwd = None;
            }
            call.push(self.function("with_env", &body, &mut lines));
        }
        lines.push(self.secrets.command_line(&Command { cwd, ..Command::new(call).args(argv) }));
        lines
    }

    fn function(&mut self, stem: &str, body: &Command, lines: &mut Vec<String>) -> String {
        let body = self.secrets.command_line(body).replacen(ARGUMENTS, "\"$@\"", 1);
        if let Some(name) = self.functions.get(&body) {
            return name.clone();
        }
        let number = self.functions.values().filter(|name| name.starts_with(stem)).count() + 1;
        let name = format!("{stem}_{number}");
        lines.push(format!("{name}() {{ {body}; }}"));
        self.functions.insert(body, name.clone());
        name
    }
}

/// Returns the `-D` options that end CMake's configure, and their place. The user's own arguments
/// may follow ours and depend on their order, and such a command is left as it is.
fn split_configure(planned: &PlannedCommand) -> Option<(usize, &[String])> {
    let argv = &planned.command.argv;
    let start = argv.iter().position(|word| word == "-G")? + 2;
    let options = argv.get(start..)?;
    let names: BTreeSet<_> =
        options.iter().filter_map(|it| it.strip_prefix("-D")?.split(['=', ':']).next()).collect();
    let is_configure = planned.phase == Phase::Configure && planned.name.is_none();
    (is_configure && names.len() == options.len()).then_some((start, options))
}

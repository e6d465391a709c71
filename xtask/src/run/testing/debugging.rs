//! Opening one test in a debugger, with all that CTest would give it.

use super::commands::TestCommands;
use crate::{
    driver::{
        ctest::{self, ListedTest, TestFiles},
        debugger::{self, Launcher},
    },
    files,
    model::{Command, Error, Event, Events, Result, variable},
    plan::{Project, RunsIn, TestPlan},
    process::{self, Exit},
    run::{inspection::DebugSession, job::Job, project::leftovers},
};
use camino::Utf8Path;
use std::{
    io::{self, IsTerminal, Read},
    sync::Arc,
};

const VARIABLE: &str = "XTASK_DEBUGGER";
/// A sanitizer then ends its report with SIGABRT, at which a debugger stops. Its leak check can't
/// work under one.
const STOP_AT_A_REPORT: &str = "abort_on_error=1:halt_on_error=1:detect_leaks=0";

pub struct Debugging<'a> {
    job: &'a Job<'a>,
    project: &'a Arc<Project>,
    plan: &'a TestPlan,
    debugger: Vec<String>,
    /// A fixture runs whatever the filters say, so these are all of CTest's tests.
    all_tests: Vec<ListedTest>,
    written: TestFiles,
}

impl<'a> Debugging<'a> {
    pub fn new(job: &'a Job<'a>, project: &'a Arc<Project>, plan: &'a TestPlan) -> Result<Self> {
        let commands = TestCommands::of(job);
        let mut all_tests = Vec::new();
        if job.unit.package.settings.test.ctest {
            all_tests = commands.list(commands.bare_ctest(), job.run)?;
        }
        let written = TestFiles::read(&job.bindings.own.build, &job.log_folder);
        Ok(Self { job, project, plan, debugger: find_debugger(job, plan)?, all_tests, written })
    }

    pub fn of_ctest(&self, test: &ListedTest) -> Result<DebugSession> {
        if test.command.is_empty() {
            return Err(Error::input(format!("the program of `{}` doesn't exist", test.name))
                .help("check its COMMAND, and that `targets` doesn't leave it out"));
        }
        let mut command = self.job.bindings.empty_command(self.job.unit, RunsIn::Tests, 1);
        command.argv.extend(test.command.iter().cloned());
        if let Some(folder) = test.texts("WORKING_DIRECTORY").pop() {
            let start = self.written.folder_of(&test.name).unwrap_or(&self.job.bindings.own.build);
            command = command.cwd(start.join(folder));
        }
        let ours = command.env.clone();
        test.set_variables(&mut command, &self.plan.environment.variables);
        // As in a run, a test's own sanitizer options come after ours, and don't replace them.
        for name in self.option_variables() {
            if let (Some(Some(ours)), Some(Some(its))) = (ours.get(name), command.env.get_mut(name))
            {
                its.insert_str(0, &format!("{ours}:"));
            }
        }

        let needed = ctest::with_fixtures(vec![test], &self.all_tests);
        let fixtures = |property: &str, without: &str| {
            let others = needed.iter().filter(|other| other.name != test.name);
            let with_it = others.filter(|other| other.property(property).is_some());
            let names = Vec::from_iter(with_it.map(|other| other.name.as_str()));
            let ctest = TestCommands::of(self.job).ctest_for(&names).args([without, ".*"]);
            (!names.is_empty()).then_some(ctest)
        };
        Ok(DebugSession {
            set_up: fixtures("FIXTURES_SETUP", "-FC"),
            clean_up: fixtures("FIXTURES_CLEANUP", "-FA"),
            ..self.of_program(command)?
        })
    }

    pub fn of_program(&self, mut command: Command) -> Result<DebugSession> {
        if let Some(obstacle) = &self.plan.additions.obstacle {
            return Err(obstacle.clone());
        }
        for name in self.option_variables() {
            let options = command.env.entry(name.into()).or_default().get_or_insert_default();
            *options = format!("{options}:{STOP_AT_A_REPORT}");
        }
        let start = self.job.unit.recipe.command_prefix.len();
        let folder = command.cwd.clone().unwrap_or_default();
        let words = &command.argv[start..];
        let state = self.job.context.received.project_state.as_ref();
        let is_own = |word: &String| {
            let file = files::normalize(&folder.join(word));
            state.is_some_and(|state| state.rules.artifacts.contains(&file))
        };
        let own = words.iter().position(is_own);
        let own = own.and_then(|place| Some((place, Launcher::of(&words[..place])?)));

        let mut hint = None;
        let (place, launcher) = own.unwrap_or((0, Launcher::Plain));
        if let Some(program) = words.first().filter(|_| own.is_none()) {
            if is_script(&folder.join(program)) {
                return Err(Error::input(format!("the test runs the script {program}"))
                    .help("open the program that it starts with `xtask run -- gdb PROGRAM`"));
            }
            hint = Some(format!("the test starts {program}, which this project doesn't build"));
        } else if launcher == Launcher::Mpi {
            hint = Some("rank 0 is in the debugger, and the others wait for it".into());
        }
        let interactive = if io::stdin().is_terminal() { "-it" } else { "-i" };
        let debugger = debugger::around(command, start + place, launcher, &self.debugger)
            .with_run_option(interactive)
            .with_run_option("--cap-add=SYS_PTRACE");
        let project = self.project.clone();
        Ok(DebugSession { project, set_up: None, clean_up: None, debugger, hint })
    }

    fn option_variables(&self) -> impl Iterator<Item = &'static str> {
        self.plan.additions.findings.iter().flat_map(|findings| findings.options.keys().copied())
    }
}

fn find_debugger(job: &Job, plan: &TestPlan) -> Result<Vec<String>> {
    if let Some(line) = variable(VARIABLE) {
        return shlex::split(&line).filter(|words| !words.is_empty()).ok_or_else(|| {
            Error::input(format!("{VARIABLE} is not a command: {line}")).help("check its quotes")
        });
    }
    let names = if cfg!(target_os = "macos") { ["lldb", "gdb"] } else { ["gdb", "lldb"] };
    match names.iter().find(|name| job.run.facts.program(&plan.environment, name).is_some()) {
        Some(name) => Ok(vec![name.to_string()]),
        None => {
            Err(Error::input(format!("neither gdb nor lldb is where {} is tested", job.label()))
                .help(format!("install one, or name a debugger in {VARIABLE}")))
        }
    }
}

fn is_script(program: &Utf8Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

/// Gives the terminal to the fixtures and the debugger in turn. The variant isn't locked, so that
/// the program can be built again meanwhile.
pub fn debug(session: &DebugSession, events: Events) -> Result<()> {
    let tree = &session.project.tree;
    let run = |command: &Command, doing: &str| match process::interact(command)? {
        Exit::SUCCESS => Ok(()),
        exit => Err(Error::failed(format!("{doing} failed ({exit})"))),
    };
    let work = || -> Result<()> {
        let mut result = Ok(());
        if let Some(command) = &session.set_up {
            result = run(command, "setting up the test's fixtures");
        }
        if result.is_ok() {
            if let Some(hint) = &session.hint {
                events(Event::Note(hint.clone()));
            }
            result = run(&session.debugger, "the debugger");
        }
        if let Some(command) = &session.clean_up {
            result = result.and(run(command, "cleaning up the test's fixtures"));
        }
        result
    };
    leftovers::remove(tree)?;
    leftovers::note(tree, || Ok(work()?)).map_err(|failure| failure.error)
}

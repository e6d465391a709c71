//! Turning each stopped call into a fact about the command that made it.

use super::{
    calls::{self, Call, PathArgument},
    kernel::Stopped,
    paths::Paths,
    processes::{Process, Processes},
    programs::{self, Program, Role},
    sockets::{self, Peer, Server},
};
use crate::{
    files,
    observe::{
        id_set::IdSet,
        noise,
        observation::{Observation, Rule, SeenCommand, TEST_VARIABLE, Write},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, HashSet};

/// Each of these goes into the field of `SeenCommand` with the like name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Read,
    Measure,
    Probe,
    List,
    Search,
    ReadByQuery,
}

#[derive(Default)]
struct OpenCommand {
    seen: SeenCommand,
    uses: BTreeMap<Use, Vec<u32>>,
    is_over: bool,
}

pub struct Recorder {
    paths: Paths,
    processes: Processes,
    commands: Vec<OpenCommand>,
    path_folders: Vec<Utf8PathBuf>,
    privileged_program: Option<Utf8PathBuf>,
    calls_so_far: u64,
    /// The command is CTest, or a test itself.
    pub is_for_tests: bool,
    /// The commands have made symbolic links at these paths.
    links: HashSet<u32>,
}

impl Recorder {
    pub fn new() -> Self {
        let path = crate::model::variable("PATH").unwrap_or_default();
        let test = crate::model::variable(TEST_VARIABLE);
        let mut first = OpenCommand::default();
        first.seen.test = test.as_ref().and_then(|number| number.parse().ok());
        Self {
            paths: Paths::new(test.is_some()),
            links: HashSet::new(),
            processes: Processes::default(),
            commands: vec![first],
            is_for_tests: test.is_some(),
            path_folders: path.split(':').map(|folder| files::normalize(folder.into())).collect(),
            privileged_program: None,
            calls_so_far: 0,
        }
    }

    pub fn record(&mut self, stopped: &Stopped) {
        self.calls_so_far += 1;
        let Some((id, mut process)) = self.processes.take(stopped.thread) else { return };
        if self.is_for_tests {
            self.notice_escape(&mut process);
        }
        let call = if stopped.is_native { calls::decode(stopped) } else { None };
        if !matches!(call, Some(Call::Execute(_))) && process.executed.is_some() {
            self.identify(id, &mut process);
        }
        match call {
            Some(Call::Exit { code }) => {
                if process.leads_command {
                    self.commands[process.command].close(self.calls_so_far, code == 0);
                }
                return self.processes.forget_threads(id);
            }
            Some(Call::Connect(peer)) if self.is_for_tests => {
                let is_foreign = self.is_foreign(&peer, stopped.thread, process.command);
                self.commands[process.command].seen.has_reached_a_server |= is_foreign;
            }
            Some(call) => self.apply(stopped.thread, &mut process, call),
            None => self.commands[process.command].seen.is_partial = true,
        }
        self.processes.put_back(id, process);
    }

    pub fn finish(self) -> Observation {
        let mut commands = Vec::new();
        for mut command in self.commands {
            command.close(self.calls_so_far, false);
            commands.push(command.seen);
        }
        let privileged_program = self.privileged_program;
        Observation {
            paths: self.paths.seen,
            commands,
            privileged_program,
            ..Observation::default()
        }
    }

    /// A process has begun to run another program, which may be the start of a command.
    fn identify(&mut self, id: u32, process: &mut Process) {
        let executed = process.executed.take().unwrap_or_default();
        let Some(program) = Program::of(id) else {
            self.commands[process.command].seen.is_partial = true;
            return;
        };
        if self.is_for_tests {
            return self.identify_among_tests(process, &program, &executed);
        }
        if matches!(process.role, Role::Aside | Role::Query) {
            return;
        }
        if let Some((tool, role)) = process.started_by.take()
            && let Some(name) = program.rule(&role)
            && let Some(folder) = programs::working_folder(tool)
        {
            let seen = SeenCommand {
                rule: Some(Rule { folder, name }),
                parent: process.command,
                started: self.calls_so_far,
                ..SeenCommand::default()
            };
            self.begin_command(process, seen);
        }

        process.role = program.role();
        let command = &mut self.commands[process.command].seen;
        if let Some(query) = program.as_query() {
            command.queries.insert(query);
            process.role = Role::Query;
        }
        match process.role {
            Role::Delegate => command.is_partial = true,
            Role::Ordinary => self.note_program(process, &program, &executed),
            _ => {}
        }
    }

    fn begin_command(&mut self, process: &mut Process, seen: SeenCommand) {
        process.command = self.commands.len();
        process.leads_command = true;
        self.commands.push(OpenCommand { seen, ..OpenCommand::default() });
    }

    /// All that a test starts counts alike, even CMake, git or a build tool.
    fn identify_among_tests(&mut self, process: &mut Process, program: &Program, executed: &[u32]) {
        if self.commands[process.command].seen.test.is_none()
            && let Some(number) = program.variable(TEST_VARIABLE).and_then(|it| it.parse().ok())
        {
            self.begin_command(process, SeenCommand { test: Some(number), ..Default::default() });
        }
        if matches!(program.role(), Role::Delegate | Role::Aside) {
            self.commands[process.command].seen.is_partial = true;
        }
        self.note_program(process, program, executed);
    }

    /// A test isn't seen whole if a process outlives it, or has lost its parent. There is no
    /// telling which of the running tests started such an orphan.
    fn notice_escape(&mut self, process: &mut Process) {
        let own = &mut self.commands[process.command];
        own.seen.is_partial |= own.is_over;
        if process.role == Role::Aside {
            process.role = Role::Ordinary;
            for command in self.commands.iter_mut().filter(|command| !command.is_over) {
                command.seen.is_partial = true;
            }
        }
    }

    /// Says whether a thread is about to reach a server that is no process of its own command.
    fn is_foreign(&self, peer: &Peer, thread: u32, command: usize) -> bool {
        if peer.is_part_of_the_system() {
            return false;
        }
        match peer.server(thread) {
            Server::Nobody => false,
            Server::Unknown => true,
            Server::Local(inode) => {
                let mut family = self.processes.of_command(command).chain([thread]);
                !family.any(|process| sockets::is_held_by(process, &inode))
            }
        }
    }

    fn note_program(&mut self, process: &Process, program: &Program, executed: &[u32]) {
        // The kernel opens a script's interpreter by itself, with no call that we would see.
        let interpreter = self.paths.id(program.file.as_str());
        for id in executed.iter().copied().chain(interpreter) {
            self.note(process, Use::Read, id);
            self.note(process, Use::Probe, id);
        }
        let Some(path) = executed.last().map(|id| self.paths.path(*id)) else { return };
        let was_named_in_full = program.arguments.first().is_some_and(|name| name.contains('/'))
            && files::real_path(path) == program.file;
        if self.is_on_path(path) && !was_named_in_full {
            let name = path.file_name().unwrap_or_default();
            self.commands[process.command].seen.programs.insert(name.into());
        }
    }

    fn is_on_path(&self, path: &Utf8Path) -> bool {
        self.path_folders.iter().any(|folder| path.parent() == Some(folder))
    }

    fn apply(&mut self, thread: u32, process: &mut Process, call: Call) {
        let is_build_tool = process.role.is_build_tool();
        let is_for_tests = self.is_for_tests;
        let mut resolve = |argument| self.resolve(thread, process, argument);
        match call {
            Call::Open { path, flags } => {
                if let Some(id) = resolve(path) {
                    self.open(process, id, flags);
                }
            }
            // A build tool compares the times of all that its commands read.
            Call::Stat(_) if is_build_tool => {}
            Call::Stat(path) | Call::Access(path) => {
                let Some(id) = resolve(path) else { return };
                let is_stat = matches!(call, Call::Stat(_));
                let may_judge_by_it = is_stat && process.role != Role::CMakeInterpreter;
                self.note(process, if may_judge_by_it { Use::Measure } else { Use::Probe }, id);
            }
            Call::Execute(path) => {
                let id = resolve(path);
                process.executed.get_or_insert_default().extend(id);
                if let Some(program) = id.map(|id| self.paths.path(id))
                    && programs::would_gain_privileges(program)
                {
                    self.privileged_program = Some(program.into());
                }
            }
            Call::List { descriptor } => {
                let folder = programs::open_file(thread, descriptor);
                let Some(id) = folder.and_then(|folder| self.paths.id(folder.as_str())) else {
                    return;
                };
                let is_search = process.role == Role::CMakeInterpreter;
                self.note(process, if is_search { Use::Search } else { Use::List }, id);
            }
            Call::MakeFolder(path) => {
                let Some(id) = resolve(path) else { return };
                if self.paths.path(id).exists() {
                    self.note(process, Use::Probe, id);
                } else {
                    self.write_if_possible(process, id);
                }
            }
            Call::Remove(path) => {
                let Some(id) = resolve(path) else { return };
                self.links.remove(&id);
                self.write_if_possible(process, id);
            }
            Call::MakeSymbolicLink(path) => {
                let Some(id) = resolve(path) else { return };
                self.write_if_possible(process, id);
                self.links.insert(id);
            }
            // A build touches its stamp files, but a test may go on to read what it touched.
            Call::Touch(path) => {
                let Some(id) = resolve(path) else { return };
                let how = if self.is_for_tests { Write::Amended } else { Write::Replaced };
                self.write(process, id, how);
            }
            Call::Truncate(path) => {
                if let Some(id) = resolve(path) {
                    self.write(process, id, Write::Amended);
                }
            }
            Call::Link { from, to } | Call::Rename { from, to } => {
                let from = resolve(from);
                if let Some(to) = resolve(to) {
                    self.transfer(process, from, to);
                }
                if let (Call::Rename { .. }, Some(from)) = (call, from) {
                    self.write(process, from, Write::Replaced);
                }
            }
            Call::ChangeFolder(path) => {
                if let Some(id) = path.filter(|_| is_for_tests).and_then(resolve) {
                    self.note(process, Use::Probe, id);
                }
                process.working_folder = None;
            }
            Call::Connect(Peer::Network { .. }) => self.connect(process),
            Call::Connect(_) | Call::Exit { .. } => {}
        }
    }

    /// Returns the number of the path that a call names, unless that is noise or can't be read.
    fn resolve(&mut self, thread: u32, process: &mut Process, path: PathArgument) -> Option<u32> {
        let given = path.read(thread).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let Some(given) = given else {
            self.commands[process.command].seen.is_partial |= process.role != Role::Aside;
            return None;
        };
        if given.starts_with('/') {
            return self.paths.id(&given);
        }
        if given.is_empty() {
            return None;
        }
        let absolute = match path.folder {
            Some(descriptor) => programs::open_file(thread, descriptor)?.join(given),
            None => {
                if process.working_folder.is_none() {
                    process.working_folder = programs::working_folder(thread);
                }
                process.working_folder.as_ref()?.join(given)
            }
        };
        self.paths.id(absolute.as_str())
    }

    fn open(&mut self, process: &mut Process, id: u32, flags: i32) {
        let is_only_a_handle = flags & (libc::O_DIRECTORY | libc::O_PATH) != 0;
        if is_only_a_handle {
            return self.note(process, Use::Probe, id);
        }
        let path = self.paths.path(id);
        if flags & libc::O_ACCMODE == libc::O_RDONLY {
            // The dynamic loader opens with this flag, and CMake's own copying doesn't.
            let is_loaded = flags & libc::O_CLOEXEC != 0 && path.as_str().contains(".so");
            if !(is_loaded && process.role.is_one_of_our_tools()) {
                self.note(process, Use::Read, id);
            }
            return;
        }
        let starts_empty = flags & (libc::O_TRUNC | libc::O_EXCL) != 0;
        let keeps_contents = !starts_empty && path.metadata().is_ok_and(|file| file.len() > 0);
        let appends = !starts_empty && flags & libc::O_APPEND != 0;
        if flags & libc::O_ACCMODE == libc::O_RDWR && !starts_empty {
            self.note(process, Use::Read, id);
        }
        if self.is_for_tests && flags & libc::O_EXCL != 0 {
            self.note(process, Use::Probe, id);
        }
        let how = if keeps_contents || appends { Write::Amended } else { Write::Replaced };
        self.write(process, id, how);
        process.last_written = Some(id);
    }

    /// A file or a whole folder is about to get another name.
    fn transfer(&mut self, process: &mut Process, from: Option<u32>, to: u32) {
        self.write(process, to, Write::Replaced);
        let Some(from) = from else { return };
        if self.links.remove(&from) {
            self.links.insert(to);
        }
        let command = &mut self.commands[process.command].seen;
        if command.downloaded.contains(&from) {
            command.downloaded.insert(to);
        }
        if !command.written.contains_key(&from) {
            self.note(process, Use::Read, from);
        }
        let old = self.paths.path(from).to_owned();
        let new = self.paths.path(to).to_owned();
        for entry in walkdir::WalkDir::new(&old).follow_root_links(false).min_depth(1) {
            let Some(path) = entry.ok().and_then(|entry| files::utf8(entry.into_path()).ok())
            else {
                continue;
            };
            let moved = new.join(path.strip_prefix(&old).unwrap_or(&path));
            if let Some(id) = self.paths.id(moved.as_str()) {
                self.write(process, id, Write::Replaced);
            }
        }
    }

    /// A program opens the file for a download either just before it connects, or afterwards. CMake
    /// does the first, and then goes on to write files of its own.
    fn connect(&mut self, process: &mut Process) {
        self.commands[process.command].seen.downloaded.extend(process.last_written);
        process.is_on_network = process.role == Role::Ordinary;
    }

    /// A link that the work made is no input of it, but what that leads to is.
    fn note(&mut self, process: &Process, how: Use, id: u32) {
        self.note_path(process, how, id);
        if !self.links.contains(&id) {
            return;
        }
        let link = self.paths.path(id);
        let Ok(target) = link.read_link_utf8() else { return };
        let target = files::real_path(&link.with_file_name("").join(target));
        if let Some(target) = self.paths.id(target.as_str()) {
            self.note_path(process, how, target);
        }
    }

    fn note_path(&mut self, process: &Process, mut how: Use, id: u32) {
        let role = &process.role;
        if role.is_build_tool() {
            // It reads its commands' depfiles, and its own notes.
            let name = self.paths.path(id).file_name().unwrap_or_default();
            let is_depfile = [".d", ".Po", ".Plo"].iter().any(|end| name.ends_with(end));
            if is_depfile || noise::is_bookkeeping(name) {
                return;
            }
        }
        match (role, how) {
            (Role::Query, Use::Read) => how = Use::ReadByQuery,
            (Role::Query | Role::Aside, _) => return,
            _ => {}
        }
        let command = &mut self.commands[process.command];
        let is_tests_own =
            self.is_for_tests && command.seen.written.get(&id) == Some(&Write::Replaced);
        if !command.is_over && !is_tests_own {
            command.uses.entry(how).or_default().push(id);
        }
    }

    /// Whether such a call succeeds depends on what is there, and a test may go by that.
    fn write_if_possible(&mut self, process: &Process, id: u32) {
        if self.is_for_tests {
            self.note(process, Use::Probe, id);
        }
        self.write(process, id, Write::Replaced);
    }

    fn write(&mut self, process: &Process, id: u32, how: Write) {
        let is_aside = matches!(process.role, Role::Aside | Role::Query);
        let is_the_commands =
            !is_aside && !process.role.is_build_tool() && !self.commands[process.command].is_over;
        // The rest goes to the first command, so that it is at least known not to be the user's.
        let command = &mut self.commands[if is_the_commands { process.command } else { 0 }].seen;
        command.written.entry(id).or_insert(how);
        if process.is_on_network {
            command.downloaded.insert(id);
        }
    }
}

impl OpenCommand {
    fn close(&mut self, now: u64, has_succeeded: bool) {
        if self.is_over {
            return;
        }
        self.is_over = true;
        self.seen.ended = now;
        self.seen.has_succeeded = has_succeeded;
        for (how, ids) in std::mem::take(&mut self.uses) {
            let field = match how {
                Use::Read => &mut self.seen.read,
                Use::Measure => &mut self.seen.measured,
                Use::Probe => &mut self.seen.probed,
                Use::List => &mut self.seen.listed,
                Use::Search => &mut self.seen.searched,
                Use::ReadByQuery => &mut self.seen.read_by_queries,
            };
            *field = IdSet::from_iter(ids);
        }
    }
}

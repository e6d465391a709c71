//! Which process a thread belongs to, and which command a process does.

use super::programs::{self, Role};
use camino::Utf8PathBuf;
use std::collections::HashMap;

#[derive(Clone)]
pub struct Process {
    /// This is the place of its command among all that are seen.
    pub command: usize,
    pub role: Role,
    /// The command is over when this process is.
    pub leads_command: bool,
    /// A build tool started it, and it has yet to show which rule it carries out.
    pub started_by: Option<(u32, Role)>,
    /// It has asked to run these programs. Its next other call shows that one of them runs.
    pub executed: Option<Vec<u32>>,
    pub working_folder: Option<Utf8PathBuf>,
    pub is_on_network: bool,
    pub last_written: Option<u32>,
}

impl Process {
    fn new(command: usize, role: Role) -> Self {
        Self {
            command,
            role,
            leads_command: false,
            started_by: None,
            executed: None,
            working_folder: None,
            is_on_network: false,
            last_written: None,
        }
    }
}

#[derive(Default)]
pub struct Processes {
    by_id: HashMap<u32, Process>,
    of_thread: HashMap<u32, u32>,
}

impl Processes {
    /// Takes out the thread's process, with its id. It is remembered only if it is put back, since
    /// the id of one that has ended may be given to another.
    pub fn take(&mut self, thread: u32) -> Option<(u32, Process)> {
        if let Some(id) = self.of_thread.get(&thread)
            && let Some(process) = self.by_id.remove(id)
        {
            return Some((*id, process));
        }
        let lineage = programs::lineage(thread)?;
        self.of_thread.insert(thread, lineage.process);
        let known = self.by_id.remove(&lineage.process);
        Some((lineage.process, known.unwrap_or_else(|| self.child_of(lineage.parent))))
    }

    pub fn put_back(&mut self, id: u32, process: Process) {
        self.by_id.insert(id, process);
    }

    pub fn of_command(&self, command: usize) -> impl Iterator<Item = u32> {
        self.by_id.iter().filter(move |(_, process)| process.command == command).map(|(id, _)| *id)
    }

    pub fn forget_threads(&mut self, process: u32) {
        self.of_thread.retain(|_, id| *id != process);
    }

    fn child_of(&self, parent: u32) -> Process {
        if parent == std::process::id() {
            return Process::new(0, Role::Ordinary);
        }
        if let Some(known) = self.by_id.get(&parent) {
            let started_by = known.role.is_build_tool().then(|| (parent, known.role.clone()));
            return Process { started_by, ..Process::new(known.command, known.role.clone()) };
        }
        // A subshell may start a program before it has made any call of its own.
        match programs::lineage(parent) {
            Some(lineage) if parent > 1 => self.child_of(lineage.parent),
            // Its parent has ended, so it is a daemon.
            _ => Process::new(0, Role::Aside),
        }
    }
}

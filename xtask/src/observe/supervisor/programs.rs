//! What a process is, as /proc tells, and so what its calls mean.

use crate::{
    model::Digest,
    observe::{
        git_query::GitQuery,
        observation::{MAKE_TARGET_VARIABLE, RuleName},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::os::unix::fs::MetadataExt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// CMake runs a project's code. It asks whether sources exist, and lists folders for globs.
    CMakeInterpreter,
    /// `cmake -E` and `cmake --build` are ordinary, except that CMake itself is no input.
    CMakeTool,
    Ninja,
    /// It is itself part of the rule with this target, if any.
    Make {
        inside: Option<String>,
    },
    /// It may have its work done out of our sight, by a server or from a cache.
    Delegate,
    /// It and its children answer a `GitQuery`.
    Query,
    /// What it and its children read belongs to no command.
    Aside,
}

impl Role {
    pub fn is_build_tool(&self) -> bool {
        matches!(self, Self::Ninja | Self::Make { .. })
    }

    /// These are keyed by their versions or not at all, and so are the libraries that they load.
    pub fn is_one_of_our_tools(&self) -> bool {
        matches!(self, Self::CMakeInterpreter | Self::CMakeTool) || self.is_build_tool()
    }
}

/// The program that a process has just started to run.
pub struct Program {
    pid: u32,
    /// For a script, this is its interpreter.
    pub file: Utf8PathBuf,
    pub arguments: Vec<String>,
}

impl Program {
    pub fn of(pid: u32) -> Option<Self> {
        let file = Utf8Path::new(&format!("/proc/{pid}/exe")).read_link_utf8().ok()?;
        Some(Self { pid, file, arguments: strings(pid, "cmdline") })
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let start = format!("{name}=");
        strings(self.pid, "environ").iter().find_map(|row| Some(row.strip_prefix(&start)?.into()))
    }

    pub fn role(&self) -> Role {
        match self.file.file_name().unwrap_or_default() {
            "cmake" => self.role_of_cmake(),
            "ninja" | "ninja-build" | "samu" => Role::Ninja,
            "make" | "gmake" => Role::Make { inside: self.variable(MAKE_TARGET_VARIABLE) },
            // The server compiles for every client, not only for the one that started it.
            "sccache" if self.variable("SCCACHE_START_SERVER").is_some() => Role::Aside,
            "ccache" | "sccache" | "distcc" | "icecc" | "buildcache" => Role::Delegate,
            "docker" | "podman" | "apptainer" | "ssh" | "srun" => Role::Delegate,
            _ => Role::Ordinary,
        }
    }

    fn role_of_cmake(&self) -> Role {
        const BOOKKEEPING: [&str; 8] = [
            "--check-build-system",
            "--regenerate-during-build",
            "cmake_copy_f90_mod",
            "cmake_depends",
            "cmake_echo_color",
            "cmake_progress_report",
            "cmake_progress_start",
            "touch_nocreate",
        ];
        if self.arguments.iter().any(|word| BOOKKEEPING.contains(&word.as_str())) {
            return Role::Aside;
        }
        match self.arguments.get(1).map(String::as_str) {
            Some("-E" | "--build") => Role::CMakeTool,
            _ => Role::CMakeInterpreter,
        }
    }

    pub fn as_query(&self) -> Option<GitQuery> {
        if self.file.file_name() != Some("git") {
            return None;
        }
        GitQuery::recognise(&working_folder(self.pid)?, self.arguments.get(1..)?)
    }

    /// Returns the rule that it carries out, if the build tool in the `parent` role started it for
    /// one.
    pub fn rule(&self, parent: &Role) -> Option<RuleName> {
        match (parent, self.arguments.as_slice()) {
            (Role::Ninja, [_, option, line]) if option == "-c" => {
                Some(RuleName::Line(Digest::of(line)))
            }
            // What Make starts for `$(shell ...)` has no target, or only the one that Make has.
            (Role::Make { inside }, _) => {
                let target = self.variable(MAKE_TARGET_VARIABLE)?;
                let is_own = !target.is_empty() && inside.as_ref() != Some(&target);
                is_own.then(|| RuleName::Target(target.into()))
            }
            _ => None,
        }
    }
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}

pub fn working_folder(pid: u32) -> Option<Utf8PathBuf> {
    Utf8Path::new(&format!("/proc/{pid}/cwd")).read_link_utf8().ok()
}

pub fn open_file(pid: u32, descriptor: i32) -> Option<Utf8PathBuf> {
    Utf8Path::new(&format!("/proc/{pid}/fd/{descriptor}")).read_link_utf8().ok()
}

pub struct Lineage {
    pub process: u32,
    pub parent: u32,
}

pub fn lineage(thread: u32) -> Option<Lineage> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field =
        |name: &str| status.lines().find_map(|row| row.strip_prefix(name)?.trim().parse().ok());
    Some(Lineage { process: field("Tgid:")?, parent: field("PPid:")? })
}

/// The filter forbids a process to gain privileges, so such a program can't do its job.
pub fn would_gain_privileges(program: &Utf8Path) -> bool {
    let Ok(file) = program.metadata() else { return false };
    let user = rustix::process::geteuid();
    let changes_user = file.mode() & libc::S_ISUID != 0 && file.uid() != user.as_raw();
    if !file.is_file() || user.is_root() {
        return file.is_file() && changes_user;
    }
    let changes_group =
        file.mode() & libc::S_ISGID != 0 && file.gid() != rustix::process::getegid().as_raw();
    let capabilities = rustix::fs::getxattr(program.as_str(), "security.capability", &mut [0; 64]);
    changes_user || changes_group || capabilities.is_ok()
}

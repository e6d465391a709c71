//! The one place that starts processes.

mod family;
mod guardian;
mod signals;

pub use family::is_running;
pub use guardian::{await_guardian, guardian_pid, serve_as_guardian, start_guardian_early};
pub use signals::cancel_on_signals;

use crate::model::{Cancel, Command, Error, Result, shell_quote};
use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::ExitStatus,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::{Duration, Instant, SystemTime},
};

const TICK: Duration = Duration::from_millis(50);
/// For a probe. A compiler's licence server or a cold container can be slow.
const PROBE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// Ended because the caller asked for it.
    Stopped,
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    fn of(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or(0)), Self::Code)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

static HAS_RUN_A_COMMAND: AtomicBool = AtomicBool::new(false);

/// Says whether `run` has been called. A captured command doesn't count, since none is meant to
/// change what a build reads.
pub fn has_run_a_command() -> bool {
    HAS_RUN_A_COMMAND.load(Ordering::SeqCst)
}

/// Runs a command with all its output going straight to `log`. With no pipe, neither the output's
/// size nor a daemon that outlives the command can hold us up. `keep_going` is asked a few times a
/// second.
pub fn run(
    command: &Command,
    log: &File,
    cancel: &Cancel,
    keep_going: &mut dyn FnMut() -> bool,
) -> Result<Exit> {
    HAS_RUN_A_COMMAND.store(true, Ordering::SeqCst);
    supervise(command, log, log, cancel, keep_going)
}

pub struct Captured {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Captured {
    /// The output of a command that had to succeed.
    pub fn or_fail(self, doing: impl fmt::Display) -> Result<String> {
        match self.exit {
            Exit::SUCCESS => Ok(self.stdout),
            exit => {
                Err(Error::failed(format!("{doing} failed ({exit}):\n{}", self.stderr.trim_end())))
            }
        }
    }
}

/// Runs a short command for its output.
pub fn capture(command: &Command, cancel: &Cancel) -> Result<Captured> {
    let deadline = Instant::now() + PROBE_LIMIT;
    capture_while(command, cancel, &mut || Instant::now() < deadline)
}

/// For a short command that must run to its end even after Ctrl-C, such as one that cancels jobs.
pub fn capture_regardless(command: &Command) -> Result<Captured> {
    capture(command, &Cancel::default())
}

pub fn capture_while(
    command: &Command,
    cancel: &Cancel,
    keep_going: &mut dyn FnMut() -> bool,
) -> Result<Captured> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let exit = supervise(command, &stdout, &stderr, cancel, keep_going)?;
    let read = |mut file: File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Captured { exit, stdout: read(stdout)?, stderr: read(stderr)? })
}

fn supervise(
    command: &Command,
    stdout: &File,
    stderr: &File,
    cancel: &Cancel,
    keep_going: &mut dyn FnMut() -> bool,
) -> Result<Exit> {
    cancel.check()?;
    // A container is no descendant of its client, so it is stopped by name.
    static CONTAINERS: AtomicUsize = AtomicUsize::new(0);
    let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
    let name = format!(
        "xtask-{}-{started}-{}",
        std::process::id(),
        CONTAINERS.fetch_add(1, Ordering::Relaxed)
    );
    let removal = removal_of_container(command, &name);
    let _clean_up = removal.clone().map(guardian::CleanUp::new);
    let named = command.clone().with_run_option(&format!("--name={name}"));
    let command = named.flattened();
    let handle = expression(&command)?
        .stdin_null()
        .stdout_file(stdout.try_clone()?)
        .stderr_file(stderr.try_clone()?)
        .before_spawn(guardian::start_in_own_session)
        .start()
        .inspect_err(|_| guardian::forget_the_dead())
        .map_err(|cause| cannot_start(&command, &cause))?;
    let leaders = handle.pids();
    let exit = loop {
        if let Some(output) = handle.wait_timeout(TICK)? {
            break Exit::of(output.status);
        }
        if cancel.is_cancelled() || !keep_going() {
            family::stop(&leaders, cancel.signal(), &|| drop(handle.try_wait()));
            break Exit::Stopped;
        }
    };
    if let Exit::Signal(_) = exit {
        // A build tool that was killed leaves its compilers running.
        family::kill(&leaders);
    }
    if let (Some(removal), Exit::Signal(_) | Exit::Stopped) = (removal, exit) {
        let _ = capture_regardless(&Command::new(["sh", "-c", &removal]));
    }
    guardian::forget(&leaders);
    cancel.check()?;
    Ok(exit)
}

/// Returns a shell line that ends the container, if the command starts one. Podman's `rm` alone
/// would wait for it, and `kill` alone would leave one that was made but never started.
fn removal_of_container(command: &Command, name: &str) -> Option<String> {
    let line = |arguments: &[&str]| {
        Some(command.to_engine(arguments)?.to_shell(|word| shell_quote(word).into()))
    };
    Some(format!("{}; {}", line(&["kill", name])?, line(&["rm", "--force", name])?))
}

/// Runs a command that has the terminal to itself. In a debugger, Ctrl-C only pauses the program.
pub fn interact(command: &Command) -> Result<Exit> {
    signals::leave_ctrl_c_to_children();
    let command = command.flattened();
    let output = expression(&command)?.run().map_err(|cause| cannot_start(&command, &cause))?;
    Ok(Exit::of(output.status))
}

/// Becomes the command, so that it has the terminal and its signals to itself. Returns only on
/// failure.
pub fn replace_with(command: &Command) -> Error {
    let command = command.flattened();
    let become_it = |child: &mut std::process::Command| Err(child.exec());
    match expression(&command).map(|expression| expression.before_spawn(become_it).run()) {
        Ok(Err(cause)) => cannot_start(&command, &cause),
        Ok(Ok(_)) => Error::failed("the command returned"),
        Err(error) => error,
    }
}

fn expression(command: &Command) -> Result<duct::Expression> {
    let (program, arguments) =
        command.argv.split_first().ok_or_else(|| Error::input("a command is empty"))?;
    // As in a shell, a relative program is looked for in the command's folder.
    let program = match &command.cwd {
        Some(cwd) if program.contains('/') => cwd.join(program).into_string(),
        _ => program.clone(),
    };
    let mut expression = duct::cmd(program, arguments).unchecked();
    check_folder(command)?;
    if let Some(cwd) = &command.cwd {
        expression = expression.dir(cwd);
    }
    Ok(command.env.iter().fold(expression, |expression, (name, value)| match value {
        Some(value) => expression.env(name, value),
        None => expression.env_remove(name),
    }))
}

/// A missing folder would otherwise be reported as a missing program.
pub fn check_folder(command: &Command) -> Result<()> {
    let command = command.flattened();
    match (command.argv.first(), &command.cwd) {
        (Some(program), Some(cwd)) if !cwd.is_dir() => {
            Err(Error::failed(format!("can't run `{program}` in {cwd}: no such directory")))
        }
        _ => Ok(()),
    }
}

pub fn cannot_start(command: &Command, cause: &io::Error) -> Error {
    let message =
        format!("can't run `{}`: {cause}", command.argv.first().map_or("", String::as_str));
    match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::input(message).help("check the name, and install the program or put it on PATH")
        }
        io::ErrorKind::PermissionDenied => {
            Error::input(message).help("make it executable with `chmod +x`")
        }
        _ => Error::failed(message),
    }
}

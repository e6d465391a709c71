//! A second copy of this program that kills our commands if we die without the chance to, as by
//! SIGKILL.
//!
//! Otherwise a compiler could go on writing into a build folder while the next run uses it. The
//! guardian reads messages from a pipe that closes when we end. Each is a sign and a number, which
//! is a session's id or the length of a shell line that follows.

use super::family;
use std::{
    collections::BTreeSet,
    io::{self, PipeWriter, Read, Write},
    os::unix::process::CommandExt,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

const ARGUMENT: &str = "--be-guardian";

struct Guardian {
    pipe: PipeWriter,
    handle: duct::Handle,
}

static GUARDIAN: LazyLock<Option<Guardian>> = LazyLock::new(|| {
    // A unit test's executable is no xtask.
    let program = std::env::current_exe().ok().filter(|_| !cfg!(test))?;
    let (reader, pipe) = io::pipe().ok()?;
    let guardian =
        duct::cmd(program, [ARGUMENT]).stdin_file(reader).stdout_null().stderr_null().unchecked();
    let own_group = |command: &mut std::process::Command| {
        command.process_group(0);
        Ok(())
    };
    Some(Guardian { pipe, handle: guardian.before_spawn(own_group).start().ok()? })
});

/// Starts the guardian on another core, for a caller that will need it soon.
pub fn start_guardian_early() {
    thread::spawn(|| LazyLock::force(&GUARDIAN));
}

/// If this process was started as a guardian, does that job and returns true.
pub fn serve_as_guardian() -> bool {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != ARGUMENT) {
        return false;
    }
    let mut sessions = BTreeSet::new();
    let mut clean_ups = BTreeSet::new();
    let mut message = [0; 5];
    while io::stdin().read_exact(&mut message).is_ok() {
        match message {
            [b'+', id @ ..] => drop(sessions.insert(u32::from_le_bytes(id))),
            [b'-', id @ ..] => drop(sessions.remove(&u32::from_le_bytes(id))),
            [b'[', length @ ..] => clean_ups.extend(read_line(length)),
            [b']', length @ ..] => drop(read_line(length).map(|line| clean_ups.remove(&line))),
            _ => sessions.retain(|leader| family::is_running(*leader)),
        }
    }
    if !sessions.is_empty() {
        // A container's client must live to pass the signal on. It all ends well within
        // `await_guardian`'s patience.
        family::stop_within(Duration::from_millis(300), &Vec::from_iter(sessions), None, &|| ());
    }
    for line in clean_ups {
        let _ = duct::cmd("sh", ["-c", &line]).stdin_null().unchecked().run();
    }
    true
}

fn read_line(length: [u8; 4]) -> Option<String> {
    let mut line = vec![0; u32::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut line).ok()?;
    String::from_utf8(line).ok()
}

/// While this lives, the guardian is to run a shell line if we die.
pub struct CleanUp(String);

impl CleanUp {
    pub fn new(line: String) -> Self {
        tell_line(b'[', &line);
        Self(line)
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        tell_line(b']', &self.0);
    }
}

fn tell_line(sign: u8, line: &str) {
    let message = [&[sign], (line.len() as u32).to_le_bytes().as_slice(), line.as_bytes()].concat();
    // A longer message could be mixed up with another thread's.
    if let Some(guardian) = GUARDIAN.as_ref().filter(|_| message.len() <= libc::PIPE_BUF) {
        let _ = (&guardian.pipe).write_all(&message);
    }
}

/// The child reports itself before it execs, so there is no moment at which it runs unguarded.
#[allow(unsafe_code)]
pub fn start_in_own_session(command: &mut std::process::Command) -> io::Result<()> {
    let guardian = GUARDIAN.as_ref();
    let in_child = move || {
        let session = rustix::process::setsid()?;
        tell(guardian, b'+', session.as_raw_nonzero().get().unsigned_abs());
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor
    // locks.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}

pub fn forget(sessions: &[u32]) {
    sessions.iter().for_each(|session| tell(GUARDIAN.as_ref(), b'-', *session));
}

/// A child whose exec failed has reported an id that we never learn, and that the system may give
/// to a stranger.
pub fn forget_the_dead() {
    tell(GUARDIAN.as_ref(), b'?', 0);
}

fn tell(guardian: Option<&Guardian>, sign: u8, session: u32) {
    let [a, b, c, d] = session.to_le_bytes();
    if let Some(guardian) = guardian {
        let _ = (&guardian.pipe).write_all(&[sign, a, b, c, d]);
    }
}

/// To be written down beside unfinished work, for `await_guardian`.
pub fn guardian_pid() -> Option<u32> {
    GUARDIAN.as_ref()?.handle.pids().first().copied()
}

/// Gives a dead run's guardian a moment to finish, before its folders are used again.
pub fn await_guardian(pid: Option<u32>) {
    let deadline = Instant::now() + Duration::from_secs(2);
    while pid != guardian_pid() && pid.is_some_and(family::is_running) && Instant::now() < deadline
    {
        thread::sleep(Duration::from_millis(5));
    }
}

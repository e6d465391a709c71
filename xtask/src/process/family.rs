//! Ending a command with all that it started.
//!
//! Ninja gives each job a process group of its own, so a group is too small a net. Each command
//! leads a session, and its family is that session with every descendant of a member.

use rustix::process::{Pid, Signal, kill_process};
use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

/// Time for Make to delete half-written targets, and for a wrapper to stop its container.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);

/// Passes the signal on, waits a little, then kills what is left. `reap` collects the leader once
/// it has exited.
pub fn stop(leaders: &[u32], signal: Option<i32>, reap: &dyn Fn()) {
    stop_within(GRACE, leaders, signal, reap);
}

pub fn stop_within(grace: Duration, leaders: &[u32], signal: Option<i32>, reap: &dyn Fn()) {
    let mut family = members(leaders, BTreeSet::new());
    send(&family, signal.and_then(Signal::from_named_raw).unwrap_or(Signal::TERM));
    let deadline = Instant::now() + grace;
    while !family.is_empty() && Instant::now() < deadline {
        thread::sleep(POLL);
        reap();
        family = members(leaders, family);
    }
    kill_members(leaders, family);
    reap();
}

pub fn kill(leaders: &[u32]) {
    kill_members(leaders, BTreeSet::new());
}

/// Goes round again for processes that forked meanwhile.
fn kill_members(leaders: &[u32], mut family: BTreeSet<u32>) {
    for _ in 0..100 {
        family = members(leaders, family);
        if family.is_empty() {
            break;
        }
        send(&family, Signal::KILL);
        thread::sleep(POLL / 10);
    }
}

pub fn is_running(pid: u32) -> bool {
    living().iter().any(|process| process.pid == pid)
}

fn send(family: &BTreeSet<u32>, signal: Signal) {
    for pid in family.iter().filter_map(|pid| Pid::from_raw(*pid as i32)) {
        let _ = kill_process(pid, signal);
    }
}

/// `known` keeps those that left the session and have since lost their parent.
fn members(leaders: &[u32], known: BTreeSet<u32>) -> BTreeSet<u32> {
    let processes = living();
    let belongs =
        |process: &&Process| known.contains(&process.pid) || leaders.contains(&process.session);
    let mut family: BTreeSet<u32> =
        processes.iter().filter(belongs).map(|process| process.pid).collect();
    loop {
        let before = family.len();
        for process in &processes {
            if family.contains(&process.parent) {
                family.insert(process.pid);
            }
        }
        if family.len() == before {
            return family;
        }
    }
}

struct Process {
    pid: u32,
    parent: u32,
    session: u32,
}

/// A zombie has already ended.
#[cfg(target_os = "linux")]
fn living() -> Vec<Process> {
    let read = |entry: std::fs::DirEntry| {
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let [state, parent, _, session, ..] =
            stat.rsplit_once(')')?.1.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let pid = entry.file_name().to_str()?.parse().ok().filter(|_| state != "Z")?;
        Some(Process { pid, parent: parent.parse().ok()?, session: session.parse().ok()? })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn living() -> Vec<Process> {
    let table = duct::cmd!("ps", "-A", "-o", "pid=", "-o", "stat=", "-o", "ppid=")
        .read()
        .unwrap_or_default();
    let read = |row: &str| {
        let [pid, state, parent] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let pid: u32 = pid.parse().ok().filter(|_| !state.starts_with('Z'))?;
        let session = rustix::process::getsid(Some(Pid::from_raw(pid as i32)?)).ok()?;
        Some(Process {
            pid,
            parent: parent.parse().ok()?,
            session: session.as_raw_nonzero().get().unsigned_abs(),
        })
    };
    table.lines().filter_map(read).collect()
}

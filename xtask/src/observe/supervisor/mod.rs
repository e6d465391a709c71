//! The second copy of this program that runs a command and sees every path that it uses.
//!
//! One thread puts the `kernel`'s filter on itself and starts the command, which inherits it. The
//! main thread gives each stopped call to the `recorder`, and lets it go on. The supervisor must be
//! an ancestor of the command, since many systems let no other process read its memory.
//!
//! A daemon that the command starts keeps the filter, and without a listener all its calls would
//! fail. So a third copy, the keeper, takes over when the supervisor ends or is killed. It records
//! nothing, and ends with the last filtered process.

mod calls;
mod fence;
mod kernel;
mod paths;
mod processes;
mod programs;
mod recorder;
mod sockets;

use super::observation::{Observation, SUPERVISOR_ARGUMENT, fence_file};
use crate::{files, model::Version};
use camino::Utf8Path;
use fence::Fence;
use kernel::Listener;
use recorder::Recorder;
use rustix::{
    event::{PollFd, PollFlags},
    process::{Pid, Signal},
};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::{
    io::{self, PipeWriter, Read},
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::{Command, ExitCode, ExitStatus, Stdio},
    sync::mpsc,
    thread,
};

const KEEPER_ARGUMENT: &str = "--be-observers-keeper";

/// If this process was started as a supervisor or a keeper, does that job and returns how it ended.
pub fn serve() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let result = match (arguments.next()?.as_str(), arguments.next()) {
        (KEEPER_ARGUMENT, _) => keep(),
        (SUPERVISOR_ARGUMENT, Some(file)) => supervise(file.as_str().into(), arguments.collect()),
        (SUPERVISOR_ARGUMENT, None) => {
            println!("{}", obstacle().unwrap_or_default());
            Ok(ExitCode::SUCCESS)
        }
        _ => return None,
    };
    Some(result.unwrap_or_else(|cause| {
        eprintln!("error: xtask's observer failed: {cause}; XTASK_OBSERVE=off does without it");
        ExitCode::FAILURE
    }))
}

/// Returns why this process couldn't observe a command, if it couldn't.
pub fn obstacle() -> Option<String> {
    // Before 5.8, the keeper would never learn that the last filtered process has gone.
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    if !Version::find(&release).is_some_and(|version| version.at_least(&[5, 8])) {
        return Some(format!("it needs Linux 5.8, and this is {release}"));
    }
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let sample = [1];
    let reading = kernel::read_memory(std::process::id(), sample.as_ptr() as u64, &mut [0]);
    if reading.is_err() || ["2", "3"].contains(&scope.trim()) {
        return Some("this system lets no process read another's memory".into());
    }
    // A filter can't be taken off, so it is tried on a thread that then ends.
    let trial = thread::spawn(|| Listener::filter_this_thread(&[]).err()).join().ok()??;
    Some(match trial.raw_os_error() {
        Some(libc::EBUSY) => "another program is observing this one already".into(),
        _ => format!("the kernel refuses a seccomp listener: {trial}"),
    })
}

fn supervise(file: &Utf8Path, argv: Vec<String>) -> io::Result<ExitCode> {
    let mut recorder = Recorder::new();
    let traps = calls::traps(recorder.is_for_tests);
    let (send_child, children) = mpsc::channel();
    outlive_signals(children)?;
    let (send_listener, listeners) = mpsc::channel();
    let (allow_start, may_start) = mpsc::channel();
    let (send_status, statuses) = mpsc::channel();
    thread::spawn(move || {
        let listener = Listener::filter_this_thread(&traps);
        let _ = send_listener.send((rustix::thread::gettid(), listener));
        if may_start.recv().is_ok() {
            let _ = send_status.send(run(&argv, &send_child));
            // This call is stopped like any other, and so wakes the main thread.
            let _ = Utf8Path::new("/").exists();
        }
    });
    let (starter, listener) = listeners.recv().map_err(io::Error::other)?;
    let mut listener = listener?;
    // The benchmark uses this to measure what older kernels give.
    if std::env::var_os("XTASK_TEST_SLOW_WAKE_UP").is_none() {
        listener.ask_for_fast_wake_up();
    }
    let _lifeline = start_keeper(&listener)?;
    let mut fence = files::read_json(&fence_file(file)).map(Fence::around);
    allow_start.send(()).map_err(io::Error::other)?;

    let status = loop {
        let Ok(stopped) = listener.receive() else { continue };
        let is_starter = stopped.thread == starter.as_raw_nonzero().get().unsigned_abs();
        if !is_starter && fence.as_mut().is_some_and(|fence| fence.refuses(&stopped)) {
            listener.refuse(&stopped);
            continue;
        }
        if !is_starter {
            recorder.record(&stopped);
        }
        listener.resume(&stopped);
        if is_starter && let Ok(status) = statuses.try_recv() {
            break status;
        }
    };
    let start_error = status.as_ref().err().and_then(io::Error::raw_os_error);
    let refused = fence.map(|fence| fence.refused).unwrap_or_default();
    files::write_json(file, &Observation { start_error, refused, ..recorder.finish() })?;
    match status {
        Ok(status) => Ok(end_like(status)),
        Err(_) => Ok(ExitCode::FAILURE),
    }
}

/// Whoever stops the command signals all its family, and we must outlive it to say what it did. A
/// container's engine signals only us, so there the signal is passed on.
fn outlive_signals(children: mpsc::Receiver<Pid>) -> io::Result<()> {
    let (mut signals, sender) = UnixStream::pair()?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
    }
    let leads_a_container = rustix::process::getppid().is_none_or(Pid::is_init);
    thread::spawn(move || {
        let Ok(child) = children.recv() else { return };
        while signals.read_exact(&mut [0]).is_ok() {
            if leads_a_container {
                let _ = rustix::process::kill_process(child, Signal::TERM);
            }
        }
    });
    Ok(())
}

fn run(argv: &[String], send_child: &mpsc::Sender<Pid>) -> io::Result<ExitStatus> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut child = Command::new(program).args(arguments).spawn()?;
    let _ = send_child.send(Pid::from_child(&child));
    child.wait()
}

fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// The keeper waits for the returned pipe to close, as it does however this process ends.
fn start_keeper(listener: &Listener) -> io::Result<PipeWriter> {
    let (reader, lifeline) = io::pipe()?;
    let mut keeper = Command::new("/proc/self/exe");
    keeper.arg(KEEPER_ARGUMENT).current_dir("/");
    keeper.stdin(reader).stdout(listener.as_fd().try_clone_to_owned()?).stderr(Stdio::null());
    kernel::detach(&mut keeper);
    keeper.status()?;
    Ok(lifeline)
}

fn keep() -> io::Result<ExitCode> {
    let mut listener = Listener::new(io::stdout().as_fd().try_clone_to_owned()?);
    io::stdin().read_to_end(&mut Vec::new())?;
    loop {
        let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut waiting, None))?;
        if waiting[0].revents().contains(PollFlags::HUP) {
            return Ok(ExitCode::SUCCESS);
        }
        if waiting[0].revents().contains(PollFlags::IN)
            && let Ok(stopped) = listener.receive()
        {
            listener.resume(&stopped);
        }
    }
}

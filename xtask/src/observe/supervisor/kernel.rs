//! The kernel's side of observing: a seccomp filter that stops a process at chosen system calls
//! until we let it go on. All the observer's unsafe code is here.
#![allow(unsafe_code)]

use libc::{c_long, sock_filter};
use std::{
    io,
    os::unix::fs::FileExt,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
};

#[cfg(target_arch = "x86_64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_00B7;

// These are the `SECCOMP_IOCTL_NOTIF_*` requests.
const RECEIVE: u32 = 0xC050_2100;
const SEND: u32 = 0xC018_2101;
const SET_FLAGS: u32 = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// A system call that the filter is to stop.
pub struct Trap {
    pub number: c_long,
    /// The call is let through if this argument holds AT_EMPTY_PATH, as it then names no path.
    pub flags_argument: Option<u32>,
}

/// A thread that the filter has stopped at a call.
pub struct Stopped {
    id: u64,
    pub thread: u32,
    /// A program for another architecture, such as a 32-bit one, numbers its calls otherwise.
    pub is_native: bool,
    pub number: c_long,
    pub arguments: [u64; 6],
}

pub struct Listener {
    descriptor: OwnedFd,
    has_fast_wake_up: bool,
    last_resumed_thread: u32,
}

impl Listener {
    /// Filters the calling thread, and every process that it starts from now on. No other thread is
    /// affected, so another can answer.
    pub fn filter_this_thread(traps: &[Trap]) -> io::Result<Self> {
        let mut filter = filter_program(traps);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;

        // Without SPEC_ALLOW, older kernels slow a filtered process down to guard against Spectre.
        let needed = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // With this, which came in Linux 5.19, fewer signals can interrupt a stopped call.
        for flags in [needed | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, needed] {
            let mode = libc::SECCOMP_SET_MODE_FILTER;
            // SAFETY: `program` points at `filter`, and both outlive the call.
            let descriptor = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) };
            if descriptor >= 0 {
                // SAFETY: the call has just returned this descriptor, so nothing else owns it.
                return Ok(Self::new(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }));
            }
        }
        Err(io::Error::last_os_error())
    }

    pub fn new(descriptor: OwnedFd) -> Self {
        Self { descriptor, has_fast_wake_up: false, last_resumed_thread: 0 }
    }

    /// Has the kernel hand a core straight to us and back, which spares it waking another. Before
    /// Linux 6.6 this does nothing.
    pub fn ask_for_fast_wake_up(&mut self) {
        self.has_fast_wake_up = self.set_flags(SYNC_WAKE_UP);
    }

    /// Says whether the kernel knows these flags.
    fn set_flags(&self, flags: libc::c_ulong) -> bool {
        // SAFETY: this request takes a number, and no pointer.
        unsafe { libc::ioctl(self.descriptor.as_raw_fd(), SET_FLAGS as _, flags) == 0 }
    }

    /// Waits for a stopped call. It fails if a signal came to us or to the caller meanwhile.
    pub fn receive(&self) -> io::Result<Stopped> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills in one `seccomp_notif`.
        if unsafe { libc::ioctl(self.descriptor.as_raw_fd(), RECEIVE as _, &mut notice) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Stopped {
            id: notice.id,
            thread: notice.pid,
            is_native: notice.data.arch == NATIVE_ARCHITECTURE,
            number: notice.data.nr.into(),
            arguments: notice.data.args,
        })
    }

    /// Lets the call run as it would have. If its thread has been killed, nothing is left to do.
    pub fn resume(&mut self, call: &Stopped) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // The fast wake-up moves a thread to our core. When threads take turns, it would gather a
        // whole parallel build on that one core.
        if self.has_fast_wake_up && call.thread != self.last_resumed_thread {
            self.set_flags(0);
            self.send(answer);
            self.set_flags(SYNC_WAKE_UP);
        } else {
            self.send(answer);
        }
        self.last_resumed_thread = call.thread;
    }

    /// Makes the call fail as it would on a read-only disk.
    pub fn refuse(&self, call: &Stopped) {
        self.send(libc::seccomp_notif_resp { id: call.id, val: 0, error: -libc::EROFS, flags: 0 });
    }

    fn send(&self, mut answer: libc::seccomp_notif_resp) {
        loop {
            // SAFETY: this request reads one `seccomp_notif_resp`.
            let result =
                unsafe { libc::ioctl(self.descriptor.as_raw_fd(), SEND as _, &mut answer) };
            if result == 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return;
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

fn filter_program(traps: &[Trap]) -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    // These are offsets into `seccomp_data`.
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    const ARGUMENTS: u32 = 16;

    let instruction =
        |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip_unless_equal = |value, count| instruction(BPF_JMP | BPF_JEQ, value, 0, count);
    let stop = instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0);
    let allow = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);

    let skip_if_native = instruction(BPF_JMP | BPF_JEQ, NATIVE_ARCHITECTURE, 1, 0);
    let mut program = vec![load(ARCHITECTURE), skip_if_native, stop, load(NUMBER)];
    for trap in traps {
        let number = trap.number as u32;
        match trap.flags_argument {
            None => program.extend([skip_unless_equal(number, 1), stop]),
            Some(index) => program.extend([
                skip_unless_equal(number, 4),
                load(ARGUMENTS + 8 * index),
                instruction(BPF_JMP | BPF_JSET, libc::AT_EMPTY_PATH as u32, 1, 0),
                stop,
                allow,
            ]),
        }
    }
    program.push(allow);
    program
}

/// Copies memory from another process, and returns how many bytes it got.
pub fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only into `buffer`, and checks the other process's address itself.
    let count = unsafe { libc::process_vm_readv(thread as i32, &ours, 1, &theirs, 1, 0) };
    let refusal = match usize::try_from(count) {
        Ok(count) => return Ok(count),
        Err(_) => io::Error::last_os_error(),
    };
    if refusal.raw_os_error() != Some(libc::EPERM) {
        return Err(refusal);
    }
    // Docker before version 23 forbids that call, but not this slower way.
    let memory = std::fs::File::open(format!("/proc/{thread}/mem"));
    memory.and_then(|memory| memory.read_at(buffer, address)).map_err(|_| refusal)
}

/// Makes the command start as nobody's child, in a session of its own, so that it is spared when a
/// command is ended with all its family.
pub fn detach(command: &mut std::process::Command) {
    let in_child = || {
        // SAFETY: `fork` and `_exit` may be called between a fork and an exec.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {}
                _ => libc::_exit(0),
            }
        }
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: the closure only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
}

//! The system calls that name a path, and what each of them means.
//!
//! `readlink` is left out. It is over half of a compiler's calls, and we resolve links afterwards.
//! Only a test may well go by where a link leads and do nothing else with it.

use super::{
    kernel::{self, Stopped, Trap},
    sockets::Peer,
};
use libc::c_long;
use std::io;

/// Where a call's path is among its arguments.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// A relative path starts at this open folder, or else at the working directory.
    pub folder: Option<i32>,
    address: u64,
}

pub enum Call {
    Open {
        path: PathArgument,
        flags: i32,
    },
    Stat(PathArgument),
    Access(PathArgument),
    Execute(PathArgument),
    List {
        descriptor: i32,
    },
    MakeFolder(PathArgument),
    Remove(PathArgument),
    MakeSymbolicLink(PathArgument),
    Touch(PathArgument),
    Truncate(PathArgument),
    Link {
        from: PathArgument,
        to: PathArgument,
    },
    Rename {
        from: PathArgument,
        to: PathArgument,
    },
    /// There is no path if the folder is open already.
    ChangeFolder(Option<PathArgument>),
    Connect(Peer),
    Exit {
        code: i32,
    },
}

const ALWAYS_TRAPPED: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
    libc::SYS_openat2,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_getdents64,
    libc::SYS_mkdirat,
    libc::SYS_unlinkat,
    libc::SYS_utimensat,
    libc::SYS_symlinkat,
    libc::SYS_truncate,
    libc::SYS_linkat,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_chdir,
    libc::SYS_fchdir,
    libc::SYS_connect,
    libc::SYS_exit_group,
];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

/// aarch64 is younger than these calls' replacements, and never had them.
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[c_long] = &[
    libc::SYS_open,
    libc::SYS_creat,
    libc::SYS_stat,
    libc::SYS_lstat,
    libc::SYS_access,
    libc::SYS_getdents,
    libc::SYS_mkdir,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_rename,
];
#[cfg(target_arch = "aarch64")]
const OLD_CALLS: &[c_long] = &[];

#[cfg(target_arch = "x86_64")]
const TRAPPED_IN_TESTS: &[c_long] = &[libc::SYS_readlinkat, libc::SYS_readlink];
#[cfg(target_arch = "aarch64")]
const TRAPPED_IN_TESTS: &[c_long] = &[libc::SYS_readlinkat];

pub fn traps(is_for_tests: bool) -> Vec<Trap> {
    // The C library turns each `fstat` into one of these two, with an empty path.
    let mut traps = vec![
        Trap { number: libc::SYS_newfstatat, flags_argument: Some(3) },
        Trap { number: libc::SYS_statx, flags_argument: Some(2) },
    ];
    let more = if is_for_tests { TRAPPED_IN_TESTS } else { &[] };
    for number in ALWAYS_TRAPPED.iter().chain(OLD_CALLS).chain(more) {
        traps.push(Trap { number: *number, flags_argument: None });
    }
    traps
}

pub fn decode(stopped: &Stopped) -> Option<Call> {
    let arguments = stopped.arguments;
    let at = |folder: usize, path: usize| PathArgument {
        folder: Some(arguments[folder] as i32).filter(|folder| *folder != libc::AT_FDCWD),
        address: arguments[path],
    };
    Some(match stopped.number {
        libc::SYS_openat => Call::Open { path: at(0, 1), flags: arguments[2] as i32 },
        libc::SYS_openat2 => {
            let flags = u64::from_ne_bytes(read_value(stopped.thread, arguments[2])?);
            Call::Open { path: at(0, 1), flags: flags as i32 }
        }
        libc::SYS_newfstatat | libc::SYS_statx => Call::Stat(at(0, 1)),
        libc::SYS_faccessat | libc::SYS_faccessat2 | libc::SYS_readlinkat => Call::Access(at(0, 1)),
        libc::SYS_execve => Call::Execute(plain(stopped, 0)),
        libc::SYS_execveat => Call::Execute(at(0, 1)),
        libc::SYS_getdents64 => Call::List { descriptor: arguments[0] as i32 },
        libc::SYS_mkdirat => Call::MakeFolder(at(0, 1)),
        libc::SYS_unlinkat => Call::Remove(at(0, 1)),
        libc::SYS_utimensat => Call::Touch(at(0, 1)),
        libc::SYS_symlinkat => Call::MakeSymbolicLink(at(1, 2)),
        libc::SYS_truncate => Call::Truncate(plain(stopped, 0)),
        libc::SYS_linkat => Call::Link { from: at(0, 1), to: at(2, 3) },
        RENAMEAT | libc::SYS_renameat2 => Call::Rename { from: at(0, 1), to: at(2, 3) },
        libc::SYS_chdir => Call::ChangeFolder(Some(plain(stopped, 0))),
        libc::SYS_fchdir => Call::ChangeFolder(None),
        libc::SYS_connect => Call::Connect(Peer::read(stopped.thread, arguments[1], arguments[2])?),
        libc::SYS_exit_group => Call::Exit { code: arguments[0] as i32 },
        #[cfg(target_arch = "x86_64")]
        _ => return decode_old_call(stopped),
        #[cfg(target_arch = "aarch64")]
        _ => return None,
    })
}

#[cfg(target_arch = "x86_64")]
fn decode_old_call(stopped: &Stopped) -> Option<Call> {
    let first = plain(stopped, 0);
    let second = plain(stopped, 1);
    Some(match stopped.number {
        libc::SYS_open => Call::Open { path: first, flags: stopped.arguments[1] as i32 },
        libc::SYS_creat => Call::Open { path: first, flags: libc::O_WRONLY | libc::O_TRUNC },
        libc::SYS_stat | libc::SYS_lstat => Call::Stat(first),
        libc::SYS_access | libc::SYS_readlink => Call::Access(first),
        libc::SYS_getdents => Call::List { descriptor: stopped.arguments[0] as i32 },
        libc::SYS_mkdir => Call::MakeFolder(first),
        libc::SYS_unlink | libc::SYS_rmdir => Call::Remove(first),
        libc::SYS_symlink => Call::MakeSymbolicLink(second),
        libc::SYS_link => Call::Link { from: first, to: second },
        libc::SYS_rename => Call::Rename { from: first, to: second },
        _ => return None,
    })
}

fn plain(stopped: &Stopped, index: usize) -> PathArgument {
    PathArgument { folder: None, address: stopped.arguments[index] }
}

fn read_value<const SIZE: usize>(thread: u32, address: u64) -> Option<[u8; SIZE]> {
    let mut bytes = [0; SIZE];
    (kernel::read_memory(thread, address, &mut bytes).ok()? == SIZE).then_some(bytes)
}

impl PathArgument {
    /// Reads the path as it was given. It is empty if the call works on the open folder itself.
    pub fn read(self, thread: u32) -> io::Result<Vec<u8>> {
        // A read must not run on into a page that isn't there, and no piece of this size does.
        const PIECE: u64 = 512;
        let mut path = Vec::new();
        let mut address = self.address;
        while address != 0 && path.len() < libc::PATH_MAX as usize {
            let mut buffer = [0; PIECE as usize];
            let piece = &mut buffer[..(PIECE - address % PIECE) as usize];
            kernel::read_memory(thread, address, piece)?;
            if let Some(end) = memchr::memchr(0, piece) {
                path.extend_from_slice(&piece[..end]);
                break;
            }
            path.extend_from_slice(piece);
            address += piece.len() as u64;
        }
        Ok(path)
    }
}

//! Whom a process connects to. The ranks of an MPI test talk to their own launcher, which is
//! nothing like talking to a database.

use super::{kernel, programs};
use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    ops::Range,
};

/// hwloc, and so every MPI program, tries each of these displays in search of GPUs.
const X11_PORTS: Range<u16> = 6000..6010;

pub enum Peer {
    Network {
        address: IpAddr,
        port: u16,
    },
    /// A name that is no path starts with `@`, as in /proc/net/unix.
    Unix(String),
    /// It is the kernel, or nobody.
    Other,
}

/// Who listens where a process is about to connect.
pub enum Server {
    /// The call will fail, or reach no program.
    Nobody,
    /// A process on this machine has the socket with this inode.
    Local(String),
    Unknown,
}

impl Peer {
    /// Reads the `sockaddr` of this length from a thread's memory.
    pub fn read(thread: u32, address: u64, length: u64) -> Option<Self> {
        let mut buffer = [0; size_of::<libc::sockaddr_storage>()];
        let length = buffer.len().min(length as u32 as usize);
        kernel::read_memory(thread, address, &mut buffer[..length]).ok()?;
        let port = u16::from_be_bytes([buffer[2], buffer[3]]);
        Some(match i32::from(u16::from_ne_bytes([buffer[0], buffer[1]])) {
            libc::AF_INET => {
                let address = Ipv4Addr::from(*buffer[4..].first_chunk::<4>()?).into();
                Self::Network { address, port }
            }
            libc::AF_INET6 => {
                let address = Ipv6Addr::from(*buffer[8..].first_chunk::<16>()?).to_canonical();
                Self::Network { address, port }
            }
            libc::AF_UNIX => {
                let name = String::from_utf8_lossy(buffer.get(2..length)?);
                if name.starts_with('\0') {
                    Self::Unix(name.replace('\0', "@"))
                } else {
                    Self::Unix(name.split('\0').next()?.into())
                }
            }
            _ => Self::Other,
        })
    }

    pub fn server(&self, thread: u32) -> Server {
        match self {
            Self::Other => Server::Nobody,
            Self::Network { address, port } if address.is_loopback() => {
                match tcp_listener(thread, *port) {
                    Some(inode) => Server::Local(inode),
                    None if X11_PORTS.contains(port) => Server::Nobody,
                    // A test that finds no server today may find one tomorrow.
                    None => Server::Unknown,
                }
            }
            Self::Network { .. } => Server::Unknown,
            Self::Unix(name) => match unix_listener(thread, name) {
                Some(inode) => Server::Local(inode),
                None if name.starts_with('@') => Server::Nobody,
                None => match programs::working_folder(thread) {
                    Some(folder) if !folder.join(name).exists() => Server::Nobody,
                    _ => Server::Unknown,
                },
            },
        }
    }

    /// The C library asks these servers for users' names, and NVIDIA's driver keeps one.
    pub fn is_part_of_the_system(&self) -> bool {
        const SERVERS: [&str; 4] =
            ["/nscd/", "/run/systemd/", "/sss/pipes/", "/nvidia-persistenced/"];
        matches!(self, Self::Unix(name) if SERVERS.iter().any(|part| name.contains(part)))
    }
}

/// Returns the inode in the first row of one of the kernel's tables of sockets that `pick` takes.
fn find_socket(
    thread: u32,
    table: &str,
    pick: impl Fn(&[&str]) -> Option<String>,
) -> Option<String> {
    let text = std::fs::read(format!("/proc/{thread}/net/{table}")).ok()?;
    let text = String::from_utf8_lossy(&text);
    text.lines().find_map(|row| pick(&Vec::from_iter(row.split_whitespace())))
}

fn tcp_listener(thread: u32, port: u16) -> Option<String> {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    let pick = |row: &[&str]| match row {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&ending) => {
            Some(inode.to_string())
        }
        _ => None,
    };
    find_socket(thread, "tcp", pick).or_else(|| find_socket(thread, "tcp6", pick))
}

fn unix_listener(thread: u32, name: &str) -> Option<String> {
    const UNCONNECTED: &str = "01";
    find_socket(thread, "unix", |row| match row {
        [_, _, _, _, _, UNCONNECTED, inode, path] if *path == name => Some(inode.to_string()),
        _ => None,
    })
}

pub fn is_held_by(process: u32, inode: &str) -> bool {
    let wanted = format!("socket:[{inode}]");
    let descriptors = std::fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten();
    descriptors.flatten().any(|it| it.path().read_link().is_ok_and(|to| to.as_os_str() == &*wanted))
}

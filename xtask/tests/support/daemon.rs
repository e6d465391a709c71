//! Real servers on loopback. Each stops when dropped, or when the tests' process ends in any other
//! way.

use super::{Sandbox, wait_until};
use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
};

pub struct Daemon(Child);

/// They are held together, so that they differ.
pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .each_ref()
        .map(|listener| listener.local_addr().unwrap().port())
}

impl Daemon {
    /// `line` runs until its standard input, which only we hold, closes. Its output goes to
    /// `NAME.log` in the top folder.
    pub fn start(sandbox: &Sandbox, name: &str, signal: &str, line: &str) -> Self {
        let script =
            format!("{line} </dev/null >{name}.log 2>&1 &\nread -r _\nkill -{signal} $!\nwait");
        Self(
            sandbox
                .at(&sandbox.top)
                .command("sh")
                .args(["-c", &script])
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub fn listening_on(self, port: u16) -> Self {
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        self
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

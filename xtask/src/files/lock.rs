//! Locks between processes. The kernel frees a dead holder's; where a file system has none, a
//! marker file stands in.

use crate::{
    model::{Cancel, Event, Events, Result},
    process,
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use std::{
    fs::{File, TryLockError},
    io,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

const POLL: Duration = Duration::from_millis(25);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A marker from another host is dead after this long without a heartbeat.
const SILENCE: Duration = Duration::from_secs(120);

/// The lock is exclusive, and held until it is dropped.
pub struct Lock(Held);

enum Held {
    Kernel(File),
    Marker { path: Utf8PathBuf, _heartbeat: mpsc::Sender<()> },
}

impl Lock {
    /// Waits for the lock, saying once what for.
    pub fn wait(path: &Utf8Path, purpose: &str, events: Events, cancel: &Cancel) -> Result<Self> {
        let mut announced = false;
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            if !announced {
                let text = format!("waiting for another xtask that is {purpose}");
                events(Event::status("Blocking", text));
                announced = true;
            }
            cancel.check()?;
            thread::sleep(POLL);
        }
    }

    pub fn try_take(path: &Utf8Path) -> io::Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(Held::Kernel(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(_)) => Self::try_marker(format!("{path}.holder").into()),
        }
    }

    /// Only a kernel lock proves that no `SharedLock` on the file is held on this host.
    pub fn is_kernel_lock(&self) -> bool {
        matches!(self.0, Held::Kernel(_))
    }

    fn try_marker(path: Utf8PathBuf) -> io::Result<Option<Self>> {
        let host = super::host_name();
        if let Ok(holder) = std::fs::read_to_string(&path) {
            let pid = holder.strip_prefix(&format!("{host} ")).and_then(|pid| pid.parse().ok());
            let is_dead = match pid {
                Some(pid) => !process::is_running(pid),
                None => super::age(&path) > SILENCE,
            };
            if is_dead {
                Self::break_marker(&path, &holder)?;
            }
            return Ok(None);
        }
        let draft = super::draft_beside(&path)?;
        fs::write(draft.path(), format!("{host} {}", std::process::id()))?;
        match draft.persist_noclobber(&path) {
            Ok(_) => {}
            Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(failed) => return Err(failed.error),
        }
        let (heartbeat, released) = mpsc::channel();
        let marker = path.clone();
        thread::spawn(move || {
            while released.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = super::touch(&marker);
            }
        });
        Ok(Some(Self(Held::Marker { path, _heartbeat: heartbeat })))
    }

    /// Waiters take turns, or a slow one would remove the marker that a quicker one has just made.
    fn break_marker(path: &Utf8Path, dead_holder: &str) -> io::Result<()> {
        let turn = Utf8PathBuf::from(format!("{path}.breaking"));
        if std::fs::create_dir(&turn).is_err() {
            // A waiter that died during its turn must not block the others for ever.
            if super::age(&turn) > HEARTBEAT {
                super::remove(&turn)?;
            }
            return Ok(());
        }
        if std::fs::read_to_string(path).is_ok_and(|holder| holder == dead_holder) {
            super::remove(path)?;
        }
        super::remove(&turn)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = match &self.0 {
            // Closing isn't enough: a child between fork and exec shares the open file.
            Held::Kernel(file) => file.unlock(),
            Held::Marker { path, .. } => std::fs::remove_file(path),
        };
    }
}

/// A shared lock says "in use" to whoever tries the exclusive one. It does nothing where there are
/// no locks or no write access.
pub struct SharedLock(Option<File>);

impl SharedLock {
    pub fn take(path: &Utf8Path) -> Self {
        Self(open(path).ok().filter(|file| file.lock_shared().is_ok()))
    }
}

impl Drop for SharedLock {
    fn drop(&mut self) {
        if let Some(file) = &self.0 {
            let _ = file.unlock();
        }
    }
}

fn open(path: &Utf8Path) -> io::Result<File> {
    if let Ok(file) = open_or_create(path) {
        return Ok(file);
    }
    // Another user's lock file may be readable only, which is enough on a local disk.
    if let Ok(file) = File::open(path) {
        return Ok(file);
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    open_or_create(path)
}

fn open_or_create(path: &Utf8Path) -> io::Result<File> {
    Ok(fs::OpenOptions::new().read(true).append(true).create(true).open(path)?.into_file())
}

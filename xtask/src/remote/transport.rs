//! Reading and writing one file of a remote, within a bounded time.

use super::{address::Address, url_path::encode};
use crate::{
    files,
    model::{Cancel, Digest, Result},
    net::{self, Fault, Meter, Metered, Progress, Reply, Request, Transfer},
};
use bytesize::ByteSize;
use camino::Utf8Path;
use fs_err as fs;
use std::{fs::File, io, sync::Arc, time::Duration};

const NOT_FOUND: u16 = 404;
/// A transfer earns more time only at this rate.
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;
const PAUSES_BEFORE_RETRIES: [Duration; 2] =
    [Duration::from_millis(200), Duration::from_millis(800)];

pub struct Transport {
    pub address: Address,
    /// The remote may be silent, or fall behind, for this long.
    pub timeout: Duration,
    pub cancel: Cancel,
}

impl Transport {
    pub fn get(&self, name: &str, into: &Utf8Path, limit: u64) -> Result<Reply> {
        with_retries(|| {
            files::remove(into)?;
            let into = fs::File::create(into)?.into_file();
            self.transfer(name, Transfer::Get { into, limit }, &Digest::of(""))
        })
    }

    pub fn head(&self, name: &str) -> Result<Reply> {
        with_retries(|| self.transfer(name, Transfer::Head, &Digest::of("")))
    }

    pub fn put(&self, name: &str, file: &Utf8Path) -> Result<Reply> {
        let body_digest = Digest::of_reader(fs::File::open(file)?)?;
        with_retries(|| {
            let body = fs::File::open(file)?.into_file();
            self.transfer(name, Transfer::Put(body), &body_digest)
        })
    }

    /// S3 signs `body_digest`, which is the digest of what is uploaded.
    fn transfer(&self, name: &str, transfer: Transfer, body_digest: &Digest) -> Result<Reply> {
        let mut watch = |progress: Progress| Ok(too_slow(&progress, self.timeout));
        let request = match &self.address {
            Address::Folder(top) => {
                let top = top.clone();
                let name = name.to_owned();
                let work = move |meter| transfer_in_folder(&top, &name, transfer, meter);
                return net::supervise(work, &self.cancel, &mut watch);
            }
            Address::Http { base, authorization } => {
                let mut headers = Vec::new();
                if let Some(authorization) = authorization {
                    headers.push(("authorization", authorization.clone()));
                }
                Request {
                    url: format!("{base}/{}", encode(name)),
                    headers,
                    follows_redirects: !matches!(transfer, Transfer::Put(_)),
                }
            }
            Address::S3(bucket) => {
                bucket.request(transfer.http_method(), &encode(name), body_digest)
            }
        };
        net::supervise(move |meter| request.send(transfer, meter), &self.cancel, &mut watch)
    }
}

/// Says whether the remote is there, and only lacks the file. A folder answers like a server.
pub fn is_absence(fault: &Fault) -> bool {
    matches!(fault, Fault::Status(NOT_FOUND, name) if name.as_deref() != Some("NoSuchBucket"))
}

/// Returns the fault that ends a transfer which is silent, or which only trickles.
fn too_slow(progress: &Progress, timeout: Duration) -> Option<Fault> {
    if progress.silent_for > timeout {
        let timeout = humantime::format_duration(timeout);
        return Some(Fault::Other(format!("it was silent for {timeout}")));
    }
    // Rounding up lets a server that takes a small file and never answers count as silent.
    let earned = Duration::from_secs(progress.bytes_moved.div_ceil(MIN_BYTES_PER_SECOND));
    if progress.elapsed > timeout + earned {
        let rate = ByteSize(MIN_BYTES_PER_SECOND);
        return Some(Fault::Other(format!("it is slower than {rate} a second")));
    }
    None
}

/// A busy server or its proxy gives these answers now and then, and expects to be asked again.
fn with_retries(attempt: impl Fn() -> Result<Reply>) -> Result<Reply> {
    for pause in PAUSES_BEFORE_RETRIES {
        match attempt()? {
            Reply::Failed(Fault::Status(429 | 500 | 502 | 503 | 504, _)) => {
                std::thread::sleep(pause)
            }
            reply => return Ok(reply),
        }
    }
    attempt()
}

fn transfer_in_folder(
    top: &Utf8Path,
    name: &str,
    transfer: Transfer,
    meter: Arc<Meter>,
) -> Result<Reply> {
    match transfer {
        Transfer::Head => match open_in_folder(top, name) {
            Ok(_) => Ok(Reply::Done),
            Err(fault) => Ok(Reply::Failed(fault)),
        },
        Transfer::Get { into, limit } => match open_in_folder(top, name) {
            Ok(from) => net::receive(Metered::new(from, meter), into, limit),
            Err(fault) => Ok(Reply::Failed(fault)),
        },
        Transfer::Put(from) => match copy_atomically(Metered::new(from, meter), &top.join(name)) {
            Ok(()) => Ok(Reply::Done),
            Err(cause) => Ok(Reply::Failed(Fault::Other(cause.to_string()))),
        },
    }
}

fn open_in_folder(top: &Utf8Path, name: &str) -> Result<fs::File, Fault> {
    fs::File::open(top.join(name)).map_err(|cause| {
        // A folder that no push has made yet is empty. One with no parent is more likely a mount
        // that is down.
        if cause.kind() == io::ErrorKind::NotFound && top.parent().unwrap_or(top).is_dir() {
            Fault::Status(NOT_FOUND, None)
        } else {
            Fault::Other(cause.to_string())
        }
    })
}

fn copy_atomically(from: Metered<File>, to: &Utf8Path) -> io::Result<()> {
    let mut draft = files::draft_beside(to)?;
    io::copy(&mut io::BufReader::with_capacity(1 << 20, from), &mut draft)?;
    draft.persist(to)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges a transfer under a timeout of ten seconds.
    fn fault_after(seconds: u64, silent_seconds: u64, bytes_moved: u64) -> Option<String> {
        let progress = Progress {
            bytes_moved,
            total_bytes: None,
            elapsed: Duration::from_secs(seconds),
            silent_for: Duration::from_secs(silent_seconds),
        };
        too_slow(&progress, Duration::from_secs(10)).map(|fault| fault.to_string())
    }

    #[test]
    fn a_long_transfer_goes_on_while_it_keeps_its_pace() {
        assert_eq!(fault_after(100, 0, 100 * MIN_BYTES_PER_SECOND), None);
    }

    #[test]
    fn silence_ends_a_transfer_however_much_it_has_moved() {
        assert_eq!(fault_after(12, 11, 1 << 30).unwrap(), "it was silent for 10s");
    }

    #[test]
    fn a_stall_after_a_small_upload_is_not_taken_for_a_trickle() {
        assert_eq!(fault_after(11, 10, 1000), None);
        assert_eq!(fault_after(12, 11, 1000).unwrap(), "it was silent for 10s");
    }

    #[test]
    fn a_trickle_ends_a_transfer_that_is_never_silent() {
        assert_eq!(fault_after(12, 0, 1000).unwrap(), "it is slower than 256.0 KiB a second");
    }
}

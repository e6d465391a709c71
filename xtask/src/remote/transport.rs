//! Reading and writing one file of a remote, within a bounded time.

use super::address::Address;
use crate::{
    files,
    model::{Cancel, Digest},
    net::{self, Fault, Meter, Metered, Reply, Request, Transfer},
};
use camino::Utf8Path;
use fs_err as fs;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::{io, sync::Arc, time::Duration};

pub const MISSING: u16 = 404;
/// Bytes a second. A transfer earns more time only at this rate.
const SLOWEST: u64 = 256 << 10;

pub struct Transport {
    pub address: Address,
    /// How long the remote may be silent, or fall behind.
    pub patience: Duration,
    pub cancel: Cancel,
}

pub fn encode(name: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');
    utf8_percent_encode(name, RESERVED).to_string()
}

impl Transport {
    pub fn get(&self, name: &str, into: &Utf8Path, limit: u64) -> Reply {
        with_retries(|| {
            files::remove(into)?;
            self.carry(
                "GET",
                name,
                Transfer::Get { into: fs::File::create(into)?.into_file(), limit },
                &Digest::of(""),
            )
        })
    }

    pub fn head(&self, name: &str) -> Reply {
        with_retries(|| self.carry("HEAD", name, Transfer::Head, &Digest::of("")))
    }

    pub fn put(&self, name: &str, file: &Utf8Path) -> Reply {
        let body = Digest::of_reader(fs::File::open(file)?)?;
        with_retries(|| {
            self.carry("PUT", name, Transfer::Put(fs::File::open(file)?.into_file()), &body)
        })
    }

    fn carry(&self, method: &str, name: &str, transfer: Transfer, body: &Digest) -> Reply {
        let watch = &mut |pace: net::Pace| {
            let limit = humantime::format_duration(self.patience);
            Ok(if pace.silent_for > self.patience {
                Some(Fault::Other(format!("it was silent for {limit}")))
            } else {
                let is_behind =
                    pace.elapsed > self.patience + Duration::from_secs(pace.moved / SLOWEST);
                is_behind.then(|| {
                    Fault::Other(format!(
                        "it is slower than {} a second",
                        bytesize::ByteSize(SLOWEST)
                    ))
                })
            })
        };
        let request = match &self.address {
            Address::Folder(top) => {
                let (top, name) = (top.clone(), name.to_owned());
                return net::supervise(
                    move |meter| in_folder(&top, &name, transfer, meter),
                    &self.cancel,
                    watch,
                );
            }
            Address::Http { base, authorization } => Request {
                url: format!("{base}/{}", encode(name)),
                headers: authorization
                    .iter()
                    .map(|value| ("authorization", value.clone()))
                    .collect(),
                follows_redirects: !matches!(transfer, Transfer::Put(_)),
            },
            Address::S3(bucket) => bucket.request(method, &encode(name), body),
        };
        net::supervise(move |meter| request.send(transfer, meter), &self.cancel, watch)
    }
}

/// S3 answers so now and then, and asks its clients to try again.
fn with_retries(attempt: impl Fn() -> Reply) -> Reply {
    for pause in [200, 800].map(Duration::from_millis) {
        match attempt()? {
            Err(Fault::Status(500 | 503, _)) => std::thread::sleep(pause),
            reply => return Ok(reply),
        }
    }
    attempt()
}

fn in_folder(top: &Utf8Path, name: &str, transfer: Transfer, meter: Arc<Meter>) -> Reply {
    let file = top.join(name);
    let fault = |cause: io::Error| Fault::Other(cause.to_string());
    let open = || {
        fs::File::open(&file).map_err(|cause| match cause.kind() {
            // A folder that no push has made yet is empty. One with no parent is more likely a
            // mount that is down.
            io::ErrorKind::NotFound if top.parent().unwrap_or(top).is_dir() => {
                Fault::Status(MISSING, None)
            }
            _ => fault(cause),
        })
    };
    match transfer {
        Transfer::Head => Ok(open().map(drop)),
        Transfer::Get { into, limit } => match open() {
            Ok(from) => net::receive(Metered(from, meter), into, limit),
            Err(fault) => Ok(Err(fault)),
        },
        Transfer::Put(from) => {
            let write = || {
                let mut draft = files::draft_beside(&file)?;
                io::copy(
                    &mut io::BufReader::with_capacity(1 << 20, Metered(from, meter)),
                    &mut draft,
                )?;
                draft.persist(&file).map(drop).map_err(io::Error::from)
            };
            Ok(write().map_err(fault))
        }
    }
}

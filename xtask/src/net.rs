//! Moving bytes to and from servers. A transfer runs on a thread of its own, so that a silent
//! server or a hung mount can't hold up Ctrl-C or a time limit.

use crate::model::{Cancel, Result};
use std::{
    fmt,
    fs::File,
    io::{self, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const MAX_REDIRECTS: u32 = 10;

/// How a transfer ended. A failure of this machine, such as a full disk or an interrupt, is no
/// reply: it is the error of a `Result<Reply>`.
#[derive(Debug)]
#[must_use]
pub enum Reply {
    Done,
    Failed(Fault),
}

/// What went wrong at the other end, or on the way.
#[derive(Debug)]
pub enum Fault {
    /// The server answered with this HTTP status, and with S3's name for the error if it gave one.
    Status(u16, Option<String>),
    /// The server sent more than it may.
    TooLarge,
    /// The server's certificate isn't accepted, for this reason.
    Untrusted(String),
    Other(String),
}

impl Fault {
    /// The help that goes with `Untrusted`.
    pub const TRUST: &str = "if the server's authority is your site's own, \
        add it to the system's, or name it in SSL_CERT_FILE";
}

impl From<ureq::Error> for Fault {
    fn from(cause: ureq::Error) -> Self {
        let tls = match &cause {
            ureq::Error::Rustls(tls) => Some(tls),
            ureq::Error::Io(cause) => cause.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        match tls {
            Some(tls @ rustls::Error::InvalidCertificate(_)) => Self::Untrusted(tls.to_string()),
            _ => Self::Other(cause.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(code, None) => write!(f, "the server answered {code}"),
            Self::Status(code, Some(name)) => write!(f, "the server answered {code} ({name})"),
            Self::TooLarge => f.write_str("the file is larger than it should be"),
            Self::Untrusted(cause) | Self::Other(cause) => f.write_str(cause),
        }
    }
}

pub enum Transfer {
    /// Downloads at most `limit` bytes.
    Get { into: File, limit: u64 },
    /// Only asks whether the file is there.
    Head,
    /// Uploads this file.
    Put(File),
}

impl Transfer {
    pub fn http_method(&self) -> &'static str {
        match self {
            Self::Get { .. } => "GET",
            Self::Head => "HEAD",
            Self::Put(_) => "PUT",
        }
    }
}

pub struct Request {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub follows_redirects: bool,
}

/// How a transfer is going.
pub struct Progress {
    pub bytes_moved: u64,
    pub total_bytes: Option<u64>,
    pub elapsed: Duration,
    pub silent_for: Duration,
}

/// Through this a transfer tells of its progress, and hears that nobody waits for it any more.
#[derive(Default)]
pub struct Meter {
    bytes_moved: AtomicU64,
    /// This is zero for as long as the size isn't known.
    total_bytes: AtomicU64,
    is_abandoned: AtomicBool,
}

/// A reader that counts its bytes on a meter, and fails once the transfer is abandoned.
pub struct Metered<R> {
    inner: R,
    meter: Arc<Meter>,
}

impl<R> Metered<R> {
    pub fn new(inner: R, meter: Arc<Meter>) -> Self {
        Self { inner, meter }
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.is_abandoned.load(Relaxed) {
            return Err(io::Error::other("the transfer was given up"));
        }
        let length = self.inner.read(buffer)?;
        self.meter.bytes_moved.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// Runs `work` on another thread. `watch` is asked a few times a second, and ends the transfer by
/// naming a fault.
pub fn supervise(
    work: impl FnOnce(Arc<Meter>) -> Result<Reply> + Send + 'static,
    cancel: &Cancel,
    watch: &mut dyn FnMut(Progress) -> Result<Option<Fault>>,
) -> Result<Reply> {
    let meter = Arc::new(Meter::default());
    let workers_meter = meter.clone();
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        // Nobody listens any more if the transfer was abandoned.
        let _ = sender.send(work(workers_meter));
    })?;
    let reply = await_reply(&receiver, &meter, cancel, watch);
    meter.is_abandoned.store(true, Relaxed);
    reply
}

fn await_reply(
    receiver: &Receiver<Result<Reply>>,
    meter: &Meter,
    cancel: &Cancel,
    watch: &mut dyn FnMut(Progress) -> Result<Option<Fault>>,
) -> Result<Reply> {
    let started = Instant::now();
    let mut last_heard = started;
    let mut bytes_before = 0;
    loop {
        match receiver.recv_timeout(WATCH_INTERVAL) {
            Ok(reply) => return reply,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Reply::Failed(Fault::Other("the transfer broke off".into())));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        cancel.check()?;
        let bytes_moved = meter.bytes_moved.load(Relaxed);
        if bytes_moved != bytes_before {
            bytes_before = bytes_moved;
            last_heard = Instant::now();
        }
        let total_bytes = meter.total_bytes.load(Relaxed);
        let progress = Progress {
            bytes_moved,
            total_bytes: (total_bytes > 0).then_some(total_bytes),
            elapsed: started.elapsed(),
            silent_for: last_heard.elapsed(),
        };
        if let Some(fault) = watch(progress)? {
            return Ok(Reply::Failed(fault));
        }
    }
}

/// Copies at most `limit` bytes. Unlike `io::copy`, it keeps the sender's faults apart from those
/// of our own disk.
pub fn receive(mut from: Metered<impl Read>, mut into: impl Write, limit: u64) -> Result<Reply> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = match from.read(&mut buffer) {
            Ok(0) => return Ok(Reply::Done),
            Ok(length) => length,
            Err(cause) => {
                let fault = Fault::Other(format!("the download was cut short: {cause}"));
                return Ok(Reply::Failed(fault));
            }
        };
        if from.meter.bytes_moved.load(Relaxed) > limit {
            return Ok(Reply::Failed(Fault::TooLarge));
        }
        into.write_all(&buffer[..length])?;
    }
}

impl Request {
    pub fn send(self, transfer: Transfer, meter: Arc<Meter>) -> Result<Reply> {
        let agent = self.agent();
        let answer = match &transfer {
            Transfer::Get { .. } => self.with_headers(agent.get(&self.url)).call(),
            Transfer::Head => self.with_headers(agent.head(&self.url)).call(),
            Transfer::Put(file) => self
                .with_headers(agent.put(&self.url))
                .header("content-length", file.metadata()?.len())
                .send(ureq::SendBody::from_reader(&mut Metered::new(file, meter.clone()))),
        };
        let response = match answer {
            Ok(response) => response,
            Err(cause) => return Ok(Reply::Failed(cause.into())),
        };
        let status = response.status();
        let body = response.into_body();
        if !status.is_success() {
            let fault = Fault::Status(status.as_u16(), s3_error_name(body.into_reader()));
            return Ok(Reply::Failed(fault));
        }
        let Transfer::Get { into, limit } = transfer else { return Ok(Reply::Done) };
        meter.total_bytes.store(body.content_length().unwrap_or(0), Relaxed);
        receive(Metered::new(body.into_reader(), meter), into, limit)
    }

    fn with_headers<B>(&self, mut request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        request
    }

    // rustls would rather have aws-lc than ring, for its post-quantum key exchange, but that is
    // minutes of C to compile on first use.
    #[allow(deprecated)]
    fn agent(&self) -> ureq::Agent {
        // The roots are the system's own, since sites put theirs there.
        let tls = ureq::tls::TlsConfig::builder()
            .root_certs(ureq::tls::RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .build();
        ureq::Agent::config_builder()
            .tls_config(tls)
            .user_agent("cmake-xtask")
            .http_status_as_error(false)
            .max_redirects(if self.follows_redirects { MAX_REDIRECTS } else { 0 })
            .build()
            .new_agent()
    }
}

/// Only the name is taken, as the rest of the body may echo the request's credentials.
fn s3_error_name(body: impl Read) -> Option<String> {
    let text = io::read_to_string(body.take(1 << 10)).ok()?;
    let (_, rest) = text.split_once("<Code>")?;
    let (name, _) = rest.split_once("</Code>")?;
    name.chars().all(|c| c.is_ascii_alphanumeric()).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_may_be_as_large_as_its_limit() {
        let mut received = Vec::new();
        let reply = receive(Metered::new(&b"four"[..], Arc::default()), &mut received, 4);
        assert!(matches!(reply, Ok(Reply::Done)));
        assert_eq!(received, b"four");
    }

    #[test]
    fn a_download_over_its_limit_is_the_senders_fault() {
        let reply = receive(Metered::new(&b"four"[..], Arc::default()), io::sink(), 3);
        assert!(matches!(reply, Ok(Reply::Failed(Fault::TooLarge))));
    }

    #[test]
    fn a_failed_write_is_this_machines_error() {
        let mut too_small = [0; 1];
        let reply = receive(Metered::new(&b"four"[..], Arc::default()), &mut too_small[..], 4);
        assert!(reply.is_err());
    }

    #[test]
    fn only_the_name_of_an_s3_error_is_kept() {
        let body = "<Error><Code>AccessDenied</Code><Key>secret</Key></Error>";
        assert_eq!(s3_error_name(body.as_bytes()).as_deref(), Some("AccessDenied"));
    }

    #[test]
    fn an_s3_error_name_that_is_no_plain_word_is_dropped() {
        assert_eq!(s3_error_name("<Code>Bearer secret</Code>".as_bytes()), None);
    }
}

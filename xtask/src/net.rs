//! Moving bytes to and from servers. It happens on a thread of its own, so that a silent server or
//! a hung mount can't hold up Ctrl-C or a time limit.

use crate::model::{Cancel, Result};
use std::{
    fmt,
    fs::File,
    io::{self, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

/// What went wrong at the other end, or on the way.
#[derive(Debug)]
pub enum Fault {
    /// With S3's name for the error, if it gave one.
    Status(u16, Option<String>),
    /// It sent more than it may.
    TooLarge,
    /// Its certificate isn't accepted, for this reason.
    Untrusted(String),
    Other(String),
}

impl Fault {
    pub const TRUST: &str = "if the server's authority is your site's own, add it to the system's, or name it in SSL_CERT_FILE";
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

/// The outer error is this machine's, such as a full disk or an interrupt.
pub type Reply = Result<Result<(), Fault>>;

pub enum Transfer {
    Get {
        into: File,
        limit: u64,
    },
    /// Only asks whether the file is there.
    Head,
    Put(File),
}

pub struct Request {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub follows_redirects: bool,
}

/// How a transfer is going.
pub struct Pace {
    pub moved: u64,
    pub total: Option<u64>,
    pub elapsed: Duration,
    pub silent_for: Duration,
}

/// Through this a transfer tells of its progress, and hears that nobody waits for it any more.
#[derive(Default)]
pub struct Meter {
    moved: AtomicU64,
    total: AtomicU64,
    is_abandoned: AtomicBool,
}

pub struct Metered<R>(pub R, pub Arc<Meter>);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_abandoned.load(Relaxed) {
            return Err(io::Error::other("the transfer was given up"));
        }
        let length = self.0.read(buffer)?;
        self.1.moved.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// `watch` is asked a few times a second, and ends the transfer by naming a fault.
pub fn supervise(
    work: impl FnOnce(Arc<Meter>) -> Reply + Send + 'static,
    cancel: &Cancel,
    watch: &mut dyn FnMut(Pace) -> Result<Option<Fault>>,
) -> Reply {
    let (meter, (sender, replies)) = (Arc::new(Meter::default()), mpsc::channel());
    let workers = meter.clone();
    thread::Builder::new().spawn(move || drop(sender.send(work(workers))))?;
    let (started, mut heard) = (Instant::now(), (0, Instant::now()));
    let reply = loop {
        match replies.recv_timeout(Duration::from_millis(50)) {
            Ok(reply) => break reply,
            Err(RecvTimeoutError::Disconnected) => {
                break Ok(Err(Fault::Other("the transfer broke off".into())));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let (moved, total) = (meter.moved.load(Relaxed), meter.total.load(Relaxed));
        if moved != heard.0 {
            heard = (moved, Instant::now());
        }
        let pace = Pace {
            moved,
            total: (total > 0).then_some(total),
            elapsed: started.elapsed(),
            silent_for: heard.1.elapsed(),
        };
        if let Some(ending) = cancel.check().and_then(|()| watch(pace)).transpose() {
            break ending.map(Err);
        }
    };
    meter.is_abandoned.store(true, Relaxed);
    reply
}

/// Keeps the sender's faults apart from those of our own disk.
pub fn receive(mut from: Metered<impl Read>, mut into: File, limit: u64) -> Reply {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(Ok(())),
            Ok(_) if from.1.moved.load(Relaxed) > limit => return Ok(Err(Fault::TooLarge)),
            Ok(length) => into.write_all(&buffer[..length])?,
            Err(cause) => {
                return Ok(Err(Fault::Other(format!("the download was cut short: {cause}"))));
            }
        }
    }
}

impl Request {
    pub fn send(self, transfer: Transfer, meter: Arc<Meter>) -> Reply {
        let agent = agent(self.follows_redirects);
        let answer = match &transfer {
            Transfer::Get { .. } => self.with_headers(agent.get(&self.url)).call(),
            Transfer::Head => self.with_headers(agent.head(&self.url)).call(),
            Transfer::Put(file) => self
                .with_headers(agent.put(&self.url))
                .header("content-length", file.metadata()?.len())
                .send(ureq::SendBody::from_reader(&mut Metered(file, meter.clone()))),
        };
        let body = match answer {
            Ok(response) if response.status().is_success() => response.into_body(),
            Ok(response) => {
                return Ok(Err(Fault::Status(
                    response.status().as_u16(),
                    error_name(response.into_body()),
                )));
            }
            Err(cause) => return Ok(Err(cause.into())),
        };
        let Transfer::Get { into, limit } = transfer else { return Ok(Ok(())) };
        meter.total.store(body.content_length().unwrap_or(0), Relaxed);
        receive(Metered(body.into_reader(), meter), into, limit)
    }

    fn with_headers<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }
}

/// The rest of the body may echo the request's credentials.
fn error_name(body: ureq::Body) -> Option<String> {
    let text = io::read_to_string(body.into_reader().take(1 << 10)).ok()?;
    let (name, _) = text.split_once("<Code>")?.1.split_once("</Code>")?;
    name.chars().all(|c| c.is_ascii_alphanumeric()).then(|| name.into())
}

// rustls would rather have aws-lc, for its post-quantum key exchange, but that is minutes of C to
// compile on first use.
#[allow(deprecated)]
fn agent(follows_redirects: bool) -> ureq::Agent {
    // The system's own roots, since sites put theirs there.
    let tls = ureq::tls::TlsConfig::builder()
        .root_certs(ureq::tls::RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .user_agent("cmake-xtask")
        .http_status_as_error(false);
    config.max_redirects(if follows_redirects { 10 } else { 0 }).build().new_agent()
}

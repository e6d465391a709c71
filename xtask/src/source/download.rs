//! Getting an archive from a URL or a command.

use super::session::Session;
use crate::{
    files,
    model::{Command, Digest, Error, Event, Location, Result},
};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use std::{
    io::{Read, Write},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

const ATTEMPTS: u32 = 3;
/// A server that sends nothing for this long is tried again.
const STALL: Duration = Duration::from_secs(60);

/// The archive, in the session's scratch folder unless it is a local file, and its checksum.
pub fn archive(session: &Session, location: &Location) -> Result<(Utf8PathBuf, Digest)> {
    let (root, mut file) = (session.sources.root, session.scratch.join("archive"));
    match location {
        Location::Url { url, .. } if url.starts_with("http://") || url.starts_with("https://") => {
            session.need_network()?;
            download(session, url, &file)?;
        }
        Location::Url { url, .. } => file = local_file(root, url)?,
        Location::Command { argv, .. } => {
            session.need_network()?;
            let command = Command::new(argv.iter().map(|word| word.bind(&|_| file.to_string()))).cwd(root);
            session.run(&command)?.or_fail(format!("`{command}`"))?;
            if !file.is_file() {
                return Err(
                    Error::failed(format!("`{command}` wrote no archive")).help("it must write one file, at `${out}`")
                );
            }
        }
        Location::Git { .. } | Location::Path(_) => return Err(Error::failed("this source is no archive")),
    }
    let digest = Digest::of_reader(fs::File::open(&file)?)?;
    Ok((file, digest))
}

fn local_file(root: &Utf8Path, url: &str) -> Result<Utf8PathBuf> {
    let file = match url.split_once("://") {
        Some(("file", path)) => files::user_path(root, &percent_encoding::percent_decode_str(path).decode_utf8_lossy()),
        Some((scheme, _)) => {
            return Err(Error::input(format!("can't fetch by `{scheme}`"))
                .help("use http, https or file, or a `fetch-command`"));
        }
        None => files::user_path(root, url),
    };
    if !file.is_file() {
        return Err(
            Error::input(format!("there is no archive at {file}")).help("correct `url`, or for a folder use `path`")
        );
    }
    Ok(file)
}

enum Piece {
    Length(Option<u64>),
    Bytes(Vec<u8>),
    End,
    Fault { cause: String, may_pass: bool },
}

fn download(session: &Session, url: &str, file: &Utf8Path) -> Result<()> {
    for attempt in 1.. {
        session.log(&format!("GET {url}"));
        let fault = receive(session, url, file);
        session.progress(String::new());
        match fault? {
            None => break,
            Some((cause, true)) if attempt < ATTEMPTS => {
                (session.sources.events)(Event::Note(format!("downloading {url} failed ({cause}); trying again")));
                thread::sleep(Duration::from_millis(400) * attempt * attempt);
            }
            Some((cause, _)) => {
                return Err(Error::failed(format!("can't download {url}: {cause}"))
                    .help("check `url` and the network; a proxy is taken from HTTPS_PROXY, HTTP_PROXY and NO_PROXY"));
            }
        }
    }
    Ok(())
}

/// Returns the network's fault, if any, and whether it may pass. The socket is read on a thread of its own, so that a
/// silent server can't hold up Ctrl-C or a time limit.
fn receive(session: &Session, url: &str, file: &Utf8Path) -> Result<Option<(String, bool)>> {
    let (sender, pieces) = mpsc::sync_channel(16);
    let address = url.to_owned();
    thread::spawn(move || drop(sender.send(read_body(&address, &sender))));
    let mut file = fs::File::create(file)?;
    let (mut total, mut received, mut heard) = (String::new(), 0, Instant::now());
    loop {
        session.check_time()?;
        match pieces.recv_timeout(Duration::from_millis(50)) {
            Ok(Piece::Length(length)) => {
                total = length.map(|length| format!(" of {}", ByteSize(length))).unwrap_or_default()
            }
            Ok(Piece::Bytes(bytes)) => {
                file.write_all(&bytes)?;
                (received, heard) = (received + bytes.len() as u64, Instant::now());
                session.progress(format!("{}{total}", ByteSize(received)));
            }
            Ok(Piece::End) => return Ok(None),
            Ok(Piece::Fault { cause, may_pass }) => return Ok(Some((cause, may_pass))),
            Err(RecvTimeoutError::Timeout) if heard.elapsed() < STALL => {}
            Err(_) => return Ok(Some(("the server stopped answering".into(), true))),
        }
    }
}

// rustls would rather have aws-lc, for its post-quantum key exchange, but that is minutes of C to compile on first use.
#[allow(deprecated)]
fn read_body(url: &str, sender: &mpsc::SyncSender<Piece>) -> Piece {
    // The system's own roots, since sites put theirs there.
    let tls = ureq::tls::TlsConfig::builder()
        .root_certs(ureq::tls::RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .build();
    let agent = ureq::Agent::config_builder().tls_config(tls).user_agent("cmake-xtask").build().new_agent();
    let mut body = match agent.get(url).call() {
        Ok(response) => response.into_body(),
        Err(ureq::Error::StatusCode(code)) => {
            return Piece::Fault {
                cause: format!("the server answered {code}"),
                may_pass: matches!(code, 408 | 429 | 500..),
            };
        }
        Err(cause) => return Piece::Fault { cause: cause.to_string(), may_pass: true },
    };
    let _ = sender.send(Piece::Length(body.content_length()));
    let (mut reader, mut buffer) = (body.as_reader(), vec![0; 1 << 16]);
    loop {
        match reader.read(&mut buffer) {
            Ok(length) if length > 0 && sender.send(Piece::Bytes(buffer[..length].into())).is_ok() => {}
            Ok(_) => return Piece::End,
            Err(cause) => {
                return Piece::Fault { cause: format!("the download was cut short: {cause}"), may_pass: true };
            }
        }
    }
}

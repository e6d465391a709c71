//! Getting an archive from a URL or a command.

use super::session::Session;
use crate::{
    files,
    model::{Command, Digest, Error, Event, Location, Result, Template},
    net::{self, Fault, Progress, Reply, Request, Transfer},
};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use percent_encoding::percent_decode_str;
use std::{thread, time::Duration};

const MAX_ATTEMPTS: u32 = 3;
/// A server that sends nothing for this long is tried again.
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// Returns the archive and its checksum. The archive lies in the session's scratch folder, unless
/// it is a local file.
pub fn archive(session: &Session, location: &Location) -> Result<(Utf8PathBuf, Digest)> {
    let file = match location {
        Location::Url { url, .. } if is_http(url) => download(session, url)?,
        Location::Url { url, .. } => local_file(session.sources.root, url)?,
        Location::Command { argv, .. } => run_fetch_command(session, argv)?,
        Location::Git { .. } | Location::Path(_) => {
            return Err(Error::failed("this source is not an archive"));
        }
    };
    let digest = Digest::of_reader(fs::File::open(&file)?)?;
    Ok((file, digest))
}

fn is_http(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

fn local_file(root: &Utf8Path, url: &str) -> Result<Utf8PathBuf> {
    let file = local_path(root, url)?;
    if !file.is_file() {
        return Err(Error::input(format!("there is no archive at {file}"))
            .help("correct `url`, or for a directory use `path`"));
    }
    Ok(file)
}

fn local_path(root: &Utf8Path, url: &str) -> Result<Utf8PathBuf> {
    match url.split_once("://") {
        None => Ok(files::user_path(root, url)),
        Some(("file", encoded)) => {
            Ok(files::user_path(root, &percent_decode_str(encoded).decode_utf8_lossy()))
        }
        Some((scheme, _)) => Err(Error::input(format!("can't fetch by `{scheme}`"))
            .help("use http, https or file, or a `fetch-command`")),
    }
}

fn run_fetch_command(session: &Session, argv: &[Template]) -> Result<Utf8PathBuf> {
    session.require_network()?;
    let file = session.scratch.join("archive");
    // `${out}` is the only slot that a fetch command has.
    let words = argv.iter().map(|word| word.bind(&|_| file.to_string()));
    let command = Command::new(words).cwd(session.sources.root);
    let line = session.sources.secrets.command_line(&command);
    session.run(&command)?.or_fail(format!("`{line}`"))?;
    if !file.is_file() {
        return Err(Error::failed(format!("`{line}` wrote no archive"))
            .help("it must write one file, at `${out}`"));
    }
    Ok(file)
}

fn download(session: &Session, url: &str) -> Result<Utf8PathBuf> {
    session.require_network()?;
    let file = session.scratch.join("archive");
    let mut attempt = 1;
    loop {
        session.log(&format!("GET {url}"));
        let reply = download_once(session, url, &file);
        session.show_progress(String::new());
        let Reply::Failed(fault) = reply? else { return Ok(file) };
        if attempt == MAX_ATTEMPTS || !is_worth_retrying(&fault) {
            return Err(download_error(url, &fault));
        }
        let note = format!("downloading {url} failed ({fault}); trying again");
        (session.sources.events)(Event::Note(note));
        thread::sleep(Duration::from_millis(400) * attempt * attempt);
        attempt += 1;
    }
}

fn is_worth_retrying(fault: &Fault) -> bool {
    matches!(fault, Fault::Other(_) | Fault::Status(408 | 429 | 500.., _))
}

fn download_error(url: &str, fault: &Fault) -> Error {
    let help = match fault {
        Fault::Untrusted(_) => Fault::TRUST,
        _ => {
            "check `url` and the network; \
             a proxy is taken from HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
        }
    };
    Error::failed(format!("can't download {url}: {fault}")).help(help)
}

fn download_once(session: &Session, url: &str, file: &Utf8Path) -> Result<Reply> {
    // Each attempt gets a new file, since one that stalled may still write to the old one.
    files::remove(file)?;
    let transfer = Transfer::Get { into: fs::File::create(file)?.into_file(), limit: u64::MAX };
    let request = Request { url: url.into(), headers: Vec::new(), follows_redirects: true };
    let work = move |meter| request.send(transfer, meter);
    net::supervise(work, session.sources.cancel, &mut |progress| watch(session, &progress))
}

/// Shows how far a download has come, and returns the fault that ends one which has stalled.
fn watch(session: &Session, progress: &Progress) -> Result<Option<Fault>> {
    session.check_time()?;
    let moved = ByteSize(progress.bytes_moved);
    session.show_progress(match progress.total_bytes {
        Some(total) => format!("{moved} of {}", ByteSize(total)),
        None => moved.to_string(),
    });
    if progress.silent_for > MAX_SILENCE {
        return Ok(Some(Fault::Other("the server stopped answering".into())));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_url_is_decoded() {
        let path = local_path("/root".into(), "file:///my%20files/a.tar").unwrap();
        assert_eq!(path, "/my files/a.tar");
    }

    #[test]
    fn a_plain_path_starts_at_the_manifest_and_is_not_decoded() {
        assert_eq!(local_path("/top/app".into(), "../a%20.tar").unwrap(), "/top/a%20.tar");
    }

    #[test]
    fn a_busy_server_is_tried_again_and_a_missing_file_is_not() {
        assert!(is_worth_retrying(&Fault::Status(429, None)));
        assert!(!is_worth_retrying(&Fault::Status(404, None)));
    }
}

//! Getting an archive from a URL or a command.

use super::session::Session;
use crate::{
    files,
    model::{Command, Digest, Error, Event, Location, Result},
    net::{self, Fault, Request, Transfer},
};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use fs_err as fs;
use std::{thread, time::Duration};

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
            let command =
                Command::new(argv.iter().map(|word| word.bind(&|_| file.to_string()))).cwd(root);
            session.run(&command)?.or_fail(format!("`{command}`"))?;
            if !file.is_file() {
                return Err(Error::failed(format!("`{command}` wrote no archive"))
                    .help("it must write one file, at `${out}`"));
            }
        }
        Location::Git { .. } | Location::Path(_) => {
            return Err(Error::failed("this source is no archive"));
        }
    }
    let digest = Digest::of_reader(fs::File::open(&file)?)?;
    Ok((file, digest))
}

fn local_file(root: &Utf8Path, url: &str) -> Result<Utf8PathBuf> {
    let file = match url.split_once("://") {
        Some(("file", path)) => {
            files::user_path(root, &percent_encoding::percent_decode_str(path).decode_utf8_lossy())
        }
        Some((scheme, _)) => {
            return Err(Error::input(format!("can't fetch by `{scheme}`"))
                .help("use http, https or file, or a `fetch-command`"));
        }
        None => files::user_path(root, url),
    };
    if !file.is_file() {
        return Err(Error::input(format!("there is no archive at {file}"))
            .help("correct `url`, or for a folder use `path`"));
    }
    Ok(file)
}

fn download(session: &Session, url: &str, file: &Utf8Path) -> Result<()> {
    for attempt in 1.. {
        session.log(&format!("GET {url}"));
        let reply = receive(session, url, file);
        session.progress(String::new());
        match reply? {
            Ok(()) => break,
            Err(fault @ (Fault::Other(_) | Fault::Status(408 | 429 | 500.., _)))
                if attempt < ATTEMPTS =>
            {
                (session.sources.events)(Event::Note(format!(
                    "downloading {url} failed ({fault}); trying again"
                )));
                thread::sleep(Duration::from_millis(400) * attempt * attempt);
            }
            Err(fault) => {
                let help = match fault {
                    Fault::Untrusted(_) => Fault::TRUST,
                    _ => {
                        "check `url` and the network; a proxy is taken from HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
                    }
                };
                return Err(Error::failed(format!("can't download {url}: {fault}")).help(help));
            }
        }
    }
    Ok(())
}

fn receive(session: &Session, url: &str, file: &Utf8Path) -> net::Reply {
    // A new file, since an attempt that stalled may still write to the old one.
    files::remove(file)?;
    let transfer = Transfer::Get { into: fs::File::create(file)?.into_file(), limit: u64::MAX };
    let request = Request { url: url.into(), headers: Vec::new(), follows_redirects: true };
    net::supervise(
        move |meter| request.send(transfer, meter),
        session.sources.cancel,
        &mut |pace| {
            session.check_time()?;
            let total =
                pace.total.map(|total| format!(" of {}", ByteSize(total))).unwrap_or_default();
            session.progress(format!("{}{total}", ByteSize(pace.moved)));
            Ok((pace.silent_for > STALL)
                .then(|| Fault::Other("the server stopped answering".into())))
        },
    )
}

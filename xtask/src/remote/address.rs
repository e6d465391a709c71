//! Where a remote is, and the credentials that may go there.

use super::{credential::credential, s3::Bucket};
use crate::{
    config::RemoteSettings,
    files,
    model::{Error, Result},
};
use base64::Engine;
use camino::Utf8PathBuf;
use percent_encoding::percent_decode_str;

/// It has no `Debug`, so that no secret can be printed by mistake.
pub enum Address {
    Folder(Utf8PathBuf),
    Http { base: String, authorization: Option<String> },
    S3(Bucket),
}

impl Address {
    pub fn parse(settings: &RemoteSettings) -> Result<Self> {
        let Some((scheme, rest)) = settings.url.split_once("://") else {
            if settings.url.split('/').next().is_some_and(|start| start.contains(':')) {
                return Err(Error::input("the remote looks like a URL, but has no `://`")
                    .help("correct it, or start a directory with `./`"));
            }
            return Ok(Self::Folder(files::user_path(&settings.base, &settings.url)));
        };
        match scheme.to_lowercase().as_str() {
            "file" => {
                let path = percent_decode_str(rest).decode_utf8_lossy();
                Ok(Self::Folder(files::user_path(&settings.base, &path)))
            }
            "s3" => Bucket::parse(rest, settings.is_users_own).map(Self::S3),
            scheme @ ("http" | "https") => Self::http(scheme, rest, settings.is_users_own),
            _ => Err(Error::input("the remote's scheme isn't known")
                .help("give a directory, or a file, http, https or s3 URL")),
        }
    }

    fn http(scheme: &str, rest: &str, is_users_own: bool) -> Result<Self> {
        let (login, place) = match rest.rsplit_once('@') {
            Some((login, place)) => (Some(login), place),
            None => (None, rest),
        };
        if login.is_some_and(|login| login.contains('/')) {
            let message = "the remote has an `@` after a `/`, which leaves its host in doubt";
            let help = "write %2F for a `/` in a password, and %40 for an `@` in a path";
            return Err(Error::input(message).help(help));
        }
        let base = format!("{scheme}://{}", place.trim_end_matches('/'));
        let has_host = base.parse::<ureq::http::Uri>().is_ok_and(|uri| uri.host().is_some());
        if place.contains(['?', '#']) || !has_host {
            let message = "the remote is not the URL of a directory on a server";
            let help =
                "write one such as https://cache.example.org/xtask, with no query and no spaces";
            return Err(Error::input(message).help(help));
        }
        if login.is_some() && !is_users_own {
            return Err(Error::input("the manifest's remote holds a password")
                .help("give such a URL in XTASK_REMOTE, where it isn't committed"));
        }
        let authorization = match login {
            Some(login) => Some(basic_authorization(login)),
            None if is_users_own => {
                credential("XTASK_REMOTE_TOKEN").map(|token| format!("Bearer {token}"))
            }
            None => None,
        };
        Ok(Self::Http { base, authorization })
    }
}

fn basic_authorization(login: &str) -> String {
    let mut user_and_password: Vec<u8> = percent_decode_str(login).collect();
    if !login.contains(':') {
        user_and_password.push(b':');
    }
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(user_and_password))
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => folder.fmt(f),
            Self::Http { base, .. } => base.fmt(f),
            Self::S3(bucket) => bucket.shown.fmt(f),
        }
    }
}

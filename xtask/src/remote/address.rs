//! Where a remote is, and the credentials that may go there.

use super::s3::Bucket;
use crate::{
    config::RemoteSettings,
    files,
    model::{Error, Result, variable},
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

/// A pasted one often ends in a line break.
pub fn credential(name: &str) -> Option<String> {
    variable(name).map(|value| value.trim().into())
}

impl Address {
    pub fn parse(settings: &RemoteSettings) -> Result<Self> {
        let Some((scheme, rest)) = settings.url.split_once("://") else {
            if settings.url.split('/').next().is_some_and(|start| start.contains(':')) {
                return Err(Error::input("the remote looks like a URL, but has no `://`")
                    .help("correct it, or start a folder with `./`"));
            }
            return Ok(Self::Folder(files::user_path(&settings.base, &settings.url)));
        };
        match scheme.to_lowercase().as_str() {
            "file" => Ok(Self::Folder(files::user_path(
                &settings.base,
                &percent_decode_str(rest).decode_utf8_lossy(),
            ))),
            "s3" => Bucket::parse(rest, settings.is_users_own).map(Self::S3),
            scheme @ ("http" | "https") => Self::http(scheme, rest, settings.is_users_own),
            _ => Err(Error::input("the remote's scheme isn't known")
                .help("give a folder, or a file, http, https or s3 URL")),
        }
    }

    fn http(scheme: &str, rest: &str, is_users_own: bool) -> Result<Self> {
        let (login, place) =
            rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
        if login.is_some_and(|login| login.contains('/')) {
            return Err(Error::input(
                "the remote has an `@` after a `/`, which leaves its host in doubt",
            )
            .help("write %2F for a `/` in a password, and %40 for an `@` in a path"));
        }
        let base = format!("{scheme}://{}", place.trim_end_matches('/'));
        if place.contains(['?', '#'])
            || !base.parse::<ureq::http::Uri>().is_ok_and(|uri| uri.host().is_some())
        {
            return Err(Error::input("the remote is not the URL of a folder on a server").help(
                "write one such as https://cache.example.org/xtask, with no query and no spaces",
            ));
        }
        if login.is_some() && !is_users_own {
            return Err(Error::input("the manifest's remote holds a password")
                .help("give such a URL in XTASK_REMOTE, where it isn't committed"));
        }
        let basic = |login: &str| {
            let pair: Vec<u8> =
                percent_decode_str(login).chain((!login.contains(':')).then_some(b':')).collect();
            format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair))
        };
        let bearer = || {
            credential("XTASK_REMOTE_TOKEN")
                .filter(|_| is_users_own)
                .map(|token| format!("Bearer {token}"))
        };
        Ok(Self::Http { base, authorization: login.map(basic).or_else(bearer) })
    }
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

//! Which remote cache to use, and who chose it.

use super::{manifest::Manifest, reader::Reader};
use crate::model::{Origin, Provenance, Result, variable};
use camino::{Utf8Path, Utf8PathBuf};
use std::time::Duration;

const VARIABLE: &str = "XTASK_REMOTE";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

pub struct RemoteSettings {
    pub url: String,
    /// A relative folder starts here.
    pub base: Utf8PathBuf,
    /// This is false for a remote that came with the checkout, which therefore gets no credentials.
    pub is_users_own: bool,
    pub timeout: Duration,
    /// The origin has no text to quote, since the URL may hold a password.
    pub origin: Origin,
}

impl Manifest {
    pub fn remote(&self, cwd: &Utf8Path) -> Result<Option<RemoteSettings>> {
        let reader = self.top_reader();
        let timeout =
            reader.one("cache.remote-timeout", Reader::duration)?.unwrap_or(DEFAULT_TIMEOUT);
        if let Some(url) = variable(VARIABLE) {
            let origin = Origin::named(VARIABLE, Provenance::Environment);
            return Ok(RemoteSettings::unless_off(&url, cwd, timeout, &origin));
        }
        match reader.one("cache.remote", |value| value.with_origin(Reader::text))? {
            Some((url, origin)) => {
                Ok(RemoteSettings::unless_off(&url, &self.root, timeout, &origin))
            }
            None => Ok(None),
        }
    }
}

impl RemoteSettings {
    fn unless_off(url: &str, base: &Utf8Path, timeout: Duration, origin: &Origin) -> Option<Self> {
        let url = url.trim();
        if url.is_empty() || url.eq_ignore_ascii_case("off") {
            return None;
        }
        Some(Self {
            url: url.into(),
            base: base.into(),
            is_users_own: origin.provenance().is_users_own(),
            timeout,
            origin: Origin::named(&origin.to_string(), origin.provenance()),
        })
    }
}

//! Which remote cache to use, and who chose it.

use super::{Manifest, reader::Reader};
use crate::model::{Origin, Provenance, Result, variable};
use camino::{Utf8Path, Utf8PathBuf};
use std::time::Duration;

const VARIABLE: &str = "XTASK_REMOTE";

pub struct RemoteSettings {
    pub url: String,
    /// Where a relative folder starts.
    pub base: Utf8PathBuf,
    /// False for one that came with the checkout, which therefore gets no credentials.
    pub is_users_own: bool,
    pub timeout: Duration,
    /// It has no text, since the URL may hold a password.
    pub origin: Origin,
}

impl Manifest {
    pub fn remote(&self, cwd: &Utf8Path) -> Result<Option<RemoteSettings>> {
        let reader = self.top_reader();
        let timeout = reader
            .one("cache.remote-timeout", Reader::duration)?
            .unwrap_or(Duration::from_secs(15));
        let written = |value: Reader| {
            let origin = &value.node.origin;
            let origin = Origin::named(&origin.to_string(), origin.provenance());
            Ok((value.text()?, self.root.clone(), origin))
        };
        let chosen = match variable(VARIABLE) {
            Some(url) => Some((url, cwd.into(), Origin::named(VARIABLE, Provenance::Environment))),
            None => reader.one("cache.remote", written)?,
        };
        let settings = chosen.map(|(url, base, origin)| RemoteSettings {
            url: url.trim().into(),
            base,
            is_users_own: origin.provenance().is_users_own(),
            timeout,
            origin,
        });
        Ok(settings.filter(|settings| !matches!(settings.url.to_lowercase().as_str(), "" | "off")))
    }
}

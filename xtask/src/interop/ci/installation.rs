//! How a job gets xtask.

use crate::{
    config::CiSettings,
    files,
    interop::install_source::{CRATE_NAME, InstallSource},
    model::shell_join,
};
use camino::Utf8Path;

pub enum Installation {
    /// This command may compile it, so what it installs is worth caching.
    Command(String),
    /// The folder at this URL holds a release's files.
    Download(String),
    /// Nobody knows where to get it, so the runner must have it.
    Unknown,
}

impl Installation {
    pub fn choose(settings: &CiSettings, root: &Utf8Path) -> Self {
        if !settings.install.is_empty() {
            let words = settings.install.iter().map(|word| word.replace(root.as_str(), "."));
            return Self::Command(shell_join(words));
        }
        // A repository that is set up for `cargo xtask` has pinned the version itself.
        let own_crate = files::read_lossy(&root.join("xtask/Cargo.toml"));
        if own_crate.is_ok_and(|text| text.contains(CRATE_NAME)) {
            return Self::Command("cargo install --locked --debug --path xtask".into());
        }
        match InstallSource::find() {
            InstallSource::Release { url } => Self::Download(url),
            source => source
                .install_command()
                .map_or(Self::Unknown, |words| Self::Command(shell_join(words))),
        }
    }
}
